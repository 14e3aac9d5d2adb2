"""A series' own units, in which one model can serve series of every size."""

import math
from dataclasses import dataclass
from typing import Any

import numpy as np

from streamcp._numerics.arrays import Floats
from streamcp._numerics.compiling import inlined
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


def shifted(labels: Floats, shifts: Floats, bounds: LabelRange) -> Floats:
    """With each row's shift added to its stabilised labels. A shift of 0 leaves them exact."""
    if len(moved := np.flatnonzero(shifts)):
        labels = labels.copy()
        labels[moved] = unstabilised(
            (stabilised(labels[moved], bounds).T + shifts[moved]).T, bounds
        )
    return labels


@inlined
def stabilised_one(label: float, root: float) -> float:
    """The same in compiled code, which is given the `root_of` the bounds."""
    cut = min(max(label, -MAX_MAGNITUDE), MAX_MAGNITUDE)
    return cut if math.isnan(root) else math.sqrt(max(label - root, 0.0))


def root_of(bounds: LabelRange) -> float:
    return bounds.low if _is_rooted(bounds) else math.nan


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
