"""Dates in an audited table that is read without --time, and so in the order that its rows have."""

import math
from collections.abc import Iterable

from streamcp.files.sources.cells import looks_like_date
from streamcp.files.sources.moments import DateOrder
from streamcp.files.sources.unnamed_dates import filled_text, instants_of, is_date, unnamed_time
from streamcp.terminal.audit.records import Record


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
            if not (text := filled_text(record.cell(name))):
                continue
            if not latest and not is_date(name, text):
                del self._latest[name]
            elif instants := instants_of(text):
                self._latest[name] = self._later(instants, latest, name, record.line)

    def _later(
        self, instants: dict[DateOrder, float], latest: dict[DateOrder, float], name: str, line: int
    ) -> dict[DateOrder, float]:
        if not latest:
            return instants
        later = {order: at for order, at in instants.items() if at >= latest.get(order, math.inf)}
        if not later:
            raise unnamed_time(name, f"has dates that run backwards at line {line}")
        is_repeat = all(at == latest[order] for order, at in later.items())
        self._n_repeats[name] = self._n_repeats[name] + 1 if is_repeat else 0
        if self._n_repeats[name] > self._lag:
            raise unnamed_time(name, f"repeats a date at line {line}")
        return later


def possible_times(first: Record, unused: list[str], features: list[str]) -> list[str]:
    """The columns that may have the rows' times.

    A year or a month is taken for a plain value if it is a feature, or stands beside a full date.
    """
    names = [*unused, *features]
    full_dates = [name for name in names if looks_like_date(filled_text(first.cell(name)))]
    if not full_dates:
        return unused
    return full_dates + [name for name in unused if not filled_text(first.cell(name))]
