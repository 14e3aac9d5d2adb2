"""A batch of rows, checked and held in columns."""

import datetime as dt
import math
from collections.abc import Collection, Hashable, Iterable, Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from streamcp._numerics.arrays import Floats, factorised
from streamcp.data.cells import Cells, Row, row_of, source_of
from streamcp.data.roles import Roles
from streamcp.data.times import as_datetime

NO_TIME = math.nan, math.nan


@dataclass(slots=True)
class Rows:
    """Every attribute has one entry for each row. Index it by a slice, a mask or positions.

    Attributes:
        series, groups: the row's keys, with None where it has none.
        times: the seconds on the row's own wall clock since 1970, or NaN if it has no time.
        offsets: by how many seconds that clock is ahead of UTC, or NaN if it has no zone.
        keys, values: the `Cells` of its other features, side by side. A value of NaN is no cell.
    """

    series: np.ndarray
    groups: np.ndarray
    times: Floats
    offsets: Floats
    keys: np.ndarray
    values: Floats

    @classmethod
    def of(cls, rows: Sequence[Row], cells: Sequence[Cells], roles: Roles) -> "Rows":
        """From dict rows, each with what `read_cells` made of it."""
        features = [feature_cells(own, roles) for own in cells]
        shape = len(rows), max(map(len, features), default=0)
        keys, values = np.full(shape, None, object), np.full(shape, np.nan)
        is_cell = np.arange(shape[1]) < np.array([len(own) for own in features])[:, np.newaxis]
        keys[is_cell] = objects(key for own in features for key in own)
        values[is_cell] = [value for own in features for value in own.values()]
        clocks = [NO_TIME if roles.time is None else roles.time_of(row) for row in rows]
        times, offsets = np.array(clocks).reshape(-1, 2).T.copy()
        series, groups = objects(map(roles.series_of, rows)), objects(map(roles.group_of, rows))
        return cls(series, groups, times, offsets, keys, values)

    @classmethod
    def bare(cls, series: np.ndarray, times: Floats, offsets: Floats) -> "Rows":
        """Rows with no group and no features."""
        cells = np.empty((len(times), 0), object), np.empty((len(times), 0))
        return cls(series, np.full(len(times), None), times.copy(), offsets.copy(), *cells)

    @classmethod
    def placed(
        cls, series: np.ndarray, times: Floats, walls: Floats, features: "Rows | None"
    ) -> "Rows":
        """For times on a job's one clock, which stands for UTC. Features come from other rows."""
        rows = cls.bare(series, walls, walls - times)
        return replace(rows, keys=features.keys, values=features.values) if features else rows

    def __len__(self) -> int:
        return len(self.times)

    def __getitem__(self, which: Any) -> "Rows":
        return Rows(*(getattr(self, name)[which] for name in self.__slots__))

    def name(self, i: int) -> str:
        """For a message about a row that has a time."""
        time = str(as_datetime(self.times.item(i))).removesuffix(" 00:00:00")
        return f"the row at {time}" + f" of the series {self.series[i]!r:.60}" * (
            self.series[i] is not None
        )

    def cells(self, i: int) -> Cells:
        pairs = zip(self.keys[i].tolist(), self.values[i].tolist(), strict=True)
        return {key: value for key, value in pairs if value == value}

    def numbers(self, feature: Hashable) -> Floats:
        """Each row's value of this feature, or NaN where it has no number."""
        found = np.where(self.keys == objects([feature]), self.values, np.nan)
        return np.fmax.reduce(found, axis=1, initial=np.nan)

    def without(self, features: Collection[Hashable]) -> "Rows":
        keys, codes = factorised(self.keys.ravel().tolist())
        is_gone = np.array([source_of(key) in features for key in keys], np.bool_)[codes]
        values = np.where(is_gone.reshape(self.keys.shape), np.nan, self.values)
        return replace(self, values=values)

    def has(self, feature: Hashable) -> np.ndarray:
        """Whether each row has a number or a text for this feature."""
        keys, codes = factorised(self.keys.ravel().tolist())
        is_its = np.array([source_of(key) == feature for key in keys], np.bool_)[codes]
        return (
            np.count_nonzero(is_its.reshape(self.keys.shape) & ~np.isnan(self.values), axis=1) > 0
        )

    def row(self, i: int, roles: Roles) -> dict[Hashable, Any]:
        """A dict row that would be read as this one was."""
        row: dict[Hashable, Any] = {**row_of(self.cells(i))}
        named = zip(
            roles.key_columns, self.series[i] if roles.parts else [self.series[i]], strict=False
        )
        for feature, key in ((roles.group_by, self.groups[i]), *named):
            if feature is not None and key is not None:
                row[feature] = key
        if roles.time is not None:
            offset = self.offsets.item(i)
            zone = None if math.isnan(offset) else dt.timezone(dt.timedelta(seconds=offset))
            row[roles.time] = as_datetime(self.times.item(i)).replace(tzinfo=zone)
        return row

    def content(self, i: int) -> Hashable:
        """A value that is equal for rows of the same content, by which one with no id is known."""
        instant = self.times.item(i) - (0 if math.isnan(offset := self.offsets.item(i)) else offset)
        return (
            self.series[i],
            None if math.isnan(instant) else instant,
            frozenset(self.cells(i).items()),
        )


def feature_cells(cells: Cells, roles: Roles) -> Cells:
    """The cells without those of the time and the series."""
    placing = roles.time, roles.series
    return {key: value for key, value in cells.items() if source_of(key) not in placing}


def objects(values: Iterable[Any]) -> np.ndarray:
    """An array with an entry for each value, even for one that is a tuple."""
    return np.fromiter(values, object)
