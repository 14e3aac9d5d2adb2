"""Labels that take only a few values, such as marks or stages."""

from bisect import bisect_left, bisect_right, insort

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
        self._n_labels = 0

    def learn(self, label: float) -> None:
        values = self._values
        if len(values) <= MAX_VALUES:
            self._n_labels += 1
            if label not in values:
                insort(values, label)
            self.in_use = len(values) <= min(MAX_VALUES, self._n_labels / MIN_REPEATS)

    def nearest(self, end: float) -> float:
        values = self._values
        if not (self.in_use and values[0] < end < values[-1]):
            return end
        above = bisect_left(values, end)
        low, high = values[above - 1], values[above]
        return low if end - low < high - end else high

    def threshold(self, label: float, forecast: float) -> float:
        """How far an end must come from the forecast's side to take the label in, once rounded."""
        above = (bisect_left if label > forecast else bisect_right)(self._values, label)
        if not (self.in_use and 0 < above < len(self._values)):
            return label
        return (self._values[above - 1] + self._values[above]) / 2
