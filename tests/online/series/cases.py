"""Each model that has a time, forecasting the steps after one series of synthetic labels."""

import numpy as np
import pandas as pd
import pytest

from streamcp.online import AdaptiveConformalRegressor, ConformalForecaster, backtest

every_seed = pytest.mark.parametrize("seed", range(3))
every_model = pytest.mark.parametrize("model", ["forecaster", "regressor"])


def ahead(model, labels, horizon, step="D", start="2020-01-01", features=None, **options):
    """A frame with `forecast`, `lower`, `upper` and `mean`. Features reach to the horizon."""
    n = len(labels)
    rows = pd.DataFrame(
        {"at": pd.date_range(start, periods=n + horizon, freq=step)} | (features or {})
    )
    if model == "forecaster":
        forecaster = ConformalForecaster(horizon, time="at", **options)
        forecaster.learn_many(rows[:n], np.asarray(labels, float))
        return forecaster.forecast_distribution(rows[n:]).to_frame()
    regressor = AdaptiveConformalRegressor((-np.inf, np.inf), time="at", forest=False, **options)
    backtest(
        regressor, rows[:n], pd.Series(labels, dtype=float), every="1d" if step == "h" else None
    )
    predictions = regressor.predict_distribution_many(rows[n:])
    return predictions.to_frame().assign(mean=predictions.mean).reset_index(drop=True)


def coverage(table, labels):
    return ((table.lower <= labels) & (labels <= table.upper)).mean()
