"""The rows that bring the features of the next steps, checked."""

from collections.abc import Hashable

import numpy as np

from streamcp._numerics.arrays import Floats
from streamcp._text import warn_caller
from streamcp.data.long_table import LongTable
from streamcp.job.horizons.timetable import Timetable


def next_steps(
    table: LongTable, timetable: Timetable, lasts: Floats, horizon: int, names: list[Hashable]
) -> LongTable:
    """The rows for the next steps of each series that has any. Nothing in them may be missing."""
    step, keys, asked = timetable.step, table.keys, np.unique(table.codes)
    assert step is not None
    assert table.times is not None
    steps = np.round(step.positions(table.times) - step.positions(lasts)[table.codes])
    is_wanted = (steps >= 1) & (steps <= horizon)
    table, cells = table[is_wanted], (table.codes * horizon + steps - 1)[is_wanted]
    counts = np.bincount(cells.astype(np.int64), minlength=len(keys) * horizon).reshape(-1, horizon)
    for k, h in np.argwhere(counts[asked] != 1)[:1].tolist():
        amount, key = "more than one row" if counts[asked[k], h] else "no row", keys[asked[k]]
        whose = "" if key is None else f" of the series {key!r:.60}"
        time = timetable.text(timetable.after(lasts[asked[k : k + 1]], h + 1).item())
        raise ValueError(f"the future has {amount} for {time}, which is step {h + 1}{whose}")
    for name in names:
        if table.features and (is_blank := ~table.features.has(name)).any():
            raise ValueError(f"{table.name(is_blank.argmax())} of the future lacks {name!r}")
    if not len(asked):
        raise ValueError("the future has no rows")
    if len(left_out := np.setdiff1d(np.arange(len(keys)), asked)):
        warn_caller(
            f"the future has no rows for {len(left_out):,} of the series, such as "
            f"{keys[left_out[0]]!r:.60}, so those are not forecast"
        )
    return table
