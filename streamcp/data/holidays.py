"""Which holiday a day is, or lies near: a country's, or one of the user's own dates."""

import datetime as dt
from collections.abc import Iterable, Mapping
from functools import lru_cache
from typing import Any

import narwhals as nw
import numpy as np

from streamcp._numerics.arrays import Floats
from streamcp.data.roles import nearest_name
from streamcp.data.times import DAY, is_step, read_time

UNNAMED = "holiday"
MAX_YEARS = 200  # Only the latest so many of a batch have holidays.

Source = str | dict[int, str]  # A country's code, or names under their days since 1970.


def holiday_sources(holidays: Any) -> list[Source]:
    """From the argument `holidays`, in any of its forms, to plain values."""
    if holidays is None:
        return []
    if isinstance(holidays, str) and not holidays[:1].isdigit():
        return [_country(holidays)]
    if isinstance(getattr(holidays, "country", None), str) and isinstance(holidays, Mapping):
        # An object of the holidays package has only the years that it has been asked about.
        calendar: Any = holidays
        return [_country("-".join(filter(None, [calendar.country, calendar.subdiv])))]
    if isinstance(
        frame := nw.from_native(holidays, eager_only=True, pass_through=True), nw.DataFrame
    ):
        holidays = [row[:2] if len(row) > 1 else row[0] for row in frame.rows()]
    elif isinstance(holidays, Mapping):
        holidays = list(holidays.items())
    elif isinstance(holidays, tuple) and all(str(part).isalpha() for part in holidays):
        return [_country("-".join(holidays))]
    sources: list[Source] = []
    named: dict[int, str] = {}
    for item in holidays if _is_many(holidays) else [holidays]:
        if isinstance(item, Mapping) or (isinstance(item, str) and not item[:1].isdigit()):
            sources += holiday_sources(item)
        else:
            named |= _named(item)
    return [*sources, named] if named else sources


def holidays_between(sources: list[Source], first: float, last: float) -> tuple[Floats, list[str]]:
    """The days, in order, and their names. Of two on one day, the later source's counts."""
    years = (np.array([first, last]).astype("M8[D]").astype("M8[Y]").astype(int) + 1970).clip(
        1, 9998
    )
    named: dict[int, str] = {}
    for source in sources:
        if isinstance(source, dict):
            named |= source
        else:
            for year in range(years[0], years[1] + 1)[-MAX_YEARS:]:
                named |= _public_holidays(source, year)
    days = sorted(named)
    return np.array(days, np.float64), [named[day] for day in days]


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


def _country(name: str) -> str:
    """As the holidays package spells it, with any subdivision after a hyphen."""
    import holidays

    from_name = {
        word.casefold(): entry[1]
        for entry in holidays.registry.COUNTRIES.values()
        for word in entry
    }
    country, _, part = name.replace("_", "-").replace("/", "-").partition("-")
    if (code := from_name.get(country.replace(" ", "").casefold())) is None:
        nearest = nearest_name(country.replace(" ", ""), from_name, cutoff=0.0)
        titles = {entry[1]: entry[0] for entry in holidays.registry.COUNTRIES.values()}
        code = from_name[str(nearest)]
        raise ValueError(
            f"holidays: there is no country {country!r:.60}. The nearest is {code!r} "
            f"({titles[code]})"
        )
    calendar = holidays.country_holidays(code)
    parts = {own: own for own in calendar.subdivisions} | calendar.subdivisions_aliases
    known = {spelling.casefold(): own for spelling, own in parts.items()}
    if part and part.casefold() not in known:
        nearest = nearest_name(part, parts, cutoff=0.0)
        hint = "It has none" if nearest is None else f"The nearest is {nearest!r}"
        raise ValueError(f"holidays: {code} has no subdivision {part!r:.60}. {hint}")
    return f"{code}-{known[part.casefold()]}" if part else code


@lru_cache(4096)
def _public_holidays(place: str, year: int) -> dict[int, str]:
    """Their names are in the country's own language, whatever that of this machine is."""
    import holidays

    country, _, part = place.partition("-")
    language = holidays.country_holidays(country).default_language
    calendar = holidays.country_holidays(country, part or None, years=year, language=language)
    return {(day - dt.date(1970, 1, 1)).days: calendar.get_list(day)[0] for day in calendar}
