"""The loop of the live view: read keys, move along the timeline, draw."""

import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from typing import Generic

from rich.console import Console
from rich.live import Live
from rich.text import Text

from streamcp.terminal.console import stdout
from streamcp.terminal.view.keyboard import (
    ENTER,
    QUIT,
    Keyboard,
    exiting_on_signals,
    open_keyboard,
)
from streamcp.terminal.view.page import Page
from streamcp.terminal.view.prompt import Prompt
from streamcp.terminal.view.question import Question
from streamcp.terminal.view.screen import Keys, Screen
from streamcp.terminal.view.timeline import Kind, SceneTimeline

SPEEDS = (1, 2, 5, 10, 20, 50, 100, 500, 2000)  # Moves a second.
FRAME_SECONDS = 1 / 40
MOVING_SECONDS = 0.008  # The longest that a running view makes moves before it draws a frame.
JUMPING_SECONDS = 0.1  # The same for a jump, in which the moves matter more than the frames.
MAX_BACKLOG_SECONDS = 0.2
WAITING_SECONDS = 1.5  # A running view that has had no move for so long says that it waits.

_ASKING_KEYS = (("enter", "play it"), ("backspace", "erase"), ("b", "look back"))
_LOOKING_KEYS = (("b", "back"), ("space", "forward"), ("enter", "to your move"))


class _Quit(BaseException):
    """Ends the view from any depth, even from within a person's move."""


class Viewer(Generic[Kind]):
    """Shows a timeline under the control of a keyboard. It opens paused.

    Args:
        describe: gives the page of a scene, told whether the run is over.
        redirects: whether what the program prints meanwhile goes through the view's console.
    """

    def __init__(
        self,
        timeline: SceneTimeline[Kind],
        describe: Callable[[Kind, bool], Page],
        keyboard: Keyboard,
        console: Console,
        *,
        redirects: bool = True,
    ) -> None:
        self._timeline = timeline
        self._describe = describe
        self._keyboard = keyboard
        self._live = Live(
            console=console,
            screen=True,
            auto_refresh=False,
            redirect_stdout=redirects,
            redirect_stderr=redirects,
        )
        self._speed = SPEEDS.index(10)
        self._due: float | None = None  # When the next move is to be made; None while paused.
        self._drawn: tuple[Kind, object] | None = None
        # How often the sheets of features were turned, counted apart for watching (False) and for
        # answering a question (True).
        self._page_turns = {False: 0, True: 0}
        self._panel_turns = 0
        self._last_move = 0.0  # When the running view last had a move to make.

    def run(self) -> None:
        with self._live, suppress(_Quit):
            while True:
                next_frame = time.monotonic() + FRAME_SECONDS
                self._draw(self._status())
                self._keyboard.poll()
                while self._keyboard.waiting:
                    self._obey(self._keyboard.waiting.popleft())
                self._make_due_moves()
                time.sleep(max(next_frame - time.monotonic(), 0))

    def ask(self, question: Question) -> float:
        """Wait for a person's answer. Meanwhile the earlier scenes can be looked through."""
        timeline = self._timeline
        prompt = Prompt(question)
        while True:
            if not self._keyboard.waiting:
                if timeline.n_back:
                    self._draw("looking back", None, _LOOKING_KEYS)
                else:
                    self._draw("your move", prompt.text(), _ASKING_KEYS)
                time.sleep(FRAME_SECONDS)
                self._keyboard.poll()
            elif (key := self._keyboard.waiting.popleft()) == QUIT:
                raise _Quit
            elif key == "x":
                self._page_turns[True] += 1
            elif key == "v":
                self._panel_turns += 1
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
        if key == "p":
            self._last_move = time.monotonic()
            self._due = None if self._due else self._last_move
        elif key in (" ", "b", "r", ENTER, "s", "e"):
            self._due = None
            if key == " ":
                self._go_on(until=lambda scene: True)
            elif key == "b":
                timeline.back()
            elif key == "s":
                if not timeline.back_to_landmark():
                    self._go_on(until=lambda scene: scene.is_landmark)
            else:
                self._go_on(until=lambda scene: key != "e" and scene.ends_round)
        else:
            self._adjust(key)

    def _adjust(self, key: str) -> bool:
        """Obey a key that makes no move, and say whether it was one."""
        if key in ("+", "=", "-"):
            step = -1 if key == "-" else 1
            self._speed = min(max(self._speed + step, 0), len(SPEEDS) - 1)
        elif key == "x":
            self._page_turns[False] += 1
        elif key == "v":
            self._panel_turns += 1
        else:
            page = self._describe(self._timeline.scene, self._timeline.at_end)
            action = next((action for action in page.actions if action.key == key), None)
            if action is None:
                return False
            action.act()
            self._drawn = None
        return True

    def _go_on(self, until: Callable[[Kind], bool]) -> None:
        """Move at full speed. Further moves wait their turn, but p stops it and q quits.

        While the next event is slow to come, b stops it too.
        """
        timeline = self._timeline
        look = time.monotonic() + JUMPING_SECONDS
        while True:
            is_ready = timeline.is_ready(JUMPING_SECONDS)
            if is_ready and (not timeline.forward() or until(timeline.scene)):
                return
            if time.monotonic() > look:
                self._draw("jumping" if is_ready else "waiting")
                keys = self._keyboard.poll()
                if QUIT in keys:
                    raise _Quit
                for key in filter(self._adjust, keys):
                    self._keyboard.waiting.remove(key)
                if "p" in keys:
                    self._keyboard.waiting.remove("p")
                    return
                if "b" in keys and not is_ready:
                    return
                look = time.monotonic() + JUMPING_SECONDS

    def _make_due_moves(self) -> None:
        start = time.monotonic()
        while self._due and self._due <= start and time.monotonic() < start + MOVING_SECONDS:
            if not self._timeline.is_ready(MOVING_SECONDS):
                return
            self._last_move = start
            # A machine that cannot keep up drops the backlog, so slowing down is felt at once.
            self._due = max(self._due, start - MAX_BACKLOG_SECONDS) + 1 / SPEEDS[self._speed]
            if not self._timeline.forward():
                self._due = None

    def _status(self) -> str:
        if self._timeline.at_end:
            return "ended"
        if self._due and time.monotonic() > self._last_move + WAITING_SECONDS:
            return "waiting"
        state = "running" if self._due else "rewound" if self._timeline.n_back else "paused"
        return f"{state} · {SPEEDS[self._speed]}/s"

    def _draw(self, status: str, message: Text | None = None, keys: Keys | None = None) -> None:
        """Draw a frame, unless it is the one on the screen and the window is as it was."""
        scene = self._timeline.scene
        is_asking = keys is not None
        turns = self._page_turns[is_asking], self._panel_turns
        trimmings = status, message, turns, self._live.console.size
        if self._drawn and self._drawn[0] is scene and self._drawn[1] == trimmings:
            return
        self._drawn = scene, trimmings
        page = self._describe(scene, self._timeline.at_end)
        self._live.update(Screen(page, status, message, keys, *turns, is_asking), refresh=True)


@contextmanager
def open_viewer(
    timeline: SceneTimeline[Kind], describe: Callable[[Kind, bool], Page]
) -> Iterator[Viewer[Kind]]:
    """A viewer on the terminal. Its `run` shows the timeline until the user quits."""
    with exiting_on_signals(), open_keyboard() as keyboard:
        yield Viewer(timeline, describe, keyboard, stdout)
