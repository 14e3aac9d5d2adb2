"""The table, which a file, a frame or some dict rows become at the edge of the package."""

import datetime as dt
import math
from collections.abc import Callable, Hashable, Sequence
from contextlib import nullcontext
from dataclasses import dataclass, replace
from typing import Any, Self

import numpy as np

from streamcp._fields import Fields, Written, column_field
from streamcp._numerics.arrays import Floats, Integers, factorised
from streamcp.data.cells import Cells, Row, read_cells, row_of, source_of
from streamcp.data.features import Features, naming_row, objects
from streamcp.data.roles import Roles
from streamcp.data.times import as_datetime, is_step

_BY_POSITION = "row {}".format
# The columns that a table may lack, each with what stands for it in a joined one.
_OPTIONAL = {"ids": None, "groups": None, "weights": 1.0, "rows": None, "positions": -1}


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
        rows: each row as an expert that takes one row at a time is to see it, if it came so.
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
    place: Callable[[int], str] = _BY_POSITION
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
        features = []
        clocks = []
        for i, row in enumerate(rows):
            with naming_row(i) if len(rows) > 1 else nullcontext():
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
            for name in ("times", "offsets", "labels")
        }
        for name, blank in _OPTIONAL.items():
            given = [getattr(part, name) for part in parts]
            if any(column is not None for column in given):
                filled = zip(given, map(len, parts), strict=True)
                columns[name] = np.concatenate(
                    [np.full(n, blank) if c is None else c for c, n in filled]
                )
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

    def compacted(self) -> "Table":
        """Without the keys that no row has."""
        used, codes = np.unique(self.codes, return_inverse=True)
        return replace(self, keys=[self.keys[k] for k in used.tolist()], codes=codes)

    def unnamed(self) -> "Table":
        """With no tie to the table that it came in, so that it can be kept."""
        return replace(self, positions=None, place=_BY_POSITION)

    def where(self, is_kept: np.ndarray) -> "Table":
        """The rows of a mask. It copies nothing if they are all kept."""
        return self if is_kept.all() else self[is_kept]

    @property
    def series(self) -> np.ndarray:
        """Each row's key."""
        return objects(self.keys)[self.codes]

    @property
    def sources(self) -> Integers:
        """Where each row was in the table as it first came, or -1 for one that was not in it."""
        return np.arange(len(self)) if self.positions is None else self.positions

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

    def describe(self, i: int) -> str:
        """A row by its time and its series, for a message."""
        time = str(as_datetime(self.times.item(i))).removesuffix(" 00:00:00")
        return f"the row at {time}{whose(self.keys[self.codes[i]])}"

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

    def to_fields(self) -> Written:
        """The rows' names and weights, and what `rows` holds, are not kept."""
        keys, codes = factorised(self.series.tolist())
        return {
            "keys": keys,
            "codes": codes,
            "numbers": np.array([self.times, self.offsets, self.labels]),
            "names": self.features.names,
            "cells": column_field(self.features.keys),
            "values": self.features.values,
            "ids": None if self.ids is None else column_field(self.ids),
            "groups": None if self.groups is None else column_field(self.groups),
            "is_dated": self.is_dated,
        }

    @classmethod
    def from_fields(cls, fields: Fields) -> Self:
        keys = fields.get("keys", list)
        codes = fields.array("codes", None, dtype=np.int64)
        if not ((codes >= 0) & (codes < len(keys))).all():
            raise ValueError("a row of a table has no series")
        cells = fields.column("cells", len(codes))
        values = fields.array("values", *cells.shape)
        features = Features(fields.get("names", tuple), cells, values)
        times, offsets, labels = fields.array("numbers", 3, len(codes))
        ids, groups = (
            None if fields[name] is None else fields.column(name, len(codes))
            for name in ("ids", "groups")
        )
        table = cls(keys, codes, times, offsets, labels, features, ids, groups)
        table.is_dated = fields.get("is_dated", bool)
        return table


def whose(key: Hashable) -> str:
    """The end of a phrase that names a series, or nothing if it has no name."""
    return "" if key is None else f" of the series {key!r:.60}"


def no_values(n_rows: int) -> Floats:
    """A column of NaN that cannot be written to. A long one takes no memory."""
    return _BLANKS[:n_rows] if n_rows <= len(_BLANKS) else np.broadcast_to(np.nan, n_rows)


_BLANKS = np.full(1024, np.nan)
_BLANKS.flags.writeable = False
