"""The arguments, forecasts and labels that an audit and a comparison share, checked as a whole."""

import math
from collections.abc import Sequence, Sized
from numbers import Integral
from typing import Any

import numpy as np

from streamcp._numerics.arrays import Floats
from streamcp.audit.claims import Claim, level_named
from streamcp.data.bounds import LabelRange
from streamcp.data.cells import is_missing
from streamcp.data.scaler import MAX_MAGNITUDE

MAX_LAG = 10_000


def read_bounds(bounds: Any, *, are_needed: bool) -> LabelRange:
    """By default they are those of a probability if they are needed, and else there are none."""
    if bounds is None:
        return LabelRange(0, 1) if are_needed else LabelRange(-math.inf, math.inf)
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


def read_lag(lag: Any) -> int:
    if not isinstance(lag, Integral) or not 0 <= int(lag) <= MAX_LAG:
        raise ValueError(f"the lag is a whole number of rounds, 0 to {MAX_LAG:,}, not {lag!r:.60}")
    return int(lag)


def read_value(value: Any, name: str, bounds: LabelRange, is_end: bool = False) -> float:
    """A forecast or a label within the bounds, or NaN if it is missing.

    A quantile or the end of an interval may also lie on an infinite bound.
    """
    if not isinstance(value, Sized) and is_missing(value):
        return math.nan
    is_infinite = isinstance(value, float | np.floating) and math.isinf(value)
    if is_end and is_infinite and value in (bounds.low, bounds.high):
        return float(value)
    try:
        number = bounds.check(value)
    except ValueError as error:
        raise ValueError(str(error).replace("label", name, 1)) from None
    if abs(number) > MAX_MAGNITUDE:
        raise ValueError(f"the {name} {number:g} is larger than {MAX_MAGNITUDE:g} in size")
    return number


def read_forecast(
    forecast: Any, claims: Sequence[Claim], name: str, bounds: LabelRange, *, are_ends: bool
) -> Floats:
    """`read_forecasts` for one row."""
    if _n_columns(claims) == 1 and not isinstance(forecast, list | tuple):
        return np.array([[read_value(forecast, name, bounds, are_ends)]])
    return read_forecasts([forecast], claims, name, bounds, are_ends=are_ends)


def read_forecasts(
    forecasts: Any, claims: Sequence[Claim], name: str, bounds: LabelRange, *, are_ends: bool
) -> Floats:
    """A matrix with a column for each quantile and two for an interval, and NaN for gaps."""
    n_columns = _n_columns(claims)
    if n_columns == 1:
        return read_column(forecasts, name, bounds, are_ends)[:, np.newaxis]
    table = as_array(forecasts)
    if len(table := np.atleast_1d(table)) and table.shape[1:] != (n_columns,):
        wanted = "one for each quantile" * (claims[0].kind == "quantile")
        if claims[-1].kind == "interval":
            wanted += ", and then " * bool(wanted) + "the interval's lower and upper ends"
        raise ValueError(
            f"the {name}s need {n_columns} columns ({wanted}), but have the shape {table.shape}"
        )
    for title, claim in zip(getattr(forecasts, "columns", ()), claims, strict=False):
        if claim.kind == "quantile" and level_named(title) not in (None, claim.level):
            raise ValueError(f"the column {title!r} stands where {claim} should")
    columns = [read_column(each, name, bounds, are_ends) for each in table.reshape(-1, n_columns).T]
    if claims[-1].kind == "interval" and (is_crossed := columns[-2] > columns[-1]).any():
        raise ValueError(f"row {is_crossed.argmax()}: the lower end is above the upper end")
    return np.column_stack(columns)


def require_same_length(columns: dict[str, Floats]) -> None:
    if len({len(column) for column in columns.values()}) > 1:
        counts = ", ".join(f"{len(column):,} {name}s" for name, column in columns.items())
        raise ValueError(f"each round needs one of each, but there are {counts}")


def read_column(values: Any, name: str, bounds: LabelRange, is_end: bool = False) -> Floats:
    """A sequence, a series or a frame of one column, as an array with NaN for gaps."""
    column = as_array(values)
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
        numbers = np.empty(len(column))
        doubtful = np.arange(len(column))
    for i in doubtful.tolist():
        try:
            numbers[i] = read_value(column[i], name, bounds, is_end)
        except ValueError as error:
            raise ValueError(f"row {i}: {error}") from None
    return numbers


def as_array(values: Any) -> np.ndarray:
    array = np.asarray(values)
    if array.dtype.kind in "US":  # One text in a list would make text of all its numbers.
        array = np.asarray(values, dtype=object)
    return np.where(values.mask, np.nan, array) if np.ma.is_masked(values) else array


def _n_columns(claims: Sequence[Claim]) -> int:
    return len(claims) + (claims[-1].kind == "interval")
