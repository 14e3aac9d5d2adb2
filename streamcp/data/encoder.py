"""From cells to vectors, on a stream whose features come and go."""

import math
import struct
from collections import OrderedDict
from collections.abc import Callable, Hashable, Iterable
from functools import partial
from itertools import filterfalse, repeat
from operator import itemgetter
from typing import Any, Self

import numpy as np

from streamcp._fields import Fields, Written
from streamcp._numerics.arrays import Floats, Integers
from streamcp._text import warn_caller
from streamcp.data.cells import Category, Cells, source_of
from streamcp.data.features import Features

MAX_COLUMNS = 2000
MAX_CATEGORIES = 64
MAX_CANDIDATES = 4000


class _Layout(struct.Struct):
    """A format that is parsed once, and can be copied."""

    def __reduce__(self) -> tuple[Any, ...]:
        return _Layout, (self.format,)


class Encoder:
    """Gives a column to each numeric feature and each category, when it is learned a second time.

    Waiting for a repeat keeps ids out. Columns are only ever appended, so an earlier vector is the
    start of a later one. Past `max_columns` in all, or `max_categories` for one feature, new keys
    are ignored. Keys seen once are remembered for the latest MAX_CANDIDATES features, and for twice
    `max_categories` texts of each.

    Attributes:
        warns: whether to warn of the first key that is ignored.
    """

    def __init__(self, max_columns: int = MAX_COLUMNS) -> None:
        self.width = 0
        self.max_columns = max_columns
        self.max_categories = MAX_CATEGORIES
        self.warns = False
        self._blank: Cells = {}  # Each column's value in a row that lacks it.
        self._candidates: OrderedDict[Hashable, dict[Hashable, None]] = OrderedDict()
        self._n_categories: dict[Hashable, int] = {}
        self._index()

    @property
    def columns(self) -> list[Hashable]:
        return list(self._blank)

    @property
    def names(self) -> list[str]:
        return [str(key) for key in self._blank]

    def encode(self, cells: Cells) -> Floats:
        """The known columns, with NaN for a missing number, as a read-only vector."""
        return np.frombuffer(self.pack(cells))

    def pack(self, cells: Cells) -> bytes:
        """The bytes of that vector, which take half the time to make."""
        return self.pack_known(cells)[0]

    def pack_known(self, cells: Cells) -> tuple[bytes, bool]:
        """`pack`, and whether the keys are just the columns, so that `learn` would find no news."""
        pick = self._pick
        n_extra = len(cells) - self.width
        if n_extra >= 0:
            try:
                return self._layout.pack(*pick(cells)), n_extra == 0
            except KeyError:
                pass
        return self._layout.pack(*pick(self._blank | cells)), False

    def encode_many(self, rows: Features) -> Floats:
        """`encode` for each row of a batch."""
        X = np.empty((len(rows), self.width + 1))  # Unknown keys all go to the last column.
        X[:, :-1] = self.encode({})
        X[np.arange(len(rows))[:, np.newaxis], self._columns_of(rows)] = rows.values
        return X[:, :-1]

    def learn_many(self, rows: Features) -> bool:
        """`learn` for each row of a batch."""
        is_unknown = (self._columns_of(rows) == self.width) & ~np.isnan(rows.values)
        width = self.width
        for i in np.flatnonzero(is_unknown.any(axis=1)).tolist():
            self.learn(rows.cells(i))
        return self.width > width

    def learn(self, cells: Cells) -> bool:
        """Take note of the row's keys. Returns whether there are new columns."""
        if cells.keys() <= self._known.keys():
            return False
        unknown = in_fixed_order(self.unknown(cells))
        has_grown = bool(self.add(key for key in unknown if self._is_candidate(key)))
        while len(self._candidates) > MAX_CANDIDATES:
            self._candidates.popitem(last=False)
        return has_grown

    def unknown(self, cells: Cells) -> list[Hashable]:
        """The row's keys that have no column."""
        return list(filterfalse(self._known.__contains__, cells))

    def add(self, keys: Iterable[Hashable]) -> list[Hashable]:
        """Give a column to each of these new keys for which there is room, and return those."""
        added = []
        for key in keys:
            if self._has_room(key):
                self._add(key)
                added.append(key)
        if added:
            self._index()
        return added

    def __contains__(self, key: Hashable) -> bool:
        return key in self._known

    def to_fields(self) -> Written:
        return {
            "max_columns": self.max_columns,
            "columns": self.columns,
            "candidates": {feature: list(keys) for feature, keys in self._candidates.items()},
        }

    @classmethod
    def from_fields(cls, fields: Fields) -> Self:
        encoder = cls(fields.count("max_columns", MAX_COLUMNS))
        for key in dict.fromkeys(fields.get("columns", list)):
            encoder._add(key)
        encoder._index()
        for feature, keys in fields.table("candidates", list).items():
            encoder._candidates[feature] = dict.fromkeys(keys)
        return encoder

    def _columns_of(self, rows: Features) -> Integers:
        found = map(self._known.get, rows.keys.ravel().tolist(), repeat(self.width))
        return np.fromiter(found, np.int64).reshape(rows.keys.shape)

    def _index(self) -> None:
        """Prepare the quick ways to test a row's keys and to pick its values."""
        keys = self.columns
        self._known = {key: column for column, key in enumerate(keys)}
        self._layout = _Layout(f"{len(keys)}d")
        self._pick: Callable[[Cells], Iterable[float]] = (
            itemgetter(*keys) if len(keys) > 1 else partial(_values_under, keys)
        )

    def _is_candidate(self, key: Hashable) -> bool:
        if self._has_room(key):
            return self._is_repeat(key)
        if self.warns and self._is_repeat(key):
            self.warns = False
            warn_caller(
                f"this model has room for {self.max_columns:,} features, and for "
                f"{self.max_categories} categories of each, so it ignores {str(key)!r:.60} and any "
                "further ones"
            )
        return False

    def _is_repeat(self, key: Hashable) -> bool:
        """Whether the key was waiting for a second sighting. If not, it now is."""
        waiting = self._candidates.setdefault(source_of(key), {})
        if key in waiting:
            del waiting[key]
            return True
        waiting[key] = None
        if len(waiting) > 2 * self.max_categories:
            del waiting[next(iter(waiting))]
        return False

    def _has_room(self, key: Hashable) -> bool:
        n_categories = self._n_categories.get(key.feature, 0) if isinstance(key, Category) else 0
        return n_categories < self.max_categories and self.width < self.max_columns

    def _add(self, key: Hashable) -> None:
        if isinstance(key, Category):
            self._n_categories[key.feature] = self._n_categories.get(key.feature, 0) + 1
        self._blank[key] = 0.0 if isinstance(key, Category) else math.nan
        self.width += 1


def in_fixed_order(keys: Iterable[Hashable]) -> list[Hashable]:
    """Sorted, so that neither the order of a row's keys nor their case decides the columns."""
    return sorted(keys, key=lambda key: (str(key).casefold(), repr(key)))


def _values_under(keys: list[Hashable], cells: Cells) -> list[float]:
    return [cells[key] for key in keys]
