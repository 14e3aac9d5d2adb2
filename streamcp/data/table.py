"""The table, which a file, a frame or some dict rows become at the edge of the package."""

import datetime as dt
import math
from collections.abc import Callable, Hashable, Sequence
from dataclasses import dataclass, replace
from typing import Any, Self

import numpy as np

from streamcp._numerics.arrays import Floats, Integers, factorised
from streamcp.data.cells import Cells, Row, read_cells, row_of, source_of
from streamcp.data.features import Features, naming_row, objects
from streamcp.data.roles import Roles
from streamcp.data.times import as_datetime, is_step

_OPTIONAL = "ids", "groups", "weights", "rows"


@dataclass(slots=True)
class Table:
    """Checked rows, held in columns. Index it by a slice, a mask or positions.

    Attributes:
        keys: those of its series, or just None. `codes` says which of them each row has.
        times: the seconds on the row's wall clock since 1970, in which the whole number n stands
            for n days, or NaN if it has no time.
        offsets: by how many seconds that clock is ahead of UTC, or NaN if it has no zone.
        labels: with NaN for one that is missing.
        ids: what each row's forecast is known by, if the rows have such names.
        groups: each row's value of the feature by which coverage is held, if there is one.
        weights: how much each label counts; None for 1.
        rows: what a model that takes one row at a time is to be given, if anything.
        positions: where each row was in the table as it first came; None if it is still there.
        place: gives the name that the user knows a row by, from that position.
        is_dated: whether the times are dates, and not whole numbers.
        zone: the name of the times' zone, if it is known.
    """

    keys: list[Hashable]
    codes: Integers
    times: Floats
    offsets: Floats
    labels: Floats
    features: Features
    ids: np.ndarray | None = None
    groups: np.ndarray | None = None
    weights: Floats | None = None
    rows: np.ndarray | None = None
    positions: Integers | None = None
    place: Callable[[int], str] = "row {}".format
    is_dated: bool = True
    zone: str | None = None

    @classmethod
    def bare(
        cls, keys: list[Hashable], codes: Integers, times: Floats, offsets: Floats | None = None
    ) -> Self:
        """Rows with no labels and no features."""
        blank = no_values(len(codes))
        offsets = blank if offsets is None else offsets
        return cls(keys, codes, times, offsets, blank, Features.none(len(codes)))

    @classmethod
    def of_rows(cls, rows: Sequence[Row], roles: Roles, cells: Sequence[Cells] = ()) -> Self:
        """From dict rows, with no labels. `cells` has what `read_cells` made of them, if any."""
        placing = roles.time, roles.series
        features, clocks = [], []
        for i, row in enumerate(rows):
            with naming_row(i):
                read = cells[i] if cells else read_cells(row, roles.group_by)
                clocks.append((math.nan,) * 2 if roles.time is None else roles.time_of(row))
            features.append({k: value for k, value in read.items() if source_of(k) not in placing})
        names = dict.fromkeys(name for row in rows for name in row if name not in placing)
        keys, codes = factorised([roles.series_of(row) for row in rows])
        times, offsets = np.array(clocks).reshape(-1, 2).T.copy()
        labels = np.full(len(rows), np.nan)
        table = cls(keys, codes, times, offsets, labels, Features.of_cells(features, names))
        if roles.group_by is not None:
            table.groups = objects(map(roles.group_of, rows))
        if roles.time is not None and len(rows):
            table.is_dated = not is_step(rows[0][roles.time])
        return table

    @classmethod
    def joined(cls, parts: Sequence[Self]) -> Self:
        """The rows of these, one after the other. They are named as the first names its own."""
        if len(parts) == 1:
            return parts[0]
        keys, codes = factorised([key for part in parts for key in part.keys])
        starts = np.cumsum([0, *(len(part.keys) for part in parts)])
        pairs = zip(parts, starts, strict=False)
        columns = {
            name: np.concatenate([getattr(part, name) for part in parts])
            if all(getattr(part, name) is not None for part in parts)
            else None
            for name in ("times", "offsets", "labels", "positions", *_OPTIONAL)
        }
        return replace(
            parts[0],
            keys=keys,
            codes=np.concatenate([codes[start + part.codes] for part, start in pairs]),
            features=Features.joined([part.features for part in parts]),
            **columns,  # type: ignore[arg-type]
        )

    def __len__(self) -> int:
        return len(self.codes)

    def __getitem__(self, which: Any) -> "Table":
        if self.positions is None:
            self.positions = np.arange(len(self))
        return Table(
            self.keys,
            self.codes[which],
            self.times[which],
            self.offsets[which],
            self.labels[which],
            self.features[which],
            None if self.ids is None else self.ids[which],
            None if self.groups is None else self.groups[which],
            None if self.weights is None else self.weights[which],
            None if self.rows is None else self.rows[which],
            self.positions[which],
            self.place,
            self.is_dated,
            self.zone,
        )

    def where(self, is_kept: np.ndarray) -> "Table":
        """The rows of a mask. It copies nothing if they are all kept."""
        return self if is_kept.all() else self[is_kept]

    @property
    def series(self) -> np.ndarray:
        """Each row's key."""
        return objects(self.keys)[self.codes]

    @property
    def is_timed(self) -> bool:
        return bool(len(self)) and not math.isnan(self.times.item(0))

    @property
    def is_first(self) -> np.ndarray:
        """Whether each row starts a series, in a table whose series lie side by side."""
        is_first = np.ones(len(self), np.bool_)
        np.not_equal(self.codes[1:], self.codes[:-1], out=is_first[1:])
        return is_first

    def in_order(self, times: Floats | None = None) -> "Table":
        """By series, and within each by these times, or by its own."""
        times = self.times if times is None else times
        rises = self.codes[1:] - self.codes[:-1]
        if not ((rises < 0) | ((rises == 0) & (times[1:] < times[:-1]))).any():
            return self
        return self[np.lexsort((times, self.codes))]

    def name(self, i: Any) -> str:
        """The row at this position, as the user knows it."""
        return self.place(int(i if self.positions is None else self.positions[i]))

    def row(self, i: int, roles: Roles) -> dict[Hashable, Any]:
        """A dict row that would be read as this one was."""
        row: dict[Hashable, Any] = {**row_of(self.features.cells(i))}
        key: Any = self.keys[self.codes[i]]
        named = dict(zip(roles.key_columns, key if roles.parts else [key], strict=False))
        if self.groups is not None:
            named[roles.group_by] = self.groups[i]
        row |= {feature: value for feature, value in named.items() if value is not None}
        if roles.time is not None:
            offset = self.offsets.item(i)
            zone = None if math.isnan(offset) else dt.timezone(dt.timedelta(seconds=offset))
            row[roles.time] = as_datetime(self.times.item(i)).replace(tzinfo=zone)
        return row


def no_values(n_rows: int) -> Floats:
    """A column of NaN that cannot be written to. A long one takes no memory."""
    return _BLANKS[:n_rows] if n_rows <= len(_BLANKS) else np.broadcast_to(np.nan, n_rows)


_BLANKS = np.full(1024, np.nan)
_BLANKS.flags.writeable = False
