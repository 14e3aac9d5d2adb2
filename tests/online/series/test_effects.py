"""Features and holidays on a single series, and rows that are missing at the edge."""

import holidays
import numpy as np
import pandas as pd
import pytest

from streamcp.online import ConformalForecaster
from tests.online.series.cases import ahead, coverage, every_model, every_seed


@every_model
@every_seed
@pytest.mark.parametrize("kind", [float, str])
def test_a_promotion_is_found_in_three_years_of_months(model, seed, kind):
    random = np.random.default_rng(seed)
    is_on = np.append(random.random(36) < 0.25, [True, False])
    labels = 100 + 50 * is_on[:36] + random.normal(0, 2, 36)
    table = ahead(model, labels, 2, "MS", features={"promotion": is_on.astype(kind)})
    assert table.forecast.to_numpy() == pytest.approx([150, 100], abs=5)
    assert table.upper[1] - table.lower[1] < (22 if (model, kind) == ("regressor", str) else 15)


@pytest.mark.parametrize("model", ["forecaster", pytest.param("regressor", marks=pytest.mark.slow)])
def test_last_summers_heat_is_remembered(model):
    random = np.random.default_rng(0)
    hours = np.arange(24 * 331)
    heat = 12 + 5 * np.sin((hours - 9) * np.pi / 12) + random.normal(0, 1.5, len(hours))
    heat[240:720] += random.uniform(8, 20, 20).repeat(24)
    heat[-24:] += 23
    labels = 1000 + 100 * np.maximum(heat - 22, 0) + random.normal(0, 20, len(hours))
    table = ahead(model, labels[:-24], 24, "h", features={"heat": heat})
    assert table.forecast.to_numpy() == pytest.approx(labels[-24:], rel=0.06)


@every_seed
def test_a_feature_that_is_noise_does_no_harm(seed):
    random = np.random.default_rng(seed)
    labels = random.normal(100, 5, 150)
    features = {"noise": random.normal(size=160), "walk": random.normal(size=160).cumsum()}
    plain = ahead("forecaster", labels, 10).forecast.to_numpy()
    assert ahead("forecaster", labels, 10, features=features).forecast.to_numpy() == pytest.approx(
        plain, abs=2
    )


@every_seed
def test_nor_does_a_noisy_reading_of_a_label_that_wanders(seed):
    """It goes with the label, as yesterday's poll does with a rating, but has nothing to add."""
    random = np.random.default_rng(seed)
    labels = 100 + random.normal(size=500).cumsum()
    polls = np.append(labels[0], labels) + random.normal(0, 3, 501)
    model = ConformalForecaster(1, time="at")
    model.learn_many(pd.DataFrame({"at": range(500), "poll": polls[:500]}), labels)
    low, high = (
        model.what_if(pd.DataFrame({"at": [500], "poll": labels[-1] + error})).forecast.item()
        for error in (-3, 3)
    )
    assert high - low == pytest.approx(0, abs=0.5)


@every_model
@pytest.mark.parametrize("name", ["price", "heat"])
def test_a_value_far_outside_experience_is_named(model, name):
    random = np.random.default_rng(0)
    features = {"price": np.full(61, 4.0), "heat": random.uniform(10, 30, 61)}
    features[name][-1] = 8 if name == "price" else 77
    with pytest.warns(
        UserWarning, match=f"the feature '{name}' is .*, but it has only been from"
    ) as caught:
        ahead(model, random.normal(100, 3, 60), 1, features=features)
    assert len(caught) == 1


@pytest.mark.parametrize(
    ("step", "days_on"), [("W-SAT", -6), ("W-SUN", -6), ("W-SUN", 0), ("W-MON", 0)]
)
def test_a_holidays_week_may_be_dated_by_its_end_or_its_start(step, days_on):
    """4 July 2020 was a Saturday, and 4 July 2021 a Sunday."""
    weeks = pd.date_range(
        "2015-01-01", "2020-07-20" if step == "W-SAT" else "2021-07-20", freq=step
    )
    starts = weeks + pd.Timedelta(days=days_on)
    has_fourth = np.array([(pd.Timestamp(day.year, 7, 4) - day).days in range(7) for day in starts])
    labels = 100 + 80 * has_fourth + np.random.default_rng(0).normal(0, 2, len(weeks))
    table = ahead("forecaster", labels[:-5], 5, step, weeks[0], holidays="US")
    assert table.forecast.to_numpy() == pytest.approx(labels[-5:], rel=0.1)


def test_a_bridge_day_is_told_from_an_ordinary_day_after_a_holiday():
    """5 July was a Friday in 2013, and a Tuesday in 2016."""
    days = pd.date_range("2012-08-01", "2016-07-06")
    public = holidays.country_holidays("US")
    is_off = np.array([day in public for day in days])
    is_bridge = (np.roll(is_off, 1) & (days.day_of_week == 4)) | (
        np.roll(is_off, -1) & (days.day_of_week == 0)
    )
    usual = np.where(is_off | (days.day_of_week >= 5), 300, np.where(is_bridge, 550, 1000))
    labels = usual * np.random.default_rng(0).normal(1, 0.03, len(days))
    table = ahead("forecaster", labels[:-3], 3, start=days[0], holidays="US")
    assert table.forecast.to_numpy() == pytest.approx([300, 1000, 1000], rel=0.08)


def test_a_day_after_a_holiday_that_varies_by_the_year_gets_a_wider_interval():
    random = np.random.default_rng(0)
    days = pd.date_range("2005-01-01", "2016-07-12")
    is_fifth = (days.month == 7) & (days.day == 5)
    labels = 1000 + np.where(is_fifth, 150, 20) * random.normal(size=len(days))
    table = ahead("forecaster", labels[:-10], 10, start=days[0], holidays="US")
    widths = table.upper - table.lower
    assert widths[2] > 200
    assert widths[9] < 90


def test_a_future_may_start_after_rows_without_labels():
    random = np.random.default_rng(0)
    rows = pd.DataFrame({"at": pd.date_range("2030", periods=110), "price": random.random(110)})
    labels = 100 + 20 * rows.price + random.normal(size=110).cumsum()
    model = ConformalForecaster(5, time="at")
    model.learn_many(rows[:105], labels[:105].mask(rows.index[:105] >= 85))
    near = model.what_if(rows[85:90]).to_frame()
    table = model.forecast_distribution(rows[105:]).to_frame()
    assert table.horizon.tolist() == [21, 22, 23, 24, 25]
    assert table["at"].tolist() == rows["at"][105:].tolist()
    assert (table.upper - table.lower).min() > (near.upper - near.lower).max()
    assert coverage(table, labels[105:].to_numpy()) >= 0.8


def test_an_empty_cell_in_the_future_widens_the_interval_to_hold_any_usual_value():
    random = np.random.default_rng(0)
    prices = np.append(random.random(120), [0.5, np.nan])
    labels = 100 + 40 * prices[:120] + random.normal(size=120)
    table = ahead("forecaster", labels, 2, features={"price": prices})
    assert table.upper[0] - table.lower[0] < 8
    assert table.lower[1] < 106 < 134 < table.upper[1]


def test_a_series_forecast_does_not_depend_on_where_a_block_of_rows_ends(monkeypatch):
    random = np.random.default_rng(0)
    rows = pd.DataFrame({"at": np.tile(np.arange(70), 3), "id": np.arange(3).repeat(70)})
    rows["heat"] = random.normal(size=210)
    rows["y"] = 10 * rows.groupby("id").heat.transform(lambda heat: heat.ewm(alpha=0.3).mean())
    model = ConformalForecaster(10, time="at", series="id")
    model.learn_many(rows[rows["at"] < 60], "y")
    future = rows[rows["at"] >= 60].drop(columns="y")
    whole = model.what_if(future).forecast
    monkeypatch.setattr("streamcp.forecasting.panel.issuing.BLOCK", 7)
    assert model.what_if(future).forecast == pytest.approx(whole, rel=1e-6)


def test_an_empty_past_feature_leaves_the_other_effects_on():
    prices = np.random.default_rng(0).random(61)
    features = {"price": prices, "visits": np.nan}
    table = ahead(
        "forecaster", 100 + 50 * prices[:60], 1, features=features, past_features="visits"
    )
    assert table.forecast[0] == pytest.approx(100 + 50 * prices[60], abs=2)


def test_a_horizon_may_be_far_longer_than_the_history():
    labels = np.random.default_rng(0).normal(100, 3, 250)
    assert ahead("forecaster", labels, 720, "2min").forecast.to_numpy() == pytest.approx(
        100, abs=10
    )


@every_model
@every_seed
@pytest.mark.parametrize("n_days", [1, 3])
def test_weather_that_went_with_a_few_days_by_chance_has_no_wild_effect(model, seed, n_days):
    random = np.random.default_rng(seed)
    hours = np.arange(24 * (n_days + 2))
    daylight = np.sin((hours - 8) * np.pi / 12)
    labels = random.poisson(150 * np.exp(1.5 * daylight + 0.7 * np.sin(hours * np.pi / 5)))
    weather = random.normal(0, 0.3, (3, len(hours))).cumsum(axis=1) + daylight
    weather[:, -48:] += 4
    features = dict(zip("abc", weather, strict=True))
    table = ahead(model, labels[:-48], 48, "h", features=features)
    assert table.forecast.max() < 1.5 * labels.max()
