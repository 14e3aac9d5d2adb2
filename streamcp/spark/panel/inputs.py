"""A history or a future: checked in the driver, grouped by Spark, and read on a worker."""

from typing import Any, NamedTuple

import pyarrow as pa
from pyspark.sql import DataFrame, GroupedData, types

from streamcp.online import ConformalForecaster
from streamcp.spark.codecs import Codec, arrow_codec, arrow_key_codec
from streamcp.spark.columns import TIMES, Field, Names, SparkFrame
from streamcp.spark.panel.times import session_zone


class PanelInput(NamedTuple):
    """The columns of one DataFrame.

    Attributes:
        others: the features and the target, in the DataFrame's order.
        zone: the session's, if any column is a timestamp.
    """

    by: list[Field]
    series: list[Field]
    time: Field
    others: list[Field]
    zone: str | None

    @classmethod
    def of_history(
        cls, source: SparkFrame, model: ConformalForecaster, by: Names, target: str
    ) -> "PanelInput":
        label = source.label(target)
        series = model.roles.key_columns
        placed = cls._placed(source, by, series, model.time)
        taken = [field.name for field in (*placed.keys, placed.time)]
        if target in taken:
            raise ValueError(f"the target {target!r} cannot also be a group, a series or the time")
        others = [
            label if name == target else _feature(source, name)
            for name in source.names
            if name not in taken
        ]
        return placed._replace(others=others)._zoned(source)

    def for_future(self, source: SparkFrame, target: str) -> "PanelInput":
        """Only the history's features are taken. The model knows which of them it needs."""
        by, series = ([field.name for field in fields] for fields in (self.by, self.series))
        names = [f.name for f in self.others if f.name != target and f.name in source.names]
        placed = self._placed(source, by, series, self.time.name)
        return placed._replace(others=[_feature(source, name) for name in names])._zoned(source)

    @classmethod
    def _placed(cls, source: SparkFrame, by: Names, series: Any, time: Any) -> "PanelInput":
        if source.frame.isStreaming:
            raise ValueError(
                f"{source.rows} are a static DataFrame: a stream needs forecast_stream"
            )
        groups = source.keys("by", by, arrow_key_codec)
        parts = [source.field("series", name, arrow_key_codec) for name in series]
        advice = "A time is a timestamp, a date, ISO text or a whole number"
        if time in [field.name for field in groups]:
            raise ValueError(f"by cannot take the time {time!r}: a group needs its whole history")
        return cls(groups, parts, source.field("time", time, _time_codec, advice), [], None)

    def _zoned(self, source: SparkFrame) -> "PanelInput":
        has_zone = any(isinstance(field.kind, types.TimestampType) for field in self.fields)
        return self._replace(zone=session_zone(source.frame.sparkSession) if has_zone else None)

    @property
    def keys(self) -> list[Field]:
        """The columns of the group and of the series, each once."""
        return list({field.name: field for field in (*self.by, *self.series)}.values())

    @property
    def fields(self) -> list[Field]:
        return [*self.keys, self.time, *self.others]

    def written(self, source: SparkFrame) -> DataFrame:
        columns = [field.written().alias(f"_{n}") for n, field in enumerate(self.fields)]
        return source.numbered().select(*columns)

    def grouped(self, source: SparkFrame) -> GroupedData:
        n_by = len({field.name for field in self.by})
        return self.written(source).groupBy(*(f"_{n}" for n in range(n_by)))

    def named(self, rows: pa.Table) -> pa.Table:
        """A group's rows as Spark hands them over, with the user's names and the zone."""
        columns = [
            column.cast(pa.timestamp("us", self.zone))
            if isinstance(field.kind, types.TimestampType)
            else column
            for field, column in zip(self.fields, rows.columns, strict=True)
        ]
        return pa.table(columns, [field.name for field in self.fields])

    def for_model(self, rows: pa.Table) -> pa.Table:
        """By series and time. The other columns settle ties, so Spark's order never counts."""
        selected = rows.select([field.name for field in (*self.series, self.time, *self.others)])
        numbered = selected.rename_columns(
            [f"_{n}" for n in range(selected.num_columns)]
        ).combine_chunks()
        ordered = numbered.sort_by([(name, "ascending") for name in numbered.column_names])
        return ordered.rename_columns(selected.column_names)


def check_future(history: PanelInput, future: PanelInput) -> None:
    """With another type, a key would find no history, and a time or a feature would be misread."""
    known = {field.name: field for field in history.fields}
    for field in future.fields:
        first = known[field.name]
        is_key = field in future.keys
        if _family(first.kind, is_key) != _family(field.kind, is_key):
            raise TypeError(
                f"the column {field.name!r} is of type {first.kind.simpleString()} in the history, "
                f"but {field.kind.simpleString()} in the future: cast one of them"
            )


def _family(kind: types.DataType, is_key: bool) -> str:
    """Types that reach the model as the same values have one name."""
    match kind:
        case types.NumericType() | types.BooleanType() if not is_key:
            return "number"
        case types.IntegralType():
            return "integer"
        case types.StringType():
            return "text"
    return kind.simpleString()


def _time_codec(kind: types.DataType) -> Codec | None:
    return arrow_codec(kind) if isinstance(kind, (*TIMES, types.NumericType)) else None


def _feature(source: SparkFrame, name: str) -> Field:
    return source.field("the model", name, arrow_codec, "It would be a feature: cast it or drop it")
