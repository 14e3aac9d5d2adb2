"""Dates in a table that is read without --time, and so in the order that its rows have."""

import math
import re
from collections.abc import Iterable

import numpy as np

from streamcp.data.row_order import is_newest_first
from streamcp.data.times import read_time
from streamcp.files.sources.block import TextBlock
from streamcp.files.sources.cells import fold, looks_like_date, tidy
from streamcp.files.sources.columns import Columns
from streamcp.files.sources.columns.notation import MISSING
from streamcp.files.sources.moments import DateOrder, read_moment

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
            raise unnamed_time(name, "holds dates")


def refuse_newest_first(sample: TextBlock, names: Iterable[str]) -> None:
    """For a stream, whose rows may well have dates that are not their times."""
    for name in names:
        texts = list(filter(None, map(filled_text, sample.column(name).tolist())))
        if not texts or not is_date(name, texts[0]):
            continue
        readings = list(map(instants_of, texts))
        orders = [order for order in _ORDERS if all(order in read for read in readings if read)]
        courses = [np.array([read.get(order, math.nan) for read in readings]) for order in orders]
        if courses and all(map(is_newest_first, courses)):
            raise unnamed_time(name, "has its newest dates first")


def undeclared(columns: Columns) -> list[str]:
    """The columns that no option has given a role."""
    return [
        name
        for name, column in columns.columns.items()
        if column.kind in ("empty", "number", "text", "date") and not column.declared_text
    ]


def filled_text(cell: str) -> str:
    text = tidy(cell)
    return "" if text.casefold() in MISSING else text


def instants_of(text: str) -> dict[DateOrder, float]:
    """What the text means under each order of day and month that fits it."""
    readings = read_moment((text,))
    instants = {}
    for order in _ORDERS:
        if moment := readings.get(None) or readings.get(order):
            wall, offset = read_time(moment)
            instants[order] = wall if math.isnan(offset) else wall - offset
    return instants


def unnamed_time(name: str, finding: str) -> ValueError:
    return ValueError(
        f"the column {name!r} {finding}: if it has the rows' times, name it with --time. To take "
        "the rows one by one as they stand, leave it out with --drop"
    )
