"""The stack for rows that have no time and no series: the linear expert, then forests on it."""

import math
from collections.abc import Hashable
from typing import Any, NamedTuple, Self

import numpy as np

from streamcp._fields import Fields, Written
from streamcp._numerics.arrays import Floats
from streamcp._numerics.compiling import compiled
from streamcp.data.bounds import LabelRange
from streamcp.data.cells import source_of
from streamcp.forecasting.expert import Context
from streamcp.forecasting.experts.linear import LinearExpert
from streamcp.forecasting.experts.linear.importance import PAST_LABELS, feature_shares
from streamcp.forecasting.experts.linear.row_keys import RowKeys
from streamcp.forecasting.experts.linear.scaled import ScaledLinear
from streamcp.forecasting.experts.stack import Stack
from streamcp.forecasting.experts.trees.training_rows import TrainingRows
from streamcp.forecasting.experts.trees.trees import Shape, Trees
from streamcp.forecasting.features.layout import MAX_TREE_COLUMNS, Use
from streamcp.uncertainty.distributions import N_LEVELS
from streamcp.uncertainty.errors import ErrorModel
from streamcp.uncertainty.scale import TINY

CAPACITY = 4096
SHAPES = Shape(20, 2, 1.0), Shape(8, 8, 1.0)
# The features are these, and then each column with its change since the last labelled row.
# The row's number lets a leaf hold only recent rows, where the labels have drifted.
N_FIXED = 4
FORECAST, LAST_LABEL, LAST_GAP, ROW_NUMBER = range(N_FIXED)


class StackMemo(NamedTuple):
    """What the stack needs back with a label.

    Attributes:
        features: those of the trees.
        linear: the linear expert's memo.
        scale: the size of error that it expected.
    """

    features: Floats
    linear: Floats
    scale: float

    def to_fields(self) -> Written:
        return self._asdict()

    @classmethod
    def from_fields(cls, fields: Fields) -> "StackMemo":
        features = fields.array("features", None)
        linear = fields.array("linear", None)
        return cls(features, linear, fields.get("scale", float))


class RowStack(Stack):
    """The error forest learns the linear expert's errors over their scale."""

    _point = FORECAST

    def __init__(self, keys: RowKeys, linear: ScaledLinear, trees: Trees | None) -> None:
        super().__init__(linear, trees)
        self.keys = keys
        self._last = np.full(1, np.nan)  # The label, and its row.
        # The label forest does without the linear forecast, whose noise would blur a sharp pattern.
        self._layout.add([None], Use.ERROR_FOREST)
        self._layout.add([PAST_LABELS], Use.LABEL_FOREST)
        self._layout.add([PAST_LABELS], Use.ERROR_FOREST)
        self._layout.add([PAST_LABELS], Use.LABEL_FOREST | Use.ERROR_FOREST)
        self._lay_out()

    @classmethod
    def new(
        cls, bounds: LabelRange, rate: float, forest: bool, seed: int, capacity: int = CAPACITY
    ) -> Self:
        """`capacity` is how many of the latest rows the trees are grown from."""
        expert = LinearExpert(bounds, memory=True, seed=seed)
        trees = Trees(TrainingRows(capacity, False), seed) if forest else None
        return cls(RowKeys(), ScaledLinear(expert, ErrorModel(bounds, rate)), trees)

    def predict(self, context: Context) -> tuple[Floats, StackMemo]:
        """A row of quantiles for each of its experts. It fills in the context's features."""
        offset = self.keys.read(context)
        (forecast, _, _), memo = self.linear.predict(
            context.packed, offset, math.nan, 0.25, 0.0, 0.0
        )
        scale = sum(self.linear.scales(memo)) / 2
        linear = self.linear.quantiles(memo, forecast)
        if not self._trees:
            return linear[np.newaxis], StackMemo(np.array([forecast]), memo, scale)
        features = _tree_features(context.packed, self._last, forecast, self._trees.rows.n_offered)
        quantiles = _stacked(linear, self._trees.quantiles(features), forecast, scale)
        return quantiles, StackMemo(features[0], memo, scale)

    def update(self, context: Context, memo: StackMemo, label: float, delay: float) -> None:
        """Learn the label, and grow the trees again if that is due."""
        trees = self._trees
        offset = self.keys.admit(context, self)
        packed = context.packed
        forecast = memo.features.item(FORECAST)
        left = self.linear.update(
            packed, offset, memo.linear, forecast, label, context.weight, delay
        )
        if self.keys.sparse.is_in_use:
            self.keys.learn(context, left)
        if trees and context.weight:
            self._last = np.concatenate([[label], context.features[:MAX_TREE_COLUMNS]])
            error = (label - forecast) / memo.scale if memo.scale > 1e9 * TINY else math.nan
            trees.rows.append(memo.features, (label, error), context.weight)
            trees.grow_if_due(self._layout, SHAPES)

    def widen(self, width: int) -> None:
        self.linear.widen(width)
        self._lay_out()

    def to_fields(self) -> Written:
        return super().to_fields() | {"keys": self.keys, "last": self._last}

    @classmethod
    def from_fields(cls, fields: Fields) -> Self:
        linear = fields.get("linear", ScaledLinear)
        trees = fields.optional("trees", Trees)
        stack = cls(fields.get("keys", RowKeys), linear, trees)
        stack._last = fields.array("last", None)
        return stack

    def _lay_out(self) -> None:
        for column in self.keys.encoder.columns[(len(self._layout) - N_FIXED) // 2 :]:
            self._layout.add([source_of(column)], Use.LABEL_FOREST | Use.ERROR_FOREST)
            self._layout.add([source_of(column)], Use.ERROR_FOREST)

    def _linear_shares(self) -> tuple[dict[Hashable, float], list[tuple[int, float]]]:
        return feature_shares(self.linear.expert, self.keys), []

    def _makers(self, position: int) -> list[Any]:
        return [self.linear] if position == FORECAST else []


@compiled
def _tree_features(packed: bytes, last: Floats, forecast: float, number: int) -> Floats:
    """One row of them, from the bytes of the columns and from the last label with its row."""
    x = np.frombuffer(packed, np.float64)
    width = min(len(x), MAX_TREE_COLUMNS)
    if len(last) != 1 + width:
        raise ValueError("the last row is not as wide as this one")
    features = np.empty((1, N_FIXED + 2 * width))
    features[0, FORECAST] = forecast
    features[0, LAST_LABEL] = last[0]
    features[0, LAST_GAP] = last[0] - forecast
    features[0, ROW_NUMBER] = number
    for j in range(width):
        features[0, N_FIXED + 2 * j] = x[j]
        features[0, N_FIXED + 2 * j + 1] = x[j] - last[1 + j]
    return features


@compiled
def _stacked(linear: Floats, forests: Floats, forecast: float, scale: float) -> Floats:
    """The three experts' quantiles, with those of the errors turned into labels."""
    quantiles = np.empty((3, N_LEVELS))
    for k in range(N_LEVELS):
        quantiles[0, k] = linear[k]
        quantiles[1, k] = forests[0, 0, k]
        quantiles[2, k] = forecast + scale * forests[0, 1, k]
    return quantiles
