"""What a planner knows: holidays, features of the past, sizes of new series, and what if."""

import datetime as dt
import math

import holidays
import numpy as np
import pandas as pd
import pytest
from dateutil.easter import easter

from streamcp.files import dumps, loads
from streamcp.online import AdaptiveConformalRegressor, ConformalForecaster
from tests.online.plans.panels import long, taught

EASTERS = {easter(year): "Easter" for year in range(2026, 2032)}


def with_easter(step, start, stop):
    """It doubles the day itself, or its week, and the day before has a third more."""
    times = pd.date_range(start, stop, freq=step)
    days = np.array([(easter(t.year) - t.date()).days for t in times])
    factors = 1.0 + ((days >= 0) & (days < 7) if step == "W-MON" else (days == 0) + (days == 1) / 3)
    usual = 100 + 20 * (times.day_of_week == 2) + 30 * np.sin(times.hour / 4)
    truth = (usual * factors).to_numpy()
    noise = np.random.default_rng(0).normal(0, 2, len(times))
    return pd.DataFrame({"at": times, "y": truth + noise}), truth


@pytest.mark.parametrize(
    ("step", "start", "horizon"),
    [
        ("D", "2027", 14),
        ("W-MON", "2026", 4),
        pytest.param("h", "2028-03", 96, marks=pytest.mark.slow),
    ],
)
def test_a_feast_that_moves_is_learned_with_the_day_before(step, start, horizon):
    rows, truth = with_easter(step, start, "2030-04-22 23:00")
    model = taught(rows[:-horizon], horizon, None, holidays=EASTERS)
    assert model.forecast_distribution().forecast == pytest.approx(truth[-horizon:], rel=0.08)
    assert np.array_equal(loads(dumps(model)).what_if().forecast, model.what_if().forecast)


@pytest.mark.parametrize(
    ("step", "start", "n_ahead"),
    [
        ("D", "2028-03", 3),
        ("W-MON", "2026", 2),
        pytest.param("h", "2029-03", 48, marks=pytest.mark.slow),
    ],
)
def test_the_regressor_learns_it_too(step, start, n_ahead):
    rows, truth = with_easter(step, start, "2030-04-22 23:00")
    model = AdaptiveConformalRegressor((0, math.inf), time="at", forest=False, holidays=EASTERS)
    model.learn_many(rows[["at"]][:-n_ahead], rows.y[:-n_ahead])
    forecasts = loads(dumps(model)).predict_many(rows[["at"]][-n_ahead:])
    assert forecasts.to_numpy() == pytest.approx(truth[-n_ahead:], rel=0.12)


def test_an_unseen_public_holiday_is_like_the_others_but_a_date_of_ones_own_is_not():
    days, shut = pd.date_range("2030-01-01", "2030-09-01"), holidays.country_holidays("US")
    is_open = (days.day_of_week < 5) & np.array([day not in shut for day in days])
    rows = long(np.random.default_rng(0).poisson([20 + 180 * is_open] * 3))
    model = taught(rows, 2, holidays=["US", {"2030-09-03": "sale"}])  # Labor Day, and the next.
    assert model.what_if().forecast == pytest.approx([20, 200] * 3, abs=25)


def test_each_series_has_its_own_effect_and_the_days_after_are_not_misled():
    days = pd.date_range("2027-01-01", "2030-07-04")
    is_fourth = (days.month == 7) & (days.day == 4)
    values = np.array([100 - 100 * is_fourth, 100 + 400 * is_fourth, 100 + 0 * is_fourth])
    rows = long(np.random.default_rng(1).poisson(values), start="2027")
    model = taught(rows[rows["at"] < "2030-07-04"], 2, bounds=(0, math.inf), holidays="US")
    assert model.what_if().forecast[::2] == pytest.approx([0, 500, 100], rel=0.15, abs=8)
    model.learn_many(rows, "y")
    assert model.what_if().forecast == pytest.approx([100] * 6, rel=0.12)


@pytest.mark.parametrize(
    ("given", "same"),
    [
        ("us", "US"),
        ("United States", "US"),
        (("DE", "BY"), "DE-BY"),
        (holidays.Germany(subdiv="BY"), "de-by"),
        (
            {"sale": ["2030-01-05", dt.date(2030, 2, 5)]},
            {"2030-01-05": "sale", "2030-02-05": "sale"},
        ),
        (
            pd.DataFrame({"holiday": ["sale"], "ds": [pd.Timestamp("2030-01-05")]}),
            [("2030-01-05", "sale")],
        ),
        (["FR", "2030-01-05"], ["FRA", {dt.date(2030, 1, 5): "holiday"}]),
    ],
)
def test_holidays_may_be_given_in_many_forms(given, same):
    models = [
        loads(dumps(ConformalForecaster(1, time="at", holidays=h).clone())) for h in (given, same)
    ]
    first, second = (model.clone().panel.memory.effects.sources for model in models)
    assert first == second != []


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"holidays": "Germny", "time": "at"}, r"The nearest is 'DE' \(Germany\)"),
        ({"holidays": "US-Califronia", "time": "at"}, "The nearest is 'California'"),
        ({"holidays": {"soon": "sale"}, "time": "at"}, "dates with their names"),
        ({"holidays": "US"}, "holidays need time="),
    ],
)
def test_holidays_that_cannot_be_meant_are_refused(options, message):
    for kind, first in ((ConformalForecaster, 3), (AdaptiveConformalRegressor, (0, 1))):
        with pytest.raises(ValueError, match=message):
            kind(first, **options)


def test_holidays_on_months_bring_a_warning():
    with pytest.warns(UserWarning, match="holidays have no effect"):
        taught(long(np.ones((1, 9)), step="MS"), holidays="US")


@pytest.fixture(scope="module")
def visits():
    """Sales follow the visits of two days before."""
    random = np.random.default_rng(2)
    visits = random.normal(100, 10, (3, 302))
    sales = visits[:, :-2] + random.normal(0, 1, (3, 300))
    return long(sales).assign(visits=visits[:, 2:].ravel())


def test_a_past_feature_leads_the_label_as_far_as_it_is_known(visits):
    is_past = visits["at"] < visits["at"].unique()[-4]
    outlook = taught(visits[is_past], past_features=["visits"]).forecast_distribution()
    assert (
        np.abs(outlook.forecast - visits.y[~is_past]).to_numpy().reshape(3, 4)[:, :2].mean() < 3.5
    )
    widths = np.diff(outlook.interval()).reshape(3, 4).mean(axis=0)
    assert widths[:2].max() < 0.6 * widths[2:].min()


def test_no_later_value_of_a_past_feature_reaches_a_forecast(visits):
    from streamcp.online import cross_validate

    rows = visits[visits["at"] < "2030-03-01"].assign(price=lambda rows: rows.index % 3)
    rows["y"] = rows["visits"] + rows["price"]  # Its value at the time itself would tell all.
    is_late = rows["at"] >= "2030-02-25"
    changed = rows.assign(visits=rows.visits.mask(is_late, 1e4))
    model = ConformalForecaster(4, time="at", series="id", past_features="visits")
    first, second = (cross_validate(model, own, "y", windows=1) for own in (rows, changed))
    assert first.equals(second)
    assert (first.upper - first.lower).mean() > 20
    assert first.label.between(first.lower, first.upper).mean() > 0.6
    model.learn_many(rows[~is_late], "y")
    futures = rows[is_late], changed[is_late], rows[is_late].drop(columns="visits")
    assert len({model.what_if(future).forecast.tobytes() for future in futures}) == 1


@pytest.mark.parametrize(("name", "message"), [("visit", "is it 'visits'"), ("kind", "has text")])
def test_a_past_feature_must_be_a_column_of_numbers(visits, name, message):
    with pytest.raises(ValueError, match=message):
        taught(visits.assign(kind="a"), past_features=[name])


@pytest.fixture(scope="module", params=["text", "number"])
def classes(request):
    """The colour says nothing of the size."""
    random, sizes = np.random.default_rng(3), np.tile([10, 100, 1000], 6)
    kinds = np.tile(["S", "M", "L"], 6) if request.param == "text" else sizes * 2.0
    keys = {"id": range(18), "kind": kinds, "colour": random.choice([*"rgb"], 18)}
    return long(sizes[:, None] * random.normal(1, 0.05, (18, 30)), keys)


def test_a_constant_feature_sizes_a_new_series_and_need_not_be_given_again(classes):
    model = taught(classes, 2, bounds=(0, math.inf))
    assert len(model.forecast_distribution()) == 36
    future = classes[classes.id < 3].groupby("id").tail(2)
    future = future.assign(id=future.id + 100, at=future["at"] + pd.Timedelta(days=2))
    assert model.what_if(future).forecast == pytest.approx(future.y.to_numpy(), rel=0.25)
    with pytest.warns(UserWarning, match="no rows for 18"):
        issued = model.forecast_distribution(future).to_frame()
    assert (issued.id.tolist(), issued.horizon.tolist()) == (future.id.tolist(), [1, 2] * 3)
    (model := loads(dumps(model))).learn_many(future, "y")
    assert len(model.coverage_by_series) == 3
    with pytest.raises(ValueError, match="nor a value of 'kind'"):
        model.what_if(future.assign(id=future.id + 100).drop(columns="kind"))


def test_it_does_so_in_the_regressor(classes):
    model = AdaptiveConformalRegressor((0, math.inf), time="at", series="id", forest=False)
    model.learn_many(classes.drop(columns="y"), classes.y)
    new = classes[classes.id < 3].groupby("id").tail(1)
    forecasts = model.predict_many(new.assign(id=new.id + 100).drop(columns="y"))
    assert forecasts.to_numpy() == pytest.approx(new.y.to_numpy(), rel=0.25)


def test_a_what_if_changes_nothing_and_is_the_same_for_any_company():
    random = np.random.default_rng(4)
    prices = random.uniform(1, 2, (3, 124))
    rows = long(100 / prices + random.normal(size=prices.shape)).assign(price=prices.ravel())
    is_past = rows["at"] < rows["at"].unique()[120]
    model, future = taught(rows[is_past]), rows[~is_past]
    before = dumps(model)
    cheap, dear = (model.what_if(future.assign(price=price)) for price in (1.1, 1.9))
    alone = model.what_if(future.assign(price=1.1)[future.id == 1])
    assert (dumps(model), model.n_open) == (before, 0)
    assert (cheap.forecast > dear.forecast + 20).all()
    assert alone.quantile([0.1, 0.5]) == pytest.approx(cheap[4:8].quantile([0.1, 0.5]), rel=1e-9)
    assert np.array_equal(model.what_if(future).upper, model.forecast_distribution(future).upper)


def test_a_clear_feature_counts_after_two_months():
    random = np.random.default_rng(6)
    prices = random.random((1, 64))
    rows = long(30 * prices + random.normal(size=prices.shape)).assign(price=prices.ravel())
    model = taught(rows[:60])
    low, high = (model.what_if(rows[60:].assign(price=price)).forecast for price in (0.1, 0.9))
    assert (high - low).mean() == pytest.approx(24, rel=0.35)


def test_an_expert_of_ones_own_is_weighed_by_rehearsal():
    class Sawtooth:
        def forecast(self, queries):
            return queries.times / 86_400 * 7.3 % 10

    rows = long(np.zeros((2, 200)))
    days = (rows["at"] - pd.Timestamp(0)).dt.days
    rows["y"] = days * 7.3 % 10 + np.random.default_rng(5).normal(0, 0.1, 400)
    assert taught(rows, experts=[Sawtooth()]).expert_weights["Sawtooth"] > 0.7
