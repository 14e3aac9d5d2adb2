"""A data frame, read once into a table."""

from collections.abc import Collection, Hashable
from contextlib import suppress
from itertools import repeat
from typing import Any

import narwhals as nw
import numpy as np

from streamcp._numerics.arrays import Floats, Integers, factorised
from streamcp.data.features import Features, naming_row, objects
from streamcp.data.keys import plain_key
from streamcp.data.roles import Roles, lacking
from streamcp.data.table import Table, no_values
from streamcp.data.times import is_step, read_time
from streamcp.online.frames import read_frame

BLOCK = 1 << 20  # Keys become Python objects this many at a time.


def read_table(
    frame: Any, roles: Roles, *, left_out: Collection[Hashable] = (), needs_time: Any = True
) -> Table:
    """What `Table.of_rows` would make of the frame's rows. A bad one is named.

    Args:
        left_out: the columns that are no features, beside those of the time and the series.
        needs_time: whether a row is refused if it has no time, for all rows or for each.
    """
    n_rows = len(frame)
    placing = roles.time, roles.series, *left_out
    columns = {
        name: _values(frame.get_column(name), is_key=name == roles.group_by)
        for name in frame.columns
        if name not in placing
    }
    features = Features.of_columns(columns, n_rows, roles.group_by)
    blank = no_values(n_rows)
    table = Table(*_series(frame, roles), np.full(n_rows, np.nan), blank, blank, features)
    if roles.group_by in frame.columns:
        table.groups = objects(map(plain_key, frame.get_column(roles.group_by).to_list()))
    if roles.time is not None and n_rows:
        if roles.time in frame.columns:
            column = frame.get_column(roles.time)
            table.times, table.offsets = read_times(column)
            table.is_dated = not is_step(column[0])
            table.zone = getattr(column.dtype, "time_zone", None)
        for i in np.flatnonzero(np.isnan(table.times) & needs_time)[:1].tolist():
            with naming_row(i):
                roles.time_of(next(frame[i : i + 1].iter_rows(named=True), {}))
    return table


def read_placed(frame: Any, roles: Roles, left_out: Collection[Hashable] = ()) -> Table:
    """The same for a frame that must have the columns of the time and of the series."""
    for name in (roles.time, *roles.key_columns):
        if name is not None and name not in frame.columns:
            role = "time" if name == roles.time else "series"
            raise ValueError(lacking(role, name, frame.columns).replace("the row", "the frame"))
    return read_table(frame, roles, left_out=[*left_out, *roles.key_columns])


def read_taken_back(rows: Any, series: Hashable, roles: Roles) -> Table:
    """The arguments of `forget`. A table without times names a whole series."""
    if (rows is None) == (series is None):
        raise ValueError("give either a frame of rows to take back, or series= for a whole one")
    if isinstance(series, list | set) or (isinstance(series, tuple) and not series):
        raise ValueError(f"series= takes the key of one series, not {series!r:.60}")
    if rows is None:
        return Table.bare([plain_key(series)], np.zeros(1, np.int64), np.full(1, np.nan))
    if roles.time is None:
        raise ValueError("a model without a time can take back only a whole series")
    frame = read_frame(rows, roles.time)
    return read_placed(frame, roles, frame.columns)


def read_times(column: Any) -> tuple[Floats, Floats]:
    """As `read_time` gives them, with NaN for a value that is no time."""
    if column.dtype not in (nw.Datetime, nw.Date):
        values = column.to_list()
        codes = np.arange(len(values))
        # Equal instants in two zones are not the same time, so only text and numbers are merged.
        if column.dtype.is_numeric() or column.dtype == nw.String:
            with suppress(TypeError):
                values, codes = factorised(values)
        read = np.full((len(values), 2), np.nan)
        for i, value in enumerate(values):
            with suppress(ValueError):
                read[i] = read_time(value)
        return read[codes, 0], read[codes, 1]
    if getattr(column.dtype, "time_zone", None) is None:
        return _seconds(column), no_values(len(column))
    times = _seconds(column.dt.replace_time_zone(None))
    instants = _seconds(column.dt.convert_time_zone("UTC").dt.replace_time_zone(None))
    return times, np.round(times - instants)


def _seconds(column: Any) -> Floats:
    return (column.to_numpy().astype("M8[us]") - np.datetime64(0, "us")) / np.timedelta64(1, "s")


def _values(column: Any, is_key: bool) -> np.ndarray:
    if not is_key and (column.dtype.is_float() or column.dtype.is_integer()):
        return np.asarray(column.to_numpy(), np.float64)
    return objects(column.to_list())


def _series(frame: Any, roles: Roles) -> tuple[list[Hashable], Integers]:
    """A column that the frame lacks counts as empty."""
    if not roles.key_columns:
        return [None], np.zeros(len(frame), np.int64)
    known: dict[Hashable, int] = {}
    codes = np.empty(len(frame), np.int64)
    for start in range(0, len(frame), BLOCK):
        block = frame[start : start + BLOCK] if len(frame) > BLOCK else frame
        columns = [
            block.get_column(name).to_list()
            if name in frame.columns
            else [*repeat(None, len(block))]
            for name in roles.key_columns
        ]
        try:
            distinct, which = factorised(
                list(zip(*columns, strict=True)) if roles.parts else columns[0]
            )
        except TypeError:  # One holds a list or the like, which this names.
            Features.of_columns(
                dict(zip(roles.key_columns, map(objects, columns), strict=True)), len(block)
            )
            raise
        found = [known.setdefault(plain_key(key), len(known)) for key in distinct]
        codes[start : start + BLOCK] = np.array(found)[which]
    return list(known), codes
