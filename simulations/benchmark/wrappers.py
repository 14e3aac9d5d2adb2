"""The time of the classifier and of the detector, beside that of the models that they wrap."""

import time
from collections.abc import Callable, Iterator
from functools import partial
from typing import Any

import numpy as np
from river import linear_model, preprocessing
from timing import BOUNDS, Pair, pipeline, seconds, synthetic

from streamcp.online import (
    AdaptiveConformalClassifier,
    AdaptiveConformalRegressor,
    ConformalAnomalyDetector,
)

N_TURNS, N_FILLING = 10, 4

Turn = Callable[[list[Pair]], None]


def _asking(model: Any, method: str, is_class: bool = False) -> Turn:
    ask = getattr(model, method)

    def turn(pairs: list[Pair]) -> None:
        for x, y in pairs:
            ask(x)
            model.learn_one(x, y > 10 if is_class else y)

    return turn


def _scoring(detector: ConformalAnomalyDetector) -> Turn:
    def turn(pairs: list[Pair]) -> None:
        for x, y in pairs:
            detector.score_one(x, y)
            detector.learn_one(x, y)

    return turn


def _logistic() -> Any:
    return preprocessing.StandardScaler() | linear_model.LogisticRegression()


def _contests() -> dict[str, tuple[Turn, Turn]]:
    return {
        "Sets around a scaled `LogisticRegression`": (
            _asking(AdaptiveConformalClassifier(_logistic()), "prediction_set", is_class=True),
            _asking(_logistic(), "predict_proba_one", is_class=True),
        ),
        "The detector around a scaled `LinearRegression`": (
            _scoring(ConformalAnomalyDetector(pipeline())),
            _asking(pipeline(), "predict_one"),
        ),
        "The default detector, beside our regressor": (
            _scoring(ConformalAnomalyDetector()),
            _asking(AdaptiveConformalRegressor(BOUNDS), "predict_one"),
        ),
    }


def table() -> Iterator[list[str]]:
    yield ["Model", "Features", "Ours", "The wrapped model alone", "Ratio"]
    for width, n_rows in ((8, 500), (1000, 50)):
        turns = [synthetic(n_rows, width, seed) for seed in range(N_TURNS)]
        for name, contest in _contests().items():
            times = [[seconds(partial(c, t), time.process_time) for c in contest] for t in turns]
            ours, theirs = np.min(times[N_FILLING:], axis=0) / n_rows * 1e6
            yield [
                name,
                f"{width:,}",
                f"{ours:,.0f} µs",
                f"{theirs:,.0f} µs",
                f"{ours / theirs:.2f}",
            ]
