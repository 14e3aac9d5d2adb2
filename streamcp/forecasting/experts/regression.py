"""The regression on features and lags, which is one of the panel's experts.

A booster without lags feeds the linear expert, and both feed a booster with lags. The label forest
builds on the first booster, so it too has no lags: they hurt where the features say it all. The
error forest learns the errors of the mean of the other two. All work in each series' own units, and
a later stage learns only from forecasts that the earlier ones made before they saw the label.
"""

import math
from collections.abc import Hashable
from typing import Any, Self

import numpy as np

from streamcp._fields import Fields, Written
from streamcp._numerics.arrays import Floats, Integers, widened
from streamcp.data.bounds import LabelRange
from streamcp.data.roles import Roles
from streamcp.data.scaler import MAX_MAGNITUDE
from streamcp.forecasting.experts.linear import LinearExpert
from streamcp.forecasting.experts.linear.importance import PAST_LABELS, linear_importances
from streamcp.forecasting.experts.linear.scaled import SHORT_MEMO, ScaledLinear
from streamcp.forecasting.experts.stack import Stack
from streamcp.forecasting.experts.trees.training_rows import TrainingRows
from streamcp.forecasting.experts.trees.trees import Shape, Trees
from streamcp.forecasting.features.description import GREATEST, LEAST, Description
from streamcp.forecasting.features.layout import Use
from streamcp.forecasting.panel.queries import Queries
from streamcp.forecasting.panel.summaries import RESIDUAL
from streamcp.forecasting.panel.units import Units
from streamcp.uncertainty.distributions import N_LEVELS
from streamcp.uncertainty.errors import ErrorModel

CAPACITY = 80_000
REACH = -1.0, 3.0  # The least and the greatest that a quantile may be, in its series' units.
SHAPES = Shape(20, 10, 0.3), Shape(20, 10, 0.3)
# The first features are three forecasts, and how far each booster's lies from the others'.
WITHOUT_LAGS, LINEAR, POINT, BOOSTER_GAP, LAGS_GAP = range(5)
# A memo is those three forecasts, the linear expert's own memo, and the window features.
_LINEAR_MEMO, _WINDOWS = slice(3, 3 + SHORT_MEMO), slice(3 + SHORT_MEMO, None)


class Regression(Stack):
    """It gives a row of quantiles for each of its `names`, which need no calibration."""

    _point = POINT

    def __init__(
        self,
        linear: ScaledLinear,
        trees: Trees | None,
        roles: Roles,
        columns: list[Hashable],
    ) -> None:
        super().__init__(linear, trees)
        self.roles = roles
        add = self._layout.add
        add([None], Use.LINEAR | Use.BOOSTER | Use.LABEL_FOREST)
        add([None], Use.BOOSTER)
        add([None] * 3, Use.ERROR_FOREST)
        self._description = Description(self._layout, roles)
        self._lay_out(columns)

    @classmethod
    def new(cls, roles: Roles, rate: float, forest: bool, seed: int) -> Self:
        reach = LabelRange(-math.inf, math.inf)
        # Changes since a lag say little on their own, so all columns weigh about the same.
        expert = LinearExpert(reach, memory=False, seed=seed, least_relevance=1.0)
        trees = Trees(TrainingRows(CAPACITY, True), seed) if forest else None
        regression = cls(ScaledLinear(expert, ErrorModel(reach, rate)), trees, roles, [])
        regression.widen([])
        return regression

    @property
    def has_trees(self) -> bool:
        return self._trees is not None

    def forecast(self, queries: Queries) -> tuple[Floats, np.ndarray]:
        quantiles, memos = self._run_stages(queries)
        # A series with no labels may be as small or large as any that is like it.
        if (is_new := queries.histories.is_empty(queries.codes)).any():
            (lows, spans) = queries.memory.lenders(queries.rows[is_new])
            borrowed = queries.units[is_new]
            lows = lows[:, np.newaxis]
            spans = spans[:, np.newaxis]
            spread = np.sort(lows + spans * quantiles[is_new])
            quantiles[is_new] = ((spread.T - borrowed.low) / borrowed.span).T
        return queries.units.labels(quantiles), memos

    def learn(
        self,
        queries: Queries,
        memos: np.ndarray,
        labels: Floats,
        places: Integers,
        delay: float,
    ) -> None:
        """A row with a memo of NaN is forecast again. Its residual goes to its place."""
        memos = widened(memos, (len(memos), _WINDOWS.start + self._description.n_windows))
        if (is_blank := np.isnan(memos[:, LINEAR])).any():
            memos[is_blank] = self._run_stages(queries[is_blank])[1]
        X = self._measured(queries.features, queries.units)
        features = self._description.of(queries, X, memos[:, _WINDOWS])
        features[:, :BOOSTER_GAP] = memos[:, :BOOSTER_GAP]
        _write_gaps(features)

        values = queries.units.measure(queries.without_holidays(labels)).clip(LEAST, GREATEST)
        residuals = (values - features[:, WITHOUT_LAGS]) * queries.units.span
        queries.histories.table[places, RESIDUAL] = residuals
        weights = queries.weights
        self.linear.update_many(
            features[:, self._for_linear], memos[:, _LINEAR_MEMO], values, weights, delay
        )
        if self._trees:
            targets = np.column_stack([values, values - features[:, POINT]])
            n_series = len(queries.histories)
            self._trees.rows.extend(features[:, : self._n_for_trees], targets, weights, n_series)
            self._trees.grow_if_due(self._layout, SHAPES)

    def widen(self, columns: list[Hashable]) -> None:
        """Take features with these columns from now on."""
        self._lay_out(columns)
        self.linear.widen(len(self._for_linear))

    def to_fields(self) -> Written:
        return super().to_fields() | {"roles": self.roles._asdict(), "columns": self._columns}

    @classmethod
    def from_fields(cls, fields: Fields) -> Self:
        linear = fields.get("linear", ScaledLinear)
        trees = fields.optional("trees", Trees)
        roles = Roles(**fields["roles"])
        columns = fields.get("columns", list)
        return cls(linear, trees, roles, columns)

    def _run_stages(self, queries: Queries) -> tuple[Floats, np.ndarray]:
        """The quantiles in the series' units, and the memos."""
        X = self._measured(queries.features, queries.units)
        windows = self._description.windows(queries, X)
        features = self._description.of(queries, X, windows)
        first, second = self._trees.boosters if self._trees else (None, None)
        if first:
            features[:, WITHOUT_LAGS] = first.predict(features)
        quantiles = np.empty((len(features), len(self.names), N_LEVELS))
        linear, quantiles[:, 0], linear_memos = self.linear.predict_many(
            features[:, self._for_linear]
        )
        features[:, LINEAR] = linear
        features[:, POINT] = (linear + second.predict(features)) / 2 if second else linear
        if self._trees:
            _write_gaps(features)
            quantiles[:, 1:] = self._trees.quantiles(features)
            quantiles[:, 2] += features[:, POINT, np.newaxis]
        memos = np.concatenate(
            [features[:, :BOOSTER_GAP], linear_memos, windows], 1, dtype=np.float32
        )
        return quantiles.clip(*REACH), memos

    def _measured(self, X: Floats, units: Units) -> Floats:
        """The encoded rows, with others' forecasts measured as the label is."""
        X = X.clip(-MAX_MAGNITUDE, MAX_MAGNITUDE)
        if self._forecasts:
            X[:, self._forecasts] = units.measure(X[:, self._forecasts])
        return X

    def _lay_out(self, columns: list[Hashable]) -> None:
        self._description.widen(columns)
        self._columns, self._for_linear = columns, self._layout.seen_by(Use.LINEAR)
        self._n_for_trees = self._layout.seen_by(Use.BOOSTER)[-1] + 1
        self._forecasts = [j for j, column in enumerate(columns) if column in self.roles.forecasts]

    def _linear_shares(self) -> tuple[dict[Hashable, float], list[tuple[int, float]]]:
        columns, of_labels = linear_importances(self.linear.expert)
        by_position = zip(self._for_linear.tolist(), columns.tolist(), strict=True)
        return {PAST_LABELS: of_labels}, list(by_position)

    def _makers(self, position: int) -> list[Any]:
        first, second = self._trees.boosters if self._trees else (None, None)
        makers: dict[int, list[Any]] = {
            WITHOUT_LAGS: [first],
            LINEAR: [self.linear],
            POINT: [self.linear, second],
        }
        return makers.get(position, [])


def _write_gaps(features: Floats) -> None:
    features[:, BOOSTER_GAP] = 2 * (features[:, POINT] - features[:, LINEAR])
    features[:, LAGS_GAP] = features[:, WITHOUT_LAGS] - features[:, POINT]
