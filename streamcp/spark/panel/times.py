"""A panel's times: the zone in which they are read, and the type in which they come back."""

import datetime as dt
import re

import pyarrow as pa
import pyarrow.compute as pc
from pyspark.sql import SparkSession, types

from streamcp.spark.columns import Field

SETTING = "spark.sql.session.timeZone"
UTC = pa.timestamp("us", "UTC")


def session_zone(session: SparkSession) -> str:
    """As Arrow spells it. Java also has such names as GMT+8 and Z."""
    zone = str(session.conf.get(SETTING))
    if fixed := re.fullmatch(r"(?:GMT|UTC?)?([+-])(\d\d?)(?::?(\d\d))?", zone):
        return f"{fixed[1]}{fixed[2]:0>2}:{fixed[3] or '00'}"
    zone = "UTC" if zone in ("Z", "UT") else zone
    try:
        pc.local_timestamp(pa.array([0], pa.timestamp("s", zone)))
    except pa.ArrowInvalid:
        raise ValueError(
            f"only Java knows the time zone {zone!r}: set {SETTING} to a name such as Asia/Tokyo"
        ) from None
    return zone


def returned_type(time: Field) -> tuple[types.DataType, pa.DataType | None]:
    """That of the forecasts' times and origins, for Spark and, unless it is text, for Arrow."""
    match time.kind:
        case types.DateType():
            return time.kind, pa.date32()
        case types.TimestampType():
            return time.kind, UTC
        case types.TimestampNTZType():
            return time.kind, pa.timestamp("us")
        case types.StringType():
            return types.StringType(), None
    return types.LongType(), pa.int64()


def as_text(times: pa.ChunkedArray, origins: pa.ChunkedArray) -> list[pa.Array]:
    """Both in ISO 8601, and as dates if every one is a midnight without a zone."""
    both = pa.concat_arrays([*times.chunks, *origins.chunks]).dictionary_encode()
    moments = both.dictionary.to_pylist()
    if all(moment.timetz() == dt.time() for moment in moments):
        moments = [moment.date() for moment in moments]
    texts = pa.array([moment.isoformat() for moment in moments]).take(both.indices)
    return [texts[: len(times)], texts[len(times) :]]
