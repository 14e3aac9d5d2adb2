"""Long data frames, read into a job's columns, and the job's forecasts as frames."""

import datetime as dt
from collections.abc import Hashable, Sequence
from dataclasses import dataclass, replace
from itertools import repeat
from typing import Any

import narwhals as nw
import numpy as np

from streamcp._fields import SavedAsArguments
from streamcp._numerics.arrays import Floats, Integers, factorised
from streamcp.data.cells import Row, read_cells
from streamcp.data.keys import plain_key
from streamcp.data.long_table import LongTable
from streamcp.data.roles import Roles, lacking
from streamcp.data.rows import Rows
from streamcp.data.times import DAY, is_step
from streamcp.data.zones import instants_of
from streamcp.job.horizons.timetable import Timetable
from streamcp.online.columns import read_columns, read_times
from streamcp.online.frames import naming_row, read_frame

BLOCK = 1 << 20  # Keys become Python objects this many at a time.
NO_ROLES = Roles()


@dataclass
class FrameStyle(SavedAsArguments):
    """How the user's frames hold their times, so that ours can do the same.

    Attributes:
        unit: that of a column of datetimes, or "D" for one of dates.
        period: the frequency of a column of pandas' periods.
    """

    library: str | None = None
    unit: str = "us"
    zone: str | None = None
    period: str | None = None

    saved_arguments = ("library", "unit", "zone", "period")

    @classmethod
    def of(cls, frame: Any, time: Hashable) -> "FrameStyle":
        style = cls(frame.implementation.value)
        if time is not None and len(column := frame.get_column(time)):
            if column.dtype == nw.Datetime:
                style.unit, style.zone = column.dtype.time_unit, column.dtype.time_zone
            elif type(first := column[0]) is dt.date:
                style.unit = "D"
            elif type(first).__name__ == "Period":
                style.period = first.freqstr
        return style

    def frame(
        self, keys: dict[Hashable, list[Any]], codes: Integers, columns: dict[Hashable, Any]
    ) -> Any:
        """Each row has the keys at its code. A column is an array, or times with a timetable."""
        backend: Any = self.library or "pandas"
        numbers = {name: own for name, own in columns.items() if not isinstance(own, tuple)}
        frame = nw.from_dict(numbers, backend=backend)  # type: ignore[arg-type]
        placed = {
            name: nw.from_dict({"": own}, backend=backend)[""][codes] for name, own in keys.items()
        }
        placed |= {name: self._times(*own) for name, own in columns.items() if name not in numbers}
        added = [nw.maybe_reset_index(own).alias(name) for name, own in placed.items()]
        return frame.with_columns(*added)[
            :, [*range(len(numbers), len(numbers) + len(added)), *range(len(numbers))]
        ].to_native()

    def _times(self, times: Floats, timetable: Timetable) -> Any:
        backend: Any = self.library or "pandas"
        if not timetable.is_dated:
            return nw.new_series("", np.round(times / DAY).astype(np.int64), backend=backend)
        instants = times - (timetable.offset or 0.0) * timetable.follows_instants
        if self.zone and not timetable.follows_instants:
            instants = instants_of(self.zone, times, timetable.offset or 0.0)
        is_held = self.unit != "D" and (self.unit != "ns" or np.abs(instants).max(initial=0) < 9e9)
        moments = np.round(instants * 1e3).astype("M8[ms]")
        moments = moments.astype(f"M8[{self.unit}]") if is_held else moments
        column = nw.new_series("", moments, backend=backend)
        if self.period or (self.unit == "D" and column.implementation.is_pandas()):
            native = column.to_native().dt
            return nw.from_native(
                native.to_period(self.period) if self.period else native.date, series_only=True
            )
        if timetable.follows_instants:
            return column.dt.replace_time_zone("UTC").dt.convert_time_zone(self.zone or "UTC")
        if self.zone:
            return column.dt.replace_time_zone("UTC").dt.convert_time_zone(self.zone)
        return column.cast(nw.Date) if self.unit == "D" else column


def read_long(frame: Any, roles: Roles, labels: Floats, only: Any = None) -> LongTable:
    """All other columns are features, or `only` those of them."""
    placing = [name for name in (roles.time, *roles.key_columns) if name is not None]
    for name in placing:
        if name not in frame.columns:
            role = "time" if name == roles.time else "series"
            raise ValueError(lacking(role, name, frame.columns).replace("the row", "the frame"))
    names = [n for n in frame.columns if n not in placing and (only is None or n in only)]
    features = (
        read_columns(frame[:, [frame.columns.index(n) for n in names]], NO_ROLES) if names else None
    )
    keys, codes = _series(frame, roles)
    if roles.time is None or not len(frame):
        return LongTable(keys, codes, None, labels, None, False, tuple(names), features)
    times, offsets = read_times(column := frame.get_column(roles.time))
    for i in np.flatnonzero(np.isnan(times))[:1].tolist():
        with naming_row(i):
            roles.time_of({roles.time: column[i]})
    zones, is_dated = None if np.isnan(offsets).all() else offsets, not is_step(column[0])
    table = LongTable(keys, codes, times, labels, zones, is_dated, tuple(names), features)
    return replace(table, zone=getattr(column.dtype, "time_zone", None))


def read_dicts(rows: Sequence[Row], roles: Roles, labels: Floats, is_timed: bool) -> LongTable:
    """The same for dict rows. A feature that some lack is missing there."""
    placing = roles.time, *roles.key_columns
    own = [{name: value for name, value in row.items() if name not in placing} for row in rows]
    names = tuple(dict.fromkeys(name for row in own for name in row))
    features = Rows.of(own, list(map(read_cells, own)), NO_ROLES) if names else None
    keys, codes = factorised(list(map(roles.series_of, rows)))
    if not is_timed:
        return LongTable(keys, codes, None, labels, None, False, names, features)
    times, offsets = np.array(list(map(roles.time_of, rows))).T.copy()
    zones, is_dated = None if np.isnan(offsets).all() else offsets, not is_step(rows[0][roles.time])
    return LongTable(keys, codes, times, labels, zones, is_dated, names, features)


def read_taken_back(rows: Any, series: Hashable, roles: Roles) -> LongTable:
    """The arguments of `forget`. A table without times names a whole series."""
    if (rows is None) == (series is None):
        raise ValueError("give either a frame of rows to take back, or series= for a whole one")
    if isinstance(series, list | set) or (isinstance(series, tuple) and not series):
        raise ValueError(f"series= takes the key of one series, not {series!r:.60}")
    if rows is None:
        return LongTable([plain_key(series)], np.zeros(1, np.int64), None, np.zeros(1))
    if roles.time is None:
        raise ValueError("a model without a time can take back only a whole series")
    frame = read_frame(rows, roles.time)
    return read_long(frame, roles, np.zeros(len(frame)), ())


def _series(frame: Any, roles: Roles) -> tuple[list[Hashable], Integers]:
    known: dict[Hashable, int] = {}
    codes = np.empty(len(frame), np.int64)
    for start in range(0, len(frame), BLOCK):
        block = frame[start : start + BLOCK]
        columns = [block.get_column(name).to_list() for name in roles.key_columns]
        values = (
            zip(*columns, strict=True) if roles.parts else [*columns, repeat(None, len(block))][0]
        )
        distinct, own = factorised(list(values))
        found = [known.setdefault(plain_key(key), len(known)) for key in distinct]
        codes[start : start + BLOCK] = np.array(found)[own]
    return list(known), codes
