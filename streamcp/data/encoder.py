"""From cells to vectors, on a stream whose features come and go."""

import math
import struct
from collections import OrderedDict
from collections.abc import Callable, Hashable, Iterable
from functools import cached_property, partial
from operator import itemgetter

import numpy as np

from streamcp._arrays import Floats
from streamcp.data.cells import Category, Cells

MAX_COLUMNS = 2000
MAX_CATEGORIES = 64
MAX_CANDIDATES = 4000


class Encoder:
    """Gives a column to each numeric feature and each category, when it is learned a second time.

    Waiting for a repeat keeps ids out. Columns are only ever appended, so an earlier vector is the
    start of a later one. Past MAX_COLUMNS in all, or MAX_CATEGORIES for one feature, new keys are
    ignored. Keys seen once are remembered for the latest MAX_CANDIDATES features, and the latest
    128 texts of each.
    """

    def __init__(self) -> None:
        self.width = 0
        self._blank: Cells = {}  # Each column's value in a row that lacks it.
        self._known: frozenset[Hashable] = frozenset()  # Tests a row twice as fast as those keys.
        self._candidates: OrderedDict[Hashable, dict[Hashable, None]] = OrderedDict()
        self._n_categories: dict[Hashable, int] = {}

    @property
    def columns(self) -> list[Hashable]:
        return list(self._blank)

    @property
    def names(self) -> list[str]:
        return [str(key) for key in self._blank]

    def encode(self, cells: Cells) -> Floats:
        """The known columns, with NaN for a missing number, as a read-only vector."""
        pick, layout = self._packing
        try:
            values = pick(cells if len(cells) >= self.width else self._blank | cells)
        except KeyError:
            values = pick(self._blank | cells)
        return np.frombuffer(struct.pack(layout, *values))  # Twice as fast as np.array.

    @cached_property
    def _packing(self) -> tuple[Callable[[Cells], Iterable[float]], str]:
        keys = self.columns
        pick = itemgetter(*keys) if len(keys) > 1 else partial(_values_under, keys)
        return pick, f"{len(keys)}d"

    def learn(self, cells: Cells) -> None:
        if self._known.issuperset(cells):
            return
        # Sorted, so that neither the order of a row's keys nor their case decides the columns.
        unknown = cells.keys() - self._known
        for key in sorted(unknown, key=lambda key: (str(key).casefold(), repr(key))):
            if self._has_room(key) and self._is_repeat(key):
                self._add(key)
        if self.width > len(self._known):
            self._known = frozenset(self._blank)
        while len(self._candidates) > MAX_CANDIDATES:
            self._candidates.popitem(last=False)

    def _is_repeat(self, key: Hashable) -> bool:
        """Whether the key was waiting for a second sighting. If not, it now is."""
        feature = key.feature if isinstance(key, Category) else key
        waiting = self._candidates.setdefault(feature, {})
        if key in waiting:
            del waiting[key]
            return True
        waiting[key] = None
        if len(waiting) > 2 * MAX_CATEGORIES:
            del waiting[next(iter(waiting))]
        return False

    def _has_room(self, key: Hashable) -> bool:
        if isinstance(key, Category) and self._n_categories.get(key.feature) == MAX_CATEGORIES:
            return False
        return self.width < MAX_COLUMNS

    def _add(self, key: Hashable) -> None:
        vars(self).pop("_packing", None)
        if isinstance(key, Category):
            self._n_categories[key.feature] = self._n_categories.get(key.feature, 0) + 1
        self._blank[key] = 0.0 if isinstance(key, Category) else math.nan
        self.width += 1


def _values_under(keys: list[Hashable], cells: Cells) -> list[float]:
    return [cells[key] for key in keys]
