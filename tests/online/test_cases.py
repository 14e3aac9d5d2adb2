"""Faults that users of similar libraries have met, ruled out for each of our regressors."""

import math
import os
import pickle
import subprocess
import sys
from functools import cache, partial

import numpy as np
import pytest
from river import dummy, stats

from streamcp.game import KernelSceptic
from streamcp.kernels import Poly
from streamcp.online import (
    AdaptiveConformalRegressor,
    DefensiveRegressor,
    InductiveConformalRegressor,
)
from tests.online.streams import BOUNDS, calm, messy, run, trained
from tests.slow import slow_among

CONFORMAL = {
    "adaptive": partial(AdaptiveConformalRegressor, BOUNDS),
    "inductive": partial(InductiveConformalRegressor, BOUNDS, n_train=40, n_calibration=40),
    "trees": partial(AdaptiveConformalRegressor, BOUNDS, forest=True),
    "series": partial(AdaptiveConformalRegressor, BOUNDS, series="shop"),
}
ALL = CONFORMAL | {
    "default": partial(DefensiveRegressor, BOUNDS),
    "k29": partial(DefensiveRegressor, BOUNDS, sceptic=KernelSceptic(Poly(1, 3))),
}
conformal = pytest.mark.parametrize("make", CONFORMAL.values(), ids=CONFORMAL)
every = pytest.mark.parametrize("make", ALL.values(), ids=ALL)
# These are for tests with long streams, on which most of the time would go into growing trees.
conformal_at_length = pytest.mark.parametrize("make", slow_among(CONFORMAL, "trees"))
every_at_length = pytest.mark.parametrize("make", slow_among(ALL, "trees"))


def outputs(model, stream):
    results = []
    for x, y in stream:
        results.append(model.predict_one(x))
        if hasattr(model, "alarm"):
            results += [model.predict_one(x, with_interval=True), model.alarm.capital]
        model.learn_one(x, y)
    return results


@cache
def trained_once(make, n_rows):
    """A trained model as a pickle, so that each test that shares it gets a copy of its own."""
    return pickle.dumps(trained(make(), calm(n_rows)))


def ends(interval):
    return interval.lower, interval.upper


def constant(value):
    return trained(dummy.StatisticRegressor(stats.Mean()), [({}, value)])


def scored(scores, forecast=0, bounds=(0, 100), **options):
    model = InductiveConformalRegressor(
        bounds, regressor=constant(forecast), n_train=0, n_calibration=None, **options
    )
    return trained(model, [({}, abs(forecast - score)) for score in scores])


@pytest.mark.parametrize(
    ("m", "level", "upper"),
    [
        (19, 0.9, 18),
        (10, 0.9, 10),
        (9, 0.9, 9),
        (8, 0.9, 100),
        (48, 0.99, 100),
        (19, 0.95, 19),
        (99, 0.07, 7),
        (24, 0.56, 14),
    ],  # In floats, 0.07 * 100 and 0.56 * 25 are just too large.
)
def test_the_rank_is_exact(m, level, upper):
    model = scored(range(1, m + 1), confidence_level=level)
    assert model.predict_one({}, with_interval=True).upper == pytest.approx(upper, abs=1e-12)


def test_a_side_needs_nineteen_scores():
    intervals = run(AdaptiveConformalRegressor((-1000, 1000)), calm(20))
    assert {ends(interval) for interval in intervals[:19]} == {(-1000, 1000)}
    assert -1000 < intervals[19].lower < intervals[19].upper < 1000


def test_ties_have_a_p_value_of_one():
    assert scored([1, 1, 1]).p_values({}, [1, 2]).tolist() == [1, 0.25]


def test_ends_are_the_bounds_to_the_last_bit():
    assert ends(scored([3] * 9, 19, BOUNDS).predict_one({}, True)) == pytest.approx((16, 20))
    for make in CONFORMAL.values():
        model = make.func((0.1, 0.7), **make.keywords)
        assert ends(model.predict_one({}, with_interval=True)) == (0.1, 0.7)


@conformal
@pytest.mark.parametrize("label", [20, 0, 7.3])
def test_a_label_on_an_end_is_covered(make, label):
    model = make()
    intervals = run(model, [({"a": i % 3}, label) for i in range(200)])
    assert all(label in interval for interval in intervals)
    assert intervals[-1].width < 1e-9
    assert model.coverage == 1


@conformal
def test_levels_nest(make):
    model = trained(make(), calm(300))
    intervals = [model.predict_one({"x0": 1}, True, confidence_level=c) for c in (0.5, 0.9, 0.95)]
    lowers, uppers = zip(*map(ends, intervals), strict=True)
    assert lowers[2] < lowers[1] < lowers[0] < uppers[0] < uppers[1] < uppers[2]


@conformal
def test_a_cold_start_gives_the_whole_range(make):
    assert ends(make().predict_one({"a": 1}, with_interval=True)) == BOUNDS
    assert math.isnan(make().coverage)


@conformal
def test_ends_never_cross(make):
    labels = [5, 0, 0] * 20 + [20] * 60 + [0, 20] * 60
    for level in (0.05, 0.9):
        for interval in run(make(confidence_level=level), [({}, y) for y in labels]):
            assert 0 <= interval.lower <= interval.upper <= 20


@conformal
def test_an_unseen_group_gets_a_sound_interval(make):
    model = trained(make(group_by="form"), messy(300))
    interval = model.predict_one({"income": 5e4, "form": "new"}, with_interval=True)
    assert 10 in interval
    assert 2 < interval.width < 10
    assert set(model.coverage_by_group) == {"a", "b", "c"}


@every
@pytest.mark.parametrize(
    "x", [{"a": 1, "b": 2}, {}, {"a": None}, {"a": np.nan}, {"a": "form 1"}, {"a": 1e308}]
)
def test_unseen_and_missing_features_give_a_forecast(make, x):
    model = trained(make(), [({"a": row["x0"]}, y) for row, y in calm(30)])
    assert 0 <= model.predict_one(x) <= 20
    model.learn_one(x, 10)
    assert 0 <= model.predict_one({"a": 1}) <= 20


@conformal
def test_text_is_learned(make):
    stream = [
        ({"class": f"form {x['x1'] > 0:d}"}, y / 10 + 12 * (x["x1"] > 0)) for x, y in calm(200)
    ]
    interval = trained(make(), stream).predict_one({"class": "form 1"}, with_interval=True)
    assert 11 < interval.lower < 13 < interval.upper < 15


@pytest.mark.parametrize(
    "make", [ALL[name] for name in ("adaptive", "inductive", "default", "k29")]
)
def test_size_is_flat_even_with_a_column_of_ids(make):
    stream = [(x | {"id": f"row {i:06}"}, y) for i, (x, y) in enumerate(calm(5000))]
    model = trained(make(), stream[:500])
    size = len(pickle.dumps(model))
    assert len(pickle.dumps(trained(model, stream[500:]))) < size + 2000


@every
@pytest.mark.parametrize("n_rows", [0, 10, 60, 100])
@pytest.mark.parametrize(
    ("extra", "label", "named"),
    [
        ({}, math.nan, "nan"),
        ({}, None, "None"),
        ({}, "12", "'12'"),
        ({}, 20.5, "20.5 is outside the bounds 0 to 20"),
        ({"bad": math.inf}, 10, "'bad'"),
        ({"bad": [1, 2]}, 10, "'bad'"),
        ({"bad": np.ones(2)}, 10, "'bad'"),
    ],
)
def test_a_bad_row_is_named_and_changes_nothing(make, n_rows, extra, label, named):
    model = pickle.loads(trained_once(make, n_rows))
    model.predict_one({"x0": 1.0})
    before = pickle.dumps(model)
    with pytest.raises(ValueError, match=named):
        model.learn_one({"x0": 1.0} | extra, label)
    if extra:
        with pytest.raises(ValueError, match=named):
            model.predict_one(extra)
    assert pickle.dumps(model) == before


@every
def test_a_label_out_of_bounds_can_be_clipped(make):
    stream = calm(150, noise=8)
    beyond = [(x, 25 if y == 20 else -3 if y == 0 else y) for x, y in stream]
    assert beyond != stream
    assert outputs(make(clip_labels=True), beyond) == outputs(make(), stream)


@every
def test_predicting_teaches_nothing(make):
    stream, asked, plain = messy(150), make(), make()
    for row in stream:
        asked.predict_one({"income": 1e12, "form": "z", "other": 1, "more": 2, "yet": 3})
        if hasattr(asked, "p_values"):
            asked.p_values(row[0], [1, 2])
        assert outputs(asked, [row]) == outputs(plain, [row])


@every
def test_key_order_does_not_matter(make):
    stream = messy(150)
    reordered = [(dict(reversed(x.items())), y) for x, y in stream]
    assert outputs(make(), reordered) == outputs(make(), stream)


@pytest.mark.slow
def test_another_process_gives_the_same_results():
    code = "from tests.online.test_cases import *\n"
    code += "print([outputs(make(), messy(99)) for make in ALL.values()])"
    environment = os.environ | {"PYTHONHASHSEED": "1", "PYTHONPATH": os.pathsep.join(sys.path)}
    printed = subprocess.check_output([sys.executable, "-c", code], env=environment, text=True)
    assert printed.strip() == str([outputs(make(), messy(99)) for make in ALL.values()])


@conformal
@pytest.mark.parametrize("ids", [(None, None), (7, "b")])
def test_late_labels_meet_their_own_intervals(make, ids):
    model = trained(make(group_by="name"), calm(300))
    a, b = {"x0": -2.0, "name": "a"}, {"x0": 2.0, "name": "b"}
    for_a = model.predict_one(a, with_interval=True, id=ids[0])
    for_b = model.predict_one(b, with_interval=True, id=ids[1])
    trained(model, [(x, min(y + 5, 20)) for x, y in calm(100, seed=1)])
    unmatched = model.n_unmatched
    model.learn_one(b, for_b.upper + 0.01, id=ids[1])
    model.learn_one(a, for_a.lower, id=ids[0])
    assert (model.coverage_by_group["a"], model.coverage_by_group["b"]) == (1, 0)
    assert (model.n_unmatched, model.n_open) == (unmatched, 0)


@every
def test_a_pickled_model_resumes_with_its_rounds_open(make):
    stream = messy(150)
    model = trained(make(), stream[:50])
    for x, _ in stream[50:55]:
        model.predict_one(x)
    copy = pickle.loads(pickle.dumps(model))
    trained(model, stream[50:55]), trained(copy, stream[50:55])
    assert outputs(copy, stream[55:]) == outputs(model, stream[55:])
    assert copy.n_unmatched == 50
