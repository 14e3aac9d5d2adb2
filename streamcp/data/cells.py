"""A dict row as users have it, checked and reduced to numbers."""

import datetime as dt
import enum
import math
from collections.abc import Hashable, Mapping, Sized
from decimal import Decimal
from numbers import Real
from typing import Any, NamedTuple

import numpy as np

from streamcp._fields import Fields, Written

Row = Mapping[Any, Any]
Cells = dict[Hashable, float]

EPOCH = dt.datetime(1970, 1, 1)
_NUMBERS = (int, float, Real, Decimal, np.bool_)


class Category(NamedTuple):
    """The key of the cell that is 1 where the feature has this text."""

    feature: Hashable
    text: str

    def __str__(self) -> str:
        return f"{self.feature}={self.text}"

    def to_fields(self) -> Written:
        return {"feature": self.feature, "text": self.text}

    @classmethod
    def from_fields(cls, fields: Fields) -> "Category":
        return cls(fields["feature"], fields.get("text", str))


def read_cells(row: Row, group_by: Hashable = None, copy: bool = True) -> Cells:
    """Numbers under their names, each text as 1 under a `Category`, and nothing for the missing.

    Rows with the same content give equal cells, in whatever order their keys come. A number under
    `group_by` is a category as well, since groups are often numbered. Without `copy`, a row
    that needs no change is returned itself.
    """
    try:  # The commonest row has only Python's own finite numbers, and then so has its sum.
        total = sum(row.values(), 0.0)
        if type(total) is float and total - total == 0.0 and group_by is None:
            return {**row} if copy else row  # type: ignore[return-value]
    except (TypeError, OverflowError):
        pass
    except AttributeError:
        hint = ". Put a text in a dict, and name its key with on=" if isinstance(row, str) else ""
        raise TypeError(f"a row is a dict of features, not a {type(row).__name__}{hint}") from None
    cells: Cells = {}
    for name, value in row.items():
        if type(value) is float and value - value == 0.0:
            cells[name] = value
        elif isinstance(value, str | enum.Enum) or is_pandas(value, "Interval"):
            cells[Category(name, str(value))] = 1.0
        elif not math.isnan(number := _number(name, value)):
            cells[name] = number
    if group_by is not None and group_by in cells:
        cells[Category(group_by, repr(cells[group_by]))] = 1.0
    return cells


def is_missing(value: Any) -> bool:
    return value is None or is_pandas(value, "NAType") or bool(value != value)


def is_pandas(value: Any, name: str) -> bool:
    """pandas' types are known by name, since pandas may not be installed."""
    return type(value).__name__ == name and type(value).__module__.startswith("pandas")


def source_of(key: Hashable) -> Hashable:
    """The user's feature that a cell comes from."""
    return key.feature if isinstance(key, Category) else key


def row_of(cells: Cells) -> dict[Hashable, float | str]:
    """A row that has these cells."""
    texts = {key.feature: key.text for key in cells if isinstance(key, Category)}
    return texts | {key: value for key, value in cells.items() if not isinstance(key, Category)}


def _number(name: Hashable, value: Any) -> float:
    """The value as a finite float, or NaN if it is missing. Times count in seconds."""
    if isinstance(value, _NUMBERS) and not isinstance(value, np.timedelta64):
        try:
            number = float(value)
        except OverflowError:
            number = math.inf
        if math.isinf(number):
            raise ValueError(f"the feature {name!r} must be finite, not {number}")
        return number
    if not isinstance(value, Sized) and is_missing(value):
        return math.nan
    if is_pandas(value, "Period"):
        value = value.start_time
    if isinstance(value, dt.time):
        return 3600 * value.hour + 60 * value.minute + value.second + value.microsecond / 1e6
    if isinstance(value, dt.datetime) and value.tzinfo:
        return value.timestamp()
    if isinstance(value, dt.datetime):
        return (dt.datetime.combine(value.date(), value.time()) - EPOCH).total_seconds()
    if isinstance(value, dt.date | np.datetime64):
        value = np.datetime64(value).astype("M8[us]") - np.datetime64(0, "s")
    if isinstance(value, dt.timedelta | np.timedelta64):
        return float(np.timedelta64(value).astype("m8[us]") / np.timedelta64(1, "s"))
    kind = type(value).__name__
    raise ValueError(f"the feature {name!r} must be a number, text, a time or None, not a {kind}")
