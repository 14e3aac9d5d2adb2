import pickle

import pytest
from river import checks, datasets, linear_model, metrics, naive_bayes, preprocessing, tree

from streamcp.audit import audit
from streamcp.online import VennAbersClassifier
from tests.slow import slow

ROWS = list(datasets.Phishing())


def logistic():
    return preprocessing.StandardScaler() | linear_model.LogisticRegression()


def taught(model, rows):
    for x, y in rows:
        model.learn_one(x, y)
    return model


@pytest.mark.parametrize(
    "model",
    [
        VennAbersClassifier(logistic()),
        slow(VennAbersClassifier(naive_bayes.GaussianNB(), n_train=20)),
    ],
    ids=["learning", "frozen"],
)
def test_rivers_checks_pass_with_none_skipped(model):
    assert not model._unit_test_skips() & {check.__name__ for check in checks.yield_checks(model)}
    checks.check_estimator(model)


def test_on_phishing_it_lowers_the_brier_score_and_passes_the_audit_that_the_bare_model_fails():
    scores, p_values = [], []
    for model in (logistic(), VennAbersClassifier(logistic())):
        brier, forecasts = metrics.MSE(), []
        for x, y in ROWS:
            forecasts.append(model.predict_proba_one(x)[True])
            brier.update(y, forecasts[-1])
            model.learn_one(x, y)
        scores.append(brier.get())
        p_values.append(audit(forecasts, [y for _, y in ROWS]).p_value[-1])
    assert scores[1] < 0.9 * scores[0]
    assert p_values[0] < 1e-6 < 0.05 < p_values[1]


def test_the_pair_starts_as_the_whole_range_and_narrows():
    model, x = VennAbersClassifier(tree.HoeffdingTreeClassifier()), ROWS[-1][0]
    assert (model.predict_proba_one(x), model.predict_pair_one(x)) == (
        {False: 0.5, True: 0.5},
        (0, 1),
    )
    lower, upper = taught(model, ROWS[:400]).predict_pair_one(x)
    assert 0 < upper - lower < 0.15
    assert model.predict_pair_one(x, False) == pytest.approx((1 - upper, 1 - lower))


@pytest.mark.parametrize("names", [("safe", "fraud"), (7, -1), (0, 1)])
def test_the_classes_may_be_any_two_values(names):
    plain = taught(VennAbersClassifier(naive_bayes.GaussianNB()), ROWS[:100])
    named = taught(plain.clone(), [(x, names[y]) for x, y in ROWS[:100]])
    for x, _ in ROWS[100:110]:
        expected = {names[label]: p for label, p in plain.predict_proba_one(x).items()}
        assert named.predict_proba_one(x) == pytest.approx(expected)
        assert named.predict_pair_one(x, names[1]) == pytest.approx(plain.predict_pair_one(x))


@pytest.mark.parametrize("names", [("ham", "spam"), ("spam", "ham"), (10, 2), ("a", 3), (2, 1)])
def test_the_pair_is_by_default_that_of_1_or_of_the_class_that_sorts_last(names):
    rows = [(x, names[y]) for x, y in ROWS[:100]]
    model, x = taught(VennAbersClassifier(naive_bayes.GaussianNB()), rows), ROWS[100][0]
    (default,) = set(names) & {"spam", 10, "a", 1}
    assert model.predict_pair_one(x) == model.predict_pair_one(x, default) != (0, 1)


def test_a_frozen_classifier_is_calibrated_only_on_rows_that_it_did_not_learn():
    model, x = taught(VennAbersClassifier(logistic(), n_train=50), ROWS[:50]), ROWS[0][0]
    before = model.classifier.predict_proba_one(x)
    assert (model.predict_proba_one(x), model.predict_pair_one(x)) == (before, (0, 1))
    assert taught(model, ROWS[50:99]).classifier.predict_proba_one(x) == before
    assert model.predict_pair_one(x) != (0, 1)


@pytest.mark.parametrize(
    ("x", "y", "keywords", "named"),
    [
        (ROWS[0][0], "maybe", {}, "two classes"),
        (ROWS[0][0], None, {}, "None"),
        ({"https": float("inf")}, True, {}, "'https' must be finite"),
        (ROWS[0][0], True, {"alpha": 1}, "'alpha'"),
    ],
)
def test_a_bad_row_is_named_and_changes_nothing(x, y, keywords, named):
    model = taught(VennAbersClassifier(naive_bayes.GaussianNB()), ROWS[:30])
    before = pickle.dumps(model)
    with pytest.raises((ValueError, TypeError), match=named):
        model.learn_one(x, y, **keywords)
    assert pickle.dumps(model) == before
