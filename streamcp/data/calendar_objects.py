"""An object of the holidays package as plain values, which mean the same calendar."""

import copy
import datetime as dt
from typing import Any

from streamcp.data.places import calendar_of, place_code
from streamcp.data.public_holidays import (
    EPOCH,
    bare_name,
    described,
    place_and_options,
    public_calendar,
)

LISTED_YEARS = range(1950, 2101)  # Of a user's own class, whose code cannot be saved.


def calendar_sources(calendar: Any) -> list[str | dict[int, str]]:
    """The object holds only the years that it was asked about, so its rules are described.

    The dates that a user has added to those years or removed from them are kept too.
    """
    descriptions = []
    named: dict[int, str] = {}
    for part in getattr(calendar, "holidays", [calendar]):  # A sum has its parts there.
        if type(part).__module__.startswith(("holidays.countries.", "holidays.financial.")):
            descriptions.append(_description(part))
        else:
            named |= _listed(part)
    held = _named_days(calendar)
    ruled = {
        holiday.day
        for description in descriptions
        for year in calendar.years | {date.year for date in calendar}
        for holiday in public_calendar(description).in_year(year)
    }
    removed = {
        day
        for day in (ruled | named.keys()) - held.keys()
        if (EPOCH + dt.timedelta(day)).year in calendar.years
    }
    if without := sorted(removed & ruled):
        parts = map(place_and_options, descriptions)
        descriptions = [
            described(place, options | {"without": without}) for place, options in parts
        ]
    added = {day: name for day, name in held.items() if day not in ruled}
    named = {day: name for day, name in (added | named).items() if day not in removed}
    return [*descriptions, named] if named else [*descriptions]


def _description(calendar: Any) -> str:
    code = getattr(calendar, "market", None) or calendar.country
    place = place_code(f"{code}-{calendar.subdiv}" if calendar.subdiv else code)
    usual = calendar_of(place)
    options = {}
    for name in ("observed", "categories", *calendar.get_supported_options()):
        # An option that leaves no attribute changes only the names.
        if (value := getattr(calendar, name, None)) != getattr(usual, name, None):
            options[name] = sorted(value) if isinstance(value, set) else value
    return described(place, options)


def _listed(calendar: Any) -> dict[int, str]:
    calendar = copy.deepcopy(calendar)
    for year in LISTED_YEARS:
        calendar.get(dt.date(year, 1, 1))  # It works out a year when it is asked about it.
    return _named_days(calendar)


def _named_days(calendar: Any) -> dict[int, str]:
    return {
        (date - EPOCH).days: bare_name(calendar.get_list(date)[0], calendar)
        for date in sorted(calendar)
    }
