"""A form of time that the user spells out in strptime's codes."""

import datetime as dt
import re
from contextlib import suppress
from functools import lru_cache

MAX_LENGTH = 200
# strptime ignores a week that has no weekday, so each kind of week is given its first day.
_FIRST_DAYS = {"V": "1", "W": "1", "U": "0"}


class TimeFormat:
    """In a slot, a code comes twice. Only the start is read, which is all before the repeat.

    >>> str(TimeFormat("%Y/%j, %H to %H").read("2030/032, 23 to 24"))
    '2030-02-01 23:00:00'
    """

    def __init__(self, codes: str) -> None:
        self.codes = codes
        self._start = codes
        seen = set[str]()
        for code in re.finditer("%%|%(.?)", codes):
            if code[1] in seen:
                self._start = codes[: code.start()]
                break
            seen |= {code[1]} - {None}
        if fault := _fault_in(seen, set(re.findall("%%|%(.?)", codes)) - {""}):
            raise ValueError(f"--time-format {codes!r:.60} {fault}")
        weeks = [] if seen & set("aAuw") else sorted(seen & _FIRST_DAYS.keys())
        self._more = (" %w", f" {_FIRST_DAYS[weeks[0]]}") if weeks else ("", "")
        self.has_short_year = bool(seen & set("yx"))
        self.has_weeks = bool(seen & _FIRST_DAYS.keys())
        self.read = lru_cache(4096)(self._read)

    def _read(self, text: str) -> dt.datetime | None:
        is_slot = self._start != self.codes
        for end in range(min(len(text), MAX_LENGTH), 0, -1) if is_slot else [len(text)]:
            with suppress(ValueError, re.error):
                return dt.datetime.strptime(text[:end] + self._more[1], self._start + self._more[0])
        return None


def _fault_in(start: set[str], whole: set[str]) -> str | None:
    """strptime would fill in, or pass over, what these codes leave open."""
    if unknown := sorted(start - set("aAbBcdfGHIjmMpSuUVwWxXyYzZ")):
        return f"has %{unknown[0]}, which is not one of strptime's codes"
    if late := sorted(whole - start):
        return f"has %{late[0]} only for the end of a slot, but the start is what is read"
    if not start & set("YyGcx"):
        return "has no year: add %Y, and name a column of years in --time if the dates lack it"
    if ("I" in start) != ("p" in start):
        return "needs %I and %p together, for a clock of 12 hours"
    if ("G" in start) != ("V" in start):
        return "needs %G and %V together, for an ISO week and its year"
    return None
