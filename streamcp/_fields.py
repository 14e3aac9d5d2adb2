"""What a component needs to write its named fields to a saved file, and to read them back.

A component has `to_fields()` and `from_fields(fields)`, and a tag in `files.saved.tags`. Its
fields may hold numbers, text, arrays, containers of those, and other components.
"""

from collections.abc import Callable, Sequence
from typing import Any, ClassVar, Self, TypeVar

import numpy as np
from numpy.typing import DTypeLike

from streamcp._numerics.arrays import factorised

Kind = TypeVar("Kind")
Written = dict[str, Any]

MAX_COUNT = 2**53


class Fields:
    """The fields of one component. Each is checked as it is read, since compiled code trusts it."""

    def __init__(self, values: dict[Any, Any]) -> None:
        self._values = values

    def __getitem__(self, name: Any) -> Any:
        if name not in self._values:
            raise ValueError(f"the field {name!r} is missing")
        return self._values[name]

    def __contains__(self, name: Any) -> bool:
        return name in self._values

    def get(self, name: Any, kind: type[Kind]) -> Kind:
        return _checked(name, self[name], kind)

    def optional(self, name: Any, kind: type[Kind]) -> Kind | None:
        return None if self[name] is None else self.get(name, kind)

    def each(self, name: Any, kind: type[Kind]) -> list[Kind]:
        return [_checked(name, item, kind) for item in self.get(name, list)]

    def table(self, name: Any, kind: type[Kind]) -> dict[Any, Kind]:
        return {key: _checked(name, item, kind) for key, item in self.get(name, dict).items()}

    def count(self, name: Any, most: int = MAX_COUNT) -> int:
        if not 0 <= self.get(name, int) <= most:
            raise ValueError(f"the field {name!r} is no count up to {most:,}")
        return self[name]

    def array(self, name: Any, *shape: int | None, dtype: DTypeLike = np.float64) -> np.ndarray:
        """An array of this shape, in which None stands for any length."""
        array = self.get(name, np.ndarray)
        fits = array.ndim == len(shape) and all(
            wanted in (None, size) for wanted, size in zip(shape, array.shape, strict=True)
        )
        if not fits or array.dtype != dtype:
            raise ValueError(f"the field {name!r} has the wrong shape or type")
        return array

    def records(self, name: Any, dtype: np.dtype[Any], length: Any = None) -> np.ndarray:
        """What `record_fields` wrote. Fields of 64-bit integers are counts."""
        columns = Fields(self.get(name, dict))
        names = dtype.names or ()
        shape = len(columns[names[0]]) if length is None else length
        records = np.zeros(shape, dtype)
        for field in names:
            values = records[field]
            if values.dtype.names:
                values[...] = columns.records(field, values.dtype, values.shape)
                continue
            values[...] = columns.array(field, *values.shape, dtype=values.dtype)
            if values.dtype == np.int64 and not ((values >= 0) & (values <= MAX_COUNT)).all():
                raise ValueError(f"the field {field!r} is no count")
        return records

    def column(self, name: Any, length: int) -> np.ndarray:
        """What `column_field` wrote. Its reader must check the type and the further axes."""
        column = _column(self[name])
        if column.shape[:1] != (length,):
            raise ValueError(f"the column {name!r} has the wrong length")
        return column


def column_field(column: np.ndarray) -> Any:
    """An array of numbers, of records or of objects. Objects that repeat are written once."""
    if column.dtype.names:
        return {"ndim": column.ndim, "records": record_fields(column)}
    if column.dtype != object:
        return column
    values, codes = factorised(column.ravel().tolist())
    return {"values": values, "codes": codes.astype(np.int32).reshape(column.shape)}


def _column(field: Any) -> np.ndarray:
    if isinstance(field, np.ndarray):
        return field
    if "codes" in field:
        return np.fromiter(field["values"], object)[field["codes"]]
    ndim = field["ndim"]
    parts = field["records"]
    dtype = np.dtype([(name, part.dtype, part.shape[ndim:]) for name, part in parts.items()])
    column = np.zeros(next(iter(parts.values())).shape[:ndim], dtype)
    for name in parts:
        column[name] = Fields(parts).array(name, *column[name].shape, dtype=column[name].dtype)
    return column


def record_fields(records: np.ndarray) -> Any:
    """An array of records as an array for each of its fields."""
    names = records.dtype.names
    return {name: record_fields(records[name]) for name in names} if names else records


class Cached:
    """Fields that can be made again from the rest of a file, and so need no upgrade.

    They are read only when their version is the one that is asked for.
    """

    def __init__(self, version: int, fields: Written | Callable[[], Written]) -> None:
        self.version = version
        self._fields = fields

    def read(self, version: int) -> Written | None:
        if version != self.version:
            return None
        return self._fields() if callable(self._fields) else self._fields


class SavedAsArguments:
    """For a class whose instances are nothing but these arguments, which it checks itself."""

    __slots__ = ()
    saved_arguments: ClassVar[Sequence[str]] = ()

    def to_fields(self) -> Written:
        return {name: getattr(self, name) for name in self.saved_arguments}

    @classmethod
    def from_fields(cls, fields: Fields) -> Self:
        return cls(**{name: fields[name] for name in cls.saved_arguments})


def _checked(name: str, value: Any, kind: type[Kind]) -> Kind:
    if not isinstance(value, kind):
        raise ValueError(f"the field {name!r} holds a {type(value).__name__}")
    return value
