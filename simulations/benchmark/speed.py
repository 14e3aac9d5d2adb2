"""Time against river's linear pipeline, and time and size over a million rows.

Contenders take turns on the same rows and each keeps its best turn, so a busy machine slows
them alike.
"""

import pickle
import time
from collections.abc import Callable, Iterator
from functools import partial
from typing import Any

import numpy as np
import pandas as pd
from river import conf, linear_model, preprocessing

from streamcp.game import KernelSceptic
from streamcp.kernels import Poly
from streamcp.online import AdaptiveConformalRegressor, DefensiveRegressor

BOUNDS = (0, 20)
N_TURNS, TURN = 20, 1000

Pairs = list[tuple[dict[str, float], float]]


def synthetic(n_rows: int, width: int, seed: int = 0) -> tuple[pd.DataFrame, pd.Series]:
    """A linear signal, with normal noise of deviation 1."""
    generator = np.random.default_rng(seed)
    X = pd.DataFrame(generator.normal(size=(n_rows, width))).add_prefix("x")
    return X, (10 + 2 * X["x0"] + generator.normal(size=n_rows)).clip(*BOUNDS)


def as_pairs(X: pd.DataFrame, y: pd.Series) -> Pairs:
    return list(zip(X.to_dict("records"), y.tolist(), strict=True))


def pipeline() -> Any:
    return preprocessing.StandardScaler() | linear_model.LinearRegression()


def steps(model: Any, pairs: Pairs) -> None:
    for x, y in pairs:
        model.predict_one(x, with_interval=True)
        model.learn_one(x, y)


def learning(model: Any, pairs: Pairs) -> None:
    for x, y in pairs:
        model.learn_one(x, y)


def seconds(job: Callable[[], None]) -> float:
    start = time.perf_counter()
    job()
    return time.perf_counter() - start


def ratios() -> Iterator[list[str]]:
    yield ["Job", "streamcp", "river", "Ratio"]
    for width in (2, 8, 30, 100, 1000):
        turn = TURN if width < 1000 else TURN // 10
        models = AdaptiveConformalRegressor(BOUNDS), conf.RegressionJackknife(pipeline())
        turns = (as_pairs(*synthetic(turn, width, seed)) for seed in range(N_TURNS))
        times = [[seconds(partial(steps, model, pairs)) for model in models] for pairs in turns]
        # The first turns are left out: our windows are still filling, which makes them cheaper.
        yield _compared(f"A step, {width:,} features", times[3:], turn)
    for n_rows in (2000, 20_000):
        X, y = synthetic(n_rows, 10)
        pairs, k29 = as_pairs(X, y), DefensiveRegressor(BOUNDS, sceptic=KernelSceptic(Poly(1, 3)))
        times = [
            [
                seconds(partial(k29.clone().learn_many, X, y)),
                seconds(partial(learning, pipeline(), pairs)),
            ]
            for _ in range(N_TURNS)
        ]
        yield _compared(f"`learn_many`, {n_rows:,} rows of 10 features", times, n_rows)


def _compared(job: str, times: list[list[float]], n_rows: int) -> list[str]:
    ours, theirs = np.min(times, axis=0) / n_rows * 1e6
    return [job, f"{ours:,.2f} µs", f"{theirs:,.2f} µs", f"{ours / theirs:.3f}"]


def growth() -> Iterator[list[str]]:
    yield ["Rows", "A step, over river's", "Pickled size", "Coverage", "Mean absolute error"]
    model, peer = AdaptiveConformalRegressor(BOUNDS), conf.RegressionJackknife(pipeline())
    # Once pickled, an object's attributes are slower to reach. So a twin is pickled, and not timed.
    twin, times = model.clone(), []
    for seed in range(1_000_000 // TURN):
        pairs = as_pairs(*synthetic(TURN, 8, seed))
        times.append([seconds(partial(steps, each, pairs)) for each in (model, peer)])
        steps(twin, pairs)
        if (n_rows := len(times) * TURN) in (10_000, 100_000, 1_000_000):
            ours, theirs = np.min(times[-min(N_TURNS, len(times) // 2) :], axis=0)
            probe = pickle.loads(saved := pickle.dumps(twin))
            error = np.mean(
                [abs(probe.predict_one(x) - y) for x, y in as_pairs(*synthetic(5000, 8, 1000))]
            )
            cells = f"{ours / theirs:.2f}", f"{len(saved) / 1000:.0f} kB", f"{model.coverage:.1%}"
            yield [f"{n_rows:,}", *cells, f"{error:.3f}"]
