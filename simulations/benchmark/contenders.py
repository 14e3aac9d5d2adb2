"""streamcp with its defaults, and each peer at the best that a user could easily give it."""

import logging
from collections.abc import Callable
from functools import partial
from typing import Any

import numpy as np
from cache import Cache
from crepes import WrapRegressor
from crepes.extras import DifficultyEstimator
from drift import AdaptiveInference, Calibrated, QuantileTracker
from mapie.regression import ConformalizedQuantileRegressor
from online_cp import ConformalRidgeRegressor
from refitted import Batch, Refitted
from river import conf, forest, linear_model, preprocessing
from sklearn.ensemble import GradientBoostingRegressor, RandomForestRegressor
from trial import LEVEL, WARM_UP, Contender, Ends, Outcome, Stream, judge, trial

from streamcp.online import AdaptiveConformalRegressor

logging.disable(logging.INFO)  # MAPIE remarks on every pair of quantiles that cross.


class RiverModel:
    def __init__(self, model: Any, rows: list[dict[Any, Any]]) -> None:
        self.model, self.rows = model, rows

    def interval(self, i: int) -> Ends:
        interval = self.model.predict_one(self.rows[i], with_interval=True)
        return interval.lower, interval.upper

    def learn(self, i: int, label: float) -> None:
        self.model.learn_one(self.rows[i], label)


def ours(stream: Stream) -> RiverModel:
    model = AdaptiveConformalRegressor(
        stream.bounds, confidence_level=LEVEL, group_by=stream.group_by
    )
    return RiverModel(model, stream.features.to_dict("records"))


def jackknife(regressor: Any, stream: Stream) -> RiverModel:
    rows = [dict(enumerate([1.0, *x])) for x in stream.matrix.tolist()]
    return RiverModel(conf.RegressionJackknife(regressor.clone(), confidence_level=LEVEL), rows)


def mondrian(stream: Stream) -> RiverModel:
    return jackknife(forest.AMFRegressor(seed=0), stream)


class OnlineRidge:
    def __init__(self, stream: Stream) -> None:
        self.X = np.column_stack([np.ones(len(stream.matrix)), stream.matrix])
        self.model, self.bounds = ConformalRidgeRegressor(a=1, warnings=False), stream.bounds

    def interval(self, i: int) -> Ends:
        if i < WARM_UP:
            return self.bounds
        interval = self.model.predict(self.X[i], epsilon=1 - LEVEL)
        return interval.lower, interval.upper

    def learn(self, i: int, label: float) -> None:
        self.model.learn_one(self.X[i], label)


def normalised_forest(X: np.ndarray, y: np.ndarray) -> Batch:
    """Calibrated out of bag, so every row both trains and calibrates."""
    model = WrapRegressor(RandomForestRegressor(oob_score=True, random_state=0))
    model.fit(X, y)
    difficulty = DifficultyEstimator().fit(
        X=X, residuals=y - model.learner.oob_prediction_, scaler=True, oob=True
    )
    model.calibrate(X, y, de=difficulty, oob=True, seed=0)
    return partial(model.predict_int, confidence=LEVEL)


def quantile_boosting(X: np.ndarray, y: np.ndarray) -> Batch:
    """Every third row calibrates."""
    booster = GradientBoostingRegressor(loss="quantile", random_state=0)
    model = ConformalizedQuantileRegressor(booster, confidence_level=LEVEL)
    held_out = np.arange(len(y)) % 3 == 0
    model.fit(X[~held_out], y[~held_out]).conformalize(X[held_out], y[held_out])
    return lambda objects: model.predict_interval(objects)[1][:, :, 0]


CONTENDERS: dict[str, Callable[[Stream], Contender]] = {
    "streamcp": ours,
    "river, linear": partial(
        jackknife, preprocessing.TargetStandardScaler(linear_model.BayesianLinearRegression())
    ),
    "river, forest": partial(jackknife, forest.ARFRegressor(seed=0)),
    "river, Mondrian": mondrian,
    "online-cp": OnlineRidge,
    "crepes": partial(Refitted, normalised_forest),
    "MAPIE": partial(Refitted, quantile_boosting),
    "MAPIE, ACI": partial(Calibrated, AdaptiveInference),
    "conformalopt": partial(Calibrated, QuantileTracker),
}


def outcome(name: str, stream: Stream, cache: Cache) -> Outcome:
    run = partial(trial, stream, CONTENDERS[name])
    return judge(stream, run() if name == "streamcp" else cache.fetch(name, stream.key, run))
