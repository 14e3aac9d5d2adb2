import math

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from river import base, stream

from streamcp.online import AdaptiveConformalRegressor, DefensiveRegressor
from streamcp.uncertainty.accounts import MAX_GROUPS
from tests.online.streams import BOUNDS, calm, coverage, messy, run, trained


def escape(interval, side=None):
    """A label just outside the interval if there is one, on the preferred side if possible."""
    outside = [math.nextafter(interval.lower, -1), math.nextafter(interval.upper, 21)]
    legal = [y for y in outside if 0 <= y <= 20]
    return legal[(side or 0) % len(legal)] if legal else 10.0


@settings(max_examples=25, derandomize=True, deadline=None)
@given(
    level=st.sampled_from([0.5, 0.8, 0.9, 0.99]),
    delay=st.integers(0, 12),
    rest=st.integers(0, 300),
    every=st.integers(1, 5),
    side=st.sampled_from([0, 1, None]),
)
def test_the_stated_bound_holds_at_every_step_against_an_adversary(level, delay, rest, every, side):
    model = AdaptiveConformalRegressor(BOUNDS, confidence_level=level, group_by="target")
    waiting, misses = [], {"all": [], True: [], False: []}
    for i, (x, _) in enumerate(calm(1200)):
        x["target"] = i % every == 0
        interval = model.predict_one(x, with_interval=True, id=i)
        attacks = x["target"] and i > rest
        y = escape(interval, i // every if side is None else side) if attacks else interval.center
        waiting.append((i, x, y, y not in interval))
        if len(waiting) > delay:
            id, x, y, missed = waiting.pop(0)
            model.learn_one(x, y, id=id)
            misses["all"].append(missed), misses[x["target"]].append(missed)
    for missed in misses.values():
        assert (np.cumsum(np.array(missed) - (1 - level)) <= 38 + 3.4 * delay).all()


def test_an_adversary_who_sees_the_interval_cannot_spoil_coverage():
    model = AdaptiveConformalRegressor(BOUNDS)
    for i, (x, _) in enumerate(calm(6000)):
        model.learn_one(x, escape(model.predict_one(x, with_interval=True), i))
    assert 0.89 <= model.coverage < 0.9


def test_an_adversary_in_one_group_cannot_spoil_that_group():
    model = AdaptiveConformalRegressor(BOUNDS, group_by="group")
    for i, (x, y) in enumerate(calm(12_000)):
        x["group"] = "attacked" if i % 5 == 0 else "other"
        interval = model.predict_one(x, with_interval=True)
        model.learn_one(x, escape(interval, i) if i % 5 == 0 else y)
    assert min(model.coverage_by_group.values()) >= 0.88


def test_labels_twenty_rows_late_on_a_random_walk():
    walk = (10 + np.random.default_rng(0).normal(0, 0.05, 6000).cumsum()).clip(*BOUNDS).tolist()
    rows = [(x, y) for (x, _), y in zip(calm(6000), walk, strict=True)]
    model, intervals = AdaptiveConformalRegressor(BOUNDS), []
    for _, x, y in stream.simulate_qa(rows, moment=None, delay=20):
        if y is None:
            intervals.append(model.predict_one(x, with_interval=True))
        else:
            model.learn_one(x, y)
    assert model.coverage == coverage(intervals, rows) >= 0.88
    ideal = 2 * 1.645 * 0.05 * math.sqrt(20)
    assert np.median([interval.width for interval in intervals]) < 1.6 * ideal


@pytest.mark.parametrize("names", [("a", "b", "c"), (1, 3, 2)])
def test_each_group_is_covered_and_gets_its_own_width(names):
    generator, n = np.random.default_rng(0), 12_000
    groups = generator.choice(3, n, p=[0.6, 0.3, 0.1])
    noise = np.array([0.3, 0.5, 2.0])[groups] * np.where(np.arange(n) < n / 2, 1, 2)
    rows = [
        (x | {"group": names[g]}, float(np.clip(y + generator.normal(0, sd), *BOUNDS)))
        for (x, y), g, sd in zip(calm(n, seed=1, noise=0), groups, noise, strict=True)
    ]
    model = AdaptiveConformalRegressor(BOUNDS, group_by="group")
    widths = np.array([interval.width for interval in run(model, rows)])
    assert all(0.88 <= share <= 0.93 for share in model.coverage_by_group.values())
    assert np.median(widths[groups == 2]) > 4 * np.median(widths[groups == 0])


def test_on_a_calm_stream_the_interval_is_close_to_the_ideal_whatever_the_bounds():
    rows = calm(4000)
    for bounds in (BOUNDS, (-1e4, 1e6)):
        intervals = run(AdaptiveConformalRegressor(bounds), rows)[1000:]
        assert coverage(intervals, rows[1000:]) == pytest.approx(0.9, abs=0.01)
        assert np.mean([interval.width for interval in intervals]) < 1.1 * 2 * 1.645


@pytest.mark.parametrize("whole", [False, True])
@pytest.mark.parametrize("attacked", [False, True])
def test_p_values_agree_with_the_intervals_at_every_level(whole, attacked):
    model, labels = AdaptiveConformalRegressor(BOUNDS, group_by="form"), np.arange(81) / 4
    for i, (x, y) in enumerate(messy(260)):
        p_values = model.p_values(x, labels)
        for level in (0.5, 0.9, 0.98):
            interval = model.predict_one(x, with_interval=True, confidence_level=level)
            clear = np.abs(p_values - (1 - level)) > 1e-9
            inside = np.array([label in interval for label in labels])
            assert (inside == (p_values > 1 - level))[clear].all()
        y = min(y + i / 20, 20) if attacked and i > 150 and i % 2 else y
        model.learn_one(x, round(y) if whole else y)
    assert model.p_values({}, [-1, 21]).tolist() == [0, 0]


def test_ends_fall_on_the_labels_when_those_are_few():
    intervals = run(AdaptiveConformalRegressor(BOUNDS), [(x, round(y)) for x, y in calm(1500)])
    assert np.mean([i.lower % 1 == 0 == i.upper % 1 for i in intervals[500:]]) > 0.98


@pytest.mark.filterwarnings("ignore:the feature .* has more than")
def test_groups_past_the_cap_count_only_towards_the_whole():
    rows = [(x | {"id": f"g{i}"}, y) for i, (x, y) in enumerate(calm(MAX_GROUPS + 500))]
    model = AdaptiveConformalRegressor(BOUNDS, group_by="id")
    intervals = run(model, rows)
    assert len(model.coverage_by_group) == MAX_GROUPS
    assert model.coverage == coverage(intervals, rows)


def test_rows_that_lack_the_group_form_one():
    rows = [({"g": value}, 1) for value in (None, math.nan, float("nan"), np.int64(2), 2)] + [
        ({}, 1)
    ]
    model = trained(AdaptiveConformalRegressor(BOUNDS, group_by="g"), rows)
    assert list(model.coverage_by_group) == [None, 2]


def test_a_thousand_features_work():
    rows = calm(400, width=1000)
    intervals = run(AdaptiveConformalRegressor(BOUNDS), rows)[200:]
    assert coverage(intervals, rows[200:]) > 0.85
    assert np.mean([interval.width for interval in intervals]) < 2 * 1.645 * math.sqrt(5)


class Broken(base.Regressor):
    def __init__(self, prediction):
        self.prediction = prediction

    def learn_one(self, x, y):
        if "poison" in x:
            raise KeyError("poison")

    def predict_one(self, x):
        return self.prediction


@pytest.mark.parametrize("prediction", [None, math.nan, math.inf, -1e9])
def test_coverage_holds_around_a_useless_regressor(prediction):
    model = AdaptiveConformalRegressor(BOUNDS, regressor=Broken(prediction))
    run(model, calm(2000))
    assert model.coverage >= 0.88


def test_a_row_that_the_wrapped_regressor_refuses_stays_open():
    model = AdaptiveConformalRegressor(BOUNDS, regressor=Broken(10))
    model.predict_one({"poison": 1})
    with pytest.raises(KeyError):
        model.learn_one({"poison": 1}, 10)
    assert model.n_open == 1
    assert math.isnan(model.coverage)


def test_ids_reach_a_wrapped_regressor_of_ours():
    inner = DefensiveRegressor(BOUNDS)
    model = AdaptiveConformalRegressor(BOUNDS, regressor=inner)
    for id in (1, 2):
        model.predict_one({}, id=id)
    model.p_values({"a": 1}, [5])
    for id in (2, 1):
        model.learn_one({}, 5, id=id)
    assert (inner.n_unmatched, inner.n_open, inner.n_labels) == (0, 0, 2)
