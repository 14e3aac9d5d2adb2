"""Synthetic panels whose dependence is known."""

import numpy as np
import pandas as pd

from streamcp.online import ConformalForecaster


def long(values, keys=None, step="D", start="2030-01-01"):
    """From an array of (series, times). The keys are a dict of columns."""
    n_series, n_times = values.shape
    keys = keys or {"id": range(n_series)}
    columns = {name: np.repeat(list(own), n_times) for name, own in keys.items()}
    times = np.tile(pd.date_range(start, periods=n_times, freq=step), n_series)
    return pd.DataFrame(columns | {"at": times, "y": values.ravel()})


def taught(rows, horizon=4, series="id", **options):
    model = ConformalForecaster(horizon, time="at", series=series, **options)
    model.learn_many(rows, "y")
    return model
