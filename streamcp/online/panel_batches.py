"""Batches for a model with a time or a series: the adapter between frames and the panel."""

from __future__ import annotations

from collections.abc import Hashable, Iterator, Sequence
from itertools import compress
from typing import TYPE_CHECKING, Any

import numpy as np

from streamcp._numerics.arrays import Floats, Integers
from streamcp.data.cells import read_cells
from streamcp.data.roles import UnseenFeatures
from streamcp.data.rows import Rows
from streamcp.data.times import DAY, Duration
from streamcp.forecasting import Context, Outcome
from streamcp.forecasting.experts.outside import RowByRow
from streamcp.forecasting.panel.engine import Panel
from streamcp.forecasting.panel.forecasts import Forecasts, OpenForecasts
from streamcp.job.schedule import Schedule
from streamcp.online.alarms import Alarms
from streamcp.online.columns import read_columns
from streamcp.online.row_batches import Labelled, Matched, RowBatches
from streamcp.uncertainty.batch import PredictionBatch

if TYPE_CHECKING:
    from streamcp.online.batches import BatchRegressor

DAILY = Schedule(Duration(0, DAY))


class PanelBatches(RowBatches):
    """Rows stay in columns, unless an expert that takes one row at a time needs them as dicts."""

    rounds: OpenForecasts

    def __init__(
        self, model: BatchRegressor, rounds: Any, panel: Any, alarms: Alarms, unseen: UnseenFeatures
    ) -> None:
        super().__init__(model, rounds)
        self._panel: Panel = panel
        self._alarms, self._unseen = alarms, unseen

    def read(self, frame: Any) -> Any:
        return super().read(frame) if self._needs_dicts else self._read(frame, True)

    def times(self, rows: Any) -> Floats:
        if self._needs_dicts:
            return super().times(rows)
        return (
            np.arange(len(rows), dtype=np.float64) if self.model.roles.time is None else rows.times
        )

    def issue(self, rows: Any, ids: list[Hashable]) -> PredictionBatch:
        if self._needs_dicts:
            return super().issue(rows, ids)
        if not isinstance(rows, Rows):
            roles = self.model.roles
            self._unseen.check(rows[0], len(rows))
            rows = Rows.of(rows, [read_cells(row, roles.group_by) for row in rows], roles)
        self.rounds.open_many(forecasts := self._panel.forecast(rows), ids)
        assert forecasts.predictions is not None
        return forecasts.predictions

    def issue_intervals(self, rows: Any, ids: list[Hashable]) -> Floats:
        return self.issue(rows, ids).table(np.empty(0))

    def learn(self, frame: Any, labels: Floats, ids: list[Hashable], weights: Floats) -> None:
        keys: list[Hashable] = [(id,) for id in ids]
        is_unknown = self.rounds.slots_of(keys) < 0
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

    def _read(self, frame: Any, needs_time: Any) -> Rows:
        rows = read_columns(frame, self.model.roles, needs_time)
        if self._unseen.roles and np.any(needs_time):
            self._unseen.check(frame.columns, len(frame))
        return rows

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
        for positions in self._parts(slots, rows):
            own = None if contexts is None else [contexts[i] for i in positions]
            is_open = slots[positions] >= 0
            parts = [rounds.forecasts(slots[positions[is_open]])] if is_open.any() else []
            if not is_open.all():
                assert rows is not None
                new = None if own is None else list(compress(own, ~is_open))
                parts.append(panel.forecast(rows[positions[~is_open]], new, is_issued=False))
            forecasts = (
                parts[0] if len(parts) == 1 else Forecasts.interleaved(parts[0], parts[1], is_open)
            )
            scores, resolution = panel.alarm_scores(forecasts, labels[positions])
            panel.learn(forecasts, labels[positions], weights[positions], own)
            rounds.close_many([keys[i] for i in positions[is_open].tolist()], len(positions))
            series = forecasts.rows.series.tolist()
            yield (
                positions,
                forecasts,
                self._alarms.bet_many(series, scores, resolution, panel.accounts),
            )

    def _parts(self, slots: Integers, rows: Rows | None) -> list[Integers]:
        """The positions of the labels that are to be learned together, in the order of their days.

        Rows that were never forecast, or only before their series had a label, are taken a day at
        a time. Each day is then forecast from the days before, and teaches the errors of a day
        ahead. Without a time, every row follows the one before it.
        """
        if self.model.roles.time is None or not len(slots):
            return list(np.arange(len(slots))[:, np.newaxis])
        is_open, times = slots >= 0, np.zeros(len(slots)) if rows is None else rows.times.copy()
        if is_open.any():
            times[is_open] = self.rounds.columns["times"][slots[is_open]]
        days = [positions for _, positions in DAILY.periods(times)]
        if is_open.all() and not self.rounds.columns["issued"]["is_new"][slots].any():
            return [np.concatenate(days)]
        return days
