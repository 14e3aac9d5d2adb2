"""Quantile forests: a row's distribution is that of the past rows that share its leaves."""

from typing import Any, Self

import numpy as np

from streamcp._fields import Fields, Written, record_fields
from streamcp._numerics.arrays import Floats, Integers, padded
from streamcp._numerics.compiling import compiled, inlined
from streamcp.forecasting.experts.trees.history import TrainingRows, filled
from streamcp.uncertainty.distributions import LEVELS, N_LEVELS

LEAF_KEEPS = 64
# A node sends a row to `right` if its feature is above the threshold, and else to the next node. A
# leaf has 0 there.
NODE = np.dtype([("feature", np.int32), ("right", np.int32), ("threshold", np.float32)])


class Forest:
    """Extra trees as flat arrays. A later row drops into its leaves at once.

    Each leaf is a linked list of training rows, the latest first, and weighs the same.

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
        self._latest = np.full(len(nodes), -1, np.int32)
        self._before, self._n_rows = np.zeros((0, len(roots)), np.int32), 0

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
        X = np.asfortranarray(filled(rows.features[is_known], columns, fills))
        splitting, (n_trees, leaf, share) = _shape_of(rows.targets[is_known, target]), shape
        random = np.random.RandomState(generator.integers(2**32))
        with sklearn.config_context(skip_parameter_validation=True):
            trees = [
                ExtraTreeRegressor(
                    min_samples_leaf=leaf, max_features=share, random_state=random
                ).fit(X, splitting, check_input=False)
                for _ in range(n_trees)
            ]
        roots = np.cumsum([0] + [tree.tree_.node_count for tree in trees])
        nodes = np.concatenate(
            [_flat(tree.tree_, root) for tree, root in zip(trees, roots, strict=False)]
        )
        importances = np.mean([tree.feature_importances_ for tree in trees], axis=0)
        return cls(columns, fills, importances, roots[:-1], nodes)

    def quantiles(self, features: Floats, rows: TrainingRows, target: int) -> Floats:
        """At LEVELS, for each row of features; NaN for one whose leaves are empty."""
        self._catch_up(rows, target)
        X, values = filled(features, self.columns, self._fills), rows.targets[:, target]
        quantiles, masses = np.full((len(X), N_LEVELS), np.nan), np.zeros(len(values))
        for i, x in enumerate(X):
            members, weights = _neighbours(
                self._roots, self._nodes, self._latest, self._before, x, masses
            )
            if len(members):
                found = values[members]
                order = found.argsort()
                mass = weights[order].cumsum()
                quantiles[i] = found[order[mass.searchsorted(LEVELS * mass[-1])]]
        return quantiles

    def to_fields(self) -> Written:
        """The leaves' lists are not saved, since they follow from the training rows."""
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
        start, n = self._n_rows, len(rows)
        if start < n:
            if n > len(self._before):
                self._before = padded(self._before, n + n // 3, len(self._roots))
            X = filled(rows.features[start:], self.columns, self._fills)
            is_known = ~np.isnan(rows.targets[start:, target])
            _drop(self._roots, self._nodes, self._latest, self._before, X, is_known, start)
            self._n_rows = n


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
    nodes["threshold"] = tree.threshold
    return nodes


@inlined
def _leaf(nodes: np.ndarray, node: int, x: np.ndarray) -> int:
    while nodes[node]["right"]:
        node = (
            nodes[node]["right"]
            if x[nodes[node]["feature"]] > nodes[node]["threshold"]
            else node + 1
        )
    return node


@compiled
def _drop(
    roots: Integers,
    nodes: np.ndarray,
    latest: np.ndarray,
    before: np.ndarray,
    X: np.ndarray,
    is_known: np.ndarray,
    start: int,
) -> None:
    for t, root in enumerate(roots):
        for i in range(len(X)):
            if is_known[i]:
                leaf = _leaf(nodes, root, X[i])
                before[start + i, t], latest[leaf] = latest[leaf], start + i


@compiled
def _neighbours(
    roots: Integers,
    nodes: np.ndarray,
    latest: np.ndarray,
    before: np.ndarray,
    x: np.ndarray,
    masses: Floats,
) -> tuple[Integers, Floats]:
    """The training rows that share a leaf with x, and their weights. `masses` is left at 0."""
    members, leaf, n = (
        np.empty(len(roots) * LEAF_KEEPS, np.int64),
        np.empty(LEAF_KEEPS, np.int64),
        0,
    )
    for t, root in enumerate(roots):
        i, size = latest[_leaf(nodes, root, x)], 0
        while i >= 0 and size < LEAF_KEEPS:
            leaf[size], i, size = i, before[i, t], size + 1
        for k in range(size):
            members[n] = leaf[k]
            n += masses[leaf[k]] == 0
            masses[leaf[k]] += 1 / size
    weights = np.empty(n)
    for k in range(n):
        weights[k], masses[members[k]] = masses[members[k]], 0.0
    return members[:n], weights
