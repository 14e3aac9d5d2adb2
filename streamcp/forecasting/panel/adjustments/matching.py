"""Which of the rows to forecast each adjustment names."""

import math
from collections import defaultdict
from collections.abc import Hashable, Sequence
from functools import cache
from typing import Any

import numpy as np

from streamcp._numerics.arrays import Floats, Integers, factorised
from streamcp.data.roles import Roles, nearest_name
from streamcp.data.spans import Span, span_of
from streamcp.data.table import Table
from streamcp.data.times import DAY, Duration, as_datetime, is_step
from streamcp.forecasting.panel.addresses import address
from streamcp.forecasting.panel.adjustments.lines import Adjustment
from streamcp.forecasting.panel.calendar.axis import Axis
from streamcp.forecasting.panel.gate.keys import MAX_COMPARED
from streamcp.forecasting.panel.histories import ranges

ALWAYS = Span(-1e12, 1e12)  # Its ends lie beyond any date, but an address can hold them.


def matched(
    adjustments: Sequence[Adjustment], rows: Table, is_open: np.ndarray, axis: Axis, roles: Roles
) -> tuple[Integers, Integers]:
    """Pair the positions of adjustments with those of their rows.

    An adjustment that names no row at which its series is open is refused.
    """
    series = list(map(roles.parts_of, rows.keys))
    keys = _as_known(adjustments, [series[code] for code in np.unique(rows.codes)], roles)
    open_walls = rows.times[is_open]
    spans = _spans(adjustments, axis, open_walls.min(), open_walls.max())
    # Lines that fill the same columns are looked up together.
    alike = defaultdict(list)
    for k, (key, span) in enumerate(zip(keys, spans, strict=True)):
        columns = tuple(column for column, value in enumerate(key) if value is not None)
        alike[columns, not math.isnan(span.offset)].append(k)
    pairs = []
    for (columns, is_zoned), lines in alike.items():
        named = [tuple(key[c] for c in columns) for key in (*series, *(keys[k] for k in lines))]
        groups = factorised(named)[1]
        starts, stops, offsets = np.array([spans[k] for k in lines]).T
        times = rows.times
        if is_zoned and not np.isnan(rows.offsets).any():
            times = times - rows.offsets
            starts = starts - offsets
            stops = stops - offsets
        else:
            times = _floored(times, axis)
            starts = np.where(starts > ALWAYS.start, _floored(starts, axis), starts)
        addresses = address(groups[rows.codes], times)
        order = addresses.argsort(kind="stable")
        firsts = addresses[order].searchsorted(address(groups[len(series) :], starts))
        counts = addresses[order].searchsorted(address(groups[len(series) :], stops)) - firsts
        pairs.append([np.repeat(lines, counts), order[ranges(firsts, counts)]])
    which, positions = np.hstack(pairs)

    is_unused = np.bincount(which, is_open[positions], len(adjustments)) == 0
    if is_unused.any():
        times = axis.times_of(rows)[is_open]
        others = f", nor do {is_unused.sum() - 1:,} more" if is_unused.sum() > 1 else ""
        raise ValueError(
            f"{adjustments[is_unused.argmax()].place} matches no forecast{others}. The forecasts "
            f"are for {axis.text(times.min())} to {axis.text(times.max())}, in steps of "
            f"{axis.step_text}"
        )
    return which, positions


def _floored(times: Floats, axis: Axis) -> Floats:
    """Any time of a day names a daily step, and any day of a month a monthly one."""
    step = axis.step
    assert step is not None
    if step.seconds < DAY:
        return times
    return (Duration(1) if step.months else Duration(0, DAY)).floor(times)


def _as_known(
    adjustments: Sequence[Adjustment], series: list[tuple[Any, ...]], roles: Roles
) -> list[tuple[Hashable, ...]]:
    """Each line's key in the series' own spelling. A value that no series has is refused."""
    keys: list[tuple[Hashable, ...]] = [()] * len(adjustments)
    for column, name in enumerate(roles.key_columns):
        values = dict.fromkeys(key[column] for key in series)
        spellings = defaultdict(list)
        for value in values:
            spellings[_spelling(value)].append(value)
        for k, adjustment in enumerate(adjustments):
            value = adjustment.key[column]
            if value is not None and value not in values:
                if len(alike := spellings[_spelling(value)]) != 1:
                    nearest = nearest_name(value, list(values)[:MAX_COMPARED])
                    hint = "Leave it blank for all" if nearest is None else f"Is it {nearest!r}?"
                    raise ValueError(
                        f"{adjustment.place} matches no forecast, since none has the {name} "
                        f"{value!r:.60}. {hint}"
                    )
                value = alike[0]
            keys[k] += (value,)
    known = set(series)
    for key, adjustment in zip(keys, adjustments, strict=True):
        if key and None not in key and key not in known:
            raise ValueError(
                f"{adjustment.place} matches no forecast, since none is of the series {key!r:.60}"
            )
    return keys


def _spelling(value: Hashable) -> str:
    """The same for texts that differ in case or spacing, and for 7, 7.0 and "007"."""
    text = " ".join(str(value).casefold().split())
    return text.removesuffix(".0").lstrip("0") if text.removesuffix(".0").isdecimal() else text


def _spans(adjustments: Sequence[Adjustment], axis: Axis, first: float, last: float) -> list[Span]:
    """The span of each, for forecasts from the first time to the last."""

    @cache
    def span_from(time: Any, until: Any) -> Span:
        if not axis.is_dated:
            return _steps(time, until)
        years = range(as_datetime(first).year - 1, as_datetime(last).year + 1)
        readings = {span[:2]: span for span in (_dates(time, until, year) for year in years)}
        found = [span for span in readings.values() if span.start <= last and span.stop > first]
        if len(found) > 1:
            raise ValueError(f"the forecasts have {time or until!r:.60} twice: add the year")
        return found[0] if found else next(iter(readings.values()))

    spans = []
    for adjustment in adjustments:
        try:
            span = span_from(adjustment.time, adjustment.until)
        except ValueError as error:
            raise ValueError(f"{adjustment.place}: {error}") from None
        if span.stop <= span.start:
            raise ValueError(f"{adjustment.place} ends before it starts")
        is_monthly = axis.step is not None and axis.step.months > 0
        if is_monthly and adjustment.until is not None and DAY < span.stop - span.start < 28 * DAY:
            raise ValueError(
                f"{adjustment.place} spans less than a step, which is {axis.step_text}: name the "
                "step, and give the factor for the whole of it"
            )
        spans.append(span)
    return spans


def _dates(time: Any, until: Any, year: int) -> Span:
    """A month without a year starts in this one. `until` is then the next such month."""
    if time is None:
        return ALWAYS if until is None else span_of(until, year)._replace(start=ALWAYS.start)
    span = span_of(time, year)
    if until is None:
        return span
    year = as_datetime(span.start).year
    end = span_of(until, year)
    end = end if end.stop > span.start else span_of(until, year + 1)
    change_of_clock = np.nan_to_num(span.offset - end.offset)
    return span._replace(stop=end.stop + change_of_clock)


def _steps(time: Any, until: Any) -> Span:
    """For a model whose times are whole numbers."""
    for value in (time, until):
        if not (value is None or is_step(value)):
            raise ValueError(f"the model's times are whole numbers, not such as {value!r:.60}")
    last = time if until is None else until
    return Span(
        ALWAYS.start if time is None else time * DAY,
        ALWAYS.stop if last is None else last * DAY + 1,
    )
