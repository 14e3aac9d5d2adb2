"""The recent scenes of a run, and which of them is on show."""

from collections import deque
from collections.abc import Iterator
from typing import Any, Generic, Protocol, Self, TypeVar

MAX_SCENES = 3000


class Scene(Protocol):
    """All that is on show after an event, in a space that does not grow with the run."""

    def after(self, event: Any) -> Self:
        """The next scene. This one stays as it is, so stepping back is just showing it again."""

    @property
    def ends_round(self) -> bool:
        """Whether the key `r` stops here."""

    @property
    def is_landmark(self) -> bool:
        """Whether the key `s` stops here."""


Kind = TypeVar("Kind", bound=Scene)


class SceneTimeline(Generic[Kind]):
    """Asks for an event only when it is to be shown. Of old scenes, it keeps the last landmark.

    Attributes:
        at_end: whether the view has moved past the last event.
        n_back: how many scenes lie after the one on show.
    """

    def __init__(self, opening: Kind, events: Iterator[Any], max_scenes: int = MAX_SCENES) -> None:
        self._events = events
        self._max_scenes = max_scenes
        self._scenes = deque([opening])
        self.at_end = False
        self.n_back = 0

    @property
    def scene(self) -> Kind:
        return self._scenes[-1 - self.n_back]

    @property
    def latest(self) -> Kind:
        return self._scenes[-1]

    def is_ready(self, seconds: float) -> bool:
        """Whether `forward` would return at once, after a wait of at most this long.

        That is always so, unless a subclass has its events made in another thread.
        """
        return True

    def forward(self) -> bool:
        """Show the next scene, if there is one."""
        if self.n_back:
            self.n_back -= 1
            return True
        if (event := next(self._events, None)) is None:
            self.at_end = True
            return False
        scenes = self._scenes
        scenes.append(self.latest.after(event))
        if len(scenes) > self._max_scenes:
            del scenes[scenes[0].is_landmark and not scenes[1].is_landmark]
        return True

    def back(self) -> bool:
        """Show the scene before, if it is still kept."""
        if self.at_end:
            self.at_end = False
            return True
        if self.n_back + 1 == len(self._scenes):
            return False
        self.n_back += 1
        return True

    def back_to_landmark(self) -> bool:
        """Show the latest landmark up to the scene on show, if there is one."""
        for n_back, scene in enumerate(reversed(self._scenes)):
            if n_back >= self.n_back and scene.is_landmark:
                self.n_back = n_back
                self.at_end = False
                return True
        return False
