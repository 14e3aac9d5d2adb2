"""Batch methods for quantiles, untuned, and fitted anew as the history grows."""

import time
from collections.abc import Callable
from typing import NamedTuple

import numpy as np
import pandas as pd
from lightgbm import LGBMRegressor
from quantile_forest import ExtraTreesQuantileRegressor

from ahead.lags import known_columns
from ahead.tasks import LEVELS, Task

GROWTH_BEFORE_REFIT = 1.05

# From the past's columns and labels, and the columns of new rows, to the new rows' quantiles.
Rival = Callable[[pd.DataFrame, pd.Series, pd.DataFrame], np.ndarray]


class Forecasts(NamedTuple):
    """The quantiles of the scored rows, and the processor time for each row that was forecast."""

    quantiles: np.ndarray
    seconds_per_row: float


def boosting(X: pd.DataFrame, y: pd.Series, new: pd.DataFrame) -> np.ndarray:
    """A model for each level."""
    options = {"objective": "quantile", "n_jobs": 1, "random_state": 0, "verbose": -1}
    models = (LGBMRegressor(alpha=level, **options).fit(X.to_numpy(), y) for level in LEVELS)
    return np.column_stack([model.predict(new.to_numpy()) for model in models])


def forest(X: pd.DataFrame, y: pd.Series, new: pd.DataFrame) -> np.ndarray:
    model = ExtraTreesQuantileRegressor(min_samples_leaf=5, max_samples_leaf=None, random_state=0)
    usual = X.median().fillna(0)
    return model.fit(X.fillna(usual), y).predict(new.fillna(usual), quantiles=LEVELS)


def seasonal_naive(X: pd.DataFrame, y: pd.Series, new: pd.DataFrame) -> np.ndarray:
    """The same time yesterday or last week, whichever has erred less, plus its past errors."""
    errors = {lag: y - X[lag].fillna(X["last label"]) for lag in ("yesterday", "last week")}
    lag = min(errors, key=lambda lag: errors[lag].abs().mean())
    return np.add.outer(
        new[lag].fillna(new["last label"]).to_numpy(), np.nanquantile(errors[lag], LEVELS)
    )


RIVALS: dict[str, Rival] = {
    "LightGBM": boosting,
    "quantile-forest": forest,
    "seasonal naive": seasonal_naive,
}


def replay(rival: Rival, task: Task) -> Forecasts:
    """Only the scored rows are forecast. Their lags are fresh even when the fit is not."""
    start = time.process_time()
    X, n_known = known_columns(task), task.frame["at"].searchsorted(task.cutoffs)
    quantiles, first = [], task.first_scored
    while first < len(X):
        n = n_known[first]
        stop = np.searchsorted(n_known, n * GROWTH_BEFORE_REFIT)
        quantiles.append(rival(X[:n], task.labels[:n], X[first:stop]))
        first = stop
    uncrossed = np.sort(np.vstack(quantiles), axis=1)
    return Forecasts(uncrossed, (time.process_time() - start) / len(uncrossed))
