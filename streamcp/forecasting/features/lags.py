"""A series' past as it bears on a later time. Only observations up to the origin take part."""

import math

import numpy as np

from streamcp._numerics.arrays import Floats, Integers
from streamcp._numerics.compiling import compiled, inlined
from streamcp.data.steps import MONTH, seasons_of
from streamcp.data.times import WEEK
from streamcp.forecasting.panel.histories import first_from
from streamcp.forecasting.panel.queries import Queries
from streamcp.forecasting.panel.summaries import N_LEADING, RESIDUAL, STABILISED, WALL

# Each lag is a set of observations: the last; those of the last short and long season; the latest
# at the same point of the short season, and the latest 7 such; and so for the long season, with 4.
N_LAGS = 7
LAST, SHORT_MEAN, LONG_MEAN, SHORT, SHORT_MEANS, LONG, LONG_MEANS = range(N_LAGS)
N_SHORT, N_LONG = 7, 4
FARTHEST = -0.5, 1.5  # A label counts in a lag up to here, in its series' units.


def lag_means(queries: Queries, slots: list[int]) -> Floats:
    """The mean of each lag's labels, residuals and these features; NaN if nothing came before.

    The shape is (queries, 2 + features, N_LAGS), and the labels are the stabilised ones.
    """
    starts, stops = queries.stretches()
    times = queries.walls
    steps = queries.steps
    # A month's last day is looked up as its first, if that is how the series has its dates.
    in_step = queries.origin_walls(starts, stops) + queries.horizons * steps
    times = np.where((steps >= MONTH) & (np.abs(in_step - times) > WEEK), in_step, times)
    table = queries.histories.table
    columns = np.array([STABILISED, RESIDUAL, *(N_LEADING + slot for slot in slots)])
    if columns.max() >= table.shape[1]:
        raise ValueError("the histories lack a feature")
    units = queries.units
    rows = np.column_stack([times, steps, *(units.low + end * units.span for end in FARTHEST)])
    return _lag_means(table, columns, starts, stops, rows, stops.argsort())


@compiled
def _lag_means(
    table: Floats,
    columns: Integers,
    starts: Integers,
    stops: Integers,
    rows: Floats,
    order: Integers,
) -> Floats:
    """In `order`, queries of one origin follow each other, and share the lags that end there."""
    width = len(columns)
    times = rows[:, 0]
    means = np.empty((len(times), width, N_LAGS))
    members = np.empty(N_SHORT, np.int64)
    before = -1
    for i in order:
        start = starts[i]
        stop = stops[i]
        step = rows[i, 1]
        if stop == start:
            for c in range(width):
                for lag in range(N_LAGS):
                    means[i, c, lag] = math.nan
            continue
        short, long = seasons_of(step)
        last = table[stop - 1, WALL]
        reach_of_labels = rows[i, 2], rows[i, 3]
        for lag in range(SHORT):
            reach = 0.0 if lag == LAST else max(short, 3 * step) if lag == SHORT_MEAN else long
            is_shared = before >= 0 and stops[before] == stop
            first = (
                stop if is_shared else first_from(table, start, stop, last - reach + step / 2, WALL)
            )
            first = min(first, stop - 1)
            for c in range(width):
                if is_shared:
                    means[i, c, lag] = means[before, c, lag]
                else:
                    means[i, c, lag] = _mean(table, range(first, stop), columns[c], reach_of_labels)
        before = i

        for lag in range(SHORT, N_LAGS, 2):
            season, wanted = (short, N_SHORT) if lag == SHORT else (long, N_LONG)
            nearest = max(np.ceil((times[i] - last - step / 2) / season), 1.0)
            found = 0
            back = 0
            while found < wanted and back < 2 * wanted:  # It looks twice as far, to step over gaps.
                time = times[i] - (nearest + back) * season
                members[found] = j = first_from(table, start, stop, time - step / 2, WALL)
                found += j < stop and table[j, WALL] < time + step / 2
                back += 1
            for c in range(width):
                if found:
                    means[i, c, lag] = _mean(table, members[:1], columns[c], reach_of_labels)
                    means[i, c, lag + 1] = _mean(
                        table, members[:found], columns[c], reach_of_labels
                    )
                else:  # The next shorter lags stand in.
                    means[i, c, lag], means[i, c, lag + 1] = (
                        means[i, c, lag - 2],
                        means[i, c, lag - 1],
                    )
    return means


@inlined
def _mean(table: Floats, rows: range | Integers, column: int, reach: tuple[float, float]) -> float:
    """Of the values that are known, summed as offsets from the first, so a constant stays exact."""
    first = math.nan
    total = 0.0
    n = 0
    for j in rows:
        value = table[j, column]
        if not math.isnan(value):
            value = min(max(value, reach[0]), reach[1]) if column == STABILISED else value
            first = first if n else value
            total += value - first
            n += 1
    return first + total / max(n, 1)
