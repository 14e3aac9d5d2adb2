"""From a table to the observations in it that are new. Nothing here changes a model."""

from collections.abc import Hashable
from dataclasses import replace

import numpy as np

from streamcp._numerics.arrays import Floats, Integers, factorised
from streamcp.data.long_table import LongTable
from streamcp.data.recurrence import MAX_OPENING, opening_recurs
from streamcp.data.rows import objects
from streamcp.data.steps import Step
from streamcp.data.times import DAY, HOUR
from streamcp.forecasting.panel.gate.columns import require
from streamcp.forecasting.panel.histories import MIN_KEPT, Histories
from streamcp.forecasting.panel.memory import Memory
from streamcp.forecasting.panel.summaries import LABEL, TIME
from streamcp.job.horizons.timetable import Timetable

MAX_FILLED = 50_000_000
N_SEARCHED_FOR_REPEATS = 20  # Series.
SUSPECT_SHARE = 0.15  # Of steps without a row, in a table that has no label of 0.


def check_names(names: list[Hashable], table: LongTable) -> None:
    """The table must have the features that the model has learned, and no others."""
    require(names, table.names, "the table", "feature")
    for name in table.names:
        if name not in names:
            raise ValueError(f"the table has a column that the first one lacked, {name!r}")


def check_past(names: tuple[Hashable, ...], table: LongTable) -> None:
    require(names, table.names, "the table", "past feature")
    for name in names:
        if (
            table.features
            and (table.features.has(name) & np.isnan(table.features.numbers(name))).any()
        ):
            raise ValueError(f"the past feature {name!r} has text, but must be a number")


def admitted(table: LongTable, memory: Memory, step: Step | None) -> LongTable:
    """With its series as the model knows them, and its times on their own clocks."""
    keys, codes = factorised(memory.gate.series(table.keys, memory.histories))
    if keys != table.keys:
        table = replace(table, keys=keys, codes=codes[table.codes])
    if table.times is None or (table.offsets is None and not memory.clocks):
        return table
    given = np.full(len(table), np.nan) if table.offsets is None else table.offsets
    walls, offsets = memory.clocks.read(keys, table.codes, table.times, given)
    if step and step.seconds >= DAY:  # Another zone does not show when the series' clock changed.
        known = memory.histories.origins(
            memory.histories.codes(objects(keys)), np.full(len(keys), np.inf)
        )
        slips = (known[table.codes] - walls + HOUR) % DAY - HOUR
        slips = np.where((walls != table.times) & (slips <= HOUR), slips, 0.0)
        walls, offsets = walls + slips, offsets + slips
    return replace(table, times=walls, offsets=offsets)


def numbered(table: LongTable, n_before: Integers) -> Floats:
    """Each row's step, from 1, in a table that is in order. Its series had so many rows before."""
    positions = np.arange(len(table))
    firsts = np.maximum.accumulate(np.where(table.is_first, positions, 0))
    return (n_before[table.codes] + positions - firsts + 1).astype(np.float64)


def refuse_learned(table: LongTable, histories: Histories) -> None:
    """For a table without times, whose rows show only by their labels that they are old."""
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
            whose = "" if table.keys[k] is None else f" of the series {table.keys[k]!r:.60}"
            raise ValueError(
                f"the table repeats labels{whose} that have been learned, in the same order. "
                "Without a time every row counts as new: give only the new rows, or use time="
            )


def one_row_each(table: LongTable, timetable: Timetable, add: bool) -> LongTable:
    """Rows of one series and time must agree, unless they are transactions, which are added."""
    assert table.times is not None
    is_new = table.is_first | (np.diff(table.times, prepend=np.nan) != 0)
    if is_new.all():
        return table
    starts, labels = np.flatnonzero(is_new), table.labels
    known = np.fmax.reduceat(labels, starts)
    if add:
        sums = np.add.reduceat(np.nan_to_num(labels), starts)
        return replace(table[starts], labels=np.where(np.isnan(known), np.nan, sums))
    if (differs := np.fmin.reduceat(labels, starts) < known).any():
        i = starts[differs.argmax()]
        raise ValueError(
            f"{table.name(i)} and {table.name(i + 1)} have the same series and time, "
            f"{timetable.text(table.times[i])}, but not the same label: name every column that "
            'tells series apart or, for a table of transactions, set absent to "zero"'
        )
    return replace(table[starts], labels=known)


def with_zeros(table: LongTable, timetable: Timetable, lasts: Floats) -> LongTable:
    """With a 0 for each step that has no row, up to the latest time of any series.

    A series starts at its first row or, if that is later, just after its last known time.
    """
    step, times = timetable.step, table.times
    if step is None or times is None:
        return table
    firsts = timetable.after(np.nan_to_num(lasts), 1) + 0 * lasts
    np.fmin.at(firsts, table.codes[table.is_first], times[table.is_first])
    lengths = np.floor(step.positions(times).max() - step.positions(firsts) + 1.0001).clip(0)
    if lengths.sum() > MAX_FILLED:
        raise ValueError(
            f"a 0 for every absent step of {timetable.step_text} would make over {MAX_FILLED:,} "
            "rows: look for a wrong date, or give a longer step"
        )
    counts = lengths.astype(np.int64)
    codes, starts = np.repeat(np.arange(len(counts)), counts), counts.cumsum() - counts
    steps = np.round(step.positions(times) - step.positions(firsts)[table.codes]).astype(np.int64)
    sources = np.full(len(codes), -1)
    sources[starts[table.codes] + steps] = np.arange(len(table))
    # A filled step has the offset of the row before it.
    filled = table[sources[np.maximum.accumulate(np.arange(len(codes)) * (sources >= 0))]]
    if filled.features:
        filled.features.values[sources < 0] = np.nan
    every = timetable.after(firsts[codes], np.arange(len(codes)) - starts[codes])
    labels = np.where(sources < 0, 0.0, filled.labels)
    return replace(filled, codes=codes, times=every, labels=labels)[
        (sources >= 0) | ~(every <= lasts[codes])
    ]


def seems_to_lack_zeros(table: LongTable, timetable: Timetable) -> bool:
    if timetable.step is None or table.times is None or np.fmin.reduce(table.labels) <= 0:
        return False
    gaps = np.diff(timetable.step.positions(table.times))[~table.is_first[1:]]
    is_scattered = (gaps > 1.5).sum() >= max(5, len(gaps) / 50)
    return bool(is_scattered and (gaps - 1).sum() > SUSPECT_SHARE * gaps.sum())


def unknown(
    table: LongTable, histories: Histories, codes: Integers, lasts: Floats
) -> tuple[np.ndarray, Integers]:
    """Whether the histories lack each row, and the rows for which they have another label.

    `codes` and `lasts` are those of the table's series.
    """
    assert table.times is not None
    is_new = ~(table.times <= lasts[table.codes])
    own, times = codes[table.codes[old := np.flatnonzero(~is_new)]], table.times[old]
    places = histories.stops(own, times)
    is_known = histories.table[places, TIME] == times
    is_dropped = (places == histories.starts(own)) & histories.is_full(own)
    is_new[old] = ~(is_known | is_dropped)
    return is_new, old[is_known & (np.abs(histories.table[places, LABEL] - table.labels[old]) > 0)]
