"""Dates in a table that is read without --time, and so in the order that its rows have."""

import math
import re
from collections.abc import Iterable

import numpy as np

from streamcp.data.row_order import is_newest_first
from streamcp.data.times import read_time
from streamcp.files.sources.cells import fold, looks_like_date, tidy
from streamcp.files.sources.columns import Columns
from streamcp.files.sources.columns.notation import MISSING
from streamcp.files.sources.moments import DateOrder, read_moment
from streamcp.files.sources.table import Record

_TIME_NAMES = ("date", "datetime", "day", "ds", "month", "period", "time", "timestamp", "year")
_DATE_IN_NAME = re.compile(r"(?i:\b(date|datetime|timestamp)\b)|[a-z]Date\b")
_ORDERS: tuple[DateOrder, ...] = ("dmy", "mdy", "ymd")


def is_date(name: str, text: str) -> bool:
    """A lone number may be anything, so it counts only in a column that is named like a time."""
    if looks_like_date(text):
        return True
    is_number = re.fullmatch(r"[-+\d.,]*", text) and not re.fullmatch(r"\d{4}-\d\d", text)
    is_named = fold(name) in _TIME_NAMES or _DATE_IN_NAME.search(name.replace("_", " "))
    return bool(not is_number or is_named) and bool(read_moment((text,)))


def refuse_dates(columns: Columns) -> None:
    """For a table that has been read as consecutive steps, which its dates could contradict."""
    for name in undeclared(columns):
        if is_date(name, columns.columns[name].first_text):
            raise _refusal(name, "holds dates")


def refuse_newest_first_in(sample: list[Record], names: Iterable[str]) -> None:
    """For a stream, whose rows may well have dates that are not their times."""
    for name in names:
        texts = [text for record in sample if (text := _text(record, name))]
        if not texts or not is_date(name, texts[0]):
            continue
        readings = list(map(_instants, texts))
        orders = [order for order in _ORDERS if all(order in read for read in readings if read)]
        courses = [np.array([read.get(order, math.nan) for read in readings]) for order in orders]
        if courses and all(map(is_newest_first, courses)):
            raise _refusal(name, "has its newest dates first")


class DateWatch:
    """Refuses a column of dates that runs backwards, or repeats a date more often than the lag.

    A date such as 01/02/2030 is in order if it is so by any order of day and month that still fits.
    """

    def __init__(self, names: Iterable[str], lag: int) -> None:
        self._lag = lag
        self._latest: dict[str, dict[DateOrder, float]] = {name: {} for name in names}
        self._n_repeats = dict.fromkeys(self._latest, 0)

    def see(self, record: Record) -> None:
        for name, latest in list(self._latest.items()):
            if not (text := _text(record, name)):
                continue
            if not latest and not is_date(name, text):
                del self._latest[name]
            elif instants := _instants(text):
                self._latest[name] = self._later(instants, latest, name, record.line)

    def _later(
        self, instants: dict[DateOrder, float], latest: dict[DateOrder, float], name: str, line: int
    ) -> dict[DateOrder, float]:
        if not latest:
            return instants
        later = {order: at for order, at in instants.items() if at >= latest.get(order, math.inf)}
        if not later:
            raise _refusal(name, f"has dates that run backwards at line {line}")
        is_repeat = all(at == latest[order] for order, at in later.items())
        self._n_repeats[name] = self._n_repeats[name] + 1 if is_repeat else 0
        if self._n_repeats[name] > self._lag:
            raise _refusal(name, f"repeats a date at line {line}")
        return later


def possible_times(first: Record, unused: list[str], features: list[str]) -> list[str]:
    """The columns that may have the rows' times.

    A year or a month is taken for a plain value if it is a feature, or stands beside a full date.
    """
    names = [*unused, *features]
    full_dates = [name for name in names if looks_like_date(_text(first, name))]
    if not full_dates:
        return unused
    return full_dates + [name for name in unused if not _text(first, name)]


def undeclared(columns: Columns) -> list[str]:
    """The columns that no option has given a role."""
    return [
        name
        for name, column in columns.columns.items()
        if column.kind in ("empty", "number", "text", "date") and not column.declared_text
    ]


def _text(record: Record, name: str) -> str:
    text = tidy(record.cells.get(name, ""))
    return "" if text.casefold() in MISSING else text


def _instants(text: str) -> dict[DateOrder, float]:
    """What the text means under each order of day and month that fits it."""
    readings = read_moment((text,))
    instants = {}
    for order in _ORDERS:
        if moment := readings.get(None) or readings.get(order):
            wall, offset = read_time(moment)
            instants[order] = wall if math.isnan(offset) else wall - offset
    return instants


def _refusal(name: str, finding: str) -> ValueError:
    return ValueError(
        f"the column {name!r} {finding}: if it has the rows' times, name it with --time. To take "
        "the rows one by one as they stand, leave it out with --drop"
    )
