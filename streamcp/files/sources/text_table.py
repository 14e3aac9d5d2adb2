"""A table of any format, as the names of its columns and blocks of its rows."""

import difflib
import re
from collections.abc import Callable, Collection, Iterable, Iterator
from contextlib import AbstractContextManager
from itertools import chain
from typing import NamedTuple

import numpy as np

from streamcp._numerics.arrays import Integers
from streamcp.files.sources.block import TextBlock, TextColumn
from streamcp.files.sources.cells import fold, tidy
from streamcp.files.sources.layout import TableLayout, filled_width
from streamcp.files.sources.row_widths import Row, RowWidths
from streamcp.files.sources.source import Origin


class Columnar(NamedTuple):
    """Rows that a format has in columns already. Each has a cell for every name."""

    lines: Integers
    columns: list[TextColumn]


Piece = Iterator[Row] | Columnar


class Grid(NamedTuple):
    """What a format makes of a file.

    Attributes:
        pieces: the rows from the header on, in runs that can be read without waiting.
        is_named: whether the first row is known to hold names.
        separator: that of delimited text.
        keys: for a format whose rows name their own cells, the names so far. They grow.
    """

    pieces: Iterator[Piece]
    is_named: bool
    separator: str = ","
    keys: Collection[str] | None = None


class TextTable:
    """Iterate over it for its blocks. The good rows before a fault are given before it is raised.

    A column without a name is called by its position, and a second `price` is called `price.1`.

    Attributes:
        names: the columns.
        twins: for each column whose name came before, that name.
        target: the label's column, as the file spells it. It is among the names unless the layout
            knows an earlier table.
        sample: the first rows of a stored file, to look ahead in; none for a pipe.
        is_open_ended: whether later rows may bring columns that the first ones lack.
        reopen: for a stored file, a way to go through it once more.
        time_format: that of its times, if the user gave one.
    """

    def __init__(self, grid: Grid, layout: TableLayout, source: Origin) -> None:
        self.separator = grid.separator
        self.source = source
        self.is_open_ended = grid.keys is not None and not source.is_stored
        self.reopen: Callable[[], AbstractContextManager[TextTable]] | None = None
        self.has_header = layout.header or grid.is_named
        self.time_format = layout.time_format
        self._keys = grid.keys
        self._most_columns = layout.most_columns

        (self.header_line, cells), rows = _first_row(grid.pieces)
        rows = rows if self.has_header else chain([(self.header_line, cells)], rows)
        self._pieces = chain([rows], grid.pieces)
        ahead = self._look_ahead() if source.is_stored else []
        titles = [tidy(cell) if self.has_header else "" for cell in grid.keys or cells]
        self.names: list[str] = []
        self.twins: dict[str, str] = {}
        self._add_names(titles, self.header_line)
        self._n_named = filled_width(titles) or len(cells)
        self._sample_widths = {len(row) for _, row in ahead} if isinstance(ahead, list) else set()
        self.sample = self._block(ahead)

        try:
            self.target = self._find_target(layout)
        except ValueError:
            if source.is_stored or not titles[0].startswith("#"):
                raise
            raise ValueError(
                f"line {self.header_line} lacks the column {layout.target!r}. If it is a comment, "
                "leave out the lines above the header with --skip-lines, since a pipe is not "
                "searched"
            ) from None
        is_numbers = all(re.fullmatch(r"[-+\d.,?]*", title) for title in titles)
        if self.has_header and not grid.is_named and is_numbers:
            raise ValueError(
                f"line {self.header_line} holds numbers, not column names: use --no-header"
            )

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

    def all_called(self, names: Iterable[str]) -> list[str]:
        """As `expect` for each. A name that the header has twice stands for both columns."""
        names = list(names)
        folded = set(map(fold, names))
        twins = [twin for twin, first in self.twins.items() if fold(first) in folded]
        return [*map(self.expect, names), *twins]

    def twin_fault(self, twin: str) -> ValueError:
        name = self.twins[twin]
        return ValueError(
            f"line {self.header_line}: two columns are called {name!r}: rename one, or leave out "
            f"the later one with --drop {twin!r}"
        )

    def rename(self, names: dict[str, str]) -> None:
        self.names = [names.get(name, name) for name in self.names]
        self.twins = {names.get(a, a): names.get(b, b) for a, b in self.twins.items()}
        self.target = names.get(self.target, self.target)
        self.sample.columns = dict(zip(self.names, self.sample.columns.values(), strict=False))

    def __iter__(self) -> Iterator[TextBlock]:
        widths = RowWidths(self.names, self._n_named, self.separator, self._sample_widths)
        for piece in self._pieces:
            if isinstance(piece, Columnar):
                widths.note_full_row()
                yield self._block(piece)
            else:
                yield from self._gathered(widths.fitted(piece) if self._keys is None else piece)
        yield from self._gathered(widths.last_rows(self.target))

    def _gathered(self, rows: Iterator[Row]) -> Iterator[TextBlock]:
        good, rest = _until_fault(rows)
        if good and self._keys is not None:
            keys = list(self._keys)[len(self.names) :]
            titles = [self.target if fold(key) == fold(self.target) else tidy(key) for key in keys]
            self._add_names(titles, good[-1][0])
        if good:
            yield self._block(good)
        next(rest, None)

    def _block(self, rows: list[Row] | Columnar) -> TextBlock:
        if isinstance(rows, Columnar):
            return TextBlock(rows.lines, dict(zip(self.names, rows.columns, strict=True)))
        width = len(self.names)
        filled = (cells + [""] * (width - len(cells)) for _, cells in rows)
        columns = map(TextColumn.of, zip(*filled, strict=False))
        lines = np.array([line for line, _ in rows], np.int64)
        return TextBlock(lines, dict(zip(self.names, columns, strict=False)))

    def _look_ahead(self) -> list[Row] | Columnar:
        """The first piece that has rows. A fault in it is raised only when its row is reached."""
        for piece in self._pieces:
            if isinstance(piece, Columnar):
                self._pieces = chain([piece], self._pieces)
                return piece
            rows, rest = _until_fault(piece)
            if rows:
                self._pieces = chain([chain(rows, rest)], self._pieces)
                return rows
            next(rest, None)
        return []

    def _find_target(self, layout: TableLayout) -> str:
        try:
            return self.expect(layout.target)
        except ValueError:
            if fold(layout.target) in map(fold, layout.known):
                return layout.target
            raise

    def _add_names(self, titles: list[str], line: int) -> None:
        if len(self.names) + len(titles) > self._most_columns:
            raise ValueError(f"line {line} is over the limit of {self._most_columns:,} columns")
        written = set(titles)
        counts = dict.fromkeys(self.names, 1)
        for position, title in enumerate(titles, start=len(self.names) + 1):
            first = title or (f"column {position}" if str(position) in written else str(position))
            name = first
            while name in counts or (name != first and name in written):
                name = f"{first}.{counts[first]}"
                counts[first] += 1
            if name != first:
                self.twins[name] = first
            counts[name] = 1
            self.names.append(name)


def _first_row(pieces: Iterator[Piece]) -> tuple[Row, Iterator[Row]]:
    """That row, and the rest of its piece."""
    for piece in pieces:
        assert not isinstance(piece, Columnar)
        for row in piece:
            if row[1]:
                return row, piece
    raise ValueError("the table is empty")


def _until_fault(rows: Iterator[Row]) -> tuple[list[Row], Iterator[Row]]:
    """The rows before any fault, and an iterator that raises it."""
    good: list[Row] = []
    try:
        for row in rows:
            good.append(row)
    except ValueError as error:
        return good, _raising(error)
    return good, rows


def _raising(error: ValueError) -> Iterator[Row]:
    yield from ()
    raise error
