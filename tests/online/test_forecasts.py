"""What a planner expects of both models that have a time. All series are synthetic."""

import math

import numpy as np
import pandas as pd
import pytest

from streamcp.online import AdaptiveConformalRegressor, ConformalForecaster, backtest

POSITIVE = 0, math.inf


def frame_of(labels, freq="MS", start="2020-01-01"):
    """`labels` has a row for each series."""
    labels = np.atleast_2d(labels).astype(float)
    times = pd.date_range(start, periods=labels.shape[1], freq=freq)
    shops = np.arange(len(labels)).repeat(len(times))
    return pd.DataFrame({"shop": shops, "at": np.tile(times, len(labels)), "y": labels.ravel()})


def from_forecaster(history, ahead):
    model = ConformalForecaster(ahead["at"].nunique(), POSITIVE, time="at", series="shop")
    model.learn_many(history, "y")
    return model.forecast_distribution().to_frame()


def from_regressor(history, ahead):
    model = AdaptiveConformalRegressor(POSITIVE, time="at", series="shop")
    backtest(model, history, "y")
    return model.predict_many(ahead[["shop", "at"]], with_interval=True).reset_index(drop=True)


both = pytest.mark.parametrize("forecast", [from_forecaster, from_regressor])


def last_steps(forecast, labels, horizon, freq="MS"):
    frame = frame_of(labels, freq)
    is_past = frame["at"] < frame["at"].unique()[-horizon]
    return forecast(frame[is_past], frame[~is_past])


def one_step_errors(kind, labels, freq):
    frame = frame_of(labels, freq)
    if kind == "regressor":
        model = AdaptiveConformalRegressor(POSITIVE, time="at")
        return np.abs(backtest(model, frame[["at", "y"]], "y")["forecast"].to_numpy() - labels)
    model, errors = ConformalForecaster(1, POSITIVE, time="at"), []
    for at, label in zip(frame["at"], labels, strict=True):
        errors.append(abs(model.forecast()[0] - label))
        model.learn_one(label, {"at": at})
    return np.array(errors)


kinds = pytest.mark.parametrize("kind", ["forecaster", "regressor"])


@both
@pytest.mark.parametrize("seed", range(3))
def test_a_trend_goes_on_with_intervals_that_widen(forecast, seed):
    labels = 100 + 5 * np.arange(84) + np.random.default_rng(seed).normal(0, 3, 84)
    table = last_steps(forecast, labels, 12)
    widths = table["upper"] - table["lower"]
    assert table["forecast"][11] == pytest.approx(515, rel=0.03)
    assert widths[11] > widths[0]


def test_a_horizon_that_was_never_taught():
    labels = 100 + 2 * np.arange(430) + np.random.default_rng(0).normal(0, 1, 430)
    assert last_steps(from_regressor, labels, 30, "D")["forecast"][29] == pytest.approx(958, abs=5)
    model = ConformalForecaster(1)
    for label in labels[:400]:
        model.learn_one(label)
    assert model.forecast(30)[29] == pytest.approx(958, abs=5)


@both
def test_a_short_ramp(forecast):
    assert 3000 <= last_steps(forecast, [1000, 2000, 3000, 0], 1)["forecast"][0] <= 4500
    hourly = last_steps(forecast, 10 + np.arange(49), 1, "h")
    assert hourly["forecast"][0] == pytest.approx(58, abs=1.5)


@kinds
@pytest.mark.parametrize(("freq", "m", "n_seasons"), [("MS", 12, 4), ("D", 7, 6)])
def test_clean_seasons_are_used_early(kind, freq, m, n_seasons):
    generator = np.random.default_rng(0)
    labels = np.tile(generator.uniform(50, 150, m), n_seasons) + generator.normal(
        0, 2, m * n_seasons
    )
    naive = np.abs(labels[m:] - labels[:-m])[m:]
    assert one_step_errors(kind, labels, freq)[2 * m :].mean() <= 1.2 * naive.mean()


@kinds
def test_a_random_walk_is_forecast_about_as_well_as_by_its_last_value(kind):
    labels = 50 + np.random.default_rng(0).normal(0, 0.2, 600).cumsum()
    errors = one_step_errors(kind, labels, "D")
    assert errors[200:].mean() <= 1.03 * np.abs(np.diff(labels))[199:].mean()


@pytest.mark.parametrize(
    "forecast", [from_forecaster, pytest.param(from_regressor, marks=pytest.mark.slow)]
)
@pytest.mark.parametrize("peak", ["is_month_start", "is_month_end"])
def test_a_day_of_the_month(forecast, peak):
    is_peak = getattr(pd.date_range("2020-01-01", "2023-02-05"), peak)
    labels = 100 + 200 * is_peak + np.random.default_rng(0).normal(0, 3, len(is_peak))
    table = last_steps(forecast, labels, 10, "D")
    assert table["forecast"].to_numpy() == pytest.approx(100 + 200 * is_peak[-10:], rel=0.12)


def test_a_months_end_is_the_same_month_as_its_start():
    pattern = np.random.default_rng(0).uniform(50, 150, 12)
    frame = frame_of(np.tile(pattern, 7))
    ends = frame[72:].assign(at=frame["at"][72:] + pd.offsets.MonthEnd(0))
    assert from_regressor(frame[:72], ends)["forecast"].to_numpy() == pytest.approx(pattern, abs=3)
    model = ConformalForecaster(2, time="at")
    model.learn_many(frame[["at", "y"]][:72], "y")
    model.forecast_distribution()
    model.learn_many(ends[["at", "y"]][:2], "y")
    assert (model.n_open, model.forecast()) == (0, pytest.approx(pattern[2:4], abs=3))


@both
@pytest.mark.parametrize("age", [1, 2, 4, 8])
def test_a_young_series_beside_old_ones_is_covered(forecast, age):
    generator = np.random.default_rng(age)
    frame = frame_of(generator.lognormal(4, 1, (200, 1)) * generator.lognormal(0, 0.15, (200, 31)))
    frame = frame[(frame["shop"] < 30) | (frame["at"] >= frame["at"].unique()[30 - age])]
    is_past = frame["at"] < frame["at"].max()
    table, labels = forecast(frame[is_past], frame[~is_past]), frame["y"][~is_past].to_numpy()
    assert ((table["lower"] <= labels) & (labels <= table["upper"]))[30:].mean() >= 0.85


@kinds
@pytest.mark.parametrize("freq", ["D", "MS"])
def test_one_wild_label_is_named_and_soon_forgotten(kind, freq):
    labels = np.random.default_rng(0).normal(50, 3, 100)
    labels[60] *= 1000
    with pytest.warns(UserWarning, match="wildly far"):
        errors = one_step_errors(kind, labels, freq)
    assert errors[63:].max() < 12


@pytest.mark.filterwarnings("ignore:the label")
@kinds
def test_a_new_level_that_lasts_is_followed(kind):
    labels = np.random.default_rng(0).normal(50, 3, 80) * np.where(np.arange(80) < 60, 1, 1000)
    assert one_step_errors(kind, labels, "D")[70:].mean() < 0.2 * 50_000


@both
def test_a_product_that_has_ended(forecast):
    labels = np.r_[np.random.default_rng(0).poisson(40, 48), np.zeros(18)]
    assert last_steps(forecast, labels, 6)["forecast"].max() < 0.5


def test_sparse_counts_get_whole_quantiles_and_an_unbiased_mean():
    generator = np.random.default_rng(0)
    rates = generator.gamma(0.8, 0.5, (400, 1))
    model = ConformalForecaster(3, time="at", series="shop")
    model.learn_many(frame_of(generator.poisson(rates, (400, 40))), "y")
    table = model.forecast_distribution().to_frame([0.3, 0.9])
    assert (table[["forecast", "lower", "upper", "q0.3", "q0.9"]] % 1 == 0).all(axis=None)
    assert table["lower"].min() == 0
    assert table["mean"].mean() == pytest.approx(rates.mean(), rel=0.1)
    assert table["forecast"].mean() < 0.7 * rates.mean()


def test_each_horizon_of_weekly_revisions_has_its_own_coverage():
    coverages = []
    for seed in range(3):
        walks = 500 + np.random.default_rng(seed).normal(0, 5, (20, 130)).cumsum(axis=1)
        frame = frame_of(walks, "W")
        weeks = frame["at"].unique()
        model = ConformalForecaster(8, time="at", series="shop")
        model.learn_many(frame[frame["at"] < weeks[60]], "y")
        assert model.coverage_by_horizon == {}
        for week in weeks[60:]:
            model.forecast_distribution()
            model.learn_many(frame[frame["at"] == week], "y")
        coverages.append([model.coverage_by_horizon[h] for h in range(1, 9)])
    # At the horizon h, every h-th forecast of a series is independent of the one before.
    horizons = np.arange(1, 9)
    n_independent = 3 * 20 * (71 - horizons) / horizons
    errors = np.sqrt(0.9 * 0.1 / n_independent)
    assert (np.abs(np.mean(coverages, axis=0) - 0.9) < 3 * errors).all()
    assert model.n_open == 20 * (7 * 8 // 2)


@pytest.mark.parametrize("series", [None, "shop"])
def test_a_shock_in_a_jobs_first_days_leaves_its_intervals_usable(series):
    labels = np.random.default_rng(0).normal(100, 5, 230)
    labels[203:206] = 20
    frame = frame_of(labels, "D").drop(columns=[] if series else "shop")
    model = ConformalForecaster(14, time="at", series=series)
    for n_days in range(200, 231):
        model.learn_many(frame[:n_days], "y")
        outlook = model.forecast_distribution()
    assert outlook.lower.min() > 50
    assert outlook.upper.max() < 150


@pytest.mark.parametrize("times", [[1, 2, 3], [1990, 1991, 1992], ["2000Q1", "2000Q2", "2000Q3"]])
def test_the_regressor_takes_keys_of_several_columns_and_such_times(times):
    frame = pd.DataFrame({"store": "a", "item": [1, 1, 1, 2, 2, 2], "at": times * 2})
    model = AdaptiveConformalRegressor(POSITIVE, time="at", series=["store", "item"])
    backtest(model, frame, [1, 1, 1, 90, 90, 90], delay=np.timedelta64(0, "M"))
    assert list(model.coverage_by_series) == [("a", 1), ("a", 2)]
    assert list(model.coverage_by_horizon) == [0, 1]


def test_the_regressor_skips_and_counts_a_stock_out():
    frame, model = frame_of([5, np.nan, 6, np.nan]), AdaptiveConformalRegressor(POSITIVE, time="at")
    model.learn_many(frame[["at"]], frame["y"])
    assert (model.n_labels, model.n_skipped) == (2, 2)
