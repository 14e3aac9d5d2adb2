"""The nearest-neighbours non-conformity measure, for classes."""

from collections.abc import Hashable, Sequence

import numpy as np

from streamcp._numerics.arrays import Floats


class NearestNeighbours:
    """α = mean distance to the k nearest of the same class / to the k nearest of other classes.

    Distances are Euclidean, on the features as given. With fewer than k such neighbours the mean
    is over those that there are; with none it is infinite; 0 / 0 and ∞ / ∞ count as 1.

    Each example keeps its k nearest distances of both kinds. An object then costs one pass over
    the n examples, and each candidate label O(n) more.
    """

    def __init__(self, k: int = 1) -> None:
        if k < 1 or k % 1:
            raise ValueError(f"the number of neighbours is a whole number from 1, not {k!r}")
        self.k = int(k)
        self._objects = np.zeros((0, 0))
        self._codes: dict[Hashable, int] = {}
        self._classes = np.zeros(0, np.int64)
        self._same, self._other = np.zeros((0, self.k)), np.zeros((0, self.k))

    def add(self, x: Floats, label: Hashable) -> None:
        distances = self._distances(x)
        code = self._codes.setdefault(label, len(self._codes))
        alike = self._classes == code
        same = _merged(self._same, np.where(alike, distances, np.inf))
        other = _merged(self._other, np.where(alike, np.inf, distances))
        self._same = np.vstack([same, self._nearest(distances[alike])])
        self._other = np.vstack([other, self._nearest(distances[~alike])])
        self._objects = np.vstack([self._objects.reshape(len(alike), len(x)), x])
        self._classes = np.append(self._classes, code)

    def scores(self, x: Floats, labels: Sequence[Hashable]) -> Floats:
        distances = self._distances(x)
        # Whatever the label, the new object is either of an example's class or of another.
        if_alike = _ratio(_merged(self._same, distances), self._other)
        if_unlike = _ratio(self._same, _merged(self._other, distances))
        rows = []
        for label in labels:
            alike = self._classes == self._codes.get(label, -1)
            new_score = _ratio(self._nearest(distances[alike]), self._nearest(distances[~alike]))
            rows.append(np.append(np.where(alike, if_alike, if_unlike), new_score))
        return np.array(rows)

    def _distances(self, x: Floats) -> Floats:
        return np.linalg.norm(self._objects.reshape(len(self._classes), len(x)) - x, axis=1)

    def _nearest(self, distances: Floats) -> Floats:
        """A row of the k smallest, filled up with infinity."""
        return np.sort(np.append(distances, np.full(self.k, np.inf)))[np.newaxis, : self.k]

    def __repr__(self) -> str:
        return f"NearestNeighbours({self.k})"


def _merged(nearest: Floats, distances: Floats) -> Floats:
    """Each row's k smallest distances, once it has been offered one more."""
    return np.sort(np.column_stack([nearest, distances]), axis=1)[:, :-1]


def _ratio(same: Floats, other: Floats) -> Floats:
    near = _mean(same)
    far = _mean(other)
    with np.errstate(divide="ignore", invalid="ignore"):
        return np.where(near == far, 1.0, near / far)


def _mean(nearest: Floats) -> Floats:
    found = np.isfinite(nearest)
    counts = found.sum(axis=1)
    totals = np.where(found, nearest, 0.0).sum(axis=1)
    return np.where(counts, totals / np.maximum(counts, 1), np.inf)
