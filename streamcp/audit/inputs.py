"""The arguments, forecasts and labels that an audit and a comparison share, checked as a whole."""

import math
from collections.abc import Sized
from numbers import Integral, Real
from typing import Any

import numpy as np

from streamcp._numerics.arrays import Floats
from streamcp.data.bounds import LabelRange, as_typed
from streamcp.data.cells import is_missing
from streamcp.data.scaler import MAX_MAGNITUDE

MAX_LAG = 10_000


def read_bounds(bounds: Any) -> LabelRange:
    try:
        return LabelRange(*bounds)
    except TypeError:
        raise ValueError(f"bounds are a pair such as (0, 1), not {bounds!r:.60}") from None


def require_finite(bounds: LabelRange, subject: str, instead: str) -> None:
    if not bounds.high - bounds.low <= MAX_MAGNITUDE:
        raise ValueError(
            f"{subject} needs finite bounds, not {bounds}, since one rare and huge label could "
            f"make up for any run of errors: give bounds that no label can pass, or {instead}"
        )


def read_quantile(quantile: Any) -> float | None:
    if quantile is None:
        return None
    if not isinstance(quantile, Real) or not 0 < float(quantile) < 1:
        raise ValueError(f"the quantile is a level between 0 and 1, not {quantile!r:.60}")
    return as_typed(quantile)


def read_lag(lag: Any) -> int:
    if not isinstance(lag, Integral) or not 0 <= int(lag) <= MAX_LAG:
        raise ValueError(f"the lag is a whole number of rounds, 0 to {MAX_LAG:,}, not {lag!r:.60}")
    return int(lag)


def read_value(value: Any, name: str, bounds: LabelRange) -> float:
    """A forecast or a label within the bounds, or NaN if it is missing."""
    if not isinstance(value, Sized) and is_missing(value):
        return math.nan
    try:
        number = bounds.check(value)
    except ValueError as error:
        raise ValueError(str(error).replace("label", name, 1)) from None
    if abs(number) > MAX_MAGNITUDE:
        raise ValueError(f"the {name} {number:g} is larger than {MAX_MAGNITUDE:g} in size")
    return number


def read_columns(columns: dict[str, Any], bounds: LabelRange) -> list[Floats]:
    """Sequences, series or frames of one column, as arrays of one length with NaN for gaps."""
    arrays = {name: _read_column(values, name, bounds) for name, values in columns.items()}
    if len({len(array) for array in arrays.values()}) > 1:
        counts = ", ".join(f"{len(array):,} {name}s" for name, array in arrays.items())
        raise ValueError(f"each round needs one of each, but there are {counts}")
    return list(arrays.values())


def _read_column(values: Any, name: str, bounds: LabelRange) -> Floats:
    column = np.asarray(values)
    if column.dtype.kind in "US":  # One text in a list would make text of all its numbers.
        column = np.asarray(values, dtype=object)
    if np.ma.is_masked(values):
        column = np.where(values.mask, np.nan, column)
    if column.ndim == 2 and column.shape[1] == 1:
        column = column[:, 0]
    if column.ndim != 1:
        raise ValueError(f"the {name}s must be one column, not of the shape {column.shape}")
    if column.dtype.kind in "biuf":
        numbers = column.astype(np.float64)
        is_outside = (numbers < bounds.low) | (numbers > bounds.high)
        doubtful = np.flatnonzero(is_outside | (np.abs(numbers) > MAX_MAGNITUDE))
        # A narrow float is read as the decimal that it prints as: 0.3, and not 0.30000001.
        if column.dtype.kind == "f" and column.itemsize < 8:
            numbers = column.astype(str).astype(np.float64).clip(*bounds)
    else:
        numbers, doubtful = np.empty(len(column)), np.arange(len(column))
    for i in doubtful.tolist():
        try:
            numbers[i] = read_value(column[i], name, bounds)
        except ValueError as error:
            raise ValueError(f"row {i}: {error}") from None
    return numbers
