"""How a panel that takes rows at any times learns their labels, a day at a time."""

import math
from collections.abc import Hashable

import numpy as np

from streamcp._numerics.arrays import Integers
from streamcp.data.table import Table
from streamcp.data.times import DAY
from streamcp.forecasting.panel import joining, repairs, teaching
from streamcp.forecasting.panel.backfill import fit_network_anew, is_backfill
from streamcp.forecasting.panel.forecasts import Forecasts
from streamcp.forecasting.panel.issued import Issued
from streamcp.forecasting.panel.issuing import issue
from streamcp.forecasting.panel.judged import Judged
from streamcp.forecasting.panel.memory import Memory
from streamcp.forecasting.panel.mixer import Mixer
from streamcp.forecasting.panel.scores.keeper import ScoreKeeper
from streamcp.forecasting.panel.settings import PanelSettings

N_NEEDED = 100  # An expert that costs much forecasts only so many of a history's last series-days.


def learn_rows(
    mixer: Mixer,
    memory: Memory,
    keeper: ScoreKeeper,
    settings: PanelSettings,
    table: Table,
    revise: bool,
) -> Judged:
    """A row that has no open forecast is first forecast on the spot."""
    forecasts = keeper.forecasts
    positions = np.flatnonzero(~np.isnan(table.labels))
    n_skipped = len(table) - len(positions)
    if revise and len(positions):
        keeper.record(memory, mixer.stack.network)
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
    adds_to_past = len(rows) > 1 and is_backfill(memory, rows.where(~is_idle))

    parts = _days(memory, forecasts, rows, names)
    n_needed = math.ceil(N_NEEDED / len(np.unique(rows.codes))) if len(parts) > 1 else 1
    results = []
    for k, part in enumerate(parts):
        day = rows if len(parts) == 1 and part.size == 1 else rows[part]
        day_names = [names[i] for i in part.tolist()]
        is_needed = k >= len(parts) - n_needed
        results.append(_learn_day(mixer, memory, keeper, day, day_names, is_idle[part], is_needed))
    memory.gate.believe(rows, is_far)
    forecasts.n_skipped += n_skipped
    if adds_to_past:
        fit_network_anew(mixer, memory, settings)
    order = np.concatenate(parts)
    issued = Issued.joined([issued for issued, _ in results])
    rang = np.concatenate([rang for _, rang in results])
    return Judged(issued, positions[order], was_open[order], rang, {"set aside": positions[is_far]})


def _days(
    memory: Memory, forecasts: Forecasts, rows: Table, names: list[Hashable]
) -> list[Integers]:
    """The positions of the labels that are to be learned together, in the order of their days.

    Rows that were never forecast, or only before their series had a label, are taken a day at
    a time. Each day is then forecast from the days before, and teaches the errors of a day
    ahead. Without a time, every row follows the one before it.
    """
    if len(rows) == 1 or not rows.is_timed:
        return list(np.arange(len(rows))[:, np.newaxis])
    days = memory.axis.home_times(rows) // DAY
    order = days.argsort(kind="stable")
    if None not in names and not forecasts.find(names).columns["lesson"]["is_new"].any():
        return [order]
    return np.split(order, np.flatnonzero(np.diff(days[order])) + 1)


def _learn_day(
    mixer: Mixer,
    memory: Memory,
    keeper: ScoreKeeper,
    rows: Table,
    names: list[Hashable],
    is_idle: np.ndarray,
    is_needed: bool,
) -> tuple[Issued, np.ndarray]:
    """Returns the rows' forecasts, and whether an alarm rang at each."""
    forecasts = keeper.forecasts
    was_open = np.array([name is not None for name in names], np.bool_)
    names = [name for name in names if name is not None]
    issued = forecasts.find(names)
    if not was_open.all():
        new = rows.where(~was_open)
        made = issue(mixer, memory, new, is_issued=False, is_needed=is_needed)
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
    rang = keeper.settle(issued, rows, memory, mixer, is_kept=was_open | ~is_idle)
    if is_taught.any():
        memory.note_clocks(rows)
        teaching.teach(mixer, memory, issued.where(is_taught), rows.where(is_taught))
    return issued.for_scores(), rang
