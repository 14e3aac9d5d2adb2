"""From a table to the observations in it that are new. Nothing here changes a model."""

from collections.abc import Hashable
from dataclasses import replace

import numpy as np

from streamcp._numerics.arrays import Floats, Integers
from streamcp._text import warn_caller
from streamcp.data.long_table import LongTable
from streamcp.data.roles import nearest_name
from streamcp.forecasting.panel.histories import Histories
from streamcp.forecasting.panel.summaries import LABEL, MIN_KEPT, TIME
from streamcp.job.horizons.timetable import Timetable

MAX_FILLED = 50_000_000
SUSPECT_SHARE = 0.15  # Of steps without a row, in a table that has no label of 0.


def check_names(
    names: list[Hashable], table: LongTable, what: str, may_have_more: bool = False
) -> None:
    """The table must have the features that the model has learned."""
    for name in names:
        if name not in table.names:
            nearest = nearest_name(name, table.names)
            hint = "" if nearest is None else f": is it {nearest!r}?"
            raise ValueError(f"{what} lacks the feature {name!r}{hint}")
    for name in () if may_have_more else table.names:
        if name not in names:
            raise ValueError(f"{what} has a column that the first one lacked, {name!r}")


def numbered(table: LongTable, n_before: Integers) -> Floats:
    """Each row's step, from 1, in a table that is in order. Its series had so many rows before."""
    positions = np.arange(len(table))
    firsts = np.maximum.accumulate(np.where(table.is_first, positions, 0))
    return (n_before[table.codes] + positions - firsts + 1).astype(np.float64)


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
    filled = table[sources]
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


def unknown(table: LongTable, histories: Histories, codes: Integers, lasts: Floats) -> np.ndarray:
    """Whether the histories lack each row. `codes` and `lasts` are those of the table's series."""
    assert table.times is not None
    is_new = ~(table.times <= lasts[table.codes])
    if len(old := np.flatnonzero(~is_new)):
        own, times = codes[table.codes[old]], table.times[old]
        places = histories.stops(own, times)
        is_known = histories.table[places, TIME] == times
        is_dropped = (places == histories.starts(own)) & (histories.lengths[own] >= MIN_KEPT)
        is_new[old] = ~(is_known | is_dropped)
        changed = old[is_known & (np.abs(histories.table[places, LABEL] - table.labels[old]) > 0)]
        if len(changed):
            warn_caller(
                f"{len(changed):,} of the rows, such as {table.name(changed[0])}, bring another "
                "label for a time that has been learned. The first labels stand"
            )
    return is_new
