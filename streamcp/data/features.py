"""The features of a batch of rows, as the cells that the encoder takes."""

import math
from collections.abc import Collection, Hashable, Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from typing import Any, Self

import numpy as np

from streamcp._numerics.arrays import Floats, Integers, factorised, widened
from streamcp.data.cells import Cells, read_cells, source_of


@dataclass(slots=True)
class Features:
    """Each row's `Cells`, side by side. Index it by a slice, a mask or positions.

    Attributes:
        names: the columns that the rows came with, even those that are empty.
        keys, values: matrices with a row for each row. A value of NaN is no cell.
    """

    names: tuple[Hashable, ...]
    keys: np.ndarray
    values: Floats

    @classmethod
    def none(cls, n_rows: int) -> Self:
        return cls((), np.empty((n_rows, 0), object), np.empty((n_rows, 0)))

    @classmethod
    def of_cells(cls, rows: Sequence[Cells], names: Iterable[Hashable]) -> Self:
        counts = [len(cells) for cells in rows]
        shape = len(rows), max(counts, default=0)
        keys = np.empty(shape, object)
        values = np.full(shape, np.nan)
        if shape[1]:
            is_cell = np.arange(shape[1]) < np.array(counts)[:, np.newaxis]
            keys[is_cell] = objects(key for cells in rows for key in cells)
            values[is_cell] = [value for cells in rows for value in cells.values()]
        return cls(tuple(names), keys, values)

    @classmethod
    def of_columns(
        cls, columns: Mapping[Hashable, np.ndarray], n_rows: int, group_by: Hashable = None
    ) -> Self:
        """From arrays of floats, with NaN for a gap, or of any values that a dict row may have."""
        found = [
            pair for name, column in columns.items() for pair in _cells(name, column, group_by)
        ]
        keys = np.empty((n_rows, len(found)), object)
        values = np.empty((n_rows, len(found)))
        for j, (column_keys, column_values) in enumerate(found):
            keys[:, j] = column_keys
            values[:, j] = column_values
        return cls(tuple(columns), keys, values)

    @classmethod
    def joined(cls, parts: Sequence[Self]) -> Self:
        """The rows of these, one after the other."""
        width = max(part.keys.shape[1] for part in parts)
        keys = np.vstack([widened(part.keys, (len(part), width)) for part in parts])
        values = np.vstack([widened(part.values, (len(part), width)) for part in parts])
        names = dict.fromkeys(name for part in parts for name in part.names)
        return cls(tuple(names), keys, values)

    def __len__(self) -> int:
        return len(self.values)

    def __getitem__(self, which: Any) -> "Features":
        return Features(self.names, self.keys[which], self.values[which])

    def cells(self, i: int) -> Cells:
        pairs = zip(self.keys[i].tolist(), self.values[i].tolist(), strict=True)
        return {key: value for key, value in pairs if value == value}

    def distinct(self) -> tuple[list[Hashable], Integers]:
        """The keys that differ, and a matrix that says which of them each cell has."""
        keys, codes = factorised(self.keys.ravel().tolist())
        return keys, codes.reshape(self.keys.shape)

    def numbers(self, feature: Hashable) -> Floats:
        """Each row's value of this feature, or NaN where it has no number."""
        found = np.where(self.keys == objects([feature]), self.values, np.nan)
        return np.fmax.reduce(found, axis=1, initial=np.nan)

    def has(self, feature: Hashable) -> np.ndarray:
        """Whether each row has a number or a text for this feature."""
        return (self._is_of([feature]) & ~np.isnan(self.values)).any(axis=1)

    def without(self, features: Collection[Hashable]) -> "Features":
        names = tuple(name for name in self.names if name not in features)
        return Features(names, self.keys, np.where(self._is_of(features), np.nan, self.values))

    def _is_of(self, features: Collection[Hashable]) -> np.ndarray:
        keys, codes = self.distinct()
        return np.array([source_of(key) in features for key in keys], np.bool_)[codes]


def objects(values: Iterable[Any]) -> np.ndarray:
    """An array with an entry for each value, even for one that is a tuple."""
    return np.fromiter(values, object)


@contextmanager
def naming_row(position: int) -> Iterator[None]:
    try:
        yield
    except ValueError as error:
        raise ValueError(f"row {position} of the batch: {error}") from None


def _cells(
    name: Hashable, column: np.ndarray, group_by: Hashable
) -> Iterator[tuple[np.ndarray, Floats]]:
    """The keys and the values of a column's cells. A numbered group gives each row two cells."""
    if column.dtype == np.float64 and name != group_by and not np.isinf(column).any():
        yield objects([name]), column
        return
    try:
        values, codes = factorised(column.tolist())
    except TypeError:  # It holds a list or the like, which is about to be refused.
        values = column.tolist()
        codes = np.arange(len(column))
    found = []
    try:
        for value in values:
            found.append(list(read_cells({name: value}, group_by).items()))
    except ValueError:
        with naming_row(int(np.argmax(codes == len(found)))):
            raise
    for k in range(max(map(len, found), default=0)):
        pairs = [cells[k] if k < len(cells) else (None, math.nan) for cells in found]
        keys, numbers = zip(*pairs, strict=True)
        yield objects(keys)[codes], np.array(numbers, np.float64)[codes]
