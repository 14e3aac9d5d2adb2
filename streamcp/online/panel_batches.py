"""Batches for a model with a time or a series: the adapter between frames and the panel."""

from __future__ import annotations

import math
from collections.abc import Hashable, Iterator, Sequence
from itertools import compress
from typing import TYPE_CHECKING, Any

import numpy as np

from streamcp._numerics.arrays import Floats, Integers, factorised
from streamcp.data.cells import read_cells
from streamcp.data.long_table import LongTable
from streamcp.data.roles import UnseenFeatures
from streamcp.data.rows import Rows, objects
from streamcp.data.times import DAY, Duration
from streamcp.forecasting import Context, Outcome
from streamcp.forecasting.experts.outside import RowByRow
from streamcp.forecasting.panel.engine import Panel
from streamcp.forecasting.panel.forecasts import Forecasts, OpenForecasts
from streamcp.forecasting.panel.gate.columns import require
from streamcp.forecasting.panel.gate.keys import warn_of_unknown
from streamcp.forecasting.panel.histories import is_within
from streamcp.forecasting.panel.summaries import TIME, WALL
from streamcp.job.home_clock import HomeClock
from streamcp.job.schedule import Schedule
from streamcp.online.alarms import Alarms
from streamcp.online.columns import read_columns
from streamcp.online.row_batches import Labelled, Matched, RowBatches
from streamcp.uncertainty.batch import PredictionBatch

if TYPE_CHECKING:
    from streamcp.online.batches import BatchRegressor

DAILY = Schedule(Duration(0, DAY))
N_NEEDED = 100  # An expert that costs much forecasts only so many of a history's last series-days.


class PanelBatches(RowBatches):
    """Rows stay in columns, unless an expert that takes one row at a time needs them as dicts."""

    rounds: OpenForecasts

    def __init__(
        self, model: BatchRegressor, rounds: Any, panel: Any, alarms: Alarms, unseen: UnseenFeatures
    ) -> None:
        super().__init__(model, rounds)
        self._panel: Panel = panel
        self._alarms, self._unseen = alarms, unseen

    @property
    def panel(self) -> Panel:
        return self._panel

    def read(self, frame: Any) -> Any:
        if not self._needs_dicts:
            return self._read(frame, True)
        self._panel.admit(Rows.bare(*np.empty((3, 0))), frame.columns)
        return super().read(frame)

    def placed(self, rows: Any) -> Rows:
        """The series and the times of rows that `read` gave."""
        if isinstance(rows, Rows):
            return rows
        self.model.check_rows(rows)
        return self._panel.admit(Rows.of(rows, [{}] * len(rows), self.model.roles))

    def times(self, rows: Any, schedule: Schedule) -> Floats:
        own = self.placed(rows)
        if self.model.roles.time is None:
            return np.arange(len(rows), dtype=np.float64)
        home = HomeClock(schedule, self._panel.memory.own_offset)
        return home.read_many(own.series, own.times, own.offsets)

    def screen(self, rows: Any, labels: Floats, schedule: Schedule) -> tuple[Floats, np.ndarray]:
        own, labels, is_labelled = self.placed(rows), labels.copy(), ~np.isnan(labels)
        is_far = self._panel.set_aside(own[is_labelled], self._panel.is_far(own[is_labelled]))
        labels[np.flatnonzero(is_labelled)[is_far]] = np.nan
        if self.model.roles.time is None:
            return super().screen(rows, labels, schedule)
        known, walls = self._panel.memory.latest(own.series)[0], self._panel.memory.times_of(own)[1]
        return labels, is_labelled & schedule.is_early(known, walls)

    def discount(self, ids: list[Hashable]) -> None:
        slots = self.rounds.slots_of([(id,) for id in ids])
        if len(slots := slots[~self.rounds.columns["issued"]["is_past"][slots]]):
            self.rounds.columns["issued"]["is_past"][slots] = True
            self._panel.memory.gate.note_past(self.rounds.forecasts(slots).rows)

    def revise(self, frame: Any, labels: Floats) -> np.ndarray:
        if self.model.roles.time is None or frame is None:
            return super().revise(frame, labels)
        placing = [self.model.roles.time, *self.model.roles.key_columns]
        require(placing, frame.columns, "a frame of revised labels", "column")
        rows, memory = self._panel.admit(read_columns(frame, self.model.roles)), self._panel.memory
        codes, (times, _) = self._panel.histories.codes(rows.series), memory.times_of(rows)
        memory.revise(codes, times, labels, labels)
        return self._panel.histories.places(codes, times) >= 0

    def known_series(self) -> list[Hashable]:
        waiting = self._placed(self.rounds.all_slots(), None).series
        return list(dict.fromkeys([*self._panel.histories.series, *waiting]))

    def forget(self, table: LongTable) -> int:
        offsets = np.full(len(table), np.nan) if table.offsets is None else table.offsets
        walls = offsets if table.times is None else table.times
        rows = self._panel.admit(Rows.bare(objects(table.keys)[table.codes], walls, offsets))
        keys, codes = factorised(rows.series.tolist())
        warn_of_unknown(keys, self.known_series())
        if table.times is None:
            return self.forget_between(keys, None)
        times, _ = self._panel.memory.times_of(rows)
        spans = (times[codes == k].repeat(2).reshape(-1, 2) for k in range(len(keys)))
        return self._forget(dict(zip(keys, spans, strict=True)), TIME)

    def forget_between(self, keys: list[Hashable], spans: Floats | None) -> int:
        return self._forget(dict.fromkeys(keys, spans), WALL)

    def issue(self, rows: Any, ids: list[Hashable]) -> PredictionBatch:
        if self._needs_dicts:
            return super().issue(rows, ids)
        if not isinstance(rows, Rows):
            roles = self.model.roles
            self._unseen.check(rows[0], len(rows))
            rows = Rows.of(rows, [read_cells(row, roles.group_by) for row in rows], roles)
            rows = self._panel.admit(rows)
        self.rounds.open_many(forecasts := self._panel.forecast(rows), ids)
        self._panel.warn_of_past(forecasts)
        assert forecasts.predictions is not None
        return forecasts.predictions

    def issue_intervals(self, rows: Any, ids: list[Hashable]) -> Floats:
        return self.issue(rows, ids).table(np.empty(0))

    def learn(self, frame: Any, labels: Floats, ids: list[Hashable], weights: Floats) -> None:
        keys: list[Hashable] = [(id,) for id in ids]
        is_unknown = self.rounds.slots_of(keys) < 0
        if self._needs_dicts and frame is not None and is_unknown.any():
            self.read(frame[:0])
        if self._needs_dicts or (frame is None and is_unknown.any()):
            super().learn(frame, labels, ids, weights)
            return
        rows = None if frame is None else self._read(frame, is_unknown)
        if rows is not None and None in ids and self.rounds:
            keys = self.rounds.keys_of(rows, ids)
            # A round ends only once, so of rows that are the same, only the first finds it.
            first = {key: i for i, key in reversed(list(enumerate(keys)))}
            keys = [key if first[key] == i else None for i, key in enumerate(keys)]
        for _ in self._play(keys, rows, labels, weights):
            pass

    def settle(self, ids: list[Hashable], labels: Floats) -> list[bool]:
        if self._needs_dicts:
            batch = list(map(Labelled, [{}] * len(ids), labels.tolist(), ids))
            return [outcome.alarm for outcome in self.model.close_rounds(batch)]
        alarms = np.zeros(len(ids), bool)
        for positions, _, rang in self._play(
            [(id,) for id in ids], None, labels, np.ones(len(ids))
        ):
            alarms[positions] = rang
        return alarms.tolist()

    def close(self, batch: list[Matched]) -> list[Outcome]:
        contexts = [context for _, context, _ in batch]
        keys = [found and self.rounds.key_of(found.context) for found, _, _ in batch]
        rows = self._panel.rows_of([found.context if found else new for found, new, _ in batch])
        labels, weights = (
            np.array([row.label for row in batch]),
            np.array([c.weight for c in contexts]),
        )
        for context in contexts if self._unseen.roles else ():
            self._unseen.check(context.row)
        outcomes = {}
        for positions, forecasts, rang in self._play(keys, rows, labels, weights, contexts):
            for k, i in enumerate(positions.tolist()):
                found, context, label = batch[i]
                outcomes[i] = Outcome(
                    found or forecasts.pending(k, context), label, bool(found), rang[k]
                )
        return [outcomes[i] for i in range(len(batch))]

    @property
    def _needs_dicts(self) -> bool:
        return any(isinstance(expert, RowByRow) for expert in self._panel.outside.values())

    def _read(self, frame: Any, is_new: Any) -> Rows:
        """A row that is not new has its time and its series in its open round."""
        rows, is_new = read_columns(frame, self.model.roles, is_new), np.full(len(frame), is_new)
        if is_new.any():
            rows.series[is_new] = self._panel.admit(rows[is_new], frame.columns).series
        if self._unseen.roles and (is_new.any() or not len(frame)):
            self._unseen.check(frame.columns, len(frame))
        return rows

    def _forget(self, named: dict[Hashable, Floats | None], clock: int) -> int:
        memory, rounds = self._panel.memory, self.rounds
        if slots := rounds.all_slots().tolist():
            rows, keys = rounds.forecasts(np.array(slots)).rows, objects(rounds.slots)
            times, (series, codes) = (
                memory.times_of(rows)[clock == WALL],
                factorised(rows.series.tolist()),
            )
            for k, key in enumerate(series):
                if key in named:
                    own = np.flatnonzero(codes == k)
                    rounds.drop_many(keys[own[is_within(times[own], named[key])]].tolist())
        n_removed = sum(memory.forget(key, spans, clock) for key, spans in named.items())
        memory.review_times()
        return n_removed

    def _play(
        self,
        keys: Sequence[Hashable],
        rows: Rows | None,
        labels: Floats,
        weights: Floats,
        contexts: list[Context] | None = None,
    ) -> Iterator[tuple[Integers, Forecasts, list[bool]]]:
        """Learn the labels. A row whose key has no open round is first forecast on the spot.

        It gives the positions, the forecasts and the alarms of each part that is learned together.
        """
        panel, rounds = self._panel, self.rounds
        slots = rounds.slots_of(keys)
        placed, is_open = self._placed(slots, rows), slots >= 0
        is_idle = (is_far := panel.is_far(placed)).copy()
        if rows is not None and self.model.roles.time is not None and not is_open.all():
            is_idle[~is_open] |= panel.has_observed(rows[~is_open], labels[~is_open])
        weights, parts = np.where(is_idle, 0.0, weights), self._parts(slots, placed)
        n_needed = math.ceil(N_NEEDED / max(len(set(placed.series.tolist())), 1))
        for k, positions in enumerate(parts):
            own = None if contexts is None else [contexts[i] for i in positions]
            has_round = is_open[positions]
            made = [rounds.forecasts(slots[positions[has_round]])] if has_round.any() else []
            if not has_round.all():
                assert rows is not None
                new = None if own is None else list(compress(own, ~has_round))
                is_needed = k >= len(parts) - n_needed
                made.append(
                    panel.forecast(
                        rows[positions[~has_round]], new, is_issued=False, is_needed=is_needed
                    )
                )
            forecasts = (
                made[0] if len(made) == 1 else Forecasts.interleaved(made[0], made[1], has_round)
            )
            forecasts.issued["is_past"] |= is_idle[positions]
            scores, resolution = panel.alarm_scores(forecasts, labels[positions])
            panel.learn(forecasts, labels[positions], weights[positions], own)
            n_labels = int((has_round | ~is_idle[positions]).sum())
            rounds.close_many([keys[i] for i in positions[has_round].tolist()], n_labels)
            rang, is_judged = np.zeros(len(positions), np.bool_), ~forecasts.issued["is_past"]
            if is_judged.any():
                series = forecasts.rows.series[is_judged].tolist()
                rang[is_judged] = self._alarms.bet_many(
                    series, scores[is_judged], resolution, panel.accounts
                )
            yield positions, forecasts, rang.tolist()
        panel.set_aside(placed, is_far)

    def _placed(self, slots: Integers, rows: Rows | None) -> Rows:
        """The series and the time of each label: those of its round, if it has one."""
        names, is_open = ("series", "times", "offsets"), slots >= 0
        if rows is None:
            return Rows.bare(
                *(self.rounds.columns[n][slots] if len(slots) else np.empty(0) for n in names)
            )
        placed = Rows.bare(rows.series.copy(), rows.times, rows.offsets)
        for name in names if is_open.any() else ():
            getattr(placed, name)[is_open] = self.rounds.columns[name][slots[is_open]]
        return placed

    def _parts(self, slots: Integers, placed: Rows) -> list[Integers]:
        """The positions of the labels that are to be learned together, in the order of their days.

        Rows that were never forecast, or only before their series had a label, are taken a day at
        a time. Each day is then forecast from the days before, and teaches the errors of a day
        ahead. Without a time, every row follows the one before it.
        """
        if self.model.roles.time is None or not len(slots):
            return list(np.arange(len(slots))[:, np.newaxis])
        days = [positions for _, positions in DAILY.periods(self.times(placed, DAILY))]
        if (slots >= 0).all() and not self.rounds.columns["issued"]["is_new"][slots].any():
            return [np.concatenate(days)]
        return days
