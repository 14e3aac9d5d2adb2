"""What the number after a year counts: its months, quarters, weeks or days."""

import datetime as dt
import re
from collections.abc import Iterable
from typing import Literal

Period = Literal["month", "quarter", "week", "day"]

_NAMES: dict[Period, str] = {
    "month": r"m|mm|mo|mon|mn?th|months?|monat|mois|m[eê]s|mese|maand|m[aå]n[ae]d|月",
    "quarter": r"q|qr?tr|quarters?|quartal|trimestre|kwartaal|kvartal",
    "week": r"w|ww|wk|woy|(iso|work)?weeks?|kw|woche|semaine|semana|settimana|uke|uge|vecka",
    "day": r"doy|[jy]day|days?",
}
_IN_A_YEAR: dict[int, Period] = {
    4: "quarter",
    12: "month",
    52: "week",
    53: "week",
    365: "day",
    366: "day",
}


def period_named(name: str) -> Period | None:
    """The one that a column's name says, as in `Qtr`, `order_month` or `WeekOfYear`."""
    spaced = re.sub("(?<=[a-z])(?=[A-Z])|(?i:(?=ofyear|number))", " ", name)
    words = re.findall(r"[^\W\d_]+", spaced.casefold())
    said = [p for p, names in _NAMES.items() if any(re.fullmatch(names, word) for word in words)]
    return said[0] if len(said) == 1 else None


def period_shown(pairs: Iterable[tuple[str, ...]]) -> Period | None:
    """The one of which a year has as many as the greatest number, in pairs of year and number."""
    numbered = {(year, int(n)) for year, n in pairs if re.fullmatch(r"\d{1,3}", n)}
    greatest = max((n for _, n in numbered), default=0)
    # The first four of one year may be any kind.
    is_too_few = greatest == 4 and len({year for year, _ in numbered}) == 1
    return None if is_too_few else _IN_A_YEAR.get(greatest)


def spelled_period(year: str, number: str, period: Period) -> str:
    """In a form that says what it is.

    >>> [spelled_period("2030", "2", period) for period in ("quarter", "week", "day")]
    ['2030-Q2', '2030-W2', '2030-01-02']
    """
    if period != "day":
        return f"{year}-{period[0].upper()}{int(number)}"
    first = dt.date(min(max(int(year), 2), 9000), 1, 1)
    day = first + dt.timedelta(int(number) - 1)
    return str(day) if day.year == int(year) else ""
