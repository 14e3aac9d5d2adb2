"""A group's forecasts as Python hands them to Spark, and as the user gets them."""

import numpy as np
import pyarrow as pa
from pyspark.sql import DataFrame, types

from streamcp._numerics.arrays import Floats
from streamcp.spark.answers import ERROR, check_names, with_names
from streamcp.spark.columns import SparkFrame
from streamcp.spark.panel.inputs import PanelInput
from streamcp.spark.panel.outcome import IS_OUTCOME, unless_all_failed, with_outcome
from streamcp.spark.panel.times import UTC, as_text, returned_type
from streamcp.uncertainty.batch import column_names

WARNING = "warning"
LARGE_TYPES = "spark.sql.execution.arrow.useLargeVarTypes"


class ForecastTable:
    """All columns travel under their positions, in just the types that Spark expects.

    Attributes:
        levels: those of the quantiles.
        schema: that of `answered` and `refused`.
    """

    def __init__(self, source: SparkFrame, history: PanelInput, levels: Floats) -> None:
        (forecast, *ends) = column_names(levels)
        (time_kind, time_type) = returned_type(history.time)
        self.levels = levels
        self._keys = history.keys
        self._time = history.time._replace(kind=time_kind)
        numbers = [forecast, "mean", *ends]
        self._ours = ["origin", "horizon", *numbers]
        check_names([*self._keys, self._time], "column", [*self._ours, WARNING, ERROR])

        is_large = source.frame.sparkSession.conf.get(LARGE_TYPES) == "true"
        self._text = pa.large_string() if is_large else pa.string()
        self._types = [time_type or self._text] * 2 + [pa.int64()] + [pa.float64()] * len(numbers)
        kinds = [field.dataType for field in history.written(source).schema][: len(self._keys)]
        kinds += [time_kind, time_kind, types.LongType(), *[types.DoubleType()] * len(numbers)]
        kinds += [types.StringType()] * 2
        self._error = _positions(len(kinds))[-1]
        fields = list(map(types.StructField, _positions(len(kinds)), kinds))
        self.schema = types.StructType(fields).add(IS_OUTCOME, types.BooleanType())

    def answered(self, rows: pa.Table, forecasts: pa.Table, warning: str | None) -> pa.Table:
        """From a group's rows, and what `Outlook.to_frame` gave for them."""
        first = np.zeros(len(forecasts), np.int64)
        keys = [
            forecasts[name].cast(rows[name].type)
            if name in forecasts.column_names
            else rows[name][:1].take(first)
            for name in (field.name for field in self._keys)
        ]
        columns = [forecasts[name] for name in (self._time.name, *self._ours)]
        if isinstance(self._time.kind, types.StringType):
            columns[:2] = as_text(*columns[:2])
        return self._table(keys, columns, warning, None)

    def refused(self, tables: list[pa.Table], warning: str | None, error: str) -> pa.Table:
        """A row for each series that the group's history or its future has."""
        names = [field.name for field in self._keys]
        keys = pa.concat_tables([rows.select(names) for rows in tables])
        keys = keys.rename_columns(_positions(len(names))).group_by(_positions(len(names)))
        distinct = keys.aggregate([])
        blanks = [pa.nulls(len(distinct))] * len(self._types)
        return self._table(distinct.columns, blanks, warning, error)

    def named(self, answers: DataFrame) -> DataFrame:
        answers = unless_all_failed(answers, self._error)
        return with_names(answers, [*self._keys, self._time], [*self._ours, WARNING, ERROR])

    def _table(self, keys: list[pa.Array], columns: list[pa.Array], *notes: str | None) -> pa.Table:
        arrays = [key.cast(UTC) if getattr(key.type, "tz", None) else key for key in keys]
        arrays += [column.cast(kind) for column, kind in zip(columns, self._types, strict=True)]
        arrays += [pa.repeat(pa.scalar(note, self._text), len(keys[0])) for note in notes]
        return with_outcome(pa.table(arrays, _positions(len(arrays))))


def _positions(n: int) -> list[str]:
    return [f"_{position}" for position in range(n)]
