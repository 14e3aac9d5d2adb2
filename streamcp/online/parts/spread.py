"""The spread: how large an error to expect below the forecast, and how large above it.

One recursive fit, with a log link, estimates the mean of |r|. Two more, on the same hints,
stretch it on each side so that the side is exceeded equally often for every kind of row.
"""

import math
from typing import NamedTuple

import numpy as np

from streamcp._arrays import Floats
from streamcp._compiled import compiled, lean
from streamcp.game.newton import dot
from streamcp.game.weights import shift_weights
from streamcp.online.parts.least_squares import LeastSquares, new_least_squares, take_in, with_terms

RIDGE = 20.0
ROW_WEIGHT = 0.7
RATES = (0.3, 0.05, 0.005, 0.001)  # Of the fast, medium and slow means of |r|, and that of r².
MAX_LOG = 4.0
MAX_RATIO = 4.0  # One error counts as at most this many spreads.
# A normal error exceeds twice its mean size, on a given side, about once in twenty.
TAIL_SIZE, TAIL_SHARE, TAIL_RATE = 2.0, 0.05, 1.0
MIN_ERROR = 1e-12

_N_FIXED = 12
ERRORS = np.dtype([(name, np.float64) for name in ("count", "fast", "medium", "slow", "square")])


class Spread(NamedTuple):
    """The rows of `fit.weights` are for the mean, the side below and the side above."""

    fit: LeastSquares
    errors: np.ndarray


def new_spread() -> Spread:
    return Spread(new_least_squares(3, _N_FIXED, RIDGE), np.zeros(1, ERRORS))


def widen_spread(old: Spread, width: int) -> Spread:
    return old._replace(fit=with_terms(old.fit, _N_FIXED + width))


@lean
def usual_error(spread: Spread) -> float:
    """The slow mean of |r|, which the fits multiply. It is MIN_ERROR until there has been one."""
    return max(spread.errors[0]["slow"], MIN_ERROR)


@lean
def write_hints(spread: Spread, z: Floats, sight: np.void, forecast: float, hints: Floats) -> None:
    """Write what may tell the error's size.

    `forecast` differs from the sight's if another regressor made it.
    """
    errors, scale = spread.errors[0], sight["scale"]
    usual = usual_error(spread)
    fixed = (
        1.0,
        forecast,
        1 - forecast * forecast,
        _cut((forecast - sight["centre"]) / scale),
        _cut((sight["forecast"] - forecast) / usual),
        _cut(abs(forecast - sight["last_label"]) / scale),
        sight["last_distance"],
        sight["near_distance"],
        _cut(math.log(errors["fast"] / usual + 0.05)),
        _cut(math.log(errors["medium"] / usual + 0.05)),
        _cut(math.log(sight["near_error"] / usual + 0.1)),
        _cut(math.log(sight["near_deviation"] / usual + 0.3)),
    )
    for k in range(len(fixed)):
        hints[k] = fixed[k]
    for j in range(len(z)):
        hints[len(fixed) + j] = z[j] * (ROW_WEIGHT / math.sqrt(len(z)))


@lean
def spreads(spread: Spread, hints: Floats, usual: float) -> tuple[float, float]:
    """The spread below the forecast, and above it."""
    weights = spread.fit.weights
    mean = _cut(dot(weights[0], hints))
    below, above = _cut(dot(weights[1], hints)), _cut(dot(weights[2], hints))
    return usual * math.exp(mean + below), usual * math.exp(mean + above)


@compiled
def learn_error(spread: Spread, hints: Floats, usual: float, residual: float) -> None:
    """Take a Newton step in each fit, from its present weights, so late labels do not overshoot."""
    errors, weights, size = spread.errors[0], spread.fit.weights, abs(residual)
    if usual > MIN_ERROR:
        gain = take_in(spread.fit, hints)
        log_mean = dot(weights[0], hints)
        ratio = residual / (usual * math.exp(_cut(log_mean)))
        _step(weights[0], gain, log_mean, min(abs(ratio), MAX_RATIO) - 1)
        for side in range(2):
            log_stretch = dot(weights[1 + side], hints)
            exceeded = (2 * side - 1) * ratio > TAIL_SIZE * math.exp(_cut(log_stretch))
            _step(weights[1 + side], gain, log_stretch, TAIL_RATE * (exceeded - TAIL_SHARE))

    errors["count"] += 1
    early_rate = 3 / (errors["count"] + 2)  # The first errors are the largest: let them fade.
    errors["fast"] += (size - errors["fast"]) * max(RATES[0], early_rate)
    errors["medium"] += (size - errors["medium"]) * max(RATES[1], early_rate)
    errors["slow"] += (size - errors["slow"]) * max(RATES[2], early_rate)
    errors["square"] += (size * size - errors["square"]) * max(RATES[3], early_rate)


@lean
def _step(weights: Floats, gain: Floats, fitted: float, error: float) -> None:
    # A fit that is already cut off is pushed no further, or it would take as long to come back.
    if abs(fitted) < MAX_LOG or fitted * error < 0:
        shift_weights(weights, gain, error)


@lean
def _cut(value: float) -> float:
    return min(max(value, -MAX_LOG), MAX_LOG)
