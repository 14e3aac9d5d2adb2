"""A table of any format as its column names and its records, which are still text."""

import difflib
import re
from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager
from itertools import chain, islice
from typing import NamedTuple

from streamcp._text import warn_caller
from streamcp.files.sources.cells import fold, looks_like_date, tidy
from streamcp.files.sources.layout import TableLayout, filled_width
from streamcp.files.sources.lines import SAMPLE_BYTES
from streamcp.files.sources.source import Origin

Rows = Iterator[tuple[int, list[str]]]


class Record(NamedTuple):
    line: int
    cells: dict[str, str]

    def fault(self, name: str, cause: object) -> ValueError:
        """The error for this column's cell."""
        return ValueError(f"line {self.line}, column {name!r}: {cause}")


class Grid(NamedTuple):
    """What a format makes of a file.

    Attributes:
        rows: from the header on, each with its line number.
        is_named: whether the first row is known to hold names.
        separator: that of delimited text.
        keys: for a format whose rows name their own cells, the names so far. The list grows.
    """

    rows: Rows
    is_named: bool
    separator: str = ","
    keys: list[str] | None = None


class Table:
    """Gives records one at a time. A column without a name is called by its position.

    Attributes:
        names: the columns.
        target: the label's column, as the file spells it. It is among the names unless the layout
            knows an earlier table.
        sample: the first records of a stored file, to look ahead in; none for a pipe.
        is_open_ended: whether later records may bring columns that the first ones lack.
        reopen: for a stored file, a way to go through it once more.
        time_format: that of its times, if the user gave one.
    """

    def __init__(self, grid: Grid, layout: TableLayout, source: Origin) -> None:
        self.separator, self.source, self._keys = grid.separator, source, grid.keys
        self.is_open_ended = grid.keys is not None and not source.is_stored
        self.reopen: Callable[[], AbstractContextManager[Table]] | None = None
        self.has_header = has_header = layout.header or grid.is_named
        self.time_format = layout.time_format

        line, cells = next(grid.rows, (0, []))
        if not cells:
            raise ValueError("the table is empty")
        rows = grid.rows if has_header else chain([(line, cells)], grid.rows)
        ahead, self._rows = _look_ahead(rows, SAMPLE_BYTES if source.is_stored else 0)
        titles = [tidy(cell) if has_header else "" for cell in grid.keys or cells]
        self._most_columns = layout.most_columns
        self.names = _names(titles, line, self._most_columns)
        self._n_named = filled_width(titles) or len(cells)
        self.sample = [Record(n, dict(zip(self.names, row, strict=False))) for n, row in ahead]

        try:
            self.target = self._find_target(layout)
        except ValueError:
            if source.is_stored or not titles[0].startswith("#"):
                raise
            raise ValueError(
                f"line {line} lacks the column {layout.target!r}. If it is a comment, leave out "
                "the lines above the header with --skip-lines, since a pipe is not searched"
            ) from None
        is_numbers = all(re.fullmatch(r"[-+\d.,?]*", title) for title in titles)
        if has_header and not grid.is_named and is_numbers:
            raise ValueError(f"line {line} holds numbers, not column names: use --no-header")

    @property
    def named(self) -> list[str]:
        """The columns, without those that only stray separators add after the last name."""
        return self.names if self._keys is not None else self.names[: self._n_named]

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

    def expect(self, name: str) -> str:
        """As `find`, but a column may be yet to come, unless its name looks misspelt."""
        try:
            return self.find(name)
        except ValueError:
            if self.is_open_ended and not difflib.get_close_matches(name, self.names, cutoff=0.8):
                return name
            raise

    def rename(self, names: dict[str, str]) -> None:
        self.names = [names.get(name, name) for name in self.names]
        self.target = names.get(self.target, self.target)
        self.sample = [
            Record(line, dict(zip(self.names, cells.values(), strict=False)))
            for line, cells in self.sample
        ]

    def __iter__(self) -> Iterator[Record]:
        """Short rows that end the table have missing cells. Elsewhere they show a fault."""
        short: list[tuple[int, list[str]]] = []
        for line, cells in self._evened(self._rows):
            if self._keys is not None:
                self._add_names(self._keys[len(self.names) :], line)
            elif self._is_short(cells) and len(short) < 5:
                short.append((line, cells))
                continue
            elif short or "".join(cells[len(self.names) :]).strip() or self._is_short(cells):
                raise self._misfit(*short[0] if short else (line, cells))
            yield self._record(line, cells)
        for line, cells in short:
            if self.names[len(cells) - 1] == self.target:  # The label itself may be cut.
                raise self._misfit(line, cells)
            warn_caller(f"line {line} ends early, so its last cells count as missing")
            yield self._record(line, cells)

    def _evened(self, rows: Rows) -> Rows:
        """If every row is one cell short of the header, the last column is empty."""
        width, first = self._n_named - 1, list(islice(rows, 1))
        if first and len(first[0][1]) == width and self._keys is None:
            first += islice(rows, 1)
        widths = {len(cells) for _, cells in first} | {len(r.cells) for r in self.sample}
        if len(first) < 2 or widths != {width}:
            yield from chain(first, rows)
            return
        warn_caller(f"the rows are one cell short, so {self.names[width]!r} counts as empty")
        for line, cells in chain(first, rows):
            if len(cells) > width:
                raise self._misfit(*first[0])
            yield line, [*cells, ""] if len(cells) == width else cells

    def _find_target(self, layout: TableLayout) -> str:
        try:
            return self.expect(layout.target)
        except ValueError:
            if fold(layout.target) in map(fold, layout.known):
                return layout.target
            raise

    def _add_names(self, keys: list[str], line: int) -> None:
        if keys:
            names = [self.target if fold(key) == fold(self.target) else tidy(key) for key in keys]
            self.names = _names([*self.names, *names], line, self._most_columns)

    def _is_short(self, cells: list[str]) -> bool:
        """Whether the row lacks cells. A time on its own does not count: loggers mark a gap so."""
        return len(cells) < self._n_named and not (len(cells) == 1 and looks_like_date(cells[0]))

    def _record(self, line: int, cells: list[str]) -> Record:
        if len(cells) < len(self.names):
            cells = cells + [""] * (len(self.names) - len(cells))
        return Record(line, dict(zip(self.names, cells, strict=False)))

    def _misfit(self, line: int, cells: list[str]) -> ValueError:
        hint = ": if its tabs only align the columns, use --separator tabs"
        return ValueError(
            f"line {line} has {len(cells)} cell{'s' * (len(cells) != 1)}, but the table has "
            f"{len(self.names)} columns separated by {self.separator!r}"
            + hint
            * (self.separator == "\t")
        )


def _names(titles: list[str], line: int, most: int) -> list[str]:
    if len(titles) > most:
        raise ValueError(f"line {line} is over the limit of {most:,} columns")
    names = [
        title or (f"column {position}" if str(position) in titles else str(position))
        for position, title in enumerate(titles, start=1)
    ]
    if len(set(names)) < len(names):
        twice = next(name for name in names if names.count(name) > 1)
        raise ValueError(f"line {line}: two columns are called {twice!r}; rename one")
    return names


def _look_ahead(rows: Rows, size: int) -> tuple[list[tuple[int, list[str]]], Rows]:
    """The rows that hold the first `size` characters, and then an iterator over all rows.

    A fault that is met while looking ahead is raised only when its row is reached.
    """
    ahead: list[tuple[int, list[str]]] = []
    try:
        while size > 0 and (row := next(rows, None)):
            ahead.append(row)
            size -= sum(map(len, row[1])) + len(row[1])
    except ValueError as error:
        rows = _raising(error)
    return ahead, chain(ahead, rows)


def _raising(error: ValueError) -> Rows:
    yield from ()
    raise error
