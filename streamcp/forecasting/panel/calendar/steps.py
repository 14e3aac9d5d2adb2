"""A table, put on the steps of its panel. Nothing here changes a model."""

from collections.abc import Hashable, Mapping
from dataclasses import replace

import numpy as np

from streamcp._numerics.arrays import Floats, Integers
from streamcp.data.features import objects
from streamcp.data.recurrence import MAX_OPENING, opening_recurs
from streamcp.data.table import Table, whose
from streamcp.data.times import DAY, FIRST_MONDAY, HOUR, WEEK, months_of
from streamcp.forecasting.panel.calendar.axis import Axis, usual_day
from streamcp.forecasting.panel.calendar.opening import count_closed
from streamcp.forecasting.panel.histories import MIN_KEPT, Histories
from streamcp.forecasting.panel.summaries import LABEL, WALL

SETTLED_STEP = 30  # Once a series has had this many labels, the step is no longer looked for.
N_SEARCHED_FOR_REPEATS = 20  # Series.
SUSPECT_SHARE = 0.15  # Of steps without a row, in a table that has no label of 0.
MONTHS_OF_CHANGE = 2, 3, 8, 9, 10  # In which some place puts its clock back, counted from 0.


def axis_for(table: Table, axis: Axis, histories: Histories, *, is_summed: bool) -> Axis:
    """The axis with the step that the table and the histories show, unless that is settled."""
    if histories.lengths.max(initial=0) >= SETTLED_STEP:
        return axis
    codes = histories.codes(objects(table.keys))
    codes = np.where(codes < 0, len(histories) + np.arange(len(codes)), codes)
    known_codes, known_times = histories.observations()
    instants = replace(axis, is_on_steps=False).times_of(table)
    every = np.append(known_codes, codes[table.codes]), np.append(known_times, instants)
    return axis.with_step_of(*every, is_summed=is_summed)


def axis_of_history(axis: Axis, histories: Histories) -> Axis:
    """For a panel whose rows may have any times: its axis with the step that they show."""
    codes, times = histories.observations()
    walls = histories.observations(WALL)[1]
    dated = replace(axis, is_dated=axis.is_dated is not False, day=usual_day(walls))
    return dated.with_step_of(codes[::-1], times[::-1])


def on_steps(table: Table, axis: Axis, histories: Histories) -> Table:
    """In the order of series and time, with each row on the steps that its series has had."""
    table = table.in_order(axis.times_of(table))
    anchors = histories.lasts(histories.codes(objects(table.keys)))
    times = axis.times_of(table)
    firsts = np.flatnonzero(table.is_first)
    is_new = np.isnan(anchors[table.codes[firsts]])
    anchors[table.codes[firsts[is_new]]] = times[firsts[is_new]]
    aligned = axis.aligned(table, anchors)
    if not is_new.any() or axis.step is None or axis.step.months:
        return aligned
    # A new series whose time of day has slipped by an hour keeps to the one that it ends with.
    lasts = np.append(firsts[1:], len(table)) - 1
    slips = is_new * (times - axis.times_of(aligned))[lasts]
    if not slips.any():
        return aligned
    return replace(aligned, times=aligned.times + slips.repeat(lasts + 1 - firsts))


def numbered(table: Table, n_before: Mapping[Hashable, int]) -> Table:
    """Rows without times, at the steps that follow so many earlier rows of their series."""
    table = table.in_order()
    positions = np.arange(len(table))
    firsts = np.maximum.accumulate(np.where(table.is_first, positions, 0))
    counts = np.array([n_before.get(key, 0) for key in table.keys])
    times = DAY * (counts[table.codes] + positions - firsts + 1)
    return replace(table, times=times, is_dated=False)


def refuse_learned(table: Table, histories: Histories) -> None:
    """For a table without times, whose rows show only by their labels that they are old."""
    if len(table) < 2:
        return
    codes = histories.codes(objects(table.keys))
    is_labelled = ~np.isnan(table.labels)
    is_searched = (codes >= 0) & (np.bincount(table.codes, minlength=len(codes)) > 1)
    for k in np.flatnonzero(is_searched)[:N_SEARCHED_FOR_REPEATS]:
        code = codes[k : k + 1]
        known = histories.table[histories.starts(code).item() : histories.ends(code).item(), LABEL]
        labels = table.labels[is_labelled & (table.codes == k)]
        # The start of a long table has left the history, which still has its end.
        has_known_end = len(known) >= MIN_KEPT and opening_recurs(known[::-1], labels[::-1])
        if has_known_end or opening_recurs(labels[:MAX_OPENING], known):
            raise ValueError(
                f"the table repeats labels{whose(table.keys[k])} that have been learned, in the "
                "same order. Without a time every row counts as new: give only the new rows, or "
                "use time="
            )


def one_row_each(table: Table, axis: Axis) -> Table:
    """Rows of one series and time must agree, but for the hour that the clock repeats."""
    times = axis.times_of(table)
    is_new = table.is_first
    is_new[1:] |= times[1:] != times[:-1]
    if is_new.all():
        return table
    again = np.flatnonzero(~is_new)
    is_new[again] = is_new[again - 1] & _may_repeat(table[again], axis)
    starts = np.flatnonzero(is_new)
    known = np.fmax.reduceat(table.labels, starts)
    if (differs := np.fmin.reduceat(table.labels, starts) < known).any():
        i = starts[differs.argmax()]
        raise ValueError(
            f"{table.name(i)} and {table.name(i + 1)} have the same series and time, "
            f"{axis.text(times[i])}, but not the same label: name every column that "
            'tells series apart or, for a table of transactions, set absent to "zero"'
        )
    return replace(table[starts], labels=known)


def refuse_lack_of_zeros(table: Table, axis: Axis) -> None:
    """Refuse a table in which the steps without a row may as well be zeros as be missing."""
    labels = table.labels[~np.isnan(table.labels)]
    if axis.step is None or not len(labels) or not labels.all() or (labels % 1).any():
        return
    gaps = np.diff(axis.step.positions(axis.times_of(table)))[~table.is_first[1:]]
    if (gaps > 1.5).sum() < max(5, len(gaps) / 50):
        return
    n_closed = count_closed(table.codes, table.times, axis.step.seconds) if axis.is_dated else 0
    n_absent = (gaps - 1).sum() - n_closed
    if n_absent > SUSPECT_SHARE * (gaps.sum() - n_closed):
        raise ValueError(
            f"{n_absent / (gaps.sum() - n_closed):.0%} of the steps have no row, and no label is "
            '0. Say what that means with absent (--absent): "zero" if nothing happened at those '
            'times, as in a table of transactions, or "missing" if they were not measured'
        )


def compared(
    table: Table, times: Floats, histories: Histories, codes: Integers
) -> tuple[np.ndarray, np.ndarray]:
    """Whether the histories lack each row, and whether they have another label for it.

    `codes` are those of the table's series in the histories.
    """
    is_new = ~(times <= histories.lasts(codes)[table.codes])
    is_changed = np.zeros(len(table), np.bool_)
    if len(old := np.flatnonzero(~is_new)):
        series = codes[table.codes[old]]
        known = histories.labels_at(series, times[old], table.labels[old])
        is_before_all = histories.stops(series, times[old]) == histories.starts(series)
        is_new[old] = np.isnan(known) & ~(is_before_all & histories.is_full(series))
        is_changed[old] = np.abs(known - table.labels[old]) > 0
    return is_new, is_changed


def _may_repeat(table: Table, axis: Axis) -> np.ndarray:
    """Whether each time has no zone, and lies in a Sunday's small hours of those months."""
    if not axis.is_dated or (axis.seconds or DAY) > HOUR:
        return np.zeros(len(table), np.bool_)
    since_sunday = (table.times - FIRST_MONDAY + DAY) % WEEK
    is_month = np.isin(months_of(table.times) % 12, MONTHS_OF_CHANGE)
    return np.isnan(table.offsets) & (since_sunday < 4 * HOUR) & is_month
