"""Keys in the order typed. They wait in a queue, so none is lost while a frame is drawn."""

import os
import signal
import sys
from collections import deque
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager, suppress
from types import FrameType
from typing import TextIO

from prompt_toolkit.input import Input, create_input
from prompt_toolkit.keys import Keys

QUIT, ENTER, ERASE = "q", "enter", "erase"

_NAMES: dict[str, str] = {
    Keys.Right: " ",
    Keys.Left: "b",
    Keys.Up: "+",
    Keys.Down: "-",
    Keys.ControlM: ENTER,
    Keys.ControlJ: ENTER,
    Keys.Backspace: ERASE,
    Keys.ControlD: QUIT,
}


class Keyboard:
    """The keys that have been typed and not yet obeyed.

    Args:
        is_dismissed: whether the view is to end, though nobody has pressed the key for that.
    """

    def __init__(self, source: Input, is_dismissed: Callable[[], bool] = bool) -> None:
        self._source = source
        self._is_dismissed = is_dismissed
        self.waiting: deque[str] = deque()

    def poll(self) -> list[str]:
        """Queue the keys typed since the last call, and return them. A closed input says quit."""
        presses = [press.key for press in self._source.read_keys()]
        if Keys.ControlC in presses:  # Where it raises no signal, it is a key like any other.
            raise KeyboardInterrupt
        keys = [_NAMES.get(key, key.lower()) for key in presses]
        if self._source.closed or self._is_dismissed():
            keys.append(QUIT)
        self.waiting.extend(keys)
        return keys


@contextmanager
def open_keyboard(
    terminal: TextIO | None = None, is_dismissed: Callable[[], bool] = bool
) -> Iterator[Keyboard]:
    """The terminal's keys as they are pressed. Its mode is restored however the block ends."""
    source = create_input(terminal)
    with source.raw_mode():
        _allow_interrupts(source.fileno())
        yield Keyboard(source, is_dismissed)


@contextmanager
def exiting_on_signals() -> Iterator[None]:
    """Raise SystemExit for the signals that would end the process with nothing restored."""
    with ExitStack() as stack:
        for name in ("SIGTERM", "SIGHUP", "SIGQUIT"):
            number = getattr(signal, name, None)  # Windows has only the first.
            if number and signal.getsignal(number) == signal.SIG_DFL:
                stack.callback(signal.signal, number, signal.signal(number, _exit))
        yield


def _exit(number: int, _: FrameType | None) -> None:
    raise SystemExit(128 + number)


def _allow_interrupts(terminal: int) -> None:
    """Let Ctrl-C raise its signal again, or it could not stop a player that never returns."""
    if sys.platform != "win32":
        import termios

        with suppress(OSError):  # Only the process's own terminal can send it signals.
            os.tcgetpgrp(terminal)
            *_, flags, _, _, characters = mode = termios.tcgetattr(terminal)
            mode[3] = flags | termios.ISIG | termios.NOFLSH
            characters[termios.VSUSP] = os.fpathconf(terminal, "PC_VDISABLE")
            termios.tcsetattr(terminal, termios.TCSANOW, mode)
