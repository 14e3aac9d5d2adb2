"""Bytes as checked lines of text."""

import codecs
import io
import re
from collections.abc import Iterator
from typing import BinaryIO

import charset_normalizer

MAX_LINE_LENGTH = 1_000_000
# A spreadsheet may write out all its 1,048,576 rows, though most are empty.
MAX_BLANK_LINES, MAX_BLANK_CHARACTERS = 1_100_000, 100_000_000
SAMPLE_BYTES = 1 << 18
# These are in order of preference, because the last one fits nearly any bytes.
ENCODINGS = ["utf_8", "utf_16", "cp1252"]

_BLANK = re.compile(r'[\s,;|"\ufeff-]*+')
_UNDECODED = "\udcff"  # Stands for a bad byte until its line is reached. No decoder yields it.
codecs.register_error("streamcp.mark", lambda error: (_UNDECODED, getattr(error, "end", 0)))


def read_lines(binary: BinaryIO, encoding: str | None) -> Iterator[str]:
    """Each line as soon as it arrives. A file's start tells its encoding, and a pipe is UTF-8."""
    encoding = encoding or (_recognise(binary) if binary.seekable() else "utf-8")
    try:
        text = io.TextIOWrapper(binary, encoding, errors="streamcp.mark")
    except LookupError:
        raise ValueError(f"there is no text encoding called {encoding!r}") from None
    return _checked_lines(text, encoding)


def _recognise(binary: BinaryIO) -> str:
    sample = binary.read(SAMPLE_BYTES)
    binary.seek(0)
    if len(sample) == SAMPLE_BYTES:
        end = max(sample.rfind(b"\n"), sample.rfind(b"\r"))
        # The sample is cut at the end of a line, and to an even length for the sake of UTF-16.
        sample = sample[: end + end % 2] if end > 0 else sample
    matches = charset_normalizer.from_bytes(
        sample, cp_isolation=ENCODINGS, threshold=10, preemptive_behaviour=False
    )
    # The library's own ranking is made for prose, and takes a table's UTF-8 `€` for Windows-1252.
    fitting = (match.encoding for match in matches)
    return min(fitting, key=ENCODINGS.index, default="utf_8").replace("_", "-")


def _checked_lines(text: io.TextIOWrapper, encoding: str) -> Iterator[str]:
    last_filled = n_blank_characters = 0
    for number, line in enumerate(iter(lambda: text.readline(MAX_LINE_LENGTH + 2), ""), start=1):
        if len(line) > MAX_LINE_LENGTH + 1:
            raise ValueError(f"line {number} is over the limit of {MAX_LINE_LENGTH:,} characters")
        if _UNDECODED in line or (number == 1 and "\0" in line):
            raise ValueError(
                f"line {number} has a byte that is not text in {encoding}: "
                "name the file's encoding with --encoding, such as cp1252, utf-16 or utf-16-le"
            )
        if not _BLANK.fullmatch(line):
            last_filled, n_blank_characters = number, 0
        elif (
            number - last_filled > MAX_BLANK_LINES
            or (n_blank_characters := n_blank_characters + len(line)) > MAX_BLANK_CHARACTERS
        ):
            raise ValueError(
                f"the blank lines from line {last_filled + 1} on are over the limit of "
                f"{MAX_BLANK_LINES:,} lines or {MAX_BLANK_CHARACTERS:,} characters"
            )
        yield line.removeprefix("\ufeff")
