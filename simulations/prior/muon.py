"""Muon (Jordan and others 2024): gradient descent whose step for a matrix is made orthogonal.

Every direction then moves as far as any other, so rare kinds of series are learned sooner than by
Adam, which here moves only the biases.
"""

from collections.abc import Callable

import numpy as np

from streamcp.forecasting.experts.network.layers import Layers

MOMENTUM, MEMORY, WARM_UP = 0.95, 0.99, 0.03
NEWTON_SCHULZ = 3.4445, -4.775, 2.0315  # Five rounds bring all singular values near 1.


def descended(
    start: np.ndarray,
    gradient_at: Callable[[np.ndarray], np.ndarray],
    n_steps: int,
    rate: float,
    decay: float,
) -> np.ndarray:
    weights = start.copy()
    mean = np.zeros_like(weights)
    square = np.zeros_like(weights)
    for step in range(1, n_steps + 1):
        gradient = gradient_at(weights)
        mean += (1 - MOMENTUM) * (gradient - mean)
        square += (1 - MEMORY) * (gradient**2 - square)
        move = mean / (1 - MOMENTUM**step) / (np.sqrt(square / (1 - MEMORY**step)) + 1e-8)
        ahead = MOMENTUM * mean + (1 - MOMENTUM) * gradient
        for into, matrix in zip(_matrices(move), _matrices(ahead), strict=True):
            into[:] = _orthogonal(matrix) * (0.2 * max(matrix.shape) ** 0.5)
        size = rate * min(step / (WARM_UP * n_steps), 1 - (step - 1) / n_steps)
        weights -= size * (move + decay * weights)
    return weights


def _matrices(weights: np.ndarray) -> list[np.ndarray]:
    layers = Layers.of(weights)
    return [layers.first[:, :-1], layers.second, layers.last]


def _orthogonal(matrix: np.ndarray) -> np.ndarray:
    if len(matrix) > matrix.shape[1]:
        return _orthogonal(matrix.T).T
    first, second, third = NEWTON_SCHULZ
    matrix = matrix / (np.linalg.norm(matrix) + 1e-12)
    for _ in range(5):
        gram = matrix @ matrix.T
        matrix = first * matrix + (second * gram + third * gram @ gram) @ matrix
    return matrix
