"""Predictive distributions, each as a quantile function with the cdf that is its inverse."""

import math
from dataclasses import dataclass
from typing import Protocol

import numpy as np

from streamcp._numerics.arrays import Floats
from streamcp._numerics.compiling import compiled, inlined
from streamcp._numerics.window import rank
from streamcp.conformal.calibration import exact_level
from streamcp.data.bounds import LabelRange
from streamcp.uncertainty.discrete import DiscreteLabels

# The levels at which experts give their quantiles.
_LOWER_HALF = np.array([0.005, 0.01, 0.025, *np.arange(1, 10) / 20])
LEVELS = np.concatenate([_LOWER_HALF, [0.5], (1 - _LOWER_HALF[::-1]).round(3)])
N_LEVELS = len(LEVELS)
WIDTHS = np.diff([0, *(LEVELS[1:] + LEVELS[:-1]) / 2, 1])  # The share that each level stands for.


class Distribution(Protocol):
    def quantiles(self, levels: Floats) -> Floats:
        """At levels strictly between 0 and 1."""

    def cdf(self, label: float) -> float:
        """The greatest level whose quantile is at most this label, which is within the bounds."""


@dataclass(frozen=True, eq=False)
class Knots:
    """Straight lines between the quantiles at LEVELS, and exponential tails, cut to the bounds."""

    values: Floats
    bounds: LabelRange
    discrete: DiscreteLabels

    def quantiles(self, levels: Floats) -> Floats:
        return self.discrete.nearest_many(interpolate(self.values[None], levels, *self.bounds)[0])

    def cdf(self, label: float) -> float:
        return _level_of(self.values, self.discrete.threshold(label, math.inf))


@dataclass(frozen=True, eq=False)
class Steps:
    """The conformal predictive distribution: the forecast, plus each of m errors in rising order.

    The quantile at τ is the one of rank τ (m + 1), rounded away from the median, with the bounds at
    the ranks 0 and m + 1. If a new error is exchangeable with these, the label is at most an upper
    quantile with probability at least τ, and below a lower one with probability at most τ.
    """

    forecast: float
    errors: Floats
    bounds: LabelRange

    def quantiles(self, levels: Floats) -> Floats:
        ranks = [self._rank(level) for level in levels.tolist()]
        return np.concatenate([[self.bounds.low], self._labels, [self.bounds.high]])[ranks]

    def cdf(self, label: float) -> float:
        n_below = int(self._labels.searchsorted(label, side="right"))
        n = len(self.errors) + 1
        return max(n_below / n, min((n_below + 1) / n, 0.5))

    def _rank(self, level: float) -> int:
        exact = exact_level(level)
        m = len(self.errors)
        if level >= 0.5:
            return rank(exact.numerator, exact.denominator, m)
        return m + 1 - rank(exact.denominator - exact.numerator, exact.denominator, m)

    @property
    def _labels(self) -> Floats:
        return (self.forecast + self.errors).clip(*self.bounds)


@compiled
def interpolate(values: Floats, levels: Floats, low: float, high: float) -> Floats:
    """The quantiles of each row at any levels, from its quantiles at LEVELS."""
    if values.shape[1] != N_LEVELS:
        raise ValueError("expected a quantile for each of the levels")
    quantiles = np.empty((len(values), len(levels)))
    for i in range(len(values)):
        for j in range(len(levels)):
            quantiles[i, j] = min(max(quantile_at(values[i], levels[j]), low), high)
    return quantiles


@inlined
def quantile_at(values: Floats, level: float) -> float:
    if level < LEVELS[0]:
        return values[0] + _decay(values[1] - values[0]) * math.log(level / LEVELS[0])
    if level > LEVELS[-1]:
        return values[-1] - _decay(values[-1] - values[-2]) * math.log((1 - level) / LEVELS[0])
    k = min(int(level * 20) + 2, N_LEVELS - 2) if level > 0 else 0  # Most levels are twentieths.
    while k > 0 and LEVELS[k] > level:
        k -= 1
    while k < N_LEVELS - 2 and LEVELS[k + 1] <= level:
        k += 1
    share = (level - LEVELS[k]) / (LEVELS[k + 1] - LEVELS[k])
    return min(values[k] + share * (values[k + 1] - values[k]), values[k + 1])


@inlined
def _decay(last_gap: float) -> float:
    """The scale of the exponential tail that passes through the last two knots."""
    return last_gap / math.log(LEVELS[1] / LEVELS[0])


def _level_of(values: Floats, label: float) -> float:
    k = int(values.searchsorted(label, side="right"))
    if 0 < k < N_LEVELS:
        share = (label - values[k - 1]) / (values[k] - values[k - 1])
        return float(LEVELS[k - 1] + share * (LEVELS[k] - LEVELS[k - 1]))
    end, inner = (values[-1], values[-2]) if k else (values[0], values[1])
    decay = _decay(abs(end - inner))
    beyond = float(LEVELS[0]) * math.exp(-abs(label - end) / decay) if decay else 0.0
    return 1 - beyond if k else beyond
