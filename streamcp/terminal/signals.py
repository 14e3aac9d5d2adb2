"""Stopping between two rows, never half way through one."""

import signal
import time
from collections.abc import Iterable, Iterator
from contextlib import contextmanager, suppress
from typing import Any, TypeVar

Item = TypeVar("Item")

# `timeout` signals a process and then its group. Two signals this close are one request to stop.
ECHO_SECONDS = 1.0
_STOPS = [
    getattr(signal, name) for name in ("SIGINT", "SIGTERM", "SIGHUP") if hasattr(signal, name)
]


class Stop:
    """Notes a signal, and acts on it only while waiting for input. A later one kills at once.

    Attributes:
        number: the signal's, once one has come.
    """

    def __init__(self) -> None:
        self.number: int | None = None
        self._waiting = False
        self._time = 0.0

    @property
    def status(self) -> int:
        return 128 + self.number if self.number else 0

    def until_signalled(self, items: Iterable[Item]) -> Iterator[Item]:
        with suppress(KeyboardInterrupt):
            try:
                self._waiting = True
                for item in items if self.number is None else ():
                    self._waiting = False
                    yield item
                    self._waiting = True
                    if self.number is not None:
                        return
            finally:
                self._waiting = False

    @contextmanager
    def deferred(self) -> Iterator[None]:
        """Hold a signal back until the block ends, for work done while waiting for input."""
        was_waiting = self._waiting
        self._waiting = False
        yield
        self._waiting = was_waiting
        if was_waiting and self.number is not None:
            raise KeyboardInterrupt

    def handle(self, number: int, _: Any) -> None:
        if self.number is None:
            self.number, self._time = number, time.monotonic()
            if self._waiting:
                raise KeyboardInterrupt
        elif time.monotonic() > self._time + ECHO_SECONDS:
            signal.signal(number, signal.SIG_DFL)
            signal.raise_signal(number)


@contextmanager
def stoppable() -> Iterator[Stop]:
    stop = Stop()
    # A signal that is being ignored, as under `nohup`, stays ignored.
    heeded = [number for number in _STOPS if signal.getsignal(number) != signal.SIG_IGN]
    previous = {number: signal.signal(number, stop.handle) for number in heeded}
    try:
        yield stop
    finally:
        for number, handler in previous.items():
            signal.signal(number, handler)
