"""The rows that trees are grown from, and when it is time to grow them again."""

import math
from typing import Self

import numpy as np

from streamcp._fields import Fields, Written
from streamcp._numerics.arrays import Floats, Integers
from streamcp._numerics.compiling import compiled
from streamcp.uncertainty.errors import GOLDEN_RATIO

FIRST_GROWTH, GROWTH = 20, 0.3
MAX_MAGNITUDE = 1e30  # Features are single floats.


class TrainingRows:
    """Features, with a target for each forest. Between two growths, rows are only appended.

    Args:
        capacity: how many rows are kept at a growth.
        is_sample: keep a sample of the whole stream, and not its latest rows.
    """

    def __init__(self, capacity: int, is_sample: bool) -> None:
        self.capacity, self.is_sample = capacity, is_sample
        self._features, self._targets = np.empty((0, 0), np.float32), np.empty((0, 2))
        self._n = self._n_offered = self._n_at_growth = 0

    def __len__(self) -> int:
        return self._n

    @property
    def features(self) -> np.ndarray:
        """NaN stands for a missing value, and for a feature that appeared later."""
        return self._features[: self._n]

    @property
    def targets(self) -> Floats:
        return self._targets[: self._n]

    @property
    def is_due(self) -> bool:
        return self._n - self._n_at_growth >= max(FIRST_GROWTH, GROWTH * self._n_at_growth)

    def admits(self, weight: float, n_series: int) -> bool:
        """Whether to keep the next row. One of weight under 1 has that chance.

        A sample takes fewer as the stream grows, but at least as many as one series gives.
        """
        self._n_offered += 1
        share = max(self.capacity / self._n_offered, 1 / n_series) if self.is_sample else 1.0
        return self._n_offered * GOLDEN_RATIO % 1 < min(share, 1.0) * weight

    def append(self, features: Floats, targets: tuple[float, float]) -> None:
        n, (room, width) = self._n, self._features.shape
        if n == room or len(features) > width:
            room = n + max(FIRST_GROWTH, n // 3)
            grown = np.full((room, max(width, len(features))), np.nan, np.float32)
            grown[:n, :width] = self.features
            self._features, self._targets = grown, np.resize(self.targets, (room, 2))
        self._features[n, : len(features)] = np.minimum(
            np.maximum(features, -MAX_MAGNITUDE), MAX_MAGNITUDE
        )
        self._features[n, len(features) :] = np.nan
        self._targets[n], self._n = targets, n + 1

    def start_growth(self, seed: int) -> np.random.Generator:
        """Cut the rows down to the capacity, and return the generator for this growth."""
        generator = np.random.default_rng([seed, self._n_offered])
        if self._n > self.capacity:
            order = generator.permutation(self._n) if self.is_sample else np.arange(self._n)
            kept = np.sort(order[-self.capacity :])
            self._features, self._targets = self._features[kept], self._targets[kept]
        self._n = self._n_at_growth = min(self._n, self.capacity)
        return generator

    def varying(self, columns: Integers) -> tuple[Integers, np.ndarray]:
        """Those of the columns that vary, and their medians, which stand in for missing values."""
        columns = columns[columns < self._features.shape[1]]
        table = self.features[:, columns]
        columns = columns[np.fmin.reduce(table) < np.fmax.reduce(table)]
        return columns, np.array([np.nanmedian(self.features[:, j]) for j in columns], np.float32)

    def to_fields(self) -> Written:
        return {
            "capacity": self.capacity,
            "is_sample": self.is_sample,
            "features": self.features.T,  # Column by column, which compresses better.
            "targets": self.targets,
            "n_offered": self._n_offered,
            "n_at_growth": self._n_at_growth,
        }

    @classmethod
    def from_fields(cls, fields: Fields) -> Self:
        rows = cls(max(fields.count("capacity"), 1), fields.get("is_sample", bool))
        rows._targets = fields.array("targets", None, 2)
        rows._n, rows._n_offered = len(rows._targets), fields.count("n_offered")
        rows._features = fields.array("features", None, rows._n, dtype=np.float32).T.copy()
        rows._n_at_growth = fields.count("n_at_growth")
        return rows


@compiled
def filled(features: np.ndarray, columns: Integers, fills: np.ndarray) -> np.ndarray:
    """These columns of the rows, as single floats with no gaps."""
    table = np.empty((len(features), len(columns)), np.float32)
    for i in range(len(features)):
        for k, j in enumerate(columns):
            is_known = 0 <= j < features.shape[1] and not math.isnan(features[i, j])
            table[i, k] = (
                min(max(features[i, j], -MAX_MAGNITUDE), MAX_MAGNITUDE) if is_known else fills[k]
            )
    return table
