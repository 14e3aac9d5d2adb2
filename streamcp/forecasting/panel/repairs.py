"""Putting a history right: labels that are revised or taken back, and all of it learned again."""

from collections.abc import Hashable
from dataclasses import replace

import numpy as np

from streamcp._numerics.arrays import Floats
from streamcp.data.features import Features, objects
from streamcp.data.table import Table
from streamcp.data.times import DAY
from streamcp.forecasting.panel.addresses import address
from streamcp.forecasting.panel.calendar.transactions import VOID, Transactions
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
    spans = table.times.repeat(2).reshape(-1, 2)
    codes = table.codes
    if memory.axis.is_on_steps and len(table):
        memory.axis.for_table(table)
        step = memory.axis.step
        if step and step.seconds >= DAY and not (spans % DAY).any():
            spans[:, 1] += DAY - 1e-3  # A date stands for its whole day.
        if step and step.months:  # It also stands for its month.
            months = memory.axis.after(table.times, 0).repeat(2).reshape(-1, 2)
            spans = np.vstack([spans, months])
            codes = np.append(codes, codes)
    return {key: spans[codes == k] for k, key in enumerate(table.keys)}


def forget(named: Spans, memory: Memory, transactions: Transactions | None) -> int:
    """A step that loses transactions counts as missing, until their days are given again."""
    if transactions is None:
        return memory.forget(named, WALL)
    axis = memory.axis
    rows = transactions.rows
    steps = observed(memory.histories, memory)
    codes = memory.histories.codes(objects(rows.keys))[rows.codes]
    row_steps = address(codes, transactions.periods(axis.times_of(rows), axis))
    step_addresses = address(steps.codes, axis.times_of(steps))
    is_gone = _within(rows, named) & (rows.labels != VOID)
    has_lost_rows = np.isin(step_addresses, row_steps[is_gone])
    is_named_alone = _within(steps, named) & ~has_lost_rows
    is_summed = np.isin(row_steps, step_addresses)
    # One that was made missing before has left the history, but not the transactions.
    is_summed |= np.isin(row_steps, row_steps[rows.labels == VOID])
    voids = Table.joined([_bare(rows[is_gone & is_summed]), _bare(steps[is_named_alone])])
    is_whole = [key in named and named[key] is None for key in voids.keys]
    is_gone |= _within(rows, {key: None for key in named if named[key] is None})
    is_step_gone = has_lost_rows | is_named_alone
    n_waiting = (is_gone & ~np.isin(row_steps, step_addresses) & np.isfinite(rows.labels)).sum()
    n_labels = int(is_step_gone.sum() + n_waiting)
    transactions.forget(is_gone, voids[~np.array(is_whole, np.bool_)[voids.codes]], axis)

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


def _bare(rows: Table) -> Table:
    return Table.bare(rows.keys, rows.codes, rows.times, rows.offsets)


def _within(rows: Table, named: Spans) -> np.ndarray:
    found = np.zeros(len(rows), np.bool_)
    firsts = np.flatnonzero(rows.is_first).tolist()
    for start, stop in zip(firsts, [*firsts[1:], len(rows)], strict=False):
        if (key := rows.keys[rows.codes[start]]) in named:
            found[start:stop] = is_within(rows.times[start:stop], named[key])
    return found
