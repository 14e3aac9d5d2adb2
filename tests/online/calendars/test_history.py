"""A history gives the same model however it comes, and its features are read as they were meant."""

import signal

import numpy as np
import pandas as pd
import pytest

from streamcp.files import dumps, loads
from streamcp.forecasting.panel.memory import Memory
from streamcp.online import AdaptiveConformalRegressor, ConformalForecaster, cross_validate


def sales(n_days=300, seed=0):
    generator = np.random.default_rng(seed)
    frame = pd.DataFrame({"at": pd.date_range("2030-01-01", periods=n_days)})
    frame["is_event"] = generator.random(n_days) < 0.15
    frame["price"] = generator.integers(1, 4, n_days).astype(float)
    usual = 100 + 20 * (frame["at"].dt.day_of_week == 5) - 10 * frame["price"]
    return frame.assign(y=generator.normal(usual + 50 * frame["is_event"], 2))


def next_days(**columns):
    return pd.DataFrame({"at": pd.date_range("2030-10-28", periods=2)} | columns)


def taught(frame):
    model = ConformalForecaster(2, time="at")
    model.learn_many(frame, "y")
    return model


@pytest.mark.parametrize("mark", ["tv", 1.0])
@pytest.mark.parametrize("n_parts", [1, 30])
def test_a_blank_means_no_event(mark, n_parts):
    frame = sales()
    frame["promo"] = frame.pop("is_event").map({True: mark})
    model = ConformalForecaster(2, time="at")
    for part in np.array_split(np.arange(300), n_parts):
        model.learn_many(frame.iloc[part], "y")
    outlook = loads(dumps(model)).what_if(next_days(price=2.0, promo=[mark, None]))
    assert list(outlook.forecast) == pytest.approx([130, 80], abs=6)
    assert (outlook.upper - outlook.lower).max() < 25
    with pytest.raises(ValueError, match="lacks the feature 'promo'"):
        model.what_if(next_days(price=2.0))


def test_a_feature_of_another_type_or_case_is_read_or_named():
    frame = sales()
    frame["promo"] = frame.pop("is_event").map({True: "tv", False: "none"})
    model = taught(frame)
    expected = model.what_if(next_days(price=[2.0, 3.0], promo="tv")).forecast
    assert list(model.what_if(next_days(price=["2", "3"], promo="TV ")).forecast) == list(expected)
    with pytest.warns(UserWarning, match="'price' is a number, but has 'two'"):
        model.what_if(next_days(price="two", promo="tv"))
    with pytest.warns(UserWarning, match="'promo' has never been 'radio'"):
        model.what_if(next_days(price=2.0, promo="radio"))


def test_the_years_may_come_newest_first():
    frame = sales(1095).drop(columns="is_event")
    future = pd.DataFrame({"at": pd.date_range("2032-12-31", periods=2), "price": 2.0})
    model = ConformalForecaster(2, time="at")
    for year in (2032, 2031, 2030):
        model.learn_many(frame[frame["at"].dt.year == year], "y")
    assert list(model.what_if(future).forecast) == list(taught(frame).what_if(future).forecast)


def new_model(kind):
    if kind == "forecaster":
        return ConformalForecaster(2, time="at")
    return AdaptiveConformalRegressor((0, 500), time="at", forest=False)


@pytest.fixture
def _interruptible():
    """A process that a shell starts in the background ignores Ctrl-C."""
    handler = signal.signal(signal.SIGINT, signal.default_int_handler)
    yield
    signal.signal(signal.SIGINT, handler)


@pytest.mark.usefixtures("_interruptible")
@pytest.mark.parametrize("kind", ["forecaster", "regressor"])
@pytest.mark.parametrize("n_new", [1, 60])
def test_an_interrupted_call_happens_whole_or_not_at_all(kind, n_new, monkeypatch):
    frame = sales(60 + n_new).drop(columns="is_event")
    X, y = frame.drop(columns="y"), frame["y"]
    plain, model = new_model(kind), new_model(kind)
    for each in (plain, model):
        each.learn_many(X[:60], y[:60])
    plain.learn_many(X[60:], y[60:])
    observe = Memory.observe

    def interrupted(memory, rows):
        found = observe(memory, rows)
        signal.raise_signal(signal.SIGINT)
        return found

    with monkeypatch.context() as patch, pytest.raises(KeyboardInterrupt):  # noqa: PT012
        patch.setattr(Memory, "observe", interrupted)
        model.learn_many(X[60:], y[60:])
    model.learn_many(X[60:], y[60:])
    assert dumps(model) == dumps(plain)


def test_validation_warns_of_a_feature_that_is_made_from_the_label():
    frame = sales().drop(columns="is_event")
    frame["price"] = np.random.default_rng(1).uniform(1.9, 2.1, 300)
    with pytest.warns(UserWarning, match="'revenue' explains 9.% of the labels' changes") as caught:
        cross_validate(ConformalForecaster(2, time="at"), frame.eval("revenue = y * price"), "y", 2)
    assert len(caught) == 1


def test_a_gap_beside_a_constant_column_is_validated_as_without_it():
    frame = sales(20)[["at", "y"]].drop(index=18)
    model = ConformalForecaster(1, time="at")
    expected = cross_validate(model, frame, "y", 3)
    pd.testing.assert_frame_equal(cross_validate(model, frame.assign(cur="EUR"), "y", 3), expected)


def test_limits_are_refused_at_once_or_give_the_right_result():
    frame = sales(40)[["at", "y"]]
    with pytest.raises(ValueError, match="10,000,000,000 windows need more than"):
        cross_validate(ConformalForecaster(2, time="at"), frame, "y", 10**10)
    huge = taught(frame.assign(y=1e137 * frame["y"])).what_if().forecast
    assert list(huge) == pytest.approx(list(1e137 * taught(frame).what_if().forecast), rel=0.01)
    with pytest.raises(ValueError, match=r"row 0: the label 1e\+200 is over the limit"):
        taught(frame.assign(y=1e200))


@pytest.mark.parametrize("kind", ["forecaster", "regressor", "transactions"])
def test_experts_of_another_version_are_learned_again_from_the_history(kind, monkeypatch):
    frame = sales()
    frame["promo"] = frame.pop("is_event").map({True: "tv", False: "none"})
    future = next_days(price=2.0, promo=["tv", "none"])
    model = (
        new_model(kind)
        if kind != "transactions"
        else ConformalForecaster(2, time="at", absent="zero")
    )
    model.learn_many(frame.drop(columns="y"), frame["y"])
    forecast = "predict_distribution_many" if kind == "regressor" else "forecast_distribution"
    expected = getattr(model, forecast)(future).forecast
    content, coverage = dumps(model), model.coverage

    monkeypatch.setattr("streamcp.forecasting.panel.panel.EXPERTS_VERSION", 99)
    opened = loads(content)
    assert (opened.n_open, opened.coverage) == (2, pytest.approx(coverage, nan_ok=True))
    twin = loads(dumps(opened))
    assert list(getattr(twin, forecast)(future).forecast) == pytest.approx(list(expected), abs=2)
    opened.learn_many(future, expected)
    assert opened.n_open == 0


def test_a_discount_that_is_blank_on_most_days_leaves_those_days_narrow():
    random = np.random.default_rng(0)
    discounts = np.where(random.random(300) < 0.15, random.choice([10, 15, 20], 300), np.nan)
    labels = random.normal(100 + 5 * np.nan_to_num(discounts), 2)
    days = pd.date_range("2030-01-01", periods=302)
    model = ConformalForecaster(2, time="at")
    model.learn_many(pd.DataFrame({"at": days[:300], "discount": discounts}), labels)
    outlook = model.forecast_distribution(pd.DataFrame({"at": days[300:], "discount": [None, 20]}))
    assert outlook.forecast == pytest.approx([100, 200], abs=5)
    assert outlook.upper[0] - outlook.lower[0] < 12


@pytest.mark.parametrize(("label", "n_weeks"), [(70, 14), (70.5, 30), (0, 50)])
def test_the_mean_of_a_series_that_never_changed_stays_near_it(label, n_weeks):
    model = ConformalForecaster(4, time="at")
    weeks = pd.date_range("2030-01-07", periods=n_weeks, freq="7D")
    model.learn_many(pd.DataFrame({"at": weeks, "y": label}), "y")
    assert model.forecast_distribution().mean == pytest.approx(label, abs=0.7)
