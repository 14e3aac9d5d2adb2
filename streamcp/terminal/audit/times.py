"""The times of an audited table."""

import datetime as dt
import math
import re

from streamcp.data.times import read_time
from streamcp.files.sources.cells import looks_like_date, tidy
from streamcp.files.sources.form import TimeForm
from streamcp.files.sources.text_table import TextTable
from streamcp.files.sources.time_reader import TimeReader
from streamcp.terminal.audit.records import Record

Moment = dt.datetime | int


def moment_in(record: Record, reader: TimeReader) -> Moment:
    names = reader.form.time
    try:
        return reader.time_of(tuple(map(record.cell, names)))
    except ValueError as error:
        raise record.fault(names[0], error) from None


def instant_of(moment: Moment) -> float:
    wall, offset = read_time(moment)
    return wall if math.isnan(offset) else wall - offset


def holds_dates(names: tuple[str, ...], record: Record, table: TextTable) -> bool:
    """Whether the row has a date there. A lone number does not count, since it may be anything."""
    text = " ".join(tidy(record.cell(name)) for name in names)
    if re.fullmatch(r"[-+\d.,]*", text) and not re.fullmatch(r"\d{4}-\d\d", text):
        return looks_like_date(text)
    try:
        moment_in(record, TimeReader(TimeForm(names), table, years_are_steps=True))
    except ValueError:
        return looks_like_date(text) and len(names) == 1
    return True
