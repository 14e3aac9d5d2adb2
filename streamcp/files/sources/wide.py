"""A wide table, which has a column for each series or for each time, as a long one."""

import re
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from copy import copy
from typing import Self

import numpy as np

from streamcp.files.sources.block import TextBlock, TextColumn, Vocabulary
from streamcp.files.sources.moments import read_moment, why_unread
from streamcp.files.sources.text_table import TextTable

MAX_COLUMNS = 50_000
# What the long table calls its columns, unless the user or a state has names for them.
SERIES, TIME, LABEL = "series", "time", "value"


class _MeltedBlock(TextBlock):
    """Its last two columns are made of a wide table's others, by which a fault in them is named."""

    def fault(self, row: int, name: str, cause: object) -> ValueError:
        *_, across, target = self.columns
        if name == target:
            cause = f"{cause}. Name a column that has no labels with --time, --series or --drop"
        if name in (across, target):
            name = self.columns[across].at(row)
        return super().fault(row, name, cause)


class MeltedTable(TextTable):
    """Has a row for each cell, with the keys of its row, its column's name and the label.

    The table has a column for each series if it has the time's columns, and one for each time if
    it has the series'. With neither, it is the second kind if its names are dates.

    Attributes:
        time: the long table's columns for the time.
        series: those for the series.
        dropped: the wide table's columns that are left out.
    """

    def __init__(
        self,
        wide: TextTable,
        target: str,
        time: Sequence[str],
        series: Sequence[str],
        dropped: Sequence[str],
    ) -> None:
        vars(self).update(vars(wide))
        self._wide = wide
        self.target = target
        self.dropped = list(dropped)
        self.is_open_ended = False
        self.has_header = True
        self.twins = {}
        for twin, first in wide.twins.items():
            if twin not in dropped and first not in dropped:
                raise wide.twin_fault(twin)
        self._keys_of_rows, self.has_series_across = self._orientation(time, series)
        keys = self._keys_of_rows
        name, *more = (series or [SERIES]) if self.has_series_across else (time or [TIME])
        if more or name in keys:
            raise ValueError(
                "the table has the columns of neither all the time nor all the series"
                if more
                else f"with --wide, the column {name!r} cannot name the rows: rename it"
            )
        self.time, self.series = (keys, [name]) if self.has_series_across else ([name], keys)
        self.names = [*keys, name, target]
        if not self.has_series_across:
            self._check_times()
        self.sample = self._melted(wide.sample)
        self.reopen = self._reopened if wide.reopen else None

    def __iter__(self) -> Iterator[TextBlock]:
        return map(self._melted, self._wide)

    def _orientation(self, time: Sequence[str], series: Sequence[str]) -> tuple[list[str], bool]:
        """The columns that name a row, and whether each of the others is a series."""
        times = self._found(time)
        keys = self._found(series)
        if times and keys:
            raise ValueError(
                "with --wide, give --time if each column is a series, or --series if each is a "
                "time, but not both"
            )
        if times or keys:
            return times or keys, bool(times)
        for name in (*time, *series):
            self._wide.find(name)
        # Series may be named by numbers, such as 20301, that could be dates.
        names = self._others([])
        if sum(not name.isdecimal() and self._is_time(name) for name in names) < 2:
            return [], True
        return [name for name in names if not self._is_time(name)], False

    def _found(self, names: Sequence[str]) -> list[str]:
        with suppress(ValueError):
            return [*map(self._wide.find, names)]
        return []

    def _others(self, keys: Sequence[str]) -> list[str]:
        left_out = {*keys, *self.dropped}
        return [name for name in self._wide.named if name not in left_out]

    def _is_time(self, name: str) -> bool:
        if self.time_format:
            return self.time_format.read(name) is not None
        return bool(read_moment((name,)) or read_moment((name,), "span"))

    def _check_times(self) -> None:
        for name in self._others(self._keys_of_rows):
            if not (self._is_time(name) or re.fullmatch(r"\d{1,4}", name)):
                raise ValueError(
                    f"each column stands for a time, but the name {name!r:.60} {why_unread(name)}. "
                    "Name any other column with --series or --drop"
                )

    def _melted(self, block: TextBlock) -> TextBlock:
        others = self._others(self._keys_of_rows)  # JSON lines may bring further columns.
        rows = np.repeat(np.arange(len(block)), len(others))
        columns = [block.column(key)[rows] for key in self._keys_of_rows]
        columns.append(TextColumn(Vocabulary(others), np.tile(np.arange(len(others)), len(block))))
        columns.append(_interleaved([block.column(name) for name in others]))
        return _MeltedBlock(block.lines[rows], dict(zip(self.names, columns, strict=True)))

    @contextmanager
    def _reopened(self) -> Iterator[Self]:
        assert self._wide.reopen is not None
        again = copy(self)
        with self._wide.reopen() as again._wide:
            yield again


def _interleaved(columns: list[TextColumn]) -> TextColumn:
    """The cells of these columns, row by row."""
    if not columns:
        return TextColumn.of([])
    first, *others = (column.vocabulary for column in columns)
    starts = np.cumsum([0, *(len(column.vocabulary) for column in columns[:-1])])
    codes = np.column_stack([column.codes for column in columns]) + starts
    return TextColumn(first.followed_by(others), codes.ravel())
