"""A job that learns long tables, and forecasts each series' next steps."""

from collections.abc import Hashable
from dataclasses import replace
from typing import Any, NamedTuple, Self

import numpy as np

from streamcp._fields import Fields, Written
from streamcp._numerics.arrays import Floats, Integers
from streamcp._text import warn_caller
from streamcp.data.bounds import LabelRange
from streamcp.data.long_table import LongTable
from streamcp.data.roles import Roles
from streamcp.data.rows import Rows, objects
from streamcp.data.times import DAY
from streamcp.forecasting.panel.due import code_and_time
from streamcp.forecasting.panel.forecasts import unpack
from streamcp.forecasting.panel.rolling import MAX_SERIES, Observations, RollingPanel
from streamcp.forecasting.panel.summaries import LABEL, TIME
from streamcp.job.entries import KEPT_LEVELS, N_NUMBERS
from streamcp.job.horizons import intake
from streamcp.job.horizons.future import next_steps
from streamcp.job.horizons.timetable import Timetable, season_in
from streamcp.job.scores import Tallies, measure, terms
from streamcp.uncertainty.discrete import WHOLE
from streamcp.uncertainty.distributions import LEVELS
from streamcp.uncertainty.knots import MEDIAN, KnotPredictions

MAX_HORIZON, MAX_ISSUED, MAX_OPEN = 1000, 5_000_000, 30_000_000
SETTLED_STEP = 30  # Once a series has had this many labels, the step is no longer looked for.
N_SEARCHED_FOR_SEASON, MAX_FOUND_SEASON = 50, 500

_KEPT = np.array([MEDIAN, *LEVELS.searchsorted(KEPT_LEVELS)])


class Ahead(NamedTuple):
    """Forecasts that were issued together, with a series' horizons side by side."""

    codes: Integers
    times: Floats
    origins: Floats
    horizons: Integers
    predictions: KnotPredictions

    def part(self, which: Any) -> "Ahead":
        *arrays, predictions = self
        return Ahead._make([*(array[which] for array in arrays), predictions.part(which)])


class HorizonJob:
    """A table is checked whole before anything is learned, so a bad one changes nothing.

    Attributes:
        names: the features, which the first table settles.
        n_skipped: how many new rows had no label.
        by_horizon, by_series: the scores of what was issued, under a horizon or a series' code.
    """

    def __init__(
        self,
        panel: RollingPanel,
        horizon: int,
        timetable: Timetable,
        seasons: list[int] | None,
        fills_zeros: bool,
    ) -> None:
        self.panel, self.horizon, self.timetable = panel, horizon, timetable
        self._seasons, self._fills_zeros = seasons, fills_zeros
        self._has_step = timetable.seconds is not None
        self.names: list[Hashable] = []
        self.by_horizon, self.by_series, self.n_skipped = Tallies(), Tallies(), 0
        self.turns = np.zeros(0, np.int64)
        self._has_warned, self._n_at_search = False, 0
        self._n_rows: dict[Hashable, int] = {}  # Of each series, if the tables have no times.

    @classmethod
    def new(
        cls,
        horizon: int,
        bounds: LabelRange,
        level: float,
        roles: Roles,
        step: float | None,
        seasons: list[int] | None,
        fills_zeros: bool,
        seed: int,
    ) -> Self:
        panel = RollingPanel(bounds, level, roles, seed)
        panel.histories.set_pace(step or DAY, seasons)
        return cls(panel, horizon, Timetable(step), seasons, fills_zeros)

    @property
    def seasons(self) -> list[int]:
        """In steps."""
        cycles = self.panel.histories.cycles(np.arange(min(len(self.panel.histories), 1)))
        return [int(m) for m in cycles.ravel() if m > 1]

    def place(self, table: LongTable) -> tuple[LongTable, Timetable]:
        """The table with one row for each series and step, and the timetable that it fits."""
        histories, known = self.panel.histories, self.panel.histories.series
        codes = histories.codes(objects(table.keys))
        if len(histories) + (codes < 0).sum() > MAX_SERIES:
            raise ValueError(f"a model takes up to {MAX_SERIES:,} series: split them among several")
        if len(histories):
            intake.check_names(self.names, table, "the table")
        if self._fills_zeros:  # A series with no row at all has had zeros too.
            keys = list(dict.fromkeys([*table.keys, *known]))
            table, codes = replace(table, keys=keys), histories.codes(objects(keys))
        if table.times is None:
            table, counts = table.in_order(), [self._n_rows.get(key, 0) for key in table.keys]
            table = replace(table, times=DAY * intake.numbered(table, np.array(counts)))
            return table, Timetable(DAY, False)

        timetable = self.timetable.for_table(table)
        table = table.in_order()
        assert table.times is not None
        if not self._has_step and histories.lengths.max(initial=0) < SETTLED_STEP:
            own = np.where(codes < 0, len(known) + np.arange(len(codes)), codes)[table.codes]
            whose, when = histories.observations()
            timetable = timetable.with_step_of(np.append(whose, own), np.append(when, table.times))
        table, lasts = (
            timetable.on_axis(table, self._fills_zeros).in_order(),
            self.panel.lasts(codes),
        )
        firsts, anchors = table[table.is_first], lasts.copy()
        assert firsts.times is not None
        anchors[firsts.codes] = np.where(codes[firsts.codes] < 0, firsts.times, lasts[firsts.codes])
        table = intake.one_row_each(timetable.aligned(table, anchors), timetable, self._fills_zeros)
        return intake.with_zeros(table, timetable, lasts) if self._fills_zeros else table, timetable

    def follow(self, timetable: Timetable) -> None:
        """Take its step, with the seasons that were given, or else those of its calendar."""
        seasons = self._seasons if timetable.is_dated else self._seasons or []
        self.timetable, self._n_at_search = timetable, 0
        self.panel.histories.set_pace(timetable.seconds or DAY, seasons)

    def learn(self, table: LongTable) -> None:
        """Rows that have been learned are passed over, so the whole grown table may come again."""
        if not len(table):
            return
        is_counted, panel = table.times is None, self.panel
        (table, timetable), histories = self.place(table), panel.histories
        if not (self._has_warned or self._fills_zeros) and intake.seems_to_lack_zeros(
            table, timetable
        ):
            warn_caller(
                "many steps have no row, and no label is 0. They count as missing: if nothing "
                'happened at those times, set absent="zero"'
            )
            self._has_warned = True
        codes = histories.codes(objects(table.keys))
        is_new = intake.unknown(table, histories, codes, panel.lasts(codes))

        if is_counted:
            for key, n in zip(table.keys, np.bincount(table.codes).tolist(), strict=False):
                self._n_rows[key] = self._n_rows.get(key, 0) + n
        self.n_skipped += int((is_new & np.isnan(table.labels)).sum())
        if not (is_new := is_new & ~np.isnan(table.labels)).any():
            return
        table = table if is_new.all() else table[is_new]
        present = table.codes[table.is_first]
        codes[present] = self._register([table.keys[k] for k in present.tolist()])
        table = replace(table, codes=codes[table.codes]).in_order()
        if timetable != self.timetable and timetable.seconds:
            self.follow(timetable)
        self.timetable, self.names = timetable, self.names or list(table.names)
        assert table.times is not None
        new = Observations(table.codes, table.times, table.labels, table.features)
        places, was_forecast = panel.observe(new, self._score)
        if step := timetable.step:
            self._look_for_season(step.seconds)
            panel.rehearse(new, places, was_forecast, step, self.horizon)

    def issue(self, horizon: int, future: LongTable | None = None) -> Ahead:
        """The next steps of every series or, given rows for them, of the series that have any."""
        histories, timetable = self.panel.histories, self.timetable
        if not len(histories):
            raise ValueError("there is nothing to forecast from: no label has been learned yet")
        if timetable.step is None:
            raise ValueError("no series has two times, so the step is not known: give it")
        if future is None and self.names:
            raise ValueError(
                f"the model has learned the feature {self.names[0]!r}, so it needs rows with its "
                "future values. If those are not known, leave that column out of the history"
            )
        if future is not None:
            lasts = self._lasts(np.arange(len(histories)))
            table = next_steps(self._ahead(future), timetable, lasts, horizon, self.names)
            return self.in_turn(self.issue_rows(table))
        self._check_size(len(histories) * horizon)
        codes, steps = np.divmod(np.arange(len(histories) * horizon), horizon)
        times = timetable.after(self._lasts(np.arange(len(histories)))[codes], steps + 1)
        return self.in_turn(self.issue_rows(LongTable(histories.series, codes, times, times)))

    def in_turn(self, ahead: Ahead) -> Ahead:
        """With the series in the order in which the tables brought them."""
        return ahead.part(self.turns[ahead.codes].argsort(kind="stable"))

    def issue_any(self, future: LongTable) -> Ahead:
        """Just these rows, in the order of series and time, however far ahead they lie."""
        table = self._ahead(future)
        assert table.times is not None
        if (is_past := table.times <= self.panel.lasts(table.codes)).any():
            raise ValueError(f"{table.name(is_past.argmax())} is not after its series' last label")
        return self.issue_rows(table)

    def issue_rows(self, table: LongTable) -> Ahead:
        """For a table that is on the job's axis, and has the histories' own codes."""
        panel, codes, times = self.panel, table.codes, table.times
        assert times is not None
        self._check_size(len(table))
        rows = Rows.placed(objects(panel.histories.series)[codes], times, table.features)
        origins = panel.lasts(codes)
        horizons = np.round(panel.histories.horizons(codes, origins, times)).astype(np.int64)
        return Ahead(codes, times, origins, horizons, panel.issue(rows, codes, horizons))

    def baseline(self, codes: Integers, times: Floats, horizons: Integers) -> Floats:
        """The seasonal naive forecast from so many steps back, or the last label if it has none."""
        histories, m = self.panel.histories, [*self.seasons, 1][0]
        found, margin = np.full(len(codes), np.nan), (self.timetable.seconds or DAY) / 3
        for back in (horizons, -(-horizons // m) * m):
            stops = histories.stops(codes, self.timetable.after(times, -back) + margin)
            found = np.where(
                stops > histories.starts(codes), histories.table[stops - 1, LABEL], found
            )
        return found

    def pasts(self, codes: Integers) -> list[tuple[Floats, Floats]]:
        """The times and the labels that are kept of each of these series."""
        histories = self.panel.histories
        stretches = zip(histories.starts(codes), histories.lengths[codes], strict=True)
        tables = [histories.table[start : start + n].copy() for start, n in stretches]
        return [(table[:, TIME], table[:, LABEL]) for table in tables]

    def to_fields(self) -> Written:
        return {name.lstrip("_"): value for name, value in vars(self).items()}

    @classmethod
    def from_fields(cls, fields: Fields) -> Self:
        parts = fields.get("panel", RollingPanel), fields.count("horizon", MAX_HORIZON)
        settings = fields.optional("seasons", list), fields.get("fills_zeros", bool)
        job = cls(*parts, fields.get("timetable", Timetable), *settings)
        for name, blank in vars(job).items():
            if name != "_seasons":
                setattr(job, name, fields.get(name.lstrip("_"), type(blank)))
        return job

    def _register(self, keys: list[Hashable]) -> Integers:
        """Codes go by the keys, so that the order of a table's rows changes no forecast."""
        self.panel.histories.register(sorted(keys, key=repr))
        codes, n_known = self.panel.histories.register(keys), len(self.turns)
        self.turns = np.append(self.turns, n_known + codes[codes >= n_known].argsort())
        return codes

    def _lasts(self, codes: Integers) -> Floats:
        """Without times, a series goes on from its last row, even if that had no label."""
        if not self._n_rows:
            return self.panel.lasts(codes)
        return DAY * np.array([self._n_rows[key] for key in self.panel.histories.series])[codes]

    def _ahead(self, future: LongTable) -> LongTable:
        """The future rows on the job's axis, with the histories' codes."""
        histories = self.panel.histories
        intake.check_names(self.names, future, "the table of future rows", may_have_more=True)
        codes = histories.codes(objects(future.keys))  # The encoder ignores any further column.
        if (is_new := codes[future.codes] < 0).any():
            key = future.keys[future.codes[is_new.argmax()]]
            raise ValueError(
                f"{future.name(is_new.argmax())}: the series {key!r:.60} has no history"
            )
        table = replace(future, keys=histories.series, codes=codes[future.codes]).in_order()
        lasts = self._lasts(np.arange(len(histories)))
        if table.times is None:
            steps = intake.numbered(table, np.zeros(len(lasts), np.int64))
            return replace(table, times=self.timetable.after(lasts[table.codes], steps))
        return self.timetable.aligned(self.timetable.for_table(table).on_axis(table), lasts)

    def _check_size(self, n_rows: int) -> None:
        if n_rows > MAX_ISSUED or n_rows + len(self.panel.due) > MAX_OPEN:
            raise ValueError(
                f"a model issues up to {MAX_ISSUED:,} forecasts at once, and keeps {MAX_OPEN:,} "
                "open: shorten the horizon, or split the series among several models"
            )

    def _look_for_season(self, step: float) -> None:
        histories, lengths = self.panel.histories, self.panel.histories.lengths
        if (
            self._seasons is None
            and not self.timetable.is_dated
            and lengths.sum() >= 1.1 * self._n_at_search
        ):
            codes = np.argsort(-lengths, kind="stable")[:N_SEARCHED_FOR_SEASON]
            labels = [own[-2 * MAX_FOUND_SEASON :] for _, own in self.pasts(codes)]
            histories.set_pace(step, season_in(labels))
            self._n_at_search = int(lengths.sum())

    def _score(self, due: np.ndarray, labels: Floats) -> None:
        (codes, times), ours = code_and_time(due["address"]), np.empty((len(due), N_NUMBERS))
        kept = unpack(due["knots"])[:, _KEPT]
        ours[:, [0, *range(3, N_NUMBERS)]] = np.where(
            due["is_whole"][:, None], WHOLE.nearest_many(kept), kept
        )
        ours[:, 1], ours[:, 2], naive = due["lower"], due["upper"], np.full_like(ours, np.nan)
        naive[:, 0] = self.baseline(codes, times, due["horizon"])
        added = terms(measure(ours, labels), measure(naive, labels))
        self.by_horizon.add(due["horizon"], added)
        self.by_series.add(codes, added)
