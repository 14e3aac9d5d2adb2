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
from streamcp._numerics.arrays import Floats
from streamcp._text import warn_caller
from streamcp.data.features import objects
from streamcp.data.roles import Roles
from streamcp.data.table import Table
from streamcp.data.times import DAY, WEEK
from streamcp.forecasting.experts.effects.regression import Effects
from streamcp.forecasting.experts.naming import outside_experts
from streamcp.forecasting.panel import repairs
from streamcp.forecasting.panel.backfill import fit_network_anew, is_backfill
from streamcp.forecasting.panel.calendar.axis import Axis
from streamcp.forecasting.panel.calendar.placing import placed
from streamcp.forecasting.panel.calendar.steps import compared
from streamcp.forecasting.panel.calendar.transactions import HOW_TO_ADD, Transactions
from streamcp.forecasting.panel.forecasts import Forecasts
from streamcp.forecasting.panel.gate.columns import require
from streamcp.forecasting.panel.histories import Histories
from streamcp.forecasting.panel.issued import Issued
from streamcp.forecasting.panel.issuing import issue
from streamcp.forecasting.panel.judged import Judged
from streamcp.forecasting.panel.memory import Memory
from streamcp.forecasting.panel.mixer import Mixer
from streamcp.forecasting.panel.rehearsal import rehearse
from streamcp.forecasting.panel.rollback import undone_on_failure, uninterrupted
from streamcp.forecasting.panel.row_labels import learn_rows
from streamcp.forecasting.panel.scores.keeper import ScoreKeeper
from streamcp.forecasting.panel.settings import PanelSettings
from streamcp.forecasting.panel.step_labels import judge_steps
from streamcp.forecasting.panel.totals.ranks import Ranks
from streamcp.uncertainty.accounts import Accounts

# Raise it when a change of the experts changes their fields. Older ones are then learned again.
EXPERTS_VERSION = 1
MAX_ISSUED = 5_000_000  # At once.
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
        rows = self.memory.admit(table, is_future=True)
        return issue(self.mixer, self.memory, rows, starts, is_issued=is_issued)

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
                judged = learn_rows(
                    self.mixer, self.memory, self.keeper, self.settings, table, revise
                )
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
            fit_network_anew(panel.mixer, panel.memory, panel.settings)
        return panel

    def _learned_again(self, fields: Fields) -> Written:
        """The experts' fields, from a new panel that learns what this one's file has observed."""
        fresh = Panel(replace(self.settings, experts=[], forecasts=None, has_regressor=False))
        saved = Fields(fields.get("memory", dict))
        # With these, each feature keeps its place.
        for name in ("axis", "encoder", "kept", "profiles"):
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
        adds_to_past = is_backfill(memory, rows)
        codes = memory.register(rows)
        # A copy of a first history's millions of rows would raise the peak of memory.
        does_order_matter = rows.features.keys.size or len(self.forecasts) or self.mixer.outside
        if does_order_matter and (codes[1:] < codes[:-1]).any():
            rows = rows[codes.argsort(kind="stable")]
        del codes
        judged = judge_steps(self.mixer, memory, self.keeper, self.ranks, rows, self._random)
        memory.note(rows)
        codes, places = memory.observe(rows)
        if memory.axis.step is not None:
            self.keeper.expire(memory, network.reach)
            if adds_to_past:
                fit_network_anew(self.mixer, memory, self.settings)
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
