"""Forecasts as a data frame of the kind that the user's own were."""

import datetime as dt
from collections.abc import Hashable
from dataclasses import dataclass
from typing import Any

import narwhals as nw
import numpy as np

from streamcp._fields import SavedAsArguments
from streamcp._numerics.arrays import Floats
from streamcp.data.times import DAY, NUMBER_UNITS, number_unit
from streamcp.data.zones import instants_of
from streamcp.forecasting.panel.calendar.axis import Axis
from streamcp.online.sheets import Sheet


@dataclass
class FrameStyle(SavedAsArguments):
    """How the user's frames hold their times, so that ours can do the same.

    Attributes:
        unit: that of a column of datetimes, or "D" for one of dates.
        period: the frequency of a column of pandas' periods.
        numbers: the unit of a column that has its moments as numbers, such as Unix time.
    """

    library: str | None = None
    unit: str = "us"
    zone: str | None = None
    period: str | None = None
    numbers: str | None = None

    saved_arguments = ("library", "unit", "zone", "period", "numbers")

    @classmethod
    def of(cls, frame: Any, time: Hashable) -> "FrameStyle":
        style = cls(frame.implementation.value)
        if time is not None and len(column := frame.get_column(time)):
            if column.dtype == nw.Datetime:
                style.unit = column.dtype.time_unit
                style.zone = column.dtype.time_zone
            elif type(first := column[0]) is dt.date:
                style.unit = "D"
            elif type(first).__name__ == "Period":
                style.period = first.freqstr
            else:
                style.numbers = number_unit(first)
        return style

    @property
    def backend(self) -> Any:
        return self.library or "pandas"

    def frame(self, sheet: Sheet) -> Any:
        columns = {name: self._keys(parts)[sheet.codes] for name, parts in sheet.keys.items()}
        for name, values in sheet.columns.items():
            if name in sheet.time_names:
                columns[name] = self._times(values, sheet.axis)
            else:
                columns[name] = nw.new_series("", values, backend=self.backend)
        # narwhals' `from_dict` would drop a column's zone.
        first, *rest = (nw.maybe_reset_index(columns[name]).alias(name) for name in columns)
        return first.to_frame().with_columns(*rest).to_native()

    def _keys(self, parts: list[Any]) -> Any:
        """Whole numbers stay whole beside blanks, which pandas would turn into floats."""
        column = nw.from_dict({"": parts}, backend=self.backend)[""]
        if column.implementation.is_pandas() and {*map(type, parts)} == {int, type(None)}:
            native = nw.get_native_namespace(column).Series(parts, dtype="Int64")
            return nw.from_native(native, series_only=True)
        return column

    def _times(self, times: Floats, axis: Axis) -> Any:
        backend = self.backend
        if self.numbers or not axis.is_dated:
            seconds, start, _ = NUMBER_UNITS[self.numbers] if self.numbers else (DAY, 0, None)
            return nw.new_series(
                "", np.round(times / seconds + start).astype(np.int64), backend=backend
            )
        instants = times - (axis.offset or 0.0)
        if self.zone and axis.offset is None:
            instants = instants_of(self.zone, times, float(np.nan_to_num(axis.clocks.home)))
        is_held = self.unit != "D" and (self.unit != "ns" or np.abs(instants).max(initial=0) < 9e9)
        moments = np.round(instants * 1e3).astype("M8[ms]")
        moments = moments.astype(f"M8[{self.unit}]") if is_held else moments
        column = nw.new_series("", moments, backend=backend)
        if self.period or (self.unit == "D" and column.implementation.is_pandas()):
            native = column.to_native().dt
            return nw.from_native(
                native.to_period(self.period) if self.period else native.date, series_only=True
            )
        if self.zone or axis.offset is not None:
            return column.dt.replace_time_zone("UTC").dt.convert_time_zone(self.zone or "UTC")
        return column.cast(nw.Date) if self.unit == "D" else column
