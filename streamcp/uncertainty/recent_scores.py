"""The latest scores in rising order, for code that plays one row at a time in plain Python."""

from bisect import bisect_left, insort
from collections import deque
from collections.abc import Iterable


class RecentScores:
    """A score comes and goes in under a microsecond, where a call of numpy takes several.

    Attributes:
        ordered: the scores in rising order.
        arrivals: the same in the order in which they came.
    """

    def __init__(self, capacity: int, scores: Iterable[float] = ()) -> None:
        self.arrivals = deque(scores, capacity)
        self.ordered = sorted(self.arrivals)

    def add(self, score: float) -> None:
        if len(self.arrivals) == self.arrivals.maxlen:
            del self.ordered[bisect_left(self.ordered, self.arrivals[0])]
        self.arrivals.append(score)
        insort(self.ordered, score)
