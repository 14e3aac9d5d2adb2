"""The panel: from a batch of rows to their forecasts, and from their labels back to every part.

rows -> gate -> queries -> experts -> calibration -> mixture -> intervals -> forecasts
forecasts and labels -> accounts, mixture, memory, experts
"""

from collections import defaultdict
from collections.abc import Collection, Hashable, Mapping, Sequence
from dataclasses import replace
from itertools import compress
from typing import Any, Self

import numpy as np

from streamcp._fields import Fields, Written
from streamcp._numerics.arrays import Floats, Integers, factorised, widened
from streamcp.data.bounds import LabelRange
from streamcp.data.holidays import Source
from streamcp.data.roles import Roles
from streamcp.data.rows import Rows, objects
from streamcp.forecasting.expert import Context
from streamcp.forecasting.experts.effects.regression import Effects
from streamcp.forecasting.experts.linear.importance import PAST_LABELS
from streamcp.forecasting.experts.outside import as_panel_expert, ask_for_batch
from streamcp.forecasting.experts.pretrained import Pretrained
from streamcp.forecasting.experts.regression import Regression
from streamcp.forecasting.experts.team import NETWORK, Team
from streamcp.forecasting.forecaster import MixingForecaster
from streamcp.forecasting.mixture import N_BUCKETS, between_buckets, horizon_buckets
from streamcp.forecasting.panel.forecasts import (
    COARSE,
    FINE,
    ISSUED,
    Forecasts,
    OpenForecasts,
    pack,
    unpack,
)
from streamcp.forecasting.panel.histories import MAX_SERIES, Histories
from streamcp.forecasting.panel.memory import Memory
from streamcp.forecasting.panel.queries import Queries
from streamcp.forecasting.panel.summaries import LABEL, N_LEADING
from streamcp.forecasting.panel.units import Units
from streamcp.forecasting.rounds import PendingRound
from streamcp.uncertainty import Prediction
from streamcp.uncertainty.accounts import HORIZON, MAX_GROUPS, Accounts, Keys
from streamcp.uncertainty.distributions import LEVELS
from streamcp.uncertainty.errors import MAX_ERROR
from streamcp.uncertainty.knots import MEDIAN, on_bounds
from streamcp.uncertainty.quantile_accounts import MAX_QUANTILE, QuantileAccounts
from streamcp.uncertainty.recalibration import COMMON_SCORES, as_curves

# A mean of experts leans towards the middle of a series' range. So forecasts of each height within
# that range first answer Sceptics of their own.
N_HEIGHTS = 5
_CENTRAL = LEVELS.searchsorted([0.15, 0.85])
_LEAST_ERROR = 0.1
_ERRORS_IN_CENTRAL = 2.6  # How many mean absolute errors lie between those levels of a normal law.


class Panel(MixingForecaster):
    """Forecasts many series with one set of experts, weighed by their loss on each series' scale.

    `forecast` and `learn` do the work, a whole batch in each call. The methods of a `Forecaster`
    play a single round as a batch of one.
    """

    stack: Team

    def __init__(
        self,
        bounds: LabelRange,
        level: float,
        roles: Roles,
        team: Team,
        n_outside: int = 0,
        max_series: int = MAX_SERIES,
        holidays: Sequence[Source] = (),
    ) -> None:
        self.roles = roles
        caps = [(roles.group_by, MAX_GROUPS), (roles.series, max_series), (HORIZON, MAX_GROUPS)]
        super().__init__(bounds, level, Accounts(caps), team, n_outside, N_BUCKETS)
        self._leanings = QuantileAccounts(N_HEIGHTS)
        self.memory = Memory(Histories(bounds, max_series), Effects(holidays), roles.past)
        self.histories.is_dated = roles.time is not None

    @property
    def histories(self) -> Histories:
        return self.memory.histories

    def weights_by_horizon(self, horizons: Sequence[int]) -> dict[int, dict[str, float]]:
        names = [*self.stack.names, *self.outside]
        weights = self._mixture.weights_by_bucket
        weights[self._mixture.is_untried(np.arange(N_BUCKETS))] = np.array(names) == NETWORK
        buckets, shares = between_buckets(np.array(horizons, np.float64))
        following = weights[np.minimum(buckets + 1, N_BUCKETS - 1)]
        rows = weights[buckets] + shares[:, np.newaxis] * (following - weights[buckets])
        pairs = zip(horizons, rows.tolist(), strict=True)
        return {horizon: dict(zip(names, row, strict=True)) for horizon, row in pairs}

    def importances(self) -> Mapping[Hashable, float]:
        shares = defaultdict(float, super().importances())
        if len(self.histories):
            weight = self.expert_weights()[NETWORK]
            for name, share in self.memory.effects.importances(self.memory.kept).items():
                shares[PAST_LABELS if name is None else name] += weight * share
        return shares

    def seat(self, experts: Mapping[str, Any]) -> None:
        super().seat({name: as_panel_expert(name, expert) for name, expert in experts.items()})

    def new_table(self, capacity: int) -> OpenForecasts:
        return OpenForecasts(capacity, self.roles)

    def prepare(self) -> None:
        """Let an expert that cannot run say so before anything has changed."""
        for expert in self.outside.values():
            if isinstance(expert, Pretrained):
                expert.prepare()

    def admit(self, rows: Rows, names: Collection[Hashable] | None = None) -> Rows:
        """The rows with their series as the panel knows them. `names` are a frame's columns."""
        gate, (keys, codes) = self.memory.gate, factorised(rows.series.tolist())
        if names is not None:
            gate.check_columns(names, self.roles, self.histories, is_frame=True)
        known = gate.series(keys, self.histories)
        return rows if known is keys else replace(rows, series=objects(known)[codes])

    def is_far(self, rows: Rows) -> np.ndarray:
        """Which of these rows, whose labels have come, have times that are not believed."""
        if self.roles.time is None or not len(rows):
            return np.zeros(len(rows), np.bool_)
        return self.memory.gate.times.is_far(rows.times)

    def set_aside(self, rows: Rows, is_far: np.ndarray) -> np.ndarray:
        """Warn of those rows, and believe the times of the others from now on."""
        if self.roles.time is not None:
            self.memory.gate.believe(
                rows.times, is_far, map(rows.name, np.flatnonzero(is_far).tolist())
            )
        return is_far

    def has_observed(self, rows: Rows, labels: Floats) -> np.ndarray:
        """Whether each row is in the histories, as far as they can tell rows of one time apart."""
        kept = self.memory.kept
        codes = self.histories.codes(rows.series)
        places = self.memory.places(codes, self._times_of(rows)[0], labels)
        if (is_there := places >= 0).any():
            known = self.histories.table[places[is_there]]
            numbers = kept.numbers(self._encoder.encode_many(rows[is_there]), self._encoder.columns)
            is_plain = [name not in self.roles.forecasts for name, _ in kept.slots]
            differs = (np.abs(known[:, N_LEADING:] - numbers) > 0)[:, is_plain].any(axis=1)
            is_there[is_there] = (known[:, LABEL] == labels[is_there]) & ~differs
        return is_there

    def forecast(
        self,
        rows: Rows,
        contexts: Sequence[Context] | None = None,
        *,
        is_issued: bool = True,
        is_needed: bool = True,
        starts: Floats | None = None,
    ) -> Forecasts:
        """It changes nothing. An expert that takes one row at a time needs the contexts.

        Args:
            starts: the origins of any rows whose series have no labels.
        """
        queries = self._queries(rows, contexts, np.ones(len(rows)), starts=starts)
        queries.is_issued, queries.is_needed, units = is_issued, is_needed, queries.units
        experts, scales, memos = self._ask_experts(queries)
        buckets = horizon_buckets(queries.horizons)
        mixed = self._mixed(self._calibrated(experts), queries.horizons)
        self.memory.kept.warn_of_far(queries.numbers, self.roles.forecasts)
        if self._leanings.debts.any():
            mixed = self._leanings.defended(mixed, _heights(mixed[:, MEDIAN], units), self._bounds)
        knots = pack(self._defended(mixed, buckets), FINE)
        keys = self._keys(rows.series, rows.groups, queries.horizons)
        debts, counts = self.accounts.standing_many(keys, len(rows))
        predictions = self._predictions(on_bounds(unpack(knots), self._bounds), debts)
        issued, is_new = np.zeros(len(rows), ISSUED), self.histories.is_empty(queries.codes)
        issued["origin"], issued["horizon"] = queries.origins, queries.horizons
        issued["low"], issued["span"], issued["is_new"] = units.low, units.span, is_new
        if self.roles.time is not None:
            ends = self.histories.stops(queries.codes, np.nextafter(queries.times, np.inf))
            issued["is_past"] = ends < self.histories.ends(queries.codes)
        issued["scale"], issued["forecast"] = scales, predictions.forecast
        issued["lower"], issued["upper"] = predictions.interval().T
        return Forecasts(rows, issued, counts, knots, pack(experts, COARSE), memos, predictions)

    def learn(
        self,
        forecasts: Forecasts,
        labels: Floats,
        weights: Floats,
        contexts: Sequence[Context] | None = None,
    ) -> None:
        """Judge each label against its forecast, and learn from those that have any weight.

        A forecast that `is_past` is not judged, and its label teaches only if it is new.
        """
        if (is_past := forecasts.issued["is_past"]).any():
            is_idle = is_past & ((weights == 0) | self.has_observed(forecasts.rows, labels))
            if is_idle.all():
                return
            forecasts, labels, weights = forecasts[~is_idle], labels[~is_idle], weights[~is_idle]
            contexts, is_past = contexts and list(compress(contexts, ~is_idle)), is_past[~is_idle]
        queries = self._queries(forecasts.rows, contexts, weights, forecasts.issued)
        for position, expert in enumerate(self.outside.values(), 1):
            if hasattr(expert, "learn"):  # They go first, since only another's code may raise.
                expert.learn(queries, forecasts.memos.get(position), labels)
        fair, judged = (
            (forecasts[~is_past], labels[~is_past]) if is_past.any() else (forecasts, labels)
        )
        keys = self._keys(fair.rows.series, fair.rows.groups, fair.issued["horizon"])
        issued, stretches = fair.issued, self._discrete.stretches(judged)
        quantiles = self._judge(issued, fair.knots, fair.counts, keys, stretches)
        heights = _heights(issued["forecast"], Units(self._bounds, issued["low"], issued["span"]))
        self._leanings.settle(quantiles, heights, stretches, self.accounts.overall.usual_delay)
        for label in judged.tolist() if self._discrete.is_counting else ():
            self._discrete.learn(label)

        if not (is_taught := weights > 0).all():
            forecasts, queries, labels = forecasts[is_taught], queries[is_taught], labels[is_taught]
        if len(labels):
            self._n_taught += len(labels)
            # A forecast in borrowed units says little of the experts, so it is left out.
            is_new = forecasts.issued["is_new"]
            own = ~(is_new | forecasts.issued["is_past"])
            parts = forecasts.issued[own], unpack(forecasts.quantiles[own]), labels[own]
            self._weigh(*parts, queries.weights[own], self.accounts.overall.usual_delay)
            if is_new.any():
                queries = self._catch_up(queries, is_new, labels)
            self._teach(forecasts, queries, labels)

    def alarm_scores(self, forecasts: Forecasts, labels: Floats) -> tuple[Floats, float]:
        """The size of each error in its series' units, and the resolution at which to rank it."""
        issued = forecasts.issued
        units = Units(self._bounds, issued["low"], issued["span"])
        with np.errstate(over="ignore"):
            sizes = np.abs(units.measure(labels) - units.measure(issued["forecast"]))
        return np.fmin(sizes, MAX_ERROR), self._regression.linear.errors.resolution

    def rows_of(self, contexts: Sequence[Context]) -> Rows:
        for context in contexts:
            self.memory.gate.check_columns(context.row, self.roles, self.histories, is_frame=False)
        rows = Rows.of([c.row for c in contexts], [c.cells for c in contexts], self.roles)
        return self.admit(rows)

    def warn_of_past(self, forecasts: Forecasts) -> None:
        """For forecasts that are being issued."""
        if (is_past := forecasts.issued["is_past"]).any():
            self.memory.gate.note_past(forecasts.rows[is_past])

    def predict(self, context: Context, opening: bool) -> PendingRound:
        return self.predict_many([context], opening)[0]

    def predict_many(self, contexts: Sequence[Context], opening: bool) -> list[PendingRound]:
        forecasts = self.forecast(self.rows_of(contexts), contexts, is_issued=opening)
        if opening:
            self.warn_of_past(forecasts)
        return [forecasts.pending(i, context) for i, context in enumerate(contexts)]

    def update(self, issued: PendingRound, context: Context, label: float) -> None:
        forecasts = issued.memo
        if (is_far := self.is_far(forecasts.rows)).item():
            forecasts.issued["is_past"] = True
        else:
            self.learn(forecasts, np.array([label]), np.array([context.weight]), [context])
        self.set_aside(forecasts.rows, is_far)

    def is_judged(self, issued: PendingRound) -> bool:
        return not issued.memo.issued["is_past"].item()

    def alarm_score(self, issued: PendingRound, label: float) -> tuple[float, float]:
        sizes, resolution = self.alarm_scores(issued.memo, np.array([label]))
        return sizes.item(), resolution

    def distributions(self, issued: list[PendingRound]) -> list[Prediction]:
        return [p.memo.predictions.with_ends(0, p.lower, p.upper) for p in issued]

    def to_fields(self) -> Written:
        return super().to_fields() | {
            "roles": self.roles._asdict(),
            "memory": self.memory,
            "leanings": self._leanings,
        }

    @classmethod
    def from_fields(cls, fields: Fields) -> Self:
        panel = super().from_fields(fields)
        panel.roles = Roles(**fields["roles"])
        panel.stack = fields.get("stack", Team)
        panel.memory = fields.get("memory", Memory)
        panel._leanings = fields.get("leanings", QuantileAccounts)
        if panel.stack.network.is_stale:
            panel.memory.widen(panel._encoder.columns)
            panel.memory.fit_effects()
            panel.stack.network.note(panel.memory, np.zeros(0, np.int64))
            panel.stack.network.learn(panel.memory)
            panel.stack.network.is_stale = False
        return panel

    @property
    def _regression(self) -> Regression:
        assert self.stack.regression
        return self.stack.regression

    def _mixed(self, experts: Floats, horizons: Floats) -> Floats:
        """Between the middles of two buckets, the weights go evenly from one's to the other's.

        Where the experts have never been weighed, the network forecasts alone.
        """
        if experts.shape[1] == 1:
            return experts[:, 0].copy()
        network = experts[:, self.stack.names.index(NETWORK)]
        buckets, shares = between_buckets(horizons)
        blends = []
        for nearby in (buckets, buckets + (shares > 0)):
            is_alone = self._mixture.is_untried(nearby) & ~np.isnan(network[:, 0])
            blend = self._mixture.quantiles(experts, nearby)
            blends.append(np.where(is_alone[:, np.newaxis], network, blend))
        first, second = blends
        return np.maximum.accumulate(first + shares[:, np.newaxis] * (second - first), axis=1)

    def _queries(
        self,
        rows: Rows,
        contexts: Sequence[Context] | None,
        weights: Floats,
        issued: np.ndarray | None = None,
        starts: Floats | None = None,
    ) -> Queries:
        """As they are now or, given their origins and their units, as they were then."""
        memory, codes = self.memory, self.histories.codes(rows.series)
        rows = rows.without(self.roles.past) if self.roles.past else rows
        times, walls = self._times_of(rows)
        if issued is None:
            origins, units = self.memory.origins(times, codes), memory.units(codes, rows)
            origins = origins if starts is None else np.where(np.isnan(origins), starts, origins)
        else:
            origins = issued["origin"].copy()
            units = Units(self._bounds, issued["low"], issued["span"])
        times, walls, horizons = self.memory.timing(times, walls, codes, origins)
        features = self._encoder.encode_many(rows)
        columns = self._encoder.columns
        return Queries(
            rows,
            times,
            walls,
            origins,
            horizons,
            features,
            columns,
            weights,
            memory,
            codes,
            units,
            np.full(len(rows), None) if contexts is None else objects(contexts),
            memory.kept.numbers(features, columns),
            self.roles,
            bool(np.isnan(rows.times).any()),
        )

    def _times_of(self, rows: Rows) -> tuple[Floats, Floats]:
        return self.memory.times_of(rows)

    def _keys(self, series: np.ndarray, groups: np.ndarray, horizons: Floats) -> Keys:
        """The horizon of a series' first forecast is not known, and counts as 0."""
        steps = np.where(horizons > 0, np.floor(np.minimum(horizons, 1e9) + 0.5).clip(1), 0)
        columns: dict[Hashable, np.ndarray] = {self.roles.group_by: groups}
        columns |= {self.roles.series: series, HORIZON: steps.astype(np.int64)}
        return {feature: columns[feature].tolist() for feature in self.accounts.groups}

    def _ask_experts(self, queries: Queries) -> tuple[Floats, Floats, dict[int, np.ndarray]]:
        """Their quantiles before any calibration, the size of each series' changes, and memos."""
        own, scales, own_memos = self.stack.forecast(queries)
        experts, memos = self._within_bounds(own), {0: own_memos}
        for position, (name, expert) in enumerate(self.outside.items(), 1):
            quantiles, memo = ask_for_batch(name, expert, queries)
            widths = np.diff(experts[:, : len(self.stack.names), _CENTRAL])[..., 0]
            widths = np.where(np.isnan(widths[:, 0]), np.fmax.reduce(widths, 1), widths[:, 0])
            # Quantiles that sit on 0 or on a whole number have no width, so the scale stands in.
            errors = np.fmax(widths / _ERRORS_IN_CENTRAL, _LEAST_ERROR * scales)
            curves = as_curves(self._within_bounds(quantiles), COMMON_SCORES, errors)
            experts = np.concatenate([experts, curves[:, np.newaxis]], axis=1)
            memos |= {} if memo is None else {position: memo}
        return experts, scales, memos

    def _judge(
        self, issued: np.ndarray, knots: np.ndarray, counts: Integers, keys: Keys, labels: Floats
    ) -> Floats:
        """Returns the quantiles that were issued.

        Each label comes between the least and the greatest value that would be rounded to it.
        """
        misses = labels[:, 1] < issued["lower"], labels[:, 1] > issued["upper"]
        self.accounts.settle_many(keys, *misses, self._rate, counts)
        quantiles, delay = on_bounds(unpack(knots), self._bounds), self.accounts.overall.usual_delay
        self.quantile_accounts.settle(quantiles, horizon_buckets(issued["horizon"]), labels, delay)
        return quantiles

    def _within_bounds(self, quantiles: Floats) -> Floats:
        low, high = max(self._bounds.low, -MAX_QUANTILE), min(self._bounds.high, MAX_QUANTILE)
        return np.minimum(np.maximum(quantiles, low), high)

    def _calibrated(self, experts: Floats) -> Floats:
        """The same, with each outside expert's curve read where its labels have fallen."""
        if not self._recalibrations:
            return experts
        calibrated = experts.copy()
        for k, recalibration in enumerate(self._recalibrations, len(self.stack.names)):
            calibrated[:, k] = recalibration.quantiles(experts[:, k])
        return self._within_bounds(calibrated)

    def _weigh(
        self,
        issued: np.ndarray,
        experts: Floats,
        labels: Floats,
        weights: Floats,
        delay: float,
        is_rehearsal: bool = False,
    ) -> None:
        """A rehearsal leaves a pretrained model's calibration alone.

        Its many origins share a few times, whose shocks would be mistaken for that model's bias.
        """
        if experts.shape[1] == 1:
            return
        calibrated, buckets = self._calibrated(experts), horizon_buckets(issued["horizon"])
        self._mixture.update(
            calibrated, buckets, labels, weights, delay, np.fmax(issued["scale"], 0)
        )
        pairs = zip(self.outside.values(), self._recalibrations, strict=True)
        for k, (expert, recalibration) in enumerate(pairs, len(self.stack.names)):
            if not (is_rehearsal and isinstance(expert, Pretrained)):
                recalibration.update(experts[:, k], labels)

    def _catch_up(self, queries: Queries, is_new: np.ndarray, labels: Floats) -> Queries:
        """A series that was new may have a past by now. Our own experts are weighed from there."""
        (times, walls), codes = self._times_of(queries.rows), queries.codes
        origins = np.where(is_new, self.memory.origins(times, codes), queries.origins)
        times, walls, horizons = self.memory.timing(times, walls, codes, origins)
        queries = replace(queries, times=times, walls=walls, origins=origins, horizons=horizons)
        if (is_known := is_new & (horizons > 0)).any():
            known = replace(queries[is_known], units=self.histories.units(codes[is_known]))
            own, scales, _ = self.stack.forecast(known)
            experts = widened(own, (len(own), own.shape[1] + len(self.outside), own.shape[2]))
            issued = np.zeros(len(known), ISSUED)
            issued["horizon"], issued["scale"] = known.horizons, scales
            parts = self._within_bounds(experts), labels[is_known], known.weights
            self._weigh(issued, *parts, self.accounts.overall.usual_delay)
        return queries

    def _teach(self, forecasts: Forecasts, queries: Queries, labels: Floats) -> None:
        """Add the observations to the histories, and let our own experts learn from them."""
        rows, histories, encoder = queries.rows, self.histories, self._encoder
        regression, is_new = self._regression, forecasts.issued["is_new"]
        if encoder.learn_many(rows):
            regression.widen(encoder.columns)
            self.memory.widen(encoder.columns)
            features = encoder.encode_many(rows)
            numbers = self.memory.kept.numbers(features, encoder.columns)
            queries = replace(queries, features=features, columns=encoder.columns, numbers=numbers)
        queries.codes, memos = histories.register(rows.series.tolist()), forecasts.memos[0]
        times = self._times_of(rows)
        self.memory.note(rows)
        places = self.memory.observe(queries.codes, *times, labels, queries.numbers)

        # While a series is young, one label can change its size out of recognition. A forecast
        # from before such a change is made again in today's units, to be learned from.
        then, now = queries.units, self.memory.units(queries.codes, rows)
        is_stale = is_new | (now.span >= 2 * then.span) | (2 * now.span <= then.span)
        if is_stale.any():
            low, span = np.where(is_stale, [now.low, now.span], [then.low, then.span])
            queries.units, memos = Units(self._bounds, low, span), memos.copy()
            memos[is_stale] = np.nan
        if not (is_kept := places >= 0).all():
            queries, memos, labels = queries[is_kept], memos[is_kept], labels[is_kept]
        if len(labels):
            delay = self.accounts.overall.usual_delay
            regression.learn(queries, memos, labels, places[is_kept], delay)
            self.stack.network.note_horizons(queries.horizons)
            self.stack.network.note(self.memory, queries.codes)
            self.stack.network.learn(self.memory)


def _heights(forecasts: Floats, units: Units) -> Integers:
    heights = np.fmin(np.fmax(units.measure(forecasts) * N_HEIGHTS, 0), N_HEIGHTS - 1)
    return heights.astype(np.int64)
