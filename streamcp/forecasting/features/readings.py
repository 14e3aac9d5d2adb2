"""Kept features as standard scores, with their recent means, and texts as indicators."""

import math
from collections.abc import Collection
from dataclasses import dataclass
from typing import NamedTuple, Self

import numpy as np

from streamcp._fields import SavedAsArguments
from streamcp._numerics.arrays import Floats, Integers
from streamcp._numerics.compiling import compiled
from streamcp.data.scaler import MAX_MAGNITUDE
from streamcp.data.times import DAY
from streamcp.forecasting.panel.kept import KeptFeatures
from streamcp.forecasting.panel.stretches import Stretches

QUICK_GAIN = 0.3
MIN_MEMORY = 8.0  # The slow mean remembers a day, or so many rows if that is more.
REACH = 1.5  # A number counts up to so many times its usual range beyond that range.
MAX_ROWS = 20_000  # From which the scales are found.


class Readings(NamedTuple):
    """A row for each row of some stretches. A missing score is the slow mean before it."""

    scores: np.ndarray
    quick: np.ndarray
    slow: np.ndarray
    is_missing: np.ndarray
    indicators: np.ndarray


@dataclass(frozen=True)
class FeatureReader(SavedAsArguments):
    """Which features are read, and in which units.

    Attributes:
        numeric: the slots of the numbers that it reads.
        scales: for those, the least and the greatest that count, the mean and the deviation.
        is_occasional: whether each is missing in most rows, as a discount is. Its gaps then have
            the score 0, since they are all alike.
        categories: a slot and a category's number for each indicator.
        memory: of the slow mean, in rows.
    """

    numeric: Integers
    scales: Floats
    is_occasional: np.ndarray
    categories: Integers
    memory: float

    saved_arguments = ("numeric", "scales", "is_occasional", "categories", "memory")

    @classmethod
    def fitted(
        cls, kept: KeptFeatures, numbers: Floats, ignored: Collection[int | None], step: float
    ) -> Self:
        """For the slots that are not ignored, and that vary among these rows."""
        numeric = []
        scales = []
        categories = []
        for slot, (_, is_text) in enumerate(kept.slots):
            column = numbers[:, slot].clip(-MAX_MAGNITUDE, MAX_MAGNITUDE)
            known = column[column == column]
            is_constant = len(known) == len(column) and known.min() == known.max()
            if slot in ignored or not len(known) or is_constant:
                continue
            if is_text:
                categories += [(slot, int(number)) for number in np.unique(known)]
                continue
            low, high = np.quantile(
                known[:: 1 + len(known) // MAX_ROWS], [0.005, 0.995], method="nearest"
            )
            if low == high:
                low = known.min()
                high = known.max()
            least = low - REACH * (high - low)
            greatest = high + REACH * (high - low)
            known = known.clip(least, greatest)
            numeric.append(slot)
            scales.append([least, greatest, known.mean(), known.std() or 1.0])
        pairs = np.array(categories, np.int64).reshape(-1, 2)
        return cls(
            np.array(numeric, np.int64),
            np.reshape(scales, (-1, 4)),
            np.isnan(numbers[:, numeric]).mean(axis=0) > 0.5,
            pairs,
            max(DAY / step, MIN_MEMORY),
        )

    def __bool__(self) -> bool:
        return bool(len(self.numeric) or len(self.categories))

    @property
    def n_past(self) -> int:
        """How many earlier rows the means need."""
        return min(math.ceil(6 * self.memory), MAX_ROWS) if len(self.numeric) else 1

    def read(self, stretches: Stretches) -> Readings:
        least, greatest, centres, deviations = self.scales.T
        numbers = stretches.numbers[:, self.numeric].clip(least, greatest)
        scores = ((numbers - centres) / deviations).astype(np.float32, order="C")
        is_missing = np.isnan(scores)
        means = np.empty((2, *scores.shape), np.float32)
        if len(self.numeric):
            gains = np.array([QUICK_GAIN, 1 / self.memory])
            _smooth(scores, stretches.is_first, gains, means)
            scores[is_missing & self.is_occasional] = 0
        indicators = stretches.numbers[:, self.categories[:, 0]] == self.categories[:, 1]
        return Readings(scores, means[0], means[1], is_missing, indicators)


@compiled
def _smooth(scores: np.ndarray, is_first: np.ndarray, gains: Floats, means: np.ndarray) -> None:
    """Write an exponential mean for each gain. The last of them stands in for a missing score."""
    age = 0
    for i in range(len(scores)):
        age = 1 if is_first[i] else age + 1
        for k in range(scores.shape[1]):
            if math.isnan(scores[i, k]):
                scores[i, k] = means[-1, i - 1, k] if age > 1 else 0.0
            for g in range(len(gains)):
                before = means[g, i - 1, k] if age > 1 else 0.0
                means[g, i, k] = before + max(gains[g], 1 / age) * (scores[i, k] - before)
