"""The panel: from a batch of rows to their forecasts, and from their labels back to every part.

rows -> queries -> experts -> calibration -> mixture -> intervals -> forecasts
forecasts and labels -> accounts, mixture, histories, experts
"""

import copy
from collections.abc import Hashable, Mapping, Sequence
from dataclasses import replace
from typing import Any, Self

import numpy as np

from streamcp._fields import Fields, Written
from streamcp._numerics.arrays import Floats, Integers
from streamcp.data.bounds import LabelRange
from streamcp.data.roles import Roles
from streamcp.data.rows import Rows, objects
from streamcp.data.times import DAY
from streamcp.forecasting.expert import Context
from streamcp.forecasting.experts.outside import as_panel_expert, ask_for_batch
from streamcp.forecasting.experts.regression import Regression
from streamcp.forecasting.forecaster import MixingForecaster
from streamcp.forecasting.mixture import N_BUCKETS, horizon_buckets
from streamcp.forecasting.panel.forecasts import ISSUED, Forecasts, OpenForecasts, pack, unpack
from streamcp.forecasting.panel.histories import MAX_SERIES, Histories
from streamcp.forecasting.panel.queries import Queries
from streamcp.forecasting.panel.units import Units
from streamcp.forecasting.rounds import PendingRound
from streamcp.uncertainty import Prediction
from streamcp.uncertainty.accounts import Accounts, Keys
from streamcp.uncertainty.distributions import LEVELS
from streamcp.uncertainty.errors import MAX_ERROR
from streamcp.uncertainty.recalibration import COMMON_SCORES, as_curves

_CENTRAL = LEVELS.searchsorted([0.15, 0.85])
_ERRORS_IN_CENTRAL = 2.6  # How many mean absolute errors lie between those levels of a normal law.


class Panel(MixingForecaster):
    """Forecasts many series with one set of experts, which are mixed in each series' own units.

    `forecast` and `learn` do the work, a whole batch in each call. The methods of a `Forecaster`
    play a single round as a batch of one.
    """

    stack: Regression

    def __init__(
        self,
        bounds: LabelRange,
        level: float,
        accounts: Accounts,
        regression: Regression,
        n_outside: int,
        max_series: int = MAX_SERIES,
    ) -> None:
        super().__init__(bounds, level, accounts, regression, n_outside, N_BUCKETS)
        self.histories = Histories(bounds, max_series)

    @property
    def roles(self) -> Roles:
        return self.stack.roles

    def seat(self, experts: Mapping[str, Any]) -> None:
        super().seat({name: as_panel_expert(name, expert) for name, expert in experts.items()})

    def new_table(self, capacity: int) -> OpenForecasts:
        return OpenForecasts(capacity, self.roles)

    def forecast(
        self, rows: Rows, contexts: Sequence[Context] | None = None, *, is_issued: bool = True
    ) -> Forecasts:
        """It changes nothing. An expert that takes one row at a time needs the contexts."""
        queries = self._queries(rows, contexts, np.ones(len(rows)))
        queries.is_issued, units = is_issued, queries.units
        own, own_memos = self.stack.forecast(queries)
        experts, memos = self._within_bounds(units.measure(own), units), {0: own_memos}
        for position, (name, expert) in enumerate(self.outside.items(), 1):
            quantiles, memo = ask_for_batch(name, expert, queries)
            scales = np.diff(experts[:, 0, _CENTRAL])[:, 0] / _ERRORS_IN_CENTRAL
            curves = as_curves(units.measure(quantiles.clip(*self._bounds)), COMMON_SCORES, scales)
            experts = np.concatenate([experts, curves[:, np.newaxis]], axis=1)
            memos |= {} if memo is None else {position: memo}

        buckets = horizon_buckets(queries.horizons)
        mixed = self._mixture.quantiles(self._calibrated(experts, units), buckets)
        debts, counts = self.accounts.standing_many(self._keys(rows), len(rows))
        predictions = self._predictions(units.labels(mixed), debts, copy.copy(self._discrete))
        issued = np.empty(len(rows), ISSUED)
        issued["origin"], issued["is_new"] = queries.origins, queries.codes < 0
        issued["low"], issued["span"] = units.low, units.span
        issued["forecast"] = predictions.forecast
        issued["lower"], issued["upper"] = predictions.interval().T
        return Forecasts(rows, issued, counts, pack(experts), memos, predictions)

    def learn(
        self,
        forecasts: Forecasts,
        labels: Floats,
        weights: Floats,
        contexts: Sequence[Context] | None = None,
    ) -> None:
        """Judge each label against its forecast, and learn from those that have any weight."""
        rows, issued = forecasts.rows, forecasts.issued
        queries = self._queries(rows, contexts, weights, issued)
        for position, expert in enumerate(self.outside.values(), 1):
            if hasattr(expert, "learn"):  # They go first, since only another's code may raise.
                expert.learn(queries, forecasts.memos.get(position), labels)
        misses = labels < issued["lower"], labels > issued["upper"]
        self.accounts.settle_many(self._keys(rows), *misses, self._rate, forecasts.counts)
        for label in labels.tolist() if self._discrete.is_counting else ():
            self._discrete.learn(label)

        if not (is_taught := weights > 0).all():
            forecasts, queries, labels = forecasts[is_taught], queries[is_taught], labels[is_taught]
        if len(labels):
            self._n_taught += len(labels)
            self._weigh(forecasts, queries, labels)
            self._teach(forecasts, queries, labels)

    def alarm_scores(self, forecasts: Forecasts, labels: Floats) -> tuple[Floats, float]:
        """The size of each error in its series' units, and the resolution at which to rank it."""
        issued = forecasts.issued
        units = Units(self._bounds, issued["low"], issued["span"])
        with np.errstate(over="ignore"):
            sizes = np.abs(units.measure(labels) - units.measure(issued["forecast"]))
        return np.fmin(sizes, MAX_ERROR), self.stack.linear.errors.resolution

    def rows_of(self, contexts: Sequence[Context]) -> Rows:
        return Rows.of([c.row for c in contexts], [c.cells for c in contexts], self.roles)

    def predict(self, context: Context, opening: bool) -> PendingRound:
        return self.predict_many([context], opening)[0]

    def predict_many(self, contexts: Sequence[Context], opening: bool) -> list[PendingRound]:
        forecasts = self.forecast(self.rows_of(contexts), contexts, is_issued=opening)
        return [forecasts.pending(i, context) for i, context in enumerate(contexts)]

    def update(self, issued: PendingRound, context: Context, label: float) -> None:
        self.learn(issued.memo, np.array([label]), np.array([context.weight]), [context])

    def alarm_score(self, issued: PendingRound, label: float) -> tuple[float, float]:
        sizes, resolution = self.alarm_scores(issued.memo, np.array([label]))
        return sizes.item(), resolution

    def distributions(self, issued: list[PendingRound]) -> list[Prediction]:
        return [p.memo.predictions.with_ends(0, p.lower, p.upper) for p in issued]

    def to_fields(self) -> Written:
        return super().to_fields() | {"histories": self.histories}

    @classmethod
    def from_fields(cls, fields: Fields) -> Self:
        panel = super().from_fields(fields)
        panel.stack = fields.get("stack", Regression)
        panel.histories = fields.get("histories", Histories)
        return panel

    def _queries(
        self,
        rows: Rows,
        contexts: Sequence[Context] | None,
        weights: Floats,
        issued: np.ndarray | None = None,
    ) -> Queries:
        """As they are now or, given what was issued for them, as they were then."""
        histories, codes = self.histories, self.histories.codes(rows.series)
        if issued is None:
            origins, units = self._origins(rows, codes), histories.units(codes)
        else:
            origins = issued["origin"].copy()
            units = Units(self._bounds, issued["low"], issued["span"])
        return Queries(
            rows,
            self._times(rows, origins),
            origins,
            self._encoder.encode_many(rows),
            self._encoder.columns,
            weights,
            histories,
            codes,
            units,
            np.full(len(rows), None) if contexts is None else objects(contexts),
        )

    def _origins(self, rows: Rows, codes: Integers) -> Floats:
        has_clock = self.roles.time is not None
        return self.histories.origins(codes, np.where(has_clock, rows.times, np.inf))

    def _times(self, rows: Rows, origins: Floats) -> Floats:
        return np.nan_to_num(origins + DAY) if self.roles.time is None else rows.times

    def _keys(self, rows: Rows) -> Keys:
        columns: dict[Hashable, np.ndarray] = {
            self.roles.group_by: rows.groups,
            self.roles.series: rows.series,
        }
        return {feature: columns[feature].tolist() for feature in self.accounts.groups}

    def _within_bounds(self, quantiles: Floats, units: Units) -> Floats:
        limits = units.measure(np.array([[*self._bounds]]))[:, np.newaxis]
        return np.minimum(np.maximum(quantiles, limits[..., :1]), limits[..., 1:])

    def _calibrated(self, experts: Floats, units: Units) -> Floats:
        """The same, with each outside expert's curve read where its labels have fallen."""
        if not self._recalibrations:
            return experts
        calibrated = experts.copy()
        for k, recalibration in enumerate(self._recalibrations, len(self.stack.names)):
            calibrated[:, k] = recalibration.quantiles(experts[:, k])
        return self._within_bounds(calibrated, units)

    def _weigh(self, forecasts: Forecasts, queries: Queries, labels: Floats) -> None:
        """A forecast in borrowed units says little of the experts, so it is left out."""
        packed = forecasts.quantiles
        if (is_new := forecasts.issued["is_new"]).any():
            packed, queries, labels = packed[~is_new], queries[~is_new], labels[~is_new]
        experts, values = unpack(packed), queries.units.measure(self._discrete.stretches(labels))
        calibrated = self._calibrated(experts, queries.units)
        buckets, delay = horizon_buckets(queries.horizons), self.accounts.overall.usual_delay
        self._mixture.update(calibrated, buckets, values, queries.weights, delay)
        for k, recalibration in enumerate(self._recalibrations, len(self.stack.names)):
            recalibration.update(experts[:, k], values[:, 1])

    def _teach(self, forecasts: Forecasts, queries: Queries, labels: Floats) -> None:
        """Add the observations to the histories, and let the regression learn from them."""
        rows, histories, encoder = queries.rows, self.histories, self._encoder
        if (is_new := forecasts.issued["is_new"]).any():  # Its series may have a past by now.
            origins = np.where(is_new, self._origins(rows, queries.codes), queries.origins)
            queries = replace(queries, origins=origins, times=self._times(rows, origins))
        if encoder.learn_many(rows):
            queries = replace(queries, features=encoder.encode_many(rows), columns=encoder.columns)
            self.stack.widen(encoder.columns)
        places = histories.add(rows.series, rows.times, labels, self.stack.numbers(queries))
        queries.codes, memos = histories.codes(rows.series), forecasts.memos[0]

        # While a series is young, one label can change its size out of recognition. A forecast
        # from before such a change is made again in today's units, to be learned from.
        then, now = queries.units, histories.units(queries.codes)
        is_stale = is_new | (now.span >= 2 * then.span) | (2 * now.span <= then.span)
        if is_stale.any():
            low, span = np.where(is_stale, [now.low, now.span], [then.low, then.span])
            queries.units, memos = Units(self._bounds, low, span), memos.copy()
            memos[is_stale] = np.nan
        if (is_kept := places >= 0).all():
            self.stack.learn(queries, memos, labels, places, self.accounts.overall.usual_delay)
        elif is_kept.any():
            parts = queries[is_kept], memos[is_kept], labels[is_kept], places[is_kept]
            self.stack.learn(*parts, self.accounts.overall.usual_delay)
