"""Exponential smoothing with no optimiser: a grid of models, averaged by their likelihoods."""

import math

import numpy as np

from streamcp._numerics.arrays import Floats
from streamcp._numerics.compiling import inlined

# Each kind has a level. A drift is a fixed slope, and the last two learn theirs as they go.
N_KINDS, N_GAINS = 4, 8
LEVEL, DRIFT, DAMPED, TREND = range(N_KINDS)
N_MODELS = N_KINDS * N_GAINS
GAINS = np.tile([0.02, 0.06, 0.13, 0.25, 0.4, 0.6, 0.8, 1.0], N_KINDS)
SLOPE_GAINS = GAINS * np.repeat([0.0, 0.0, 0.2, 0.1], N_GAINS)
DAMPING = np.repeat([0.0, 1.0, 0.88, 0.98], N_GAINS)
_PENALTIES = np.repeat([0.0, 1.5, 1.5, 2.0], N_GAINS)  # For their further parameters.
MAX_EVIDENCE = 80  # No more errors than this count in a likelihood, so that no model takes all.
RECENT = 0.96  # How much an error weighs beside the next one, in the size of the recent errors.

# The rows of a fit. Within a kind, the weights sum to 1, and so do the weights over all models.
LEVELS, SLOPES, SQUARES, RECENT_ERRORS, WEIGHTS_IN_KIND, WEIGHTS = range(6)


@inlined
def smooth(values: Floats, fit: Floats) -> tuple[float, int]:
    """Fill in the fit. Returns the slope of a line through the values, and the number of errors."""
    n, slope, start = len(values), _slope(values), 0.0
    n_first = min(max(n // 4, 1), 6)
    for t in range(n_first):
        start += (values[t] if math.isfinite(values[t]) else values[0]) / n_first
    for k in range(N_MODELS):
        fit[SLOPES, k] = slope if k // N_GAINS in (DRIFT, TREND) else 0.0
        settled = start - fit[SLOPES, k] * (n_first - 1) / 2
        fit[LEVELS, k] = GAINS[k] * values[0] + (1 - GAINS[k]) * settled
        fit[SQUARES, k] = fit[RECENT_ERRORS, k] = 0.0
    n_errors, weight = 0, 1e-300
    for t in range(1, n):
        is_known = 1.0 * math.isfinite(values[t])
        value, kept = values[t] if is_known else 0.0, RECENT if is_known else 1.0
        n_errors, weight = n_errors + int(is_known), kept * weight + is_known
        for k in range(N_MODELS):
            step = DAMPING[k] * fit[SLOPES, k]
            error = is_known * (value - fit[LEVELS, k] - step)
            fit[LEVELS, k] += step + GAINS[k] * error
            fit[SLOPES, k] = step + SLOPE_GAINS[k] * error
            fit[SQUARES, k] += error * error
            fit[RECENT_ERRORS, k] = kept * fit[RECENT_ERRORS, k] + abs(error)

    # A slope that was fitted to two errors is no evidence yet.
    evidence, total = max(min(n_errors - 1, MAX_EVIDENCE), 0) / 2, 0.0
    for kind in range(N_KINDS):
        first, stop, in_kind = kind * N_GAINS, (kind + 1) * N_GAINS, 0.0
        least, own_least = _least(fit[SQUARES]), _least(fit[SQUARES, first:stop])
        for k in range(first, stop):
            fit[RECENT_ERRORS, k] /= weight
            squares = fit[SQUARES, k] + 1e-300
            fit[WEIGHTS, k] = (least / squares) ** evidence * math.exp(-_PENALTIES[k])
            fit[WEIGHTS_IN_KIND, k] = (own_least / squares) ** evidence
            total, in_kind = total + fit[WEIGHTS, k], in_kind + fit[WEIGHTS_IN_KIND, k]
        for k in range(first, stop):
            fit[WEIGHTS_IN_KIND, k] /= in_kind
    for k in range(N_MODELS):
        fit[WEIGHTS, k] /= total
    return slope, n_errors


@inlined
def _least(squares: Floats) -> float:
    least = math.inf
    for square in squares:
        least = min(least, square)
    return least + 1e-300


@inlined
def _slope(values: Floats) -> float:
    n = times = total = squares = products = 0.0
    for t in range(len(values)):
        value = values[t] - values[0]
        if math.isfinite(value):
            n, times, total = n + 1, times + t, total + value
            squares, products = squares + t * t, products + t * value
    return (n * products - times * total) / (n * squares - times * times) if n > 1 else 0.0
