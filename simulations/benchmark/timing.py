"""The timer, and the loops that are timed. They need nothing from the `bench` extra."""

import time
from collections.abc import Callable, Iterable
from typing import Any

import numpy as np
from river import conf, linear_model, preprocessing

BOUNDS = (0, 20)

Pair = tuple[dict[Any, float], float]


def synthetic(n_rows: int, width: int, seed: int = 0) -> list[Pair]:
    """A linear signal, with normal noise of deviation 1."""
    generator, names = np.random.default_rng(seed), [f"x{k}" for k in range(width)]
    X = generator.normal(size=(n_rows, width))
    y = (10 + 2 * X[:, 0] + generator.normal(size=n_rows)).clip(*BOUNDS)
    rows = (dict(zip(names, x, strict=True)) for x in X.tolist())
    return list(zip(rows, y.tolist(), strict=True))


def pipeline() -> Any:
    return preprocessing.StandardScaler() | linear_model.LinearRegression()


def linear_jackknife() -> Any:
    return conf.RegressionJackknife(pipeline(), confidence_level=0.9)


def steps(model: Any, pairs: Iterable[Pair]) -> None:
    for x, y in pairs:
        model.predict_one(x, with_interval=True)
        model.learn_one(x, y)


def learning(model: Any, pairs: Iterable[Pair]) -> None:
    for x, y in pairs:
        model.learn_one(x, y)


def seconds(job: Callable[[], object], clock: Callable[[], float] = time.perf_counter) -> float:
    start = clock()
    job()
    return clock() - start
