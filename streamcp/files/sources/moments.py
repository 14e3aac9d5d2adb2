"""Dates and times as people and programs write them. Day and month are never guessed."""

import datetime as dt
import re
from collections.abc import Iterator, Sequence
from contextlib import suppress
from functools import lru_cache
from typing import Literal

from streamcp.data.cells import EPOCH

DateOrder = Literal["dmy", "mdy", "ymd"]
Readings = dict[DateOrder | None, dt.datetime]

_EXCEL_EPOCH = dt.datetime(1899, 12, 30)
_MONTHS = "january february march april may june july august september october november december"
_CLOCK = r"(\d\d?)(?:[:.h](\d\d)(?:[:.](\d\d(?:[.,]\d+)?))?)? ?(?:([ap])\.?m\.?)?"
_ZONE = r" ?(z|utc|gmt|(?:utc|gmt)?[+-]\d\d(?::?\d\d)?)?"
_TIME = re.compile(_CLOCK + _ZONE)
_NUMERIC = re.compile(r"(\d{1,4})([-/.]) ?(\d\d?)\2 ?(\d{4}|\d\d?)\.?|(\d{8})")
_NAMED = re.compile(
    r"(?:(?P<d1>\d\d?)(?:st|nd|rd|th|\.)?[- /]?)?(?P<m>[a-z]{3,9})\.?[- /]?"
    r"(?(d1)|(?:(?P<d2>\d\d?)(?:st|nd|rd|th)?(?:, ?|[- /]))?)(?P<y>\d{4}|\d\d(?![\d:]))"
)
_PERIOD = re.compile(r"(\d{4})(?:[-/ ]?q([1-4])|[-/m](\d\d?)|(\d\d))?|(\d\d?)[-/.](\d{4})")
_WEEKDAY = re.compile(r"^(mon|tue|wed|thu|fri|sat|sun)[a-z]*\.?,? ")


@lru_cache(4096)  # The rows of many series share their times.
def read_moment(cells: tuple[str, ...]) -> Readings:
    """What the cells may mean: under None if it is certain, or else under each order that fits.

    They are a time; a date and an hour; or a year, a month, and maybe a day and an hour.

    >>> [str(moment) for moment in read_moment(("1/2/2030", "24")).values()]
    ['2030-02-02 00:00:00', '2030-01-03 00:00:00']
    """
    if len(cells) > 2 or re.fullmatch(r"\d{4}", cells[0]):
        cells = ("-".join(cells[:3]), *cells[3:])
    try:
        readings = _readings(cells[0].lower())
        if len(cells) == 2:
            return {order: _at(day, cells[1].lower()) for order, day in readings.items()}
    except (ValueError, OverflowError):
        return {}
    return readings


def _readings(text: str) -> Readings:
    if re.fullmatch(r"[\d.]+", text) and (moment := _counted(text)):
        return {None: moment}
    if re.match(r"\d{4}-(\d\d-\d\d($|[t ]\d\d(?!\.))|w\d\d)|(19|20)\d{6}t", text):
        with suppress(ValueError):
            return {None: dt.datetime.fromisoformat(text.upper())}
    if period := _PERIOD.fullmatch(text):
        year, quarter, *months, late_year = period.groups()
        month = 3 * int(quarter) - 2 if quarter else int(next(filter(None, months), 1))
        is_year = (
            (1950 if text.isdecimal() and any(months) else 1800) <= int(year or late_year) <= 2200
        )
        return {None: dt.datetime(int(year or late_year), month, 1)} if is_year else {}
    text = _WEEKDAY.sub("", text)
    date = _NUMERIC.match(text) or _NAMED.match(text)
    if date is None:
        return {}
    days = dict(_numeric_days(date) if date.re is _NUMERIC else _named_days(date))
    clock = re.sub(r"^[t ,_:]*(at |- )?", "", text[date.end() :])
    return {order: _at(day, clock) if clock else day for order, day in days.items()}


def _counted(text: str) -> dt.datetime | None:
    """The time that a number means: a spreadsheet's days since 1900, or Unix time.

    Unix time may be in seconds, milliseconds, microseconds or nanoseconds.
    """
    whole = text.partition(".")[0]
    if text.count(".") > 1 or not whole:
        return None
    if len(whole) == 5:
        return _EXCEL_EPOCH + dt.timedelta(seconds=round(float(text) * 86_400))
    # Ten digits that start with 195 or more are a date and an hour, as in 2030050110.
    if len(whole) in (10, 13, 16, 19) and (
        whole[0] == "1" if len(whole) > 10 else "1" <= whole < "195"
    ):
        return EPOCH + dt.timedelta(seconds=float(text) / 10 ** (len(whole) - 10))
    return None


def _numeric_days(date: re.Match[str]) -> Iterator[tuple[DateOrder | None, dt.datetime]]:
    first, separator, second, third, digits = date.groups()
    if digits and digits[:2] in ("19", "20") and digits[4:6] <= "12":
        first, second, third = digits[:4], digits[4:6], digits[6:]
    elif digits:
        first, second, third = digits[:2], digits[2:4], digits[4:]
    if len(first) == 4:
        yield None, _day(first, second, third)
        return
    orders: dict[DateOrder, Sequence[str]] = {
        "dmy": (third, second, first),
        "mdy": (third, first, second),
    }
    if len(first) == len(third) == 2 and separator == "-":
        orders["ymd"] = first, second, third
    for order, parts in orders.items():
        with suppress(ValueError):
            yield order, _day(*parts)


def _named_days(date: re.Match[str]) -> Iterator[tuple[None, dt.datetime]]:
    day = date["d1"] or date["d2"]
    for month, name in enumerate(_MONTHS.split(), start=1):
        if name.startswith(date["m"]) and (day or len(date["y"]) == 4):  # `May 12` has no year.
            yield None, _day(date["y"], str(month), day or "1")


def _day(year: str, month: str, day: str) -> dt.datetime:
    if len(year) not in (2, 4):
        raise ValueError(year)
    century = 0 if len(year) == 4 else 2000 if year < "69" else 1900
    return dt.datetime(century + int(year), int(month), int(day))


def _at(day: dt.datetime, clock: str) -> dt.datetime:
    """The day at this time. Hour 24 is the midnight that ends it."""
    if re.fullmatch(r"\d{3,6}", clock):
        clock = ":".join(re.findall("..", clock.zfill(4 if len(clock) < 5 else 6)))
    time = _TIME.fullmatch(clock.removesuffix(".0") if ":" not in clock else clock)
    if time is None:
        raise ValueError(clock)
    hour, minute, second = (
        int(time[1]),
        int(time[2] or 0),
        float((time[3] or "0").replace(",", ".")),
    )
    if hour > (12 if time[4] else 24) or minute > 59 or second >= 61:
        raise ValueError(clock)
    if time[4]:
        hour = hour % 12 + 12 * (time[4] == "p")
    moment = day + dt.timedelta(hours=hour, minutes=minute, seconds=second)
    if not time[5]:
        return moment
    offset = re.sub("utc|gmt|z", "", time[5]) or "+00"
    return moment.replace(tzinfo=dt.time.fromisoformat(f"00:00{offset}").tzinfo)
