"""The stretch of time that a planner's word names: a year, a quarter, a month, a week or a day."""

import datetime as dt
import math
import re
from typing import Any, NamedTuple

import numpy as np

from streamcp.data.cells import is_pandas
from streamcp.data.times import DAY, WEEK, Duration, is_step, read_time

MONTH_NAMES = (
    *("january", "february", "march", "april", "may", "june"),
    *("july", "august", "september", "october", "november", "december"),
)
_PART = r"(?P<part>[a-z]{3,9}\.?|[qwm]?\d\d?)"
_YEAR_FIRST = re.compile(rf"(?P<year>\d{{4}})(?:(?:[-/ ]|(?=[a-z])){_PART})?")
_YEAR_LAST = re.compile(rf"{_PART}(?:[-/., ]+(?P<year>\d{{4}}))?")
_NUMPY_UNITS = {"Y": Duration(12), "M": Duration(1), "D": Duration(0, DAY)}


class Span(NamedTuple):
    """From its start up to, but not including, its stop, in seconds on a wall clock.

    Attributes:
        offset: how far that clock is ahead of UTC, or NaN if no zone was named.
    """

    start: float
    stop: float
    offset: float = math.nan


def span_of(value: Any, year: int) -> Span:
    """The span of a period or a day. Any other moment lasts a second.

    Args:
        year: for a month or a quarter that is named without one.

    >>> [(span.stop - span.start) / DAY for span in (span_of("March", 2030), span_of("2030-Q1", 0))]
    [31.0, 90.0]
    """
    if is_step(value):
        value = f"{value:.0f}"
    if isinstance(value, str) and (period := named_period(value, year)):
        return period
    if is_pandas(value, "Period"):
        return Span(read_time(value)[0], read_time(value + 1)[0])
    start, offset = read_time(value)
    length = Duration(0, 1.0)
    if isinstance(value, np.datetime64):
        length = _NUMPY_UNITS.get(np.datetime_data(value.dtype)[0], length)
    elif type(value) is dt.date or (isinstance(value, str) and len(value.strip()) <= 10):
        length = Duration(0, DAY)
    return _lasting(start, length)._replace(offset=offset)


def named_period(text: str, year: int) -> Span | None:
    """The span of a text such as `2030`, `2030-03`, `March 2030`, `Q1` or `2030-W09`, or None."""
    text = text.strip().casefold()
    match = _YEAR_FIRST.fullmatch(text) or _YEAR_LAST.fullmatch(text)
    if not match or (not match["year"] and match["part"].isdecimal()):
        return None
    year = int(match["year"] or year)
    part = (match["part"] or "").removesuffix(".")
    months = [n for n, name in enumerate(MONTH_NAMES, 1) if name.startswith(part)]
    try:
        if not part:
            first = dt.date(year, 1, 1)
            length = Duration(12)
        elif months:
            first = dt.date(year, months[0], 1)
            length = Duration(1)
        elif part[0] == "q":
            first = dt.date(year, 3 * int(part[1:]) - 2, 1)
            length = Duration(3)
        elif part[0] == "w":
            first = dt.date.fromisocalendar(year, int(part[1:]), 1)
            length = Duration(0, WEEK)
        else:
            first = dt.date(year, int(part.removeprefix("m")), 1)
            length = Duration(1)
    except ValueError:
        return None
    return _lasting(read_time(first)[0], length)


def _lasting(start: float, length: Duration) -> Span:
    return Span(start, length.after(np.array([start])).item())
