"""The forecaster, row by row."""

import datetime as dt

import numpy as np
import pandas as pd
import polars as pl
import pytest
from river import datasets
from river.conf import Interval

from streamcp.online import AdaptiveConformalRegressor, ConformalForecaster


def day(number):
    return dt.datetime(2030, 1, 1) + dt.timedelta(days=number)


def taught(n_days=30, **row):
    model = ConformalForecaster(3, time="at")
    for number, noise in enumerate(np.random.default_rng(0).normal(size=n_days)):
        model.learn_one(100 + noise, {"at": day(number)} | row)
    return model


def test_a_series_gets_its_own_forecast_from_its_first_label():
    model = ConformalForecaster(1, time="at", series="shop")
    model.learn_one(5, {"at": day(0), "shop": "kiosk"})
    model.learn_one(9000, {"at": day(0), "shop": "mall"})
    assert model.forecast(1, [{"shop": "mall"}]) == [9000]
    assert model.forecast(1, [{"shop": "kiosk", "at": day(1)}]) == [5]


@pytest.mark.parametrize(
    "xs",
    [
        [{"At": day(40)}, {"At": day(41)}],
        [{"when": day(40)}, {"when": day(41)}],
        [{}, {"at": day(41)}],
    ],
)
def test_times_in_xs_are_never_ignored(xs):
    with pytest.raises(ValueError, match="time names the feature 'at', which the row lacks"):
        taught().forecast(2, xs)


def test_a_feature_may_come_later():
    model = taught()
    generator = np.random.default_rng(1)
    for number in range(30, 150):
        promo = int(generator.random() < 0.3)
        model.learn_one(100 + 50 * promo + generator.normal(), {"at": day(number), "promo": promo})
    assert model.forecast(2, [{"promo": 1}, {"promo": 0}]) == pytest.approx([150, 100], abs=8)


def test_it_gives_intervals_and_takes_dict_rows():
    model = taught()
    intervals = model.forecast(3, with_interval=True)
    outlook = model.forecast_distribution([{"at": day(number)} for number in (30, 31, 32)])
    assert all(type(interval) is Interval for interval in intervals)
    assert [[each.lower, each.upper] for each in intervals] == outlook.interval().tolist()
    assert model.forecast_distribution([{}] * 3).forecast.tolist() == model.forecast(3)
    assert ConformalForecaster(2, (0, 9)).forecast(2, with_interval=True)[0].upper == 9


def test_a_days_ordinal_is_a_time():
    model = AdaptiveConformalRegressor((0, 100), time="ordinal_date", forest=False)
    for x, y in datasets.TrumpApproval().take(30):
        model.predict_one(x)
        model.learn_one(x, y)
    assert set(model.coverage_by_horizon) == {0, 1}


def test_a_label_whose_features_have_changed_still_finds_its_round_by_its_time():
    model = AdaptiveConformalRegressor((0, 100), time="at", forest=False)
    issued = [model.open_round({"at": day(number), "x": 1.0}) for number in range(3)]
    outcome = model.close_round({"at": day(1), "x": 0.9}, 50)
    assert (outcome.was_open, outcome.issued.upper, model.n_open) == (True, issued[1].upper, 2)


@pytest.mark.parametrize("kind", ["regressor", "forecaster"])
def test_with_a_time_a_key_that_rows_lack_means_no_event(kind):
    random = np.random.default_rng(0)
    *days, tomorrow = pd.date_range("2030-01-01", periods=151)
    model = AdaptiveConformalRegressor((0, 1000), time="at", forest=False)
    if kind == "forecaster":
        model = ConformalForecaster(1, time="at")
    for day in days:
        event = {"promo": 1} if random.random() < 0.3 else {}
        model.learn_one(x={"at": day} | event, y=random.normal(150 if event else 100))
    rows = {"at": tomorrow, "promo": 1}, {"at": tomorrow}
    found = [
        model.forecast(1, [x])[0] if kind == "forecaster" else model.predict_one(x) for x in rows
    ]
    assert found == pytest.approx([150, 100], abs=3)


def shops_in_a_feature(n_shops, n_rows):
    random = np.random.default_rng(0)
    shops = random.integers(n_shops, size=n_rows)
    rows = pd.DataFrame({"at": range(n_rows), "shop": [f"shop {k}" for k in shops]})
    return rows, 100 + random.normal(0, 20, n_shops)[shops] + random.normal(size=n_rows)


def test_with_a_time_a_hundred_categories_are_all_learned():
    rows, labels = shops_in_a_feature(100, 3000)
    model = ConformalForecaster(500, time="at")
    model.learn_many(rows[:2500], labels[:2500])
    errors = np.abs(model.forecast_distribution(rows[2500:]).forecast - labels[2500:])
    assert errors.max() < 6


def test_with_a_time_the_cap_on_categories_is_told():
    rows, labels = shops_in_a_feature(250, 3000)
    with pytest.warns(UserWarning, match="200 categories of each, so it ignores"):
        ConformalForecaster(1, time="at").learn_many(rows, labels)


@pytest.mark.parametrize("library", [pd, pl], ids=["pandas", "polars"])
def test_the_briefing_has_the_alarm_of_a_series_that_has_halved(library):
    labels = np.random.default_rng(0).normal(100, 2, (2, 70))
    labels[1, 60:] /= 2
    model = ConformalForecaster(1, time="at", series="shop")
    rang = []
    for days in [range(50), *([number] for number in range(50, 70))]:
        rows = [{"at": day(k), "shop": shop, "y": labels[shop, k]} for k in days for shop in (0, 1)]
        model.learn_many(library.DataFrame(rows), "y")
        model.forecast_distribution()
        alarms = model.briefing().alarms
        rang += zip(alarms["shop"], alarms["at"], strict=True)
    assert [shop for shop, _ in rang] == [1]
    assert day(60) <= rang[0][1] <= day(65)
