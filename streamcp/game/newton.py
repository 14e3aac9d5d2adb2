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
    indefinite, however many rounds are played.
    """
    gain = np.empty(len(features))
    for j in range(len(features)):
        projection = features[j]
        for i in range(j):
            projection += triangle[j, i] * features[i]
        gain[j] = projection
    variance = 1.0
    for j in range(len(features)):
        projection = gain[j]
        spread, pull = diagonal[j] * projection, projection / variance
        grown = variance + projection * spread
        diagonal[j] *= variance / grown
        variance = grown
        for i in range(j):
            entry = triangle[j, i]
            triangle[j, i] = entry - pull * gain[i]
            gain[i] += spread * entry
        gain[j] = spread
    for j in range(len(features)):
        gain[j] /= variance
    return gain


@vectorised
def dot(weights: Floats, features: Floats) -> float:
    total = 0.0
    for j in range(len(features)):
        total += weights[j] * features[j]
    return total
