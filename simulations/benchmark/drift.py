"""The peers' own methods for drift. Each puts an interval around somebody's point forecast."""

import io
import warnings
from collections.abc import Callable
from contextlib import redirect_stderr, redirect_stdout
from typing import Protocol, Self

import numpy as np
from conformalopt import ConformalPredictor
from mapie.regression import TimeSeriesRegressor
from refitted import Batch, Refitted
from sklearn.base import BaseEstimator, RegressorMixin
from sklearn.ensemble import HistGradientBoostingRegressor, VotingRegressor
from sklearn.linear_model import Ridge
from trial import LEVEL, Ends, Stream

FIRST_FORECAST, MIN_ERRORS = 25, 50
GAMMA, WINDOW = 0.01, 1000
TUNED_AT = (MIN_ERRORS, 250, 1000)

warnings.filterwarnings("ignore", module="mapie|conformalopt")  # They warn at every update.


class Calibrator(Protocol):
    def interval(self, i: int, forecast: float) -> Ends: ...
    def learn(self, i: int, forecast: float, label: float) -> None: ...


def ridge_and_trees(X: np.ndarray, y: np.ndarray) -> Batch:
    """A line and boosted trees, averaged: the first suits our series, and the second our tables."""
    trees = HistGradientBoostingRegressor(early_stopping=False, random_state=0)
    model = VotingRegressor([("ridge", Ridge()), ("trees", trees)]).fit(X, y)
    return lambda objects: np.repeat(model.predict(objects)[:, None], 2, axis=1)


class Calibrated:
    """The calibrator sees only errors that the forecast made out of sample."""

    def __init__(self, calibrator: Callable[[], Calibrator], stream: Stream) -> None:
        self.points = Refitted(ridge_and_trees, stream, FIRST_FORECAST)
        self.calibrator, self.bounds, self.n_errors = calibrator(), stream.bounds, 0

    def interval(self, i: int) -> Ends:
        forecast, _ = self.points.interval(i)
        return self.bounds if self.n_errors < MIN_ERRORS else self.calibrator.interval(i, forecast)

    def learn(self, i: int, label: float) -> None:
        self.points.learn(i, label)
        forecast, upper = self.points.interval(i)
        if forecast == upper:  # Or else they are the bounds, and no forecast was made.
            self.calibrator.learn(i, forecast, label)
            self.n_errors += 1


class PassThrough(RegressorMixin, BaseEstimator):
    """Its one feature is the forecast, which spares MAPIE three calls of the trees a row."""

    def fit(self, X: object = None, y: object = None) -> Self:
        self.n_features_in_, self.fitted_ = 1, True
        return self

    def predict(self, X: np.ndarray) -> np.ndarray:
        return X[:, 0]


class AdaptiveInference:
    """MAPIE's ACI: each label adapts the level, then enters the window of scores."""

    def __init__(self) -> None:
        self.model = TimeSeriesRegressor(PassThrough().fit(), method="aci", cv="prefit")
        self.first: list[tuple[float, float]] = []

    def interval(self, i: int, forecast: float) -> Ends:
        X = np.array([[forecast]])
        _, ends = self.model.predict(X, confidence_level=LEVEL, allow_infinite_bounds=True)
        return tuple(ends[0, :, 0])

    def learn(self, i: int, forecast: float, label: float) -> None:
        X, y = np.array([[forecast]]), np.array([label])
        if len(self.first) >= MIN_ERRORS:
            if len(self.first) == MIN_ERRORS:  # MAPIE learns its level from a first `predict`.
                self.interval(i, forecast)
            self.model.adapt_conformal_inference(X, y, gamma=GAMMA)
        if len(self.first) == WINDOW:
            self.model.update(X, y)
            return
        self.first.append((forecast, label))  # `update` cannot lengthen the window.
        if len(self.first) >= MIN_ERRORS:
            pairs = np.array(self.first)
            self.model.fit(pairs[:, :1], pairs[:, 1])


class QuantileTracker:
    """conformalopt's default, a linear tracker of the absolute error, tuned by its own search."""

    def __init__(self) -> None:
        self.errors: list[float] = []
        self.radii: dict[int, float] = {}

    def interval(self, i: int, forecast: float) -> Ends:
        self.radii[i] = self.model.predict()
        radius = max(self.radii[i], 0)
        return forecast - radius, forecast + radius

    def learn(self, i: int, forecast: float, label: float) -> None:
        self.errors.append(abs(label - forecast))
        if i in self.radii:
            self.model.step(self.radii.pop(i), self.errors[-1])
        if len(self.errors) in TUNED_AT:
            self.model = ConformalPredictor(alpha=1 - LEVEL, hypers={})
            with redirect_stdout(io.StringIO()), redirect_stderr(io.StringIO()):
                self.model.fit(self.errors)
            for error in self.errors:  # `fit` keeps the settings, and forgets the errors.
                self.model.step(self.model.predict(), error)
