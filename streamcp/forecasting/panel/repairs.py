"""Putting a history right: labels that are revised or taken back, and all of it learned again."""

from collections.abc import Hashable
from dataclasses import replace

import numpy as np

from streamcp._numerics.arrays import Floats
from streamcp.data.features import Features, objects
from streamcp.data.table import Table
from streamcp.forecasting.panel.addresses import address
from streamcp.forecasting.panel.calendar.transactions import Transactions
from streamcp.forecasting.panel.forecasts import Forecasts
from streamcp.forecasting.panel.gate.keys import warn_of_unknown
from streamcp.forecasting.panel.histories import Histories, is_within
from streamcp.forecasting.panel.memory import Memory
from streamcp.forecasting.panel.summaries import LABEL, N_LEADING, TIME, WALL

Spans = dict[Hashable, Floats | None]  # For each series, rows of a first and a last time, or None.


def revise_rows(table: Table, memory: Memory, forecasts: Forecasts) -> np.ndarray:
    """Replace the labels of those rows that have been learned. Says which need nothing more."""
    if not table.is_timed:
        raise ValueError("to revise labels, the model needs time=, and the frame their times")
    rows = memory.admit(table)
    memory.revise(rows, rows.labels)
    is_known = memory.histories.places(memory.codes(rows), memory.axis.times_of(rows)) >= 0
    ids = [None] * len(rows) if rows.ids is None else rows.ids.tolist()
    return is_known & np.array([(id,) not in forecasts for id in ids])


def spans_of(table: Table, memory: Memory, known: list[Hashable]) -> Spans:
    """The moments of these rows or, if they have no times, all of their series' time."""
    table = memory.admit(table)
    warn_of_unknown(table.keys, known)
    if len(table) and not table.is_timed:
        return dict.fromkeys(table.keys)
    walls = table.times
    if memory.axis.is_on_steps and len(table):
        memory.axis.for_table(table)
        if (step := memory.axis.step) and step.months:  # Any date stands for its month.
            walls = memory.axis.after(walls, 0)
    return {
        key: walls[table.codes == k].repeat(2).reshape(-1, 2) for k, key in enumerate(table.keys)
    }


def forget(named: Spans, memory: Memory, transactions: Transactions | None) -> int:
    """A step of transactions goes whole, and then counts as missing, not as 0."""
    if transactions is None:
        return memory.forget(named, WALL)
    axis, rows = memory.axis, transactions.rows
    steps = observed(memory.histories, memory)
    is_gone, is_step_gone = _within(rows, named), _within(steps, named)
    codes = memory.histories.codes(objects(rows.keys))[rows.codes]
    row_steps = address(codes, transactions.periods(axis.times_of(rows), axis))
    step_addresses = address(steps.codes, axis.times_of(steps))
    is_step_gone |= np.isin(step_addresses, row_steps[is_gone])
    is_gone |= np.isin(row_steps, step_addresses[is_step_gone])
    is_whole = np.array([key in named and named[key] is None for key in steps.keys], np.bool_)
    unknown = steps[is_step_gone & ~is_whole[steps.codes]]
    blank = Table.bare(unknown.keys, unknown.codes, unknown.times, unknown.offsets)
    n_waiting = (is_gone & ~np.isin(row_steps, step_addresses) & ~np.isnan(rows.labels)).sum()
    n_labels = int(is_step_gone.sum() + n_waiting)
    transactions.forget(is_gone, blank, axis)

    is_step_gone |= axis.times_of(steps) > transactions.until  # Zeros that no row calls for now.
    spans: Spans = {key: None for key in named if named[key] is None}
    for code in np.unique(steps.codes[is_step_gone]).tolist():
        walls = steps.times[is_step_gone & (steps.codes == code)]
        spans.setdefault(steps.keys[code], walls.repeat(2).reshape(-1, 2))
    memory.forget(spans, WALL)
    return n_labels


def observed(histories: Histories, memory: Memory) -> Table:
    """The histories as a table, with the features that they keep."""
    codes, places = histories.every_place()
    found = histories.table[places]
    table = memory.axis.rows_at(histories.series, codes, found[:, TIME].copy())
    if memory.axis.clocks:
        table.offsets = table.offsets + memory.axis.is_steady * (found[:, WALL] - table.times)
    values = found[:, N_LEADING:].copy()
    keys = np.empty(values.shape, object)
    columns = objects([*memory.encoder.columns, None])
    for j, (name, is_text) in enumerate(memory.kept.slots):
        keys[:, j] = objects([name])
        if is_text:
            keys[:, j] = columns[np.nan_to_num(values[:, j], nan=-1).astype(np.int64)]
            values[~np.isnan(values[:, j]), j] = 1.0
    names = tuple(dict.fromkeys(name for name, _ in memory.kept.slots))
    walls = found[:, WALL].copy() if memory.roles.time is not None else np.full(len(codes), np.nan)
    labels = found[:, LABEL].copy()
    return replace(table, times=walls, labels=labels, features=Features(names, keys, values))


def _within(rows: Table, named: Spans) -> np.ndarray:
    found = np.zeros(len(rows), np.bool_)
    firsts = np.flatnonzero(rows.is_first).tolist()
    for start, stop in zip(firsts, [*firsts[1:], len(rows)], strict=False):
        if (key := rows.keys[rows.codes[start]]) in named:
            found[start:stop] = is_within(rows.times[start:stop], named[key])
    return found
