"""Recursive least squares.

The inverse of A = ridge · I + Σ w Φ Φᵀ is held as U D Uᵀ in one square matrix: D on the diagonal,
and left of it, in row j, column j of the unit triangle U.
"""

import numpy as np

from streamcp._numerics.arrays import Floats, padded
from streamcp._numerics.compiling import inlined, vectorised

# Forgetting at the rate ρ adds about ρ · terms / 2 to the squared error of a calm stream.
MAX_FORGETTING = 0.0005
MAX_EXCESS_ERROR = 0.015


def new_inverse(n_terms: int, ridge: float) -> Floats:
    return np.eye(n_terms) / ridge


def with_terms(inverse: Floats, n_terms: int, ridge: float) -> Floats:
    """The inverse with further terms at the end, taken to have been 0 so far."""
    grown = padded(inverse, n_terms, n_terms)
    new = np.arange(len(inverse), n_terms)
    grown[new, new] = 1 / ridge
    return grown


@vectorised
def rls_update(inverse: Floats, features: Floats, noise: float, gain: Floats) -> float:
    """Add Φ Φᵀ / noise to A by Bierman's update, and write the gain A⁻¹ Φ / noise.

    The weights then move by the gain times the error. Returns the variance of that error.

    D is only ever multiplied by positive ratios, so rounding cannot make the matrix asymmetric or
    indefinite, however many rounds are played. Rows go in pairs, since they are so short that
    starting a loop costs as much as running it; of an odd number, the first goes alone.
    """
    n = len(features)
    variance = noise
    if n % 2:
        gain[0], _, variance = _shrink(inverse, 0, features[0], variance)
    for j in range(n % 2, n, 2):
        k = j + 1
        projection_j = features[j]
        projection_k = features[k] + inverse[k, j] * features[j]
        for i in range(j):
            projection_j += inverse[j, i] * features[i]
            projection_k += inverse[k, i] * features[i]
        spread_j, pull_j, variance = _shrink(inverse, j, projection_j, variance)
        spread_k, pull_k, variance = _shrink(inverse, k, projection_k, variance)
        for i in range(j):
            inverse[j, i], between = _mix(inverse[j, i], gain[i], spread_j, pull_j)
            inverse[k, i], gain[i] = _mix(inverse[k, i], between, spread_k, pull_k)
        inverse[k, j], gain[j] = _mix(inverse[k, j], spread_j, spread_k, pull_k)
        gain[k] = spread_k
    for j in range(n):
        gain[j] /= variance
    return variance


@inlined
def forget(inverse: Floats, ridge: float, pace: float, n_terms: int) -> float:
    """Let uncertainty grow back a little, and return the factor.

    It never passes the prior's, so a term that stays 0 for a million rows is harmless as it wakes.
    `n_terms` sets the rate, and may count terms that the matrix leaves out.
    """
    growth = 1 + pace * min(MAX_FORGETTING, 2 * MAX_EXCESS_ERROR / n_terms)
    prior = 1 / ridge
    for j in range(len(inverse)):
        inverse[j, j] = min(inverse[j, j] * growth, prior)
    return growth


@inlined
def reset_term(inverse: Floats, term: int, variance: float) -> None:
    """Make a term independent of the others, so that another feature can take its place."""
    for j in range(len(inverse)):
        inverse[term, j] = inverse[j, term] = 0.0
    inverse[term, term] = variance


@vectorised
def dot(weights: Floats, features: Floats) -> float:
    total = 0.0
    for j in range(len(features)):
        total += weights[j] * features[j]
    return total


@inlined
def shift_weights(weights: Floats, direction: Floats, step: float) -> None:
    for j in range(len(weights)):
        weights[j] += step * direction[j]


@inlined
def _shrink(
    inverse: Floats, j: int, projection: float, variance: float
) -> tuple[float, float, float]:
    """Update entry j of D. Returns what `_mix` needs for row j, and the variance with its share."""
    spread = inverse[j, j] * projection
    grown = variance + projection * spread
    inverse[j, j] *= variance / grown
    return spread, projection / variance, grown


@vectorised
def _mix(entry: float, gain: float, spread: float, pull: float) -> tuple[float, float]:
    """An entry of U and one of the gain, each moved by the other."""
    return entry - pull * gain, gain + spread * entry
