"""A file of series, long or wide, as the columns that a forecasting job takes."""

import math
import re
from array import array
from collections.abc import Hashable, Iterator
from dataclasses import dataclass

import numpy as np

from streamcp._fields import SavedAsArguments
from streamcp.data.cells import read_cells
from streamcp.data.long_table import LongTable
from streamcp.data.roles import Roles
from streamcp.data.rows import Rows
from streamcp.data.times import read_time
from streamcp.files.sources.cells import tidy
from streamcp.files.sources.columns import Columns, OutOfBounds, Reading
from streamcp.files.sources.key_columns import KeyColumns
from streamcp.files.sources.moments import DateOrder
from streamcp.files.sources.table import Record, Table


@dataclass
class SeriesLayout(SavedAsArguments):
    """Where a table has its times and its series.

    Attributes:
        is_wide: whether every column but the time's is a series.
        is_dated: False if the times are whole numbers, such as years. The first one decides.
    """

    time: tuple[str, ...] = ()
    series: tuple[str, ...] = ()
    is_wide: bool = False
    date_order: DateOrder | None = None
    is_dated: bool | None = None

    saved_arguments = ("time", "series", "is_wide", "date_order", "is_dated")

    def read(self, table: Table, columns: Columns, rule: OutOfBounds) -> LongTable:
        """A row is named by its line. Any other column of numbers or text is a feature."""
        clock = KeyColumns(self.time, date_order=self.date_order)
        parts = [KeyColumns(series=name) for name in self.series]
        for key_columns in (clock, *parts):
            key_columns.claim(columns, ())
        keys: dict[Hashable, int] = {}
        numbers, rows = array("d"), []
        for record in table:
            reading = columns.read(record, rule)
            columns.accept(reading)
            time = self._time(clock, record, table) if self.time else (math.nan, math.nan)
            key = tuple(part.series_of(record, columns) for part in parts)
            own = [(key if len(key) > 1 else next(iter(key), None), reading.label)]
            for series, label in _across(reading, columns, rule) if self.is_wide else own:
                code = keys.setdefault(series, len(keys))
                numbers.extend([code, record.line, math.nan if label is None else label, *time])
            rows.append(None if self.is_wide else reading.row or None)
        self.date_order = clock.date_order
        codes, lines, labels, times, offsets = np.array(numbers).reshape(-1, 5).T.copy()
        kinds = {} if self.is_wide else columns.kinds()
        names = tuple(name for name, kind in kinds.items() if kind in ("number", "text"))
        cells = [read_cells({n: row[n] for n in names if n in row}) if row else {} for row in rows]
        return LongTable(
            list(keys),
            codes.astype(np.int64),
            times if self.time else None,
            labels,
            None if np.isnan(offsets).any() else offsets,
            bool(self.is_dated),
            names,
            Rows.of(cells, cells, Roles()) if names else None,
            lines.astype(np.int64),
            "line {}".format,
        )

    def _time(self, clock: KeyColumns, record: Record, table: Table) -> tuple[float, float]:
        text = " ".join(tidy(record.cells.get(name, "")) for name in self.time)
        if self.is_dated is None:  # Five digits are a spreadsheet's date.
            self.is_dated = not re.fullmatch(r"-?\d{1,4}(\.0+)?", text)
        if self.is_dated:
            return read_time(clock.moment_of(record, table))
        if not re.fullmatch(r"-?\d{1,5}(\.0+)?", text):
            raise ValueError(
                f"line {record.line}, column {self.time[0]!r}: {text!r:.60} is not a whole number, "
                "as the times before it were"
            )
        return read_time(float(text))


def _across(
    reading: Reading, columns: Columns, rule: OutOfBounds
) -> Iterator[tuple[Hashable, float | None]]:
    """The series of a wide row, each with its label. One starts with its first number."""
    for name, column in columns.columns.items():
        place, label = f"line {reading.line}, column {name!r}", reading.row.get(name)
        if column.kind in ("text", "date"):
            raise ValueError(
                f"{place}: {column.first_text!r} is no number, so the column is no series: name it "
                "with --time, leave it out with --drop, or name that text with --missing"
            )
        if isinstance(label, float) and label != (inside := columns.bounds.clip(label)):
            if rule == "error":
                raise ValueError(
                    f"{place}: the label {label:g} is outside the bounds {columns.bounds}: "
                    "widen --bounds, or use --out-of-bounds clip or skip"
                )
            label = inside if rule == "clip" else None
        if column.kind == "number" and not isinstance(label, str):
            yield name, label
