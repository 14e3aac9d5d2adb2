"""Least squares of the residual through any kernel, at a cost that stops growing."""

import numpy as np

from streamcp._numerics.arrays import Floats
from streamcp._numerics.least_squares import new_inverse
from streamcp.game.newton import newton_step
from streamcp.kernels import Kernel
from streamcp.kernels.kernel import Pairs

MAX_LANDMARKS = 200
MIN_NOVELTY = 0.01  # The share of K(z, z) that the landmarks must miss for z to become one.


class LandmarkWeights:
    """`NewtonWeights` for a kernel whose feature map is too large to write out.

    Φ(z) is replaced by its projection on the span of some earlier rounds, the landmarks, in an
    orthonormal basis. A round costs O(landmarks²), and the kernel's value at each of them.
    """

    def __init__(self, kernel: Kernel, width: int, ridge: float) -> None:
        self.kernel = kernel
        self._landmarks = Pairs(np.zeros((0, width)), np.zeros(0))
        # Row k gives coordinate k from the kernel's values at the landmarks.
        self._basis = np.zeros((MAX_LANDMARKS, 0))
        self._weights = np.zeros(MAX_LANDMARKS)
        self._inverse = new_inverse(MAX_LANDMARKS, ridge)

    def stakes(self, x: Floats, labels: Floats) -> Floats:
        return self._coordinates(Pairs(np.tile(x, (len(labels), 1)), labels)) @ self._weights

    def add(self, x: Floats, forecast: float, residual: float) -> None:
        z = Pairs(np.array([x]), np.array([forecast]))
        n = len(self._landmarks.y)
        features = self._coordinates(z)[0]
        square = self.kernel.gram(z, z)[0, 0]
        missed = square - features @ features
        if n < MAX_LANDMARKS and missed > MIN_NOVELTY * abs(square):
            row = np.append(-features @ self._basis, 1.0)
            features[n] = np.sqrt(missed)
            self._basis = np.column_stack([self._basis, np.zeros(MAX_LANDMARKS)])
            self._basis[n] = row / features[n]
            self._landmarks = Pairs(*map(np.concatenate, zip(self._landmarks, z, strict=True)))
        newton_step(self._inverse, self._weights, features, residual, 1.0)

    def _coordinates(self, points: Pairs) -> Floats:
        if not len(self._landmarks.y):
            return np.zeros((len(points.y), MAX_LANDMARKS))
        return self.kernel.gram(points, self._landmarks) @ self._basis.T
