"""The recent scenes of an experiment, and which of them is on show."""

from collections import deque
from collections.abc import Iterator, Sequence

from streamcp.data.cells import Cells
from streamcp.experiments import Setup, SnapshotTaken
from streamcp.game import Event
from streamcp.terminal.play.view.scene import Scene

MAX_SCENES = 3000


class SceneTimeline:
    """Asks for an event only when it is to be shown. Of old scenes, only the snapshot's is kept.

    Attributes:
        at_end: whether the view has moved past the last event, to the verdict.
        n_back: how many scenes lie after the one on show.
    """

    def __init__(
        self,
        setup: Setup,
        events: Iterator[Event],
        rows: Sequence[Cells] = (),
        max_scenes: int = MAX_SCENES,
    ) -> None:
        self._events, self._max_scenes = events, max_scenes
        self._scenes = deque([Scene.opening(setup, rows)])
        self.at_end = False
        self.n_back = 0

    @property
    def scene(self) -> Scene:
        return self._scenes[-1 - self.n_back]

    @property
    def latest(self) -> Scene:
        return self._scenes[-1]

    def forward(self) -> bool:
        """Show the next scene, if there is one."""
        if self.n_back:
            self.n_back -= 1
            return True
        if (event := next(self._events, None)) is None:
            self.at_end = True
            return False
        self._scenes.append(self.latest.after(event))
        if len(self._scenes) > self._max_scenes:
            del self._scenes[isinstance(self._scenes[0].event, SnapshotTaken)]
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
