"""Telling a table that comes again, when neither times nor ids name its rows."""

import math
from collections.abc import Iterable, Sequence
from itertools import groupby, islice

import numpy as np

MAX_OPENING = 256  # An opening that has shown nothing by then is taken to be new.
TELLING_BITS = 64
TELLING_BITS_IF_DISTINCT = 11
MIN_VALUES_IF_DISTINCT = 3


def count_runs(values: Sequence[float]) -> int:
    """How many stretches of equal values they have."""
    return sum(1 for _ in groupby(values))


def is_varied(values: Sequence[float]) -> bool:
    """Whether they change too often, among too many values, to come again by chance."""
    return count_runs(values) * math.log2(len(set(values))) >= TELLING_BITS


def are_enough_if_distinct(n_values: int, known: np.ndarray) -> bool:
    """Few values are enough to tell, among known ones of which no two have ever been equal."""
    if n_values < MIN_VALUES_IF_DISTINCT or len(np.unique(known)) < len(known):
        return False
    return n_values * math.log2(len(known)) >= TELLING_BITS_IF_DISTINCT


def opening_recurs(values: Iterable[float], known: np.ndarray) -> bool:
    """Whether the first values are found in just one place among the known, and not by chance.

    Those that are found in several places belong to a pattern, which may well go on.

    >>> opening_recurs([5, 6, 7, 8, 0], np.arange(9)), opening_recurs([0] * 99, np.zeros(99))
    (True, False)
    """
    opening: list[float] = []
    starts = np.arange(len(known))
    for value in islice(values, MAX_OPENING):
        starts = starts[starts + len(opening) < len(known)]
        starts = starts[known[starts + len(opening)] == value]
        opening.append(value)
        if not len(starts):
            return False
        if is_varied(opening) or are_enough_if_distinct(len(opening), known):
            return len(starts) == 1
    return False
