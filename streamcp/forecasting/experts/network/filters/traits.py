"""The running errors and the other traits of a series, and the scale in which an example is."""

import math
from typing import Any

import numpy as np

from streamcp._numerics.arrays import Floats
from streamcp._numerics.compiling import inlined
from streamcp.forecasting.experts.network.filters import layout as at
from streamcp.forecasting.experts.network.filters.levels import slope_of


@inlined
def judge(
    label: float, least_gain: float, candidates: Floats, errors: Floats, counts: Floats, now: int
) -> None:
    for k in range(at.N_TRACKED if now else 0):
        error = abs(label - candidates[k])
        is_known = not math.isnan(error)
        counts[k] += 1.0 if is_known else 0.0
        errors[k] += max(least_gain, 1 / counts[k]) * (error - errors[k]) if is_known else 0.0


@inlined
def update_state(
    now: int, step: Any, zero: float, forecast: float, usual_error: float, state: Any
) -> None:
    state.count += 1
    state.lowest = min(state.lowest, step.label) if now else step.label
    state.highest = max(state.highest, step.label) if now else step.label
    slow_gain = max(0.004, 1 / state.count)
    state.size += slow_gain * (abs(step.label) - state.size)
    state.long_mean += max(0.002, 1 / state.count) * (step.label - state.long_mean)
    is_zero = step.value == zero
    state.zeros += max(0.03, 1 / state.count) * (is_zero - state.zeros)
    state.slow_zeros += slow_gain * (is_zero - state.slow_zeros)
    state.recent_zeros += max(0.3, 1 / state.count) * (is_zero - state.recent_zeros)
    state.run = state.run + 1 if is_zero else 0.0
    if step.value < zero:
        state.is_positive = 0.0
    if now:
        error = step.label - forecast
        quick_gain = max(0.2, 1 / (state.count - 1))
        state.recent_error += quick_gain * (abs(error) - state.recent_error)
        state.bias += quick_gain * (error - state.bias)
        state.slow_error += max(0.004, 1 / (state.count - 1)) * (abs(error) - state.slow_error)
        limit = 2 * state.calm_error + 0.5 * state.usual_error if state.count > 4 else math.inf
        calm_gain = max(0.03, 1 / (state.count - 1))
        state.calm_error += calm_gain * (min(abs(error), limit) - state.calm_error)
    state.usual_error = usual_error


@inlined
def describe(
    horizon: int,
    now: int,
    target_zero: float,
    zero: float,
    season: float,
    state: Any,
    trends: np.ndarray,
    pulls: np.ndarray,
    example: Floats,
) -> None:
    example[at.ZERO] = target_zero if state.is_positive else math.nan
    example[at.FIRST_CHANGE] = 3 * slope_of(trends[0])
    example[at.FIRST_CHANGE + 1] = 2 * state.bias
    example[at.FIRST_CHANGE + 2] = target_zero
    example[at.FIRST_CHANGE + 3] = zero
    example[at.FIRST_SIZE + 1] = state.size
    example[at.FIRST_SIZE + 2] = state.recent_error
    example[at.FIRST_SIZE + 3] = state.slow_error
    example[at.FIRST_SIZE + 4] = state.highest - state.lowest
    example[at.FIRST_SIZE + 6] = state.unit
    example[at.FIRST_SIZE + 7] = state.calm_error
    place = at.FIRST_TRAIT
    example[place] = math.log(min(horizon, 2000)) / 2
    example[place + 1] = 1 / horizon
    example[place + 2] = math.log(state.count) / 3
    example[place + 3] = 4 / (state.count + 3)
    example[place + 4] = min(horizon / state.count, 2.0)
    example[place + 5] = state.is_positive
    example[place + 6] = state.zeros
    example[place + 7] = state.recent_zeros
    example[place + 8] = math.log(min(state.run, 400.0) + 1) / 2
    example[place + 9] = 2 / math.sqrt(state.since_shift + 1)
    example[place + 10] = state.surprise
    example[place + 11] = min(state.factor, 4.0) - 1
    example[place + 12] = 1 - state.count / (now + 1)
    example[place + 13] = state.slow_zeros
    example[place + 14] = math.log(season + 1) / 2
    example[place + 15] = 2 * (now + 1) / season if now < 1.5 * season else 0.0
    for k in range(at.N_PULLS):
        example[at.FIRST_PULL + k] = min(max(pulls[k].covariance / pulls[k].spread, -1.0), 2.5)


@inlined
def measure(
    example: Floats, errors: Floats, counts: Floats, state: Any, measured: np.ndarray, frame: Floats
) -> None:
    """A young series is partly taken to err by a share of its size."""
    centre = example[at.CENTRE]
    scale = 2.8 * errors[at.CENTRE] + 0.8 * min(errors[at.CENTRE + 2], 3 * errors[at.CENTRE])
    scale += 0.4 * state.slow_error + 0.5 * state.unit
    scale += (state.size or 1.0) * (1 / state.count**3 + 1e-5)
    frame[0] = centre
    frame[1] = scale
    least = math.inf
    for k in range(at.N_TRACKED):
        error = errors[k] * (1 + 1 / counts[k]) + 1e-3 * scale if counts[k] else math.nan
        example[at.FIRST_ERROR + k] = error
        least = error if error < least else least
    example[at.FIRST_SIZE + 5] = least if counts[at.CENTRE] else math.nan
    inverse = 1 / scale
    for k in range(at.FIRST_CHANGE):
        measured[k] = (example[k] - centre) * inverse
    for k in range(at.FIRST_CHANGE, at.FIRST_SEASON_TRAIT):
        measured[k] = example[k] * inverse
    for k in range(at.FIRST_SEASON_TRAIT, at.WIDTH):
        measured[k] = example[k]
    for k in range(at.FIRST_ERROR, at.FIRST_PHASE_ERROR):
        measured[k] = (example[k] / least - 1 + 0.02) / 4
