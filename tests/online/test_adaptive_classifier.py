"""Sets of classes from a classifier that keeps learning."""

import math
import pickle
from collections import Counter, deque

import numpy as np
import pytest
from river import (
    base,
    checks,
    datasets,
    evaluate,
    feature_extraction,
    linear_model,
    metrics,
    naive_bayes,
    preprocessing,
    utils,
)

from streamcp.files import dumps
from streamcp.online import (
    AdaptiveConformalClassifier,
    Coverage,
    SetSize,
    progressive_interval_score,
)


class Told(base.Classifier):
    """Its probabilities are the row."""

    def learn_one(self, x, y):
        pass

    def predict_proba_one(self, x):
        return x


def honest(n_rows, shares=(1, 1, 1), seed=0):
    generator = np.random.default_rng(seed)
    chances = generator.dirichlet(shares, n_rows)
    return [
        (dict(zip("abc", p.tolist(), strict=True)), "abc"[generator.choice(3, p=p)])
        for p in chances
    ]


def sets_of(model, rows):
    found = []
    for x, y in rows:
        found.append(model.prediction_set(x))
        model.learn_one(x, y)
    return found


@pytest.mark.slow
@pytest.mark.filterwarnings("ignore::UserWarning")
@pytest.mark.parametrize("by_class", [False, True])
def test_rivers_checks_pass_with_none_skipped(by_class):
    model = AdaptiveConformalClassifier(naive_bayes.GaussianNB(), by_class=by_class)
    assert not model._unit_test_skips()
    checks.check_estimator(model)


@pytest.mark.parametrize("by_class", [False, True])
@pytest.mark.parametrize("delay", [0, 30])
def test_the_bound_holds_at_every_step_against_an_adversary(by_class, delay):
    model = AdaptiveConformalClassifier(Told(), by_class=by_class, classes="abc")
    waiting, labels, misses = deque(), Counter(), Counter()
    for i, (x, y) in enumerate(honest(2500)):
        classes = model.prediction_set(x, id=i)
        label = next((other for other in "abc" if other not in classes), y)
        waiting.append((i, label, label not in classes))
        if len(waiting) > delay:
            id, label, is_missed = waiting.popleft()
            model.learn_one({}, label, id=id)
            for key in ("all", label) if by_class else ("all",):
                labels[key] += 1
                misses[key] += is_missed
                assert misses[key] <= 0.1 * labels[key] + 38 + 3.4 * delay
    assert model.coverage == pytest.approx(1 - misses["all"] / labels["all"])
    assert model.n_unmatched == 0


def test_a_rare_class_is_covered_only_if_that_is_asked_for():
    rows = honest(4000, shares=(6, 6, 0.8))
    plain, each = (AdaptiveConformalClassifier(Told(), by_class=asked) for asked in (False, True))
    sets_of(plain, rows), sets_of(each, rows)
    assert plain.coverage == pytest.approx(0.9, abs=0.01)
    assert plain.coverage_by_class["c"] < 0.5
    assert each.coverage_by_class == pytest.approx(dict.fromkeys("abc", 0.9), abs=0.03)
    assert plain.alarm.n_alarms == 0


def test_after_classes_swap_the_sets_cover_and_stay_small_and_the_alarm_rings():
    swaps = {"sky": "grass", "grass": "path", "path": "sky"}
    rows = list(datasets.ImageSegments())
    model = AdaptiveConformalClassifier(naive_bayes.GaussianNB())
    sets_of(model, rows[:1000])
    assert model.alarm.n_alarms == 0
    later = [(x, swaps.get(y, y)) for x, y in rows[1000:]]
    found = sets_of(model, later)
    assert np.mean([y in classes for (_, y), classes in zip(later, found, strict=True)]) > 0.88
    assert np.mean(list(map(len, found))) < 2  # Those of a plain adaptive level hold 2.8.
    assert model.alarm.n_alarms > 0


@pytest.mark.parametrize("by_class", [False, True])
def test_a_class_that_appears_later_is_missed_once_and_then_learned(by_class):
    model = AdaptiveConformalClassifier(Told(), by_class=by_class)
    sets_of(model, honest(300))
    model.prediction_set({"a": 1.0}, id="early")
    found = sets_of(model, [({"c": 1.0}, "new")] * 100)
    assert "new" not in found[0]
    assert found[-1][0] == "new"
    model.learn_one({}, "a", id="early")
    assert model.coverage_by_class["new"] > 0.8


def test_the_first_sets_hold_every_known_class_and_levels_nest():
    model = AdaptiveConformalClassifier(Told(), classes=["z"])
    assert math.isnan(model.coverage)
    assert all(set(classes) == set("abcz") for classes in sets_of(model, honest(9)))
    sets_of(model, honest(500))
    x = {"a": 0.15, "b": 0.8, "c": 0.05}
    assert [model.prediction_set(x, level) for level in (0.5, 0.97, 0.999)] == [
        ("b",),
        ("b", "a"),
        ("b", "a", "c", "z"),
    ]


def test_the_classifier_learns_as_it_would_alone_and_keeps_its_probabilities():
    alone = preprocessing.StandardScaler() | linear_model.LogisticRegression()
    model = AdaptiveConformalClassifier(alone.clone())
    rows = list(datasets.Phishing().take(200))
    scores = [
        evaluate.progressive_val_score(rows, m, metrics.LogLoss()).get() for m in (model, alone)
    ]
    assert scores[0] == scores[1]
    assert (model.n_unmatched, model.n_open) == (0, 0)


def test_a_pipeline_for_text_takes_bare_strings_with_late_labels():
    rows = [(f"{word} note{i}", word == "win") for i, word in enumerate(["win", "hello"] * 100)]
    model = AdaptiveConformalClassifier(
        feature_extraction.BagOfWords() | naive_bayes.MultinomialNB()
    )
    both = Coverage() + utils.Rolling(SetSize, window_size=100)
    coverage, size = progressive_interval_score(rows, model, both, delay=5)
    assert coverage.get() == pytest.approx(model.coverage)
    assert size.get() <= 1
    assert model.predict_one("win now") is True


def test_it_is_measured_as_the_last_step_of_a_pipeline():
    model = AdaptiveConformalClassifier(linear_model.LogisticRegression())
    pipeline = preprocessing.StandardScaler() | model
    assert (Coverage() + SetSize()).works_with(pipeline)
    covered = progressive_interval_score(datasets.Phishing(), pipeline, Coverage(), delay=10)
    assert covered.get() == pytest.approx(model.coverage) == pytest.approx(0.9, abs=0.02)
    with pytest.raises(TypeError, match="progressive_interval_score"):
        evaluate.progressive_val_score(datasets.Phishing(), pipeline, SetSize())
    with pytest.raises(TypeError, match="gives no sets"):
        progressive_interval_score(datasets.Phishing(), naive_bayes.GaussianNB(), Coverage())


def test_a_copy_resumes_with_its_rounds_open_and_asking_teaches_nothing():
    rows, model = honest(300), AdaptiveConformalClassifier(Told(), by_class=True)
    sets_of(model, rows[:200])
    model.prediction_set(rows[0][0], id=7)
    twin = pickle.loads(pickle.dumps(model))
    twin.prediction_set({"other": 1.0}, id="never")
    for each in (model, twin):
        each.learn_one({}, "a", id=7)
    assert sets_of(twin, rows[200:]) == sets_of(model, rows[200:])
    with pytest.raises(ValueError, match="use pickle"):
        dumps(model)


@pytest.mark.parametrize(
    ("x", "y", "keywords", "named"),
    [
        ({"a": 1.0}, None, {}, "a label must be"),
        ({"a": 1.0}, math.nan, {}, "a label must be"),
        ({"a": math.inf}, "a", {}, "'a'"),
        ({"a": 2.0}, "a", {}, "probability of 'a'"),
        ({"a": 1.0, "b": math.nan}, "a", {}, "probability of 'b'"),
        ({"a": 1.0}, "a", {"alpha": 0.5}, "alpha"),
        ({"a": 1.0}, "a", {"w": -1}, "weight"),
    ],
)
def test_a_bad_row_is_named_and_changes_nothing(x, y, keywords, named):
    model = AdaptiveConformalClassifier(Told())
    sets_of(model, honest(20))
    before = pickle.dumps(model)
    with pytest.raises((ValueError, TypeError), match=named):
        model.learn_one(x, y, **keywords)
    assert pickle.dumps(model) == before
