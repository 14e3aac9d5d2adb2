"""Bytes as passages of text, each with the whole lines that have arrived."""

import codecs
import io
from collections.abc import Iterator
from typing import BinaryIO, NamedTuple, cast

MAX_LINE_LENGTH = 1_000_000
# A spreadsheet may write out all its 1,048,576 rows, though most are empty.
MAX_BLANK_LINES = 1_100_000
MAX_BLANK_CHARACTERS = 100_000_000
SAMPLE_BYTES = 1 << 18
PASSAGE_BYTES = 990_000

_BLANKS = ' \t\n,;|"-'


class Passage(NamedTuple):
    """Lines that each end in a line feed, with the numbers of the first and of the next."""

    line: int
    next_line: int
    text: str

    def lines(self) -> list[str]:
        return io.StringIO(self.text).readlines()


def read_passages(binary: BinaryIO, encoding: str | None) -> Iterator[Passage]:
    """A file's start tells its encoding, and is its first passage. A pipe is UTF-8."""
    encoding = encoding or (_encoding_of(binary) if binary.seekable() else "utf-8")
    try:
        " ".encode(encoding)
    except LookupError:
        raise ValueError(f"there is no text encoding called {encoding!r}") from None
    return _with_few_blanks(_passages(_decoded(binary, encoding), encoding))


def _encoding_of(binary: BinaryIO) -> str:
    from bs4.dammit import UnicodeDammit

    sample = binary.read(SAMPLE_BYTES)
    binary.seek(0)
    if len(sample) == SAMPLE_BYTES:
        end = max(sample.rfind(b"\n"), sample.rfind(b"\r"))
        # The sample is cut at the end of a line, and to an even length for the sake of UTF-16.
        sample = sample[: end + end % 2] if end > 0 else sample
    return UnicodeDammit(sample, user_encodings=["utf-8", "cp1252"]).original_encoding or "utf-8"


def _decoded(binary: BinaryIO, encoding: str) -> Iterator[str]:
    """The text, piece by piece. That before a bad byte is given too, so that its line is known."""
    decoder = io.IncrementalNewlineDecoder(codecs.getincrementaldecoder(encoding)(), translate=True)
    buffered = cast(io.BufferedReader, binary)
    read = buffered.read if binary.seekable() else buffered.read1
    content = read(SAMPLE_BYTES)
    while content:
        state = decoder.getstate()
        ends_file = binary.seekable() and not buffered.peek(1)
        try:
            text = decoder.decode(content, ends_file)
        except UnicodeDecodeError as error:
            decoder.setstate(state)
            yield decoder.decode(content[: error.start - len(error.object)])
            raise
        # A file's last line is whole even with no line end, and so belongs to this passage.
        yield text + "\n" if ends_file and not text.endswith("\n") else text
        content = read(PASSAGE_BYTES)
    yield decoder.decode(b"", final=True)


def _passages(pieces: Iterator[str], encoding: str) -> Iterator[Passage]:
    line = 1
    rest = ""
    try:
        for piece in pieces:
            rest += piece
            if line == 1 and "\0" in rest.partition("\n")[0]:
                raise UnicodeError
            # No passage is longer than a line may be, so that none can hide such a line.
            while end := rest.rfind("\n", 0, MAX_LINE_LENGTH + 1) + 1:
                yield (passage := _passage(line, rest[:end]))
                line = passage.next_line
                rest = rest[end:]
            if len(rest) > MAX_LINE_LENGTH:
                raise ValueError(f"line {line} is over the limit of {MAX_LINE_LENGTH:,} characters")
    except UnicodeError:
        raise ValueError(
            f"line {line} has a byte that is not text in {encoding}: "
            "name the file's encoding with --encoding, such as cp1252, utf-16 or utf-16-le"
        ) from None
    if rest:
        yield _passage(line, rest + "\n")


def _passage(line: int, text: str) -> Passage:
    """Files that were joined may each start with a byte-order mark."""
    text = text.removeprefix("\ufeff").replace("\n\ufeff", "\n")
    return Passage(line, line + text.count("\n"), text)


def _with_few_blanks(passages: Iterator[Passage]) -> Iterator[Passage]:
    n_lines = n_characters = 0
    for passage in passages:
        blanks = passage.text
        if filled := blanks.rstrip(_BLANKS):
            blanks = blanks[len(filled) :].partition("\n")[2]
            n_lines = n_characters = 0
        n_lines += blanks.count("\n")
        n_characters += len(blanks)
        yield passage
        if n_lines > MAX_BLANK_LINES or n_characters > MAX_BLANK_CHARACTERS:
            raise ValueError(
                f"the blank lines from line {passage.next_line - n_lines} on are over the limit of "
                f"{MAX_BLANK_LINES:,} lines or {MAX_BLANK_CHARACTERS:,} characters"
            )
