"""Calendar periods as what a total spans, with the part of each that has passed."""

import math

import numpy as np

from streamcp._numerics.arrays import Floats, Integers
from streamcp._text import warn_caller
from streamcp.data.times import DAY, WEEK, YEAR, Duration
from streamcp.forecasting.panel.calendar.axis import Axis
from streamcp.forecasting.panel.totals.ahead import Ahead, Over
from streamcp.forecasting.panel.totals.basis import Basis


def check_over(over: Over, axis: Axis, horizon: float = math.inf) -> None:
    """Refuse a span that no total of these steps can have. The axis need not know its step yet."""
    if not isinstance(over, Duration):
        if over is not None and over > horizon:
            raise ValueError(
                f"a total is over at most the horizon, {horizon:,}, not {over:,} steps"
            )
        return
    months, seconds = over
    if not (12 % months == 0 if months else seconds == WEEK or (seconds and DAY % seconds == 0)):
        raise ValueError(
            f"{over} is no period of the calendar, such as 1d, 1w, 1mo, 1q or 1y. For the sum of "
            "the next steps, give their number"
        )
    if axis.is_dated is False:
        raise ValueError(
            "a total over a period of the calendar needs dates: give a number of steps"
        )
    if axis.seconds and n_steps_in(over, axis) < 1:
        raise ValueError(
            f"a total over {over} is shorter than a step, which is {axis.step_text}. A month is "
            "written 1mo"
        )


def n_steps_in(over: Over, axis: Axis) -> float:
    """How many steps a total spans, on average."""
    if not isinstance(over, Duration):
        return over or 1
    return round((over.months * YEAR / 12 + over.seconds) / (axis.seconds or DAY), 6)


def periods_at(ahead: Ahead, period: Duration, codes: Integers, times: Floats) -> Floats:
    """The start of the period that each time on the axis lies in, by its series' wall clock."""
    return period.floor(ahead.axis.rows_at(ahead.keys, codes, times).times)


def observed_before(ahead: Ahead, basis: Basis, period: Duration) -> Floats:
    """For each series' first row, the sum of the labels that its period has had; else 0."""
    axis = ahead.axis
    codes, firsts = np.unique(ahead.codes, return_index=True)
    n_steps = int(1.11 * n_steps_in(period, axis)) + 1
    earlier = axis.after(
        ahead.times[firsts].repeat(n_steps), -np.tile(np.arange(n_steps), len(codes))
    )
    periods = periods_at(ahead, period, codes.repeat(n_steps), earlier).reshape(-1, n_steps)
    n_before = (periods[:, 1:] == periods[:, :1]).sum(axis=1)
    n_passed = n_before - (ahead.horizons[firsts] - 1)  # The forecasts may skip some steps.
    past = basis.past(codes, n_steps)
    is_passed = np.arange(n_steps) < n_passed[:, np.newaxis]
    n_lost = (past.is_lost & is_passed).sum(axis=1) + n_before - n_passed.clip(0)
    if n_lost.any():
        key = ahead.keys[codes[n_lost.argmax()]]
        example = "" if key is None else f", as in the series {key!r:.60}"
        warn_caller(
            f"the period that has begun lacks {n_lost.sum():,} of its labels{example}. Its total "
            "counts them as 0"
        )
    observed = np.zeros(len(ahead))
    observed[firsts] = np.nansum(past.labels, axis=1, where=is_passed)
    return observed


def past_totals(ahead: Ahead, basis: Basis, code: int, n_steps: int) -> tuple[Floats, Floats]:
    """A series' times and labels over its latest steps, added up as its forecasts are."""
    axis = ahead.axis
    over = ahead.over
    n_steps += int(n_steps_in(over, axis))
    labels = basis.past(np.array([code]), n_steps).labels[0, ::-1]
    origin = ahead.origins[ahead.codes == code][:1]
    times = axis.after(origin.repeat(n_steps + 1), np.arange(1 - n_steps, 2))
    (known,) = (~np.isnan(labels)).nonzero()
    if over is None or not len(known):
        return times[known], labels[known]
    if isinstance(over, Duration):
        periods = periods_at(ahead, over, np.full(len(times), code), times)
        edges = 1 + np.flatnonzero(np.diff(periods))
        starts = edges[:-1]
        stops = edges[1:]
    else:
        starts = np.arange(n_steps - over + 1)
        stops = starts + over
    sums = np.append(0, np.nancumsum(labels))
    is_whole = (starts >= known[0]) & (stops <= known[-1] + 1)
    return times[stops - 1][is_whole], (sums[stops] - sums[starts])[is_whole]
