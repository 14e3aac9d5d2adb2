"""History, replayed as it would have happened."""

from collections.abc import Sequence
from contextlib import nullcontext
from dataclasses import replace
from numbers import Integral
from typing import Any

import numpy as np

from streamcp._progress import with_progress
from streamcp.forecasting.panel.replay.replay import backtest_ids, replay_history, times_for
from streamcp.forecasting.panel.replay.schedule import Schedule
from streamcp.forecasting.panel.verbs import Verbs
from streamcp.online.arguments import whole_number
from streamcp.online.batches import BatchRegressor
from streamcp.online.frames import as_frame, lined_up, read_frame, read_labels, without_labels
from streamcp.online.row_verbs import RowVerbs
from streamcp.online.unnamed_dates import refuse_newest_first
from streamcp.uncertainty.batch import column_names
from streamcp.uncertainty.prediction import as_levels


def backtest(
    model: BatchRegressor,
    frame: Any,
    labels: Any,
    every: Any = None,
    delay: Any = None,
    quantiles: Sequence[float] = (),
    *,
    progress: bool | None = None,
) -> Any:
    """Forecast each period's rows together as it starts, from the labels that had come by then.

    At the end it learns the labels that still wait, so the model is ready for the next period.

    Args:
        model: it is trained in place.
        frame: the rows, in any order if the model has a `time`.
        labels: one for each row, or the name of their column. A row without one is only forecast.
        every: the period, such as "1d", "6h", "1w" or "1mo"; by default, each moment is one. For a
            model without `time`, a number of rows.
        delay: how long after its period ends a label comes; without `time`, in rows.
        quantiles: the levels of further columns, such as `q0.1`.
        progress: whether to show a bar; by default, on a terminal or in a notebook.

    Returns:
        A frame like the given one, with the columns `forecast`, `lower` and `upper`.
    """
    levels = as_levels(quantiles).ravel()
    schedule = _schedule(model, every, delay)
    table = read_frame(frame, model.roles.time)
    if model.roles.time is None:
        refuse_newest_first(table)
    if isinstance(labels, str):
        table, labels = table.drop(labels), table[labels].to_numpy()
    name = getattr(labels, "name", None)
    labels = lined_up(labels, table)
    checked = read_labels(labels, len(table), model.label_range, model.clip_labels, may_lack=True)
    table = without_labels(table, name, checked, model.roles)
    values = np.empty((len(table), 3 + len(levels)))

    with model.lock:
        panel = model.panel
        verbs: Verbs = panel or RowVerbs(model, is_scored=False)
        rows = replace(model.table_of(table, backtest_ids(len(table))), labels=checked)
        rows = panel.memory.admit(rows) if panel else rows
        times = times_for(rows, verbs, schedule)
        if (needed := model.n_open + schedule.most_open(times)) > model.max_open_rounds:
            raise ValueError(
                f"{needed:,} rounds would be open at once: "
                f"raise max_open_rounds from {model.max_open_rounds:,}"
            )
        periods = schedule.periods(times)
        with panel.guarded(len(rows)) if panel else nullcontext():
            replay = replay_history(verbs, rows, periods, schedule)
            for positions, predictions in with_progress(replay, "Backtest", len(periods), progress):
                values[positions] = predictions.table(levels)
    return as_frame(dict(zip(column_names(levels), values.T, strict=True)), table)


def _schedule(model: BatchRegressor, every: Any, delay: Any) -> Schedule:
    if model.roles.time is not None:
        return Schedule.of(every, delay)
    if not all(value is None or isinstance(value, Integral) for value in (every, delay)):
        raise ValueError("a duration needs a model with time=: without, every and delay count rows")
    size = whole_number(1 if every is None else every, "every", least=1)
    return Schedule.in_rows(size, whole_number(delay or 0, "delay"))
