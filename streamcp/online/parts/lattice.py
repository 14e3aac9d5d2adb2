"""Labels that take only a few values, such as marks or stages."""

from bisect import bisect_left, bisect_right, insort
from itertools import pairwise

MAX_VALUES = 64
MIN_REPEATS = 5


class Lattice:
    """Rounds an end to the nearest label seen, since every quantile of such labels is one of them.

    It is in use while there are at most MAX_VALUES distinct labels, seen MIN_REPEATS times each on
    average. An end beyond all of them stays where it is, so the bounds remain within reach.
    """

    def __init__(self) -> None:
        self.in_use = False
        self._values: list[float] = []
        self._midpoints: list[float] = []
        self._n_labels = 0

    def learn(self, label: float) -> None:
        values = self._values
        if len(values) <= MAX_VALUES:
            self._n_labels += 1
            if bisect_left(values, label) == bisect_right(values, label):
                insort(values, label)
                self._midpoints = [(low + high) / 2 for low, high in pairwise(values)]
            self.in_use = len(values) <= MAX_VALUES and len(values) * MIN_REPEATS <= self._n_labels

    def rounded(self, lower: float, forecast: float, upper: float) -> tuple[float, float]:
        """Each end at its nearest label, but not past the forecast. Only for a lattice in use."""
        values = self._values
        if values[0] < lower < values[-1]:
            lower = values[bisect_right(self._midpoints, lower)]
        if values[0] < upper < values[-1]:
            upper = values[bisect_right(self._midpoints, upper)]
        return lower if lower < forecast else forecast, upper if upper > forecast else forecast

    def threshold(self, label: float, forecast: float) -> float:
        """How far an end must come from the forecast's side to take the label in, once rounded."""
        above = (bisect_left if label > forecast else bisect_right)(self._values, label)
        is_between = self.in_use and 0 < above < len(self._values)
        return self._midpoints[above - 1] if is_between else label
