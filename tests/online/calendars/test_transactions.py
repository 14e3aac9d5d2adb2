"""Steps are sums of what was observed, and a zero that was assumed gives way to a real row."""

import warnings

import numpy as np
import pandas as pd
import pytest

from streamcp.files import dumps, loads
from streamcp.online import ConformalForecaster, cross_validate, score


def days(start, end, **columns):
    return pd.DataFrame({"at": pd.date_range(start, end), "y": 10.0} | columns)


def summing(horizon=3, **options):
    return ConformalForecaster(horizon, time="at", absent="zero", **options)


def history(model, key=None):
    """The labels that forecasts start from, under their dates."""
    histories = model.panel.memory.histories
    codes, places = histories.every_place()
    labels, times = histories.table[places[codes == histories.series.index(key)], :2].T
    return pd.Series(labels, times.astype("M8[s]"))


def sparse_sales(n_days=400, seed=0):
    generator = np.random.default_rng(seed)
    frame = days("2030-01-01", pd.Timestamp("2030-01-01") + pd.Timedelta(days=n_days - 1))
    frame["y"] = generator.integers(1, 4, n_days)
    is_sale = generator.random(n_days) < 0.3
    is_sale[[0, -1]] = True
    return frame[is_sale]


@pytest.mark.parametrize("is_whole_table", [False, True])
@pytest.mark.parametrize("revise", [False, True])
def test_an_unfinished_month_is_held_open(is_whole_table, revise):
    model = summing(2, step="1mo")
    model.learn_many(days("2028-01-01", "2030-06-05"), "y")
    table = model.forecast_distribution().to_frame()
    assert list(table["at"].dt.month) == [6, 7]
    assert list(table["forecast"]) == pytest.approx([300, 310], rel=0.04)

    model = loads(dumps(model))
    rest = days("2028-01-01" if is_whole_table else "2030-06-06", "2030-06-30")
    model.learn_many(rest, "y", revise=revise)
    assert history(model)[-2:].tolist() == [310, 300]
    assert model.n_open == 1


@pytest.mark.parametrize(
    ("step", "frequency", "start", "end", "first", "last", "total"),
    [
        ("1mo", "D", "2030-01-20", "2030-06-28", "2030-02-01", "2030-05-01", 310),
        ("1w", "D", "2030-01-03", "2030-03-06", "2030-01-07", "2030-02-25", 70),
        ("1d", "h", "2030-01-01", "2030-01-20 11:00", "2030-01-01", "2030-01-19", 240),
        ("1q", "D", "2028-01-01", "2030-05-15", "2028-01-01", "2030-01-01", 900),
    ],
)
def test_only_whole_steps_are_summed(step, frequency, start, end, first, last, total):
    model = summing(step=step)
    model.learn_many(pd.DataFrame({"at": pd.date_range(start, end, freq=frequency), "y": 10}), "y")
    sums = history(model)
    assert (sums.index[0], sums.index[-1]) == (pd.Timestamp(first), pd.Timestamp(last))
    assert sums.iloc[-1] == total


@pytest.mark.parametrize("frequency", ["MS", "ME", "QE", "W-SAT"])
def test_rows_that_are_sums_already_keep_their_dates(frequency):
    dates = pd.date_range("2020-01-01", periods=41, freq=frequency)
    model = summing(1)
    model.learn_many(pd.DataFrame({"at": dates[:-1].delete([5, 9]), "y": 3}), "y")
    assert model.forecast_distribution().to_frame()["at"].item() == dates[-1]
    assert (history(model) == 0).sum() == 2


@pytest.mark.parametrize("has_return", [False, True])
def test_transactions_are_refused_until_absent_is_given(has_return):
    frame = sparse_sales()
    frame.iloc[7, 1] = -1 if has_return else 1
    with pytest.raises(ValueError, match=r"of the steps have no row.*absent"):
        ConformalForecaster(14, time="at").learn_many(frame, "y")
    ConformalForecaster(14, time="at").learn_many(frame.assign(y=frame["y"] + 0.5), "y")
    model = summing(14)
    model.learn_many(frame, "y")
    total = model.forecast_distribution().total(over=14).mean.item()
    assert total == pytest.approx(14 * frame["y"].sum() / 400, rel=0.35)


@pytest.mark.parametrize("feature", ["category", "noise", "till"])
def test_a_feature_does_not_betray_the_absent_rows(feature):
    frame = sparse_sales()
    generator = np.random.default_rng(1)
    values = {
        "category": "toys",
        "noise": generator.normal(5, 1, len(frame)),
        "till": generator.choice(["a", "b"], len(frame)),
    }
    plain, model = summing(7), summing(7)
    plain.learn_many(frame, "y")
    with warnings.catch_warnings(record=True) as caught:
        warnings.simplefilter("always")
        wider = frame.assign(x=values[feature])
        model.learn_many(wider, "y")
        tried = cross_validate(model, wider, "y", windows=5, every=7)
    assert any("no value of 'x'" in str(w.message) for w in caught) == (feature != "category")
    expected = plain.forecast_distribution().mean.mean()
    assert model.forecast_distribution().mean.mean() == pytest.approx(expected, abs=0.1)
    assert score(tried)["mae"].item() > 0.3
    model.learn_many(wider, "y")


def two_stores(end="2030-03-01"):
    return pd.concat([days("2030-01-01", end, store=store) for store in "ab"], ignore_index=True)


def test_a_real_row_replaces_an_assumed_zero():
    frame = two_stores()
    is_late = (frame["store"] == "b") & (frame["at"] > "2030-02-26")
    model = summing(series="store")
    model.learn_many(frame[~is_late], "y")
    assert history(model, "b")[-3:].tolist() == [0, 0, 0]
    with warnings.catch_warnings():
        warnings.simplefilter("error")
        model.learn_many(frame[is_late], "y")
    assert set(history(model, "b")) == {10}
    with pytest.warns(UserWarning, match="The first labels stand"):
        model.learn_many(frame[is_late].assign(y=3), "y")
    assert set(history(model, "b")) == {10}


@pytest.mark.parametrize("is_alone", [False, True])
def test_one_date_moves_no_other_series(is_alone):
    stray = days("2030-10-01", "2030-10-01", store="a")
    model = summing(series="store")
    if is_alone:
        model.learn_many(two_stores(), "y")
    with pytest.warns(UserWarning, match="2030-10-01 lies 214 steps after all others"):
        model.learn_many(stray if is_alone else pd.concat([two_stores(), stray]), "y")
    table = model.forecast_distribution().to_frame()
    assert (table["at"].min(), set(table["forecast"])) == (pd.Timestamp("2030-03-02"), {10})
    assert model.forget(stray) == 1
    with warnings.catch_warnings():
        warnings.simplefilter("error")
        model.learn_many(two_stores("2030-03-05"), "y")
    assert set(history(model, "a")) == set(history(model, "b")) == {10}


@pytest.mark.parametrize("gone", [slice(30, 35), slice(55, 60)])
def test_days_that_are_forgotten_do_not_return_as_zeros(gone):
    frame = two_stores()
    model = summing(series="store")
    model.learn_many(frame, "y")
    assert model.forget(frame[gone]) == 5
    model.learn_many(two_stores("2030-03-05").query("at > '2030-03-01'"), "y")
    assert (len(history(model, "a")), set(history(model, "a"))) == (59, {10})
    model.learn_many(frame[gone], "y")
    assert (len(history(model, "a")), set(history(model, "a"))) == (64, {10})


def test_too_many_zeros_are_refused_before_they_are_made():
    frame = pd.DataFrame({"item": np.arange(30_000), "at": pd.Timestamp("2030-01-01"), "y": 1})
    ends = frame[:1000].assign(at=pd.date_range("2030-01-02", periods=1000))
    with pytest.raises(ValueError, match="would make 30,030,000 rows"):
        summing(series="item", step="1d").learn_many(pd.concat([frame, ends]), "y")


def test_a_log_of_sales_needs_its_step():
    seconds = np.random.default_rng(0).integers(0, 30 * 86_400, 40_000)
    log = pd.DataFrame({"at": pd.Timestamp("2030-01-01") + pd.to_timedelta(seconds, "s"), "y": 1})
    with pytest.raises(ValueError, match="--step"):
        summing().learn_many(log, "y")


def log(start, end, n_a_day=10):
    """Single sales, with dates and no times of day."""
    return pd.DataFrame({"at": pd.date_range(start, end).repeat(n_a_day), "y": 1.0})


@pytest.mark.filterwarnings("error::UserWarning")
def test_a_log_that_has_grown_within_its_last_day_replaces_that_day():
    sales = log("2030-01-01", "2030-03-03")
    model = summing()
    model.learn_many(sales[:-4], "y")
    model.learn_many(sales, "y")
    assert set(history(model)) == {10}


@pytest.mark.parametrize("n_late", [4, 5])
def test_the_rest_of_a_day_alone_is_not_dropped_in_silence(n_late):
    sales = log("2030-01-01", "2030-03-03")
    model = summing()
    model.learn_many(sales[:-n_late], "y")
    with pytest.warns(UserWarning, match="give them together with its earlier ones, and revise"):
        model.learn_many(sales[-n_late:], "y")
    model.learn_many(sales[-10:], "y", revise=True)
    assert set(history(model)) == {10}


def test_sales_that_come_one_by_one_are_added_up_and_their_last_day_stays_open():
    model = summing(2, step="1d")
    for at in log("2030-01-01", "2030-01-21", 4)["at"][:-2]:
        model.learn_one(1, {"at": at})
    model = loads(dumps(model))
    assert history(model)[1:].tolist() == [4] * 19
    table = model.forecast_distribution().to_frame()
    assert (table["at"].min(), set(table["forecast"])) == (pd.Timestamp("2030-01-21"), {4})


@pytest.mark.parametrize("day", ["2030-02-04", "2030-02-06"])
def test_a_day_that_is_forgotten_leaves_its_week_missing_until_it_is_given_again(day):
    sales = log("2030-01-07", "2030-03-31")
    sales["at"] += pd.to_timedelta(np.arange(len(sales)) % 10 + 8, "h")
    model = summing(step="1w")
    model.learn_many(sales, "y")
    assert model.forget(pd.DataFrame({"at": [pd.Timestamp(day)]})) == 1
    model = loads(dumps(model))
    assert history(model).tolist() == [70] * 11
    corrected = sales[sales["at"].dt.normalize() == day][:7]
    model.learn_many(corrected.assign(at=corrected["at"] + pd.Timedelta(minutes=5)), "y")
    assert history(model).tolist() == [70] * 4 + [67] + [70] * 7


def test_a_month_is_held_open_when_a_log_follows_monthly_sums():
    sums = pd.DataFrame({"at": pd.date_range("2028-01-01", "2030-03-01", freq="MS"), "y": 300.0})
    model = summing(step="1mo")
    model.learn_many(pd.concat([sums, log("2030-04-01", "2030-06-05")]), "y")
    first = model.forecast_distribution().to_frame().iloc[0]
    assert first["at"] == pd.Timestamp("2030-06-01")
    assert first["forecast"] == pytest.approx(300, abs=15)
