"""The stack for rows that have no time and no series: the linear expert, then forests on it."""

import math
from collections.abc import Sequence
from typing import Any, Self

import numpy as np

from streamcp._fields import Fields, Written
from streamcp._numerics.arrays import Floats
from streamcp.data.bounds import LabelRange
from streamcp.data.encoder import Encoder
from streamcp.forecasting.expert import Context
from streamcp.forecasting.experts.linear import LinearExpert
from streamcp.forecasting.experts.linear.importance import PAST_LABELS, source_of
from streamcp.forecasting.experts.linear.scaled import ScaledLinear
from streamcp.forecasting.experts.trees.grove import Grove, Shape
from streamcp.forecasting.experts.trees.history import TrainingRows
from streamcp.forecasting.features.layout import Use
from streamcp.forecasting.stacks.stack import MAX_TREE_COLUMNS, Lesson, Stack, Staged
from streamcp.uncertainty.errors import ErrorModel
from streamcp.uncertainty.scale import TINY

CAPACITY = 4096
SHAPES = Shape(32, 3, 0.7), Shape(12, 8, 1.0)
# The features are these, and then each column with its change since the last labelled row.
N_FIXED = 3
FORECAST, LAST_LABEL, LAST_GAP = range(N_FIXED)


class RowStack(Stack):
    """The error forest learns the linear expert's errors over their scale."""

    _point = FORECAST

    def __init__(self, encoder: Encoder, linear: ScaledLinear, grove: Grove | None) -> None:
        super().__init__(encoder, linear, grove)
        self._last = np.full(1, np.nan)  # The label, and its row.
        self._layout.add([None], Use.LABEL_FOREST | Use.ERROR_FOREST)
        self._layout.add([PAST_LABELS], Use.LABEL_FOREST)
        self._layout.add([PAST_LABELS], Use.ERROR_FOREST)
        self._lay_out()

    @classmethod
    def new(cls, bounds: LabelRange, rate: float, forest: bool, seed: int) -> Self:
        linear = ScaledLinear(
            LinearExpert(bounds, memory=True, seed=seed), ErrorModel(bounds, rate)
        )
        return cls(
            Encoder(), linear, Grove(TrainingRows(CAPACITY, False), seed) if forest else None
        )

    def predict(self, contexts: Sequence[Context]) -> list[Staged]:
        return [self._predict(x) for x in self._encoded([context.cells for context in contexts])]

    def update(self, lessons: Sequence[Lesson], delay: float) -> None:
        encoder, grove = self._encoder, self._grove
        for staged, context, label in lessons:
            if context.weight and encoder.learn(context.cells):
                self.linear.widen(encoder.width)
                self._lay_out()
            packed, forecast = encoder.pack(context.cells), staged.features.item(FORECAST)
            self.linear.update(packed, staged.linear, forecast, label, context.weight, delay)
            if not (grove and context.weight):
                continue
            self._last = np.append(label, np.frombuffer(packed)[:MAX_TREE_COLUMNS])
            if grove.rows.admits(context.weight, 1):
                error = (label - forecast) / staged.scale if staged.scale > 1e9 * TINY else math.nan
                grove.rows.append(staged.features, (label, error))
                grove.grow_if_due(self._layout, SHAPES)

    def to_fields(self) -> Written:
        return super().to_fields() | {"last": self._last}

    @classmethod
    def from_fields(cls, fields: Fields) -> Self:
        linear, grove = fields.get("linear", ScaledLinear), fields.optional("grove", Grove)
        stack = cls(fields.get("encoder", Encoder), linear, grove)
        stack._last = fields.array("last", None)
        return stack

    def _predict(self, x: Floats) -> Staged:
        (forecast, _, _), memo = self.linear.predict(x.tobytes(), math.nan, 0.25, 0.0, 0.0)
        scale, linear = sum(self.linear.scales(memo)) / 2, self.linear.quantiles(memo, forecast)
        if not self._grove:
            return Staged(linear[np.newaxis], np.array([forecast]), memo, scale)
        x, last = x[:MAX_TREE_COLUMNS], self._last
        features = np.empty(N_FIXED + 2 * len(x))
        features[:N_FIXED] = forecast, last[0], last[0] - forecast
        features[N_FIXED::2], features[N_FIXED + 1 :: 2] = x, x - last[1:]
        ((labels, errors),) = self._grove.quantiles(features[np.newaxis])
        return Staged(np.array([linear, labels, forecast + scale * errors]), features, memo, scale)

    def _lay_out(self) -> None:
        for column in self._encoder.columns[(len(self._layout) - N_FIXED) // 2 :]:
            self._layout.add([source_of(column)], Use.LABEL_FOREST | Use.ERROR_FOREST)
            self._layout.add([source_of(column)], Use.ERROR_FOREST)

    def _linear_features(self) -> list[int]:
        return list(range(N_FIXED, len(self._layout), 2))

    def _makers(self, position: int) -> list[Any]:
        return [self.linear] if position == FORECAST else []
