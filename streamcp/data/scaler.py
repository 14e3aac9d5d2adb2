"""Running standardisation of vectors with gaps."""

import math

import numpy as np

from streamcp._arrays import Floats, padded
from streamcp._compiled import lean

MOMENTS = np.dtype([("count", np.float64), ("mean", np.float64), ("squares", np.float64)])
MAX_DEVIATIONS = 4.0
MAX_MAGNITUDE = 1e140  # Sums of squares stay finite.


class Scaler:
    """(x - mean) / deviation for each column, cut at ±MAX_DEVIATIONS.

    A missing value (NaN), and a column that has not varied yet, give 0.
    """

    def __init__(self) -> None:
        self.moments = np.zeros(0, MOMENTS)

    def learn(self, x: Floats) -> None:
        """Take in a vector, which may be wider than those before."""
        if len(x) > len(self.moments):
            self.moments = padded(self.moments, len(x))
        update_moments(self.moments, x)

    def scale(self, x: Floats, length: float = 1.0) -> Floats:
        """The standardised vector, divided by `length`."""
        scaled = np.zeros(len(x))
        standardise(self.moments, x, length, scaled)
        return scaled


@lean
def update_moments(moments: np.ndarray, x: Floats) -> None:
    """Welford's update of each column that is present."""
    for j in range(len(x)):
        if not math.isnan(x[j]):
            column = moments[j]
            value = min(max(x[j], -MAX_MAGNITUDE), MAX_MAGNITUDE)
            step = value - column["mean"]
            column["count"] += 1
            column["mean"] += step / column["count"]
            column["squares"] += step * (value - column["mean"])


@lean
def standardise(moments: np.ndarray, x: Floats, length: float, out: Floats) -> None:
    for j in range(min(len(x), len(moments))):
        column = moments[j]
        if column["squares"] > 0 and not math.isnan(x[j]):
            z = (x[j] - column["mean"]) / math.sqrt(column["squares"] / column["count"])
            out[j] = min(max(z, -MAX_DEVIATIONS), MAX_DEVIATIONS) / length
        else:
            out[j] = 0.0
