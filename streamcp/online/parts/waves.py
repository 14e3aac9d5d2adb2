"""Random Fourier features of a weighted row, which stand in for a Gaussian kernel."""

import math

import numpy as np

from streamcp._arrays import Floats
from streamcp._compiled import vectorised

N_WAVES = 32
BANDWIDTH = 1.2


def draw_waves(width: int, seed: int) -> Floats:
    """In turns: the phases, then each column's frequencies. A wider draw extends a narrower."""
    generator = np.random.default_rng(seed)
    phases = generator.random(N_WAVES)
    frequencies = generator.normal(0, 1 / (2 * math.pi * BANDWIDTH), (width, N_WAVES))
    return np.vstack([phases, frequencies])


@vectorised
def write_waves(waves: Floats, z: Floats, weights: Floats, amplitude: float, out: Floats) -> None:
    """Write amplitude · √(2 / N_WAVES) cos(ω · (weights z) + b) for each wave."""
    for k in range(len(out)):
        out[k] = waves[0, k]
    for j in range(len(z)):
        value = weights[j] * z[j]
        for k in range(len(out)):
            out[k] += waves[1 + j, k] * value
    for k in range(len(out)):
        out[k] = amplitude * math.sqrt(2 / N_WAVES) * cosine_of_turns(out[k])


@vectorised
def cosine_of_turns(turns: float) -> float:
    """cos(2π turns) to within 0.0002, by a series that runs on SIMD where `math.cos` does not."""
    angle = 2 * math.pi * (0.25 - abs(turns - np.rint(turns)))
    square = angle * angle
    return angle * (1 - square * (1 / 6 - square * (1 / 120 - square * (1 / 5040))))
