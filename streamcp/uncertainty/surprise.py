"""How surprising an error is among the latest ones, on a scale that has no end."""

import math
from bisect import bisect_left
from typing import Self

import numpy as np

from streamcp._fields import Fields, Written
from streamcp._numerics.window import p_value
from streamcp.uncertainty.errors import MAX_ERROR
from streamcp.uncertainty.recent_scores import RecentScores

CAPACITY = 2000
TAIL_POWER = 2.0  # Past the greatest error, the p-value falls as this power of the size.
NORMAL_MEDIAN = 0.6745  # Of the size of a standard normal error.


class Surprise:
    """-log₁₀ of a p-value that is never below the conformal one, as far as that one reaches.

    The conformal p-value is a step function. Here it slides from each step down to the next, and
    goes on falling past the last, so of two errors the greater is always the more surprising.

    A filter keeps the errors that it flags from being learned. The latest errors then lack their
    tail, and ever more would be flagged. So the p-value is also never below that of a normal error
    with the same median size, which the lack of a tail hardly moves.
    """

    def __init__(self) -> None:
        self._sizes = RecentScores(CAPACITY)  # As log(1 + size).

    def of(self, size: float) -> float:
        """For an error of this size, in units of the size that was expected for it."""
        ordered = self._sizes.ordered
        n_sizes = len(ordered)
        if not n_sizes:
            return 0.0
        size = min(size, MAX_ERROR)
        position = math.log1p(size)
        n_below = bisect_left(ordered, position)
        previous = ordered[n_below - 1] if n_below else 0.0
        if n_below == n_sizes:
            log_p = math.log(p_value(1, 0, n_sizes, 1.0)) - TAIL_POWER * (position - previous)
        else:
            share = (position - previous) / (ordered[n_below] - previous) if position else 0.0
            log_p = math.log(p_value(n_sizes - n_below + 1 - share, 0, n_sizes, 1.0))
        deviation = math.expm1(ordered[n_sizes // 2]) / NORMAL_MEDIAN
        normal_p = math.erfc(size / deviation / math.sqrt(2)) if deviation else 0.0
        if normal_p:
            log_p = max(log_p, math.log(normal_p))
        return max(0.0, -log_p / math.log(10))

    def add(self, size: float) -> None:
        self._sizes.add(math.log1p(min(size, MAX_ERROR)))

    def to_fields(self) -> Written:
        return {"sizes": np.array(self._sizes.arrivals, np.float64)}

    @classmethod
    def from_fields(cls, fields: Fields) -> Self:
        surprise = cls()
        surprise._sizes = RecentScores(CAPACITY, fields.array("sizes", None).tolist())
        return surprise
