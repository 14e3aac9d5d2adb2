"""The Newton Sceptic's memory: recursive least squares of the residual on Φ."""

import numpy as np

from streamcp._arrays import Floats, Integers
from streamcp._compiled import vectorised
from streamcp.game.weights import Weights, shift_weights
from streamcp.kernels import Kernel


class NewtonWeights(Weights):
    """θ = (λI + Σ Φ_j Φ_jᵀ)⁻¹ Σ r_j Φ_j, at a cost of O(terms²) a round."""

    MAX_TERMS = 2_500

    def __init__(self, kernel: Kernel, width: int, ridge: float) -> None:
        super().__init__(kernel, width)
        self.ridge = ridge
        n = len(self.values)
        self._triangle, self._diagonal = np.zeros((n, n)), np.full(n, 1 / ridge)

    def add(self, x: Floats, forecast: float, residual: float) -> None:
        newton_step(self._triangle, self._diagonal, self.values, self.phi(x, forecast), residual)

    def widen(self, width: int) -> Integers:
        # Old terms keep their order, so the triangle stays one.
        moved = super().widen(width)
        n = len(self.values)
        triangle, diagonal = np.zeros((n, n)), np.full(n, 1 / self.ridge)
        triangle[np.ix_(moved, moved)], diagonal[moved] = self._triangle, self._diagonal
        self._triangle, self._diagonal = triangle, diagonal
        return moved


@vectorised
def newton_step(
    triangle: Floats, diagonal: Floats, weights: Floats, features: Floats, target: float
) -> None:
    """Add one example to a least-squares fit, in place."""
    error = target - dot(weights, features)
    shift_weights(weights, newton_gain(triangle, diagonal, features), error)


@vectorised
def newton_gain(triangle: Floats, diagonal: Floats, features: Floats) -> Floats:
    """Add Φ Φᵀ to A = λI + Σ Φ_j Φ_jᵀ in place, by Bierman's update, and return A⁻¹ Φ.

    A⁻¹ is held as U D Uᵀ: row j of `triangle` is column j of U above its unit diagonal. D is only
    ever multiplied by positive ratios, so rounding cannot make the matrix asymmetric or
    indefinite, however many rounds are played. Rows go in pairs, since they are so short that
    starting a loop costs as much as running it; of an odd number, the first goes alone.
    """
    n, gain, variance = len(features), np.empty(len(features)), 1.0
    if n % 2:
        gain[0], _, variance = _shrink(diagonal, 0, features[0], variance)
    for j in range(n % 2, n, 2):
        k = j + 1
        projection_j, projection_k = features[j], features[k] + triangle[k, j] * features[j]
        for i in range(j):
            projection_j += triangle[j, i] * features[i]
            projection_k += triangle[k, i] * features[i]
        spread_j, pull_j, variance = _shrink(diagonal, j, projection_j, variance)
        spread_k, pull_k, variance = _shrink(diagonal, k, projection_k, variance)
        for i in range(j):
            triangle[j, i], between = _mix(triangle[j, i], gain[i], spread_j, pull_j)
            triangle[k, i], gain[i] = _mix(triangle[k, i], between, spread_k, pull_k)
        triangle[k, j], gain[j] = _mix(triangle[k, j], spread_j, spread_k, pull_k)
        gain[k] = spread_k
    for j in range(n):
        gain[j] /= variance
    return gain


@vectorised
def _shrink(
    diagonal: Floats, j: int, projection: float, variance: float
) -> tuple[float, float, float]:
    """Update entry j of D. Returns what `_mix` needs for row j, and the variance with its share."""
    spread = diagonal[j] * projection
    grown = variance + projection * spread
    diagonal[j] *= variance / grown
    return spread, projection / variance, grown


@vectorised
def _mix(entry: float, gain: float, spread: float, pull: float) -> tuple[float, float]:
    """An entry of U and one of the gain, each moved by the other."""
    return entry - pull * gain, gain + spread * entry


@vectorised
def dot(weights: Floats, features: Floats) -> float:
    total = 0.0
    for j in range(len(features)):
        total += weights[j] * features[j]
    return total
