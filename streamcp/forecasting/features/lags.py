"""A series' past as it bears on a later moment. Only earlier rows with known labels take part."""

import math

import numpy as np

from streamcp._numerics.arrays import Floats
from streamcp._numerics.compiling import compiled, inlined
from streamcp._numerics.window import count_below
from streamcp.forecasting.series import TIME

# Each anchor is a set of past rows: the last; those of the last short and long season; the latest
# at the same point of the short season, and the latest 7 such; and so for the long season, with 4.
N_ANCHORS = 7
LAST, SHORT_MEAN, LONG_MEAN, SHORT, SHORT_MEANS, LONG, LONG_MEANS = range(N_ANCHORS)
N_SHORT, N_LONG = 7, 4


@compiled
def anchor_means(past: Floats, moments: Floats, step: float, short: float, long: float) -> Floats:
    """For each moment and anchor, the mean of each column of `past`; NaN if nothing came before."""
    means = np.empty((len(moments), N_ANCHORS, past.shape[1]))
    counts, end_before = np.empty(past.shape[1]), -1
    for i, moment in enumerate(moments):
        out, end = means[i], _count_before(past, moment)
        last = past[end - 1, TIME] if end else moment
        for anchor, width in ((LAST, 0.0), (SHORT_MEAN, max(short, 3 * step)), (LONG_MEAN, long)):
            if end == end_before:
                _copy(means[i - 1, anchor], out[anchor])
                continue
            _clear(out[anchor], counts)
            for j in range(max(min(_count_before(past, last - width + step / 2), end - 1), 0), end):
                _add(past[j], out[anchor], counts)
        end_before = end

        for anchor, season, wanted in ((SHORT, short, N_SHORT), (LONG, long, N_LONG)):
            _clear(out[anchor + 1], counts)
            first, found = max(np.ceil((moment - last - step / 2) / season), 1.0), 0
            for back in range(2 * wanted):
                j = _row_at(past, end, moment - (first + back) * season, step / 2)
                if j >= 0 and found < wanted:
                    _add(past[j], out[anchor + 1], counts)
                    found += 1
                    if found == 1:
                        _copy(past[j], out[anchor])
            if found == 0:  # The next shorter anchors stand in.
                _copy(out[anchor - 2], out[anchor])
                _copy(out[anchor - 1], out[anchor + 1])
    return means


@inlined
def _count_before(past: Floats, moment: float) -> int:
    return count_below(past[:, TIME], moment)


@inlined
def _row_at(past: Floats, end: int, moment: float, tolerance: float) -> int:
    """The first of the rows before `end` that is this near to the moment, or -1."""
    j = _count_before(past, moment - tolerance)
    return j if j < end and past[j, TIME] < moment + tolerance else -1


@inlined
def _clear(mean: Floats, counts: Floats) -> None:
    for c in range(len(mean)):
        mean[c], counts[c] = math.nan, 0.0


@inlined
def _add(row: Floats, mean: Floats, counts: Floats) -> None:
    for c in range(len(row)):
        if not math.isnan(row[c]):
            counts[c] += 1
            mean[c] = row[c] if counts[c] == 1 else mean[c] + (row[c] - mean[c]) / counts[c]


@inlined
def _copy(row: Floats, out: Floats) -> None:
    for c in range(len(row)):
        out[c] = row[c]
