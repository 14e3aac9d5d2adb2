"""What the local models make of each query: their forecasts, and what the series is like."""

import math

import numpy as np

from streamcp._numerics.arrays import Floats, Integers, records
from streamcp._numerics.compiling import compiled, inlined
from streamcp._numerics.window import sort_few
from streamcp.data.steps import BUSINESS_DAY, month_and_day, steps_between
from streamcp.data.times import DAY, YEAR
from streamcp.forecasting.experts.local import smoothing as ets
from streamcp.forecasting.experts.local.seasons import take_out_season
from streamcp.forecasting.panel.queries import Queries
from streamcp.forecasting.panel.summaries import LABEL, STABILISED, WALL, usual_label
from streamcp.forecasting.panel.units import root_of

MIN_WINDOW, MAX_WINDOW, SEASONS_SEEN = 150, 3000, 4
MAX_SMOOTHED = 240  # The smoothing runs over this many of the latest steps.
N_RECENT = 24
MAX_VALUE = 1e100

# Each is a forecast of the label. The first four are the kinds of smoothing, in their order.
FORECASTS = (
    *("level", "drift", "damped", "trend", "theta", "smoothing", "quick season", "last adjusted"),
    *("recent mean", "long mean", "unadjusted", "last", "seasonal naive", "seasonal median"),
    *("seasonal growth", "long naive", "long growth"),
)
# `error` is the usual error of one step, and `factor` what the season multiplies it by. `gain` is
# that of the level. The variances are at the query's horizon, over that of one step.
TRAITS = (
    *("error", "factor", "gain", "variance", "n_errors", "last error", "seasonal error"),
    "usual change",
    *("season", "long season", "monthly season", "zeros", "run", "longest run", "size", "m"),
)
FIT = records(*FORECASTS, *TRAITS, recent=(np.float64, N_RECENT))


def local_fits(queries: Queries) -> np.ndarray:
    """A FIT for each query, which is all NaN for one with no past. `recent` is in rising order."""
    fits = np.full((len(queries), FIT.itemsize // 8), np.nan).view(FIT)[:, 0]
    (starts, stops), histories = queries.stretches(), queries.histories
    # Seasons follow the wall clock, on which a horizon across a change of the clock is another.
    horizons, origins = queries.horizons, queries.origin_walls(starts, stops)
    if (np.abs((queries.walls - queries.times) - (origins - queries.origins)) > 0).any():
        horizons = histories.horizons(queries.codes, origins, queries.walls)
    known = np.flatnonzero((stops > starts) & (horizons < math.inf))
    order = known[np.lexsort((horizons[known], stops[known]))]
    paces = np.column_stack([queries.steps, histories.cycles(queries.codes)])
    whole = np.clip(np.round(np.nan_to_num(horizons)), 1, 1e6).astype(np.int64)
    _fit(histories.table, starts, stops, paces, whole, order, root_of(histories.bounds), fits)
    return fits


@compiled
def _fit(
    table: Floats,
    starts: Integers,
    stops: Integers,
    paces: Floats,
    horizons: Integers,
    order: Integers,
    root: float,
    fits: np.ndarray,
) -> None:
    """In `order`, the queries of one origin follow each other, the farthest last."""
    first, fit = 0, np.empty((6, ets.N_MODELS))
    while first < len(order):
        i, end = order[first], first + 1
        while end < len(order) and stops[order[end]] == stops[i]:
            end += 1
        step, m, long = paces[i, 0], int(paces[i, 1]), int(paces[i, 2])
        room = min(max(SEASONS_SEEN * max(m, long), MIN_WINDOW), MAX_WINDOW)
        y, is_known = _window(table[starts[i] : stops[i]], step, room, m, root)
        n, shared = len(y), fits[i]

        # The seasons, as factors if they can be. Past n, `x` is left with minus the season.
        reach, is_positive = min(horizons[order[end - 1]], MAX_WINDOW), True
        for value in y:
            is_positive &= value > 0
        x, quick, phases = np.zeros(n + reach), np.zeros(n + reach), np.empty(n + reach, np.int64)
        for t in range(n):
            x[t] = math.log(y[t]) if is_positive else y[t]
        for k in range(3):
            length = m if k == 0 else long if k == 2 else 30 if step == DAY and n > 120 else 0
            for t in range(len(x) if length else 0):
                time = table[stops[i] - 1, WALL] + (t + 1 - n) * step
                phases[t] = _phase_in_month(time) if k == 1 else t % length
            strength = take_out_season(x, phases, length, n, quick)
            if k == 0:
                shared["season"] = strength
            elif k == 1:
                shared["monthly season"] = strength
            else:
                shared["long season"] = strength
        adjusted = np.empty(n)
        for t in range(n):
            adjusted[t] = math.exp(x[t]) if is_positive else x[t]
        _describe(y, adjusted, m, shared)
        begin = max(n - MAX_SMOOTHED, 0)
        for t in range(begin + 1, n):
            adjusted[t] = adjusted[t] if is_known[t] else math.nan
        slope, shared["n_errors"] = ets.smooth(adjusted[begin:], fit)

        for j in order[first:end][::-1]:  # The first comes last, since the others start from it.
            fits[j] = shared
            t, own = n + min(horizons[j], reach) - 1, fits[j]
            _extrapolate(fit, slope, horizons[j], own)
            _reseason(own, -x[t], quick[t], is_positive)
            _look_back(y, horizons[j], m, _year(long, m, step), own)
        first = end


@inlined
def _window(past: Floats, step: float, room: int, m: int, root: float) -> tuple[Floats, np.ndarray]:
    """The latest steps, with a gap or a wild label filled in, and which of them are known."""
    y, is_known, place = np.empty(room), np.zeros(room, np.bool_), room - 1
    first = place
    for j in range(len(past) - 1, -1, -1):
        if j < len(past) - 1:
            gap = steps_between(past[j, WALL], past[j + 1, WALL], step)
            place -= math.floor(gap + 0.5) if abs(gap) < room else room
        if place < 0:
            break
        if place >= room:  # The clock has gone back since.
            continue
        if not is_known[place] and (j == 0 or not math.isnan(past[j, STABILISED])):
            y[place] = min(max(usual_label(past[j], root), -MAX_VALUE), MAX_VALUE)
            is_known[place], first = True, min(place, first)
    y[first] = y[first] if is_known[first] else min(max(past[-1, LABEL], -MAX_VALUE), MAX_VALUE)
    for t in range(first + 1, room):
        y[t] = y[t] if is_known[t] else y[t - m] if t - m >= first else y[t - 1]
    return y[first:], is_known[first:]


@inlined
def _phase_in_month(time: float) -> int:
    """The last day has a phase of its own."""
    day = month_and_day(time)[1]
    return int(day) if 0 <= day < 27 or (27 <= day < 30 and month_and_day(time + DAY)[1]) else 30


@inlined
def _year(long: int, m: int, step: float) -> int:
    """The lag of the longest season. A year of days is whole weeks, so that weekdays agree."""
    is_days = step in (DAY, BUSINESS_DAY) and abs(long * step - YEAR) < 2 * DAY
    return long // m * m if is_days else max(long, m)


@inlined
def _describe(y: Floats, adjusted: Floats, m: int, fit: np.void) -> None:
    """What holds for every horizon. Its forecasts are still without the season."""
    n, recent = len(y), fit["recent"]
    n_recent, last, seasonal, weight, seasonal_weight = min(n, N_RECENT), 0.0, 0.0, 1e-300, 1e-300
    zeros = size = unadjusted = changes = 0.0
    lag = m if n > m else 1
    run = longest = 0
    for t in range(n):
        if t:
            last, weight = 0.98 * last + abs(y[t] - y[t - 1]), 0.98 * weight + 1
        if t >= m:
            seasonal = 0.98 * seasonal + abs(y[t] - y[t - m])
            seasonal_weight = 0.98 * seasonal_weight + 1
        changes += abs(y[t] - y[t - lag]) if t >= lag else 0.0
        longest, run = (longest, run + 1) if y[t] == 0 else (max(longest, run), 0)
        gain = max(1 / (t + 1), 0.04)
        zeros, size = zeros + gain * ((y[t] == 0) - zeros), size + gain * (abs(y[t]) - size)
        unadjusted += max(gain, 0.25) * (y[t] - unadjusted)
    fit["last error"], fit["usual change"] = last / weight, changes / max(n - lag, 1)
    fit["seasonal error"] = seasonal / seasonal_weight if n > m else math.inf
    fit["zeros"], fit["run"], fit["longest run"], fit["size"] = zeros, run, longest, size
    fit["m"], fit["last"], fit["unadjusted"] = m, y[-1], unadjusted
    fit["last adjusted"], fit["long mean"] = adjusted[-1], _mean(adjusted, n - 6 * max(m, 8), n)
    fit["recent mean"] = _mean(adjusted, n - max(m, 4), n)
    for k in range(N_RECENT):
        recent[k] = adjusted[n - 1 - k * n_recent // N_RECENT]
    sort_few(recent)


@inlined
def _extrapolate(fit: Floats, slope: float, h: int, own: np.void) -> None:
    """Theta is the smoothed level with half the slope of the line through the values."""
    mean = variance = error = gain = 0.0
    for kind in range(ets.N_KINDS):
        damping, forecast = ets.DAMPING[kind * ets.N_GAINS], 0.0
        reach = h if damping == 1 else damping * (1 - damping**h) / (1 - damping)
        for k in range(kind * ets.N_GAINS, (kind + 1) * ets.N_GAINS):
            value = fit[ets.LEVELS, k] + reach * fit[ets.SLOPES, k]
            forecast += fit[ets.WEIGHTS_IN_KIND, k] * value
            weight, carried = fit[ets.WEIGHTS, k], ets.GAINS[k] + ets.SLOPE_GAINS[k] * reach / 2
            mean, error = mean + weight * value, error + weight * fit[ets.RECENT_ERRORS, k]
            variance += weight * (1 + (h - 1) * carried**2)
            gain += fit[ets.WEIGHTS_IN_KIND, k] * ets.GAINS[k] if kind == ets.LEVEL else 0.0
        if kind == ets.LEVEL:
            own["level"] = forecast
        elif kind == ets.DRIFT:
            own["drift"] = forecast
        elif kind == ets.DAMPED:
            own["damped"] = forecast
        else:
            own["trend"] = forecast
    own["theta"] = own["level"] + slope / 2 * (h - 1 + min(1 / gain, own["n_errors"] + 1))
    own["smoothing"], own["error"], own["gain"], own["variance"] = mean, error, gain, variance


@inlined
def _reseason(own: np.void, season: float, quick: float, is_factor: bool) -> None:
    factor, shift = (math.exp(season), 0.0) if is_factor else (1.0, season)
    own["factor"] = factor
    own["quick season"] = own["level"] * math.exp(quick) if is_factor else own["level"] + quick
    own["level"], own["drift"] = factor * own["level"] + shift, factor * own["drift"] + shift
    own["damped"], own["trend"] = factor * own["damped"] + shift, factor * own["trend"] + shift
    own["theta"] = factor * own["theta"] + shift
    own["smoothing"] = factor * own["smoothing"] + shift
    own["quick season"] = factor * own["quick season"] + shift
    own["last adjusted"] = factor * own["last adjusted"] + shift
    own["recent mean"] = factor * own["recent mean"] + shift
    own["long mean"] = factor * own["long mean"] + shift
    for k in range(N_RECENT):
        own["recent"][k] = factor * own["recent"][k] + shift


@inlined
def _look_back(y: Floats, h: int, m: int, long: int, own: np.void) -> None:
    """The forecasts that repeat a season, as it was or with the growth since."""
    n = len(y)
    t, t_long = n - 1 - (-h % m), n - 1 - (-h % long)
    own["seasonal naive"] = y[t] if t >= 0 else y[-1]
    own["long naive"] = y[t_long] if t_long >= 0 else own["seasonal naive"]
    low, high, total, count = math.inf, -math.inf, 0.0, 0
    for s in range(t, max(t - 4 * m, -1), -m):
        low, high, total, count = min(low, y[s]), max(high, y[s]), total + y[s], count + 1
    median = (total - low - high) / (count - 2) if count > 2 else own["seasonal naive"]
    own["seasonal median"] = median
    own["seasonal growth"] = own["seasonal naive"] + _growth(y, m, 2) * ((h - 1) // m + 1)
    own["long growth"] = own["long naive"] + _growth(y, long, max(min(long // 4, 28), 1))


@inlined
def _growth(y: Floats, m: int, width: int) -> float:
    """Of the latest values over those a season before."""
    n, width = len(y), min(width, len(y) - m)
    return _mean(y, n - width, n) - _mean(y, n - m - width, n - m) if width > 0 else 0.0


@inlined
def _mean(values: Floats, start: int, stop: int) -> float:
    total = 0.0
    for t in range(max(start, 0), stop):
        total += values[t] - values[stop - 1]
    return values[stop - 1] + total / (stop - max(start, 0))
