"""Our forecaster on each task, with its defaults. One model learns on from window to window."""

import sys
import time
import warnings
from collections.abc import Iterator
from pathlib import Path
from statistics import fmean, geometric_mean

import numpy as np
import pandas as pd

from leaderboard.losses import DECILES, judge
from leaderboard.tasks import KEY, Task, Window, read_tasks
from streamcp.online import ConformalForecaster

RIVALS = {"Chronos-2": "Chronos-2", "best": "the best", "seasonal naive": "seasonal naive"}


def table(folder: Path) -> Iterator[list[str]]:
    """Lower scores are better. The last row leaves out a refused task, and says so."""
    published = [title[0].upper() + title[1:] for title in RIVALS.values()]
    compared = [f"Over {title}" for title in RIVALS.values()]
    yield ["Task", "streamcp", *published, *compared, "80% covers", "Processor time"]
    _warm_up()
    ratios, coverages, times = [], [], []
    n_tasks = 0
    for task in read_tasks(folder):
        n_tasks += 1
        theirs = np.array([task.published[name] for name in RIVALS])
        shown = [f"{score:#.4g}" for score in theirs]
        try:
            forecasts, seconds = forecast(task)
            result = judge(task, forecasts)
        except ValueError as error:
            print(f"{task.name}: {error}", file=sys.stderr)
            yield [task.name, "refused", *shown, *[""] * (len(RIVALS) + 2)]
            continue
        ratios.append(result.score / theirs)
        coverages.append(result.coverage)
        times.append(seconds)
        figures = [*(f"{ratio:.3f}" for ratio in ratios[-1]), f"{result.coverage:.1%}"]
        yield [task.name, f"{result.score:#.4g}", *shown, *figures, f"{seconds:.1f} s"]
    if ratios:
        title = f"Geometric mean of {len(ratios)} of {n_tasks} tasks"
        means = [f"{geometric_mean(column):.3f}" for column in np.transpose(ratios)]
        rest = f"{fmean(coverages):.1%} on average", f"{sum(times):.0f} s in all"
        yield [title, *[""] * (1 + len(RIVALS)), *means, *rest]


def forecast(task: Task) -> tuple[list[np.ndarray], float]:
    """The deciles of each window, and the processor's seconds of learning and forecasting."""
    model = ConformalForecaster(task.horizon, time="time", series=KEY, past_features=task.past)
    is_learned = pd.Series(False, task.rows.index)
    forecasts = []
    seconds = 0.0
    for history, future in task.windows():
        new_rows = history[~is_learned[history.index]]
        is_learned[new_rows.index] = True
        start = time.process_time()
        forecasts.append(_deciles(model, Window(new_rows, future), task.known))
        seconds += time.process_time() - start
    return forecasts, seconds


def _deciles(model: ConformalForecaster, window: Window, known: list[str]) -> np.ndarray:
    """NaN for a future row that gets no forecast."""
    placing = [*KEY, "time"]
    with warnings.catch_warnings(action="ignore"):
        model.learn_many(window.history, "label")
        issued = model.forecast_distribution(window.future[[*placing, *known]]).to_frame(DECILES)
    lined_up = window.future[placing].merge(issued, how="left", on=placing)
    return lined_up[[f"q{level}" for level in DECILES]].to_numpy(float)


def _warm_up() -> None:
    """So that the first task does not pay for the compiling and importing that all need."""
    model = ConformalForecaster(7)
    labels = np.random.default_rng(0).normal(size=400)
    model.learn_many(pd.DataFrame({"label": labels}), "label")
    model.forecast_distribution()
