"""A series' own units, in which one model can serve series of every size."""

import math
from dataclasses import dataclass
from typing import Any

import numpy as np

from streamcp._numerics.arrays import Floats
from streamcp.data.bounds import LabelRange
from streamcp.data.scaler import MAX_MAGNITUDE


def stabilised(labels: Floats, bounds: LabelRange) -> Floats:
    """Counts and prices vary more as they grow, and their square roots much less so.

    So labels that have only a lower bound become the root of their distance from it.
    """
    if _is_rooted(bounds):
        return np.sqrt(np.maximum(labels - bounds.low, 0))
    return np.minimum(np.maximum(labels, -MAX_MAGNITUDE), MAX_MAGNITUDE)


def unstabilised(values: Floats, bounds: LabelRange) -> Floats:
    return bounds.low + np.maximum(values, 0) ** 2 if _is_rooted(bounds) else values


@dataclass(slots=True)
class Units:
    """For each row of a batch: its stabilised labels are measured from `low`, in spans.

    The methods take arrays whose first axis is the batch's rows, or has the length 1.
    """

    bounds: LabelRange
    low: Floats
    span: Floats

    def __getitem__(self, which: Any) -> "Units":
        return Units(self.bounds, self.low[which], self.span[which])

    def measure(self, labels: Floats) -> Floats:
        with np.errstate(over="ignore"):
            return ((stabilised(labels, self.bounds).T - self.low) / self.span).T

    def labels(self, values: Floats) -> Floats:
        """The inverse of `measure`."""
        return unstabilised((self.low + self.span * values.T).T, self.bounds)


def _is_rooted(bounds: LabelRange) -> bool:
    return bounds.low > -math.inf and bounds.high == math.inf
