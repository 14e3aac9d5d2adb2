"""Gradient descent on the network's loss, by AdamW."""

from collections.abc import Callable

import numpy as np

from streamcp.forecasting.experts.network.examples import ExampleBatch
from streamcp.forecasting.experts.network.layers import N_UNITS, Pass

MOMENTUM, MEMORY, DECAY = 0.9, 0.99, 2.0
WARM_UP = 0.05  # The share of the steps in which the rate rises. It then falls to 0.


def noisy_gradient(
    weights: np.ndarray,
    examples: ExampleBatch,
    labels: np.ndarray,
    dropout: float,
    random: np.random.Generator,
) -> np.ndarray:
    """With this share of the first layer's units left out."""
    kept = (random.random(N_UNITS, np.float32) >= dropout) / np.float32(1 - dropout)
    return Pass(weights, examples, kept).gradient(labels)


def descended(
    start: np.ndarray, gradient_at: Callable[[np.ndarray], np.ndarray], n_steps: int, rate: float
) -> np.ndarray:
    """The weights after so many steps, in which they also decay towards where they started."""
    moved = np.zeros_like(start)
    mean = np.zeros_like(start)
    square = np.zeros_like(start)
    for step in range(1, n_steps + 1):
        gradient = gradient_at(start + moved)
        mean *= MOMENTUM
        mean += gradient
        square *= MEMORY
        square += np.square(gradient, out=gradient)
        size = rate * min(step / (WARM_UP * n_steps + 2), 1 - (step - 1) / n_steps)
        unbiased = (
            (1 - MOMENTUM) / (1 - MOMENTUM**step) * ((1 - MEMORY**step) / (1 - MEMORY)) ** 0.5
        )
        move = np.sqrt(square, out=gradient)
        move += 1e-6
        np.divide(mean, move, out=move)
        move *= size * unbiased
        moved *= 1 - size * DECAY
        moved -= move
    return start + moved
