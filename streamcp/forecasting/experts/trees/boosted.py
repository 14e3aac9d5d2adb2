"""Gradient boosting with Huber's loss, on complete trees over binned features.

It is our own because scikit-learn's quick booster has neither this loss nor a public form of its
trees, and its other booster is too slow to grow again and again.
"""

from typing import Self

import numpy as np

from streamcp._fields import Fields, Written
from streamcp._numerics.arrays import Floats, Integers
from streamcp._numerics.compiling import compiled
from streamcp.forecasting.experts.trees.history import TrainingRows, filled

MIN_TREES, MAX_TREES, ROWS_PER_TREE = 120, 250, 200  # More rows can bear more trees.
DEPTH, RATE = 8, 0.08
ROW_SHARE, COLUMN_SHARE = 0.5, 0.3  # For each tree, and for each of its levels.
LEAF = 30  # The least number of rows in a leaf, and as many of value 0 that shrink it.
N_BINS, N_LEAVES = 64, 2**DEPTH


class Booster:
    """Node k sends a row to 2 k + 1 if its bin in the node's feature is above the cut, else to 2 k.

    Attributes:
        columns, importances: the features that it sees, and the share of its gain that each gave.
    """

    def __init__(
        self, columns: Integers, fills: np.ndarray, edges: np.ndarray, mean: float, n_trees: int
    ) -> None:
        self.columns, self._fills, self._edges, self._mean = columns, fills, edges, mean
        self.importances = np.zeros(len(columns))
        self._features = np.zeros((n_trees, N_LEAVES), np.uint16)
        self._cuts = np.full((n_trees, N_LEAVES), N_BINS, np.uint8)
        self._values = np.zeros((n_trees, N_LEAVES), np.float32)

    @classmethod
    def grow(
        cls, rows: TrainingRows, columns: Integers, generator: np.random.Generator
    ) -> Self | None:
        """For the first target."""
        (columns, fills), targets = rows.varying(columns), rows.targets[:, 0]
        if not len(columns):
            return None
        X = filled(rows.features, columns, fills)
        sample = np.sort(X[generator.permutation(len(X))[:4000]], axis=0)
        edges = sample[np.arange(1, N_BINS) * len(sample) // N_BINS].T.copy()
        n_trees = min(max(len(X) // ROWS_PER_TREE, MIN_TREES), MAX_TREES)
        booster = cls(columns, fills, edges, targets.mean().item(), n_trees)
        bins, residuals = _binned(X, edges), targets - booster._mean
        n_tried = max(int(COLUMN_SHARE * len(columns)), 3)
        orders = np.tile(np.arange(len(columns)), (DEPTH, 1))
        for t in range(n_trees):
            chosen = np.flatnonzero(generator.random(len(X)) < ROW_SHARE)
            tried = generator.permuted(orders, axis=1)[:, :n_tried].copy()
            tree = (
                booster._features[t : t + 1],
                booster._cuts[t : t + 1],
                booster._values[t : t + 1],
            )
            limit = 2 * np.abs(residuals).mean()
            gradients = residuals[chosen].clip(-limit, limit).astype(np.float32)
            features, cuts, values = (part[0] for part in tree)
            _grow_tree(bins, chosen, gradients, tried, features, cuts, values, booster.importances)
            residuals -= _predict(bins, *tree)
        booster.importances /= booster.importances.sum() or 1.0
        return booster

    def predict(self, features: Floats) -> Floats:
        bins = _binned(filled(features, self.columns, self._fills), self._edges)
        return self._mean + _predict(bins, self._features, self._cuts, self._values)

    def to_fields(self) -> Written:
        return {
            "columns": self.columns,
            "fills": self._fills,
            "edges": self._edges,
            "mean": self._mean,
            "importances": self.importances,
            "features": self._features,
            "cuts": self._cuts,
            "values": self._values,
        }

    @classmethod
    def from_fields(cls, fields: Fields) -> Self:
        columns = fields.array("columns", None, dtype=np.int64)
        fills = fields.array("fills", len(columns), dtype=np.float32)
        edges = fields.array("edges", len(columns), N_BINS - 1, dtype=np.float32)
        booster = cls(columns, fills, edges, fields.get("mean", float), 0)
        booster.importances = fields.array("importances", len(columns))
        booster._features = fields.array("features", None, N_LEAVES, dtype=np.uint16)
        booster._cuts = fields.array("cuts", *booster._features.shape, dtype=np.uint8)
        booster._values = fields.array("values", *booster._features.shape, dtype=np.float32)
        if (booster._features >= len(columns)).any():
            raise ValueError("a tree splits on no feature")
        return booster


@compiled
def _binned(X: np.ndarray, edges: np.ndarray) -> np.ndarray:
    """How many of its column's edges each value is above, with a row for each column."""
    bins = np.empty((X.shape[1], len(X)), np.uint8)
    for j in range(X.shape[1]):
        for i in range(len(X)):
            count = 0
            for k in range(N_BINS - 1):
                count += X[i, j] > edges[j, k]
            bins[j, i] = count
    return bins


@compiled
def _predict(
    bins: np.ndarray, features: np.ndarray, cuts: np.ndarray, values: np.ndarray
) -> Floats:
    """Level by level for all rows, so that no row waits for its own last step."""
    sums, nodes = np.zeros(bins.shape[1]), np.empty(bins.shape[1], np.uint32)
    for t in range(len(values)):
        for i in range(len(nodes)):
            nodes[i] = 1
        for _ in range(DEPTH):
            for i in range(len(nodes)):
                k = nodes[i]
                nodes[i] = 2 * k + (bins[features[t, k], i] > cuts[t, k])
        for i in range(len(nodes)):
            sums[i] += values[t, nodes[i] - N_LEAVES]
    return sums


@compiled
def _grow_tree(
    bins: np.ndarray,
    rows: Integers,
    gradients: np.ndarray,
    tried: Integers,
    features: np.ndarray,
    cuts: np.ndarray,
    values: np.ndarray,
    gains: Floats,
) -> None:
    """Fit one tree to the gradients of these rows, trying at each level the columns in `tried`."""
    nodes = np.zeros(len(rows), np.uint16)  # Counted from the first of the level.
    for level in range(DEPTH + 1):
        width = 1 << level
        sums, counts, best = np.zeros(width), np.zeros(width), np.zeros(width)
        for i in range(len(rows)):
            sums[nodes[i]] += gradients[i]
            counts[nodes[i]] += 1
        if level == DEPTH:
            for k in range(width):
                values[k] = RATE * sums[k] / (counts[k] + LEAF)
            break
        for j in tried[level]:
            histograms = np.zeros((width, N_BINS, 2), np.float32)
            for i in range(len(rows)):
                k, b = nodes[i], bins[j, np.uint64(rows[i])]
                histograms[k, b, 0] += gradients[i]
                histograms[k, b, 1] += np.float32(1)
            for k in range(width):
                total, n, left, n_left = sums[k], counts[k], 0.0, 0.0
                for b in range(N_BINS - 1 if n >= 2 * LEAF else 0):
                    left, n_left = left + histograms[k, b, 0], n_left + histograms[k, b, 1]
                    if LEAF <= n_left <= n - LEAF and histograms[k, b, 1]:
                        gain = left**2 / (n_left + LEAF) + (total - left) ** 2 / (n - n_left + LEAF)
                        gain -= total**2 / (n + LEAF)
                        if gain > best[k]:
                            best[k], features[width + k], cuts[width + k] = gain, j, b
        for k in range(width):
            gains[features[width + k]] += best[k]
        for i in range(len(rows)):
            k = width + nodes[i]
            nodes[i] = 2 * nodes[i] + (bins[features[k], rows[i]] > cuts[k])
