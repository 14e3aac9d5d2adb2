"""A wide table, which has a column for each series or for each time, as a long one."""

import re
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from copy import copy
from itertools import islice
from typing import Self

from streamcp.files.sources.moments import read_moment, why_unread
from streamcp.files.sources.table import Record, Table

MAX_COLUMNS = 50_000
SAMPLE_CELLS = 50_000
# What the long table calls its columns, unless the user or a state has names for them.
SERIES, TIME, LABEL = "series", "time", "value"


class _Cell(Record):
    """The record for one cell of a wide table. A fault in it is named by the cell's own column."""

    column: str
    made: tuple[str, str]

    def fault(self, name: str, cause: object) -> ValueError:
        if name == self.made[1]:
            cause = f"{cause}. Name a column that has no labels with --time, --series or --drop"
        return super().fault(self.column if name in self.made else name, cause)


class MeltedTable(Table):
    """Has a record for each cell, with the keys of its row, its column's name and the label.

    The table has a column for each series if it has the time's columns, and one for each time if
    it has the series'. With neither, it is the second kind if its names are dates.

    Attributes:
        time: the long table's columns for the time.
        series: those for the series.
        dropped: the wide table's columns that are left out.
    """

    def __init__(
        self,
        wide: Table,
        target: str,
        time: Sequence[str],
        series: Sequence[str],
        dropped: Sequence[str],
    ) -> None:
        vars(self).update(vars(wide))
        self._wide, self.target, self.dropped = wide, target, list(dropped)
        self.is_open_ended, self.has_header = False, True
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
        self.sample = list(islice(self._melted(iter(wide.sample)), SAMPLE_CELLS))
        self.reopen = self._reopened if wide.reopen else None

    def __iter__(self) -> Iterator[Record]:
        return self._melted(iter(self._wide))

    def _orientation(self, time: Sequence[str], series: Sequence[str]) -> tuple[list[str], bool]:
        """The columns that name a row, and whether each of the others is a series."""
        times, keys = self._found(time), self._found(series)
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

    def _melted(self, records: Iterator[Record]) -> Iterator[Record]:
        others: list[str] = []
        width = 0
        for record in records:
            if width != len(self._wide.names):  # JSON lines may bring further columns.
                others, width = self._others(self._keys_of_rows), len(self._wide.names)
            *keys, name, target = self.names
            own = (record.cells.get(key, "") for key in self._keys_of_rows)
            row, made = dict(zip(keys, own, strict=True)), (name, target)
            for column in others:
                cell = _Cell(
                    record.line, row | {name: column, target: record.cells.get(column, "")}
                )
                cell.column, cell.made = column, made
                yield cell

    @contextmanager
    def _reopened(self) -> Iterator[Self]:
        assert self._wide.reopen is not None
        again = copy(self)
        with self._wide.reopen() as again._wide:
            yield again
