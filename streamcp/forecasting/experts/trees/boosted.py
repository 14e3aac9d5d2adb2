"""Gradient boosting with Huber's loss, on complete trees over binned features.

It is our own because scikit-learn's quick booster has neither this loss nor a public form of its
trees, and its other booster is too slow to grow again and again.
"""

from typing import Self

import numpy as np

from streamcp._fields import Fields, Written
from streamcp._numerics.arrays import Floats, Integers
from streamcp._numerics.compiling import compiled, inlined
from streamcp.forecasting.experts.trees.training_rows import TrainingRows, filled

MIN_TREES, MAX_TREES, ROWS_PER_TREE = 120, 250, 200  # More rows can bear more trees.
DEPTH, RATE = 8, 0.08
LIFE = 3  # A tree's splits serve for this many growths.
ROW_SHARE, COLUMN_SHARE = 0.5, 0.45  # For each tree's splits, and for each of its levels.
FULL_SAMPLE, LEAST_SHARE = 8000, 0.25  # Past so many sampled rows, the share falls to this.
EDGE_SAMPLE = 4000  # The most rows that choose the bins.
LEAF = 30  # The least number of sampled rows in a leaf.
SHRINK = 15  # A leaf's value is shrunk as if it had this many more rows, of value 0.
N_BINS, N_LEAVES = 64, 2**DEPTH
# A gradient is packed with a count of 1 in one integer, so that one addition sums both.
COUNT_BITS, RESOLUTION = 24, 2**14


class Booster:
    """Node k sends a row to 2 k + 1 if its bin in the node's feature is above the cut, else to 2 k.

    Attributes:
        columns, importances: the features that it sees, and the share of its gain that each gave.
    """

    def __init__(
        self, columns: Integers, fills: np.ndarray, edges: np.ndarray, mean: float, n_trees: int
    ) -> None:
        self.columns = columns
        self._fills = fills
        self._edges = edges
        self._mean = mean
        self.importances = np.zeros(len(columns))
        self._features = np.zeros((n_trees, N_LEAVES), np.uint16)
        self._cuts = np.full((n_trees, N_LEAVES), N_BINS, np.uint8)
        self._values = np.zeros((n_trees, N_LEAVES), np.float32)

    @classmethod
    def grow(
        cls,
        rows: TrainingRows,
        columns: Integers,
        generator: np.random.Generator,
        last: "Booster | None" = None,
    ) -> Self | None:
        """For the first target. Most trees take their splits from the `last` booster, if given."""
        (columns, fills) = rows.varying(columns)
        targets = rows.targets[:, 0]
        if not len(columns):
            return None
        X = filled(rows.features, columns, fills)
        n = len(rows)
        sample = np.sort(X.take(generator.permutation(n)[:EDGE_SAMPLE], axis=1))
        edges = sample.take(np.arange(1, N_BINS) * sample.shape[1] // N_BINS, axis=1)
        n_trees = min(max(n // ROWS_PER_TREE, MIN_TREES), MAX_TREES)
        booster = cls(columns, fills, edges, targets.mean().item(), n_trees)
        heirs = booster._inherit(last) if last and np.array_equal(last.columns, columns) else []
        bins = _binned(X, edges)
        residuals = targets - booster._mean
        orders = np.tile(np.arange(len(columns)), (DEPTH, 1))
        n_tried = max(int(COLUMN_SHARE * len(columns)), 3)
        row_share = min(max(FULL_SAMPLE / n, LEAST_SHARE), ROW_SHARE)
        trees = zip(booster._features, booster._cuts, booster._values, strict=True)
        for t, tree in enumerate(trees):
            limit = 2 * np.abs(residuals).mean()
            if t not in heirs and limit > 0:
                chosen = np.flatnonzero(generator.random(n) < row_share)
                gradients = (residuals[chosen] / limit).clip(-1, 1) * RESOLUTION
                packed = (gradients.astype(np.int64) << COUNT_BITS) + 1
                tried = generator.permuted(orders, axis=1)[:, :n_tried].copy()
                gains = np.zeros(len(columns))
                _choose_splits(bins, chosen.astype(np.uint32), packed, tried, *tree[:2], gains)
                booster.importances += gains * limit**2
            _fit_leaves(bins, residuals, limit, *tree)
        booster.importances /= booster.importances.sum() or 1.0
        return booster

    def predict(self, features: Floats) -> Floats:
        """The forecast of the first target, for each row of features."""
        bins = _binned(filled(features, self.columns, self._fills), self._edges)
        forecasts = np.full(len(features), self._mean)
        _add_trees(bins, self._features, self._cuts, self._values, forecasts)
        return forecasts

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

    def _inherit(self, last: "Booster") -> list[int]:
        """Take over the splits of all but one tree in LIFE, and return the trees that have them.

        The trees move up by one place, so that the oldest drop out. A cut goes to the nearest edge.
        """
        n = min(len(self._cuts), len(last._cuts) - 1)
        heirs = np.flatnonzero(np.arange(1, n + 1) % LIFE)
        features = last._features[heirs + 1]
        cuts = last._cuts[heirs + 1]
        nearest = np.abs(last._edges[:, :, np.newaxis] - self._edges[:, np.newaxis]).argmin(axis=2)
        moved = nearest[features, np.minimum(cuts, N_BINS - 2)]
        self._features[heirs] = features
        self._cuts[heirs] = np.where(cuts < N_BINS - 1, moved, cuts)
        return heirs.tolist()


def _binned(X: np.ndarray, edges: np.ndarray) -> np.ndarray:
    """How many of its feature's edges each value is above. Both have a row for each feature."""
    bins = np.zeros(X.shape, np.uint8)
    _count_edges(X, edges, bins)
    return bins


@compiled
def _count_edges(X: np.ndarray, edges: np.ndarray, bins: np.ndarray) -> None:
    for j in range(len(X)):
        for k in range(N_BINS - 1):
            edge = edges[j, k]
            for i in range(X.shape[1]):
                bins[j, i] += X[j, i] > edge


@compiled
def _choose_splits(
    bins: np.ndarray,
    rows: np.ndarray,
    packed: Integers,
    tried: Integers,
    features: np.ndarray,
    cuts: np.ndarray,
    gains: Floats,
) -> None:
    """Split one tree on the gradients of these rows, trying at each level the features in `tried`.

    The rows of a node that is too small to split are dropped from `rows` and `packed`.
    """
    nodes = np.ones(len(rows), np.uint32)
    n = len(rows)
    totals = np.zeros(2 * N_LEAVES, np.int64)
    best = np.zeros(N_LEAVES)
    histograms = np.zeros((N_LEAVES, N_BINS), np.int64)
    for i in range(n):
        totals[1] += packed[i]
    for level in range(DEPTH):
        for j in tried[level]:
            column = bins[j]
            for i in range(n):
                histograms[nodes[i], column[rows[i]]] += packed[i]
            for k in range(1 << level, 2 << level):
                total = totals[k]
                left = 0
                unsplit = _score(totals[k])
                for b in range(N_BINS if _count(total) >= 2 * LEAF else 0):
                    left = left + histograms[k, b]
                    histograms[k, b] = 0
                    if LEAF <= _count(left) <= _count(total) - LEAF:
                        gain = _score(left) + _score(total - left) - unsplit
                        if gain > best[k]:
                            best[k] = gain
                            features[k] = j
                            cuts[k] = b
                            totals[2 * k] = left
                            totals[2 * k + 1] = total - left
        for k in range(1 << level, 2 << level):
            gains[features[k]] += best[k]
            if not best[k]:
                totals[2 * k] = totals[k]
        n_before = n
        n = 0
        for i in range(n_before):
            k = nodes[i]
            child = 2 * k + (bins[features[k], rows[i]] > cuts[k])
            nodes[n], rows[n], packed[n] = child, rows[i], packed[i]
            n += _count(totals[child]) >= 2 * LEAF


@inlined
def _count(packed: int) -> int:
    return packed & (2**COUNT_BITS - 1)


@inlined
def _score(packed: int) -> float:
    """By how much a leaf's value lowers the squared error of its gradients."""
    total = float(packed >> COUNT_BITS)
    return total * total / (_count(packed) + LEAF)


@inlined
def _leaves(bins: np.ndarray, features: np.ndarray, cuts: np.ndarray) -> np.ndarray:
    """Each row's leaf. All rows take a step in turn, so that none waits for its own last step."""
    nodes = np.ones(bins.shape[1], np.uint32)
    for _ in range(DEPTH):
        for i in range(len(nodes)):
            k = nodes[i]
            nodes[i] = (2 * k + (bins[features[k], i] > cuts[k])) & (N_LEAVES - 1)
    return nodes


@compiled
def _fit_leaves(
    bins: np.ndarray,
    residuals: Floats,
    limit: float,
    features: np.ndarray,
    cuts: np.ndarray,
    values: np.ndarray,
) -> None:
    """Fit a tree's values to all residuals, cut off at the limit, and subtract them."""
    leaves = _leaves(bins, features, cuts)
    sums = np.zeros(N_LEAVES)
    counts = np.zeros(N_LEAVES)
    for i in range(len(leaves)):
        sums[leaves[i]] += min(max(residuals[i], -limit), limit)
        counts[leaves[i]] += 1
    for k in range(N_LEAVES):
        values[k] = RATE * sums[k] / (counts[k] + SHRINK)
    for i in range(len(leaves)):
        residuals[i] -= values[leaves[i]]


@compiled
def _add_trees(
    bins: np.ndarray, features: np.ndarray, cuts: np.ndarray, values: np.ndarray, sums: Floats
) -> None:
    for t in range(len(values)):
        leaves = _leaves(bins, features[t], cuts[t])
        for i in range(len(leaves)):
            sums[i] += values[t, leaves[i]]
