"""What a series' observations say of its step, its seasons and its size, and which are wild."""

import math

import numpy as np

from streamcp._numerics.arrays import Floats, Integers
from streamcp._numerics.compiling import compiled, inlined
from streamcp._numerics.window import sort_few
from streamcp.data.steps import calendar_step, seasons_of
from streamcp.data.times import DAY, WEEK, YEAR
from streamcp.forecasting.panel.units import stabilised_one

MIN_KEPT, MAX_KEPT, SEASONS_KEPT = 2400, 8800, 6
MAX_SEASON = 1500  # In steps.
N_GAPS = 64  # The step is the median of this many of the latest gaps between times.
MIN_ROBUST = 10  # From this many labels on, no single one sets a series' size.
WILD = 30.0  # A lone label is wild if it lies this many times the others' span away from them.

# An observation is these columns and then its numeric features. Its time is on a clock that never
# changes, and WALL is what its series' own showed. The stabilised label is as our experts see it:
# less any holiday's effect, and NaN if it is wild. The residual is the error of the regression's
# forecast from the features alone.
N_LEADING = 5
LABEL, TIME, WALL, STABILISED, RESIDUAL = range(N_LEADING)
START, STOP, LIMIT = range(3)  # Of a series' stretch in the table.
# A summary has the series' units, and then its pace.
WIDTH, STEP = 7, 2
UNITS, PACE, SEASONS, CYCLES = slice(STEP), slice(STEP, None), slice(3, 5), slice(5, 7)


def blank(n_series: int) -> Floats:
    return np.full((n_series, WIDTH), np.nan)


def pace(step: float, seasons: list[int] | None) -> Floats:
    """With None, the seasons are those of the calendar."""
    if seasons is None:
        return np.array(_pace_of(step))
    short, long = [1, 1, *seasons][-2:]
    return checked_pace(np.array([step, short * step, long * step, *[*(seasons or [1]), 0][:2]]))


def checked_pace(pace: Floats) -> Floats:
    """Compiled code trusts it."""
    is_sound = (pace[:3] > 0).all() and 1 <= pace[3] <= MAX_SEASON and 0 <= pace[4] <= MAX_SEASON
    if not (is_sound or np.isnan(pace[0])):
        raise ValueError(f"a season is from 2 to {MAX_SEASON:,} steps long")
    return pace


@compiled
def summarise(
    table: Floats, stretches: Integers, codes: Integers, pace: Floats, root: float, into: Floats
) -> None:
    """Find the pace and the units of these series, and drop their oldest observations."""
    scratch = np.empty(max(N_GAPS, MAX_KEPT // 100 + 2))
    for code in codes:
        start, stop, n_gaps = stretches[code, START], stretches[code, STOP], 0
        for j in range(max(start, stop - N_GAPS - 1), stop - 1):
            scratch[n_gaps] = table[j + 1, TIME] - table[j, TIME]
            n_gaps += scratch[n_gaps] > 0
        gap = sort_few(scratch[:n_gaps])[(n_gaps - 1) // 2] if n_gaps else DAY
        for k, own in enumerate(_pace_of(calendar_step(gap))):
            into[code, STEP + k] = own if math.isnan(pace[0]) else pace[k]
        wanted = SEASONS_KEPT * into[code, SEASONS.stop - 1] / into[code, STEP] + 1
        n_kept = MAX_KEPT if wanted > MAX_KEPT else int(wanted) if wanted > MIN_KEPT else MIN_KEPT
        start = stretches[code, START] = max(start, stop - n_kept)
        _mark_wild(table[start:stop], root, scratch)
        into[code, 0], into[code, 1] = _units(table[start:stop, STABILISED], scratch)


@compiled
def units_of(table: Floats, starts: Integers, stops: Integers) -> Floats:
    """The low ends and the spans of these stretches."""
    units, scratch = np.empty((2, len(starts))), np.empty(MAX_KEPT // 100 + 2)
    for i in range(len(starts)):
        units[0, i], units[1, i] = _units(table[starts[i] : stops[i], STABILISED], scratch)
    return units


@inlined
def usual_label(observation: Floats, root: float) -> float:
    """The label less any holiday's effect. Without one, it is exact."""
    label, value = observation[LABEL], observation[STABILISED]
    if math.isnan(value) or value == stabilised_one(label, root):
        return label
    return value if math.isnan(root) else root + max(value, 0.0) ** 2


@inlined
def _pace_of(step: float) -> tuple[float, float, float, float, float]:
    """The local models also look for a year in days, which is too long a season for the lags."""
    short, long = seasons_of(step)
    first, second = np.floor(short / step + 0.5), np.floor(long / step + 0.5)
    if first < 2 or first > MAX_SEASON:
        first, second = second, np.floor(YEAR / step + 0.5) if long == WEEK else 0.0
    first = first if 1 <= first <= MAX_SEASON else 1.0
    return step, short, long, first, second if second <= MAX_SEASON else 0.0


@inlined
def _mark_wild(past: Floats, root: float, scratch: Floats) -> None:
    """A label that its neighbour bears out is a change of level, and is not wild."""
    _, low, high, _ = _ends(past[:, LABEL], scratch)
    middle, reach = low / 2 + high / 2, (WILD + 0.5) * (high - low) or math.inf
    for j in range(len(past)):
        if abs(past[j, LABEL] - middle) > reach or math.isnan(past[j, STABILISED]):
            is_wild = abs(past[j, LABEL] - middle) > reach
            for k in range(max(j - 1, 0), min(j + 2, len(past))):
                is_wild &= k == j or abs(past[k, LABEL] - middle) <= reach / 2
            if is_wild or math.isnan(past[j, STABILISED]):
                past[j, STABILISED] = math.nan if is_wild else stabilised_one(past[j, LABEL], root)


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
        value, k = sign * values[j], len(tail) - 1
        if value < tail[k]:
            while k > 0 and tail[k - 1] > value:
                tail[k] = tail[k - 1]
                k -= 1
            tail[k] = value
    return tail[0], tail[-1]
