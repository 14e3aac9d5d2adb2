"""Rows whose absent keys mean 0, or mean nothing, and features with many categories."""

import math
import pickle
from functools import partial

import numpy as np
import pytest
from river import feature_extraction, linear_model, preprocessing

from streamcp.files import dumps, loads
from streamcp.forecasting.experts.linear import sparse
from streamcp.game import KernelSceptic
from streamcp.online import AdaptiveConformalRegressor, DefensiveRegressor
from tests.online.streams import BOUNDS, calm, run, trained

ANY = (-math.inf, math.inf)
MODELS = {
    "adaptive": partial(AdaptiveConformalRegressor, (-1000, 1000)),
    "trees": partial(AdaptiveConformalRegressor, (-1000, 1000), forest=True),
    "defensive": partial(DefensiveRegressor, (-1000, 1000)),
}
every = pytest.mark.parametrize("make", MODELS.values(), ids=MODELS)


def error(model, pairs):
    """That of the second half."""
    errors = []
    for x, y in pairs:
        errors.append(abs(model.predict_one(x) - y))
        model.learn_one(x, y)
    return np.mean(errors[len(pairs) // 2 :])


def texts(n_rows, n_words=200):
    generator = np.random.default_rng(0)
    drawn = generator.integers(n_words, size=(n_rows, 6))
    labels = generator.normal(size=n_words)[drawn].sum(axis=1) + generator.normal(0, 0.2, n_rows)
    rows = (" ".join(f"word{k}" for k in words) for words in drawn)
    return list(zip(rows, labels.tolist(), strict=True))


def bags(n_rows, n_words=200):
    bag = feature_extraction.BagOfWords()
    return [(dict(bag.transform_one(text)), y) for text, y in texts(n_rows, n_words)]


def columns(model):
    return model.peek({}).context.features.size


@every
@pytest.mark.parametrize("share", [0.1, 0.5, 0.9])
def test_an_absent_key_may_mean_zero(make, share):
    generator = np.random.default_rng(0)
    is_on = (generator.random(500) < share).tolist()
    rows = [({"promo": 1} if on else {}, 100 + 50 * on + generator.normal()) for on in is_on]
    model = trained(make(), rows)
    assert model.predict_one({"promo": 1}) == pytest.approx(150, abs=2)
    assert model.predict_one({}) == pytest.approx(100, abs=2)


@every
def test_or_that_there_was_no_reading(make):
    rows = [({} if x["x1"] > 0.3 else {"heat": 300 + x["x0"]}, y) for x, y in calm(1500, noise=0.2)]
    model = trained(make(), rows)
    assert model.predict_one({"heat": 301}) == pytest.approx(12, abs=0.4)
    assert model.predict_one({}) == pytest.approx(10, abs=0.7)


def test_readings_of_a_few_among_many_sensors_are_learned():
    generator = np.random.default_rng(0)
    slopes = generator.normal(size=100)
    rows = []
    for _ in range(3000):
        sensors = generator.choice(100, 4, replace=False)
        offsets = generator.normal(size=4)
        readings = dict(zip(sensors.tolist(), (20 + offsets).tolist(), strict=True))
        rows.append((readings, slopes[sensors] @ offsets + generator.normal(0, 0.3)))
    assert error(AdaptiveConformalRegressor(ANY), rows) < 0.35


@every
def test_a_bag_of_words_is_learned_as_well_as_by_linear_regression(make):
    rows = bags(3000)
    assert error(make(), rows) < error(linear_model.LinearRegression(), rows)


@pytest.mark.parametrize(
    "steps",
    [
        lambda: feature_extraction.BagOfWords() | preprocessing.FeatureHasher(seed=0),
        feature_extraction.TFIDF,
    ],
    ids=["hashed", "tf-idf"],
)
def test_so_is_text_in_other_forms(steps):
    rows = texts(3000)
    theirs = error(steps() | linear_model.LinearRegression(), rows)
    assert error(steps() | AdaptiveConformalRegressor(ANY), rows) < theirs


@pytest.mark.parametrize("is_one_hot", [False, True])
@pytest.mark.parametrize("n_shops", [100, 300])
def test_all_of_many_shops_are_learned_even_if_they_come_in_turn(n_shops, is_one_hot):
    generator = np.random.default_rng(0)
    means = generator.normal(0, 10, n_shops)
    rows = [({"shop": f"s{k}"}, means[k] + generator.normal()) for k in [*range(n_shops)] * 30]
    model = AdaptiveConformalRegressor(ANY)
    if is_one_hot:
        model = preprocessing.OneHotEncoder(drop_zeros=True) | model
    generator.shuffle(later := rows[n_shops * 5 :])
    trained(model, rows[: n_shops * 5] + later)
    errors = np.abs([model.predict_one(x) for x, _ in rows[:n_shops]] - means)
    assert max(errors[:64].mean(), errors[64:].mean()) < 0.6


def test_words_take_few_columns_so_a_row_costs_only_its_keys():
    assert columns(trained(AdaptiveConformalRegressor(ANY), bags(3000, n_words=3000))) < 20


def test_keys_that_every_row_comes_to_have_get_columns():
    model = trained(AdaptiveConformalRegressor(ANY), bags(300))
    rows = [({"a": x["x0"]}, 5 * abs(x["x0"])) for x, _ in calm(2000)]
    assert error(model, rows) < 0.8  # The best line would err by 2.4.


def test_the_words_that_matter_are_named():
    rows = [(x, y + 30 * x.get("word77", 0)) for x, y in bags(1500)]
    model = trained(AdaptiveConformalRegressor(ANY), rows)
    assert next(iter(model.feature_importances)) == "word77"
    weights = trained(DefensiveRegressor((-200, 200)), rows).weights
    assert weights["word77"] == pytest.approx(30, abs=4)


@pytest.mark.parametrize("wild", [1e9, -1e308])
def test_a_wild_value_leaves_no_lasting_mark(wild):
    rows = bags(3000)
    rows[500] = (dict.fromkeys(rows[500][0], wild), rows[500][1])
    assert error(AdaptiveConformalRegressor(ANY), rows) < 0.3


def test_late_labels_and_loose_bounds_cost_little():
    model, rows = AdaptiveConformalRegressor((-100, 1e9)), bags(4000)
    errors = []
    for i, (x, y) in enumerate(rows):
        errors.append(abs(model.predict_one(x, id=i) - y))
        if i >= 100:
            model.learn_one({}, rows[i - 100][1], id=i - 100)
    assert np.mean(errors[2000:]) < 0.25


@pytest.mark.parametrize(
    "copied", [lambda m: loads(dumps(m)), lambda m: pickle.loads(pickle.dumps(m))]
)
def test_a_copy_goes_on_alike_whatever_the_order_of_keys(copied):
    rows = bags(500)
    model = trained(AdaptiveConformalRegressor(ANY), rows[:300])
    twin = copied(model)
    assert run(twin, [(dict(reversed(x.items())), y) for x, y in rows[300:]]) == run(
        model, rows[300:]
    )


def test_past_the_cap_the_stalest_keys_are_forgotten_with_a_warning(monkeypatch):
    monkeypatch.setattr(sparse, "MAX_KEYS", 100)
    with pytest.warns(UserWarning, match="more than 100 keys"):
        model = trained(DefensiveRegressor((-100, 100)), bags(300))
    assert 70 < sum(name.startswith("word") for name in model.weights) < 120


def test_the_caps_of_a_sceptics_columns_and_of_groups_are_not_silent():
    rows = [({"shop": f"s{k // 2}"}, 10) for k in range(2010)]
    with pytest.warns(UserWarning, match="ignores 'shop=s64'"):
        trained(DefensiveRegressor(BOUNDS, sceptic=KernelSceptic()), rows[:140])
    with pytest.warns(UserWarning, match="more than 1,000 values"):
        trained(AdaptiveConformalRegressor(BOUNDS, group_by="shop"), rows)
