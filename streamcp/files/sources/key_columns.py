"""The columns that say which row a record is: its time, its series and its id."""

import datetime as dt
import re
from collections.abc import Hashable, Iterable
from dataclasses import dataclass
from functools import lru_cache
from typing import Any

from streamcp.data.keys import plain_key
from streamcp.files.sources.cells import tidy
from streamcp.files.sources.columns import Columns, Reading
from streamcp.files.sources.columns.column import Kind
from streamcp.files.sources.columns.notation import MISSING
from streamcp.files.sources.moments import read_moment
from streamcp.files.sources.table import Record, Table
from streamcp.files.sources.time_columns import TimeColumns
from streamcp.job.entries import Entry


@dataclass
class KeyColumns(TimeColumns):
    """Turns a record into an entry for the ledger. The row has its time under the first name.

    Attributes:
        id: the columns that the user gave for the id.
    """

    series: str | None = None
    id: tuple[str, ...] = ()

    saved_arguments = (*TimeColumns.saved_arguments, "series", "id")

    @property
    def id_columns(self) -> tuple[str, ...]:
        """With a time, the id defaults to the series and the time."""
        if self.id or not self.time:
            return self.id
        return self.time if self.series is None else (self.series, *self.time)

    def claim(self, columns: Columns, features: Iterable[Hashable]) -> None:
        """Take these columns out of the features, but for an id's that are needed as such."""
        kinds: dict[str, Kind] = {name: "key" for name in self.id if name not in features}
        kinds |= {} if self.series is None else {self.series: "series"}
        kinds |= dict.fromkeys(self.time, "time")
        for name, column in columns.columns.items():
            if name not in kinds:
                continue
            if column.kind == "label" or (column.kind == "dropped" and name == self.series):
                raise ValueError(f"{name!r} is the label or is dropped, so it cannot name a row")
            column.kind = kinds[name]

    def entry(self, record: Record, reading: Reading, columns: Columns, table: Table) -> Entry:
        """A table of labels may have neither the series nor the time, if the id is another."""
        row: dict[str, Any] = reading.row
        kinds = {
            name: columns.columns[name].kind
            for name in (self.series, *self.time)
            if name in columns.columns
        }
        if self.series is not None and kinds.get(self.series) == "series":
            row = row | {self.series: self.series_of(record, columns)}
        if self.time and kinds.get(self.time[0]) == "time":
            row = row | {self.time[0]: self.time_of(record, table)}
        if not self.id_columns:
            dates = (
                _key(text)
                for name, (text, numeral) in sorted(reading.present.items())
                if columns.columns[name].kind_with(text, numeral) == "date"
            )
            return Entry(row, reading.label, None, tuple(dates), _dropped(record, columns))
        return Entry(row, reading.label, self._id(record, row))

    def _id(self, record: Record, row: dict[str, Any]) -> Hashable:
        parts, has_time = [], bool(self.time) and set(self.time) <= set(self.id_columns)
        for name in self.id_columns:
            if name == self.series or (has_time and name == self.time[0]):
                parts.append(plain_key(row[name]))
            elif not (has_time and name in self.time):
                parts.append(_key(tidy(record.cells.get(name, ""))))
                if parts[-1] is None:
                    raise record.fault(name, "the id is empty")
        return parts[0] if len(parts) == 1 else tuple(parts)

    def series_of(self, record: Record, columns: Columns) -> Hashable:
        text = tidy(record.cells.get(str(self.series), ""))
        key, column = _key(text), columns.columns[str(self.series)]
        if not isinstance(key, str):
            return text if isinstance(key, dt.datetime) else key
        if column.declared_text:
            return key
        column.note_spelling(key)
        return column.spelling(key)


@lru_cache(4096)
def _key(text: str) -> Hashable:
    """One value for the ways in which programs write a whole number or an ISO time."""
    if re.fullmatch(r"(0|-?[1-9]\d{0,30})(\.0+)?", text):
        return int(text.partition(".")[0])
    if re.match(r"\d{4}-\d\d-\d\d($|[ T]\d)", text):
        return plain_key(read_moment((text,)).get(None, text))
    return text or None


def _dropped(record: Record, columns: Columns) -> tuple[tuple[str, Hashable], ...]:
    """Those that are filled in. One that is only known with the label is empty before it."""
    filled = []
    for name, cell in record.cells.items():
        if columns.columns[name].kind == "dropped":
            text, numeral = columns.notation.parse(cell)
            value = numeral.value if numeral else text.casefold()
            if value not in MISSING and value not in columns.notation.missing:
                filled.append((name, value if numeral else _key(text)))
    return tuple(filled)
