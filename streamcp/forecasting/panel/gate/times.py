"""Times that lie far from all others, as a mistyped year does."""

import math
from dataclasses import dataclass

import numpy as np

from streamcp._fields import SavedAsArguments
from streamcp._numerics.arrays import Floats
from streamcp.data.times import DAY, YEAR

MIN_TIMES = 10  # Fewer say too little of what is usual.
FAR, FAR_IN_STEPS = 300 * DAY, 30
MIN_DAYS = 3  # Rows on so many days bear each other out, unless they are beyond belief.
BEYOND_BELIEF, BEYOND_IN_SPANS = 20 * YEAR, 10


@dataclass
class BelievedTimes(SavedAsArguments):
    """The stretch of time that the labels have come from.

    Attributes:
        suspect: the day of the latest labels, if all were far. A later day near it bears it out,
            since the stream has then only been stopped for long.
    """

    first: float = math.inf
    last: float = -math.inf
    n_times: int = 0
    suspect: float = math.nan

    saved_arguments = ("first", "last", "n_times", "suspect")

    def is_far(self, times: Floats) -> np.ndarray:
        """It changes nothing."""
        is_known = self.n_times > 0
        length = self.last - self.first
        if is_known and self.first - FAR < times.min() and times.max() < self.last + FAR:
            return np.zeros(len(times), np.bool_)
        distinct = np.unique(np.append(times, [self.first, self.last] * is_known))
        if self.n_times + len(distinct) < MIN_TIMES:
            return np.zeros(len(times), np.bool_)
        gaps = np.diff(distinct)
        step = length / (self.n_times - 1) if self.n_times >= MIN_TIMES else np.median(gaps)
        limit = max(FAR, FAR_IN_STEPS * step)
        is_inside = (distinct[:-1] >= self.first) & (distinct[1:] <= self.last)
        groups = np.split(distinct, np.flatnonzero((gaps > limit) & ~is_inside) + 1)
        main = max(
            groups, key=lambda cluster: len(cluster) + self.n_times * (self.first in cluster)
        )
        horizon = max(BEYOND_BELIEF, BEYOND_IN_SPANS * (main[-1] - main[0]))
        doubted = [np.empty(0)]
        for cluster in groups:
            days = np.unique(cluster // DAY)
            is_borne_out = len(days) >= MIN_DAYS or 0 < days[-1] - self.suspect <= limit / DAY
            distance = max(cluster[0] - main[-1], main[0] - cluster[-1])
            if cluster is not main and (distance > horizon or not is_borne_out):
                doubted.append(cluster)
        return np.isin(times, np.concatenate(doubted))

    def learn(self, times: Floats, is_far: np.ndarray) -> None:
        self.suspect = times.max().item() // DAY if is_far.all() else math.nan
        if len(new := times[~is_far & ((times < self.first) | (times > self.last))]):
            new = np.unique(new) if len(new) > 1 else new
            self.first, self.last = min(self.first, new.item(0)), max(self.last, new.item(-1))
            self.n_times += len(new)
