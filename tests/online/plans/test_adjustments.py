"""A planner's adjustments move what they name, teach the model nothing, and are judged."""

import datetime as dt
import math
import pickle

import numpy as np
import pandas as pd
import polars as pl
import pytest

from streamcp.files import dumps, loads
from streamcp.online import ConformalForecaster
from tests.online.plans.panels import long, taught

KEYS = {"store": ["north", "north", "south", "south"], "item": [1, 2, 1, 2]}


def days(n_days, start, mean=50.0):
    return long(np.random.default_rng(n_days).normal(mean, 1, (4, n_days)), KEYS, start=start)


@pytest.fixture(scope="module")
def saved():
    """It forecasts from 20 February to 5 April 2030."""
    return dumps(taught(days(50, "2030-01-01"), 45, ["store", "item"], bounds=(0, 1000)))


@pytest.fixture
def model(saved):
    return loads(saved)


def factors(model, *lines):
    frame = model.what_if(adjustments=list(lines)).to_frame()
    return frame.assign(factor=frame.forecast / frame.unadjusted)


def test_every_number_follows(model):
    lines = pd.DataFrame({"store": ["north"], "factor": [1.5], "add": [-5]})
    before, after = model.what_if(), model.what_if(adjustments=lines)
    is_north = (before.to_frame().store == "north").to_numpy()
    for read in (
        lambda outlook: outlook.mean,
        lambda outlook: outlook.interval(0.5).T,
        lambda outlook: outlook.table(np.array([0.03, 0.9])).T,
        lambda outlook: outlook.sample(20),
    ):
        assert read(after) == pytest.approx(
            np.where(is_north, 1.5 * read(before) - 5, read(before))
        )
    assert after.to_frame().unadjusted.tolist() == before.forecast.tolist()
    totals = after.total(10, "store"), before.total(10, "store")
    assert totals[0].quantile(0.9) == pytest.approx(totals[1].quantile(0.9) * [1.5, 1] - [100, 0])
    assert totals[0].to_frame().unadjusted.tolist() == totals[1].forecast.tolist()
    one = after[0]
    assert (one.forecast, one.upper) == (after.forecast[0], after.upper[0])
    assert one.cdf(one.quantile(0.8)) == pytest.approx(0.8)
    assert one.p_value(1.5 * 51 - 5) == before[0].p_value(51)
    assert one.interval(0.5) == tuple(after.interval(0.5)[0])


@pytest.mark.parametrize(
    ("times", "first", "last"),
    [
        *(
            ({"at": month}, "03-01", "03-31")
            for month in ("March", "mar", "March 2030", "2030-03", "3/2030", "2030 Mar")
        ),
        ({"at": pd.Period("2030-03")}, "03-01", "03-31"),
        ({"at": np.datetime64("2030-03")}, "03-01", "03-31"),
        ({"at": "Q2"}, "04-01", "04-05"),
        ({"at": "2030-Q1"}, "02-20", "03-31"),
        ({"at": "2030-W10"}, "03-04", "03-10"),
        ({"at": 2030}, "02-20", "04-05"),
        ({"at": None}, "02-20", "04-05"),
        ({"at": "2030-03-01"}, "03-01", "03-01"),
        ({"at": pd.Timestamp("2030-03-01 09:00")}, "03-01", "03-01"),
        ({"at": dt.date(2030, 3, 5), "until": "2030-03-09"}, "03-05", "03-09"),
        ({"at": "December", "until": "March"}, "02-20", "03-31"),
        ({"until": "2030-02-25"}, "02-20", "02-25"),
    ],
)
def test_a_time_names_all_the_steps_within_it(model, times, first, last):
    frame = factors(model, times | {"factor": 2})
    is_named = frame["at"].between(f"2030-{first}", f"2030-{last}")
    assert frame.factor.tolist() == pytest.approx((1 + is_named).tolist())


@pytest.mark.parametrize("library", [pd, pl])
def test_blanks_stand_for_all_and_overlaps_compound_in_any_order(model, library):
    lines = {
        "store": [None, " North", "", "south"],
        "item": [None, None, 2, 1],
        "factor": [None, 2.0, 1.5, None],
        "add": [3.0, None, None, 10.0],
    }
    own = model.what_if().forecast.reshape(4, -1)
    for order in (1, -1):
        frame = library.DataFrame({name: cells[::order] for name, cells in lines.items()})
        found = model.what_if(adjustments=frame).forecast.reshape(4, -1)
        assert found == pytest.approx(own * [[2], [3], [1], [1.5]] + [[3], [3], [13], [3]])


@pytest.mark.parametrize(
    ("line", "message"),
    [
        ({"store": "nort", "factor": 2}, "row 1 .* none has the store 'nort'. Is it 'north'"),
        ({"item": 7, "factor": 2}, "none has the item 7. Leave it blank for all"),
        ({"at": "June", "factor": 2}, "matches no forecast. .* 2030-02-20 to 2030-04-05"),
        ({"at": "2030-02-19", "add": 1}, "matches no forecast"),
        ({"at": "2030-03-09", "until": "2030-03-01", "add": 1}, "ends before it starts"),
        ({"at": "soon", "add": 1}, "row 1 of the adjustments: a time is"),
        ({"stor": "north", "factor": 2}, "column 'stor'.*Is it 'store'"),
        ({"reason": "a hunch"}, "neither a `factor` nor an `add`"),
        *(({"factor": bad}, "such as 1.1") for bad in (-0.1, math.inf, "10%", True)),
        ({"add": "many"}, "in the label's units"),
    ],
)
def test_a_mistake_is_named_and_changes_nothing(model, line, message):
    before = dumps(model)
    with pytest.raises(ValueError, match=message):
        model.forecast_distribution(adjustments=[{"factor": 1.1}, line])
    assert dumps(model) == before


def test_adjusted_forecasts_keep_to_the_bounds(model):
    outlook = model.what_if(adjustments=[{"item": 1, "add": -50}, {"item": 2, "factor": 0}])
    paths = outlook.sample(4000)
    assert paths.min() == outlook.lower.min() == 0
    assert outlook.mean == pytest.approx(paths.mean(axis=0), abs=0.08)
    assert outlook.mean[:45].min() > 0
    assert (outlook[50].cdf(0), outlook[50].p_value(0), outlook[50].p_value(1)) == (1, 1, 0)
    assert model.what_if(adjustments=[{"factor": 100}]).forecast.max() == 1000
    unbounded = taught(days(20, "2030-01-01"), 2, ["store", "item"])
    assert unbounded.what_if(adjustments=[{"add": -80}]).forecast.tolist() == [0] * 8


def test_a_tenth_more_of_rare_sales_is_a_tenth_more_in_their_total():
    model = taught(long(np.random.default_rng(0).poisson(0.5, (3, 60))), 10)
    totals = (model.what_if(adjustments=[{"factor": f}]).total(10, []) for f in (1, 1.1))
    before, after = (np.array([total.mean, total.forecast]) for total in totals)
    assert after == pytest.approx(1.1 * before)


def test_the_model_learns_as_if_nothing_had_been_adjusted(saved):
    models = loads(saved), loads(saved)
    models[0].forecast_distribution()
    models[1].forecast_distribution(adjustments=[{"factor": 3}])
    for model in models:
        model.learn_many(days(10, "2030-02-20"), "y")
    assert models[0].coverage == models[1].coverage > 0.7
    assert models[0].what_if().to_frame().equals(models[1].what_if().to_frame())


@pytest.mark.parametrize(
    "copy", [lambda m: loads(dumps(m)), lambda m: pickle.loads(pickle.dumps(m))]
)
def test_each_reason_is_judged_against_the_forecast_without_it(model, copy):
    assert model.adjustment_scores().empty
    model.what_if(adjustments=[{"factor": 2, "reason": "a thought"}])
    model.forecast_distribution(adjustments=[{"factor": 2, "reason": "replaced"}])
    lines = [
        {"until": "2030-02-24", "factor": 1.2, "reason": "campaign"},
        {"store": "north", "add": 4, "reason": "hunch"},
        {"at": "April", "add": 1},
    ]
    frame = model.forecast_distribution(adjustments=lines).to_frame()
    model = copy(model)
    labels = days(5, "2030-02-20", mean=60.0)
    model.learn_many(labels, "y")
    scores = copy(model).adjustment_scores().set_index("reason")
    assert scores.n_labels.to_dict() == {"(none)": 0, "campaign": 20, "hunch": 10}
    assert scores.n_open.tolist() == [20, 0, 80]
    assert scores.helped.tolist() == [None, True, False]
    north = frame.merge(labels).query("store == 'north'")
    errors = north["mean"] - north.y
    roots = [np.sqrt(np.mean(each**2)) for each in (errors, errors - 4)]
    expected = [*roots, errors.mean(), errors.mean() - 4]
    assert scores.loc["hunch", "error":"unadjusted_bias"].tolist() == pytest.approx(expected)


def test_other_steps_than_days():
    values = np.random.default_rng(0).normal(50, 1, (1, 30))
    months = taught(long(values, step="ME"), 14)  # From July 2032.
    for time in ("2032-09", "2032-09-01", "2032-09-30", "September"):
        assert factors(months, {"at": time, "factor": 2}).factor.round().argmax() == 2
    with pytest.raises(ValueError, match="have 'July' twice: add the year"):
        factors(months, {"at": "July", "factor": 2})

    rows = long(values, step="h")
    hours = taught(rows.assign(at=rows["at"].dt.tz_localize("Asia/Tokyo")), 48)
    assert (factors(hours, {"at": "2030-01-03", "factor": 2}).factor > 1).sum() == 24
    frame = factors(hours, {"at": pd.Timestamp("2030-01-03 00:00Z"), "factor": 2})
    assert frame["at"][frame.factor > 1].dt.hour.tolist() == [9]

    counted = ConformalForecaster(3)
    counted.learn_many(pd.DataFrame({"y": values[0]}), "y")
    assert factors(counted, {"step": 32, "factor": 2}).factor.tolist() == [1, 2, 1]


def test_a_closed_day_stays_0_and_a_late_series_is_adjusted_in_its_total():
    rows = long(np.random.default_rng(0).normal(100, 1, (2, 60)))
    rows = rows[(rows["at"].dt.day_of_week < 6) & ((rows.id == 0) | (rows["at"] < "2030-03-01"))]
    outlook = taught(rows, 7).what_if(adjustments=[{"add": 10}])
    assert outlook.total(by=[]).mean == pytest.approx([220, 0, *[220] * 5], abs=4)
