"""Closed days and hours: the times of the day or of the week at which a series never has a row."""

import numpy as np

from streamcp._numerics.arrays import Floats, Integers
from streamcp.data.steps import BUSINESS_DAY
from streamcp.data.times import DAY, WEEK
from streamcp.forecasting.panel.histories import Histories, ranges
from streamcp.forecasting.panel.summaries import WALL

MIN_CYCLES = 2
CHANCE = 1e-3  # That gaps at random would have left some time of the cycle without a row.
MAX_ROWS = 5000  # Of each series' latest.


def is_closed(histories: Histories, codes: Integers, walls: Floats) -> np.ndarray:
    """For rows of known series, whether their time is one at which the series is never open."""
    found = np.zeros(len(codes), np.bool_)
    step = histories.common_step.seconds
    step = DAY if step == BUSINESS_DAY else step
    if not (histories.is_dated and step <= DAY and DAY % step == 0):
        return found
    series, which = np.unique(codes, return_inverse=True)
    stops = histories.ends(series)
    starts = np.maximum(histories.starts(series), stops - MAX_ROWS)
    spans = (histories.table[stops - 1, WALL] - histories.table[starts, WALL]) / step + 1
    gapped = np.flatnonzero((stops - starts < spans - 0.5) & (stops > starts))
    if not len(gapped):
        return found
    lengths = (stops - starts)[gapped]
    past = histories.table[ranges(starts[gapped], lengths), WALL]
    rows = np.flatnonzero(np.isin(which, gapped))
    for cycle in (DAY, WEEK):
        closed = _closed_phases(past, lengths, spans[gapped], step, round(cycle / step))
        phases = (walls[rows] % cycle // step).astype(np.int64)
        found[rows] |= closed[gapped.searchsorted(which[rows]), phases]
    return found


def count_closed(codes: Integers, walls: Floats, step: float) -> int:
    """How many steps of a table that is in order fall on times at which their series is closed."""
    weekend = 2 / 7 if step == BUSINESS_DAY else 0.0  # Its days are no steps.
    step = DAY if weekend else step
    if not (step <= DAY and DAY % step == 0):
        return 0
    firsts = np.flatnonzero(np.diff(codes, prepend=-1))
    lengths = np.diff(firsts, append=len(codes))
    spans = (walls[firsts + lengths - 1] - walls[firsts]) / step + 1
    shares = [
        _closed_phases(walls, lengths, spans, step, round(cycle / step)).mean(axis=1)
        for cycle in (DAY, WEEK)
    ]
    return int((np.maximum(*shares) - weekend).clip(0) @ spans)


def _closed_phases(
    walls: Floats, lengths: Integers, spans: Floats, step: float, n_phases: int
) -> np.ndarray:
    """A row for each series, and a column for each step of the cycle."""
    phases = (walls % (n_phases * step) // step).astype(np.int64)
    is_seen = np.zeros((len(lengths), n_phases), np.bool_)
    is_seen[np.arange(len(lengths)).repeat(lengths), phases] = True
    n_cycles = np.floor(spans / n_phases + 0.5)
    # The share of the open steps that have no row. One more gap is assumed than there was.
    n_open = np.maximum(spans * is_seen.mean(axis=1), lengths)
    gap_rates = (n_open - lengths + 1) / (n_open + 2)
    chances = n_cycles * np.log(gap_rates)
    is_telling = n_cycles >= MIN_CYCLES
    limit = np.log(CHANCE / n_phases)
    is_own = is_telling & (chances < limit)
    is_shared = ~is_seen.any(axis=0) & (chances[is_telling].sum() < limit)
    return (~is_seen & is_own[:, np.newaxis]) | is_shared
