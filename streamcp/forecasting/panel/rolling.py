"""A panel of series with one step, which is forecast from each new origin to every horizon."""

from collections.abc import Callable, Iterator
from dataclasses import replace
from typing import Any, Self

import numpy as np

from streamcp._fields import Fields, Written
from streamcp._numerics.arrays import Floats, Integers, records
from streamcp.data.rows import Rows, objects
from streamcp.forecasting.panel.due import DueForecasts, address, code_and_time, positions_in
from streamcp.forecasting.panel.forecasts import COARSE, FINE, Forecasts, unpack
from streamcp.forecasting.panel.ranks import ranks_in
from streamcp.forecasting.panel.rehearsing import BLOCK, FRACTION, Observations, RehearsingPanel
from streamcp.uncertainty.distributions import N_LEVELS
from streamcp.uncertainty.knots import KnotPredictions

MAX_LESSONS = 4096  # Of the forecasts that are issued together, so many weigh the experts.

# All that judging needs of a forecast. The counts are those of its accounts, modulo 2³².
DUE = records(
    *("lower", "upper"),
    address=np.int64,
    horizon=np.int32,
    knots=FINE,
    counts=(np.uint32, 3),
    is_whole=np.bool_,
)


class RollingPanel(RehearsingPanel):
    """Keeps for each forecast only what judging it needs, and the experts' own for a sample.

    Attributes:
        due: every forecast that was issued and has no label yet.
        n_expired: forecasts that were given up, a whole horizon after their time had passed.
    """

    def __init__(self, *arguments: Any) -> None:
        super().__init__(*arguments)
        self.n_expired = 0
        self._open_tables()

    def issue(
        self, rows: Rows, codes: Integers, origins: Floats, horizons: Integers, opens: bool = True
    ) -> KnotPredictions:
        """Forecast rows that lie past their series' last times. They replace any of that origin.

        Unless it `opens` them, it changes nothing.
        """
        self.note_kinds(codes[:0], origins[:0])  # Room for any series that has just been named.
        due, is_whole = np.zeros(len(rows), DUE), ~self._kinds(codes)[:, FRACTION]
        due["address"], due["horizon"] = address(codes, self._times_of(rows)[0]), horizons
        knots, debts, lessons = np.empty((len(rows), N_LEVELS)), np.empty((len(rows), 2)), []
        for part in _whole_series(codes):
            made, own = self.forecast(rows[part], is_issued=opens, starts=origins[part]), due[part]
            assert made.predictions is not None
            knots[part], debts[part] = made.predictions.knots, made.predictions.debts
            ends = replace(made.predictions, is_whole=is_whole[part]).interval()
            (own["lower"], own["upper"]), own["knots"] = ends.T, made.knots
            own["counts"][:, : made.counts.shape[1]], own["is_whole"] = made.counts, is_whole[part]
            lessons += [self._lessons_of(own, made, len(rows))] if opens and self.outside else []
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
            codes, times, horizons, ranks = map(np.concatenate, zip(*ranked, strict=True))
            origins = self.positions(times) - horizons
            self.ranks.add(codes, origins, horizons, ranks, len(self.histories))
        for lessons, found in _answered(self._lessons, addresses):
            delay = max(len(self._lessons), len(lessons))
            experts, weights = unpack(lessons["quantiles"]), np.ones(len(lessons))
            self._weigh(lessons, experts, new.labels[found], weights, delay)
        del addresses

        self.note_kinds(new.codes, new.labels)
        parts = new.codes, new.times, new.walls, new.labels, self._numbers(new)
        return self.memory.observe(*parts), was_forecast

    def expire(self, reach: int) -> None:
        """Give up on forecasts whose series have gone on for so many steps without their labels."""
        every = np.arange(len(self.histories))
        limits = self.lasts(every) - reach * self.histories.steps(every)

        def is_stale(block: np.ndarray) -> np.ndarray:
            codes, times = code_and_time(block["address"])
            return times < limits[codes]

        self.n_expired += self.due.drop(is_stale)
        self._lessons.drop(is_stale)

    def review(self, codes: Integers) -> None:
        """After labels of these series were revised or taken back."""
        super().review(codes)
        gone = codes[self.histories.is_empty(codes)]
        for table in (self._lessons, self.due):
            n_dropped = table.drop(lambda block: np.isin(code_and_time(block["address"])[0], gone))
        self.n_expired += n_dropped

    def to_fields(self) -> Written:
        return super().to_fields() | {
            "n_expired": self.n_expired,
            "due": self.due.written(),
            "lessons": self._lessons.written(),
        }

    @classmethod
    def from_fields(cls, fields: Fields) -> Self:
        panel = super().from_fields(fields)
        panel.n_expired = fields.count("n_expired")
        panel._open_tables()
        panel.due.read(fields.each("due", dict))
        panel._lessons.read(fields.each("lessons", dict))
        return panel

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

    def _open_tables(self) -> None:
        experts = COARSE, len(self.stack.names) + len(self._recalibrations)
        self._lesson_form = records("scale", address=np.int64, horizon=np.int32, quantiles=experts)
        self.due, self._lessons = DueForecasts(DUE), DueForecasts(self._lesson_form)


def _whole_series(codes: Integers) -> Iterator[slice]:
    """Blocks of about BLOCK rows. A row sees the features before it, so no series is cut in two."""
    firsts = np.flatnonzero(np.diff(codes, prepend=-2))
    starts = firsts[np.unique(firsts // BLOCK, return_index=True)[1]].tolist()
    return map(slice, starts, [*starts[1:], len(codes)])


def _answered(table: DueForecasts, addresses: Integers) -> Iterator[tuple[np.ndarray, Integers]]:
    """The forecasts of these addresses, a lot at a time, with the position of each one's."""
    for due in table.take(lambda block: positions_in(addresses, block["address"]) >= 0):
        yield due, positions_in(addresses, due["address"])
