"""The totals of one origin of a validation, with the labels and the baseline to judge them by."""

import math
from dataclasses import replace

import numpy as np

from streamcp._numerics.arrays import Floats
from streamcp.data.times import DAY
from streamcp.forecasting.panel.calendar.opening import is_closed
from streamcp.forecasting.panel.histories import ranges
from streamcp.forecasting.panel.panel import Panel
from streamcp.forecasting.panel.scores.keeper import baseline_of
from streamcp.forecasting.panel.scores.validation import ScoredColumns
from streamcp.forecasting.panel.totals.ahead import Ahead, spread_over
from streamcp.forecasting.panel.totals.basis import Basis, TotalBasis
from streamcp.forecasting.panel.totals.members import lags_in
from streamcp.forecasting.panel.totals.periods import n_steps_in

N_CHANGES = 128  # The scale of a total comes from so many of its latest changes.


def with_all_steps(panel: Panel, ahead: Ahead, known: ScoredColumns) -> tuple[Ahead, ScoredColumns]:
    """Add rows for the steps that have no label, up to the horizon from the latest origin.

    Such a row's label is 0 if its series is closed then, and otherwise NaN.
    """
    axis = ahead.axis
    horizon = panel.mixer.stack.network.reach
    series, firsts, which = np.unique(ahead.codes, return_index=True, return_inverse=True)
    counts = horizon + lags_in(ahead, np.zeros(len(ahead), np.int64))[firsts]
    codes = series.repeat(counts)
    steps = ranges(np.ones(len(series), np.int64), counts)
    origins = np.zeros(len(ahead.keys))
    origins[series] = ahead.origins[firsts]
    rows = axis.rows_at(ahead.keys, codes, axis.after(origins[codes], steps))
    places = (counts.cumsum() - counts)[which] + ahead.horizons - 1
    blank = np.where(is_closed(panel.memory.histories, codes, rows.times), 0, np.nan)
    filled = {name: blank.copy() for name in ("label", "baseline")}
    for name, column in filled.items():
        column[places] = known[name]
    whole = spread_over(rows, origins, [(places, ahead)])
    return replace(whole, is_shown=steps <= horizon, reach=horizon), filled


def known_totals(panel: Panel, totals: Ahead, basis: Basis, known: ScoredColumns) -> ScoredColumns:
    """Add up the labels and the baseline of all the steps, as the forecasts were added up."""
    assert isinstance(basis, TotalBasis)
    found = {name: basis.summed(column[basis.terms.rows]) for name, column in known.items()}
    return found | {"scale": _scales(panel, totals, basis)}


def _scales(panel: Panel, totals: Ahead, basis: Basis) -> Floats:
    """The mean absolute change of each one's past totals, over the fewest seasons that span one."""
    seconds = baseline_of(panel.memory, panel.mixer.stack.network).season or 0
    season = max(round(seconds / (totals.axis.seconds or DAY)), 1)
    span = round(n_steps_in(totals.over, totals.axis))
    lag = season * math.ceil(span / season)
    codes, which = np.unique(totals.codes, return_inverse=True)
    labels = basis.past(codes, span + lag + N_CHANGES).labels
    sums = np.nancumsum(np.column_stack([np.zeros(len(codes)), labels]), axis=1)
    sums = sums[:, span:] - sums[:, :-span]
    has_begun = np.logical_or.accumulate(~np.isnan(labels[:, ::-1]), axis=1)[:, ::-1]
    is_known = has_begun[:, span - 1 + lag :]
    changes = np.abs(sums[:, lag:] - sums[:, :-lag]).sum(axis=1, where=is_known)
    with np.errstate(invalid="ignore"):
        return (changes / is_known.sum(axis=1))[which]
