"""Output for the terminal, held back while the view has the screen."""

import io
import shutil
import sys
import tempfile
import threading
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager
from typing import IO, TextIO


class HeldStream(io.TextIOBase):
    """Keeps text in a file until it is released, and then passes text straight on.

    It does not say that it is a terminal, so no bar of progress is drawn on it.
    """

    def __init__(self, stream: TextIO, spool: IO[str]) -> None:
        self._stream = stream
        self._target = spool
        self._lock = threading.Lock()

    def write(self, text: str) -> int:
        with self._lock:
            return self._target.write(text)

    def release(self) -> None:
        with self._lock:
            spool = self._target
            self._target = self._stream
            if spool is not self._stream:
                spool.seek(0)
                shutil.copyfileobj(spool, self._stream)
                self._stream.flush()


@contextmanager
def holding_output() -> Iterator[Callable[[], None]]:
    """Hold those outputs that are terminals, until the block ends or its function is called."""
    held: list[HeldStream] = []

    def release() -> None:
        for stream in held:
            stream.release()

    with ExitStack() as stack:
        for name in ("stdout", "stderr"):
            stream = getattr(sys, name)
            if stream and stream.isatty():
                spool = stack.enter_context(
                    tempfile.TemporaryFile("w+", encoding="utf-8", errors="replace", newline="")
                )
                held.append(HeldStream(stream, spool))
                stack.callback(setattr, sys, name, stream)
                setattr(sys, name, held[-1])
        stack.callback(release)
        yield release
