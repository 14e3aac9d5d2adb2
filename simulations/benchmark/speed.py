"""Time against river, and time and size over a million rows.

Contenders take turns on the same rows and each keeps its best turn, so a busy machine slows
them alike.
"""

import pickle
import time
from collections.abc import Iterator
from functools import partial

import footprint
import numpy as np
import pandas as pd
from river import conf, forest, time_series
from timing import BOUNDS, learning, linear_jackknife, pipeline, seconds, steps, synthetic

from streamcp.game import KernelSceptic
from streamcp.kernels import Poly
from streamcp.online import AdaptiveConformalRegressor, ConformalForecaster, DefensiveRegressor

N_TURNS, TURN = 20, 1000
N_FILLING = 3  # The first turns are left out: our windows are still filling, which is cheaper.
N_TURNS_WITH_TREES = 6


def ratios() -> Iterator[list[str]]:
    yield ["Job", "streamcp", "river, unless named", "Ratio"]
    yield from map(_step, (2, 8, 30, 100, 1000))
    yield from _steps_with_trees()
    yield _forecasters_row()
    yield from map(_learn_many, (2000, 20_000))
    yield from footprint.rows()


def _step(width: int) -> list[str]:
    turn = TURN if width < 1000 else TURN // 10
    models = AdaptiveConformalRegressor(BOUNDS), linear_jackknife()
    turns = (synthetic(turn, width, seed) for seed in range(N_TURNS))
    times = [[seconds(partial(steps, model, pairs)) for model in models] for pairs in turns]
    return _compared(f"A step, {width:,} features", np.min(times[N_FILLING:], axis=0) / turn)


def _steps_with_trees() -> Iterator[list[str]]:
    """The mean of all turns, in processor time: the best turn would be one that grows no trees."""
    ours = AdaptiveConformalRegressor(BOUNDS, forest=True)
    steps(ours.clone(), synthetic(TURN, 8))  # So that compiling and importing are not timed.
    peers = forest.ARFRegressor(seed=0), forest.AMFRegressor(seed=0)
    models = ours, *map(conf.RegressionJackknife, peers)
    turns = (synthetic(TURN, 8, seed) for seed in range(N_TURNS_WITH_TREES))
    times = [[seconds(partial(steps, m, t), time.process_time) for m in models] for t in turns]
    means = np.mean(times, axis=0) / TURN
    yield _compared("A step with trees, 8 features", means[[0, 1]])
    yield _compared("The same, beside `AMFRegressor`", means[[0, 2]])


def _forecasters_row() -> list[str]:
    """The mean of all turns after the first, so that tuning the network counts."""

    def play(model: time_series.base.Forecaster, labels: np.ndarray) -> None:
        for label in labels.tolist():
            model.learn_one(label)
            model.forecast(12)

    months = np.arange(N_TURNS_WITH_TREES * TURN)
    labels = np.random.default_rng(0).normal(100 + 10 * np.sin(months * np.pi / 6))
    models = ConformalForecaster(12), time_series.SNARIMAX(2, 0, 1, m=12, sp=1)
    turns = labels.reshape(-1, TURN)
    times = [[seconds(partial(play, m, t), time.process_time) for m in models] for t in turns]
    job = "A forecaster's row, learned and forecast 12 ahead, beside `SNARIMAX`"
    return _compared(job, np.mean(times[1:], axis=0) / TURN)


def _learn_many(n_rows: int) -> list[str]:
    pairs = synthetic(n_rows, 10)
    X, y = pd.DataFrame([x for x, _ in pairs]), pd.Series([y for _, y in pairs])
    k29 = DefensiveRegressor(BOUNDS, sceptic=KernelSceptic(Poly(1, 3)))
    times = [
        [
            seconds(partial(k29.clone().learn_many, X, y)),
            seconds(partial(learning, pipeline(), pairs)),
        ]
        for _ in range(N_TURNS)
    ]
    job = f"`learn_many`, {n_rows:,} rows of 10 features"
    return _compared(job, np.min(times, axis=0) / n_rows)


def _compared(job: str, seconds_per_row: np.ndarray) -> list[str]:
    ours, theirs = seconds_per_row * 1e6
    return [job, f"{ours:,.2f} µs", f"{theirs:,.2f} µs", f"{ours / theirs:.3f}"]


def growth() -> Iterator[list[str]]:
    yield ["Rows", "A step, over river's", "Pickled size", "Coverage", "Mean absolute error"]
    model, peer = AdaptiveConformalRegressor(BOUNDS), linear_jackknife()
    # Once pickled, an object's attributes are slower to reach. So a twin is pickled, and not timed.
    twin, times = model.clone(), []
    for seed in range(1_000_000 // TURN):
        pairs = synthetic(TURN, 8, seed)
        times.append([seconds(partial(steps, each, pairs)) for each in (model, peer)])
        steps(twin, pairs)
        if (n_rows := len(times) * TURN) in (10_000, 100_000, 1_000_000):
            ours, theirs = np.min(times[-min(N_TURNS, len(times) // 2) :], axis=0)
            probe = pickle.loads(saved := pickle.dumps(twin))
            error = np.mean([abs(probe.predict_one(x) - y) for x, y in synthetic(5000, 8, 1000)])
            cells = f"{ours / theirs:.2f}", f"{len(saved) / 1000:.0f} kB", f"{model.coverage:.1%}"
            yield [f"{n_rows:,}", *cells, f"{error:.3f}"]
