"""The rows of each series' next steps, with the features that the future brings for them."""

from dataclasses import dataclass, replace

import numpy as np

from streamcp._numerics.arrays import Floats, Integers, factorised
from streamcp.data.roles import nearest_name
from streamcp.data.table import Table, whose
from streamcp.data.times import DAY
from streamcp.forecasting.panel.addresses import address, positions_in
from streamcp.forecasting.panel.calendar.axis import Axis
from streamcp.forecasting.panel.calendar.opening import is_closed
from streamcp.forecasting.panel.calendar.steps import numbered
from streamcp.forecasting.panel.gate.columns import require
from streamcp.forecasting.panel.gate.keys import MAX_COMPARED
from streamcp.forecasting.panel.histories import ranges
from streamcp.forecasting.panel.memory import Memory

LATE_TIME = 7 * DAY  # A series that is behind by at most this, or by one step, is only late.


@dataclass(frozen=True)
class NextRows:
    """Each series' rows lie side by side. The keys are the histories', and then any new ones.

    Attributes:
        origins: for each key.
        is_closed: the rows of 0, at a time when their series is never open or has not begun.
        is_extra: the rows past the horizon, with which a late series catches up in a total.
    """

    rows: Table
    origins: Floats
    is_closed: np.ndarray
    is_extra: np.ndarray


def next_rows(memory: Memory, axis: Axis, horizon: int, future: Table | None) -> NextRows:
    """For every series with a label or, given rows for the future, for those that have any."""
    if future is None:
        if memory.planned:
            raise ValueError(
                f"the model has learned the feature {memory.planned[0]!r}, so it needs rows with "
                "its future values. If those are not known, make it a past feature, or leave it out"
            )
        keys = memory.histories.series
        origins = memory.lasts()
        series = np.flatnonzero(memory.histories.lengths)
        skipped = np.zeros(len(series), np.int64)
    else:
        future, origins = placed_future(future, memory, axis)
        keys = future.keys
        series = np.unique(future.codes)
        skipped = _n_skipped(future, series, origins, horizon, memory, axis)
    origins, n_unborn = _joined_later(series, origins, memory, axis)
    positions = axis.positions(origins[series])
    lags = (positions.max() - positions).astype(np.int64)
    has_ended = (lags >= horizon) & (lags > n_late_steps(axis))
    lags[has_ended | bool(memory.n_rows)] = 0
    while True:
        counts = horizon + np.maximum(lags - skipped, n_unborn)
        codes = series.repeat(counts)
        steps = ranges(np.ones(len(series), np.int64), counts)
        rows = axis.rows_at(keys, codes, axis.after(origins[codes], steps + skipped.repeat(counts)))
        closed = _is_closed(rows, memory) | (steps <= n_unborn.repeat(counts))
        is_extra = steps > horizon + n_unborn.repeat(counts)
        is_never_open = np.logical_and.reduceat(closed | is_extra, counts.cumsum() - counts)
        if not is_never_open.any():
            break
        skipped += horizon * is_never_open  # It is forecast for when it opens again.
    if future is not None:
        may_lack = closed | (steps > horizon)
        rows, is_given = _with_features(rows, future, may_lack, steps, axis)
        closed &= ~is_given
        is_extra |= may_lack & ~closed & ~is_given
    return NextRows(rows, origins, closed, is_extra)


def n_late_steps(axis: Axis) -> int:
    """A series that is further behind the others may have ended."""
    return max(int(LATE_TIME / (axis.seconds or DAY)), 1)


def _joined_later(
    series: Integers, origins: Floats, memory: Memory, axis: Axis
) -> tuple[Floats, Integers]:
    """Give a new series that starts later the others' origin, and count its steps till then."""
    is_new = memory.histories.is_empty(np.where(series < len(memory.histories), series, -1))
    if is_new.all() or not is_new.any():
        return origins, np.zeros(len(series), np.int64)
    latest = origins[series[~is_new]].max(keepdims=True)
    delays = (axis.positions(origins[series]) - axis.positions(latest)).clip(0) * is_new
    origins = origins.copy()
    origins[series] = np.where(delays > 0, axis.after(origins[series], -delays), origins[series])
    return origins, delays.astype(np.int64)


def placed_future(future: Table, memory: Memory, axis: Axis) -> tuple[Table, Floats]:
    """The rows on the axis, in order, and each series' origin. A new one starts at its first row.

    The keys are the histories', and then any new ones.
    """
    if not len(future):
        raise ValueError("the future has no rows")
    require(memory.planned, future.features.names, "the table of future rows", "feature")
    future = memory.admit(future)
    known = memory.histories.series
    keys, codes = factorised([*known, *future.keys])
    table = replace(future, keys=keys, codes=codes[len(known) :][future.codes])
    table = table.in_order(axis.times_of(table))
    origins = np.append(memory.lasts(), [np.nan] * (len(keys) - len(known)))
    is_start = table.is_first & np.isnan(origins[table.codes])
    if is_start.any():
        _check_new_series(table[is_start], memory)
    new = table.codes[is_start]
    if not table.is_timed:
        origins[new] = np.fmax.reduce(origins)
        steps = numbered(table, {}).times / DAY
        if len(table) and table.codes[0] == table.codes[-1] and not len(new):
            steps = _open_steps(table, origins, memory, axis)
        times = axis.after(origins[table.codes], steps)
        bare = axis.rows_at(keys, table.codes, times)
        return replace(
            table, times=bare.times, offsets=bare.offsets, is_dated=bare.is_dated
        ), origins
    axis.for_table(table)
    origins[new] = axis.after(axis.times_of(table)[is_start], -1)
    return axis.aligned(table, origins), origins


def _open_steps(rows: Table, origins: Floats, memory: Memory, axis: Axis) -> Floats:
    """For rows of one series that have no times: its next steps at which it is open."""
    steps = np.arange(1.0, len(rows) + 1)
    while memory.histories.is_dated:
        codes = np.full(len(steps), rows.codes[0])
        coming = axis.rows_at(rows.keys, codes, axis.after(origins[codes], steps))
        if len(found := steps[~_is_closed(coming, memory)]) >= len(rows):
            return found[: len(rows)]
        steps = np.arange(1.0, 4 * len(steps) + 1)
    return steps


def _check_new_series(firsts: Table, memory: Memory) -> None:
    constant = [name for name in memory.profiles.constant if name in memory.features]
    for name in constant or [None]:
        if not (is_given := firsts.features.has(name)).all():
            i = is_given.argmin()
            key = firsts.keys[firsts.codes[i]]
            nearest = nearest_name(key, set(memory.histories.series[-MAX_COMPARED:]) - {key})
            unsized = f", nor a value of {name!r} to size it by"
            unsized = unsized if constant else ", nor any constant feature to size it by"
            hint = "" if nearest is None else f". Is it {nearest!r:.60}?"
            raise ValueError(
                f"{firsts.name(i)}: the series {key!r:.60} has no history{unsized}{hint}"
            )


def _n_skipped(
    future: Table, series: Integers, origins: Floats, horizon: int, memory: Memory, axis: Axis
) -> Integers:
    """The steps between each series' origin and its first later row.

    Closed steps count towards the horizon, unless the future has a whole horizon after them.
    """
    steps = axis.positions(axis.times_of(future)) - axis.positions(origins)[future.codes]
    firsts = np.full(len(origins), np.inf)
    np.minimum.at(firsts, future.codes[steps >= 1], steps[steps >= 1])
    skipped = np.where(np.isinf(firsts[series]), 0, firsts[series] - 1).astype(np.int64)
    if skipped.any():
        following = axis.rows_at(future.keys, series, axis.after(origins[series], 1))
        before = axis.rows_at(future.keys, series, axis.after(origins[series], skipped))
        lasts = np.zeros(len(origins))
        np.maximum.at(lasts, future.codes, steps)
        is_short = lasts[series] < skipped + horizon
        skipped[is_short & _is_closed(following, memory) & _is_closed(before, memory)] = 0
    return skipped


def _is_closed(rows: Table, memory: Memory) -> np.ndarray:
    if not memory.axis.is_on_steps:
        return np.zeros(len(rows), np.bool_)
    codes = np.where(rows.codes < len(memory.histories), rows.codes, -1)
    return is_closed(memory.histories, codes, rows.times)


def _with_features(
    rows: Table, future: Table, may_lack: np.ndarray, steps: Integers, axis: Axis
) -> tuple[Table, np.ndarray]:
    """The rows with the future's features and offsets, and whether it has each of them."""
    times = axis.times_of(rows)
    wanted = address(rows.codes, times)
    given = address(future.codes, axis.times_of(future))
    found = positions_in(given, wanted)
    is_twice = given.searchsorted(wanted, "right") - given.searchsorted(wanted) > 1
    if (is_wrong := is_twice | ((found < 0) & ~may_lack)).any():
        i = is_wrong.argmax()
        amount = "more than one row" if is_twice[i] else "no row"
        raise ValueError(
            f"the future has {amount} for {axis.text(times[i])}, which is step {steps[i]}"
            + whose(rows.keys[rows.codes[i]])
        )
    is_given = found >= 0
    matched = future[found]
    matched.features.values[~is_given] = np.nan
    walls = np.where(is_given, matched.times, rows.times)
    offsets = np.where(is_given, matched.offsets, rows.offsets)
    return replace(matched, codes=rows.codes, times=walls, offsets=offsets), is_given
