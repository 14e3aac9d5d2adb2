"""The step of a series: how it is found from the times, and how times are counted in it."""

import math
from typing import Any, NamedTuple

import numpy as np

from streamcp._numerics.arrays import Floats
from streamcp._numerics.compiling import inlined
from streamcp.data.times import (
    DAY,
    FIRST_MONDAY,
    HOUR,
    WEEK,
    YEAR,
    Duration,
    month_starts,
    months_of,
)

# A length that is one of these, or a multiple of MONTH, stands for that step of the calendar.
MONTH, BUSINESS_DAY = YEAR / 12, WEEK / 5
MIN_BUSINESS_DAYS = 8  # So many weekdays in a row, with no weekend, show that weekends are closed.
MAX_SPARSENESS = 100  # A step is not believed if the usual gap is more than this many of them.


class Step(NamedTuple):
    """A length of time in seconds, in which a month and a business day have their mean lengths.

    >>> [str(Step.of(text)) for text in ("90min", "1q", "1b")]
    ['90min', '3mo', '1b']
    """

    seconds: float

    @classmethod
    def of(cls, value: Any) -> "Step":
        if str(value).strip().lower() in ("b", "1b", "business day"):
            return cls(BUSINESS_DAY)
        months, seconds = Duration.of(value)
        if not (months or 1 <= seconds < 100 * YEAR) or months > 1200:
            raise ValueError(f"a step is from a second to a century, not {value!r:.60}")
        return cls(months * MONTH or seconds)

    @classmethod
    def found_in(cls, times: Floats, gaps: Floats) -> "Step | None":
        """From distinct times, and the gaps within each series. None if the times are irregular."""
        whole_days = np.round(gaps / DAY) * DAY
        if (whole_days > 0).all() and (np.abs(gaps - whole_days) <= HOUR).all():
            gaps = whole_days  # A change of the clock makes a day an hour longer or shorter.
        lengths, counts = np.unique(np.round(gaps), return_counts=True)
        days = times.astype("M8[s]").astype("M8[D]")
        usual = lengths.item(counts.argmax())
        is_weeks = not (lengths % WEEK).any() and np.ptp(days - days.astype("M8[M]")).astype(int)
        if usual >= 28 * DAY and not (is_weeks and usual % (4 * WEEK) == 0):
            lengths = np.maximum(np.round(lengths / MONTH), 1)
            unit = MONTH
        else:
            lengths = np.maximum(lengths, 1)
            unit = 1.0
        step = usual = lengths.item(counts.argmax())
        if counts[lengths % usual > 0].sum() > 0.1 * counts.sum():  # Fewer are taken for mistakes.
            step = float(np.gcd.reduce(lengths.astype(np.int64)))
        if step * unit == DAY and len(days) >= MIN_BUSINESS_DAYS and np.is_busday(days).all():
            return cls(BUSINESS_DAY)
        return cls(step * unit) if usual <= MAX_SPARSENESS * step else None

    def __str__(self) -> str:
        if self.seconds == BUSINESS_DAY:
            return "1b"
        if self.seconds % WEEK == 0:
            return f"{self.seconds / WEEK:g}w"
        return str(Duration(self.months, self.seconds))

    @property
    def months(self) -> int:
        n = round(self.seconds / MONTH)
        return n if n * MONTH == self.seconds else 0

    def positions(self, times: Floats) -> Floats:
        """Counted in steps. Two times fit in one series if theirs differ by a whole number."""
        if self.months:
            return (months_of(times) // self.months).astype(np.float64)
        if self.seconds == BUSINESS_DAY:
            weeks, days = np.divmod((times - FIRST_MONDAY) / DAY, 7)
            return np.where(days < 5, 5 * weeks + days, np.nan)
        return times / self.seconds

    def after(self, times: Floats, n_steps: Any, day: int = 1) -> Floats:
        """Months land on this day, or on their last if they are shorter."""
        if self.months:
            months = months_of(times) + np.asarray(n_steps * self.months).astype(np.int64)
            last_days = month_starts(months + 1) - DAY
            return np.minimum(month_starts(months) + (day - 1) * DAY, last_days) + times % DAY
        if self.seconds == BUSINESS_DAY:
            weeks, days = np.divmod(np.round(self.positions(times - times % DAY)) + n_steps, 5)
            return FIRST_MONDAY + (7 * weeks + days) * DAY + times % DAY
        return times + n_steps * self.seconds


def check_step_unit(step: Any, times: Floats | None) -> None:
    """Refuse a step such as `1m` for times so far apart that months were meant."""
    if times is not None and str(step).strip().endswith("m"):
        Duration.of(step).check_unit(times, "step")


@inlined
def calendar_step(gap: float) -> float:
    """The gap or, if it is about a number of months, just that."""
    n = math.floor(gap / MONTH + 0.5)
    return n * MONTH if n and abs(gap - n * MONTH) < 2 * DAY else gap


@inlined
def steps_between(start: float, stop: float, step: float) -> float:
    """With a step of months, any two dates in one month are the same time."""
    if step == BUSINESS_DAY:
        weekends = (stop - FIRST_MONDAY) // WEEK - (start - FIRST_MONDAY) // WEEK
        return (stop - start) / DAY - 2 * weekends
    n = step / MONTH + 1e-9
    if n >= 1 and n % 1 < 2e-9 and start % DAY == stop % DAY:
        return (month_and_day(stop)[0] - month_and_day(start)[0]) / math.floor(n)
    return (stop - start) / step


@inlined
def month_and_day(time: float) -> tuple[float, float]:
    """The number of the month since year 0, and the days that have passed in it."""
    days = time // DAY + 719_468  # Since the first of March of the year 0.
    centuries = (4 * days + 3) // 146_097
    days = (4 * days + 3) % 146_097 // 4
    years = (4 * days + 3) // 1461
    days = (4 * days + 3) % 1461 // 4
    months = (5 * days + 2) // 153
    days = (5 * days + 2) % 153 // 5
    return 1200 * centuries + 12 * years + months + 2, days


@inlined
def seasons_of(step: float) -> tuple[float, float]:
    """The short season and the long one, in seconds. Where no cycle fits, the step stands in."""
    if step < 300:
        return HOUR, DAY
    if 0.9 * step <= DAY:
        return DAY, WEEK
    if step == BUSINESS_DAY:
        return step, WEEK
    if 0.9 * step <= WEEK:
        return WEEK, YEAR
    return step, YEAR if 0.9 * step <= YEAR else step
