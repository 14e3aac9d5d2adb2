"""Dates and times as people and programs write them. Day and month are never guessed."""

import datetime as dt
import re
from collections.abc import Iterator, Sequence
from contextlib import suppress
from functools import lru_cache
from typing import Literal

from streamcp.data.cells import EPOCH
from streamcp.data.spans import MONTH_NAMES
from streamcp.data.times import is_real_offset

DateOrder = Literal["dmy", "mdy", "ymd"]
Dash = Literal["span", "offset"]
Readings = dict[DateOrder | None, dt.datetime]

MAX_LENGTH = 200
FIRST_BARE_YEAR, LAST_YEAR = 1500, 2200

_EXCEL_EPOCH = dt.datetime(1899, 12, 30)
_CLOCK = r"(\d\d?)(?:[:.h](\d\d)(?:[:.](\d\d(?:[.,]\d+)?))?)? ?(?:([ap])\.?m\.?)?"
_ZONE = r" ?(z|utc|gmt|(?:utc|gmt)?[+-]\d\d(?::?\d\d)?)?"
_TIME = re.compile(_CLOCK + _ZONE)
_HOUR = r"\d+(?:[:.h]\d\d){0,2}(?: ?[ap]\.?m\.?)?"
_SPAN = re.compile(rf"({_HOUR})(-| - | ?[–—] ?| to )({_HOUR})")
_TO = re.compile(" - | ?[–—] ?| to |/")
_NUMERIC = re.compile(r"(\d{1,4})([-/.]) ?(\d\d?)\2 ?(\d{4}|\d\d?)\.?|(\d{8})")
_NAMED = re.compile(
    r"(?:(?P<d1>\d\d?)(?:st|nd|rd|th|\.)?[- /]?)?(?P<m>[a-z]{3,9})\.?[- /]?"
    r"(?(d1)|(?:(?P<d2>\d\d?)(?:st|nd|rd|th)?(?:, ?|[- /]))?)(?P<y>\d{4}|\d\d(?![\d:]))"
)
_PERIOD = re.compile(
    r"(?P<year>\d{4})(?:[-/ ]?(?P<unit>[qwm])|[-/]|(?=\d\d$))(?P<number>\d\d?)",
)
_YEAR_LAST = re.compile(r"(?P<unit>[qw])?(?P<number>\d\d?)(?(unit)[-/ ]|[-/.])(?P<year>\d{4})")
_WEEKDAY = re.compile(r"^(mon|tue|wed|thu|fri|sat|sun)[a-z]*\.?,? ")


@lru_cache(8192)  # The rows of many series share their times.
def read_moment(cells: tuple[str, ...], dash: Dash = "offset") -> Readings:
    """What the cells may mean: under None if it is certain, or else under each order that fits.

    They are a time; a date and an hour; or a year, a month, and maybe a day and an hour. A period
    or a slot is read as its start. `dash` says how to take the one in `04:00-05:00`.

    >>> [str(moment) for moment in read_moment(("1/2/2030", "24")).values()]
    ['2030-02-02 00:00:00', '2030-01-03 00:00:00']
    """
    if len(cells) > 2 or re.fullmatch(r"\d{4}", cells[0]):
        cells = ("-".join(cells[:3]), *cells[3:])
    text = cells[0].lower()
    if len(text) > MAX_LENGTH:
        return {}
    readings = _whole(text, dash) or _start_of_slot(text, dash)
    if len(cells) == 1:
        return readings
    try:
        return {order: _at(day, cells[1].lower(), dash) for order, day in readings.items()}
    except (ValueError, OverflowError):
        return {}


@lru_cache(8192)
def has_short_year(cells: tuple[str, ...]) -> bool:
    """Whether a moment's year has two digits, so that the century of its reading is in doubt."""
    text = _WEEKDAY.sub("", "-".join(cells[:3] if len(cells) > 2 else cells[:1]).lower())
    if date := _NUMERIC.match(text):
        return date[5] is None and len(date[1]) <= 2 and len(date[4]) == 2
    return bool((date := _NAMED.match(text)) and len(date["y"]) == 2)


def why_unread(text: str) -> str:
    """What to say after the text, if it is no moment."""
    text = text[:MAX_LENGTH].lower()
    if _TIME.fullmatch(text) and ":" in text:
        return "has no date: name the date's column too, as in --time date,hour"
    if not re.search(r"\d{4}", text) and (
        any(map(_month, re.findall("[a-z]{3,}", text)))
        or re.match(r"\d\d?([-/]\d\d?( |$)|\.\d\d?[. ])", text)
    ):
        return (
            "has no year, or none that can be told from a day: write the year in full or, for a "
            "form such as Jan-30, use --time-format %b-%y"
        )
    return (
        "is not a time such as 2030-05-01 10:00: correct it, or give its form with --time-format, "
        "in strptime's codes"
    )


def _start_of_slot(text: str, dash: Dash) -> Readings:
    """That of two moments in one form, as in `13.05.2030 00:00 - 13.05.2030 01:00`."""
    for to in _TO.finditer(text):
        halves = text[: to.start()], text[to.end() :]
        if len({len(re.findall(r"\d+", half)) for half in halves}) > 1:
            continue
        starts, ends = (_whole(half, dash) for half in halves)
        if both := {order: start for order, start in starts.items() if order in ends}:
            return both
    return {}


def _whole(text: str, dash: Dash) -> Readings:
    try:
        return _readings(text, dash)
    except (ValueError, OverflowError):
        return {}


def _readings(text: str, dash: Dash) -> Readings:
    if re.fullmatch(r"[\d.]+", text) and (moment := _counted(text)):
        return {None: moment}
    is_iso = re.match(r"\d{4}-(\d\d-\d\d($|[t ]\d\d(?!\.))|w\d\d)|(19|20)\d{6}t", text)
    if is_iso and not _span(text[11:], dash):
        with suppress(ValueError):
            return {None: _in_real_zone(dt.datetime.fromisoformat(text.upper()), text[11:])}
    if re.fullmatch(r"\d{4}", text):
        is_year = FIRST_BARE_YEAR <= int(text) <= LAST_YEAR
        return {None: dt.datetime(int(text), 1, 1)} if is_year else {}
    if (named := re.match(r"(\d{4})[-/ ]([a-z]{3,9})\.?", text)) and _month(named[2]):
        text = f"{named[1]}-{_month(named[2])}{text[named.end() :]}"
    if period := _PERIOD.fullmatch(text) or _YEAR_LAST.fullmatch(text):
        return {None: _start_of_period(period)}
    text = _WEEKDAY.sub("", text)
    date = _NUMERIC.match(text) or _NAMED.match(text)
    if date is None:
        return {}
    days = dict(_numeric_days(date) if date.re is _NUMERIC else _named_days(date))
    clock = re.sub(r"^[t ,_:]*(at |- )?", "", text[date.end() :])
    return {order: _at(day, clock, dash) if clock else day for order, day in days.items()}


def _start_of_period(period: re.Match[str]) -> dt.datetime:
    year = int(period["year"])
    number = int(period["number"])
    # 190105 may as well be the fifth of January 2019, and 120105 any of three days.
    may_be_day = period[0].isdecimal() and year < 1950 and (1 <= year % 100 <= 12 or year < 1300)
    if may_be_day or not 1000 <= year <= LAST_YEAR:
        raise ValueError(period[0])
    if period["unit"] == "w":
        return dt.datetime.fromisocalendar(year, number, 1)
    return dt.datetime(year, 3 * number - 2 if period["unit"] == "q" else number, 1)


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
        first = digits[:4]
        second = digits[4:6]
        third = digits[6:]
    elif digits:
        first = digits[:2]
        second = digits[2:4]
        third = digits[4:]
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
    if (month := _month(date["m"])) and (day or len(date["y"]) == 4):  # `May 12` has no year.
        yield None, _day(date["y"], str(month), day or "1")


def _month(word: str) -> int | None:
    """The number of the month whose name starts so."""
    return next((n for n, name in enumerate(MONTH_NAMES, 1) if name.startswith(word)), None)


def _day(year: str, month: str, day: str) -> dt.datetime:
    if len(year) not in (2, 4):
        raise ValueError(year)
    century = 0 if len(year) == 4 else 2000 if year < "69" else 1900
    return dt.datetime(century + int(year), int(month), int(day))


def _at(day: dt.datetime, clock: str, dash: Dash) -> dt.datetime:
    """The day at this time, or at the start of this span."""
    clock = re.sub(r"^kl\.? ?", "", clock)
    if not (span := _span(clock, dash)):
        return _in_real_zone(_at_time(day, clock), clock)
    start = _at_time(day, span[1])
    end = _at_time(day, span[3])
    # Nobody means the 17 hours from noon to five by `12:00-05:00`.
    if span[2] == "-" and (end - start).seconds > 12 * 3600 and 0 < end.hour <= 12:
        raise ValueError(clock)
    return start


def _span(clock: str, dash: Dash) -> re.Match[str] | None:
    """The two ends of a span are written alike, as a time and its offset often are not."""
    span = _SPAN.fullmatch(clock)
    if span is None or (span[2], dash) == ("-", "offset"):
        return None
    shapes = {(len(re.findall(r"\d\d?", end)), "m" in end) for end in (span[1], span[3])}
    return span if len(shapes) == 1 else None


def _in_real_zone(moment: dt.datetime, clock: str) -> dt.datetime:
    """Refuse an offset that no place has, and the end of a day's last span, as in `23-00`."""
    if not is_real_offset(moment) or re.fullmatch(r"2[23](-00|:\d\d-00:00)", clock):
        raise ValueError(clock)
    return moment


def _at_time(day: dt.datetime, clock: str) -> dt.datetime:
    """Hour 24 is the midnight that ends the day."""
    if re.fullmatch(r"\d{3,6}", clock):
        clock = ":".join(re.findall("..", clock.zfill(4 if len(clock) < 5 else 6)))
    time = _TIME.fullmatch(clock.removesuffix(".0") if ":" not in clock else clock)
    if time is None:
        raise ValueError(clock)
    hour = int(time[1])
    minute = int(time[2] or 0)
    second = float((time[3] or "0").replace(",", "."))
    if hour > (12 if time[4] else 24) or minute > 59 or second >= 61:
        raise ValueError(clock)
    if time[4]:
        hour = hour % 12 + 12 * (time[4] == "p")
    moment = day + dt.timedelta(hours=hour, minutes=minute, seconds=second)
    if not time[5]:
        return moment
    offset = re.sub("utc|gmt|z", "", time[5]) or "+00"
    return moment.replace(tzinfo=dt.time.fromisoformat(f"00:00{offset}").tzinfo)
