"""Quantile forests: a row's distribution is that of the past rows that share its leaves."""

import math
from typing import Any, Self

import numpy as np

from streamcp._fields import Fields, Written, record_fields
from streamcp._numerics.arrays import Floats, Integers
from streamcp._numerics.compiling import compiled
from streamcp.forecasting.experts.trees.training_rows import TrainingRows, filled
from streamcp.uncertainty.distributions import LEVELS

LEAF_KEEPS = 32
# A tree is grown on a sample that leaves it this many rows a leaf. All rows then drop into it.
MIN_SAMPLE, SAMPLED_LEAF = 500, 3
BLOCK = 2048  # Rows are taken this many at a time, which bounds the memory.
# A node sends a row to `right` if its feature is above the threshold, and else to the next node. A
# leaf has 0 there.
NODE = np.dtype([("feature", np.int32), ("right", np.int32), ("threshold", np.float32)])


class Forest:
    """Extra trees as flat arrays. A later row drops into its leaves at once.

    Each leaf holds the targets of its latest LEAF_KEEPS rows, repeated if it has fewer. So all
    leaves weigh the same, and quantiles are found by sorting.

    Attributes:
        columns, importances: the features that it sees, and the share of its gain that each gave.
    """

    def __init__(
        self,
        columns: Integers,
        fills: np.ndarray,
        importances: Floats,
        roots: Integers,
        nodes: np.ndarray,
    ) -> None:
        self.columns, self.importances, self._fills = columns, importances, fills
        self._roots, self._nodes = roots, nodes
        is_leaf = nodes["right"] == 0
        self._leaf_numbers = (is_leaf.cumsum() - is_leaf).astype(np.uint32)
        self._counts, self._n_rows = np.zeros(is_leaf.sum(), np.int64), 0
        self._targets = np.full((len(self._counts), LEAF_KEEPS), np.nan)

    @classmethod
    def grow(
        cls,
        rows: TrainingRows,
        target: int,
        columns: Integers,
        shape: tuple[int, int, float],
        generator: np.random.Generator,
    ) -> Self | None:
        """`shape` is the number of trees, the least leaf, and the share of features to try."""
        import sklearn
        from sklearn.tree import ExtraTreeRegressor

        (columns, fills), is_known = rows.varying(columns), ~np.isnan(rows.targets[:, target])
        if not len(columns) or not is_known.any():
            return None
        known = generator.permutation(np.flatnonzero(is_known))
        X = filled(rows.features, columns, fills).T[known]
        splitting, n = _shape_of(rows.targets[known, target]), len(X)
        n_trees, leaf, share = shape
        n_sampled = min(max(n * SAMPLED_LEAF // leaf, MIN_SAMPLE), n)
        leaf = max(round(leaf * n_sampled / n), min(SAMPLED_LEAF, leaf))
        random, trees = np.random.RandomState(generator.integers(2**32)), []
        with sklearn.config_context(skip_parameter_validation=True):
            for t in range(n_trees):
                sample = np.arange(t * n_sampled, (t + 1) * n_sampled) % n
                tree = ExtraTreeRegressor(
                    min_samples_leaf=leaf, max_features=share, random_state=random
                )
                trees.append(tree.fit(X[sample], splitting[sample], check_input=False))
        roots = np.cumsum([0] + [tree.tree_.node_count for tree in trees])
        nodes = np.concatenate(
            [_flat(tree.tree_, root) for tree, root in zip(trees, roots, strict=False)]
        )
        importances = np.mean([tree.feature_importances_ for tree in trees], axis=0)
        return cls(columns, fills, importances, roots[:-1], nodes)

    def quantiles(self, features: Floats, rows: TrainingRows, target: int) -> Floats:
        """At LEVELS, for each row of features; NaN for one whose leaves are empty."""
        self._catch_up(rows, target)
        quantiles = np.empty((len(features), len(LEVELS)))
        for start in range(0, len(features), BLOCK):
            leaves = self.leaves(features[start : start + BLOCK]).T
            values = self._targets.take(leaves, axis=0).reshape(len(leaves), -1)
            values.sort()  # The NaN of empty leaves goes last.
            sizes = LEAF_KEEPS * (self._counts.take(leaves) > 0).sum(axis=1, keepdims=True)
            places = (LEVELS * sizes).astype(int)
            quantiles[start : start + BLOCK] = values[np.arange(len(leaves))[:, np.newaxis], places]
        return quantiles

    def leaves(self, features: np.ndarray) -> np.ndarray:
        """Each row's leaf in each tree, with shape (trees, rows). Leaves count up from 0."""
        leaves = np.empty((len(self._roots), len(features)), np.uint32)
        _descend(self._roots, self._nodes, filled(features, self.columns, self._fills), leaves)
        return self._leaf_numbers.take(leaves)

    def to_fields(self) -> Written:
        """The leaves' targets are not saved, since they follow from the training rows."""
        return {
            "columns": self.columns,
            "fills": self._fills,
            "importances": self.importances,
            "roots": self._roots,
            "nodes": record_fields(self._nodes),
        }

    @classmethod
    def from_fields(cls, fields: Fields) -> Self:
        columns, roots = (fields.array(name, None, dtype=np.int64) for name in ("columns", "roots"))
        nodes, n = fields.records("nodes", NODE), len(columns)
        right, feature = nodes["right"], nodes["feature"]
        leads_on = (right == 0) | ((right > np.arange(len(nodes))) & (right < len(nodes)))
        if (
            not (leads_on & (feature >= 0) & (feature < n)).all()
            or not np.isin(roots, range(len(nodes))).all()
        ):
            raise ValueError("a tree leads nowhere")
        fills = fields.array("fills", n, dtype=np.float32)
        return cls(columns, fills, fields.array("importances", n), roots, nodes)

    def _catch_up(self, rows: TrainingRows, target: int) -> None:
        """Drop the rows that have come since into their leaves."""
        if starts := range(self._n_rows, len(rows), BLOCK):
            leaves = np.hstack([self.leaves(rows.features[i : i + BLOCK]) for i in starts])
            _enter(leaves, rows.targets[starts.start :, target].copy(), self._counts, self._targets)
            self._n_rows = len(rows)


def _shape_of(values: Floats) -> Floats:
    """Three cosines of the rank. Trees that split on them part whole distributions."""
    ordered, k = np.sort(values), np.arange(1, 4)
    ranks = (ordered.searchsorted(values) + ordered.searchsorted(values, "right")) / 2 / len(values)
    return np.cos(np.pi * ranks[:, np.newaxis] * k) / k


def _flat(tree: Any, root: int) -> np.ndarray:
    nodes, is_inner = np.zeros(tree.node_count, NODE), tree.children_left >= 0
    if (tree.children_left != np.arange(1, len(nodes) + 1))[is_inner].any():
        raise RuntimeError("scikit-learn no longer numbers the nodes of a tree depth first")
    nodes["feature"], nodes["right"] = (
        is_inner * tree.feature,
        is_inner * (root + tree.children_right),
    )
    # A single float is above a threshold exactly if it is above the threshold rounded down.
    nearest = tree.threshold.astype(np.float32)
    below = np.nextafter(nearest, np.float32(-np.inf))
    nodes["threshold"] = np.where(nearest > tree.threshold, below, nearest)
    return nodes


@compiled
def _descend(roots: Integers, nodes: np.ndarray, X: np.ndarray, leaves: np.ndarray) -> None:
    """All rows take a step in turn, without a branch, so that none waits for its own last step."""
    moving = np.empty(X.shape[1], np.uint32)
    for t in range(len(roots)):
        for i in range(len(moving)):
            moving[i], leaves[t, i] = i, roots[t]
        n_moving = len(moving)
        while n_moving:
            n_inner = 0
            for m in range(n_moving):
                i = moving[m]
                k = leaves[t, i]
                node = nodes[k]
                is_inner = node["right"] != 0
                is_above = X[np.uint32(node["feature"]), i] > node["threshold"]
                leaves[t, i] = k + is_inner * (1 + is_above * (node["right"] - k - 1))
                moving[np.uint32(n_inner)] = i
                n_inner += is_inner
            n_moving = n_inner


@compiled
def _enter(leaves: np.ndarray, targets: Floats, counts: Integers, kept: Floats) -> None:
    """A target takes its leaf's next place, or the oldest. Spare places repeat the latest first."""
    is_changed = np.zeros(len(counts), np.bool_)
    for t in range(len(leaves)):
        for i in range(len(targets)):
            if not math.isnan(targets[i]):
                leaf = leaves[t, i]
                kept[leaf, counts[leaf] % LEAF_KEEPS], is_changed[leaf] = targets[i], True
                counts[leaf] += 1
        for leaf in leaves[t]:
            source = latest = counts[leaf] - 1
            for k in range(latest + 1, LEAF_KEEPS if is_changed[leaf] else 0):
                kept[leaf, np.uint32(k)] = kept[leaf, np.uint32(source)]
                source = source - 1 if source else latest
            is_changed[leaf] = False
