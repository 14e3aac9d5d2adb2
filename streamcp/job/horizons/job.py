"""A job that learns long tables, and forecasts each series' next steps."""

import copy
from collections.abc import Hashable
from dataclasses import replace
from itertools import compress
from typing import Self

import numpy as np

from streamcp._fields import Fields, Written
from streamcp._numerics.arrays import Floats, Integers
from streamcp._text import warn_caller
from streamcp.data.long_table import LongTable
from streamcp.data.rows import Rows, objects
from streamcp.data.times import DAY, WEEK
from streamcp.forecasting.experts.network.seasons import calendar_seasons
from streamcp.forecasting.panel.due import code_and_time
from streamcp.forecasting.panel.forecasts import unpack
from streamcp.forecasting.panel.gate.keys import warn_of_unknown
from streamcp.forecasting.panel.rehearsing import MAX_SERIES, Observations
from streamcp.forecasting.panel.rolling import RollingPanel
from streamcp.forecasting.panel.summaries import LABEL, TIME, WALL
from streamcp.job.entries import KEPT_LEVELS, N_NUMBERS
from streamcp.job.horizons import intake
from streamcp.job.horizons.ahead import Ahead
from streamcp.job.horizons.future import next_steps, placed
from streamcp.job.horizons.timetable import Timetable
from streamcp.job.scores import Tallies, measure, terms
from streamcp.uncertainty.discrete import WHOLE
from streamcp.uncertainty.distributions import LEVELS
from streamcp.uncertainty.knots import MEDIAN

MAX_HORIZON, MAX_ISSUED, MAX_OPEN = 1000, 5_000_000, 30_000_000
SETTLED_STEP = 30  # Once a series has had this many labels, the step is no longer looked for.

_KEPT = np.array([MEDIAN, *LEVELS.searchsorted(KEPT_LEVELS)])
# The further fields of a saved job, with the attributes that hold them.
_SAVED = {name: name for name in ("names", "turns", "by_horizon", "by_series", "n_skipped")} | {
    "has_step": "_has_step",
    "has_warned": "_has_warned",
    "n_rows": "_n_rows",
}


class HorizonJob:
    """A table is checked whole before anything is learned, so a bad one changes nothing.

    Attributes:
        names: the features, which the first table settles.
        turns: for each series' code, its place in the order in which the tables brought them.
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
        self._has_warned = False
        self._n_rows: dict[Hashable, int] = {}  # Of each series, if the tables have no times.
        if not len(panel.histories):
            panel.histories.set_step(timetable.seconds or DAY)
        panel.stack.network.seasons.given = seasons

    @property
    def seasons(self) -> list[int]:
        """In whole steps: those that most series have."""
        panel = self.panel
        seasons = panel.stack.network.seasons.of(np.flatnonzero(panel.histories.lengths))
        kinds, counts = np.unique(seasons.round(), axis=0, return_counts=True)
        return [int(season) for season in kinds[counts.argmax()] if season] if len(kinds) else []

    @property
    def naive_season(self) -> int:
        """How many steps the seasonal naive forecast goes back: the calendar's first, if it can."""
        step = self.timetable.seconds
        is_calendar = step and self.timetable.is_dated and self._seasons is None
        return round([*(calendar_seasons(step) if step and is_calendar else self.seasons), 1][0])

    @property
    def is_counted(self) -> bool:
        """Whether the tables have no times."""
        return bool(self._n_rows)

    @property
    def planned(self) -> list[Hashable]:
        """The features that the future must bring."""
        given = *self.panel.roles.past, *self.panel.memory.profiles.constant
        return [name for name in self.names if name not in given]

    def planned_after(self, table: LongTable) -> list[Hashable]:
        """The same once this table has been learned. It changes nothing."""
        profiles = copy.deepcopy(self.panel.memory.profiles)
        if table.features:
            rows = replace(table.features, series=objects(table.keys)[table.codes])
            profiles.learn(rows[~np.isnan(table.labels)])
        given = *self.panel.roles.past, *profiles.constant
        return [name for name in self.names or table.names if name not in given]

    def lasts(self) -> Floats:
        """Each series' origin. Without times, that is its last row, even if it had no label."""
        lasts = self.panel.lasts(np.arange(len(histories := self.panel.histories)))
        if self.is_counted:
            return (
                DAY * np.array([self._n_rows.get(key, 0) for key in histories.series]) + 0 * lasts
            )
        return lasts

    def place(self, table: LongTable) -> tuple[LongTable, Timetable]:
        """The table with one row for each series and step, and the timetable that it fits.

        Only the gate learns from it, and only if it is sound.
        """
        memory, histories = self.panel.memory, self.panel.histories
        if len(histories) + (histories.codes(objects(table.keys)) < 0).sum() > MAX_SERIES:
            raise ValueError(f"a model takes up to {MAX_SERIES:,} series: split them among several")
        if len(histories):
            intake.check_names(self.names, table)
        intake.check_past(self.panel.roles.past, table)
        table = intake.admitted(table, memory, self.timetable.step)
        if table.times is None:
            intake.refuse_learned(table, histories)
            table, counts = table.in_order(), [self._n_rows.get(key, 0) for key in table.keys]
            table = replace(table, times=DAY * intake.numbered(table, np.array(counts)))
            return table, Timetable(DAY, False)

        self.timetable.for_table(table)
        is_far, times = memory.gate.times.is_far(table.times), table.times
        far, table = table[is_far], table[~is_far] if is_far.any() else table
        table, timetable = self._on_steps(table) if len(table) else (table, self.timetable)
        memory.gate.believe(
            times,
            is_far,
            (
                f"{far.name(i)}, at {timetable.text(t)},"
                for i, t in enumerate(times[is_far].tolist())
            ),
        )
        return table, timetable

    def follow(self, timetable: Timetable) -> None:
        """Take its step and its calendar."""
        self.timetable = timetable
        self.panel.histories.set_step(timetable.seconds or DAY)
        self.panel.histories.is_dated = bool(timetable.is_dated)
        self.panel.stack.network.seasons.restart()
        if self.panel.memory.effects.sources and not (
            timetable.is_dated and (timetable.seconds or DAY) < 2 * WEEK
        ):
            warn_caller("holidays have no effect here: they need dates, and steps of up to a week")

    def learn(self, table: LongTable, revise: bool = False) -> list[Hashable]:
        """Rows that have been learned are passed over, so the whole grown table may come again.

        Returns the series that it had rows of.
        """
        if not len(table):
            return []
        is_counted, panel = table.times is None, self.panel
        if is_counted and revise:
            raise ValueError("only rows that have a time can revise a label")
        panel.prepare()
        (table, timetable), histories = self.place(table), panel.histories
        if not len(table):
            return []
        assert table.times is not None
        self._look_for_zeros(table, timetable)
        codes = histories.codes(objects(table.keys))
        is_new, changed = intake.unknown(table, histories, codes, panel.lasts(codes))
        if len(changed) and revise:
            whose = codes[table.codes[changed]]
            panel.memory.revise(whose, table.times[changed], *[table.labels[changed]] * 2)
            panel.review(np.unique(whose))
        elif len(changed):
            warn_caller(
                f"{len(changed):,} of the rows, such as {table.name(changed[0])}, bring another "
                "label for a time that has been learned. The first labels stand, unless you revise"
            )
        if is_counted:
            for key, n in zip(table.keys, np.bincount(table.codes).tolist(), strict=False):
                self._n_rows[key] = self._n_rows.get(key, 0) + n
        self.n_skipped += int((is_new & np.isnan(table.labels)).sum())
        if (is_new := is_new & ~np.isnan(table.labels)).any():
            self._take_in(table if is_new.all() else table[is_new], timetable)
        return [table.keys[k] for k in table.codes[table.is_first].tolist()]

    def known_series(self) -> list[Hashable]:
        return self.panel.histories.series

    def forget(self, table: LongTable) -> int:
        """Take back the labels of these rows or, if they have no times, of their whole series."""
        table = intake.admitted(table, self.panel.memory, self.timetable.step)
        warn_of_unknown(table.keys, self.known_series())
        if table.times is None:
            return self.forget_between(table.keys, None)
        times = self.timetable.for_table(table).on_axis(table, self._fills_zeros).times
        assert times is not None
        if (step := self.timetable.step) and step.months:  # Any date stands for its month.
            times = self.timetable.after(times, 0)
        spans = (times[table.codes == k].repeat(2).reshape(-1, 2) for k in range(len(table.keys)))
        return self._forget(dict(zip(table.keys, spans, strict=True)), TIME)

    def forget_between(self, keys: list[Hashable], spans: Floats | None) -> int:
        """The same for stretches of time on the series' own clocks, or for all time."""
        return self._forget(dict.fromkeys(keys, spans), WALL)

    def issue(self, horizon: int, future: LongTable | None = None, opens: bool = True) -> Ahead:
        """The next steps of every series or, given rows for them, of the series that have any."""
        histories, timetable = self.panel.histories, self.timetable
        if not len(living := np.flatnonzero(histories.lengths)):
            raise ValueError("there is nothing to forecast from: no label has been learned yet")
        if timetable.step is None:
            raise ValueError("no series has two times, so the step is not known: give it")
        if future is not None:
            table, lasts = placed(future, self)
            table = next_steps(table, timetable, lasts, horizon)
            if opens and len(left_out := np.setdiff1d(living, table.codes)):
                warn_caller(
                    f"the future has no rows for {len(left_out):,} of the series, such as "
                    f"{table.keys[left_out[0]]!r:.60}, so those are not forecast"
                )
        elif self.planned:
            raise ValueError(
                f"the model has learned the feature {self.planned[0]!r}, so it needs rows with its "
                "future values. If those are not known, make it a past feature, or leave it out"
            )
        else:
            self._check_size(len(living) * horizon)
            which, steps = np.divmod(np.arange(len(living) * horizon), horizon)
            times = timetable.after((lasts := self.lasts())[living[which]], steps + 1)
            table = LongTable(histories.series, living[which], times, times)
        ahead = self.issue_rows(table, lasts, opens)
        turns = np.append(self.turns, np.arange(len(self.turns), len(ahead.keys)))
        return ahead[turns[ahead.codes].argsort(kind="stable")]

    def issue_any(self, future: LongTable) -> Ahead:
        """Just these rows, in the order of series and time, however far ahead they lie."""
        table, lasts = placed(future, self)
        assert table.times is not None
        if (is_past := table.times <= lasts[table.codes]).any():
            raise ValueError(f"{table.name(is_past.argmax())} is not after its series' last label")
        return self.issue_rows(table, lasts)

    def issue_rows(
        self, table: LongTable, starts: Floats | None = None, opens: bool = True
    ) -> Ahead:
        """For a table that is on the job's axis. `starts` has the origins of any new series."""
        panel, memory, times = self.panel, self.panel.memory, table.times
        assert times is not None
        self._check_size(len(table))
        panel.prepare()
        offsets = table.offsets
        if offsets is None:
            instants = times - (self.timetable.offset or 0.0)
            offsets = memory.clocks.offsets_at(table.keys, table.codes, instants)
        walls = self.timetable.walls(times, offsets)
        rows = Rows.placed(objects(table.keys)[table.codes], times, walls, table.features)
        for key in table.keys[len(panel.histories) :] if opens else ():
            self._register([key])  # One by one, so that each has the code that the table gave it.
        codes = panel.histories.codes(objects(table.keys))[table.codes]
        origins = panel.lasts(codes)
        if starts is not None:
            origins = np.where(np.isnan(origins), starts[table.codes], origins)
        horizons = np.round(panel.histories.horizons(codes, origins, times)).astype(np.int64)
        said = panel.issue(memory.profiles.completed(rows), codes, origins, horizons, opens)
        return Ahead(table.keys, table.codes, times, offsets, origins, horizons, said)

    def baseline(self, codes: Integers, times: Floats, horizons: Integers) -> Floats:
        """The seasonal naive forecast from so many steps back, or the last label if it has none."""
        histories, m = self.panel.histories, self.naive_season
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
        stretches = zip(histories.starts(codes), histories.ends(codes), strict=True)
        tables = [histories.table[start:stop].copy() for start, stop in stretches]
        return [(table[:, TIME], table[:, LABEL]) for table in tables]

    def to_fields(self) -> Written:
        return {
            "panel": self.panel,
            "horizon": self.horizon,
            "timetable": self.timetable,
            "seasons": self._seasons,
            "fills_zeros": self._fills_zeros,
        } | {name: getattr(self, attribute) for name, attribute in _SAVED.items()}

    @classmethod
    def from_fields(cls, fields: Fields) -> Self:
        parts = fields.get("panel", RollingPanel), fields.count("horizon", MAX_HORIZON)
        settings = fields.optional("seasons", list), fields.get("fills_zeros", bool)
        job = cls(*parts, fields.get("timetable", Timetable), *settings)
        for name, attribute in _SAVED.items():
            setattr(job, attribute, fields.get(name, type(getattr(job, attribute))))
        return job

    def _forget(self, named: dict[Hashable, Floats | None], clock: int) -> int:
        memory, codes = self.panel.memory, self.panel.histories.codes(objects(named))
        n_removed = sum(memory.forget(key, spans, clock) for key, spans in named.items())
        self._n_rows |= {key: 0 for key in named if key in self._n_rows}
        self.panel.review(codes[codes >= 0])
        memory.review_times()
        return n_removed

    def _on_steps(self, table: LongTable) -> tuple[LongTable, Timetable]:
        histories, known = self.panel.histories, self.panel.histories.series
        if self._fills_zeros:  # A series with no row at all has had zeros too.
            living = compress(known, histories.lengths)
            table = replace(table, keys=list(dict.fromkeys([*table.keys, *living])))
        codes, timetable = histories.codes(objects(table.keys)), self.timetable.for_table(table)
        table, lasts = table.in_order(), self.panel.lasts(codes)
        assert table.times is not None
        if not self._has_step and histories.lengths.max(initial=0) < SETTLED_STEP:
            own = np.where(codes < 0, len(known) + np.arange(len(codes)), codes)[table.codes]
            whose, when = histories.observations()
            timetable = timetable.with_step_of(np.append(whose, own), np.append(when, table.times))
        table = timetable.on_axis(table, self._fills_zeros).in_order()
        firsts, anchors = table[table.is_first], lasts.copy()
        assert firsts.times is not None
        is_new = np.isnan(lasts[firsts.codes])
        anchors[firsts.codes[is_new]] = firsts.times[is_new]
        table = intake.one_row_each(timetable.aligned(table, anchors), timetable, self._fills_zeros)
        return intake.with_zeros(table, timetable, lasts) if self._fills_zeros else table, timetable

    def _take_in(self, table: LongTable, timetable: Timetable) -> None:
        """Learn rows that are all new, and have labels."""
        panel, clocks = self.panel, self.panel.memory.clocks
        codes, present = np.full(len(table.keys), -1), table.codes[table.is_first]
        codes[present] = self._register([table.keys[k] for k in present.tolist()])
        if timetable != self.timetable and timetable.seconds:
            self.follow(timetable)
        self.timetable, self.names = timetable, self.names or list(table.names)
        table = replace(table, keys=panel.histories.series, codes=codes[table.codes]).in_order()
        assert table.times is not None
        walls = timetable.walls(table.times, table.offsets)
        if table.offsets is not None:
            clocks.zone = clocks.zone if clocks else table.zone
            clocks.learn(table.keys, table.codes, walls, table.offsets)
        new = Observations(table.codes, table.times, walls, table.labels, table.features)
        places, was_forecast = panel.observe(new, self._score)
        if step := timetable.step:
            panel.expire(self.horizon)
            panel.rehearse(new, places, was_forecast, step, self.horizon)

    def _look_for_zeros(self, table: LongTable, timetable: Timetable) -> None:
        if not (self._has_warned or self._fills_zeros) and intake.seems_to_lack_zeros(
            table, timetable
        ):
            warn_caller(
                "many steps have no row, and no label is 0. They count as missing: if nothing "
                'happened at those times, set absent="zero"'
            )
            self._has_warned = True

    def _register(self, keys: list[Hashable]) -> Integers:
        """Codes go by the keys, so that the order of a table's rows changes no forecast."""
        histories, n_known = self.panel.histories, len(self.turns)
        histories.register(sorted(compress(keys, histories.codes(objects(keys)) < 0), key=repr))
        codes = histories.codes(objects(keys))
        self.turns = np.append(self.turns, n_known + codes[codes >= n_known].argsort())
        return codes

    def _check_size(self, n_rows: int) -> None:
        if n_rows > MAX_ISSUED or n_rows + len(self.panel.due) > MAX_OPEN:
            raise ValueError(
                f"a model issues up to {MAX_ISSUED:,} forecasts at once, and keeps {MAX_OPEN:,} "
                "open: shorten the horizon, or split the series among several models"
            )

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
