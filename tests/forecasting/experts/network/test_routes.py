"""A remembered series is laid out only where it is new, and that changes no forecast."""

import copy

import numpy as np
import pandas as pd
import pytest

from streamcp.forecasting.experts.network import routes
from streamcp.online import ConformalForecaster


@pytest.fixture
def rows():
    random = np.random.default_rng(0)
    prices = random.random(400)
    labels = np.rint(100 + 30 * prices + random.normal(size=400).cumsum())
    return pd.DataFrame({"at": pd.date_range("2030", periods=400), "price": prices, "y": labels})


def quantiles(model, future):
    return model.what_if(future.drop(columns="y")).to_frame(quantiles=[0.1, 0.5, 0.9])


def started(rows):
    model = ConformalForecaster(3, time="at")
    model.learn_many(rows[:300], "y")
    quantiles(model, rows[300:303])
    return model


def test_forecasts_are_those_of_a_copy_that_remembers_nothing(rows):
    rows.loc[330, "y"] += 0.5
    model = started(rows)
    for start, stop in [(300, 301), (301, 305), (310, 311), (311, 331), (331, 332), (332, 395)]:
        model.learn_many(rows[start:stop], "y")
        future = rows[stop : stop + 3]
        assert quantiles(model, future).equals(quantiles(copy.deepcopy(model), future))


def test_a_change_to_the_past_is_seen(rows):
    model = started(rows[["at", "y"]])
    future = rows[["at", "y"]][300:303]
    before = quantiles(model, future)
    model.learn_many(rows[["at", "y"]][298:299].assign(y=60.0), "y", revise=True)
    assert not quantiles(model, future).equals(before)
    assert quantiles(model, future).equals(quantiles(copy.deepcopy(model), future))


def test_a_new_row_does_not_have_its_series_laid_out_again(rows, monkeypatch):
    model = started(rows)
    monkeypatch.delattr(routes, "routes_of")
    for start in range(300, 310):
        model.learn_many(rows[start : start + 1], "y")
        found = quantiles(model, rows[start + 1 : start + 4]).forecast.iloc[0]
        assert found == pytest.approx(rows.y[start + 1], abs=6)
