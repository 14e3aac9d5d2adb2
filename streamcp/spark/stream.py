"""One model a key, as a transformation of a Spark DataFrame."""

import datetime as dt
import math
from collections.abc import Sequence

from pyspark.sql import DataFrame
from pyspark.sql.streaming.state import GroupStateTimeout

from streamcp.data.times import Duration
from streamcp.online.batches import BatchRegressor
from streamcp.spark.answers import AnswerTable
from streamcp.spark.columns import Names, SparkFrame, choose_columns
from streamcp.spark.events import by_key
from streamcp.spark.models import STATE_SCHEMA, Models
from streamcp.spark.rounds import Rounds
from streamcp.spark.task import KeyTask
from streamcp.uncertainty.prediction import as_levels


def forecast_stream(
    events: DataFrame,
    model: BatchRegressor,
    *,
    key: Names,
    id: Names,
    target: str,
    order: Names,
    quantiles: Sequence[float] = (),
    features: Names | None = None,
    together: bool = False,
    learn_unmatched: bool = True,
    warm_start: bool = False,
    expire_after: str | dt.timedelta | None = None,
    allow_pickle: bool = False,
) -> DataFrame:
    """Give each key a clone of the model, which takes that key's events one by one, in order.

    An event with a null target is forecast. One with a target is learned, by its id. If no event
    comes in a later micro-batch than one that follows it in its key's order, the answers are those
    of one process, however Spark partitions the events and cuts them into micro-batches.

    Args:
        events: streaming or static.
        model: an adaptive or an inductive conformal regressor. It is not changed.
        key: the column, or a list of columns, that says whose event it is.
        id: the same for what ties a label to its forecast, within a key.
        target: the column of the labels.
        order: the column or columns to sort by. In a tie forecasts come first, and then lower ids.
        quantiles: the levels of further columns, such as `q0.1`.
        features: by default, all other columns. Those that the model names are always among them.
        together: forecast the rows that tie in `order` as one batch, and learn such labels as one,
            which helps a model with `time`. No micro-batch may then split a tie.
        learn_unmatched: learn a label whose id has no open round from its own features, as
            `learn_one` does. If False, it is a bad event. A label that comes again always is.
        warm_start: start each key from all that the model has learned, instead of afresh.
        expire_after: forget a key that has had no event for this long on the clock, such as "30d",
            at the end of a micro-batch. An event in that micro-batch saves it, however late.
            If the query was restarted in between, the key first gets that long once more.
            Spark then runs empty micro-batches, so a query with `availableNow` ends only if
            `spark.sql.streaming.noDataMicroBatches.enabled` is false.
        allow_pickle: pickle the state of a model that `dumps` refuses, such as one that wraps a
            regressor of river's. Such a checkpoint may not outlive an upgrade.

    Returns:
        A row for each forecast and each bad event: the key, the id, `forecast`, `lower`, `upper`,
        the quantiles and `error`. Either the numbers are null, or the error is.
    """
    source = SparkFrame(events, "the events")
    models = Models(model, warm_start, allow_pickle)
    levels = as_levels(quantiles).ravel()
    columns = choose_columns(source, model, key, id, order, target, features)
    table = AnswerTable(columns, levels)
    timeout = _milliseconds(expire_after)
    task = KeyTask(columns, models, Rounds(levels, together, learn_unmatched), table, timeout)
    keys = by_key(source, columns)
    if not events.isStreaming:
        # A lambda has no annotations, from which Spark would try to tell the kind of function.
        return table.named(keys.applyInPandas(lambda k, rows: task.whole(k, rows), table.schema))
    models.check_saving()
    clock = GroupStateTimeout.ProcessingTimeTimeout if timeout else GroupStateTimeout.NoTimeout
    return table.named(
        keys.applyInPandasWithState(task.micro_batch, table.schema, STATE_SCHEMA, "append", clock)
    )


def _milliseconds(expire_after: str | dt.timedelta | None) -> int | None:
    if expire_after is None:
        return None
    duration = Duration.of(expire_after)
    if not duration.seconds:
        raise ValueError(
            f"expire_after is a fixed time above 0, such as 6h or 30d, not {expire_after!r}"
        )
    return math.ceil(1000 * duration.seconds)
