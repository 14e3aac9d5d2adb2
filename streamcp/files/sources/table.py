"""A delimited table as its column names and its records, which are still text."""

import csv
import difflib
import re
import unicodedata
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from itertools import chain, islice
from pathlib import Path
from typing import NamedTuple

from streamcp.data.encoder import MAX_COLUMNS
from streamcp.files.sources.lines import SAMPLE_BYTES, is_stored, open_lines

SEPARATORS = ",;\t|"
MAX_TITLE_LINES = 50


class Record(NamedTuple):
    line: int
    cells: dict[str, str]


class Table:
    """Reads records one at a time, past a title and empty rows.

    The header is the widest of the first lines that has the target's name as a cell, and the
    separator is the one that makes it so. A column without a name is called by its position.

    Attributes:
        names: the columns.
        target: the column of the label, as the file spells it.
        sample: the first records of a stored file, to look ahead in; none for a pipe.
    """

    def __init__(
        self,
        lines: Iterator[str],
        target: str,
        *,
        header: bool,
        separator: str | None,
        stored: bool,
    ) -> None:
        first = _first_lines(lines, SAMPLE_BYTES if stored else 0)
        separators = _checked_separator(separator) if separator else SEPARATORS
        found = _find_header(first, target, separators) if header else None
        start, self.separator = found or _find_widest(first, separators)
        self._rows = self._split(chain(first[start:], lines), start)

        line, cells = next(self._rows)
        if len(cells) > MAX_COLUMNS + 1:
            raise ValueError(f"line {line} is over the limit of {MAX_COLUMNS + 1:,} columns")
        titles = [tidy(cell) if header else "" for cell in cells]
        self.names = [
            title or (f"column {position}" if str(position) in titles else str(position))
            for position, title in enumerate(titles, start=1)
        ]
        self._n_named = _width(titles) or len(cells)
        if len(set(self.names)) < len(self.names):
            twice = next(name for name in self.names if self.names.count(name) > 1)
            raise ValueError(f"line {line}: two columns are called {twice!r}; rename one")
        self.target = self.find(target)
        if header and not found and all(re.fullmatch(r"[-+\d.,?]*", title) for title in titles):
            raise ValueError(f"line {line} holds numbers, not column names: use --no-header")
        if not header:
            self._rows = chain([(line, cells)], self._rows)
        ahead = first[start + header :] if stored else []
        self.sample = [
            dict(zip(self.names, _cells([line], self.separator), strict=False)) for line in ahead
        ]

    def find(self, name: str) -> str:
        """The column with this name, whatever its case and spacing, or at this position."""
        matches = [column for column in self.names if fold(column) == fold(name)]
        if name in matches or len(matches) == 1:
            return name if name in matches else matches[0]
        if not matches and name.isdecimal() and 1 <= int(name) <= len(self.names):
            return self.names[int(name) - 1]
        close = matches or difflib.get_close_matches(name, self.names, n=3)
        listed = ", ".join(f"{column!r:.40}" for column in self.names[:40])
        hint = f"did you mean {' or '.join(map(repr, close))}?" if close else f"there are {listed}"
        raise ValueError(f"no single column is called {name!r}: {hint}")

    def __iter__(self) -> Iterator[Record]:
        width = len(self.names)
        for line, cells in self._rows:
            if len(cells) != width:
                if len(cells) < self._n_named or "".join(cells[width:]).strip():
                    raise ValueError(
                        f"line {line} has {len(cells)} cell{'s' * (len(cells) != 1)}, but the "
                        f"table has {width} columns separated by {self.separator!r}"
                    )
                cells = (cells + [""] * width)[:width]
            yield Record(line, dict(zip(self.names, cells, strict=True)))

    def _split(self, lines: Iterable[str], n_skipped: int) -> Iterator[tuple[int, list[str]]]:
        """The rows that hold more than dashes, each with the number of its first line."""
        reader = csv.reader(lines, delimiter=self.separator, skipinitialspace=True, strict=True)
        line = n_skipped + 1
        try:
            for cells in reader:
                if "".join(cells).replace("-", "").strip():
                    yield line, cells
                line = n_skipped + reader.line_num + 1
        except csv.Error as error:
            cause = "a quote is unclosed or misplaced, or a cell is too long"
            raise ValueError(f"line {line}: {cause} ({error})") from None
        if line == n_skipped + 1:
            raise ValueError("the table is empty")


@contextmanager
def open_table(
    path: Path,
    target: str,
    *,
    header: bool = True,
    encoding: str | None = None,
    separator: str | None = None,
) -> Iterator[Table]:
    with open_lines(path, encoding) as lines:
        yield Table(lines, target, header=header, separator=separator, stored=is_stored(path))


def tidy(text: str) -> str:
    """Text without the differences that do not show: outer spaces, NULs and Unicode forms."""
    text = text if text.isascii() else unicodedata.normalize("NFKC", text)
    return text.strip(" \t\r\n\0\u200b")


def fold(text: str) -> str:
    """What two spellings of one name have in common."""
    return " ".join(tidy(text).casefold().replace("_", " ").split())


def _first_lines(lines: Iterator[str], size: int) -> list[str]:
    """Lines that add up to `size` characters, or more so that one of them holds something."""
    first: list[str] = []
    for line in lines:
        first.append(line)
        size -= len(line)
        if size < 0 and not _is_blank(line):
            break
    if all(map(_is_blank, first)):
        raise ValueError("the table is empty")
    return first


def _find_header(lines: list[str], target: str, separators: str) -> tuple[int, str] | None:
    best, most = None, 0
    for number, _ in islice(_filled(lines), MAX_TITLE_LINES):
        for separator in separators:
            # A name in quotes may run over several lines.
            names = [*map(fold, _cells(lines[number : number + MAX_TITLE_LINES], separator))]
            if fold(target) in names and not target.isdecimal() and _width(names) > most:
                best, most = (number, separator), _width(names)
    return best


def _width(cells: list[str]) -> int:
    """The position of the last cell that holds something."""
    return max((position for position, cell in enumerate(cells, start=1) if cell), default=0)


def _find_widest(lines: list[str], separators: str) -> tuple[int, str]:
    """Where the table starts and its separator, when there is no name to go by."""
    filled = list(islice(_filled(lines), MAX_TITLE_LINES))
    sniffer = csv.Sniffer()
    sniffer.preferred = ["\t", ";", "|", ","]  # Commas may be decimal ones.
    try:
        # Quoted cells are left out, since the sniffer is slow on them and needs only the rest.
        sample = re.sub(r"\"[^\"]*\"|['\"]", "", "".join(line for _, line in filled[-20:]))
        separator = sniffer.sniff(sample, separators).delimiter
    except csv.Error:
        separator = max(separators, key=filled[-1][1].count)
    rows = (n for n, line in filled if sum(map(bool, _cells([line], separator))) > 1)
    return next(rows, filled[0][0]), separator


def _filled(lines: Sequence[str]) -> Iterator[tuple[int, str]]:
    return ((number, line) for number, line in enumerate(lines) if not _is_blank(line))


def _is_blank(line: str) -> bool:
    return not line.strip(SEPARATORS + ' "\n')


def _cells(lines: list[str], separator: str) -> list[str]:
    """The cells of the first record."""
    try:
        return next(csv.reader(lines, delimiter=separator, skipinitialspace=True), [])
    except csv.Error:
        return []  # Reported with its line number when the line is read in earnest.


def _checked_separator(separator: str) -> str:
    separator = {"tab": "\t", "\\t": "\t", "space": " "}.get(separator, separator)
    if len(separator) != 1 or separator in '"\r\n':
        raise ValueError(f"a separator is one character, 'tab' or 'space', not {separator!r}")
    return separator
