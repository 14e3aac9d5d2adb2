"""Labels that take only a few values, such as marks or stages."""

import math
from bisect import bisect_left, bisect_right
from itertools import pairwise
from typing import Self

import numpy as np

from streamcp._fields import Fields, Written
from streamcp._numerics.arrays import Floats

MAX_VALUES = 64
MIN_REPEATS = 5


class DiscreteLabels:
    """Rounds an end to the nearest label seen, since every quantile of such labels is one of them.

    It is in use while there are at most MAX_VALUES distinct labels, seen MIN_REPEATS times each on
    average. An end beyond all of them stays where it is, so the bounds remain within reach. A
    shallow copy stays as it is while the original learns.
    """

    def __init__(self) -> None:
        self.in_use = False
        self.is_counting = True
        self._values: list[float] = []
        self._midpoints: list[float] = []
        self._n_labels = 0

    def learn(self, label: float) -> None:
        if self.is_counting:
            if bisect_left(self._values, label) == bisect_right(self._values, label):
                self._set_values([*self._values, label])
            self._set_count(self._n_labels + 1)

    def rounded(self, lower: float, forecast: float, upper: float) -> tuple[float, float]:
        """Each end at its nearest label, but not past the forecast."""
        if not self.in_use:
            return lower, upper
        lower = self.nearest(lower)
        upper = self.nearest(upper)
        return lower if lower < forecast else forecast, upper if upper > forecast else forecast

    def nearest(self, value: float) -> float:
        values = self._values
        is_between = self.in_use and values[0] < value < values[-1]
        return values[bisect_right(self._midpoints, value)] if is_between else value

    def threshold(self, label: float, forecast: float) -> float:
        """How far an end must come from the forecast's side to take the label in, once rounded."""
        above = (bisect_left if label > forecast else bisect_right)(self._values, label)
        is_between = self.in_use and 0 < above < len(self._values)
        return self._midpoints[above - 1] if is_between else label

    def nearest_many(self, values: Floats) -> Floats:
        if not self.in_use:
            return values
        labels = np.array(self._values)
        nearest = labels[np.searchsorted(self._midpoints, values, side="right")]
        return np.where((labels[0] < values) & (values < labels[-1]), nearest, values)

    def stretches(self, labels: Floats) -> Floats:
        """For each label: the least value that would be rounded to it, itself, and the greatest."""
        if not self.in_use:
            return labels.repeat(3).reshape(-1, 3)
        near = self.threshold
        found = [(near(y, -math.inf), y, near(y, math.inf)) for y in labels.tolist()]
        return np.reshape(found, (-1, 3))

    def to_fields(self) -> Written:
        return {"values": self._values, "n_labels": self._n_labels}

    @classmethod
    def from_fields(cls, fields: Fields) -> Self:
        labels = cls()
        labels._set_values(fields.each("values", float))
        labels._set_count(fields.count("n_labels"))
        return labels

    def _set_values(self, values: list[float]) -> None:
        self._values = sorted(values)
        self._midpoints = [(low + high) / 2 for low, high in pairwise(self._values)]

    def _set_count(self, n_labels: int) -> None:
        n_values = len(self._values)
        self._n_labels = n_labels
        self.is_counting = n_values <= MAX_VALUES
        self.in_use = self.is_counting and 0 < n_values * MIN_REPEATS <= n_labels


class _WholeNumbers(DiscreteLabels):
    """Rounds to any whole number, seen or not. A half goes up."""

    def __init__(self) -> None:
        super().__init__()
        self.in_use = True
        self.is_counting = False

    def nearest(self, value: float) -> float:
        return float(np.floor(value + 0.5))

    def threshold(self, label: float, forecast: float) -> float:
        return float(np.ceil(label) - 0.5 if label > forecast else np.floor(label) + 0.5)

    def nearest_many(self, values: Floats) -> Floats:
        return np.floor(values + 0.5)

    def stretches(self, labels: Floats) -> Floats:
        greatest = np.nextafter(np.floor(labels) + 0.5, -np.inf)
        return np.column_stack([np.ceil(labels) - 0.5, labels, greatest])


WHOLE = _WholeNumbers()
