"""How a value of each of Spark's types gets to Python, and an id or a key back, unchanged.

Spark's own way is through pandas, which rounds integers in a column that has a null, takes NaN
for null, and confuses the two halves of a repeated hour. So an event's values go as JSON,
and come as text. A panel needs no state, so it can go as Arrow, which holds them all exactly.
"""

import datetime as dt
from collections.abc import Callable
from decimal import Decimal
from typing import Any, NamedTuple

from pyspark.sql import Column, functions, types

Expression = Callable[[Column], Column]


def _unchanged(column: Column) -> Column:
    return column


class Codec(NamedTuple):
    """The steps that a value takes.

    Attributes:
        write: in Spark, to what JSON or Arrow holds exactly.
        parse: in Python, from text. A number or a boolean of JSON needs none.
        restore: in Spark, from what Python returns to what a cast turns into the first type.
    """

    write: Expression = _unchanged
    parse: Callable[[str], Any] | None = None
    restore: Expression = _unchanged


def name_codec(kind: types.DataType) -> Codec | None:
    """For a key, an id or an order: values stay apart and in order. NaN is missing, as null is."""
    match kind:
        case types.IntegralType() | types.BooleanType():
            return Codec()
        case types.StringType():
            return Codec(functions.try_validate_utf8)
        case types.DateType() | types.TimestampNTZType() | types.NullType():
            return Codec(_text)
        case types.TimestampType():
            return Codec(functions.unix_micros, restore=_from_microseconds)
        case types.DecimalType():
            return Codec(_text, Decimal)
        case types.FractionalType():
            return Codec(_zero_unsigned, float, _double)
        case types.BinaryType():
            return Codec(functions.hex, restore=functions.unhex)
    return None


def feature_codec(kind: types.DataType) -> Codec | None:
    """A timestamp is read off the wall clock of the session's time zone."""
    match kind:
        case types.FloatType() | types.DoubleType():
            return Codec(_number, float)  # JSON spells an infinity as text.
        case types.NumericType() | types.BooleanType() | types.StringType():
            return Codec()
        case types.NullType():
            return Codec(_text)
        case types.DateType():
            return Codec(_text, dt.date.fromisoformat)
        case types.TimestampType() | types.TimestampNTZType():
            return Codec(lambda at: _text(at.cast("timestamp_ntz")), dt.datetime.fromisoformat)
        case types.DayTimeIntervalType():
            return Codec(lambda span: span.cast("interval day to second").cast("decimal(20,6)"))
    return None


def time_codec(kind: types.DataType) -> Codec | None:
    """For a model's time. A timestamp keeps its offset from UTC, so it is an instant too."""
    if isinstance(kind, types.TimestampType):
        return Codec(_with_offset, dt.datetime.fromisoformat)
    return feature_codec(kind)


def label_codec(kind: types.DataType) -> Codec | None:
    """NaN stays apart from null. A 32-bit label is the decimal that it shows, as everywhere."""
    match kind:
        case types.FloatType():
            return Codec(lambda column: _double(_text(column)), float)
        case types.NumericType() | types.BooleanType() | types.NullType():
            return Codec(_double, float)
    return None


def arrow_codec(kind: types.DataType) -> Codec | None:
    """For a panel's time and features. A decimal is the float that the model would make of it."""
    match kind:
        case types.DecimalType():
            return Codec(_double)
        case types.StringType() | types.NullType():
            return Codec(_text)
    return None if feature_codec(kind) is None else Codec()


def arrow_key_codec(kind: types.DataType) -> Codec | None:
    """For a panel's groups and series: equal values become the same, whatever their width."""
    match kind:
        case types.IntegralType():
            return Codec(lambda column: column.cast("long"))
        case types.FloatType() | types.DoubleType():
            return Codec(_zero_unsigned)
        case types.StringType() | types.NullType():
            return Codec(_text)
    return None if name_codec(kind) is None else Codec()


def _text(column: Column) -> Column:
    return column.cast("string")


def _with_offset(at: Column) -> Column:
    return functions.concat(_text(at.cast("timestamp_ntz")), functions.date_format(at, "XXX"))


def _double(column: Column) -> Column:
    return column.cast("double")


def _number(column: Column) -> Column:
    return functions.nanvl(_double(column), _double(functions.lit(None)))


def _zero_unsigned(column: Column) -> Column:
    return _number(column) + 0.0  # Adding 0 turns -0.0 into the 0.0 that it equals.


def _from_microseconds(text: Column) -> Column:
    return functions.timestamp_micros(text.cast("long"))
