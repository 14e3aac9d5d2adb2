import math
import pickle

import numpy as np
import pytest
from river import checks, datasets, evaluate, linear_model, metrics, naive_bayes, preprocessing
from river.base import Classifier

from streamcp.online.arguments import MAX_KEPT_SCORES
from streamcp.online.classifier import InductiveConformalClassifier
from tests.slow import slow


def logistic():
    return preprocessing.StandardScaler() | linear_model.LogisticRegression()


def blobs(n, seed=0):
    generator = np.random.default_rng(seed)
    for position in generator.choice(3, n, p=[0.6, 0.3, 0.1]):
        yield {"a": generator.normal(position), "b": generator.normal()}, "xyz"[position]


def trained(rows, classifier=None, **options):
    options = {"n_train": 50, "n_calibration": 50} | options
    model = InductiveConformalClassifier(classifier or naive_bayes.GaussianNB(), **options)
    for x, y in rows:
        model.learn_one(x, y)
    return model


@pytest.mark.parametrize(
    "model",
    [
        slow(trained([], n_train=20, n_calibration=20)),
        trained([], logistic(), n_train=20, n_calibration=None, by_class=True),
    ],
    ids=["multiclass", "pipeline"],
)
def test_it_passes_every_check_of_river(model):
    assert not model._unit_test_skips() & {check.__name__ for check in checks.yield_checks(model)}
    checks.check_estimator(model)


def test_it_runs_under_rivers_evaluation():
    model = InductiveConformalClassifier(logistic())
    assert (
        evaluate.progressive_val_score(datasets.Phishing(), model, metrics.Accuracy()).get() > 0.85
    )


def test_until_it_has_calibrated_the_set_holds_every_candidate():
    assert trained([], classes=("x", "y")).prediction_set({"a": 0}) == ("x", "y")
    assert set(trained(blobs(58)).prediction_set({"a": 0})) == set("xyz")


def test_the_p_values_come_from_exactly_h_training_and_m_calibration_rows():
    rows, alone = list(blobs(150)), naive_bayes.GaussianNB()
    for x, y in rows[:50]:
        alone.learn_one(x, y)
    scores = np.array([1 - alone.predict_proba_one(x)[y] for x, y in rows[50:100]])
    x = rows[-1][0]
    expected = {y: (1 + sum(scores >= 1 - p)) / 51 for y, p in alone.predict_proba_one(x).items()}
    assert trained(rows).p_values(x) == expected


@pytest.mark.parametrize("n_before", [70, 120])
def test_a_class_first_seen_after_the_freeze_has_probability_0_and_stays_a_candidate(n_before):
    x = {"a": 0.0, "b": 0.0}
    model = trained([*blobs(n_before), (x, "new"), *blobs(100, seed=1)])
    assert model.predict_proba_one(x)["new"] == 0
    assert model.p_values(x)["new"] == (2 if n_before < 100 else 1) / 51
    assert "new" in model.prediction_set(x, 0.99)


@pytest.mark.parametrize("by_class", [slow(False), True])
def test_coverage(by_class):
    model, covered = trained(blobs(400), n_calibration=None, by_class=by_class), []
    for x, y in blobs(3000, seed=1):
        covered.append((y in model.prediction_set(x), y == "z"))
        model.learn_one(x, y)
    hits, rare = np.transpose(covered)
    assert hits.mean() == pytest.approx(0.9, abs=0.02)
    assert (hits[rare].mean() > 0.85) == by_class


@pytest.mark.slow
def test_calibrating_for_ever_keeps_only_the_latest_scores():
    model = trained(blobs(MAX_KEPT_SCORES + 200), n_calibration=None, classes=["never"])
    assert model.p_values({"a": 0, "b": 0})["never"] == 1 / (MAX_KEPT_SCORES + 1)


def test_queries_change_nothing_and_smoothing_follows_the_seed():
    model, x = trained(blobs(80)), {"a": 1.0, "b": 0.0}
    before = pickle.dumps(model)
    smoothed = model.p_values(x, smoothed=True)
    assert model.predict_one(x) == model.hypotheses(x).most_likely
    assert pickle.dumps(model) == before
    assert all(0 < model.p_values(x)[y] - p <= 1 / 31 for y, p in smoothed.items())
    assert pickle.loads(before).p_values(x, smoothed=True) == smoothed
    assert trained(blobs(80), seed=1).p_values(x, smoothed=True) != smoothed


@pytest.mark.parametrize("n_rows", [10, 70, 120])
@pytest.mark.parametrize(
    ("x", "y", "error"),
    [
        ({"a": math.inf}, True, ValueError),
        ({"a": [1]}, True, ValueError),
        ({"a": "text"}, True, TypeError),
        ({"a": 1.0}, None, ValueError),
        ({"a": 1.0}, math.nan, ValueError),
        ({"a": 1.0}, [True], ValueError),
    ],
)
def test_a_bad_row_leaves_it_unchanged(n_rows, x, y, error):
    model = trained(((x, y == "x") for x, y in blobs(n_rows)), logistic())
    before = pickle.dumps(model)
    with pytest.raises(error):
        model.learn_one(x, y)
    assert pickle.dumps(model) == before


def test_bad_settings_are_refused():
    class Blunt(Classifier):
        def learn_one(self, x, y): ...

    with pytest.raises(TypeError, match="no probabilities"):
        trained(blobs(1), Blunt())
    with pytest.raises(TypeError, match="river classifier"):
        InductiveConformalClassifier(linear_model.LinearRegression())
    with pytest.raises(ValueError, match="n_train"):
        trained([], n_train=-1)
    with pytest.raises(ValueError, match="confidence level"):
        trained([], confidence_level=90)
