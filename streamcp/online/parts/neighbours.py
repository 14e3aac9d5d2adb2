"""What became of the recent rows that are most like this one."""

import math
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from streamcp._arrays import Floats
from streamcp._compiled import lean, vectorised
from streamcp.data.scaler import MAX_DEVIATIONS

N_ROWS = 2048
SOFTENING = 0.03  # A squared distance below which rows count as equally near.

# Coarse types are enough for a hint, and keep the ring in the processor's cache.
Singles = NDArray[np.float32]
STEPS = 127 / MAX_DEVIATIONS


class Neighbours(NamedTuple):
    """A ring of the last N_ROWS rows. `objects` has a row for each column, in STEPS a deviation."""

    objects: NDArray[np.int8]
    labels: Singles
    errors: Singles


def new_neighbours() -> Neighbours:
    return Neighbours(
        np.zeros((0, N_ROWS), np.int8), np.zeros(N_ROWS, np.float32), np.zeros(N_ROWS, np.float32)
    )


@lean
def remember(neighbours: Neighbours, n_rows: int, z: Floats, label: float, error: float) -> None:
    """Store the row that follows `n_rows` others."""
    slot = n_rows % N_ROWS
    for j in range(len(z)):
        neighbours.objects[j, slot] = np.rint(z[j] * STEPS)
    neighbours.labels[slot], neighbours.errors[slot] = label, error


@vectorised
def consult(
    neighbours: Neighbours, n_rows: int, z: Floats, weights: Floats, centre: float
) -> tuple[float, float, float, float]:
    """The near rows' mean label, their labels' deviation, their mean error, and their distance.

    A row counts in proportion to 1 / (squared distance + SOFTENING)⁴. `centre` is any value close
    to the labels, which spares the sums from cancelling.
    """
    n = min(n_rows, N_ROWS)
    if n == 0:
        return centre, 0.0, 0.0, 0.0
    distances = _squared_distances(neighbours.objects, n, z, weights)
    origin, one = np.float32(centre), np.float32(1)
    mass = first = second = error = np.float32(0)
    for i in range(n):
        nearness = one / (distances[i] * distances[i])
        nearness *= nearness
        offset = neighbours.labels[i] - origin
        mass += nearness
        first += nearness * offset
        second += nearness * offset * offset
        error += nearness * neighbours.errors[i]
    total = np.float64(mass)
    mean = first / total
    deviation = math.sqrt(max(second / total - mean * mean, 0.0))
    return origin + mean, deviation, error / total, total**-0.125


@vectorised
def _squared_distances(objects: NDArray[np.int8], n: int, z: Floats, weights: Floats) -> Singles:
    distances = np.full(n, SOFTENING, np.float32)
    for j in range(0, len(z), 2):  # Two columns a pass: writing the sums is most of the cost.
        k = min(j + 1, len(z) - 1)
        a, a_weight = _in_steps(z[j], weights[j])
        b, b_weight = _in_steps(z[k], weights[k] * (k > j))
        for i in range(n):
            a_gap = a_weight * np.float32(objects[j, i]) - a
            b_gap = b_weight * np.float32(objects[k, i]) - b
            distances[i] += a_gap * a_gap + b_gap * b_gap
    return distances


@lean
def _in_steps(z: float, weight: float) -> tuple[np.float32, np.float32]:
    return np.float32(weight * z), np.float32(weight / STEPS)
