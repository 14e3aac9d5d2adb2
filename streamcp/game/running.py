"""The mean or a quantile of the labels so far: the forecasts that any other should beat."""

from __future__ import annotations

from typing import NamedTuple

import numpy as np

from streamcp._numerics.arrays import Integers
from streamcp.game.betting import GRID


class RunningMean(NamedTuple):
    """It is immutable, and `after(label)` gives the next."""

    value: float = 0.0
    n_labels: int = 0

    def after(self, label: float) -> RunningMean:
        n_labels = self.n_labels + 1
        return RunningMean(self.value + (label - self.value) / n_labels, n_labels)


class RunningQuantile(NamedTuple):
    """Like `RunningMean`. It counts labels to the nearest 0.01, so that its size is constant."""

    level: float
    value: float = 0.0
    n_up_to: Integers = np.zeros(len(GRID), np.int64)

    def after(self, label: float) -> RunningQuantile:
        n_up_to = self.n_up_to + (round(label, 2) <= GRID)
        value = GRID.item(n_up_to.searchsorted(self.level * n_up_to[-1]))
        return RunningQuantile(self.level, value, n_up_to)
