"""The stack for rows that have no time and no series: the linear expert, then forests on it."""

import math
from typing import Any, NamedTuple, Self

import numpy as np

from streamcp._fields import Fields, Written
from streamcp._numerics.arrays import Floats
from streamcp.data.bounds import LabelRange
from streamcp.data.cells import source_of
from streamcp.data.encoder import Encoder
from streamcp.forecasting.expert import Context
from streamcp.forecasting.experts.linear import LinearExpert
from streamcp.forecasting.experts.linear.importance import PAST_LABELS
from streamcp.forecasting.experts.linear.scaled import ScaledLinear
from streamcp.forecasting.experts.stack import Stack
from streamcp.forecasting.experts.trees.training_rows import TrainingRows
from streamcp.forecasting.experts.trees.trees import Shape, Trees
from streamcp.forecasting.features.layout import MAX_TREE_COLUMNS, Use
from streamcp.uncertainty.errors import ErrorModel
from streamcp.uncertainty.scale import TINY

CAPACITY = 4096
SHAPES = Shape(32, 3, 0.7), Shape(12, 8, 1.0)
# The features are these, and then each column with its change since the last labelled row.
N_FIXED = 3
FORECAST, LAST_LABEL, LAST_GAP = range(N_FIXED)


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
        features, linear = fields.array("features", None), fields.array("linear", None)
        return cls(features, linear, fields.get("scale", float))


class RowStack(Stack):
    """The error forest learns the linear expert's errors over their scale."""

    _point = FORECAST

    def __init__(self, encoder: Encoder, linear: ScaledLinear, trees: Trees | None) -> None:
        super().__init__(linear, trees)
        self.encoder = encoder
        self._last = np.full(1, np.nan)  # The label, and its row.
        self._layout.add([None], Use.LABEL_FOREST | Use.ERROR_FOREST)
        self._layout.add([PAST_LABELS], Use.LABEL_FOREST)
        self._layout.add([PAST_LABELS], Use.ERROR_FOREST)
        self._lay_out()

    @classmethod
    def new(
        cls, bounds: LabelRange, rate: float, forest: bool, seed: int, capacity: int = CAPACITY
    ) -> Self:
        """`capacity` is how many of the latest rows the trees are grown from."""
        expert = LinearExpert(bounds, memory=True, seed=seed)
        trees = Trees(TrainingRows(capacity, False), seed) if forest else None
        return cls(Encoder(), ScaledLinear(expert, ErrorModel(bounds, rate)), trees)

    def predict(self, context: Context) -> tuple[Floats, StackMemo]:
        """A row of quantiles for each of its experts. It fills in the context's features."""
        context.packed = self.encoder.pack(context.cells)
        (forecast, _, _), memo = self.linear.predict(context.packed, math.nan, 0.25, 0.0, 0.0)
        scale, linear = sum(self.linear.scales(memo)) / 2, self.linear.quantiles(memo, forecast)
        if not self._trees:
            return linear[np.newaxis], StackMemo(np.array([forecast]), memo, scale)
        x, last = context.features[:MAX_TREE_COLUMNS], self._last
        features = np.empty(N_FIXED + 2 * len(x))
        features[:N_FIXED] = forecast, last[0], last[0] - forecast
        features[N_FIXED::2], features[N_FIXED + 1 :: 2] = x, x - last[1:]
        ((labels, errors),) = self._trees.quantiles(features[np.newaxis])
        return np.array([linear, labels, forecast + scale * errors]), StackMemo(
            features, memo, scale
        )

    def update(self, context: Context, memo: StackMemo, label: float, delay: float) -> None:
        """Learn the label, and grow the trees again if that is due."""
        encoder, trees = self.encoder, self._trees
        if context.weight and encoder.learn(context.cells):
            self.linear.widen(encoder.width)
            self._lay_out()
        packed, forecast = encoder.pack(context.cells), memo.features.item(FORECAST)
        self.linear.update(packed, memo.linear, forecast, label, context.weight, delay)
        if trees and context.weight:
            self._last = np.append(label, np.frombuffer(packed)[:MAX_TREE_COLUMNS])
            error = (label - forecast) / memo.scale if memo.scale > 1e9 * TINY else math.nan
            targets, weights = np.array([[label, error]]), np.array([context.weight])
            trees.rows.extend(memo.features[np.newaxis], targets, weights, 1)
            trees.grow_if_due(self._layout, SHAPES)

    def to_fields(self) -> Written:
        return super().to_fields() | {"encoder": self.encoder, "last": self._last}

    @classmethod
    def from_fields(cls, fields: Fields) -> Self:
        linear, trees = fields.get("linear", ScaledLinear), fields.optional("trees", Trees)
        stack = cls(fields.get("encoder", Encoder), linear, trees)
        stack._last = fields.array("last", None)
        return stack

    def _lay_out(self) -> None:
        for column in self.encoder.columns[(len(self._layout) - N_FIXED) // 2 :]:
            self._layout.add([source_of(column)], Use.LABEL_FOREST | Use.ERROR_FOREST)
            self._layout.add([source_of(column)], Use.ERROR_FOREST)

    def _linear_features(self) -> list[int]:
        return list(range(N_FIXED, len(self._layout), 2))

    def _makers(self, position: int) -> list[Any]:
        return [self.linear] if position == FORECAST else []
