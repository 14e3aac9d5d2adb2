"""The recent scenes of an experiment, and which of them is on show."""

from collections import deque
from collections.abc import Iterator

from streamcp.experiments import Setup, SnapshotTaken
from streamcp.game import Event
from streamcp.terminal.play.view.scene import Scene

MAX_SCENES = 3000


class Timeline:
    """Asks for an event only when it is to be shown. Of old scenes, only the snapshot's is kept.

    Attributes:
        ended: whether the events have run out.
        n_back: how many scenes lie after the one on show.
    """

    def __init__(self, setup: Setup, events: Iterator[Event]) -> None:
        self._events = events
        self._scenes = deque([Scene.opening(setup)])
        self.ended = False
        self.n_back = 0

    @property
    def scene(self) -> Scene:
        return self._scenes[-1 - self.n_back]

    @property
    def latest(self) -> Scene:
        return self._scenes[-1]

    @property
    def at_end(self) -> bool:
        return self.ended and not self.n_back

    def forward(self) -> bool:
        """Show the next scene, if there is one."""
        if self.n_back:
            self.n_back -= 1
            return True
        if (event := next(self._events, None)) is None:
            self.ended = True
            return False
        self._scenes.append(self.latest.after(event))
        if len(self._scenes) > MAX_SCENES:
            del self._scenes[isinstance(self._scenes[0].event, SnapshotTaken)]
        return True

    def back(self) -> bool:
        """Show the scene before, if it is still kept."""
        if self.n_back + 1 == len(self._scenes):
            return False
        self.n_back += 1
        return True
