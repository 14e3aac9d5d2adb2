"""The Newton Sceptic's memory: recursive least squares of the residual on Φ."""

from typing import Self

import numpy as np

from streamcp._fields import Fields, Written
from streamcp._numerics.arrays import Floats, Integers
from streamcp._numerics.compiling import compiled
from streamcp._numerics.least_squares import dot, new_inverse, rls_update, shift_weights
from streamcp.game.weights import Weights
from streamcp.kernels import Kernel


class NewtonWeights(Weights):
    """θ = (λI + Σ Φ_j Φ_jᵀ)⁻¹ Σ r_j Φ_j, at a cost of O(terms²) a round."""

    MAX_TERMS = 2_500

    def __init__(self, kernel: Kernel, width: int, ridge: float) -> None:
        super().__init__(kernel, width)
        self.ridge = ridge
        self._inverse = new_inverse(len(self.values), ridge)

    def add(self, x: Floats, forecast: float, residual: float, weight: float = 1.0) -> None:
        newton_step(self._inverse, self.values, self.phi(x, forecast), residual, float(weight))

    def widen(self, width: int) -> Integers:
        # Old terms keep their order, so the triangle stays one.
        moved = super().widen(width)
        inverse = new_inverse(len(self.values), self.ridge)
        inverse[np.ix_(moved, moved)] = self._inverse
        self._inverse = inverse
        return moved

    def to_fields(self) -> Written:
        return super().to_fields() | {"ridge": float(self.ridge), "inverse": self._inverse}

    @classmethod
    def from_fields(cls, fields: Fields) -> Self:
        memory = cls(fields["kernel"], fields.count("width"), fields.get("ridge", float))
        n = len(memory.values)
        memory.values, memory._inverse = fields.array("values", n), fields.array("inverse", n, n)
        return memory


@compiled
def newton_step(
    inverse: Floats, weights: Floats, features: Floats, target: float, weight: float
) -> None:
    """Add one example to a least-squares fit, in place."""
    gain = np.empty(len(features))
    error = target - dot(weights, features)
    rls_update(inverse, features, 1 / weight, gain)
    shift_weights(weights, gain, error)
