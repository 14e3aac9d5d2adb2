"""Random Fourier features of a weighted row, which stand in for a Gaussian kernel."""

import math

import numpy as np

from streamcp._numerics.arrays import Floats
from streamcp._numerics.compiling import vectorised

N_FOURIER = 32
BANDWIDTH = 1.2


def draw_fourier(width: int, seed: int) -> tuple[Floats, Floats]:
    """The phases and each column's frequencies, in whole turns. A wider draw extends a narrower."""
    generator = np.random.default_rng(seed)
    phases = generator.random(N_FOURIER)
    return phases, generator.normal(0, 1 / (2 * math.pi * BANDWIDTH), (width, N_FOURIER))


@vectorised
def fourier_features(
    phases: Floats, slots: np.ndarray, weighted: Floats, amplitude: float, out: Floats
) -> None:
    """Write amplitude · √(2 / N_FOURIER) cos(ω · z + b), where each slot has its `frequencies`."""
    n = min(len(out), N_FOURIER)  # A loop of constant length is unrolled, and gets no SIMD.
    for k in range(n):
        out[k] = phases[k]
    for j in range(len(slots)):
        frequencies = slots[j]["frequencies"]
        value = weighted[j]
        for k in range(n):
            out[k] += frequencies[k] * value
    for k in range(n):
        out[k] = amplitude * math.sqrt(2 / N_FOURIER) * cosine_of_turns(out[k])


@vectorised
def cosine_of_turns(turns: float) -> float:
    """cos(2π turns) to within 0.0002, by a series that runs on SIMD where `math.cos` does not."""
    angle = 2 * math.pi * (0.25 - abs(turns - np.rint(turns)))
    square = angle * angle
    return angle * (1 - square * (1 / 6 - square * (1 / 120 - square * (1 / 5040))))
