"""From the experts' quantiles to those that are issued, and from the labels back to the accounts.

queries -> experts -> calibration -> mixture -> quantile accounts -> intervals
"""

from collections import defaultdict
from collections.abc import Hashable, Mapping, Sequence
from dataclasses import replace
from typing import Any, Self

import numpy as np

from streamcp._fields import Fields, Written
from streamcp._numerics.arrays import Floats, Integers
from streamcp.data.features import objects
from streamcp.data.roles import Roles
from streamcp.data.table import Table
from streamcp.forecasting.experts.linear.importance import PAST_LABELS
from streamcp.forecasting.experts.network.expert import Network
from streamcp.forecasting.experts.outside import RowByRow, as_panel_expert, ask_for_batch
from streamcp.forecasting.experts.pretrained import Pretrained
from streamcp.forecasting.experts.regression import Regression
from streamcp.forecasting.experts.team import NETWORK, Team
from streamcp.forecasting.forecaster import Mixing
from streamcp.forecasting.mixture import N_BUCKETS, horizon_buckets
from streamcp.forecasting.panel.issued import (
    COARSE,
    FINE,
    KEPT_LEVELS,
    LESSON,
    RECORD,
    Issued,
    pack,
    unpack,
)
from streamcp.forecasting.panel.memory import FRACTION, Memory
from streamcp.forecasting.panel.queries import Queries
from streamcp.forecasting.panel.settings import PanelSettings
from streamcp.forecasting.panel.units import Units
from streamcp.uncertainty.accounts import HORIZON, MAX_GROUPS, Accounts, Keys
from streamcp.uncertainty.discrete import WHOLE
from streamcp.uncertainty.distributions import LEVELS
from streamcp.uncertainty.errors import MAX_SCORES
from streamcp.uncertainty.knots import MEDIAN, on_bounds
from streamcp.uncertainty.quantile_accounts import MAX_QUANTILE, QuantileAccounts
from streamcp.uncertainty.recalibration import COMMON_SCORES, as_curves
from streamcp.uncertainty.tails import tail_miss_rate

# A mean of experts leans towards the middle of a series' range. So forecasts of each height within
# that range first answer Sceptics of their own.
N_HEIGHTS = 5
_CENTRAL = LEVELS.searchsorted([0.15, 0.85])
_LEAST_ERROR = 0.1
_ERRORS_IN_CENTRAL = 2.6  # How many mean absolute errors lie between those levels of a normal law.
_KEPT_LEVELS = np.array(KEPT_LEVELS)


class Mixer(Mixing):
    """It weighs one set of experts for all series, by their loss on each series' own scale."""

    stack: Team

    def __init__(self, settings: PanelSettings, n_outside: int) -> None:
        roles = settings.roles
        regression = None
        if not settings.is_on_steps:
            rate = tail_miss_rate(settings.level)
            regression = Regression.new(roles, rate, settings.forest, settings.seed)
        team = Team(regression, Network(settings.seed))
        team.network.seasons.given = settings.seasons
        team.network.reach = settings.horizon or 1
        caps = {roles.group_by: MAX_GROUPS, roles.series: settings.max_series, HORIZON: MAX_GROUPS}
        accounts = Accounts(caps.items())
        super().__init__(settings.bounds, settings.level, accounts, team, n_outside, N_BUCKETS)
        self._leanings = QuantileAccounts(N_HEIGHTS)
        if not regression:
            self._n_taught = MAX_SCORES  # The network gives an interval from the first label on.

    @property
    def names(self) -> list[str]:
        return [*self.stack.names, *self.outside]

    @property
    def needs_rows(self) -> bool:
        """Whether some expert takes one dict row at a time."""
        return any(isinstance(expert, RowByRow) for expert in self.outside.values())

    @property
    def delay(self) -> float:
        """How many labels are usually in flight together."""
        return self.accounts.overall.usual_delay

    def seat(self, experts: Mapping[str, Any]) -> None:
        super().seat({name: as_panel_expert(name, expert) for name, expert in experts.items()})

    def prepare(self) -> None:
        """Let an expert that cannot run say so before anything has changed."""
        for expert in self.outside.values():
            if isinstance(expert, Pretrained):
                expert.prepare()

    def weights_by_horizon(self, horizons: Sequence[int]) -> dict[int, dict[str, float]]:
        rows = self._mixture.weights_at(np.array(horizons, np.float64), self._network)
        pairs = zip(horizons, rows.tolist(), strict=True)
        return {horizon: dict(zip(self.names, row, strict=True)) for horizon, row in pairs}

    def importances_in(self, memory: Memory) -> Mapping[Hashable, float]:
        """The network's weight goes to the features by the size of their effects."""
        shares = defaultdict(float, self.importances())
        if len(memory.histories):
            weight = self.expert_weights()[NETWORK]
            for name, share in memory.effects.importances(memory.kept).items():
                shares[PAST_LABELS if name is None else name] += weight * share
        return shares

    def issue(self, queries: Queries) -> Issued:
        """It changes nothing."""
        experts, scales, memos = self.ask(queries)
        mixed = self._mixture.at_horizons(
            self._calibrated(experts), queries.horizons, self._network
        )
        if self._leanings.debts.any():
            heights = _heights(mixed[:, MEDIAN], queries.units)
            mixed = self._leanings.defended(mixed, heights, self._bounds)
        found = np.zeros(len(queries), RECORD)
        found["knots"] = pack(self._defended(mixed, horizon_buckets(queries.horizons)), FINE)
        found["time"] = queries.times
        found["origin"] = queries.origins
        found["horizon"] = np.minimum(queries.horizons, 1e9)
        found["is_counted"] = True
        keys = self._keys(queries.roles, queries.rows, found["horizon"])
        debts, counts = self.accounts.standing_many(keys, len(found))
        found["counts"][:, : counts.shape[1]] = counts
        predictions = self._predictions(on_bounds(unpack(found["knots"]), self._bounds), debts)
        issued = Issued(found)
        if self.stack.regression:
            issued.columns["numbers"] = predictions.table(_KEPT_LEVELS)
        else:
            found["is_whole"] = is_whole = ~queries.memory.has_had(queries.codes)[:, FRACTION]
            predictions = replace(predictions, is_whole=is_whole)
        found["lower"], found["upper"] = predictions.interval().T
        issued.predictions = predictions
        if experts.shape[1] > 1:
            issued.columns["lesson"] = lesson = np.zeros(len(found), LESSON)
            lesson["low"] = queries.units.low
            lesson["span"] = queries.units.span
            lesson["scale"] = scales
            lesson["is_new"] = queries.histories.is_empty(queries.codes)
            issued.columns["experts"] = pack(experts, COARSE)
        if self.stack.regression:
            issued.columns |= {f"memos {position}": memo for position, memo in memos.items()}
        return issued

    def ask(self, queries: Queries) -> tuple[Floats, Floats, dict[int, np.ndarray]]:
        """The experts' quantiles before any calibration, each series' usual error, and memos."""
        ours, scales, our_memos = self.stack.forecast(queries)
        experts = self.within_bounds(ours)
        memos = {0: our_memos}
        for position, (name, expert) in enumerate(self.outside.items(), 1):
            quantiles, memo = ask_for_batch(name, expert, queries)
            widths = np.diff(experts[:, : len(self.stack.names), _CENTRAL])[..., 0]
            widths = np.where(np.isnan(widths[:, 0]), np.fmax.reduce(widths, 1), widths[:, 0])
            # Quantiles that sit on 0 or on a whole number have no width, so the scale stands in.
            errors = np.fmax(widths / _ERRORS_IN_CENTRAL, _LEAST_ERROR * scales)
            curves = as_curves(self.within_bounds(quantiles), COMMON_SCORES, errors)
            experts = np.concatenate([experts, curves[:, np.newaxis]], axis=1)
            memos |= {} if memo is None else {position: memo}
        if self.outside and not self.stack.regression:
            # Whole numbers are rounded first, so that an expert is weighed by what it would issue.
            has_had = queries.memory.has_had(queries.codes)
            is_whole = ~has_had[:, FRACTION]
            is_count = ~has_had.any(axis=1)
            experts[is_count] = np.maximum(experts[is_count], 0)
            experts[is_whole] = self.within_bounds(WHOLE.nearest_many(experts[is_whole]))
        return experts, scales, memos

    def judge(self, issued: Issued, rows: Table, roles: Roles) -> tuple[Floats, Floats]:
        """Book each row's label in the accounts, against its forecast.

        Returns the quantiles that were issued, and each label between the least and the greatest
        value that would be rounded to it.
        """
        found = issued.records
        labels = rows.labels
        keys = self._keys(roles, rows, found["horizon"])
        counts = self.accounts.standing_many(keys, len(found))[1]
        counts -= (counts - found["counts"][:, : counts.shape[1]]) % 2**32
        misses = labels < found["lower"], labels > found["upper"]
        self.accounts.settle_many(keys, *misses, self._rate, counts)
        if roles.group_by is not None:
            self.accounts.warn_of_cap(roles.group_by, keys[roles.group_by])
        stretches = self._discrete.stretches(labels)
        if (is_whole := found["is_whole"]).any():
            stretches = np.where(is_whole[:, np.newaxis], WHOLE.stretches(labels), stretches)
        quantiles = on_bounds(unpack(found["knots"]), self._bounds)
        buckets = horizon_buckets(found["horizon"])
        self.quantile_accounts.settle(quantiles, buckets, stretches, self.delay)
        if self.stack.regression:
            heights = _heights(issued.numbers()[:, 0], self.units_of(issued))
            self._leanings.settle(quantiles, heights, stretches, self.delay)
            for label in labels.tolist() if self._discrete.is_counting else ():
                self._discrete.learn(label)
        return quantiles, stretches

    def weigh_issued(self, issued: Issued, labels: Floats, weights: Floats) -> None:
        """A forecast in borrowed units says little of the experts, so it is left out."""
        self._n_taught += len(labels)
        if "experts" in issued.columns:
            is_telling = issued.records["is_counted"] & ~issued.columns["lesson"]["is_new"]
            experts = unpack(issued.columns["experts"][is_telling])
            horizons = issued.records["horizon"][is_telling]
            scales = issued.columns["lesson"]["scale"][is_telling]
            self.weigh(experts, horizons, scales, labels[is_telling], weights[is_telling])

    def weigh(
        self,
        experts: Floats,
        horizons: Floats,
        scales: Floats,
        labels: Floats,
        weights: Floats,
        rehearsed_delay: float | None = None,
    ) -> None:
        """A rehearsal, which gives its own delay, leaves a pretrained model's calibration alone.

        Its many origins share a few times, whose shocks would be mistaken for that model's bias.
        """
        delay = self.delay if rehearsed_delay is None else rehearsed_delay
        calibrated = self._calibrated(experts)
        buckets = horizon_buckets(horizons)
        self._mixture.update(calibrated, buckets, labels, weights, delay, np.fmax(scales, 0))
        pairs = zip(self.outside.values(), self._recalibrations, strict=True)
        for k, (expert, recalibration) in enumerate(pairs, len(self.stack.names)):
            if rehearsed_delay is None or not isinstance(expert, Pretrained):
                recalibration.update(experts[:, k], labels)

    def units_of(self, issued: Issued) -> Units:
        """Those that the series had when the forecasts were made."""
        lesson = issued.columns["lesson"]
        return Units(self._bounds, lesson["low"], lesson["span"])

    def within_bounds(self, quantiles: Floats) -> Floats:
        low = max(self._bounds.low, -MAX_QUANTILE)
        high = min(self._bounds.high, MAX_QUANTILE)
        return np.minimum(np.maximum(quantiles, low), high)

    def written(self) -> tuple[Written, Written]:
        """The fields of the accounts, and those of the experts."""
        accounts = self.to_fields() | {"leanings": self._leanings}
        return accounts, {name: accounts.pop(name) for name in ("stack", "mixture")}

    @classmethod
    def from_fields(cls, fields: Fields) -> Self:
        mixer = super().from_fields(fields)
        mixer.stack = fields.get("stack", Team)
        mixer._leanings = fields.get("leanings", QuantileAccounts)
        return mixer

    @property
    def _network(self) -> int:
        return self.stack.names.index(NETWORK)

    def _keys(self, roles: Roles, rows: Table, horizons: Floats) -> Keys:
        """The horizon of a series' first forecast is not known, and counts as 0."""
        steps = np.where(horizons > 0, np.maximum(np.floor(horizons + 0.5), 1), 0)
        keys: dict[Hashable, list[Hashable]] = {HORIZON: steps.astype(np.int64).tolist()}
        if roles.group_by is not None:
            keys[roles.group_by] = (
                [None] * len(rows) if rows.groups is None else rows.groups.tolist()
            )
        if roles.series is not None:
            keys[roles.series] = objects(rows.keys)[rows.codes].tolist()
        return keys

    def _calibrated(self, experts: Floats) -> Floats:
        """The same, with each outside expert's curve read where its labels have fallen."""
        if not self._recalibrations:
            return experts
        calibrated = experts.copy()
        for k, recalibration in enumerate(self._recalibrations, len(self.stack.names)):
            calibrated[:, k] = recalibration.quantiles(experts[:, k])
        return self.within_bounds(calibrated)


def _heights(forecasts: Floats, units: Units) -> Integers:
    heights = np.fmin(np.fmax(units.measure(forecasts) * N_HEIGHTS, 0), N_HEIGHTS - 1)
    return heights.astype(np.int64)
