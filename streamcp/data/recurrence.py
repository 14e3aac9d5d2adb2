"""Telling a table that comes again, when neither times nor ids name its rows."""

import math
from collections.abc import Iterable

import numpy as np

MAX_OPENING = 256  # An opening that has shown nothing by then is taken to be new.
TELLING_BITS = 64
# Less is needed among values of which no two have ever been equal.
TELLING_BITS_IF_DISTINCT, MIN_VALUES_IF_DISTINCT = 11, 3


class OpeningSearch:
    """Looks for the first values of a sequence among known ones, as they come one by one.

    The opening recurs if it is found in just one place, and is too varied to be there by chance.
    One that is found in several places belongs to a pattern, which may well go on.

    Attributes:
        is_open: whether further values may yet show that it recurs.
    """

    def __init__(self, known: np.ndarray) -> None:
        self.is_open = len(known) > 0
        self._known = known
        self._are_distinct = len(np.unique(known)) == len(known)
        self._starts = np.arange(len(known))
        self._opening: list[float] = []
        self._n_changes = 0

    def recurs_with(self, value: float) -> bool:
        if not self.is_open:
            return False
        starts = self._starts[self._starts + len(self._opening) < len(self._known)]
        self._starts = starts[self._known[starts + len(self._opening)] == value]
        self._n_changes += self._opening[-1:] != [value]
        self._opening.append(value)
        if len(self._starts) and self._is_telling():
            self.is_open = False
            return len(self._starts) == 1
        self.is_open = len(self._starts) > 0 and len(self._opening) < MAX_OPENING
        return False

    def _is_telling(self) -> bool:
        n_values = len(self._opening)
        if self._are_distinct and n_values >= MIN_VALUES_IF_DISTINCT:
            return n_values * math.log2(len(self._known)) >= TELLING_BITS_IF_DISTINCT
        return self._n_changes * math.log2(len(set(self._opening))) >= TELLING_BITS


def opening_recurs(values: Iterable[float], known: np.ndarray) -> bool:
    """The whole search at once.

    >>> opening_recurs([5, 6, 7, 8, 0], np.arange(9)), opening_recurs([0] * 99, np.zeros(99))
    (True, False)
    """
    return any(map(OpeningSearch(known).recurs_with, values))
