"""The loop of the live view: read keys, move along the timeline, draw."""

import time
from collections.abc import Callable
from contextlib import suppress

from rich.console import Console
from rich.live import Live
from rich.text import Text

from streamcp.experiments import Setup, SnapshotTaken, experiment
from streamcp.files import Transcript
from streamcp.game import DefensivePredictor, Game, KernelSceptic, SyntheticNature
from streamcp.terminal.console import stdout
from streamcp.terminal.play.view.keyboard import ENTER, QUIT, Keyboard, open_keyboard
from streamcp.terminal.play.view.prompt import Prompt
from streamcp.terminal.play.view.scene import Scene
from streamcp.terminal.play.view.screen import KEYS, Keys, Screen
from streamcp.terminal.play.view.seats import Person, Question
from streamcp.terminal.play.view.timeline import SceneTimeline

SPEEDS = (1, 2, 5, 10, 20, 50, 100, 500, 2000)  # Moves a second.
FRAME_SECONDS = 0.1  # The longest that moves may go on without a look at the keys.
IDLE_SECONDS = 0.02

_ASKING_KEYS = (("enter", "play it"), ("backspace", "erase"), ("b", "look back"), ("q", "quit"))
_LOOKING_KEYS = (("b", "back"), ("space", "forward"), ("enter", "to your move"), ("q", "quit"))


class _Quit(BaseException):
    """Ends the view from any depth, even from within a person's move."""


class Viewer:
    """Shows a timeline under the control of a keyboard. It opens paused."""

    def __init__(
        self,
        timeline: SceneTimeline,
        keyboard: Keyboard,
        console: Console,
        transcript: Transcript | None = None,
    ) -> None:
        self._timeline, self._keyboard, self._transcript = timeline, keyboard, transcript
        self._live = Live(console=console, screen=True, auto_refresh=False)
        self._speed = SPEEDS.index(10)
        self._due: float | None = None  # When the next move is to be made; None while paused.
        self._drawn: tuple[Scene, object] | None = None
        # How often the pages of features were turned, counted apart for watching (False) and for
        # answering a question (True).
        self._page_turns = {False: 0, True: 0}

    @property
    def setup(self) -> Setup:
        return self._timeline.scene.setup

    def run(self) -> None:
        with self._live, suppress(_Quit):
            while True:
                self._draw(self._status())
                self._keyboard.poll()
                while self._keyboard.waiting:
                    self._obey(self._keyboard.waiting.popleft())
                self._make_due_moves()
                time.sleep(IDLE_SECONDS)

    def ask(self, question: Question) -> float:
        """Wait for a person's answer. Meanwhile the earlier scenes can be looked through."""
        timeline, prompt = self._timeline, Prompt(question)
        while True:
            if not self._keyboard.waiting:
                if timeline.n_back:
                    self._draw("looking back", None, _LOOKING_KEYS)
                else:
                    self._draw("your move", prompt.text(), _ASKING_KEYS)
                time.sleep(IDLE_SECONDS)
                self._keyboard.poll()
            elif (key := self._keyboard.waiting.popleft()) == QUIT:
                raise _Quit
            elif key == "x":
                self._page_turns[True] += 1
            elif key == "b":
                timeline.back()
            elif key == " ":
                if timeline.n_back:  # The next event is the very move that is being asked for.
                    timeline.forward()
            elif timeline.n_back and key == ENTER:
                timeline.n_back = 0
            else:
                timeline.n_back = 0
                if (answer := prompt.press(key)) is not None:
                    # The clock restarts, so that the time spent on the answer is not made up with a
                    # burst of moves.
                    self._due = self._due and time.monotonic()
                    return answer

    def _obey(self, key: str) -> None:
        timeline = self._timeline
        if key == QUIT:
            raise _Quit
        if key in ("+", "=", "-"):
            step = -1 if key == "-" else 1
            self._speed = min(max(self._speed + step, 0), len(SPEEDS) - 1)
        elif key == "x":
            self._page_turns[False] += 1
        elif key == "p":
            self._due = None if self._due else time.monotonic()
        elif key in (" ", "b", "r", ENTER, "s", "e"):
            self._due = None
            if key == " ":
                timeline.forward()
            elif key == "b":
                timeline.back()
            elif key == "s":
                self._go_to_snapshot()
            else:
                self._go_on(until=lambda scene: key != "e" and scene.ends_round)

    def _go_to_snapshot(self) -> None:
        timeline = self._timeline
        if not timeline.scene.is_frozen:
            self._go_on(until=lambda scene: scene.is_frozen)
        while timeline.scene.is_frozen and not isinstance(timeline.scene.event, SnapshotTaken):
            if not timeline.back():
                return

    def _go_on(self, until: Callable[[Scene], bool]) -> None:
        """Move at full speed. Keys typed meanwhile wait their turn, but p stops it and q quits."""
        look = time.monotonic() + FRAME_SECONDS
        while self._timeline.forward() and not until(self._timeline.scene):
            if time.monotonic() > look:
                self._draw("jumping")
                keys = self._keyboard.poll()
                if QUIT in keys:
                    raise _Quit
                if "p" in keys:
                    self._keyboard.waiting.remove("p")
                    return
                look = time.monotonic() + FRAME_SECONDS

    def _make_due_moves(self) -> None:
        start = time.monotonic()
        while self._due and self._due <= start and time.monotonic() < start + FRAME_SECONDS:
            # A machine that cannot keep up drops the backlog, so slowing down is felt at once.
            self._due = max(self._due, start - 2 * FRAME_SECONDS) + 1 / SPEEDS[self._speed]
            if not self._timeline.forward():
                self._due = None

    def _status(self) -> str:
        if self._timeline.at_end:
            return "ended"
        state = "running" if self._due else "rewound" if self._timeline.n_back else "paused"
        return f"{state} · {SPEEDS[self._speed]}/s"

    def _draw(self, status: str, message: Text | None = None, keys: Keys = KEYS) -> None:
        """Draw a frame, unless it is the one on the screen and the window is as it was."""
        timeline, is_asking = self._timeline, keys != KEYS
        scene, turns = timeline.scene, self._page_turns[is_asking]
        trimmings = status, message, turns, self._live.console.size
        if self._drawn and self._drawn[0] is scene and self._drawn[1] == trimmings:
            return
        self._drawn = scene, trimmings
        message = message or self._ending()
        screen = Screen(scene, status, message, keys, turns, is_asking, timeline.at_end)
        self._live.update(screen, refresh=True)

    def _ending(self) -> Text | None:
        if not self._timeline.at_end:
            return None
        cut_short = self._transcript is not None and self._transcript.cut_short
        news = "The transcript is cut short here." if cut_short else "That was the last move."
        return Text.assemble((news, "bold"), " Press b to look back, or q for the summary.")


def watch(timeline: SceneTimeline, person: Person, transcript: Transcript | None) -> None:
    """Show the events on the terminal until the user quits."""
    _compile_first()
    with open_keyboard() as keyboard:
        person.desk = viewer = Viewer(timeline, keyboard, stdout, transcript)
        viewer.run()


def _compile_first() -> None:
    """Play a tiny experiment, so that any wait for numba comes before the view and not in it."""
    game = Game(SyntheticNature(), DefensivePredictor(), KernelSceptic())
    for _ in experiment(game, 2, 1, 1, confidence_level=0.5):
        pass
