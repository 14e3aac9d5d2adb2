"""Dates in a frame whose model has no `time`, and so takes the rows in the order that they have."""

from collections.abc import Iterator
from typing import Any

import narwhals as nw
import numpy as np

from streamcp._numerics.arrays import Floats, Integers
from streamcp.data.row_order import is_newest_first
from streamcp.online.frame_tables import read_times

_ADVICE = "name them with time=, or else sort the rows or leave those dates out"


def require_rising_dates(frame: Any, series_codes: Integers) -> None:
    """For a model that takes each series' rows to be its consecutive steps."""
    order = series_codes.argsort(kind="stable")
    is_same_series = np.diff(series_codes[order]) == 0
    for place, instants in _dates(frame):
        if (falls := is_same_series & (np.diff(instants[order]) < 0)).any():
            row = order[falls.argmax() + 1]
            raise ValueError(f"the dates in {place} run backwards at row {row}: {_ADVICE}")


def refuse_newest_first(frame: Any) -> None:
    """For a replay, whose rows may well have dates that are not their times."""
    for place, instants in _dates(frame):
        if is_newest_first(instants):
            raise ValueError(f"the dates in {place} have the newest first: {_ADVICE}")


def _dates(frame: Any) -> Iterator[tuple[str, Floats]]:
    """The name and the instants of each column of dates. An index of pandas counts too."""
    columns = {repr(name): frame.get_column(name) for name in frame.columns}
    if (index := nw.maybe_get_index(frame)) is not None:
        for level in range(index.nlevels):
            values = index.get_level_values(level).to_series()
            columns[f"level {level} of the index"] = nw.from_native(values, series_only=True)
    for place, column in columns.items():
        if not column.dtype.is_numeric() and _starts_with_date(column):
            walls, offsets = read_times(column)
            yield place, walls - np.nan_to_num(offsets)


def _starts_with_date(column: Any) -> bool:
    """A number as text does not count, since it may be a code."""
    first = column.drop_nulls()[:1]
    if not len(first) or str(first[0]).isdecimal():
        return False
    return not np.isnan(read_times(first)[0][0])
