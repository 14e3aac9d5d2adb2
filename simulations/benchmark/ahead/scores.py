"""Our backtest beside the rivals' replays, by pinball loss, calibration and time."""

import time
from collections.abc import Iterator
from functools import partial
from pathlib import Path

import numpy as np
import pandas as pd
from cache import Cache

from ahead.lags import known_columns
from ahead.rivals import RIVALS, Forecasts, replay
from ahead.tasks import LEVELS, Task, folder_tasks, shipped_tasks
from streamcp import online


def backtest(task: Task) -> pd.DataFrame:
    model = online.AdaptiveConformalRegressor(task.bounds, time="at", series=task.series)
    delay = f"{task.days_late}d" if task.days_late else None
    return online.backtest(
        model, task.frame, task.labels, every="1d", delay=delay, quantiles=LEVELS
    )


def ours(task: Task) -> tuple[Forecasts, float]:
    """With the coverage of the 90% interval. Every row is forecast, so every row is timed."""
    start = time.process_time()
    scored = backtest(task)[task.first_scored :]
    seconds = (time.process_time() - start) / len(task.labels)
    y = task.labels.to_numpy()[task.first_scored :]
    coverage = ((scored["lower"] <= y) & (y <= scored["upper"])).mean()
    return Forecasts(scored[[f"q{level}" for level in LEVELS]].to_numpy(), seconds), coverage


def theirs(task: Task, cache: Cache) -> list[Forecasts]:
    arrays = known_columns(task).to_numpy(), task.labels.to_numpy()
    key = *arrays, task.first_scored, task.days_late, LEVELS
    return [cache.fetch(name, key, partial(replay, rival, task)) for name, rival in RIVALS.items()]


def judge(task: Task, forecasts: Forecasts) -> tuple[float, float]:
    """The mean pinball loss, and the farthest that a level is from its share of the labels.

    A label equal to the quantile may count on either side, as calm hours do for a wind farm.
    """
    levels, y = np.array(LEVELS), task.labels.to_numpy()[task.first_scored :, None]
    errors = y - forecasts.quantiles.clip(*task.bounds)
    pinball = np.maximum(levels * errors, (levels - 1) * errors).mean()
    nearest_share = levels.clip((errors < 0).mean(axis=0), (errors <= 0).mean(axis=0))
    return pinball, np.abs(nearest_share - levels).max()


def table(data: Path | None, cache: Cache) -> Iterator[list[str]]:
    """A method's cell has its loss, then its miscalibration and its time for a row."""
    yield ["Task", "Scored rows", "streamcp", *RIVALS, "Our 90% covers", "Ours over the best rival"]
    shipped, ratios = shipped_tasks(), []
    backtest(shipped["water flow"])  # So that compiling and importing are not timed.
    for name, task in ((folder_tasks(data) if data else {}) | shipped).items():
        (own, coverage), cells, losses = ours(task), [], []
        for forecasts in [own, *theirs(task, cache)]:
            loss, miscalibration = judge(task, forecasts)
            micros = forecasts.seconds_per_row * 1e6
            cells.append(f"{loss:#.4g} ({miscalibration:.3f}, {micros:,.0f} µs)")
            losses.append(loss)
        ratios.append(losses[0] / min(losses[1:]))
        yield [name, f"{len(own.quantiles):,}", *cells, f"{coverage:.1%}", f"{ratios[-1]:.2f}"]
    yield ["Geometric mean", *[""] * (len(RIVALS) + 3), f"{np.exp(np.log(ratios).mean()):.2f}"]
