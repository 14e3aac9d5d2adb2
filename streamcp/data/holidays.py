"""Which holidays fall on which days: those of a country or a market, and a user's own dates."""

from collections.abc import Iterable, Mapping
from typing import Any

import narwhals as nw
import numpy as np

from streamcp.data.calendar_objects import calendar_sources
from streamcp.data.places import place_code
from streamcp.data.public_holidays import Holiday, described, place_and_options, public_calendar
from streamcp.data.times import DAY, is_step, read_time

UNNAMED = "holiday"

Source = str | dict[int, str]  # A public calendar as text, or names under their days since 1970.


def holiday_sources(holidays: Any) -> list[Source]:
    """From the argument `holidays`, in any of its forms, to plain values."""
    if holidays is None:
        return []
    if isinstance(holidays, str) and not holidays[:1].isdigit():
        place, options = place_and_options(holidays)
        return [described(place_code(place), options)]
    if isinstance(holidays, Mapping) and _is_calendar(holidays):
        return calendar_sources(holidays)
    if isinstance(
        frame := nw.from_native(holidays, eager_only=True, pass_through=True), nw.DataFrame
    ):
        holidays = [row[:2] if len(row) > 1 else row[0] for row in frame.rows()]
    elif isinstance(holidays, Mapping):
        holidays = list(holidays.items())
    elif isinstance(holidays, tuple) and all(str(part).isalpha() for part in holidays):
        return [place_code("-".join(holidays))]
    sources: list[Source] = []
    named: dict[int, str] = {}
    for item in holidays if _is_many(holidays) else [holidays]:
        if isinstance(item, Mapping) or (isinstance(item, str) and not item[:1].isdigit()):
            sources += holiday_sources(item)
        else:
            named |= _named(item)
    return [*sources, named] if named else sources


def holidays_between(sources: list[Source], first: float, last: float) -> list[Holiday]:
    """Every holiday from the first day to the last, by day and then by source.

    >>> for holiday in holidays_between(["US"], 21176, 21177):
    ...     print(holiday.identity, holiday.is_in_lieu, holiday.name)
    US 2024-12-25 True Christmas Day (observed)
    US 2024-12-25 False Christmas Day
    """
    years = np.array([first, last]).astype("M8[D]").astype("M8[Y]").astype(int) + 1970
    first_year, last_year = years.clip(1, 9998).tolist()
    found: list[Holiday] = []
    for source in sources:
        if isinstance(source, dict):
            days = (day for day in source if first <= day <= last)
            found += [Holiday(day, source[day], source[day]) for day in days]
        else:
            for year in range(first_year, last_year + 1):
                in_year = public_calendar(source).in_year(year)
                found += [holiday for holiday in in_year if first <= holiday.day <= last]
    return sorted(found, key=lambda holiday: holiday.day)


def _is_calendar(value: Any) -> bool:
    from holidays import HolidayBase

    return isinstance(value, HolidayBase)


def _is_many(value: Any) -> bool:
    return isinstance(value, Iterable) and not isinstance(value, str)


def _named(item: Any) -> dict[int, str]:
    """From a date; or from a name and one date or several, in either order."""
    first, second = item if isinstance(item, tuple | list) and len(item) == 2 else (item, UNNAMED)
    for dates, name in ((first, second), (second, first)):
        days = list(map(_day, dates if _is_many(dates) else [dates]))
        if isinstance(name, str) and None not in days:
            return {day: name for day in days if day is not None}
    raise ValueError(
        f'holidays takes a country such as "US", or dates with their names, not {item!r:.60}'
    )


def _day(value: Any) -> int | None:
    try:
        return None if is_step(value) else int(read_time(value)[0] // DAY)
    except ValueError:
        return None
