"""A file or a pipe as bytes, unpacked if it is gzip."""

import gzip
import io
import os
import select
import sys
import zlib
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any, BinaryIO, Protocol, cast

QUIET_SECONDS = 2.0
MAX_HELD_BYTES = 500_000_000


class Origin(Protocol):
    """Where a table comes from.

    Attributes:
        is_stored: whether it is a file, in which one can look ahead without waiting.
        on_quiet: called once whenever a pipe has been silent for QUIET_SECONDS.
    """

    is_stored: bool
    on_quiet: Callable[[], None] | None

    @property
    def kilobytes(self) -> tuple[int, int]:
        """How many kilobytes of a stored file have been read, and how many it has."""
        ...


class Source(io.RawIOBase):
    """The bytes of a path, or of standard input if the path is `-`."""

    def __init__(self, file: io.FileIO, name: str, is_stored: bool) -> None:
        self._file = file
        self.name = name
        self.is_stored = is_stored
        self.on_quiet: Callable[[], None] | None = None
        self._buffered = io.BufferedReader(self)

    @property
    def kilobytes(self) -> tuple[int, int]:
        return self._file.tell() // 1000, os.fstat(self._file.fileno()).st_size // 1000

    def content(self) -> BinaryIO:
        """The bytes from their start. The stream can seek only if the source is a stored file."""
        if self._buffered.peek(2).startswith(b"\x1f\x8b"):
            return cast(BinaryIO, io.BufferedReader(_Unpacked(self._buffered, self.name)))
        return self._buffered

    def with_random_access(self, content: BinaryIO) -> BinaryIO:
        """The content itself if it is a plain file's, or else all of it in memory."""
        if content is self._buffered and self.is_stored:
            return content
        held = io.BytesIO()
        while block := content.read(1 << 20):
            held.write(block)
            if held.tell() > MAX_HELD_BYTES:
                raise ValueError(
                    f"{self.name} is over the limit of {MAX_HELD_BYTES // 10**6} MB for a workbook "
                    "or a Parquet file that is packed or piped: give it as a plain file"
                )
        held.seek(0)
        return held

    def readinto(self, buffer: Any) -> int | None:
        can_wait = not self.is_stored and os.name == "posix"
        if can_wait and self.on_quiet and not select.select([self._file], [], [], QUIET_SECONDS)[0]:
            self.on_quiet()
        return self._file.readinto(buffer)

    def readable(self) -> bool:
        return True

    def seekable(self) -> bool:
        return self.is_stored

    def seek(self, offset: int, whence: int = 0) -> int:
        return self._file.seek(offset, whence)


class _Unpacked(io.RawIOBase):
    def __init__(self, packed: BinaryIO, name: str) -> None:
        self._gzip = gzip.GzipFile(fileobj=packed)
        self._name = name
        self._packed = packed

    def readinto(self, buffer: Any) -> int:
        try:
            return self._gzip.readinto1(buffer)
        except (EOFError, zlib.error, gzip.BadGzipFile):
            raise ValueError(f"{self._name} is a gzip file that is damaged or cut short") from None

    def readable(self) -> bool:
        return True

    def seekable(self) -> bool:
        return self._packed.seekable()

    def seek(self, offset: int, whence: int = 0) -> int:
        return self._gzip.seek(offset, whence)


@contextmanager
def open_source(path: Path) -> Iterator[Source]:
    is_input = str(path) == "-"
    if is_input and sys.stdin is None:
        raise ValueError("standard input is closed: name a file, or pipe a table in")
    with io.FileIO(sys.stdin.fileno() if is_input else str(path), closefd=not is_input) as file:
        name = "standard input" if is_input else path.name
        yield Source(file, name, not is_input and path.is_file())
