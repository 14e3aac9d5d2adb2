"""One forecaster a group, as a transformation of a Spark DataFrame."""

from collections.abc import Sequence

from pyspark.sql import DataFrame

from streamcp.online import ConformalForecaster
from streamcp.spark.columns import Names, SparkFrame
from streamcp.spark.panel.forecasts import ForecastTable
from streamcp.spark.panel.inputs import PanelInput, check_future
from streamcp.spark.panel.task import GroupTask
from streamcp.uncertainty.prediction import as_levels


def forecast_panel(
    history: DataFrame,
    model: ConformalForecaster,
    *,
    by: Names,
    target: str,
    quantiles: Sequence[float] = (),
    future: DataFrame | None = None,
) -> DataFrame:
    """Give each group a clone of the model, which learns its series and forecasts their next steps.

    The answers are those of one process that gets each group's rows in the order of series and
    time, however Spark partitions and orders them.

    Args:
        history: a static long table. Any column that no argument names is a feature.
        model: it needs a `time`. It is not changed, and what it has learned is not used.
        by: the column, or a list of columns, whose values make the groups. Null is a value too.
        target: the column of the labels. A row whose label is null or NaN is skipped.
        quantiles: the levels of further columns, such as `q0.1`.
        future: the features of the next steps, with the columns of `by`, the series and the time.

    Returns:
        The columns of `by` and of `Outlook.to_frame`, then `warning`, with whatever the group's
        model warned of, and `error`. A group that fails has one row for each of its series, with
        the cause in `error`, and null for the time and the numbers. If every group fails, so does
        the action that computes them.
    """
    _check_model(model)
    source = SparkFrame(history, "the rows of the history")
    past = PanelInput.of_history(source, model, by, target)
    levels = as_levels(quantiles).ravel()
    table = ForecastTable(source, past, levels)
    groups = past.grouped(source)
    # A lambda has no annotations, from which Spark would try to tell the kind of function.
    if future is None:
        task = GroupTask(model.clone(), target, past, None, table)
        return table.named(groups.applyInArrow(lambda rows: task.run(rows), table.schema))
    plan = SparkFrame(future, "the rows of the future")
    ahead = past.for_future(plan, target)
    check_future(past, ahead)
    task = GroupTask(model.clone(), target, past, ahead, table)
    pairs = ahead.grouped(plan)
    return table.named(
        groups.cogroup(pairs).applyInArrow(lambda rows, more: task.run(rows, more), table.schema)
    )


def _check_model(model: ConformalForecaster) -> None:
    if not isinstance(model, ConformalForecaster):
        raise TypeError(f"the model is a ConformalForecaster, not a {type(model).__name__}")
    if model.time is None:
        raise ValueError(
            "the rows of a DataFrame have no order, so the model needs a time. Whole numbers will "
            "do, such as row_number() over each series"
        )
