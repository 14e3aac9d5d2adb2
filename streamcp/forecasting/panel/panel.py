"""The panel: many series, one set of experts, and the two verbs that play their rounds.

forecast:  table -> check -> history -> experts -> mixture -> calibration -> forecasts
learn:     table -> check -> joined to forecasts -> accounts and scores -> history -> experts
"""

import math
from collections.abc import Collection, Hashable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import replace
from typing import Any, Self

import numpy as np

from streamcp._fields import Cached, Fields, Written
from streamcp._numerics.arrays import Floats, Integers
from streamcp._text import warn_caller
from streamcp.data.features import objects
from streamcp.data.roles import Roles
from streamcp.data.table import Table
from streamcp.data.times import DAY, WEEK
from streamcp.forecasting.experts.effects.regression import Effects
from streamcp.forecasting.experts.naming import outside_experts
from streamcp.forecasting.experts.network.expert import Network
from streamcp.forecasting.panel import joining, repairs, teaching
from streamcp.forecasting.panel.calendar.axis import Axis
from streamcp.forecasting.panel.calendar.placing import placed
from streamcp.forecasting.panel.calendar.steps import compared
from streamcp.forecasting.panel.calendar.transactions import HOW_TO_ADD, Transactions
from streamcp.forecasting.panel.forecasts import Forecasts
from streamcp.forecasting.panel.gate.columns import require
from streamcp.forecasting.panel.histories import Histories
from streamcp.forecasting.panel.issued import RECORD, Issued
from streamcp.forecasting.panel.judged import Judged
from streamcp.forecasting.panel.memory import Memory
from streamcp.forecasting.panel.mixer import Mixer
from streamcp.forecasting.panel.queries import queries_for
from streamcp.forecasting.panel.rehearsal import BLOCK, rehearse
from streamcp.forecasting.panel.rollback import undone_on_failure, uninterrupted
from streamcp.forecasting.panel.scores.keeper import ScoreKeeper
from streamcp.forecasting.panel.settings import PanelSettings
from streamcp.forecasting.panel.totals.ranks import Ranks, ranks_in
from streamcp.uncertainty.accounts import Accounts
from streamcp.uncertainty.knots import KnotPredictions

# Raise it when a change of the experts changes their fields. Older ones are then learned again.
EXPERTS_VERSION = 1
MAX_ISSUED = 5_000_000  # At once.
N_NEEDED = 100  # An expert that costs much forecasts only so many of a history's last series-days.
OLDER_SHARE = 0.1  # A table that adds this share to the history's past has the network fitted anew.
COPIED_SHARE = 0.02  # A call that brings this share of the model's size works on a copy of it.


class Panel:
    """Forecasts many series with one set of experts, and judges each label against what it issued.

    Attributes:
        memory: the history, on its axis.
        mixer: the experts, their mixture and the accounts.
        keeper: the table of forecasts, with their scores and the alarms.
        transactions: what was observed, if the history's steps are sums of that.
        ranks: where the labels fell in their forecasts, which shows how errors go together.
    """

    def __init__(self, settings: PanelSettings) -> None:
        self.settings = settings
        self._outside = outside_experts(settings)
        self.memory = Memory(settings)
        self.mixer = Mixer(settings, len(self._outside) + settings.has_regressor)
        self.keeper = ScoreKeeper.new(settings)
        self.transactions = Transactions() if settings.absent == "zero" else None
        self.ranks = Ranks()
        self._random = np.random.default_rng(settings.seed)
        self._is_guarded = False
        if not settings.has_regressor:
            self.seat(None)

    @property
    def forecasts(self) -> Forecasts:
        return self.keeper.forecasts

    @property
    def rounds(self) -> Forecasts:
        return self.keeper.forecasts

    @property
    def roles(self) -> Roles:
        return self.settings.roles

    @property
    def accounts(self) -> Accounts:
        return self.mixer.accounts

    def expert_weights(self) -> dict[str, float]:
        return self.mixer.expert_weights()

    def known(self) -> list[Hashable]:
        """The series that have labels or open forecasts."""
        waiting = [
            self.forecasts.keys[code]
            for code in np.unique(self.forecasts.column("code"))
            if code >= 0
        ]
        return list(dict.fromkeys([*self.memory.histories.series, *waiting]))

    def seat(self, regressor: Any) -> None:
        """Give the wrapped regressor, if there is one, its place among the experts."""
        self.mixer.seat(({} if regressor is None else {"regressor": regressor}) | self._outside)

    def check_columns(self, names: Collection[Hashable], *, is_frame: bool) -> None:
        """Refuse a table to learn, or a row, that lacks a feature or has misspelled it."""
        memory = self.memory
        if not self.settings.is_on_steps:
            memory.gate.check_columns(names, memory.roles, memory.histories, is_frame)
        elif is_frame and len(memory.histories):
            require(memory.names, names, "the table", "feature")
            left_out = (self.transactions and self.transactions.left_out) or ()
            for name in names:
                if name not in memory.names and name not in left_out:
                    raise ValueError(f"the table has a column that the first one lacked, {name!r}")

    def forecast(self, table: Table, *, opens: bool = True, starts: Floats | None = None) -> Issued:
        """Forecast rows together. Unless it `opens` the forecasts, it changes nothing.

        Args:
            table: on the panel's steps and with each series' rows side by side, if it has steps.
            starts: each row's origin, for a series that has no labels.
        """
        issued = self.issue(table, starts, is_issued=opens)
        if opens:
            self.open(issued, table if issued.rows is None else issued.rows)
        return issued

    def issue(
        self, table: Table, starts: Floats | None = None, *, is_issued: bool = True
    ) -> Issued:
        """The first half of `forecast`, which changes nothing. `open` is the second."""
        self.check_size(len(table))
        self.mixer.prepare()
        return self._issue(self.memory.admit(table, is_future=True), starts, is_issued=is_issued)

    def open(self, issued: Issued, rows: Table) -> None:
        """Let forecasts wait for their labels. They replace any of their names or their origins."""
        with self.guarded(0):
            self.keeper.open(issued, rows, self.accounts.overall.n_labels)
        if not (is_counted := issued.records["is_counted"]).all():
            self.memory.gate.note_past(rows[~is_counted])

    def learn(self, table: Table, *, revise: bool = False, adds: bool = False) -> Judged:
        """Judge each label against what was issued for it, and learn from it.

        Args:
            table: a row with no label is skipped.
            revise: let a label replace another that was learned for its series and time.
            adds: whether transactions are new for sure, even if others have had their time.
        """
        if not len(table):
            return Judged.none()
        self.mixer.prepare()
        if table.positions is not None:
            table = replace(table, positions=None, place=table.name)
        with self.guarded(len(table)):
            if self.settings.is_on_steps:
                judged = self._learn_steps(table, revise, adds)
            else:
                judged = self._learn_rows(table, revise)
            if self.forecasts.scorebook.is_due:
                self.record()
        return judged

    def observe(self, rows: Table) -> np.ndarray:
        """Let admitted rows into the history without judging them, and say which were new."""
        memory = self.memory
        if not len(rows):
            return np.zeros(0, np.bool_)
        times = memory.axis.times_of(rows)
        is_new, _ = compared(
            rows, times, memory.histories, memory.histories.codes(objects(rows.keys))
        )
        if is_new.any():
            with self.guarded(len(rows)):
                memory.note_clocks(rows)
                codes, places = memory.observe(rows.where(is_new))
                self.mixer.stack.network.note(memory, codes[places >= 0])
        return is_new

    def revise(self, rows: Table, old: Floats) -> np.ndarray:
        """Put in the labels of admitted rows, in place of the `old` or of none. Says which were."""
        self.record()
        with self.guarded(len(rows)):
            is_restored = self.observe(rows)
            examples = (f"none to {label:g}" for label in rows.labels[is_restored])
            self.memory.gate.unusual.note("revised", is_restored.sum(), examples)
            return is_restored | self.memory.revise(rows, old)

    def drop(self, ids: Sequence[Hashable]) -> None:
        """Give up on the open forecasts with these ids."""
        self.forecasts.drop([(id,) for id in ids])

    def would_ring(self, id: Hashable, label: float) -> bool:
        """Whether an alarm would, at this label for an open forecast. It changes nothing."""
        return self.keeper.would_ring(self.forecasts.find([(id,)]), label, self.memory, self.mixer)

    def forget(self, named: dict[Hashable, Floats | None]) -> int:
        """Take back each series' labels within its spans of the wall clock, or all that it has.

        Returns how many labels there were. What was issued, and how it fared, stays on record.
        """
        self.record()
        with self.guarded(0):
            n_labels = repairs.forget(named, self.memory, self.transactions)
            self.keeper.forget(named, self.memory)
        return n_labels

    def record(self) -> None:
        """Bring the scores up to date, so that they can be read."""
        self.keeper.record(self.memory, self.mixer.stack.network)

    def check_size(self, n_rows: int) -> None:
        most_open = self.settings.max_open if self.settings.is_on_steps else math.inf
        if n_rows > MAX_ISSUED or n_rows + len(self.forecasts) > most_open:
            raise ValueError(
                f"a model issues up to {MAX_ISSUED:,} forecasts at once, and keeps "
                f"{self.settings.max_open:,} open: shorten the horizon, or split the series among "
                "several models"
            )

    @contextmanager
    def guarded(self, n_rows: int) -> Iterator[None]:
        """For a change by so many rows, which is to happen whole or not at all."""
        if self._is_guarded:
            yield
            return
        size = len(self.memory.histories.table) + 2 * len(self.forecasts)
        shared = [*self.mixer.outside.values(), *self._outside.values(), self.settings]
        is_large = n_rows > 1 and n_rows >= COPIED_SHARE * size
        with undone_on_failure(self, shared) if is_large else uninterrupted():
            self._is_guarded = True
            try:
                yield
            finally:
                self._is_guarded = False

    def to_fields(self) -> Written:
        self.record()
        accounts, experts = self.mixer.written()
        experts["effects"] = self.memory.effects
        written = {"settings": self.settings, "memory": self.memory.written(), "accounts": accounts}
        # Sums of transactions are derived, as the experts are.
        (written if self.transactions is None else experts)["histories"] = self.memory.histories
        return written | {
            "transactions": self.transactions,
            "keeper": self.keeper,
            "ranks": self.ranks,
            "random": self._random,
            "experts": Cached(EXPERTS_VERSION, experts),
        }

    @classmethod
    def from_fields(cls, fields: Fields) -> Self:
        panel = cls(fields.get("settings", PanelSettings))
        panel.keeper = fields.get("keeper", ScoreKeeper)
        panel.transactions = fields.optional("transactions", Transactions)
        panel.ranks = fields.get("ranks", Ranks)
        panel._random = fields.get("random", np.random.Generator)
        experts = fields.get("experts", Cached).read(EXPERTS_VERSION) or panel._learned_again(
            fields
        )
        holder = Fields(experts) if "histories" in experts else fields
        panel.memory.read(Fields(fields.get("memory", dict)), holder.get("histories", Histories))
        panel.memory.effects = Fields(experts).get("effects", Effects)
        panel.mixer = Mixer.from_fields(Fields(fields.get("accounts", dict) | experts))
        if not panel.settings.has_regressor:
            panel.seat(None)
        if panel.mixer.stack.network.is_stale:
            panel.memory.widen(panel.memory.encoder.columns)
            panel._fit_network_anew()
        return panel

    def _learned_again(self, fields: Fields) -> Written:
        """The experts' fields, from a new panel that learns what this one's file has observed."""
        fresh = Panel(replace(self.settings, experts=[], forecasts=None, has_regressor=False))
        saved = Fields(fields.get("memory", dict))
        for name in (
            "axis",
            "encoder",
            "kept",
            "profiles",
        ):  # So that each feature keeps its place.
            setattr(fresh.memory, name, saved[name])
        fresh.transactions = None
        if self.transactions is None:
            histories = fields.get("histories", Histories)
            table = repairs.observed(histories, fresh.memory)
        else:
            histories = self.memory.histories
            table = self.transactions.all_steps(fresh.memory.axis)
        fresh.memory.resume(histories.series or sorted(table.compacted().keys, key=repr))
        if regression := fresh.mixer.stack.regression:
            regression.widen(fresh.memory.encoder.columns)
        fresh.learn(table)
        self.keeper.forget_lessons()
        learned = {"stack": fresh.mixer.stack, "effects": fresh.memory.effects}
        return self.mixer.written()[1] | learned | {"histories": fresh.memory.histories}

    def _issue(
        self, rows: Table, starts: Floats | None = None, *, is_issued: bool, is_needed: bool = True
    ) -> Issued:
        """It changes nothing."""
        memory = self.memory
        parts = []
        for part in _whole_series(rows) if self.settings.is_on_steps else [slice(None)]:
            block = rows if part == slice(None) else rows[part]
            origins = None
            if starts is not None:
                lasts = memory.histories.lasts(memory.codes(block))
                origins = np.where(np.isnan(lasts), starts[part], lasts)
            queries = queries_for(block, memory, origins)
            queries.is_issued = is_issued
            queries.is_needed = is_needed
            if queries.numbers.size:
                memory.kept.warn_of_far(queries.numbers, memory.roles.forecasts)
            parts.append(issued := self.mixer.issue(queries))
            if not self.settings.is_on_steps:
                issued.rows = rows.unnamed()
                issued.records["is_counted"] = ~(
                    memory.histories.lasts(queries.codes) > queries.times
                )
        joined = Issued.joined(parts)
        if len(parts) > 1:
            joined.predictions = KnotPredictions.joined([part.predictions for part in parts])
        return joined

    def _learn_rows(self, table: Table, revise: bool) -> Judged:
        """A row that has no open forecast is first forecast on the spot."""
        memory = self.memory
        forecasts = self.forecasts
        positions = np.flatnonzero(~np.isnan(table.labels))
        n_skipped = len(table) - len(positions)
        if revise and len(positions):
            self.record()
            positions = positions[~repairs.revise_rows(table[positions], memory, forecasts)]
        if not len(positions):
            forecasts.n_skipped += n_skipped
            return Judged.none()
        labelled = table if len(positions) == len(table) else table[positions]
        rows, names = joining.by_name(labelled, forecasts, memory)
        was_open = np.array([name is not None for name in names], np.bool_)
        is_far = memory.gate.is_far(rows)
        if memory.axis.is_dated is None and rows.is_timed:
            memory.axis.is_dated = rows.is_dated
        is_idle = is_far.copy()
        if rows.is_timed and not was_open.all():
            is_idle[~was_open] |= memory.has_observed(rows[~was_open])
        is_backfill = len(rows) > 1 and self._is_backfill(rows.where(~is_idle))

        parts = self._days(rows, names)
        n_needed = math.ceil(N_NEEDED / len(np.unique(rows.codes))) if len(parts) > 1 else 1
        results = []
        for k, part in enumerate(parts):
            day = rows if len(parts) == 1 and part.size == 1 else rows[part]
            day_names = [names[i] for i in part.tolist()]
            results.append(
                self._learn_day(day, day_names, is_idle[part], k >= len(parts) - n_needed)
            )
        memory.gate.believe(rows, is_far)
        forecasts.n_skipped += n_skipped
        if is_backfill:
            self._fit_network_anew()
        order = np.concatenate(parts)
        issued = Issued.joined([issued for issued, _ in results])
        rang = np.concatenate([rang for _, rang in results])
        return Judged(
            issued, positions[order], was_open[order], rang, {"set aside": positions[is_far]}
        )

    def _days(self, rows: Table, names: list[Hashable]) -> list[Integers]:
        """The positions of the labels that are to be learned together, in the order of their days.

        Rows that were never forecast, or only before their series had a label, are taken a day at
        a time. Each day is then forecast from the days before, and teaches the errors of a day
        ahead. Without a time, every row follows the one before it.
        """
        if len(rows) == 1 or not rows.is_timed:
            return list(np.arange(len(rows))[:, np.newaxis])
        days = self.memory.axis.home_times(rows) // DAY
        order = days.argsort(kind="stable")
        if None not in names and not self.forecasts.find(names).columns["lesson"]["is_new"].any():
            return [order]
        return np.split(order, np.flatnonzero(np.diff(days[order])) + 1)

    def _learn_day(
        self, rows: Table, names: list[Hashable], is_idle: np.ndarray, is_needed: bool
    ) -> tuple[Issued, np.ndarray]:
        """Returns the rows' forecasts, and whether an alarm rang at each."""
        memory = self.memory
        mixer = self.mixer
        forecasts = self.forecasts
        was_open = np.array([name is not None for name in names], np.bool_)
        names = [name for name in names if name is not None]
        issued = forecasts.find(names)
        if not was_open.all():
            new = rows.where(~was_open)
            made = self._issue(new, is_issued=False, is_needed=is_needed)
            made.records["code"] = forecasts.codes(new, registers=True)
            order = np.append(np.flatnonzero(was_open), np.flatnonzero(~was_open)).argsort()
            issued = Issued.joined([issued, made])[order] if names else made
        is_counted = issued.records["is_counted"] & ~is_idle
        is_used = is_counted
        if not is_counted.all():  # Such a label teaches, if it is new.
            issued = Issued(issued.records.copy(), issued.rows, issued.columns)
            issued.records["is_counted"] = is_counted
            is_used = is_counted | ~(is_idle | memory.has_observed(rows))
        is_taught = is_used if rows.weights is None else is_used & (rows.weights > 0)
        if is_used.any():
            teaching.teach_outside(mixer, memory, issued.where(is_used), rows.where(is_used))

        forecasts.drop(names)
        forecasts.n_closed += int((was_open | ~is_idle).sum())
        forecasts.n_unmatched += int((~was_open & ~is_idle).sum())
        if is_counted.any():
            mixer.judge(issued.where(is_counted), rows.where(is_counted), memory.roles)
        rang = self.keeper.settle(issued, rows, memory, mixer, is_kept=was_open | ~is_idle)
        if is_taught.any():
            memory.note_clocks(rows)
            teaching.teach(mixer, memory, issued.where(is_taught), rows.where(is_taught))
        return issued.for_scores(), rang

    def _learn_steps(self, table: Table, revise: bool, adds: bool) -> Judged:
        """Rows that have been learned are passed over, so the whole grown table may come again."""
        memory = self.memory
        histories = self.memory.histories
        found = placed(table, memory, self.settings, self.transactions, revise, adds)
        rows = found.steps
        memory.gate.believe(found.given, found.is_far)
        memory.note_clocks(found.given.where(~found.is_far))
        self.follow(found.axis)
        self.transactions = found.transactions or self.transactions
        times = memory.axis.times_of(rows)
        codes = histories.codes(objects(rows.keys))
        is_new, is_changed = compared(rows, times, histories, codes)
        is_labelled = ~np.isnan(rows.labels)
        if not table.is_timed:
            memory.count_rows(rows)

        others = {"set aside": np.flatnonzero(found.is_far)}
        changed = rows[is_changed] if is_changed.any() else None
        if changed is not None and (revise or found.transactions):
            self.record()
            memory.revise(changed, changed.labels)
            others["revised"] = changed.sources
            changed = None
        if changed := found.changed or changed:
            others["changed"] = changed.sources
            warn_caller(
                f"{len(changed):,} of the rows, such as {changed.name(0)}, bring another label for "
                "a time that has been learned. The first labels stand, unless you revise"
                + (f". {HOW_TO_ADD}" if found.transactions else "")
            )
        self.forecasts.n_skipped += int((is_new & ~is_labelled).sum())
        is_new &= is_labelled
        judged = Judged.none()
        if is_new.any():
            rows = rows.where(is_new)
            others["new"] = rows.sources
            judged = self._take_in(rows)
        return replace(judged, others=others)

    def follow(self, axis: Axis) -> None:
        """Take this axis, with its step and its calendar."""
        memory = self.memory
        if axis != memory.axis:
            memory.follow(axis)
            self.mixer.stack.network.seasons.restart()
            is_fine = axis.is_dated and (axis.seconds or DAY) < 2 * WEEK
            if memory.effects.sources and axis.seconds and not is_fine:
                warn_caller(
                    "holidays have no effect here: they need dates, and steps of up to a week"
                )

    def _take_in(self, rows: Table) -> Judged:
        """Learn steps that are all new, and have labels."""
        memory = self.memory
        network = self.mixer.stack.network
        memory.names = list(dict.fromkeys([*memory.names, *rows.features.names]))
        is_backfill = self._is_backfill(rows)
        codes = memory.register(rows)
        # A copy of a first history's millions of rows would raise the peak of memory.
        does_order_matter = rows.features.keys.size or len(self.forecasts) or self.mixer.outside
        if does_order_matter and (codes[1:] < codes[:-1]).any():
            rows = rows[codes.argsort(kind="stable")]
        del codes
        judged = self._judge_steps(rows)
        memory.note(rows)
        codes, places = memory.observe(rows)
        if memory.axis.step is not None:
            self.keeper.expire(memory, network.reach)
            if is_backfill:
                self._fit_network_anew()
            else:
                network.note(memory, codes[places >= 0])
            if self.mixer.outside:
                was_forecast = np.zeros(len(rows), np.bool_)
                was_forecast[judged.positions] = True
                rehearse(self.mixer, memory, rows, places, was_forecast, self._random)
            del codes, places
            self.mixer.stack.tune(memory)
        return (
            replace(judged, positions=rows.sources[judged.positions]) if judged.issued else judged
        )

    def _judge_steps(self, rows: Table) -> Judged:
        """Judge every forecast of these rows, from whichever origin it was made."""
        memory = self.memory
        mixer = self.mixer
        forecasts = self.forecasts
        latest = None
        for issued, which in joining.by_address(rows, memory.axis.times_of(rows), forecasts):
            answered = rows[which]
            found = issued.records
            quantiles, stretches = mixer.judge(issued, answered, memory.roles)
            mixer.weigh_issued(issued, answered.labels, np.ones(len(which)))
            ranks = ranks_in(quantiles, stretches, self._random)
            origins = memory.axis.positions(found["origin"])
            horizons = np.rint(found["horizon"]).astype(np.int64)
            self.ranks.add(memory.codes(answered), origins, horizons, ranks, len(memory.histories))
            forecasts.n_closed += len(which)
            forecasts.scorebook.enter(issued, answered.labels, answered.times, None, tally=True)
            if forecasts.scorebook.is_overdue:
                self.record()
            latest = np.zeros(len(rows), RECORD) if latest is None else latest
            latest.put(which, found)  # A later forecast of a row takes the place of an earlier one.
        if latest is None:
            return Judged.none()
        positions = np.flatnonzero(latest["is_counted"])
        issued = Issued(latest.take(positions))
        rang = self.keeper.settle(issued, rows[positions], memory, mixer)
        return Judged(issued, positions, np.ones(len(positions), np.bool_), rang)

    def _is_backfill(self, rows: Table) -> bool:
        """Whether these new rows add much to the past, as an older year does after a newer one."""
        memory = self.memory
        if len(rows) < 2 or not len(memory.histories):
            return False
        lasts = memory.histories.lasts(memory.histories.codes(objects(rows.keys)))
        n_older = (memory.axis.times_of(rows) < lasts[rows.codes]).sum()
        return bool(n_older > OLDER_SHARE * memory.histories.lengths.sum())

    def _fit_network_anew(self) -> None:
        """With the effects, from the whole history, as if that had come at once."""
        old = self.mixer.stack.network
        self.mixer.stack.network = network = Network(self.settings.seed)
        network.seasons.given = self.settings.seasons
        network.reach = old.reach
        self.memory.fit_effects()
        network.note(self.memory, np.zeros(0, np.int64))
        self.mixer.stack.tune(self.memory)


def _whole_series(rows: Table) -> list[slice]:
    """Blocks of about BLOCK rows. A row sees the features before it, so no series is cut in two."""
    if len(rows) <= BLOCK:
        return [slice(None)]
    firsts = np.flatnonzero(rows.is_first)
    starts = firsts[np.unique(firsts // BLOCK, return_index=True)[1]].tolist()
    return list(map(slice, starts, [*starts[1:], len(rows)]))
