"""A panel of series with one step, which is forecast from each new origin to every horizon.

The experts learn by rehearsal: from forecasts of the new observations that are made from earlier
origins, and that count in no coverage. Only what was issued is judged.
"""

from collections.abc import Callable, Iterator
from dataclasses import replace
from typing import NamedTuple, Self

import numpy as np

from streamcp._fields import Fields, Written
from streamcp._numerics.arrays import Floats, Integers, padded, records
from streamcp.data.bounds import LabelRange
from streamcp.data.roles import Roles
from streamcp.data.rows import Rows, objects
from streamcp.data.steps import Step
from streamcp.forecasting.experts.global_model import GlobalModel
from streamcp.forecasting.experts.regression import Regression
from streamcp.forecasting.experts.team import Team
from streamcp.forecasting.experts.trees.training_rows import TrainingRows
from streamcp.forecasting.panel.due import DueForecasts, address, code_and_time, positions_in
from streamcp.forecasting.panel.engine import Panel
from streamcp.forecasting.panel.forecasts import COARSE, FINE, ISSUED, unpack
from streamcp.forecasting.panel.queries import Queries
from streamcp.forecasting.panel.rehearsal import N_EXAMPLES, choose_examples, first_weighed
from streamcp.uncertainty.discrete import WHOLE
from streamcp.uncertainty.distributions import N_LEVELS
from streamcp.uncertainty.errors import MAX_SCORES
from streamcp.uncertainty.knots import KnotPredictions
from streamcp.uncertainty.tails import tail_miss_rate

MAX_SERIES = 100_000
BLOCK = 8192  # Rows are forecast this many at a time, which bounds the memory.
MAX_LESSONS = 4096  # Of the forecasts that are issued together, so many weigh the experts.
HEAD_START = 8.0  # Of Theta and smoothing, which a few lucky forecasts must not outweigh.
FRACTION, NEGATIVE = range(2)  # What a series may have had. With neither, it is one of counts.
N_FOR_REGRESSION, FIRST_STAGE = 10_000, 64

# All that judging needs of a forecast. The counts are those of its accounts, modulo 2³².
DUE = records(
    *("lower", "upper"),
    address=np.int64,
    horizon=np.int32,
    knots=FINE,
    counts=(np.uint32, 3),
    is_whole=np.bool_,
)


class Observations(NamedTuple):
    """New ones, in the order of series and time. The features are None if there are none."""

    codes: Integers
    times: Floats
    labels: Floats
    features: Rows | None


class RollingPanel(Panel):
    """Keeps for each forecast only what judging it needs, and the experts' own for a sample.

    Attributes:
        due: every forecast that was issued and has no label yet.
        n_expired: forecasts that were given up, a whole horizon after their time had passed.
    """

    def __init__(self, bounds: LabelRange, level: float, roles: Roles, seed: int) -> None:
        regression = Regression.new(roles, tail_miss_rate(level), True, seed, has_windows=False)
        team = Team(regression, GlobalModel(TrainingRows(N_EXAMPLES, True), seed))
        super().__init__(bounds, level, team, max_series=MAX_SERIES)
        self._mixture.favour([team.names.index("theta"), team.smoothing], HEAD_START)
        self._n_taught = MAX_SCORES  # The local models give an interval from the first label on.
        self._random, self._has_had = np.random.default_rng(seed), np.zeros((0, 2), np.bool_)
        self.n_expired, self._taught_until = 0, -np.inf
        self._open_tables()

    def lasts(self, codes: Integers) -> Floats:
        return self.histories.origins(codes, np.full(len(codes), np.inf))

    def issue(self, rows: Rows, codes: Integers, horizons: Integers) -> KnotPredictions:
        """Forecast rows that lie past their series' last times. They replace any of that origin."""
        order = (addresses := address(codes, rows.times)).argsort()
        ordered, their_horizons = addresses[order], np.append(horizons[order], 0)
        for table in (self.due, self._lessons):
            table.drop(
                lambda b: their_horizons[positions_in(ordered, b["address"])] == b["horizon"]
            )

        due, is_whole = np.zeros(len(rows), DUE), ~self._has_had[codes, FRACTION]
        due["address"], due["horizon"], due["is_whole"] = addresses, horizons, is_whole
        knots, debts = np.empty((len(rows), N_LEVELS)), np.empty((len(rows), 2))
        for part in (slice(start, start + BLOCK) for start in range(0, len(rows), BLOCK)):
            made, own = self.forecast(rows[part]), due[part]
            assert made.predictions is not None
            knots[part], debts[part] = made.predictions.knots, made.predictions.debts
            ends = replace(made.predictions, is_whole=is_whole[part]).interval()
            (own["lower"], own["upper"]), own["knots"] = ends.T, made.knots
            own["counts"][:, : made.counts.shape[1]] = made.counts
            is_lesson = self._random.random(len(own)) * len(rows) < MAX_LESSONS
            lessons = np.zeros(is_lesson.sum(), self._lesson_form)
            lessons["address"], lessons["horizon"] = (
                own[n][is_lesson] for n in ("address", "horizon")
            )
            lessons["scale"] = made.issued["scale"][is_lesson]
            lessons["quantiles"] = made.quantiles[is_lesson]
            self._lessons.add(lessons)
        self.due.add(due)
        return replace(self._predictions(knots, debts), is_whole=is_whole)

    def observe(
        self, new: Observations, score: Callable[[np.ndarray, Floats], None]
    ) -> tuple[Integers, np.ndarray]:
        """Settle the observations' forecasts, which `score` is given, and add to the histories.

        Returns their places there, and whether each had been forecast.
        """
        addresses, was_forecast = address(new.codes, new.times), np.zeros(len(new.codes), np.bool_)
        series = objects(self.histories.series)
        for due, found in _answered(self.due, addresses):
            labels, was_forecast[found] = new.labels[found], True
            keys = self._keys(series[new.codes[found]], series[:0], due["horizon"])
            counts = self.accounts.standing_many(keys, len(due))[1]
            counts -= (counts - due["counts"][:, : counts.shape[1]]) % 2**32
            exact = self._discrete.stretches(labels)
            stretches = np.where(due["is_whole"][:, np.newaxis], WHOLE.stretches(labels), exact)
            self._judge(due, due["knots"], counts, keys, stretches)
            score(due, labels)
        for lessons, found in _answered(self._lessons, addresses):
            delay = max(len(self._lessons), len(lessons))
            experts, weights = unpack(lessons["quantiles"]), np.ones(len(lessons))
            self._weigh(lessons, experts, new.labels[found], weights, delay)
        del addresses

        self._has_had = padded(self._has_had, len(series), 2)
        self._has_had[new.codes[new.labels % 1 != 0], FRACTION] = True
        self._has_had[new.codes[new.labels < 0], NEGATIVE] = True
        return self._observe(new.codes, new.times, new.labels, self._numbers(new)), was_forecast

    def rehearse(
        self, new: Observations, places: Integers, was_forecast: np.ndarray, step: Step, reach: int
    ) -> None:
        """Teach the experts, and weigh them on the latest stretch before they have seen it."""
        histories = self.histories
        self._expire(reach)
        chosen, horizons = choose_examples(histories, new.codes, places, reach, self._random)
        codes, times = new.codes[chosen], new.times[chosen]
        origins = histories.origins(codes, step.after(times, -horizons, 31) + step.seconds / 3)
        order = np.flatnonzero(origins < times)
        if not len(order := order[times[order].argsort(kind="stable")]):
            return
        chosen, codes, times, origins = chosen[order], codes[order], times[order], origins[order]
        units, then = histories.units_at(codes, origins), np.zeros(len(chosen), ISSUED)
        then["origin"], then["low"], then["span"] = origins, units.low, units.span
        rows = Rows.placed(
            objects(histories.series)[codes], times, new.features and new.features[chosen]
        )
        queries, labels = self._queries(rows, None, np.ones(len(rows)), then), new.labels[chosen]
        then["horizon"] = queries.horizons

        cut = first_weighed(times, 1.5 * reach * step.seconds, self._taught_until)
        n_early = int(times.searchsorted(cut, "right"))
        share = min(N_FOR_REGRESSION / len(times), 1.0)
        self._teach_examples(queries[:n_early], labels[:n_early], share)
        # Labels that come a few steps at a time leave no later origin for the longer horizons.
        is_fair = (origins >= cut) | (times[-1] - cut < reach * step.seconds)
        is_weighed = (times > cut) & is_fair & ~was_forecast[chosen]
        weighed = self._random.permutation(np.flatnonzero(is_weighed))
        for part in (weighed[start : start + BLOCK] for start in range(0, len(weighed), BLOCK)):
            experts, then["scale"][part], _ = self._ask_experts(queries[part])
            delay = max(len(weighed), reach**2)
            self._weigh(then[part], experts, labels[part], np.ones(len(part)), delay)
        self._teach_examples(queries[n_early:], labels[n_early:], share)
        self._taught_until = max(self._taught_until, times.item(-1))

    def to_fields(self) -> Written:
        return super().to_fields() | {
            "random": self._random,
            "has_had": self._has_had,
            "n_expired": self.n_expired,
            "taught_until": self._taught_until,
            "due": self.due.written(),
            "lessons": self._lessons.written(),
        }

    @classmethod
    def from_fields(cls, fields: Fields) -> Self:
        panel = super().from_fields(fields)
        panel._random = fields.get("random", np.random.Generator)
        panel._has_had = fields.array("has_had", len(panel.histories), 2, dtype=np.bool_)
        panel.n_expired = fields.count("n_expired")
        panel._taught_until = fields.get("taught_until", float)
        panel._open_tables()
        panel.due.read(fields.each("due", dict))
        panel._lessons.read(fields.each("lessons", dict))
        return panel

    def _ask_experts(self, queries: Queries) -> tuple[Floats, Floats, dict[int, np.ndarray]]:
        """Whole numbers are rounded first, so that an expert is weighed by what it would issue."""
        experts, scales, memos = super()._ask_experts(queries)
        has_had = self._has_had[queries.codes]
        is_whole, is_count = ~has_had[:, FRACTION], ~has_had.any(axis=1)
        experts[is_count] = np.maximum(experts[is_count], 0)
        experts[is_whole] = self._within_bounds(WHOLE.nearest_many(experts[is_whole]))
        return experts, scales, memos

    def _open_tables(self) -> None:
        experts = COARSE, len(self.stack.names)
        self._lesson_form = records("scale", address=np.int64, horizon=np.int32, quantiles=experts)
        self.due, self._lessons = DueForecasts(DUE), DueForecasts(self._lesson_form)

    def _numbers(self, new: Observations) -> Floats:
        """Learn the columns of the features, and give those that an observation keeps."""
        regression, encoder = self.stack.regression, self._encoder
        if new.features is None:
            width = regression.n_numbers
            return np.broadcast_to(np.nan, (len(new.codes), width))
        parts = [slice(start, start + BLOCK) for start in range(0, len(new.codes), BLOCK)]
        if [part for part in parts if encoder.learn_many(new.features[part])]:
            regression.widen(encoder.columns)
        units = self.histories.units(new.codes[:0])  # No feature is measured as the label is.
        return np.vstack(
            [regression.numbers(encoder.encode_many(new.features[p]), units) for p in parts]
        )

    def _expire(self, reach: int) -> None:
        every = np.arange(len(self.histories))
        limits = self.lasts(every) - reach * self.histories.steps(every)

        def is_stale(block: np.ndarray) -> np.ndarray:
            codes, times = code_and_time(block["address"])
            return times < limits[codes]

        self.n_expired += self.due.drop(is_stale)
        self._lessons.drop(is_stale)

    def _teach_examples(self, queries: Queries, labels: Floats, share: float) -> None:
        """The regression takes a share of them, in stages, each of which builds on those before."""
        if len(labels):
            self.stack.teach_global_model(queries, labels)
        regression, start = self.stack.regression, 0
        chosen = np.flatnonzero(self._random.random(len(labels)) < share)
        while len(part := chosen[start : start + max(regression.n_labels, FIRST_STAGE)]):
            memos, start = np.full((len(part), 1), np.nan), start + len(part)
            regression.learn(queries[part], memos, labels[part], None, len(part))


def _answered(table: DueForecasts, addresses: Integers) -> Iterator[tuple[np.ndarray, Integers]]:
    """The forecasts of these addresses, a lot at a time, with the position of each one's."""
    for due in table.take(lambda block: positions_in(addresses, block["address"]) >= 0):
        yield due, positions_in(addresses, due["address"])
