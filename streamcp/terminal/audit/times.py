"""The times of an audited table."""

import datetime as dt
import math
import re

from streamcp.data.times import read_time
from streamcp.files.sources.cells import looks_like_date, tidy
from streamcp.files.sources.long_tables import SeriesLayout
from streamcp.files.sources.moments import DateOrder
from streamcp.files.sources.table import Record, Table

Moment = dt.datetime | int


class TimeReader:
    """Reads dates, or whole numbers of steps if the first time is one."""

    def __init__(self, names: tuple[str, ...], date_order: DateOrder | None = None) -> None:
        self.columns = SeriesLayout(names, date_order=date_order)

    def text(self, record: Record) -> str:
        return " ".join(tidy(record.cells.get(name, "")) for name in self.columns.time)

    def read(self, record: Record, table: Table) -> Moment:
        return self.columns.time_of(record, table)

    def beside(self, name: str) -> "TimeReader":
        """A reader of another column, whose times are written like these."""
        other = TimeReader((name,))
        other.columns.learn_form(self.columns)
        return other


def instant_of(moment: Moment) -> float:
    wall, offset = read_time(moment)
    return wall if math.isnan(offset) else wall - offset


def holds_dates(reader: TimeReader, record: Record, table: Table) -> bool:
    """Whether the row has a date there. A lone number does not count, since it may be anything."""
    text, reopen = reader.text(record), table.reopen
    if re.fullmatch(r"[-+\d.,]*", text) and not re.fullmatch(r"\d{4}-\d\d", text):
        return looks_like_date(text)
    try:
        reader.read(record, table)
    except ValueError:
        return looks_like_date(text) and len(reader.columns.time) == 1
    finally:
        table.reopen = reopen  # The reader that follows may have to search the file too.
    return True
