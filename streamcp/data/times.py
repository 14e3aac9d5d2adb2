"""Moments as the seconds on a wall clock since 1970, and durations such as `2d`."""

import datetime as dt
import math
import re
from numbers import Real
from typing import Any, NamedTuple

import numpy as np

from streamcp._numerics.arrays import Floats, Integers
from streamcp._text import warn_caller
from streamcp.data.cells import EPOCH, is_missing, is_pandas

HOUR, DAY, WEEK, YEAR = 3600.0, 86_400.0, 604_800.0, 365.2425 * 86_400
FIRST_MONDAY = 4 * DAY
MAX_STEP = 100_000
MAX_YEARS = 10_000

# Numbers that stand for moments: the seconds in their unit, their value as 1970 began, their range.
NUMBER_UNITS = {
    "ordinal": (DAY, EPOCH.toordinal(), (657_072, 803_169)),  # From the year 1800 to 2200.
    "s": (1.0, 0, (1e8, 1e10)),
    "ms": (1e-3, 0, (1e12, 1e13)),
}

_SECONDS = {"s sec second": 1, "m min minute": 60, "h hr hour": HOUR, "d day": DAY, "w week": WEEK}
_MONTHS = {"mo month": 1, "q quarter": 3, "y year": 12}


def read_time(value: Any) -> tuple[float, float]:
    """What a clock showed in the value's own zone, and how far that zone is ahead of UTC.

    Both are in seconds, and the second is NaN for a value without a zone. The wall clock is the one
    that counts for forecasts, since habits follow it across a clock change. A whole number of
    steps stands for so many days.

    >>> read_time("1970-01-02T01:00+09:00"), read_time(dt.datetime(1970, 1, 2, 1))
    ((90000.0, 32400.0), (90000.0, nan))
    """
    if type(value) is dt.datetime and value.tzinfo is None:
        return (value - EPOCH).total_seconds(), math.nan
    if is_step(value):
        return float(value) * DAY, math.nan
    if unit := number_unit(value):
        return (float(value) - NUMBER_UNITS[unit][1]) * NUMBER_UNITS[unit][0], math.nan
    moment = value.start_time if is_pandas(value, "Period") else value
    if isinstance(moment, np.datetime64):
        moment = moment.astype("M8[us]").item()
    elif isinstance(moment, str):
        text = moment.strip()
        if period := re.fullmatch(r"(\d{4})(?:[- ]?[Qq]([1-4]))?", text):
            text = f"{period[1]}-{3 * int(period[2] or 1) - 2:02}"
        try:
            moment = dt.datetime.fromisoformat(re.sub(r"^\d{4}-\d\d$", r"\g<0>-01", text))
        except ValueError:
            moment = None
        if moment and not is_real_offset(moment):
            raise ValueError(
                f"{value!r:.60} ends in an offset from UTC that no place has: of a span of hours, "
                "give only the start"
            )
    if not isinstance(moment, dt.date) or is_missing(moment):
        raise ValueError(
            "a time is a date, a datetime, ISO text such as 2030-05-01T10:00, Unix time, a day's "
            f"ordinal, or a whole number of steps under {MAX_STEP:,}, not {value!r:.60}"
        )
    if not isinstance(moment, dt.datetime):
        moment = dt.datetime.combine(moment, dt.time())
    seconds = (dt.datetime.combine(moment.date(), moment.time()) - EPOCH).total_seconds()
    return seconds, math.nan if (offset := moment.utcoffset()) is None else offset.total_seconds()


def is_real_offset(moment: dt.datetime) -> bool:
    """Whether it has no zone, or one that lies between UTC-12 and UTC+14."""
    return -12 * HOUR <= (moment.utcoffset() or dt.timedelta()).total_seconds() <= 14 * HOUR


def is_step(value: Any) -> bool:
    """Whether it is a whole number that counts steps. A greater one is more likely a date."""
    is_number = isinstance(value, Real) and not isinstance(value, bool | np.timedelta64)
    return is_number and abs(value) < MAX_STEP and value % 1 == 0


def number_unit(value: Any) -> str | None:
    """Which of NUMBER_UNITS a number is in, if any. One such as 2030050110 may be a date's digits.

    >>> number_unit(736_389), number_unit(1_700_000_000), number_unit(2_030_050_110)
    ('ordinal', 's', None)
    """
    if not isinstance(value, Real) or isinstance(value, np.timedelta64):
        return None
    digits = r"(199|20[0-3])\d(0[1-9]|1[0-2])(0[1-9]|[12]\d|3[01])([01]\d|2[0-4])(\.0)?"
    for unit, (_, _, (least, greatest)) in NUMBER_UNITS.items():
        if least <= float(value) < greatest and not re.fullmatch(digits, str(value)):
            return unit
    return None


def as_datetime(seconds: float) -> dt.datetime:
    return EPOCH + dt.timedelta(seconds=seconds)


class Duration(NamedTuple):
    """A number of calendar months, or else of seconds.

    >>> Duration.of("36h"), Duration.of("1 month")
    (Duration(months=0, seconds=129600.0), Duration(months=1, seconds=0.0))
    """

    months: int = 0
    seconds: float = 0.0

    @classmethod
    def of(cls, value: Any) -> "Duration":
        if isinstance(value, np.timedelta64) and np.datetime_data(value.dtype)[0] in "YM":
            value = f"{value.astype('m8[M]').astype(np.int64)}mo"
        if isinstance(value, np.timedelta64):
            value = value.astype("m8[us]").item()
        if isinstance(value, dt.timedelta) and value.total_seconds() >= 0:
            return cls(0, value.total_seconds())
        match = re.fullmatch(r"(\d+(?:\.\d+)?)? *([A-Za-z]+)", str(value).strip())
        if match and match[2] not in ("M", "MS", "ms"):  # Libraries disagree on these.
            number = float(match[1] or 1)
            unit = match[2].lower()
            for names, size in (_SECONDS | _MONTHS).items():
                if unit in names.split() or (
                    len(unit) > 2 and unit[:-1] in names.split() and unit[-1] == "s"
                ):
                    if number * size > MAX_YEARS * (YEAR if names in _SECONDS else 12):
                        raise ValueError(
                            f"a duration is at most {MAX_YEARS:,} years, not {value!r:.60}"
                        )
                    if names in _SECONDS:
                        return (_BareMinutes if unit == "m" else cls)(0, number * size)
                    if number.is_integer():
                        return cls(int(number * size))
        raise ValueError(f"a duration is such as 15min, 6h, 2d, 1w or 1mo, not {value!r:.60}")

    def __str__(self) -> str:
        if self.months:
            return f"{self.months}mo"
        units = ("d", DAY), ("h", HOUR), ("min", 60.0)
        name, size = next((unit for unit in units if not self.seconds % unit[1]), ("s", 1.0))
        return f"{self.seconds / size:.15g}{name}"

    def check_unit(self, times: Floats, name: str, *, may_be_short: bool = False) -> None:
        """Refuse `12m`, which is minutes, for rows with times so far apart that months were meant.

        For a duration that may well be short beside daily rows, those only bring a warning.
        """
        if not isinstance(self, _BareMinutes) or len(distinct := np.unique(times)) < 2:
            return
        gap = np.diff(distinct).min() + HOUR
        n = f"{self.seconds / 60:g}"
        message = (
            f"{name} is {n}m, which means minutes, but the rows are days apart or more: "
            f"write {n}mo for months, or {n}min"
        )
        if gap >= (28 * DAY if may_be_short else DAY):
            raise ValueError(message)
        if gap >= DAY:
            warn_caller(message)

    def floor(self, moments: Floats) -> Floats:
        """The start of each moment's period. Weeks start on Monday."""
        if self.months:
            months = months_of(moments)
            return month_starts(months - months % self.months)
        origin = 0.0 if self.seconds % WEEK else FIRST_MONDAY
        return moments - (moments - origin) % self.seconds

    def after(self, moments: Floats) -> Floats:
        if not self.months:
            return moments + self.seconds
        months = months_of(moments)
        return moments - month_starts(months) + month_starts(months + self.months)


class _BareMinutes(Duration):
    """Minutes that were written as `m`, which some take for months."""

    __slots__ = ()


def months_of(moments: Floats) -> Integers:
    """The month of each moment, counted from January 1970."""
    return np.floor(moments).astype("M8[s]").astype("M8[M]").astype(np.int64)


def month_starts(months: Integers) -> Floats:
    """The first moment of each of those months."""
    return months.astype("M8[M]").astype("M8[s]").astype(np.float64)
