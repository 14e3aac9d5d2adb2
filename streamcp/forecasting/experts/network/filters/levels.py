"""The filters of a series without its seasons: levels, robust levels, lines, drifts and growth."""

import math
from typing import Any

import numpy as np

from streamcp._numerics.arrays import Floats
from streamcp._numerics.compiling import inlined
from streamcp.forecasting.experts.network.filters.layout import (
    FIRST_LEVEL,
    FIRST_ROBUST,
    FIRST_TREND,
    FROM_TREND,
    GROWTH,
    LATEST,
    LEVEL_GAINS,
    LONG_MEAN,
    N_LEVELS,
    N_PULLS,
    N_TRENDS,
    PULLED,
    TREND_GAINS,
)

ROBUST_GAIN, GROWTH_GAIN = 0.12, 0.1
DAMPINGS = np.array(
    [0.85, 0.94, 0.985]
)  # For each trend, the share of its slope that a step keeps.
PULL_KEPT = 0.997
MAX_GROWTH = 4.0  # As a logarithm.
SHIFT = 3.0  # Two labels that lie so many errors to one side of the level start a new one.


@inlined
def update_levels(
    step: int,
    label: float,
    gap: float,
    state: Any,
    levels: Floats,
    trends: np.ndarray,
    pulls: np.ndarray,
) -> None:
    """Take in an adjusted label, which comes `gap` steps after the last."""
    count = state.count
    latest = levels[LATEST] if count > 1 else label
    for k in range(N_TRENDS):
        trend = trends[k]
        update_line(trend, step, label, TREND_GAINS[k])
        gain = max(TREND_GAINS[k], 1 / max(count - 1, 1.0))
        trend.drift += gain * ((label - latest) / gap - trend.drift)
    growth = math.log(label / latest) / gap if label > 0 and latest > 0 else 0.0
    state.growth += max(GROWTH_GAIN, 1 / max(count - 1, 1.0)) * (growth - state.growth)

    limit = 1.5 * state.usual_error if count > 3 else math.inf
    state.robust += max(ROBUST_GAIN, 1 / count) * min(max(label - state.robust, -limit), limit)
    surprise = label - state.shifted
    side = math.copysign(1.0, surprise) if abs(surprise) > SHIFT * limit / 1.5 else 0.0
    if side == 0:
        state.since_shift += 1
        state.shifted += max(0.03, 1 / state.since_shift) * surprise
    elif side == state.surprise:
        state.since_shift = 1.0
        state.shifted = state.robust = label  # The label before it may have been cut back.
        side = 0.0
    state.surprise = side

    for k in range(N_PULLS if count > 1 else 0):
        slower = levels[PULLED[k, 1]]
        way = levels[PULLED[k, 0]] - slower
        pulls[k].covariance = pulls[k].covariance * PULL_KEPT + way * (label - slower)
        pulls[k].spread = pulls[k].spread * PULL_KEPT + way * way

    state.before = state.previous if count > 2 else latest
    state.previous = latest
    for k in range(N_LEVELS):
        levels[k] += max(LEVEL_GAINS[k], 1 / count) * (label - levels[k])


@inlined
def propose_levels(
    target: int,
    ahead: float,
    state: Any,
    levels: Floats,
    trends: np.ndarray,
    pulls: np.ndarray,
    candidates: Floats,
) -> None:
    """Write their candidates for a target that is `ahead` of the last label, with its seasons."""
    latest = levels[LATEST]
    for k in range(N_LEVELS):
        candidates[FIRST_LEVEL + k] = levels[k]
    candidates[FIRST_ROBUST] = state.robust
    candidates[FIRST_ROBUST + 1] = state.shifted
    candidates[FIRST_ROBUST + 2] = median_of_three(latest, state.previous, state.before)
    # The slowest level, moved towards a faster one only as far as that has clearly paid.
    pull = (pulls[2].covariance - 3 * state.slow_error**2) / (pulls[2].spread + 1e-300)
    slowest = levels[PULLED[2, 1]]
    way = levels[PULLED[2, 0]] - slowest
    candidates[FIRST_ROBUST + 3] = slowest + min(max(pull, 0.0), 1.0) * way
    for k in range(N_TRENDS):
        trend = trends[k]
        slope = slope_of(trend)
        damping = DAMPINGS[k]
        damped = damping if ahead == 1 else damping * (1 - damping**ahead) / (1 - damping)
        line = trend.level + slope * (target - trend.time)
        place = FIRST_TREND + k * FROM_TREND
        candidates[place] = line
        candidates[place + 1] = line - slope * (ahead - damped)
        candidates[place + 2] = latest + trend.drift * ahead
        candidates[place + 3] = levels[1] + trend.drift * (damped + 0.8)
    candidates[GROWTH] = latest * math.exp(min(state.growth * ahead, MAX_GROWTH))
    for k in range(FIRST_LEVEL, LONG_MEAN):
        candidates[k] = candidates[k] * state.factor + state.shift
    candidates[LONG_MEAN] = state.long_mean  # It has no season, since one may be mere noise.


@inlined
def update_line(trend: Any, time: float, value: float, gain: float) -> None:
    """Add a point to a line of least squares, in which the older points lose this share."""
    kept = 1 - gain
    trend.weight = trend.weight * kept + 1
    later = time - trend.time
    higher = value - trend.level
    trend.time += later / trend.weight
    trend.level += higher / trend.weight
    trend.spread = trend.spread * kept + later * (time - trend.time)
    trend.covariance = trend.covariance * kept + higher * (time - trend.time)


@inlined
def slope_of(trend: Any) -> float:
    return trend.covariance / (trend.spread + 1e-9)


@inlined
def median_of_three(first: float, second: float, third: float) -> float:
    return max(min(first, second), min(max(first, second), third))
