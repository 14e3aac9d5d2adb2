"""Where an interval ends: at which of the past scores, given the debt of its side.

As the debt of `accounts` grows, the end moves out. At BOUND_DEBT it is the bound, where no miss is
possible.
"""

import math
from dataclasses import dataclass
from functools import lru_cache

import numpy as np

from streamcp._numerics.arrays import Floats
from streamcp._numerics.compiling import compiled, inlined
from streamcp._numerics.window import count_below, p_value, rank
from streamcp.conformal.calibration import exact_level
from streamcp.data.bounds import LabelRange
from streamcp.uncertainty.discrete import DiscreteLabels

# In misses. Each one of debt takes a tenth off the share of scores that an end may leave out.
LAST_SCORE_DEBT = 10.0
BOUND_DEBT = 14.0
MAX_STRETCH = 1000.0
MARGIN = 1e-12  # Relative. A label that ties with an end is not lost to rounding.
_PARTS = 10**12  # The debt makes a share a float, so it is ranked as a fraction of this.


@lru_cache(maxsize=256)
def tail_miss_rate(confidence_level: float) -> float:
    """γ / 2, the share of labels that may lie beyond each end."""
    return float((1 - exact_level(confidence_level)) / 2)


@dataclass(frozen=True, eq=False)
class Tails:
    """All that one row's intervals depend on, each as a pair: below the forecast, and above it.

    Attributes:
        ordered: the scores in rising order. Times the scale, each is a distance from the forecast.
    """

    forecast: float
    ordered: Floats
    scales: tuple[float, float]
    debts: tuple[float, float]
    bounds: LabelRange
    discrete: DiscreteLabels

    def interval(self, confidence_level: float) -> tuple[float, float]:
        rate = tail_miss_rate(confidence_level)
        (below, above) = self.ordered
        bounds = tuple(self.bounds)
        lower, upper = _ends(self.forecast, below, above, self.scales, self.debts, rate, bounds)
        return self.discrete.rounded(lower, self.forecast, upper)

    def p_value(self, label: float) -> float:
        """The significance level from which the interval leaves the label out."""
        forecast = self.forecast
        bounds = self.bounds
        if label == forecast or label != bounds.clip(label):
            return float(label == forecast)
        side = int(label > forecast)
        offset = self.discrete.threshold(label, forecast) - forecast
        distance = ((offset if side else -offset) - MARGIN * abs(forecast)) / (1 + MARGIN)
        span = bounds.high - bounds.low
        rate = least_rate(self.ordered[side], self.scales[side], distance, self.debts[side], span)
        return min(2 * rate, 1.0)


@inlined
def ends(
    forecast: float,
    below: Floats,
    above: Floats,
    scales: tuple[float, float],
    debts: tuple[float, float],
    rate: float,
    bounds: tuple[float, ...],
) -> tuple[float, float]:
    """The interval that misses on each side at this rate, from the ordered scores of each."""
    low, high = bounds
    down = radius(below, scales[0], rate, debts[0], high - low)
    up = radius(above, scales[1], rate, debts[1], high - low)
    lower = forecast - down - MARGIN * (down + abs(forecast))
    upper = forecast + up + MARGIN * (up + abs(forecast))
    return max(lower, low), min(upper, high)


@inlined
def radius(ordered: Floats, scale: float, rate: float, debt: float, span: float) -> float:
    """How far from the forecast an end lies; inf if the scores are too few for this rate."""
    m = len(ordered)
    if are_too_few(rate, m) or not debt < BOUND_DEBT:
        return np.inf
    distance = scale * max(ordered[end_rank(rate, debt, m) - 1], 0.0)
    if debt > LAST_SCORE_DEBT:
        # By stages from the last score towards the whole span of the bounds.
        progress = (debt - LAST_SCORE_DEBT) / (BOUND_DEBT - LAST_SCORE_DEBT)
        distance = max(distance, scale)
        distance *= min(max(span / distance, 1.0), MAX_STRETCH) ** progress**3
    return distance


@inlined
def are_too_few(rate: float, n_scores: int) -> bool:
    """Whether even the greatest of so many scores would be passed at more than this rate."""
    return _rank(rate, n_scores) > n_scores


@inlined
def end_rank(rate: float, debt: float, n_scores: int) -> int:
    """The rank of the one score that `radius` reads."""
    share = rate * (1 - min(debt, LAST_SCORE_DEBT) / LAST_SCORE_DEBT)
    return min(max(_rank(share, n_scores), 1), n_scores)


@compiled
def least_rate(ordered: Floats, scale: float, distance: float, debt: float, span: float) -> float:
    """The inverse of `radius`: the rate from which a label this far out is no longer covered."""
    m = len(ordered)
    if distance <= 0 or m == 0:
        return np.inf
    least = p_value(0, 0, m, 1.0)
    if debt >= LAST_SCORE_DEBT:
        return np.inf if distance <= radius(ordered, scale, 1.0, debt, span) else least
    n_as_strange = m - count_below(ordered, distance / scale)
    if n_as_strange == 0:
        return least
    return p_value(n_as_strange, 0, m, 1.0) / (1 - debt / LAST_SCORE_DEBT)


@inlined
def _rank(rate: float, n_scores: int) -> int:
    return rank(_PARTS - math.ceil(min(rate, 0.999) * _PARTS - 0.001), _PARTS, n_scores)


_ends = compiled(ends)
