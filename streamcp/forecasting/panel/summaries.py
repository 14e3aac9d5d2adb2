"""What a series' observations say of its step, its lags and its size."""

import math

import numpy as np

from streamcp._numerics.arrays import Floats, Integers
from streamcp._numerics.compiling import compiled, inlined
from streamcp._numerics.window import sort_few
from streamcp.data.steps import calendar_step
from streamcp.data.times import DAY

MAX_SUMMARISED = 2400  # The units are those of this many of the latest labels.
N_GAPS = 64  # The step is the median of this many of the latest gaps between times.
MIN_ROBUST = 10  # From this many labels on, no single one sets a series' size.

# An observation is these columns and then its kept features. Its time is on a clock that never
# changes, and WALL is what its series' own showed. The stabilised label is less any holiday's
# effect. The residual is the error of the regression's forecast from the features alone. EFFECT is
# that of the features and the holidays together.
N_LEADING = 6
LABEL, TIME, WALL, STABILISED, RESIDUAL, EFFECT = range(N_LEADING)
START, STOP, LIMIT = range(3)  # Of a series' stretch in the table.
LOW, SPAN, STEP = range(3)  # Of a series' summary.


@compiled
def summarise(table: Floats, stretches: Integers, codes: Integers, into: Floats) -> None:
    """Find the units and the step of these series."""
    scratch = np.empty(max(N_GAPS, MAX_SUMMARISED // 100 + 2))
    for code in codes:
        stop = stretches[code, STOP]
        start = max(stretches[code, START], stop - MAX_SUMMARISED)
        n_gaps = 0
        for j in range(max(start, stop - N_GAPS - 1), stop - 1):
            scratch[n_gaps] = table[j + 1, TIME] - table[j, TIME]
            n_gaps += scratch[n_gaps] > 0
        gap = sort_few(scratch[:n_gaps])[(n_gaps - 1) // 2] if n_gaps else DAY
        into[code, STEP] = calendar_step(gap)
        into[code, LOW], into[code, SPAN] = _units(table[start:stop, STABILISED], scratch)


@inlined
def _units(values: Floats, scratch: Floats) -> tuple[float, float]:
    least, low, high, greatest = _ends(values, scratch)
    if len(values) < 100:  # The extremes count, but one of them at most doubles the span.
        low, high = max(least, 2 * low - high), min(greatest, 2 * high - low)
    return low, high - low or greatest - least or abs(low) or 1.0


@inlined
def _ends(values: Floats, scratch: Floats) -> tuple[float, float, float, float]:
    """The least value, the quantiles at 1% and 99%, and the greatest."""
    tail = scratch[: max(len(values) // 100, int(len(values) >= MIN_ROBUST)) + 1]
    least, low = _least(values, 1.0, tail)
    greatest, high = _least(values, -1.0, tail)
    return least, low, -high, -greatest


@inlined
def _least(values: Floats, sign: float, tail: Floats) -> tuple[float, float]:
    """Fill `tail` with the least of the values times the sign, and return its two ends."""
    for k in range(len(tail)):
        tail[k] = math.inf
    for j in range(len(values)):
        value = sign * values[j]
        k = len(tail) - 1
        if value < tail[k]:
            while k > 0 and tail[k - 1] > value:
                tail[k] = tail[k - 1]
                k -= 1
            tail[k] = value
    return tail[0], tail[-1]
