"""What became of the recent rows that are most like this one.

They form a ring. Coarse types are enough, and keep it in the processor's cache: each slot has its
`values` in bytes, and the labels and errors are single floats, in a `unit` that keeps them small.
"""

import math

import numpy as np

from streamcp._numerics.arrays import Floats, records
from streamcp._numerics.compiling import inlined, vectorised
from streamcp.data.scaler import MAX_DEVIATIONS

N_ROWS = 2048
SOFTENING = 0.03  # A squared distance below which rows count as equally near.
STEPS = 127 / MAX_DEVIATIONS  # The steps of a byte in one standard deviation.
MAX_UNITS = 1e6  # A label or an error of more units than this becomes the new unit.

NEIGHBOURS = records("unit", labels=(np.float32, N_ROWS), errors=(np.float32, N_ROWS))


@inlined
def remember_label(ring: np.void, n_rows: int, label: float, error: float) -> None:
    """Store the label of the row that follows `n_rows` others."""
    size = max(abs(label), error)
    if size > MAX_UNITS * ring["unit"]:
        for i in range(N_ROWS):
            ring["labels"][i] *= ring["unit"] / size
            ring["errors"][i] *= ring["unit"] / size
        ring["unit"] = size
    i = n_rows % N_ROWS
    unit = ring["unit"] or 1.0
    ring["labels"][i] = label / unit
    ring["errors"][i] = error / unit


@inlined
def remember_value(slot: np.void, n_rows: int, z: float) -> None:
    slot["values"][n_rows % N_ROWS] = np.rint(z * STEPS)


@vectorised
def consult(
    ring: np.void, distances: np.ndarray, centre: float
) -> tuple[float, float, float, float]:
    """The near rows' mean label, their labels' deviation, their mean error, and their distance.

    A row counts in proportion to 1 / (squared distance + SOFTENING)⁴, given the `distances` of
    `measure`, which are overwritten. `centre` is any value close to the labels.

    The deviation takes a second pass, around the mean. One row often has nearly all the weight, and
    the mean square less the squared mean would then be rounding, which a square root magnifies.
    """
    n = min(len(distances), N_ROWS)
    unit = ring["unit"] or 1.0
    if n == 0:
        return centre, 0.0, 0.0, 0.0
    origin = np.float32(centre / unit)
    one = np.float32(1)
    labels = ring["labels"]
    errors = ring["errors"]
    mass = offset = error = squares = np.float32(0)
    for i in range(n):
        nearness = one / (distances[i] * distances[i])
        distances[i] = nearness = nearness * nearness
        mass += nearness
        offset += nearness * (labels[i] - origin)
        error += nearness * errors[i]
    total = np.float64(mass)
    mean = origin + offset / total
    rounded_mean = np.float32(mean)
    for i in range(n):
        gap = labels[i] - rounded_mean
        squares += distances[i] * gap * gap
    deviation = math.sqrt(squares / total)
    distance = 1 / math.sqrt(math.sqrt(math.sqrt(total)))
    return unit * mean, unit * deviation, unit * error / total, distance


@vectorised
def measure(slots: np.ndarray, weighted: Floats, weights: Floats, distances: np.ndarray) -> None:
    """Write the softened squared distances to as many rows of the ring as there is room for."""
    n = min(len(distances), N_ROWS)
    softening = np.float32(SOFTENING)
    # A pass takes four slots, since writing the sums back would otherwise be most of the cost.
    for j in range(0, len(slots), 4):
        a = _axis(slots, j, weighted, weights)
        b = _axis(slots, j + 1, weighted, weights)
        c = _axis(slots, j + 2, weighted, weights)
        d = _axis(slots, j + 3, weighted, weights)
        for i in range(n):
            so_far = distances[i] if j else softening
            distances[i] = so_far + _square(a, i) + _square(b, i) + _square(c, i) + _square(d, i)
    for i in range(0 if len(slots) else n):
        distances[i] = softening


Axis = tuple[np.ndarray, np.float32, np.float32]


@inlined
def _axis(slots: np.ndarray, j: int, weighted: Floats, weights: Floats) -> Axis:
    """A slot's past values, their weight, and the new value; past the last slot, of weight 0."""
    if j >= len(slots):
        return slots[0]["values"], np.float32(0), np.float32(0)
    return slots[j]["values"], np.float32(weights[j] / STEPS), np.float32(weighted[j])


@vectorised
def _square(axis: Axis, i: int) -> np.float32:
    values, weight, new = axis
    gap = weight * np.float32(values[i]) - new
    return gap * gap
