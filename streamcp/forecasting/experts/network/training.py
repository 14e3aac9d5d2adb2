"""Gradient descent on the network's loss, by AdamW."""

from collections.abc import Callable

import numpy as np

from streamcp.forecasting.experts.network.examples import ExampleBatch
from streamcp.forecasting.experts.network.layers import N_UNITS, Layers, Pass

MOMENTUM, MEMORY, DECAY = 0.9, 0.99, 2.0
MIXOUT = 0.4
WARM_UP = 0.05  # The share of the steps in which the rate rises. It then falls to 0.


def noisy_pass(
    weights: np.ndarray, examples: ExampleBatch, dropout: float, random: np.random.Generator
) -> Pass:
    """With this share of the first layer's units left out."""
    return Pass(weights, examples, _kept(N_UNITS, dropout, random))


def descended(
    start: np.ndarray,
    gradient_at: Callable[[np.ndarray], np.ndarray],
    n_steps: int,
    rate: float,
    random: np.random.Generator,
) -> np.ndarray:
    """The weights after so many steps, in which they also decay towards where they started.

    In each step, some inputs act with the weights that they had at the start (mixout: Lee, Cho and
    Kang 2020). A history has few independent times, which all inputs together would soon identify.
    """
    moved = np.zeros_like(start)
    mean = np.zeros_like(start)
    square = np.zeros_like(start)
    weights = np.empty_like(start)
    first = Layers.of(weights).first
    for step in range(1, n_steps + 1):
        kept = _kept(len(first), MIXOUT, random)[:, np.newaxis]
        weights[:] = moved
        first *= kept
        weights += start
        gradient = gradient_at(weights)
        Layers.of(gradient).first[:] *= kept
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


def _kept(n: int, share: float, random: np.random.Generator) -> np.ndarray:
    """Factors with a mean of 1, of which about this share are 0."""
    return (random.random(n, np.float32) >= share) / np.float32(1 - share)
