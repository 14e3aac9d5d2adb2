"""Quantile forests: a row's distribution is that of the past rows that share its leaves."""

import math
from typing import Self

import numpy as np

from streamcp._fields import Fields, Written, record_fields
from streamcp._numerics.arrays import Floats, Integers
from streamcp._numerics.compiling import compiled, inlined
from streamcp.forecasting.experts.trees.growing import FEATURE, RIGHT, THRESHOLD, grow_trees
from streamcp.forecasting.experts.trees.training_rows import MAX_MAGNITUDE, TrainingRows, filled
from streamcp.uncertainty.distributions import LEVELS, N_LEVELS

LEAF_KEEPS, LINE = 32, 8
# A tree is grown on a sample that leaves it this many rows a leaf. All rows then drop into it.
MIN_SAMPLE, SAMPLED_LEAF = 500, 3
BLOCK = 256  # Rows are taken this many at a time, which keeps their values in the cache.
NODE = np.dtype([("feature", np.int32), ("right", np.int32), ("threshold", np.float32)])
_LINE = np.uint64(LINE)  # Unsigned, so that dividing by it is a shift.
# For a leaf with so many targets, which of them stands in each of its places.
_SOURCES = np.array(
    [
        [k if k < n else max(n - 1, 0) - k % max(n, 1) for k in range(LEAF_KEEPS)]
        for n in range(LEAF_KEEPS + 1)
    ],
    np.uint8,
)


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
        self.columns = columns
        self.importances = importances
        self._fills = fills
        self._roots = roots
        self._nodes = nodes
        # A leaf has its number in place of a feature.
        is_leaf = nodes[:, RIGHT] == 0
        nodes[is_leaf, FEATURE] = np.arange(is_leaf.sum())
        self._counts = np.zeros(is_leaf.sum(), np.int64)
        # Most leaves fill only their first line of the cache, so those lines lie together.
        self._targets = np.zeros((LEAF_KEEPS // LINE, len(self._counts), LINE))
        self._n_rows = 0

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
        columns, fills = rows.varying(columns)
        known = np.flatnonzero(~np.isnan(rows.targets[:, target]))
        if not len(columns) or not len(known):
            return None
        n = len(known)
        n_trees, leaf, share = shape
        n_sampled = min(max(n * SAMPLED_LEAF // leaf, MIN_SAMPLE), n)
        leaf = max(round(leaf * n_sampled / n), min(SAMPLED_LEAF, leaf))
        # The trees take their samples in turn from one order, each from a start of its own.
        starts = np.arange(n_trees) * n_sampled + generator.integers(n // 10 + 1, size=n_trees)
        order = generator.permutation(n)
        samples = order.take(starts[:, np.newaxis] + np.arange(n_sampled), mode="wrap")
        X = filled(rows.features, columns, fills).take(known, axis=1)
        splitting = _shape_of(rows.targets[known, target])
        n_tried = max(int(share * len(columns)), 1)
        roots, nodes, gains = grow_trees(X, splitting, samples, leaf, n_tried, generator)
        return cls(columns, fills, gains, roots, nodes)

    def write_quantiles(
        self, features: Floats, rows: TrainingRows, target: int, quantiles: Floats
    ) -> None:
        """Write each row's quantiles at LEVELS into the target's place on the middle axis.

        They are NaN for a row whose leaves are empty.
        """
        features = np.ascontiguousarray(features, np.float64)
        for start in range(0, len(features), BLOCK):
            values = _visit_leaves(
                self._roots,
                self._nodes,
                self.columns,
                self._fills,
                self._counts,
                self._targets,
                rows.table,
                rows.all_targets,
                target,
                self._n_rows,
                len(rows),
                features,
                start,
            )
            self._n_rows = len(rows)
            values.sort()
            _read_levels(values, quantiles, start, target)

    def to_fields(self) -> Written:
        """The leaves' targets are not saved, since they follow from the training rows."""
        nodes = self._nodes.copy()
        nodes[nodes[:, RIGHT] == 0, FEATURE] = 0
        return {
            "columns": self.columns,
            "fills": self._fills,
            "importances": self.importances,
            "roots": self._roots,
            "nodes": record_fields(nodes.view(NODE)[:, 0]),
        }

    @classmethod
    def from_fields(cls, fields: Fields) -> Self:
        columns, roots = (fields.array(name, None, dtype=np.int64) for name in ("columns", "roots"))
        nodes = fields.records("nodes", NODE)
        n = len(columns)
        right = nodes["right"]
        feature = nodes["feature"]
        leads_on = (right == 0) | ((right > np.arange(len(nodes))) & (right < len(nodes)))
        if (
            not (leads_on & (feature >= 0) & (feature < n)).all()
            or not len(roots)
            or (columns < 0).any()
            or not np.isin(roots, range(len(nodes))).all()
        ):
            raise ValueError("a tree leads nowhere")
        fills = fields.array("fills", n, dtype=np.float32)
        matrix = nodes.view(np.int32).reshape(len(nodes), 3)
        return cls(columns, fills, fields.array("importances", n), roots, matrix)


def _shape_of(values: Floats) -> Floats:
    """Three cosines of the rank. Trees that split on them part whole distributions."""
    ordered = np.sort(values)
    k = np.arange(1, 4)
    ranks = (ordered.searchsorted(values) + ordered.searchsorted(values, "right")) / 2 / len(values)
    return np.cos(np.pi * ranks[:, np.newaxis] * k) / k


@compiled
def _visit_leaves(
    roots: Integers,
    nodes: np.ndarray,
    columns: Integers,
    fills: np.ndarray,
    counts: Integers,
    kept: Floats,
    table: np.ndarray,
    targets: Floats,
    target: int,
    n_entered: int,
    n_rows: int,
    features: Floats,
    start: int,
) -> Floats:
    """Drop the table's new rows into their leaves, and give the leaves' values for a block of rows.

    A target takes its leaf's next place, or the oldest. Spare places repeat the latest first, and
    an empty leaf gives infinities.
    """
    thresholds = nodes.view(np.float32)
    x = np.empty(len(columns), np.float32)
    places = np.empty((2, len(roots)), np.uint32)
    values = np.empty((min(len(features) - start, BLOCK), len(roots) * LEAF_KEEPS))
    for i in range(n_entered - n_rows, len(values)):
        is_new = i < 0  # The new rows go first.
        if is_new and math.isnan(targets[n_rows + i, target]):
            continue
        for j in range(len(columns)):
            value = np.nan
            if columns[j] < (len(table) if is_new else features.shape[1]):
                value = table[columns[j], n_rows + i] if is_new else features[start + i, columns[j]]
            x[j] = fills[j] if math.isnan(value) else min(max(value, -MAX_MAGNITUDE), MAX_MAGNITUDE)
        _descend(roots, nodes, thresholds, x, places)
        for t in range(len(roots)):
            leaf = np.uint32(nodes[places[0, t], FEATURE])
            count = counts[leaf]
            if is_new:
                place = np.uint64(count) % np.uint64(LEAF_KEEPS)
                kept[place // _LINE, leaf, place % _LINE] = targets[n_rows + i, target]
                counts[leaf] = count + 1
                continue
            sources = _SOURCES[min(count, LEAF_KEEPS)]
            for k in range(LEAF_KEEPS):
                place = np.uint64(sources[k])
                value = kept[place // _LINE, leaf, place % _LINE] if count else np.inf
                values[np.uint64(i), np.uint64(t * LEAF_KEEPS + k)] = value
    return values


@inlined
def _descend(
    roots: Integers, nodes: np.ndarray, thresholds: np.ndarray, x: np.ndarray, places: np.ndarray
) -> None:
    """Write the row's last node in each tree to the first line of `places`.

    All trees take a step in turn, without a branch, so that none waits for its own last step. The
    second line lists those that are still moving.
    """
    for t in range(len(roots)):
        places[0, t] = roots[t]
        places[1, t] = t
    n_moving = len(roots)
    while n_moving:
        n_inner = 0
        for m in range(n_moving):
            tree = places[1, m]
            k = places[0, tree]
            is_inner = nodes[k, RIGHT] != 0
            is_above = x[np.uint32(nodes[k, FEATURE] * is_inner)] > thresholds[k, THRESHOLD]
            places[0, tree] = k + is_inner * (1 + is_above * (nodes[k, RIGHT] - k - 1))
            places[1, np.uint32(n_inner)] = tree
            n_inner += is_inner
        n_moving = n_inner


@compiled
def _read_levels(values: Floats, quantiles: Floats, start: int, place: int) -> None:
    """From rows of values in rising order, write the quantiles' rows from this one on."""
    for i in range(len(values)):
        size = values.shape[1]
        while size and values[i, size - 1] == np.inf:
            size -= LEAF_KEEPS
        for k in range(N_LEVELS):
            quantiles[start + i, place, k] = values[i, int(LEVELS[k] * size)] if size else np.nan
