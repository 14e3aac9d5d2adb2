"""A panel of series with one step, which is forecast from each new origin to every horizon.

The experts learn by rehearsal: from forecasts of the new observations that are made from earlier
origins, and that count in no coverage. Only what was issued is judged.
"""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace
from itertools import pairwise
from typing import NamedTuple, Self

import numpy as np

from streamcp._fields import Fields, Written
from streamcp._numerics.arrays import Floats, Integers, padded, records
from streamcp.data.bounds import LabelRange
from streamcp.data.holidays import Source
from streamcp.data.roles import Roles
from streamcp.data.rows import Rows, objects
from streamcp.data.steps import Step
from streamcp.forecasting.experts.global_model import GlobalModel
from streamcp.forecasting.experts.local.experts import base_and_scale
from streamcp.forecasting.experts.local.fits import local_fits
from streamcp.forecasting.experts.regression import Regression
from streamcp.forecasting.experts.team import Team
from streamcp.forecasting.experts.trees.training_rows import TrainingRows
from streamcp.forecasting.mixture import horizon_buckets
from streamcp.forecasting.panel.due import DueForecasts, address, code_and_time, positions_in
from streamcp.forecasting.panel.engine import Panel
from streamcp.forecasting.panel.forecasts import COARSE, FINE, ISSUED, Forecasts, unpack
from streamcp.forecasting.panel.queries import Queries
from streamcp.forecasting.panel.ranks import Ranks, ranks_in
from streamcp.forecasting.panel.rehearsal import (
    N_EXAMPLES,
    choose_examples,
    choose_origins,
    first_weighed,
    paths_from,
)
from streamcp.forecasting.panel.summaries import LABEL, TIME, WALL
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
N_NEEDED = 400  # The origins of a whole history from which an expert that costs much is weighed.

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
    walls: Floats
    labels: Floats
    features: Rows | None


class RollingPanel(Panel):
    """Keeps for each forecast only what judging it needs, and the experts' own for a sample.

    Attributes:
        due: every forecast that was issued and has no label yet.
        n_expired: forecasts that were given up, a whole horizon after their time had passed.
        ranks: where the labels fell in what was issued, and in the rehearsals that weighed.
    """

    def __init__(
        self,
        bounds: LabelRange,
        level: float,
        roles: Roles,
        seed: int,
        n_outside: int = 0,
        holidays: Sequence[Source] = (),
    ) -> None:
        regression = Regression.new(roles, tail_miss_rate(level), True, seed, has_windows=False)
        team = Team(regression, GlobalModel(TrainingRows(N_EXAMPLES, True), seed))
        super().__init__(bounds, level, team, n_outside, MAX_SERIES, holidays)
        self._mixture.favour([team.names.index("theta"), team.smoothing], HEAD_START)
        self._n_taught = MAX_SCORES  # The local models give an interval from the first label on.
        self._random, self._has_had = np.random.default_rng(seed), np.zeros((0, 2), np.bool_)
        self.n_expired, self._taught_until, self.ranks = 0, -np.inf, Ranks()
        self._open_tables()

    def lasts(self, codes: Integers) -> Floats:
        return self.histories.origins(codes, np.full(len(codes), np.inf))

    def positions(self, times: Floats) -> Floats:
        """In whole steps."""
        return np.floor(self.histories.common_step.positions(times) + 1e-4)

    def issue(
        self, rows: Rows, codes: Integers, origins: Floats, horizons: Integers, opens: bool = True
    ) -> KnotPredictions:
        """Forecast rows that lie past their series' last times. They replace any of that origin.

        Unless it `opens` them, it changes nothing.
        """
        due, is_whole = np.zeros(len(rows), DUE), ~self._kinds(codes)[:, FRACTION]
        due["address"], due["horizon"] = address(codes, self._times_of(rows)[0]), horizons
        knots, debts, lessons = np.empty((len(rows), N_LEVELS)), np.empty((len(rows), 2)), []
        for part in (slice(start, start + BLOCK) for start in range(0, len(rows), BLOCK)):
            made, own = self.forecast(rows[part], is_issued=opens, starts=origins[part]), due[part]
            assert made.predictions is not None
            knots[part], debts[part] = made.predictions.knots, made.predictions.debts
            ends = replace(made.predictions, is_whole=is_whole[part]).interval()
            (own["lower"], own["upper"]), own["knots"] = ends.T, made.knots
            own["counts"][:, : made.counts.shape[1]], own["is_whole"] = made.counts, is_whole[part]
            lessons += [self._lessons_of(own, made, len(rows))] if opens else []
        if opens:
            self._open(due, lessons)
        return replace(self._predictions(knots, debts), is_whole=is_whole)

    def observe(
        self, new: Observations, score: Callable[[np.ndarray, Floats], None]
    ) -> tuple[Integers, np.ndarray]:
        """Settle the observations' forecasts, which `score` is given, and add to the histories.

        Returns their places there, and whether each had been forecast.
        """
        addresses, was_forecast = address(new.codes, new.times), np.zeros(len(new.codes), np.bool_)
        series, ranked = objects(self.histories.series), []
        for due, found in _answered(self.due, addresses):
            labels, was_forecast[found] = new.labels[found], True
            keys = self._keys(series[new.codes[found]], series[:0], due["horizon"])
            counts = self.accounts.standing_many(keys, len(due))[1]
            counts -= (counts - due["counts"][:, : counts.shape[1]]) % 2**32
            stretches = self._stretches(labels, due["is_whole"])
            self._judge(due, due["knots"], counts, keys, stretches)
            ranks = ranks_in(unpack(due["knots"]), stretches, self._random)
            ranked.append((new.codes[found], new.times[found], due["horizon"], ranks))
            score(due, labels)
        if ranked:
            self._keep_ranks(*map(np.concatenate, zip(*ranked, strict=True)))
        for lessons, found in _answered(self._lessons, addresses):
            delay = max(len(self._lessons), len(lessons))
            experts, weights = unpack(lessons["quantiles"]), np.ones(len(lessons))
            self._weigh(lessons, experts, new.labels[found], weights, delay)
        del addresses

        self.note_kinds(new.codes, new.labels)
        parts = new.codes, new.times, new.walls, new.labels, self._numbers(new)
        return self.memory.observe(*parts), was_forecast

    def note_kinds(self, codes: Integers, labels: Floats) -> None:
        self._has_had = padded(self._has_had, len(self.histories), 2)
        self._has_had[codes[labels % 1 != 0], FRACTION] = True
        self._has_had[codes[labels < 0], NEGATIVE] = True

    def review(self, codes: Integers) -> None:
        """After labels of these series were revised or taken back."""
        whose, labels = self.histories.observations(LABEL)
        self._has_had[codes] = False
        self.note_kinds(whose, labels)
        lasts = self.lasts(np.arange(len(self.histories)))
        self._taught_until = min(self._taught_until, np.fmax.reduce(lasts, initial=-np.inf).item())
        gone = codes[self.histories.is_empty(codes)]
        for table in (self._lessons, self.due):
            n_dropped = table.drop(lambda block: np.isin(code_and_time(block["address"])[0], gone))
        self.n_expired += n_dropped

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
        queries, _ = self._as_then(new, chosen[order], origins[order])
        times, labels = times[order], new.labels[chosen[order]]

        cut = first_weighed(times, 1.5 * reach * step.seconds, self._taught_until)
        n_early = int(times.searchsorted(cut, "right"))
        share = min(N_FOR_REGRESSION / len(times), 1.0)
        self._teach_examples(queries[:n_early], labels[:n_early], share)
        # Labels that come a few steps at a time leave no later origin for the longer horizons.
        stretch = reach * step.seconds
        after = cut - 1.1 * stretch if times[-1] - cut < stretch else cut
        self._weigh_paths(new, (new.times > cut) & (places >= 0) & ~was_forecast, after, reach)
        self._teach_examples(queries[n_early:], labels[n_early:], share)
        self._taught_until = max(self._taught_until, times.item(-1))

    def local_errors(self, codes: Integers, origins: Integers, reach: int) -> Floats:
        """Those of the local models from these places, in their scales, with NaN for no label."""
        table, errors = self.histories.table, np.full((len(codes), reach), np.nan)
        which, places, horizons = paths_from(self.histories, codes, origins, reach)
        rows = Rows.placed(
            objects(self.histories.series)[codes[which]], *table[places][:, [TIME, WALL]].T, None
        )
        then = np.zeros(len(rows), ISSUED)
        then["origin"] = table[origins[which], TIME]
        queries = self._queries(rows, None, np.ones(len(rows)), then)
        base, scale = base_and_scale(local_fits(queries), queries.horizons)
        errors[which, horizons - 1] = (
            queries.without_holidays(table[places, LABEL]) - base
        ) / scale
        return errors

    def to_fields(self) -> Written:
        return super().to_fields() | {
            "random": self._random,
            "has_had": self._has_had,
            "n_expired": self.n_expired,
            "ranks": self.ranks,
            "taught_until": self._taught_until,
            "due": self.due.written(),
            "lessons": self._lessons.written(),
        }

    @classmethod
    def from_fields(cls, fields: Fields) -> Self:
        panel = super().from_fields(fields)
        panel._random = fields.get("random", np.random.Generator)
        panel._has_had = fields.array("has_had", len(panel.histories), 2, dtype=np.bool_)
        panel.n_expired, panel.ranks = fields.count("n_expired"), fields.get("ranks", Ranks)
        panel._taught_until = fields.get("taught_until", float)
        panel._open_tables()
        panel.due.read(fields.each("due", dict))
        panel._lessons.read(fields.each("lessons", dict))
        return panel

    def _ask_experts(self, queries: Queries) -> tuple[Floats, Floats, dict[int, np.ndarray]]:
        """Whole numbers are rounded first, so that an expert is weighed by what it would issue."""
        experts, scales, memos = super()._ask_experts(queries)
        has_had = self._kinds(queries.codes)
        is_whole, is_count = ~has_had[:, FRACTION], ~has_had.any(axis=1)
        experts[is_count] = np.maximum(experts[is_count], 0)
        experts[is_whole] = self._within_bounds(WHOLE.nearest_many(experts[is_whole]))
        return experts, scales, memos

    def _lessons_of(self, due: np.ndarray, made: Forecasts, n_issued: int) -> np.ndarray:
        is_lesson = self._random.random(len(due)) * n_issued < MAX_LESSONS
        is_lesson &= ~made.issued["is_new"]
        lessons = np.zeros(is_lesson.sum(), self._lesson_form)
        for name, values in (
            *((name, due[name]) for name in ("address", "horizon")),
            ("scale", made.issued["scale"]),
            ("quantiles", made.quantiles),
        ):
            lessons[name] = values[is_lesson]
        return lessons

    def _open(self, due: np.ndarray, lessons: list[np.ndarray]) -> None:
        order = due["address"].argsort()
        ordered, horizons = due["address"][order], np.append(due["horizon"][order], 0)
        for table, blocks in ((self.due, [due]), (self._lessons, lessons)):
            table.drop(lambda b: horizons[positions_in(ordered, b["address"])] == b["horizon"])
            for block in blocks:
                table.add(block)

    def _times_of(self, rows: Rows) -> tuple[Floats, Floats]:
        """The job has put them on one clock, which stands for UTC in the rows."""
        return rows.times - rows.offsets, rows.times

    def _kinds(self, codes: Integers) -> np.ndarray:
        """A series with no labels is taken to have had whatever any other has."""
        has_had, is_new = (
            self._has_had[codes.clip(0, len(self._has_had) - 1)],
            self.histories.is_empty(codes),
        )
        has_had[is_new] = self._has_had.any(axis=0)
        return has_had

    def _stretches(self, labels: Floats, is_whole: np.ndarray) -> Floats:
        exact = self._discrete.stretches(labels)
        return np.where(is_whole[:, np.newaxis], WHOLE.stretches(labels), exact)

    def _as_then(
        self, new: Observations, chosen: Integers, origins: Floats
    ) -> tuple[Queries, np.ndarray]:
        """The queries for some new observations from past origins, and what would be ISSUED."""
        codes, then = new.codes[chosen], np.zeros(len(chosen), ISSUED)
        units = self.histories.units_at(codes, origins)
        then["origin"], then["low"], then["span"] = origins, units.low, units.span
        series, features = (
            objects(self.histories.series)[codes],
            new.features and new.features[chosen],
        )
        rows = Rows.placed(series, new.times[chosen], new.walls[chosen], features)
        queries = self._queries(rows, None, np.ones(len(rows)), then)
        then["horizon"], queries.is_issued = queries.horizons, False
        return queries, then

    def _weigh_paths(self, new: Observations, is_due: np.ndarray, after: float, reach: int) -> None:
        """Weigh the experts on whole paths of those observations, from origins after this time."""
        histories, random = self.histories, self._random
        codes, origins = choose_origins(
            histories, np.unique(new.codes[is_due]), after, reach, random
        )
        which, places, horizons = paths_from(histories, codes, origins, reach)
        times = histories.table[:, TIME]
        chosen = positions_in(address(new.codes, new.times), address(codes[which], times[places]))
        if not (is_kept := (chosen >= 0) & is_due[chosen]).any():
            return
        which, chosen, horizons = which[is_kept], chosen[is_kept], horizons[is_kept]
        queries, then = self._as_then(new, chosen, times[origins[which]])

        # An expert that costs much is asked only from the first origins, in step with the news.
        n_needed = N_NEEDED * (len(new.codes) / histories.lengths.sum()) + random.random() - 1
        n_first, asked = int(which.searchsorted(which[0] + n_needed, "right")), []
        for start, stop in pairwise(sorted({n_first, len(which), *range(0, len(which), BLOCK)})):
            asked.append(self._ask_experts(replace(queries[start:stop], is_needed=start < n_first)))
        experts, then["scale"] = (np.concatenate([own[k] for own in asked]) for k in range(2))
        labels, delay = new.labels[chosen], max(len(which), reach**2)
        for part in (np.arange(n_first, len(which)), np.arange(n_first)):
            part = random.permutation(part)
            self._weigh(then[part], experts[part], labels[part], np.ones(len(part)), delay)
        mixed = self._mixture.quantiles(
            self._calibrated(experts), horizon_buckets(queries.horizons)
        )
        stretches = self._stretches(labels, ~self._kinds(queries.codes)[:, FRACTION])
        self._keep_ranks(queries.codes, queries.times, horizons, ranks_in(mixed, stretches, random))

    def _keep_ranks(
        self, codes: Integers, times: Floats, horizons: Integers, ranks: Floats
    ) -> None:
        origins = self.positions(times) - horizons
        self.ranks.add(codes, origins, horizons, ranks, len(self.histories))

    def _open_tables(self) -> None:
        experts = COARSE, len(self.stack.names) + len(self._recalibrations)
        self._lesson_form = records("scale", address=np.int64, horizon=np.int32, quantiles=experts)
        self.due, self._lessons = DueForecasts(DUE), DueForecasts(self._lesson_form)

    def _numbers(self, new: Observations) -> Floats:
        """Learn the columns of the features, and give those that an observation keeps."""
        regression, encoder = self.stack.regression, self._encoder
        if new.features is None:
            width = len(regression.kept)
            return np.broadcast_to(np.nan, (len(new.codes), width))
        parts = [slice(start, start + BLOCK) for start in range(0, len(new.codes), BLOCK)]
        series = objects(self.histories.series)
        for part in parts:
            self.memory.profiles.learn(replace(new.features[part], series=series[new.codes[part]]))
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
        for expert in self.outside.values() if len(labels) else ():
            if hasattr(expert, "learn"):
                expert.learn(queries, None, labels)
        regression, start = self.stack.regression, 0
        chosen = np.flatnonzero(self._random.random(len(labels)) < share)
        while len(part := chosen[start : start + max(regression.n_labels, FIRST_STAGE)]):
            memos, start = np.full((len(part), 1), np.nan), start + len(part)
            regression.learn(queries[part], memos, labels[part], None, len(part))


def _answered(table: DueForecasts, addresses: Integers) -> Iterator[tuple[np.ndarray, Integers]]:
    """The forecasts of these addresses, a lot at a time, with the position of each one's."""
    for due in table.take(lambda block: positions_in(addresses, block["address"]) >= 0):
        yield due, positions_in(addresses, due["address"])
