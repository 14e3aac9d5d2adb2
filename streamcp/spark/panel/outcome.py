"""The job fails if every group does. Each group reports how it fared in one further row."""

import numpy as np
import pyarrow as pa
from pyspark.sql import DataFrame, Window, functions

IS_OUTCOME = "is_outcome"


def with_outcome(answers: pa.Table) -> pa.Table:
    """A group's answers and then a copy of the first, which a further column marks."""
    rows = pa.concat_tables([answers, answers.slice(0, 1)])
    return rows.append_column(IS_OUTCOME, pa.array(np.arange(len(rows)) >= len(answers)))


def unless_all_failed(rows: DataFrame, error: str) -> DataFrame:
    """The answers, in their order. `error` names the column of the groups' errors.

    The outcomes meet in one window, so no group is learned twice and the frame stays lazy.
    """
    is_outcome = functions.col(IS_OUTCOME)
    placed = rows.withColumns(
        {
            "window": functions.when(is_outcome, -1).otherwise(functions.spark_partition_id()),
            "position": functions.monotonically_increasing_id(),
        }
    )
    window = (
        Window.partitionBy("window")
        .orderBy("position")
        .rowsBetween(Window.unboundedPreceding, Window.unboundedFollowing)
    )
    judged = placed.withColumn("has_success", functions.max(functions.isnull(error)).over(window))
    cause = functions.concat(functions.lit("every group failed, such as with this: "), error)
    is_kept = (
        functions.when(~is_outcome, True)
        .when(functions.col("has_success"), False)
        .otherwise(functions.raise_error(cause).cast("boolean"))
    )
    return judged.where(is_kept)
