"""What the number after a year counts: its months, quarters, weeks or days, or the next year."""

import datetime as dt
import re
from collections.abc import Iterable
from typing import Literal

Period = Literal["month", "quarter", "week", "day", "year"]

_NAMES: dict[Period, str] = {
    "month": r"m|mm|mo|mon|mn?th|months?|monat|mois|m[eê]s|mese|maand|m[aå]n[ae]d|月",
    "quarter": r"q|qr?tr|quarters?|quartal|trimestre|kwartaal|kvartal",
    "week": r"w|ww|wk|woy|(iso|work|epi)?weeks?|kw|woche|semaine|semana|settimana|uke|uge|vecka",
    "day": r"doy|[jy]day|days?",
}
_YEAR_NAME = re.compile(r"year|fiscal|season|(?<![a-z])(fy|yr)(?![a-z])")
_YEAR_AFFIX = re.compile(r"^(fiscal|calendar|cal|iso)?(year|yr|yyyy|jahr)?|(year|yr|yyyy|jahr)$")
_YEAR = r"(?P<year>(?:1[5-9]|2[01])\d\d)"
_NUMBER_AFTER = re.compile(_YEAR + r"[-/ ]?(?P<number>\d\d?)")
_NUMBER_BEFORE = re.compile(r"(?P<number>\d\d?)[-/.]" + _YEAR)
_IN_A_YEAR: dict[int, Period] = {
    4: "quarter",
    12: "month",
    52: "week",
    53: "week",
    365: "day",
    366: "day",
}


def period_named(name: str) -> Period | None:
    """The one that a column's name says, as in `Qtr`, `order_month`, `WeekOfYear` or `yearweek`."""
    spaced = re.sub("(?<=[a-z])(?=[A-Z])|(?i:(?=ofyear|number))", " ", name)
    words = re.findall(r"[^\W\d_]+", spaced.casefold())
    words += [_YEAR_AFFIX.sub("", word) for word in words]
    said = [p for p, names in _NAMES.items() if any(re.fullmatch(names, word) for word in words)]
    return said[0] if len(said) == 1 else None


def period_shown(pairs: Iterable[tuple[str, ...]]) -> Period | None:
    """The one of which a year has as many as the greatest number, in pairs of year and number."""
    numbered = {(year, int(n)) for year, n in pairs if re.fullmatch(r"\d{1,3}", n)}
    greatest = max((n for _, n in numbered), default=0)
    # The first four of one year may be any kind.
    is_too_few = greatest == 4 and len({year for year, _ in numbered}) == 1
    return None if is_too_few else _IN_A_YEAR.get(greatest)


def year_and_number(text: str, column: str) -> tuple[str, str] | None:
    """Those of one cell such as `2030-05`, `203005` or `5/2030`, which does not say what it counts.

    Five digits are a spreadsheet's date, unless the column is named for a part of the year.
    """
    match = _NUMBER_AFTER.fullmatch(text) or _NUMBER_BEFORE.fullmatch(text)
    if not match or (len(text) == 5 and period_named(column) in (None, "day")):
        return None
    return match["year"], match["number"]


def spans_two_years(text: str) -> bool:
    """Whether it may be a fiscal year or a season, such as `2011-12` or `201112`."""
    match = re.fullmatch(r"(\d{4})[-/]?(\d\d)", text)
    return bool(match and (int(match[1]) + 1) % 100 == int(match[2]))


def period_of_cells(texts: set[str], column: str) -> Period:
    """What the numbers count in all the cells of a column that have a year and a number."""
    pairs = [pair for text in texts if (pair := year_and_number(text, column))]
    numbers = {number for _, number in pairs}
    named = period_named(column)
    if named == "quarter" and _are_months_of_quarters(texts, numbers):
        return "month"
    if named and named != "day":
        return named
    may_be_a_month = len(texts) == 1 and int(min(numbers)) <= 12
    if all(map(spans_two_years, texts)) and (
        _YEAR_NAME.search(column.casefold()) or not may_be_a_month
    ):
        return "year"
    shown = period_shown(pairs)
    if shown == "week" or (shown == "quarter" and numbers == {"1", "2", "3", "4"}):
        return shown
    return "month"


def _are_months_of_quarters(texts: set[str], numbers: set[str]) -> bool:
    """A quarter is often dated by its first or its last month, as in `2030-04`."""
    is_iso = all(re.fullmatch(r"\d{4}-\d\d", text) for text in texts)
    return max(map(int, numbers)) > 4 or (is_iso and "02" not in numbers)


def spelled_period(year: str, number: str, period: Period) -> str:
    """In a form that says what it is.

    >>> [spelled_period("2030", "2", period) for period in ("quarter", "week", "day")]
    ['2030-Q2', '2030-W2', '2030-01-02']
    """
    if period == "year":
        return year if spans_two_years(f"{year}-{number}") else ""
    if period != "day":
        return f"{year}-{period[0].upper()}{int(number)}"
    first = dt.date(min(max(int(year), 2), 9000), 1, 1)
    day = first + dt.timedelta(int(number) - 1)
    return str(day) if day.year == int(year) else ""
