"""A file or a pipe as checked lines of text."""

import codecs
import io
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

import charset_normalizer

MAX_LINE_LENGTH = 1_000_000
SAMPLE_BYTES = 1 << 18
ENCODINGS = ["utf_8", "utf_16", "cp1252"]  # The last fits nearly any bytes.

_UNDECODED = "\udcff"  # Stands for a bad byte until its line is reached. No decoder yields it.
codecs.register_error("streamcp.mark", lambda error: (_UNDECODED, getattr(error, "end", 0)))


@contextmanager
def open_lines(path: Path, encoding: str | None) -> Iterator[Iterator[str]]:
    """The lines of a file, or of standard input if the path is `-`, each as soon as it arrives.

    A file's encoding is recognised from its start; a pipe is taken to be UTF-8.
    """
    encoding = encoding or (_recognise(path) if is_stored(path) else "utf-8")
    source = sys.stdin.fileno() if str(path) == "-" else path
    with open(source, "rb", closefd=source is path) as binary:
        try:
            text = io.TextIOWrapper(binary, encoding, errors="streamcp.mark")
        except LookupError:
            raise ValueError(f"there is no text encoding called {encoding!r}") from None
        yield _checked_lines(text, encoding)


def is_stored(path: Path) -> bool:
    """Whether the path is a file, in which one can look ahead without waiting."""
    return str(path) != "-" and path.is_file()


def _recognise(path: Path) -> str:
    with path.open("rb") as file:
        sample = file.read(SAMPLE_BYTES)
    if sample.startswith((b"PK\x03\x04", b"\xd0\xcf\x11\xe0", b"\x1f\x8b")):
        raise ValueError(f"{path.name} is a workbook or an archive: save the table as CSV")
    if len(sample) == SAMPLE_BYTES:
        end = max(sample.rfind(b"\n"), sample.rfind(b"\r"))
        sample = sample[: end + end % 2] if end > 0 else sample  # Whole lines, in whole units.
    matches = charset_normalizer.from_bytes(sample, cp_isolation=ENCODINGS, threshold=10)
    # Its own ranking is made for prose, and takes a table's UTF-8 `€` for Windows-1252.
    fitting = (match.encoding for match in matches)
    return min(fitting, key=ENCODINGS.index, default="utf_8").replace("_", "-")


def _checked_lines(text: io.TextIOWrapper, encoding: str) -> Iterator[str]:
    for number, line in enumerate(iter(lambda: text.readline(MAX_LINE_LENGTH + 2), ""), start=1):
        if len(line) > MAX_LINE_LENGTH + 1:
            raise ValueError(f"line {number} is over the limit of {MAX_LINE_LENGTH:,} characters")
        if _UNDECODED in line or (number == 1 and "\0" in line):
            raise ValueError(
                f"line {number} has a byte that is not text in {encoding}: "
                "name the file's encoding with --encoding, such as cp1252, utf-16 or utf-16-le"
            )
        yield line.removeprefix("\ufeff")
