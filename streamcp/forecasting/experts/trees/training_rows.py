"""The rows that trees are grown from, and when it is time to grow them again."""

from typing import Any, Self

import numpy as np

from streamcp._fields import Fields, Written
from streamcp._numerics.arrays import Floats, Integers, padded
from streamcp.uncertainty.errors import GOLDEN_RATIO

FIRST_GROWTH, GROWTH = 20, 0.3
MAX_MAGNITUDE = 1e30  # Features are single floats.


class TrainingRows:
    """Features, with a target for each forest. Between two growths, rows are only appended.

    Args:
        capacity: how many rows are kept at a growth.
        is_sample: keep a sample of the whole stream, and not its latest rows.

    Attributes:
        table, all_targets: the arrays behind `features` and `targets`, with room to spare.
    """

    def __init__(self, capacity: int, is_sample: bool) -> None:
        self.capacity = capacity
        self.is_sample = is_sample
        # A row for each feature, as trees read them and as they are saved.
        self.table = np.empty((0, 0), np.float32)
        self.all_targets = np.empty((0, 2))
        self._n = self.n_offered = self.n_at_growth = 0

    def __len__(self) -> int:
        return self._n

    @property
    def features(self) -> np.ndarray:
        """NaN stands for a missing value, and for a feature that appeared later."""
        return self.table[:, : self._n].T

    @property
    def targets(self) -> Floats:
        return self.all_targets[: self._n]

    @property
    def is_due(self) -> bool:
        return self._n - self.n_at_growth >= max(FIRST_GROWTH, GROWTH * self.n_at_growth)

    def extend(self, features: Floats, targets: Floats, weights: Floats, n_series: int) -> None:
        """Offer rows in order. A weight under 1 is the chance that its row is kept.

        A sample takes fewer rows as the stream grows, but at least as many as one series gives.

        Args:
            features: of shape (n, width). The width may differ from that of earlier rows.
            targets: of shape (n, 2), with NaN where a forest is not to learn from the row.
        """
        counts = self.n_offered + np.arange(1, len(features) + 1)
        shares = np.maximum(self.capacity / counts, 1 / max(n_series, 1)) if self.is_sample else 1
        is_kept = _is_drawn(counts, np.minimum(shares, 1) * weights)
        features = _single(features[is_kept])
        targets = targets[is_kept]
        (n, width) = features.shape
        start = self._n
        if start + n > len(self.all_targets) or width > len(self.table):
            self._make_room(n, width)
        self.table[:width, start : start + n] = features.T
        self.all_targets[start : start + n] = targets
        self._n, self.n_offered = start + n, self.n_offered + len(counts)

    def append(self, features: Floats, targets: tuple[float, float], weight: float) -> None:
        """`extend` for one row of a single series, at a tenth of the cost."""
        self.n_offered += 1
        if _is_drawn(self.n_offered, weight):
            if self._n == len(self.all_targets) or len(features) > len(self.table):
                self._make_room(1, len(features))
            self.table[: len(features), self._n] = _within_range(features)
            self.all_targets[self._n] = targets
            self._n += 1

    def start_growth(self, seed: int) -> np.random.Generator:
        """Cut the rows down to the capacity, and return the generator for this growth."""
        generator = np.random.default_rng([seed, self.n_offered])
        if self._n > self.capacity:
            order = generator.permutation(self._n) if self.is_sample else np.arange(self._n)
            kept = np.sort(order[-self.capacity :])
            self.table = self.table.take(kept, axis=1)
            self.all_targets = self.all_targets[kept]
        self._n = self.n_at_growth = min(self._n, self.capacity)
        return generator

    def varying(self, columns: Integers) -> tuple[Integers, np.ndarray]:
        """Those of the columns that vary, and their medians, which stand in for missing values."""
        columns = columns[columns < len(self.table)]
        table = self.table[columns, : self._n]
        varies = np.fmin.reduce(table, axis=1) < np.fmax.reduce(table, axis=1)
        table = table[varies]
        table.sort(axis=1)  # NaN goes last.
        n_known = self._n - np.isnan(table).sum(axis=1)
        each = np.arange(len(table))
        return columns[varies], (table[each, (n_known - 1) // 2] + table[each, n_known // 2]) / 2

    def to_fields(self) -> Written:
        return {
            "capacity": self.capacity,
            "is_sample": self.is_sample,
            "features": self.features.T,
            "targets": self.targets,
            "n_offered": self.n_offered,
            "n_at_growth": self.n_at_growth,
        }

    @classmethod
    def from_fields(cls, fields: Fields) -> Self:
        rows = cls(max(fields.count("capacity"), 1), fields.get("is_sample", bool))
        rows.all_targets = fields.array("targets", None, 2)
        rows._n, rows.n_offered = len(rows.all_targets), fields.count("n_offered")
        rows.table = fields.array("features", None, rows._n, dtype=np.float32)
        rows.n_at_growth = fields.count("n_at_growth")
        return rows

    def _make_room(self, n_more: int, width: int) -> None:
        room = self._n + n_more + self._n // 3
        old_width = len(self.table)
        columns = np.full((max(width, old_width), room), np.nan, np.float32)
        columns[:old_width, : self._n] = self.features.T
        self.table, self.all_targets = columns, padded(self.targets, room, 2)


def filled(features: np.ndarray, columns: Integers, fills: np.ndarray) -> np.ndarray:
    """These columns of the rows as single floats with no gaps, with a row for each column."""
    table = _single(features.T[np.minimum(columns, features.shape[1] - 1)])
    is_missing = np.isnan(table) | (columns >= features.shape[1])[:, np.newaxis]
    np.copyto(table, fills[:, np.newaxis], where=is_missing)
    return table


def _single(values: np.ndarray) -> np.ndarray:
    return _within_range(values).astype(np.float32, "C", copy=False)


def _within_range(values: np.ndarray) -> np.ndarray:
    return np.minimum(np.maximum(values, -MAX_MAGNITUDE), MAX_MAGNITUDE)


def _is_drawn(counts: Any, chances: Any) -> Any:
    """The multiples of the golden ratio stand in for random draws, and need no state."""
    return counts * GOLDEN_RATIO % 1 < chances
