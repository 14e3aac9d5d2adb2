"""The scale: how large an error to expect below the forecast, and how large above it.

One recursive fit, with a log link, estimates the mean of |r|. Two more, on the same features,
stretch it on each side so that the side is exceeded equally often for every kind of row.
"""

import math

import numpy as np

from streamcp._numerics.arrays import Floats, records
from streamcp._numerics.compiling import inlined
from streamcp._numerics.least_squares import dot, forget, rls_update, shift_weights

RIDGE = 20.0
ROW_WEIGHT = 0.7
RATES = (0.3, 0.05, 0.005, 0.001)  # Of the fast, medium and slow means of |r|, and that of r².
MAX_LOG = 4.0
MAX_RATIO = 4.0  # One error counts as at most this many scales.
# A normal error exceeds twice its mean size, on a given side, about once in twenty.
TAIL_SIZE, TAIL_SHARE, TAIL_RATE = 2.0, 0.05, 1.0
TINY = 1e-150  # Stands for a size of 0, and can still be divided by.

ERRORS = records("count", "fast", "medium", "slow", "square", "low", "high")

# The scale's inputs are what the expert found out about a row, and then the standardised row.
N_SCALE_INPUTS = 8
(
    OWN_FORECAST,
    CENTRE,  # The mean label.
    LABEL_SCALE,  # About twice the labels' deviation.
    LAST_LABEL,
    LAST_DISTANCE,  # From this row to the last one that was learned.
    NEAR_DISTANCE,  # From this row to its neighbours.
    NEAR_ERROR,  # The mean size of the neighbours' errors.
    NEAR_DEVIATION,  # The deviation of the neighbours' labels.
) = range(N_SCALE_INPUTS)
# The scale's features are N_FIXED of these, and then the row. Those from FIRST_FROM_PAST up to
# N_FIXED tell of the rows and errors before the forecast, so they cannot be worked out later.
N_FIXED, FIRST_FROM_PAST = 12, 5


@inlined
def usual_error(errors: np.void) -> float:
    """The slow mean of |r|, which the fits multiply. It is TINY until there has been one."""
    return max(errors["slow"], TINY)


@inlined
def write_scale_features(errors: np.void, inputs: Floats, forecast: float, out: Floats) -> None:
    """`forecast` differs from the input OWN_FORECAST if another expert made it."""
    usual = usual_error(errors)
    label_scale = inputs[LABEL_SCALE]
    position = _position(forecast, inputs[CENTRE], errors["low"], errors["high"])
    out[0] = 1.0
    out[1] = position
    out[2] = 1 - position * position
    out[3] = cut((forecast - inputs[CENTRE]) / label_scale)
    out[4] = cut((inputs[OWN_FORECAST] - forecast) / usual)
    out[5] = cut(abs(forecast - inputs[LAST_LABEL]) / label_scale)
    out[6], out[7] = inputs[LAST_DISTANCE], inputs[NEAR_DISTANCE]
    out[8] = cut(math.log(errors["fast"] / usual + 0.05))
    out[9] = cut(math.log(errors["medium"] / usual + 0.05))
    out[10] = cut(math.log(inputs[NEAR_ERROR] / usual + 0.1))
    out[11] = cut(math.log(inputs[NEAR_DEVIATION] / usual + 0.3))
    width = len(out) - N_FIXED
    for j in range(width):
        out[N_FIXED + j] = inputs[N_SCALE_INPUTS + j] * (ROW_WEIGHT / math.sqrt(width))


@inlined
def scales(weights: Floats, features: Floats, usual: float) -> tuple[float, float]:
    """The scale below the forecast, and above it. The fits are for the mean and the two sides."""
    mean = cut(dot(weights[0], features))
    below = cut(dot(weights[1], features))
    above = cut(dot(weights[2], features))
    return usual * math.exp(mean + below), usual * math.exp(mean + above)


@inlined
def fit_scales(
    weights: Floats,
    inverse: Floats,
    features: Floats,
    usual: float,
    residual: float,
    weight: float,
    pace: float,
    gain: Floats,
) -> None:
    """Take a Newton step in each fit, from its present weights, so late labels do not overshoot.

    `pace` is under 1 when many labels are in flight, and tell the same news many times. `gain` is
    scratch space, as long as the features.
    """
    rls_update(inverse, features, 1 / (weight * pace), gain)
    forget(inverse, RIDGE, pace, len(inverse))
    log_mean = dot(weights[0], features)
    ratio = residual / (usual * math.exp(cut(log_mean)))
    _step(weights[0], gain, log_mean, min(abs(ratio), MAX_RATIO) - 1)
    for side in range(2):
        log_stretch = dot(weights[1 + side], features)
        exceeded = (2 * side - 1) * ratio > TAIL_SIZE * math.exp(cut(log_stretch))
        _step(weights[1 + side], gain, log_stretch, TAIL_RATE * (exceeded - TAIL_SHARE))


@inlined
def add_error(errors: np.void, size: float, pace: float) -> None:
    errors["count"] += 1
    early_rate = 3 / (errors["count"] + 2)  # The first errors are the largest: let them fade.
    errors["fast"] += (size - errors["fast"]) * max(RATES[0], early_rate)
    errors["medium"] += (size - errors["medium"]) * max(RATES[1], early_rate)
    errors["slow"] += (size - errors["slow"]) * max(pace * RATES[2], early_rate)
    errors["square"] += (size * size - errors["square"]) * max(RATES[3], early_rate)


@inlined
def _position(forecast: float, centre: float, low: float, high: float) -> float:
    """Where the forecast lies between the bounds, from -1 to 1. With one, the centre is at 0."""
    if high - low < math.inf:
        return (forecast - low) / (high - low) * 2 - 1
    end = low if low > -math.inf else high
    if math.isinf(end):
        return 0.0
    return 2 * abs(forecast - end) / (abs(forecast - end) + abs(centre - end) + TINY) - 1


@inlined
def _step(weights: Floats, gain: Floats, fitted: float, error: float) -> None:
    # A fit that is already cut off is pushed no further, or it would take as long to come back.
    if abs(fitted) < MAX_LOG or fitted * error < 0:
        shift_weights(weights, gain, error)


@inlined
def cut(value: float) -> float:
    return min(max(value, -MAX_LOG), MAX_LOG)
