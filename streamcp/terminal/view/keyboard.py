"""Keys in the order typed. They wait in a queue, so none is lost while a frame is drawn."""

from collections import deque

from prompt_toolkit.input import Input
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
        if Keys.ControlC in presses:  # In raw mode it is a key like any other.
            raise KeyboardInterrupt
        keys = [_NAMES.get(key, key.lower()) for key in presses] + [QUIT] * self._source.closed
        self.waiting.extend(keys)
        return keys
