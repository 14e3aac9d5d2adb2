"""Where a new score ranks among the calibration scores. Every set and p-value is decided here."""

import math
from collections import deque
from collections.abc import Sequence
from fractions import Fraction
from functools import lru_cache
from typing import Any, Self, overload

import numpy as np
from numpy.typing import ArrayLike

from streamcp._fields import Fields, Written
from streamcp._numerics import window
from streamcp._numerics.arrays import Floats
from streamcp._numerics.compiling import compiled

_replace_score = compiled(window.replace_score)


@lru_cache(maxsize=256)
def exact_level(confidence_level: float) -> Fraction:
    """The level as the decimal that was typed: 0.9 is 9/10, not the float nearest to it."""
    if not 0 < confidence_level < 1:
        raise ValueError(f"a confidence level lies between 0 and 1, not at {confidence_level}")
    return Fraction(str(confidence_level))


def rank(confidence_level: float, n_scores: int) -> int:
    """k = ⌈level · (m + 1)⌉ in exact arithmetic. If k > m, the set is the whole range."""
    level = exact_level(confidence_level)
    return window.rank(level.numerator, level.denominator, n_scores)


class Calibration:
    """The scores α_1, ..., α_m of the calibration examples; larger is stranger.

    If a new score is exchangeable with them, it is at most `threshold(level)` with probability
    at least `level`, and its smoothed p-value is uniform on [0, 1].

    >>> calibration = Calibration(range(1, 20))
    >>> calibration.threshold(0.9), calibration.threshold(0.99), calibration.p_value(18.5)
    (18.0, inf, 0.1)

    Args:
        scores: in any order. Infinite ones are allowed.
        capacity: keep only this many scores, the latest. Which ones are kept does not depend on
            their values, so the guarantee stands.
        seed: for the draws that smooth p-values.
    """

    def __init__(
        self, scores: ArrayLike = (), *, capacity: int | None = None, seed: int = 0
    ) -> None:
        if capacity is not None and capacity < 1:
            raise ValueError(f"the capacity must be at least 1, not {capacity}")
        self._arrivals = deque(_checked(scores).ravel().tolist(), capacity)
        self._sorted = np.sort(self._arrivals)
        self._seed = seed
        self._generator: np.random.Generator | None = None

    def __len__(self) -> int:
        return len(self._sorted)

    @property
    def scores(self) -> Floats:
        """The scores in rising order."""
        return self._sorted.copy()

    def add(self, score: float) -> None:
        """Take in one more score, in O(m)."""
        score = float(_checked(score))
        is_full = len(self) == self._arrivals.maxlen
        # A new array each time, so that a shallow copy keeps the scores that it had.
        ordered = np.array(self._sorted) if is_full else np.append(self._sorted, math.inf)
        _replace_score(ordered, self._arrivals[0] if is_full else math.inf, score)
        self._arrivals.append(score)
        self._sorted = ordered

    @overload
    def threshold(self, confidence_level: float) -> float: ...
    @overload
    def threshold(self, confidence_level: Sequence[float]) -> list[float]: ...
    def threshold(self, confidence_level: Any) -> float | list[float]:
        """The largest score still in the set, at one level or several; inf if scores are few."""
        if np.ndim(confidence_level):
            return [self.threshold(level) for level in confidence_level]
        k = rank(confidence_level, len(self))
        return float(self._sorted[k - 1]) if k <= len(self) else math.inf

    @overload
    def p_value(self, score: float, *, smoothed: bool = False) -> float: ...
    @overload
    def p_value(self, score: Floats | Sequence[float], *, smoothed: bool = False) -> Floats: ...
    def p_value(self, score: Any, *, smoothed: bool = False) -> float | Floats:
        """(1 + #{α_i ≥ score}) / (m + 1), for a score or an array of them.

        Smoothed, it is (#{α_i > score} + U (1 + #{α_i = score})) / (m + 1), with a fresh uniform U
        for each score.
        """
        scores = _checked(score)
        draws: Floats | float = 1.0
        if smoothed:
            self._generator = self._generator or np.random.default_rng(self._seed)
            draws = self._generator.random(scores.shape)
        p_values = self.smoothed_p_value(scores, draws)
        return p_values if scores.ndim else float(p_values)

    def smoothed_p_value(self, score: ArrayLike, draw: Floats | float) -> Floats:
        """The smoothed p-value for a U of the caller's own. U = 1 gives the plain p-value."""
        scores = _checked(score)
        below = self._sorted.searchsorted(scores, side="left")
        at_most = self._sorted.searchsorted(scores, side="right")
        return window.p_value(len(self) - at_most, at_most - below, len(self), draw)

    def to_fields(self) -> Written:
        return {
            "scores": np.array(self._arrivals),
            "capacity": self._arrivals.maxlen,
            "seed": self._seed,
            "generator": self._generator,
        }

    @classmethod
    def from_fields(cls, fields: Fields) -> Self:
        capacity = fields.optional("capacity", int)
        calibration = cls(fields.array("scores", None), capacity=capacity, seed=fields["seed"])
        calibration._generator = fields.optional("generator", np.random.Generator)
        return calibration

    def __repr__(self) -> str:
        return f"<Calibration of {len(self)} scores>"


def _checked(scores: ArrayLike) -> Floats:
    array = np.asarray(scores, np.float64)
    if np.isnan(array).any():
        raise ValueError("a score must not be NaN")
    return array
