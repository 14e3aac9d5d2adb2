"""`ConformalForecaster` and `cross_validate`: tables in, frames out, and what is refused."""

import datetime as dt
import pickle

import numpy as np
import pandas as pd
import polars as pl
import pytest
from river import datasets, evaluate, metrics, time_series

from streamcp.files import dumps, loads
from streamcp.online import ConformalForecaster, cross_validate, score

NUMBERS = ["origin", "horizon", "forecast", "mean", "lower", "upper"]


def sales(n=40, price=False):
    generator = np.random.default_rng(0)
    months = pd.date_range("2020-01-01", periods=n, freq="MS")
    frame = pd.MultiIndex.from_product([["a", "b"], [1, 2], months], names=["store", "item", "at"])
    frame = frame.to_frame(index=False)
    prices = generator.uniform(1, 2, len(frame))
    frame["y"] = 100 * frame["item"] - 40 * price * prices + generator.normal(0, 2, len(frame))
    return frame.assign(price=prices) if price else frame


def new(horizon=3, **options):
    return ConformalForecaster(horizon, time="at", series=["store", "item"], **options)


def taught(frame, **options):
    model = new(**options)
    model.learn_many(frame, "y")
    return model


def alone(times, horizon=2, **options):
    model = ConformalForecaster(horizon, time="at", **options)
    model.learn_many(pd.DataFrame({"at": times}), np.arange(len(times)) + 0.5)
    return model


def test_pandas_and_polars_in_any_order_give_the_same_long_frame():
    table = taught(sales()).forecast_distribution().to_frame(quantiles=[0.1, 0.5])
    assert list(table) == ["store", "item", "at", *NUMBERS, "q0.1", "q0.5"]
    assert table["at"][:3].dt.strftime("%Y-%m").tolist() == ["2023-05", "2023-06", "2023-07"]
    assert table["forecast"].tolist() == table["q0.5"].tolist()
    assert table["forecast"].to_numpy() == pytest.approx(100 * table["item"], abs=4)
    other = pl.from_pandas(sales().sort_values("at", ascending=False, kind="stable"))
    found = taught(other.with_columns(pl.col("at").dt.date())).forecast_distribution().to_frame()
    assert (type(found), found["at"][0]) == (pl.DataFrame, dt.date(2023, 5, 1))
    assert found["upper"].to_list() == table["upper"].tolist()


@pytest.mark.parametrize(
    ("freq", "step"),
    [
        *[("min", "1min"), ("15min", "15min"), ("h", "1h"), ("D", "1d"), ("B", "1b")],
        *[("W-WED", "1w"), ("4W", "4w"), ("MS", "1mo"), ("ME", "1mo"), ("QE", "3mo")],
        *[("QS-FEB", "3mo"), ("YE", "12mo")],
    ],
)
def test_the_step_is_found_in_spite_of_gaps(freq, step):
    times = pd.date_range("1990-01-01", periods=23, freq=freq)
    model = alone(times[:20].delete([4, 11, 12]), 3)
    assert model.found_step == step
    assert model.forecast_distribution().to_frame()["at"].tolist() == times[20:].tolist()


@pytest.mark.parametrize(
    "times",
    [
        list(range(1, 9)),
        list(range(1990, 2030, 5)),
        pd.period_range("2000Q1", periods=8, freq="Q"),
        pd.period_range("2000-01-03", periods=8, freq="W"),
        [dt.date(2030, month, 15) for month in range(1, 9)],
        pd.date_range("2030-10-26 21:00", periods=8, freq="h", tz="Europe/Berlin"),
        pd.date_range("2030-10-21", periods=8, freq="D", tz="Europe/Berlin"),
    ],
    ids=["steps", "years", "quarters", "weeks", "dates", "hours in a zone", "days in a zone"],
)
def test_times_come_out_as_they_went_in(times):
    assert alone(times[:6]).forecast_distribution().to_frame()["at"].tolist() == list(times[6:])


def test_the_step_and_the_season_are_found_from_single_labels():
    model, days = ConformalForecaster(1, time="at"), pd.bdate_range("2030-01-04", periods=20)
    for day in days:
        model.learn_one(1.0, {"at": day})
    assert (model.found_step, model.found_seasons[0]) == ("1b", 5)
    model = ConformalForecaster(1)
    for t in range(60):
        model.learn_one(t + 20 * (t % 9 == 4))
    assert model.found_seasons == [9]


def test_each_series_goes_on_from_its_own_last_time():
    frame = sales().query("store == 'a' or at < '2021-01-01'")
    origins = taught(frame).forecast_distribution().to_frame().groupby("store")["origin"].max()
    assert origins.dt.strftime("%Y-%m").tolist() == ["2023-04", "2020-12"]


def test_new_rows_and_the_grown_table_settle_every_forecast_alike_and_through_a_file():
    frame, models = sales(), [taught(sales().query("at < '2022-01-01'")) for _ in range(2)]
    for month in frame["at"].unique()[24:]:
        for model in models:
            model.forecast_distribution()
            model.forecast_distribution()
        models[0].learn_many(frame[frame["at"] == month], "y")
        models[1].learn_many(frame[frame["at"] <= month], "y")
        models[1] = loads(dumps(models[1])) if month.month == 6 else models[1]
    first, second = (model.forecast_distribution().to_frame() for model in models)
    pd.testing.assert_frame_equal(first, second)
    assert models[1].panel.accounts.overall.n_labels == 4 * (16 + 15 + 14)
    assert list(models[1].coverage_by_horizon) == list(models[1].weights_by_horizon) == [1, 2, 3]
    assert sum(models[1].weights_by_horizon[3].values()) == pytest.approx(1)


def test_a_feature_that_is_known_ahead_is_used_and_one_that_is_missing_is_named():
    frame = sales(100, price=True)
    is_past = frame["at"] < frame["at"].unique()[-3]
    model, future = taught(frame[is_past]), frame[~is_past].drop(columns="y")
    errors = model.forecast_distribution(future).forecast - frame["y"][~is_past]
    assert errors.abs().mean() < 4
    for bad, named in [
        (None, "feature 'price'"),
        (future.rename(columns={"price": "Price"}), "'price': is it 'Price'"),
        (future[:-1], r"no row for 2028-04-01, which is step 3 of the series \('b', 2\)"),
        (future.assign(store="c"), "has no history"),
    ]:
        with pytest.raises(ValueError, match=named):
            model.forecast_distribution(bad)
    with pytest.warns(UserWarning, match="no rows for 3 of the series"):
        assert len(model.forecast_distribution(future[:3])) == 3


def test_rows_without_a_label_are_skipped_and_counted():
    frame = sales()
    model = taught(frame.assign(y=frame["y"].mask(frame.index % 10 == 3)))
    assert model.n_skipped == 16
    assert model.forecast_distribution().forecast[:3] == pytest.approx(100, abs=3)


def test_a_table_of_transactions_is_refused_until_absent_is_given():
    generator, days = np.random.default_rng(0), pd.date_range("2030-01-01", periods=400)
    frame = pd.DataFrame({"at": days.repeat(generator.poisson(0.4, 400)), "y": 3})
    model = ConformalForecaster(7, time="at")
    with pytest.raises(ValueError, match="Say what that means with absent"):
        model.learn_many(frame, "y")
    ConformalForecaster(7, time="at", absent="missing").learn_many(frame, "y")
    model = ConformalForecaster(7, (0, np.inf), time="at", absent="zero")
    model.learn_many(frame, "y")
    assert model.forecast_distribution().mean.mean() == pytest.approx(1.2, abs=0.4)


@pytest.mark.parametrize(
    ("column", "value", "named"),
    [
        ("y", -1.0, "row 5 .* outside the bounds"),
        ("y", np.inf, "row 5 .* finite"),
        ("at", pd.NaT, "row 5 .* a time is"),
        ("at", pd.Timestamp("2020-05-01"), "row 4 and row 5 have the same series and time"),
        ("extra", 1.0, "a column that the first one lacked, 'extra'"),
    ],
)
def test_a_bad_row_is_named_and_changes_nothing(column, value, named):
    model, frame = taught(sales(3), bounds=(0, np.inf)), sales()
    model.forecast_distribution()
    frame.loc[5, column], before = value, dumps(model)
    with pytest.raises(ValueError, match=named):
        model.learn_many(frame, "y")
    assert dumps(model) == before


def test_a_time_off_the_step_is_named_and_a_changed_label_warned_of():
    days = pd.date_range("2030-01-01", periods=50)
    with pytest.raises(ValueError, match=r"row 49: .* not a whole number of steps of 1d"):
        alone([*days[:-1], days[-1] + pd.Timedelta("5h")])
    with pytest.warns(UserWarning, match="The first labels stand"):
        alone(days).learn_one(0.0, {"at": days[3]})


@pytest.mark.parametrize(
    ("options", "named"),
    [
        ({"horizon": 0}, "from 1"),
        ({"horizon": 1001}, "at most 1,000"),
        ({"seasons": [2, 3, 4, 5]}, "up to three"),
        ({"seasons": [10**6]}, "110,000"),
        ({"absent": "nil"}, "missing"),
        ({"step": "1M"}, "such as"),
    ],
)
def test_bad_arguments_are_named(options, named):
    with pytest.raises(ValueError, match=named):
        new(**options)


def test_what_is_past_the_caps_is_refused():
    model = ConformalForecaster(1000, series="id")
    with pytest.raises(ValueError, match="up to 100,000 series"):
        model.learn_many(pd.DataFrame({"id": range(100_001), "y": 1.0}), "y")
    model.learn_many(pd.DataFrame({"id": range(5001), "y": 1.0}), "y")
    with pytest.raises(ValueError, match="up to 5,000,000 forecasts"):
        model.forecast_distribution()


@pytest.mark.filterwarnings("ignore:the label")
@pytest.mark.parametrize("size", [0, 1e-300, 1e135])
def test_labels_of_any_size_give_ordered_quantiles(size):
    frame = sales()
    quantiles = (
        taught(frame.assign(y=size * (frame["y"] - 150)))
        .forecast_distribution()
        .quantile([0.1, 0.9])
    )
    assert np.isfinite(quantiles).all()
    assert (np.diff(quantiles) >= 0).all()


@pytest.mark.parametrize("time", [None, "month"])
def test_river_evaluates_it_beside_holt_winters(time):
    rows = [(x if time else {}, y) for x, y in datasets.AirlinePassengers()]
    model = ConformalForecaster(12, time=time)
    assert isinstance(pickle.loads(pickle.dumps(model)).clone(), time_series.base.Forecaster)
    ours = evaluate.evaluate(rows, model, metrics.MAE(), 12).get()
    rival = time_series.HoltWinters(0.3, 0.1, 0.6, 12, multiplicative=True)
    assert np.mean(ours) < 1.15 * np.mean(evaluate.evaluate(rows, rival, metrics.MAE(), 12).get())


def test_cross_validation_issues_what_a_model_would_have_and_leaves_its_own_alone():
    frame, model = sales(), new()
    table = cross_validate(model, frame, "y", windows=4, every=2, quantiles=[0.1, 0.9])
    assert list(table)[3:] == [*NUMBERS, "q0.1", "q0.9", "label", "baseline", "scale"]
    assert table["origin"].unique().tolist() == frame["at"].unique()[30:37:2].tolist()
    first = taught(frame[frame["at"] <= table["origin"][0]]).forecast_distribution().to_frame()
    assert table["upper"][:12].tolist() == first["upper"].tolist()
    labels = frame.set_index(["store", "item", "at"])["y"]
    assert table["label"][5] == labels["a", 2, table["at"][5]]
    assert table["baseline"][5] == labels["a", 2, table["at"][5] - pd.DateOffset(years=1)]
    assert model.found_step is None

    changed = frame.assign(y=frame["y"].where(frame["at"] <= table["origin"].max(), 150))
    assert cross_validate(model, changed, "y", 4, 2)["upper"].tolist() == table["upper"].tolist()
    with pytest.raises(ValueError, match="ask for fewer"):
        cross_validate(model, frame, "y", windows=38)


def test_scores_worked_out_by_hand():
    table = pd.DataFrame(
        {"horizon": [2, 1, 1], "label": [10.0, 10.0, 30.0], "forecast": [9, 12, 26]}
    )
    table = table.assign(
        lower=8, upper=20, baseline=[10, 4, 30], scale=2, **{"q0.75": [14, 14, 14]}
    )
    ours = {"horizon": 1, "n": 2, "coverage": 0.5, "width": 12, "bias": -1, "mae": 3, "wape": 0.15}
    expected = ours | {"mase": 1.5, "pinball": 6.5, "baseline_bias": -3, "baseline_mase": 1.5}
    assert score(table, by="horizon").iloc[0][list(expected)].to_dict() == expected
    assert score(pl.from_pandas(table))["n"].to_list() == [3]


def test_an_outlook_has_predictions_and_a_picture():
    outlook = taught(sales()).forecast_distribution()
    assert outlook[4].interval() == tuple(outlook.interval()[4])
    assert outlook[4].cdf(outlook[4].quantile(0.3)) == pytest.approx(0.3)
    assert outlook.plot(("b", 2)).lines[0].get_ydata().mean() == pytest.approx(200, abs=2)
