"""A series' past as it bears on a later time. Only observations up to the origin take part."""

import math

import numpy as np

from streamcp._numerics.arrays import Floats, Integers
from streamcp._numerics.compiling import compiled, inlined
from streamcp.data.steps import MONTH
from streamcp.data.times import WEEK
from streamcp.forecasting.panel.histories import first_from
from streamcp.forecasting.panel.queries import Queries
from streamcp.forecasting.panel.summaries import STABILISED, WALL

# Each lag is a set of observations: the last; those of the last short and long season; the latest
# at the same point of the short season, and the latest 7 such; and so for the long season, with 4.
N_LAGS = 7
LAST, SHORT_MEAN, LONG_MEAN, SHORT, SHORT_MEANS, LONG, LONG_MEANS = range(N_LAGS)
N_SHORT, N_LONG = 7, 4


def lag_means(queries: Queries) -> Floats:
    """The mean of each lag's labels, residuals and numeric features; NaN if nothing came before.

    The shape is (queries, 2 + features, N_LAGS), and the labels are the stabilised ones.
    """
    starts, stops = queries.stretches()
    times, steps = queries.walls, queries.steps
    # A month's last day is looked up as its first, if that is how the series has its dates.
    in_step = queries.origin_walls(starts, stops) + queries.horizons * steps
    times = np.where((steps >= MONTH) & (np.abs(in_step - times) > WEEK), in_step, times)
    paces = np.column_stack([steps, queries.histories.seasons(queries.codes)])
    return _lag_means(queries.histories.table, starts, stops, times, paces, stops.argsort())


@compiled
def _lag_means(
    table: Floats, starts: Integers, stops: Integers, times: Floats, paces: Floats, order: Integers
) -> Floats:
    """In `order`, queries of one origin follow each other, and share the lags that end there."""
    width = table.shape[1] - STABILISED
    means, members, before = np.empty((len(times), width, N_LAGS)), np.empty(N_SHORT, np.int64), -1
    for i in order:
        start, stop, step = starts[i], stops[i], paces[i, 0]
        if stop == start:
            for c in range(width):
                for lag in range(N_LAGS):
                    means[i, c, lag] = math.nan
            continue
        short, long, last = paces[i, 1], paces[i, 2], table[stop - 1, WALL]
        for lag in range(SHORT):
            reach = 0.0 if lag == LAST else max(short, 3 * step) if lag == SHORT_MEAN else long
            is_shared = before >= 0 and stops[before] == stop
            first = (
                stop if is_shared else first_from(table, start, stop, last - reach + step / 2, WALL)
            )
            first = min(first, stop - 1 - (stop - start > 1 and _is_wild(table, stop - 1)))
            for c in range(width):
                if is_shared:
                    means[i, c, lag] = means[before, c, lag]
                else:
                    means[i, c, lag] = _mean(table, range(first, stop), STABILISED + c)
        before = i

        for lag in range(SHORT, N_LAGS, 2):
            season, wanted = (short, N_SHORT) if lag == SHORT else (long, N_LONG)
            nearest, found, back = max(np.ceil((times[i] - last - step / 2) / season), 1.0), 0, 0
            while found < wanted and back < 2 * wanted:  # It looks twice as far, to step over gaps.
                time = times[i] - (nearest + back) * season
                members[found] = j = first_from(table, start, stop, time - step / 2, WALL)
                found += j < stop and table[j, WALL] < time + step / 2 and not _is_wild(table, j)
                back += 1
            for c in range(width):
                if found:
                    means[i, c, lag] = table[members[0], STABILISED + c]
                    means[i, c, lag + 1] = _mean(table, members[:found], STABILISED + c)
                else:  # The next shorter lags stand in.
                    means[i, c, lag], means[i, c, lag + 1] = (
                        means[i, c, lag - 2],
                        means[i, c, lag - 1],
                    )
    return means


@inlined
def _is_wild(table: Floats, row: int) -> bool:
    return math.isnan(table[row, STABILISED])


@inlined
def _mean(table: Floats, rows: range | Integers, column: int) -> float:
    """Of the values that are known, summed as offsets from the first, so a constant stays exact."""
    first, total, n = math.nan, 0.0, 0
    for j in rows:
        if not math.isnan(table[j, column]):
            first = first if n else table[j, column]
            total += table[j, column] - first
            n += 1
    return first + total / max(n, 1)
