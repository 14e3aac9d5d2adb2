"""A row among the others of its batch. A weather forecast that is an hour off shows there.

Each numeric column has six window features: the mean of the near rows of its series; its distance
from the mean of a wider window; the steps to the rows before and after; its distance from the mean
of all series at that time; and that mean.
"""

import math

import numpy as np

from streamcp._numerics.arrays import Floats, Integers, factorised
from streamcp._numerics.compiling import compiled, inlined

N_WINDOWS = 6
NEAR_MEAN, FROM_WIDE, TO_PREVIOUS, TO_NEXT, FROM_ALL, ALL_MEAN = range(N_WINDOWS)
NEAR, WIDE = 3, 12  # Rows each way.
MAX_OFFSET = 1e38


def window_offsets(X: Floats, series: np.ndarray, times: Floats) -> np.ndarray:
    """The features in single floats. The two means are offsets from the row, to keep precision."""
    _, coded = factorised(series.tolist())
    by_series = np.lexsort((times, coded))
    by_time = times.argsort(kind="stable")
    X = np.ascontiguousarray(X)
    times = np.ascontiguousarray(times)
    return (
        _offsets(X, coded, times, by_series, by_time)
        .clip(-MAX_OFFSET, MAX_OFFSET)
        .astype(np.float32)
    )


def window_features(X: Floats, offsets: np.ndarray) -> Floats:
    features = offsets.astype(np.float64)
    features[..., NEAR_MEAN::ALL_MEAN] += np.where(np.isnan(X), 0.0, X)[..., np.newaxis]
    return features


@compiled
def _offsets(
    X: Floats, series: Integers, times: Floats, by_series: Integers, by_time: Integers
) -> Floats:
    n, width = X.shape
    found = np.empty((n, width, N_WINDOWS))
    start = 0
    stop = 0
    for k in range(n):
        i = by_series[k]
        start = k if k == stop else start
        while stop < n and series[by_series[stop]] == series[i]:
            stop += 1
        near = by_series[max(k - NEAR, start) : min(k + NEAR + 1, stop)]
        wide = by_series[max(k - WIDE, start) : min(k + WIDE + 1, stop)]
        for c in range(width):
            x = X[i, c]
            base = 0.0 if math.isnan(X[i, c]) else X[i, c]
            found[i, c, NEAR_MEAN] = _mean_offset(X, near, c, base)[0]
            found[i, c, FROM_WIDE] = x - base - _mean_offset(X, wide, c, base)[0]
            found[i, c, TO_PREVIOUS] = X[by_series[max(k - 1, start)], c] - x
            found[i, c, TO_NEXT] = X[by_series[min(k + 1, stop - 1)], c] - x

    start = 0
    while start < n:
        stop = start + 1
        while stop < n and times[by_time[stop]] == times[by_time[start]]:
            stop += 1
        for c in range(width):
            first = 0.0 if math.isnan(X[by_time[start], c]) else X[by_time[start], c]
            mean, count = _mean_offset(X, by_time[start:stop], c, first)
            for k in range(start, stop):
                x = X[by_time[k], c]
                found[by_time[k], c, FROM_ALL] = x - first - mean
                offset = mean + (first - (0.0 if math.isnan(x) else x))
                found[by_time[k], c, ALL_MEAN] = offset if count > 1 else math.nan
        start = stop
    return found


@inlined
def _mean_offset(X: Floats, rows: Integers, column: int, base: float) -> tuple[float, int]:
    """How far the known values of these rows lie above the base on average, and their number."""
    total = 0.0
    n = 0
    for k in range(len(rows)):
        if not math.isnan(X[rows[k], column]):
            total += X[rows[k], column] - base
            n += 1
    return total / n if n else math.nan, n
