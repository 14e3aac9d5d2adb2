"""The cycles in which a fault may come back: those of the calendar, or of the rounds' numbers."""

import math

import numpy as np

from streamcp._numerics.compiling import inlined
from streamcp.data.steps import month_and_day
from streamcp.data.times import DAY, FIRST_MONDAY, HOUR

LENGTHS = 7, 12, 24, 31
NAMES = "weekday", "month", "hour", "day of the month"
_WEEKDAYS = "Monday Tuesday Wednesday Thursday Friday Saturday Sunday"
_MONTHS = "January February March April May June July August September October November December"


@inlined
def phases(time: float, is_dated: bool) -> tuple[float, float, float, float]:
    """Where the time stands in each cycle, from 0. A number has no day of the month."""
    if is_dated:
        month, day = month_and_day(time)
        return (time - FIRST_MONDAY) // DAY % 7, month % 12, time // HOUR % 24, day
    step = np.floor(time)
    return step % 7, step % 12, step % 24, math.nan


@inlined
def standardised(phase: float, length: int) -> float:
    return (phase - (length - 1) / 2) * math.sqrt(12) / length


def phase_name(cycle: int, phase: float) -> str | float:
    """A phase of the calendar as people know it."""
    if cycle < 2:
        return (_WEEKDAYS, _MONTHS)[cycle].split()[int(phase)]
    return phase + (NAMES[cycle] == "day of the month")
