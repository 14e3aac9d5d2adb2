"""Keys in the order typed. They wait in a queue, so none is lost while a frame is drawn."""

import os
import signal
import sys
from collections import deque
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, suppress
from types import FrameType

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
    def __init__(self, source: Input) -> None:
        self._source = source
        self.waiting: deque[str] = deque()

    def poll(self) -> list[str]:
        """Queue the keys typed since the last call, and return them. A closed input says quit."""
        presses = [press.key for press in self._source.read_keys()]
        if Keys.ControlC in presses:  # Where it raises no signal, it is a key like any other.
            raise KeyboardInterrupt
        keys = [_NAMES.get(key, key.lower()) for key in presses] + [QUIT] * self._source.closed
        self.waiting.extend(keys)
        return keys


@contextmanager
def open_keyboard() -> Iterator[Keyboard]:
    """The terminal's keys as they are pressed. Its mode is restored however the block ends."""
    source = create_input()
    with ExitStack() as stack:
        # By default these signals end the process on the spot, with nothing restored.
        for name in ("SIGTERM", "SIGHUP", "SIGQUIT"):
            if number := getattr(signal, name, None):  # Windows has only the first.
                stack.callback(signal.signal, number, signal.signal(number, _exit))
        stack.enter_context(source.raw_mode())
        _allow_interrupts(source.fileno())
        yield Keyboard(source)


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
