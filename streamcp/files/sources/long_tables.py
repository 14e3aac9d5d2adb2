"""A table of series, as the columns that a forecasting job takes."""

import math
from array import array
from collections.abc import Hashable
from dataclasses import dataclass

import numpy as np

from streamcp.data.cells import read_cells
from streamcp.data.long_table import LongTable
from streamcp.data.roles import Roles
from streamcp.data.rows import Rows
from streamcp.data.times import read_time
from streamcp.files.sources.columns import Columns, OutOfBounds
from streamcp.files.sources.key_columns import KeyColumns
from streamcp.files.sources.table import Table
from streamcp.files.sources.time_columns import TimeColumns

Spelling = tuple[str | None, ...]


@dataclass
class SeriesLayout(TimeColumns):
    """Where a table has its times and its series.

    Attributes:
        is_wide: whether the table was melted from a wide one.
    """

    series: tuple[str, ...] = ()
    is_wide: bool = False

    saved_arguments = (*TimeColumns.saved_arguments, "series", "is_wide")
    years_are_steps = True

    def read(self, table: Table, columns: Columns, rule: OutOfBounds) -> LongTable:
        """A row is named by its line. Any other column of numbers or text is a feature."""
        parts = [KeyColumns(series=name) for name in self.series]
        for key_columns in (KeyColumns(self.time), *parts):
            key_columns.claim(columns, ())
        keys: dict[Hashable, int] = {}
        numbers, rows = array("d"), []
        # Rows share their times and their series, so each spelling is read once.
        read_times: dict[Spelling, tuple[float, float]] = {(): (math.nan, math.nan)}
        read_keys: dict[Spelling, Hashable] = {(): None}
        for record in table:
            reading = columns.read(record, rule)
            columns.accept(reading)
            when, whose = (tuple(map(record.cells.get, ns)) for ns in (self.time, self.series))
            if when not in read_times:
                read_times[when] = read_time(self.time_of(record, table))
            if whose not in read_keys:
                own = tuple(part.series_of(record, columns) for part in parts)
                read_keys[whose] = own if len(own) > 1 else own[0]
            time, key, label = read_times[when], read_keys[whose], reading.label
            if self.is_wide and label is None and key not in keys:
                continue  # A wide table has blanks before a series starts.
            code = keys.setdefault(key, len(keys))
            numbers.extend([code, record.line, math.nan if label is None else label, *time])
            rows.append(reading.row or None)
        codes, lines, labels, times, offsets = np.array(numbers).reshape(-1, 5).T.copy()
        kinds = columns.kinds()
        names = tuple(name for name, kind in kinds.items() if kind in ("number", "text"))
        cells = [read_cells({n: row[n] for n in names if n in row}) if row else {} for row in rows]
        return LongTable(
            list(keys),
            codes.astype(np.int64),
            times if self.time else None,
            labels,
            None if np.isnan(offsets).all() else offsets,
            bool(self.is_dated),
            names,
            Rows.of(cells, cells, Roles()) if names else None,
            lines.astype(np.int64),
            "line {}".format,
        )
