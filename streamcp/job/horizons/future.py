"""The rows that bring the features of the next steps, checked."""

from dataclasses import replace
from typing import TYPE_CHECKING

import numpy as np

from streamcp._numerics.arrays import Floats, factorised
from streamcp.data.long_table import LongTable
from streamcp.data.roles import nearest_name
from streamcp.forecasting.panel.gate.columns import require
from streamcp.forecasting.panel.gate.keys import MAX_COMPARED
from streamcp.job.horizons.intake import admitted, numbered
from streamcp.job.horizons.timetable import Timetable

if TYPE_CHECKING:
    from streamcp.job.horizons.job import HorizonJob


def next_steps(table: LongTable, timetable: Timetable, lasts: Floats, horizon: int) -> LongTable:
    """For each series that has any, the first row after its last label and those that follow it."""
    step, keys, asked = timetable.step, table.keys, np.unique(table.codes)
    assert step is not None
    assert table.times is not None
    steps = np.round(step.positions(table.times) - step.positions(lasts)[table.codes])
    skipped = np.full(len(keys), np.inf)
    np.minimum.at(skipped, table.codes[steps >= 1], steps[steps >= 1] - 1)
    skipped[np.isinf(skipped)] = 0
    steps -= skipped[table.codes]
    is_wanted = (steps >= 1) & (steps <= horizon)
    table, cells = table[is_wanted], (table.codes * horizon + steps - 1)[is_wanted]
    counts = np.bincount(cells.astype(np.int64), minlength=len(keys) * horizon).reshape(-1, horizon)
    for k, h in np.argwhere(counts[asked] != 1)[:1].tolist():
        amount, key = "more than one row" if counts[asked[k], h] else "no row", keys[asked[k]]
        whose = "" if key is None else f" of the series {key!r:.60}"
        time = timetable.text(
            timetable.after(lasts[asked[k : k + 1]], skipped[asked[k]] + h + 1).item()
        )
        raise ValueError(f"the future has {amount} for {time}, which is step {h + 1}{whose}")
    if not len(asked):
        raise ValueError("the future has no rows")
    return table


def placed(future: LongTable, job: "HorizonJob") -> tuple[LongTable, Floats]:
    """The rows on the job's axis, in order, and each series' origin.

    The keys are the histories', and then any new ones. A new series starts at its first row.
    """
    memory, timetable = job.panel.memory, job.timetable
    require(job.planned, future.names, "the table of future rows", "feature")
    future, known = admitted(future, memory, timetable.step), memory.histories.series
    keys, codes = factorised([*known, *future.keys])
    table = replace(future, keys=keys, codes=codes[len(known) :][future.codes]).in_order()
    lasts = np.append(job.lasts(), [np.nan] * (len(keys) - len(known)))
    firsts = table[table.is_first & np.isnan(lasts[table.codes])]
    constant = [name for name in memory.profiles.constant if name in job.names]
    for name in (constant or [None]) if len(firsts) else ():
        is_given = firsts.features.has(name) if firsts.features else np.zeros(len(firsts), np.bool_)
        if not is_given.all():
            key = keys[firsts.codes[i := is_given.argmin()]]
            nearest = nearest_name(key, set(known[-MAX_COMPARED:]) - {key})
            raise ValueError(
                f"{firsts.name(i)}: the series {key!r:.60} has no history"
                + f", nor a value of {name!r} to size it by" * bool(constant)
                + f". Is it {nearest!r:.60}?" * (nearest is not None)
            )
    if table.times is None:
        lasts[firsts.codes] = np.fmax.reduce(lasts)
        steps = numbered(table, np.zeros(len(lasts), np.int64))
        return replace(table, times=timetable.after(lasts[table.codes], steps)), lasts
    table = timetable.for_table(table).on_axis(table).in_order()
    assert table.times is not None
    lasts[firsts.codes] = timetable.after(table.times[table.codes.searchsorted(firsts.codes)], -1)
    return timetable.aligned(table, lasts), lasts
