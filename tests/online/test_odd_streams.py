"""Cells, labels and ids as they really come, for each of our estimators."""

import datetime as dt
import enum
import pickle
from decimal import Decimal
from fractions import Fraction
from zoneinfo import ZoneInfo

import numpy as np
import pandas as pd
import pytest
from river import linear_model, preprocessing
from river.conf import Interval

from streamcp.files import dumps, loads
from streamcp.game import NewtonSceptic
from streamcp.kernels import Poly
from streamcp.online import (
    AdaptiveConformalRegressor,
    Coverage,
    DefensiveRegressor,
    InductiveConformalRegressor,
    IntervalScore,
    Width,
)
from tests.online.streams import BOUNDS, calm, coverage, run, trained
from tests.online.test_adaptive import escape
from tests.online.test_cases import conformal_at_length, every
from tests.slow import slow

KINDS = [AdaptiveConformalRegressor, InductiveConformalRegressor, DefensiveRegressor]


def spoilt(change):
    a, b, noise = np.random.default_rng(0).normal(size=(3, 4000)).tolist()
    return [
        (
            {"a": change(i, a[i]), "b": b[i]},
            min(max(50 + 10 * a[i] - 5 * b[i] + 2 * noise[i], 0), 100),
        )
        for i in range(4000)
    ]


def late_errors(model, stream):
    errors = []
    for x, y in stream:
        errors.append(abs(model.predict_one(x) - y))
        model.learn_one(x, y)
    return np.mean(errors[len(errors) * 3 // 4 :])


WILD = {
    "a sentinel": lambda i, a: -9999 if i == 300 else a,
    "a million": lambda i, a: 1e6 if i == 300 else a,
    "in the second row": lambda i, a: 1e6 if i == 1 else a,
    "a stuck sensor": lambda i, a: -9999 if 300 <= i < 340 else a,
    "a larger unit": lambda i, a: a / 1000 if i >= 300 else a,
    "a smaller unit": lambda i, a: a * 1000 if i >= 300 else a,
    "a unit with an offset": lambda i, a: (a + 4) * (1000 if i >= 300 else 1),
    "another zero": lambda i, a: a + 273 * (i >= 300),
}


@pytest.mark.parametrize("change", WILD.values(), ids=WILD)
def test_a_wild_cell_does_not_widen_later_intervals(change):
    clean, wild = (
        np.mean([i.width for i in run(AdaptiveConformalRegressor((0, 100)), spoilt(c))[3000:]])
        for c in (lambda i, a: a, change)
    )
    assert wild < 1.2 * clean


@pytest.mark.parametrize("change", WILD.values(), ids=WILD)
@pytest.mark.parametrize(
    "model",
    [
        DefensiveRegressor((0, 100)),
        slow(DefensiveRegressor((0, 100), sceptic=NewtonSceptic(Poly(1, 1)))),
        slow(InductiveConformalRegressor((0, 100), n_train=2900)),
    ],
    ids=["default", "newton", "inductive"],
)
def test_a_wild_cell_does_not_spoil_later_forecasts(model, change):
    assert late_errors(model.clone(), spoilt(change)) < 1.2 * 2 * 0.8


@pytest.mark.parametrize("kind", KINDS)
@pytest.mark.parametrize("bounds", [(0, 1e9), (0, 1e15), (-1e15, 1e15)])
def test_loose_bounds_cost_nothing(kind, bounds):
    rows, tight, loose = calm(1200), kind((0, 1e6)), kind(bounds)
    assert late_errors(loose, rows) == pytest.approx(late_errors(tight, rows), rel=0.01)
    if kind is not DefensiveRegressor:
        widths = [model.predict_one({"x0": 1}, True).width for model in (tight, loose)]
        assert widths[1] == pytest.approx(widths[0], rel=0.05)


def test_large_labels_cost_no_precision():
    rows = [(x, y + 1e9) for x, y in calm(1200)]
    assert late_errors(AdaptiveConformalRegressor((0, 1e10)), rows) < 0.85


@every
@pytest.mark.parametrize("number", [np.float32, np.float16, Decimal, Fraction])
def test_a_label_of_any_type_is_the_decimal_that_it_shows(make, number):
    given, plain = (make.func((0, 0.3), **make.keywords) for _ in "12")
    for text in ["0.3", "0.1", "0.3"]:
        assert given.close_round({}, number(text)).label == plain.close_round({}, float(text)).label
    assert given.predict_one({}) == plain.predict_one({})


def test_a_batch_of_single_floats_is_read_alike():
    many, one = DefensiveRegressor((0, 0.3)), DefensiveRegressor((0, 0.3))
    many.learn_many(pd.DataFrame({"a": [1, 2]}), pd.Series([0.3, 0.1], dtype="float32"))
    trained(one, [({"a": 1}, 0.3), ({"a": 2}, 0.1)])
    assert many.predict_one({}) == one.predict_one({})


@pytest.mark.parametrize("number", [Decimal, Fraction, np.float32, np.int8])
@pytest.mark.parametrize(("metric", "value"), [(IntervalScore, 24), (Width, 4), (Coverage, 0)])
def test_metrics_take_any_type_of_number(number, metric, value):
    metric = metric()
    metric.update(number("15"), Interval(10.0, number("14")), number("2"))
    assert metric.get() == value


class Form(enum.Enum):
    A, B = 1, 2


PAIRS = [
    (dt.time(6, 30), dt.time(18)),
    (pd.Period("2030-05"), pd.Period("2030-09")),
    tuple(pd.cut([1, 9], [-np.inf, 5, np.inf])),
    (pd.Timedelta("1h"), pd.Timedelta("2h")),
    (np.datetime64("2030"), np.datetime64("2031")),
    (np.timedelta64(1, "M"), np.timedelta64(2, "M")),
    (Form.A, Form.B),
]


@conformal_at_length
@pytest.mark.parametrize("pair", PAIRS, ids=lambda pair: type(pair[0]).__name__)
def test_a_feature_of_any_type_is_learned_and_saved(make, pair):
    rows = [({"f": pair[x["x1"] > 0]}, y / 10 + 12 * (x["x1"] > 0)) for x, y in calm(200)]
    model = trained(make(), rows)
    interval = model.predict_one({"f": pair[1]}, with_interval=True)
    assert 11 < interval.lower < 13 < interval.upper < 15
    assert loads(dumps(model)).close_round({"f": pair[1]}, 13).was_open


PARIS = ZoneInfo("Europe/Paris")
IDS = [
    *(np.datetime64(7, unit) for unit in ["Y", "M", "W", "D", "h", "m", "s", "us", "ns", "as"]),
    np.datetime64(9000, "ns"),
    np.timedelta64(7, "ns"),
    pd.Timestamp("2030-05-01 10:00:00.000000001"),
    pd.Timestamp("2030-05-01 10:00:00.000000002"),
    pd.Timestamp("2030-05-01 10:00:00.000000001", tz="Europe/Paris"),
    *(dt.datetime(2030, 10, 27, 2, 30, tzinfo=PARIS, fold=fold) for fold in (0, 1)),
    pd.Period("2030-05"),
    pd.Timedelta("1h"),
    dt.time(6, 30),
    ("farm", np.datetime64(8, "ns")),
]


@every
def test_ids_stay_apart_and_are_found_through_a_save(make):
    model = make()
    for id in IDS:
        model.predict_one({"a": 1}, id=id)
    model = loads(dumps(model))
    assert all(model.close_round({}, 5, id=id).was_open for id in IDS)


def test_one_very_late_label_is_as_if_it_had_not_happened():
    def misses(is_late):
        model, rows = AdaptiveConformalRegressor(BOUNDS), calm(20_801)
        model.predict_one({"x0": 0}, id="late")
        trained(model, rows[: 201 * is_late]).learn_one({}, 10, id="late")
        trained(model, rows[201 * is_late : 20_201])
        outcomes = [
            model.close_round(x, escape(model.predict_one(x, True), i))
            for i, (x, _) in enumerate(rows[20_201:])
        ]
        return sum(not outcome.covered for outcome in outcomes)

    assert misses(is_late=True) == pytest.approx(misses(is_late=False), abs=3)
    assert misses(is_late=True) <= 0.1 * 600 + 38


@pytest.mark.parametrize("kind", [k if k is AdaptiveConformalRegressor else slow(k) for k in KINDS])
def test_size_is_linear_in_the_number_of_categories(kind):
    def size(n_features):
        values = np.random.default_rng(0).integers(60, size=(1000, n_features)).astype(str).tolist()
        rows = [(dict(enumerate(row)), int(row[0]) / 3) for row in values]
        return len(pickle.dumps(trained(kind(BOUNDS), rows)))

    small, middle, large = map(size, (10, 20, 30))
    assert large < 3e6
    assert large - middle == pytest.approx(middle - small, rel=0.1)


@pytest.mark.parametrize("kind", KINDS[:2])
@pytest.mark.parametrize("width", [500, 2000])
def test_a_wrapper_adds_under_a_megabyte(kind, width):
    regressor = preprocessing.StandardScaler() | linear_model.LinearRegression()
    model, rows = kind(BOUNDS, regressor=regressor), calm(60, width=width)
    assert coverage(run(model, rows), rows) > 0.8
    assert len(pickle.dumps(model)) - len(pickle.dumps(regressor)) < 1e6
