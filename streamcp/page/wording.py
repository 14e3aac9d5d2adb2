"""Numbers, times and names, as the reader of a page expects them."""

import datetime as dt
import math
from collections.abc import Hashable, Iterable, Sequence
from dataclasses import dataclass

import numpy as np

from streamcp._numerics.arrays import Floats
from streamcp._text import printable
from streamcp.data.steps import MONTH
from streamcp.data.times import DAY, HOUR, WEEK, YEAR, Duration, as_datetime
from streamcp.forecasting.panel.scores.report import ALL_ROWS, UNNAMED

DIGITS = 2  # Of an interval's width or, if that is less, of its forecast.
MOST_DECIMALS = 9
LONGEST_PLAIN = 1e15
NO_VALUE = "–"
_UNITS = {
    HOUR: "hour",
    DAY: "day",
    WEEK: "week",
    MONTH: "month",
    3 * MONTH: "quarter",
    YEAR: "year",
}


def amount(value: float | None, decimals: int | None = None) -> str:
    """Spell a number with these decimals or, by default, with at least three digits.

    >>> amount(12345.678), amount(0.012345), amount(2.5, 2), amount(-0.001, 1), amount(None)
    ('12,346', '0.0123', '2.50', '0.0', '–')
    """
    if value is None or math.isnan(value):
        return NO_VALUE
    if math.isinf(value):
        return "∞" if value > 0 else "-∞"
    if abs(value) >= LONGEST_PLAIN or (decimals or 0) > MOST_DECIMALS:
        return f"{value:z.4g}"
    if decimals is None and abs(value) < 100:
        return f"{value:z.3g}"
    return f"{value:z,.{decimals or 0}f}"


def share(value: float | None) -> str:
    """Spell a share as a whole percentage, which is 0% or 100% only if it is exactly that.

    >>> share(0.904), share(0.9996), share(1.0)
    ('90%', '99.96%', '100%')
    """
    if value is None:
        return NO_VALUE
    decimals = 0
    while 0 < value < 1 and round(100 * value, decimals) in (0, 100):
        decimals += 1
    return f"{value:.{decimals}%}"


def counted(n: int, noun: str) -> str:
    return f"{n:,} {noun}" + ("" if n == 1 or noun.endswith("series") else "s")


def decimals_for(forecasts: Floats, lowers: Floats, uppers: Floats) -> int:
    """Choose the decimals that mean something in these forecasts. Whole numbers have none."""
    numbers = np.concatenate([forecasts, lowers, uppers])
    numbers = numbers[np.isfinite(numbers)]
    if (numbers == np.round(numbers)).all():
        return 0
    sizes = []
    with np.errstate(all="ignore"):
        for values in (np.abs(forecasts), uppers - lowers):
            if len(telling := values[np.isfinite(values) & (values > 0)]):
                sizes.append(np.median(telling))
    # A forecast near 0 in a wide interval needs no more digits than a tenth of that interval.
    size = max(min(sizes), sizes[-1] / 10) if sizes else 1.0
    return max(DIGITS - 1 - math.floor(math.log10(size)), 0)


def joined(parts: Iterable[object]) -> str:
    return printable(", ".join(map(str, parts)))


def name_of_series(parts: Sequence[object]) -> str:
    """Name a series by its value in each of the key's columns, as a report does."""
    if len(parts) == 1 and parts[0] is None:
        return UNNAMED
    return ", ".join(map(str, parts)) if parts else ALL_ROWS


@dataclass(frozen=True)
class TimeNames:
    """Names the times of one page, which are seconds on their series' wall clocks.

    >>> [TimeNames(step).of(1_898_553_600) for step in (31 * DAY, DAY, 3600)]
    ['Mar 2030', 'Fri 1 Mar 2030', '1 Mar 2030, 00:00']

    Attributes:
        step: the usual length of a step in seconds.
        counter: for times that are no dates, what they count: "step" or "row".
        column: the user's name for such times, if they have one, such as "year".
    """

    step: float
    counter: str | None = None
    column: Hashable = None

    def of(self, wall: float) -> str:
        if self.counter:
            return f"{printable(self.column or self.counter)} {round(wall / DAY)}"
        moment = as_datetime(wall)
        day = f"{moment.day} {moment:%b} {moment.year}"
        if self.step < DAY or wall % DAY:
            return f"{day}, {moment:%H:%M:%S}".removesuffix(":00")
        if self.step >= 365 * DAY and moment.month == moment.day == 1:
            return str(moment.year)
        if self.step > 4 * WEEK and moment.day == 1:
            return f"{moment:%b} {moment.year}"
        return f"{moment:%a} {day}" if self.step < WEEK else day

    def position(self, wall: float) -> str | int:
        """Place a time on a chart's axis."""
        return round(wall / DAY) if self.counter else as_datetime(wall).isoformat(" ")

    def cell(self, wall: float, offset: float) -> str | int:
        """Spell a time as a table of the commands does."""
        if self.counter:
            return round(wall / DAY)
        moment = as_datetime(wall)
        if self.step >= DAY and not wall % DAY:
            return str(moment.date())
        zone = None if math.isnan(offset) else dt.timezone(dt.timedelta(seconds=offset))
        return str(moment.replace(tzinfo=zone))

    def of_finding(self, time: str | int) -> str:
        """Name a time that a report has given as text or as a number."""
        if isinstance(time, int):
            return self.of(time * DAY)
        return self.of(dt.datetime.fromisoformat(time).replace(tzinfo=dt.UTC).timestamp())


def span_name(over: int | Duration | None, times: TimeNames) -> str:
    """Name what a forecast spans: one step, several, or a period of the calendar.

    >>> [span_name(over, TimeNames(MONTH)) for over in (None, 12, Duration.of("1q"))]
    ['month', '12 months', 'quarter']
    """
    if isinstance(over, Duration):
        return _UNITS.get(over.months * MONTH + over.seconds, f"period of {over}")
    unit = times.counter or _UNITS.get(times.step, "step")
    return unit if over in (None, 1) else f"{over:,} {unit}s"
