"""The stack for rows that have a time or a series.

A booster without lags feeds the linear expert, and both feed a booster with lags. The label forest
builds on the first booster, so it too has no lags: they hurt where the features say it all. The
error forest learns the errors of the mean of the other two. All work in each series' own units.
"""

import math
from collections.abc import Hashable, Sequence
from typing import Any, NamedTuple, Self

import numpy as np

from streamcp._fields import Fields, Written
from streamcp._numerics.arrays import Floats
from streamcp.data.bounds import LabelRange
from streamcp.data.cells import Cells
from streamcp.data.encoder import Encoder
from streamcp.data.keys import plain_key
from streamcp.data.roles import moment_in
from streamcp.data.scaler import MAX_MAGNITUDE
from streamcp.forecasting.expert import Context
from streamcp.forecasting.experts.linear import LinearExpert
from streamcp.forecasting.experts.linear.importance import source_of
from streamcp.forecasting.experts.linear.scaled import ScaledLinear
from streamcp.forecasting.experts.trees.grove import Grove, Shape
from streamcp.forecasting.experts.trees.history import TrainingRows
from streamcp.forecasting.features.layout import Use
from streamcp.forecasting.series import Series, Units
from streamcp.forecasting.stacks.stack import Lesson, Stack, Staged
from streamcp.forecasting.stacks.timeline import GREATEST, LEAST, Timeline
from streamcp.uncertainty.distributions import LEVELS
from streamcp.uncertainty.errors import ErrorModel

CAPACITY = 80_000
REACH = -1.0, 3.0  # Of a quantile, in its series' units.
SHAPES = Shape(20, 10, 0.3), Shape(20, 10, 0.3)
# The first features: two stages' forecasts, the point forecast, and each booster's dissent.
N_STAGED = 5
WITHOUT_LAGS, LINEAR, POINT, BOOSTER_GAP, LAGS_GAP = range(N_STAGED)


class TimeRoles(NamedTuple):
    """The features that hold the time, the series and others' forecasts, if any do."""

    time: Hashable
    series: Hashable
    forecasts: list[Hashable]

    def key(self, context: Context) -> Hashable:
        return None if self.series is None else plain_key(context.row.get(self.series))


class AheadStack(Stack):
    _point = POINT

    def __init__(
        self,
        encoder: Encoder,
        linear: ScaledLinear,
        grove: Grove | None,
        roles: TimeRoles,
        bounds: LabelRange,
    ) -> None:
        super().__init__(encoder, linear, grove)
        self.roles, self._bounds, add = roles, bounds, self._layout.add
        # Counts and prices vary more as they grow, and their square roots much less so.
        self._is_rooted = bounds.low > -math.inf and bounds.high == math.inf
        add([None], Use.LINEAR | Use.BOOSTER | Use.LABEL_FOREST)
        add([None], Use.BOOSTER)
        add([None] * 3, Use.ERROR_FOREST)
        self._timeline = Timeline(self._layout, roles.time is not None, roles.series)
        self._lay_out()

    @classmethod
    def new(
        cls, bounds: LabelRange, rate: float, forest: bool, seed: int, roles: TimeRoles
    ) -> Self:
        reach = LabelRange(-math.inf, math.inf)
        # Changes since an anchor say little on their own, so all columns weigh about the same.
        expert = LinearExpert(reach, memory=False, seed=seed, least_relevance=1.0)
        linear = ScaledLinear(expert, ErrorModel(reach, rate))
        grove = Grove(TrainingRows(CAPACITY, True), seed) if forest else None
        stack = cls(Encoder(), linear, grove, roles, bounds)
        linear.widen(len(stack._for_linear))
        return stack

    def predict(self, contexts: Sequence[Context]) -> list[Staged]:
        has_clock, next_moment = self.roles.time is not None, self._timeline.next_moment
        moments = [
            moment_in(c.row, self.roles.time) if has_clock else next_moment(self.roles.key(c))
            for c in contexts
        ]
        return self._predict(contexts, np.array(moments))

    def update(self, lessons: Sequence[Lesson], delay: float) -> None:
        taught = [lesson for lesson in lessons if lesson.context.weight]
        if any([self._encoder.learn(self._cells(lesson.context)) for lesson in taught]):  # noqa: C419
            self._lay_out()
            self.linear.widen(len(self._for_linear))
        taught = self._refreshed(taught)
        timeline, grove = self._timeline, self._grove
        X = self._encoded([self._cells(lesson.context) for lesson in taught])
        for (staged, context, label), x in zip(
            taught, self._in_units(X, [t.staged.units for t in taught]), strict=True
        ):
            key, value = self.roles.key(context), self._rooted(label)
            moment = timeline.next_moment(key) if self.roles.time is None else staged.moment
            error = value - staged.units.back(staged.features[WITHOUT_LAGS])
            timeline.add(key, moment, value, math.nan if staged.is_new else error, x)

        for staged, context, label in taught:
            series = timeline.series.get(self.roles.key(context))
            if series is None:
                continue
            # While a series is young, one label can change its size out of recognition.
            has_kept_its_size = 0.5 < series.units.span / staged.units.span < 2
            units = staged.units if has_kept_its_size and not staged.is_new else series.units
            z = min(max(self.to_units(label, units), LEAST), GREATEST)
            features = np.append(
                staged.features, [np.nan] * (len(self._layout) - len(staged.features))
            )
            packed, forecast = features[self._for_linear].tobytes(), features.item(LINEAR)
            self.linear.update(packed, staged.linear, forecast, z, context.weight, delay)
            if grove and grove.rows.admits(context.weight, len(timeline.series)):
                grove.rows.append(features[: self._n_for_trees], (z, z - features[POINT]))
        if grove:
            grove.grow_if_due(self._layout, SHAPES)

    def to_units(self, labels: Any, units: Units) -> Any:
        return units.to(self._rooted(labels))

    def from_units(self, values: Floats, units: Units) -> Floats:
        values = units.back(values)
        return self._bounds.low + np.maximum(values, 0) ** 2 if self._is_rooted else values

    def to_fields(self) -> Written:
        series = list(self._timeline.series.items())
        return super().to_fields() | {
            "roles": self.roles._asdict(),
            "bounds": self._bounds,
            "series": series,
        }

    @classmethod
    def from_fields(cls, fields: Fields) -> Self:
        linear, grove = fields.get("linear", ScaledLinear), fields.optional("grove", Grove)
        roles, bounds = TimeRoles(**fields["roles"]), fields.get("bounds", LabelRange)
        stack = cls(fields.get("encoder", Encoder), linear, grove, roles, bounds)
        stack._timeline.restore(Fields({"series": dict(fields["series"])}).table("series", Series))
        return stack

    def _predict(self, contexts: Sequence[Context], moments: Floats) -> list[Staged]:
        keys, known = [self.roles.key(context) for context in contexts], self._timeline.series
        others = None if known.keys() >= set(keys) else self._timeline.other_units()
        borrowed = Units() if others is None else Units(*others[:, others.shape[1] // 2].tolist())
        units = [known[key].units if key in known else borrowed for key in keys]
        X = self._in_units(self._encoded([self._cells(context) for context in contexts]), units)
        features = self._timeline.describe(X, keys, moments)
        quantiles, memos = self._run_stages(features)

        staged = []
        for i, (key, moment) in enumerate(zip(keys, moments.tolist(), strict=True)):
            own = quantiles[i]
            if others is not None and key not in known:  # It may be as small or as large as any.
                lows, spans = others[:, (LEVELS * others.shape[1]).astype(int)]
                own = np.sort(borrowed.to(lows + spans * own))
            scale = sum(self.linear.scales(memos[i])) / 2
            staged.append(
                Staged(own, features[i].copy(), memos[i], scale, units[i], moment, key not in known)
            )
        return staged

    def _run_stages(self, features: Floats) -> tuple[Floats, list[Floats]]:
        """Fill in the stages' forecasts. Returns the experts' quantiles and the linear memos."""
        first, second = self._grove.boosters if self._grove else (None, None)
        if first:
            features[:, WITHOUT_LAGS] = first.predict(features)
        quantiles, memos = np.empty((len(features), len(self.names), len(LEVELS))), []
        for i, x in enumerate(features[:, self._for_linear]):
            (forecast, _, _), memo = self.linear.predict(x.tobytes(), math.nan, 0.25, 0.0, 0.0)
            features[i, LINEAR], quantiles[i, 0] = forecast, self.linear.quantiles(memo, forecast)
            memos.append(memo)
        linear = features[:, LINEAR]
        features[:, BOOSTER_GAP] = gap = second.predict(features) - linear if second else 0.0
        features[:, POINT] = linear + gap / 2
        features[:, LAGS_GAP] = features[:, WITHOUT_LAGS] - features[:, POINT]
        if self._grove:
            quantiles[:, 1:] = self._grove.quantiles(features)
            quantiles[:, 2] += features[:, POINT, np.newaxis]
        return quantiles.clip(*REACH), memos

    def _refreshed(self, lessons: list[Lesson]) -> list[Lesson]:
        """A round opened before its series had a label is forecast again, to be learned from."""
        new = [i for i, lesson in enumerate(lessons) if lesson.staged.is_new]
        if new:
            moments = np.array([lessons[i].staged.moment for i in new])
            if self.roles.time is None:
                moments[:] = [
                    self._timeline.next_moment(self.roles.key(lessons[i].context)) for i in new
                ]
            for i, staged in zip(
                new, self._predict([lessons[i].context for i in new], moments), strict=True
            ):
                lessons[i] = lessons[i]._replace(staged=staged)
        return lessons

    def _rooted(self, labels: Any) -> Any:
        if self._is_rooted:
            return np.sqrt(np.maximum(labels - self._bounds.low, 0))
        return np.minimum(np.maximum(labels, -MAX_MAGNITUDE), MAX_MAGNITUDE)

    def _in_units(self, X: Floats, units: list[Units]) -> Floats:
        """The encoded rows, with others' forecasts measured as the label is."""
        X = X.clip(-MAX_MAGNITUDE, MAX_MAGNITUDE)
        if self._forecasts and units:
            low, span = np.transpose(units)[..., np.newaxis]
            X[:, self._forecasts] = self.to_units(X[:, self._forecasts], Units(low, span))
        return X

    def _cells(self, context: Context) -> Cells:
        roles = self.roles[:2]
        return {key: value for key, value in context.cells.items() if source_of(key) not in roles}

    def _lay_out(self) -> None:
        columns, layout = self._encoder.columns, self._layout
        self._timeline.widen(columns)
        self._for_linear = layout.seen_by(Use.LINEAR)
        self._n_for_trees = layout.seen_by(Use.BOOSTER)[-1] + 1
        self._forecasts = [j for j, column in enumerate(columns) if column in self.roles.forecasts]

    def _linear_features(self) -> list[int]:
        return self._for_linear.tolist()

    def _makers(self, position: int) -> list[Any]:
        first, second = self._grove.boosters if self._grove else (None, None)
        makers: dict[int, list[Any]] = {
            WITHOUT_LAGS: [first],
            LINEAR: [self.linear],
            POINT: [self.linear, second],
        }
        return makers.get(position, [])
