"""The text of a cell: from a value that a file stored with its type, tidied, and told apart."""

import datetime as dt
import re
import unicodedata
from decimal import Decimal
from typing import Any

from streamcp._text import inert

_MONTH = (
    "(jan(uary)?|feb(ruary)?|mar(ch)?|apr(il)?|may|june?|july?|aug(ust)?"
    "|sep(t|tember)?|oct(ober)?|nov(ember)?|dec(ember)?)"
)
_DATE = re.compile(
    rf"\d{{1,4}}([-/.])\d\d?\1\d{{1,4}}|.{{0,30}}\d:\d\d|.{{0,12}}\b{_MONTH}\b.{{0,6}}\d\d",
    re.IGNORECASE,
)


class StoredNumber(str):
    """A cell that the file stored as a number, so a point in it is certainly a decimal point."""

    __slots__ = ()


class StoredDuration(StoredNumber):
    """A cell that the file stored as a length of time, in seconds."""

    __slots__ = ()


class StoredTime(str):
    """A cell that the file stored as a date or a time, in its ISO form."""

    __slots__ = ()


class Unreadable(str):
    """A cell that holds no value, but a list or the like. Its text says why it cannot be read."""

    __slots__ = ()


def cell_of(value: Any) -> str:
    """The cell for a value of JSON, a workbook or Parquet."""
    match value:
        case str():
            return value
        case None:
            return ""
        case bool():
            return str(value)
        case float() if value.is_integer() and abs(value) < 1e15:
            return StoredNumber(int(value))
        case int() | float() | Decimal():
            return StoredNumber(value) if value == value else ""
        case dt.date() | dt.time():
            return StoredTime(value)
        case dt.timedelta():
            return StoredDuration(cell_of(value.total_seconds()))
    kind = "JSON object" if isinstance(value, dict) else type(value).__name__
    return Unreadable(f"a cell holds a number, text or a time, not a {kind}")


def tidy(text: str) -> str:
    """Text without the differences that do not show: outer spaces, NULs and Unicode forms.

    The apostrophe by which our own output keeps a spreadsheet from running `-east` goes too.
    """
    text = text if text.isascii() else unicodedata.normalize("NFKC", text)
    text = text.strip(" \t\r\n\0\u200b")
    return text[1:].lstrip() if text[:1] == "'" and inert(text[1:]) == text else text


def fold(text: str) -> str:
    """The name in a form that all its spellings share, whatever their case and spacing."""
    return " ".join(tidy(text).casefold().replace("_", " ").split())


def looks_like_date(text: str) -> bool:
    return _DATE.match(text) is not None
