"""A data frame, read once into the columns that the panel works on."""

import math
from collections.abc import Hashable, Iterator
from contextlib import suppress
from typing import Any

import narwhals as nw
import numpy as np

from streamcp._numerics.arrays import Floats, Integers, factorised
from streamcp.data.cells import read_cells
from streamcp.data.keys import plain_key
from streamcp.data.roles import Roles
from streamcp.data.rows import Rows, objects
from streamcp.data.times import read_time
from streamcp.online.frames import naming_row


def read_columns(frame: Any, roles: Roles, needs_time: Any = True) -> Rows:
    """What `Rows.of` would make of the frame's rows. A bad one is named.

    Args:
        needs_time: whether a row is refused if it has no time, for all rows or for each.
    """
    n_rows, cells = len(frame), list[tuple[Any, Floats]]()
    keys = {name: np.full(n_rows, None, object) for name in (roles.series, roles.group_by)}
    for name in frame.columns:
        if name == roles.time and name not in keys:
            continue
        column, is_feature = frame.get_column(name), name not in (roles.time, roles.series)
        if name not in keys and (column.dtype.is_float() or column.dtype.is_integer()):
            cells.append((objects([name]), _numbers(name, column)))
            continue
        values, codes = _distinct(column.to_list())
        found = list(_cells(name, values, codes, roles.group_by))
        cells += found if is_feature else []
        if name in keys:
            keys[name] = objects(map(plain_key, values))[codes]

    if roles.parts:
        parts = (frame[n].to_list() if n in frame.columns else [None] * n_rows for n in roles.parts)
        values, codes = factorised(list(zip(*parts, strict=True)))
        keys[roles.series] = objects(map(plain_key, values))[codes]

    names, numbers = np.empty((n_rows, len(cells)), object), np.empty((n_rows, len(cells)))
    for j, (own_names, own_numbers) in enumerate(cells):
        names[:, j], numbers[:, j] = own_names, own_numbers
    times, offsets = np.full((2, n_rows), np.nan)
    if roles.time is not None:
        if roles.time in frame.columns:
            times[:], offsets[:] = read_times(frame.get_column(roles.time))
        for i in np.flatnonzero(np.isnan(times) & needs_time).tolist():
            with naming_row(i):
                times[i], offsets[i] = roles.time_of(
                    next(frame[i : i + 1].iter_rows(named=True), {})
                )
    return Rows(keys[roles.series], keys[roles.group_by], times, offsets, names, numbers)


def _numbers(name: Hashable, column: Any) -> Floats:
    numbers = np.asarray(column.to_numpy(), np.float64)
    for i in np.flatnonzero(np.isinf(numbers))[:1].tolist():
        with naming_row(i):
            read_cells({name: numbers.item(i)})
    return numbers


def _distinct(values: list[Any]) -> tuple[list[Any], Integers]:
    try:
        return factorised(values)
    except TypeError:  # A list or the like, which is about to be refused.
        return values, np.arange(len(values))


def _cells(
    name: Hashable, values: list[Any], codes: Integers, group_by: Hashable
) -> Iterator[tuple[np.ndarray, Floats]]:
    """The keys and the numbers of a column's cells. A numbered group gives each row two cells."""
    found = []
    try:
        for value in values:
            found.append(list(read_cells({name: value}, group_by).items()))
    except ValueError:
        with naming_row(int(np.argmax(codes == len(found)))):
            raise
    for k in range(max(map(len, found), default=0)):
        keys, numbers = zip(
            *(own[k] if k < len(own) else (None, math.nan) for own in found), strict=True
        )
        yield objects(keys)[codes], np.array(numbers, np.float64)[codes]


def read_times(column: Any) -> tuple[Floats, Floats]:
    """As `read_time` gives them, with NaN for a value that is no time."""
    if column.dtype not in (nw.Datetime, nw.Date):
        values = column.to_list()
        # Equal instants in two zones are not the same time, so only text and numbers are merged.
        is_plain = column.dtype.is_numeric() or column.dtype == nw.String
        values, codes = _distinct(values) if is_plain else (values, np.arange(len(values)))
        read = np.full((len(values), 2), np.nan)
        for i, value in enumerate(values):
            with suppress(ValueError):
                read[i] = read_time(value)
        return read[codes, 0], read[codes, 1]
    if getattr(column.dtype, "time_zone", None) is None:
        return _seconds(column), np.broadcast_to(np.nan, len(column))
    times = _seconds(column.dt.replace_time_zone(None))
    return times, np.round(
        times - _seconds(column.dt.convert_time_zone("UTC").dt.replace_time_zone(None))
    )


def _seconds(column: Any) -> Floats:
    return (column.to_numpy().astype("M8[us]") - np.datetime64(0, "us")) / np.timedelta64(1, "s")
