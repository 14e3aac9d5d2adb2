"""The detector's scores, alone and in river's filters."""

import math
import pickle

import numpy as np
import pytest
from river import anomaly, checks, linear_model, preprocessing

from streamcp.files import dumps, loads
from streamcp.online import AdaptiveConformalRegressor, ConformalAnomalyDetector
from tests.online.streams import BOUNDS, calm, trained

REGRESSORS = {
    "default": lambda: None,
    "river's": lambda: preprocessing.StandardScaler() | linear_model.LinearRegression(),
    "ours": lambda: AdaptiveConformalRegressor(BOUNDS, clip_labels=True),
}
every = pytest.mark.parametrize("regressor", REGRESSORS.values(), ids=REGRESSORS)


def scores(detector, rows):
    found = []
    for x, y in rows:
        found.append(detector.score_one(x, y))
        detector.learn_one(x, y)
    return np.array(found)


@every
def test_rivers_checks_pass(regressor):
    checks.check_estimator(ConformalAnomalyDetector(regressor()))


@every
@pytest.mark.parametrize("side", [-1, 1])
def test_the_score_keeps_rising_beyond_any_label_seen(regressor, side):
    detector = trained(ConformalAnomalyDetector(regressor()), calm(500))
    offsets = [0.5, 1.5, 3, 8, 5000, 1e9, 1e100]
    found = [detector.score_one({"x0": 0.0}, 10 + side * offset) for offset in offsets]
    assert (np.diff(found) > 0).all()
    assert found[0] < 1 < 2.5 < found[3]


def test_it_does_even_after_a_wilder_label_was_learned():
    rows = calm(600)
    detector = trained(ConformalAnomalyDetector(), [*rows[:300], ({"x0": 0.0}, 1e12), *rows[300:]])
    assert 2 < detector.score_one({"x0": 0.0}, 5000) < detector.score_one({"x0": 0.0}, 1e9)


def test_false_alarms_come_at_their_rate_in_quiet_and_in_noisy_rows():
    noise = np.random.default_rng(1).standard_t(4, 6000)
    rows = [
        (x, 3 * x["x0"] + e * (4 if x["x1"] > 0 else 1))
        for (x, _), e in zip(calm(6000), noise, strict=True)
    ]
    rows = [(x | {"x1": x["x1"] > 0}, y) for x, y in rows]
    found, is_noisy = scores(ConformalAnomalyDetector(), rows), np.array([x["x1"] for x, _ in rows])
    assert np.mean(found >= 2) == pytest.approx(0.01, abs=0.004)
    for part in (found[is_noisy], found[~is_noisy]):
        assert np.mean(part >= 1) == pytest.approx(0.1, abs=0.025)


def test_a_filter_that_withholds_what_it_flags_does_not_flag_ever_more():
    found = scores(anomaly.ThresholdFilter(ConformalAnomalyDetector(), 2), calm(8000))
    assert np.mean(found[4000:] >= 2) < 0.02


@pytest.mark.parametrize(
    "make",
    [
        lambda: anomaly.ThresholdFilter(ConformalAnomalyDetector(), 2.5),
        lambda: anomaly.QuantileFilter(ConformalAnomalyDetector(), 0.97),
    ],
    ids=["threshold", "quantile"],
)
def test_a_filter_keeps_wild_labels_from_the_rest_of_a_pipeline(make):
    rows = [(x, 5000 if i > 500 and i % 100 == 0 else y) for i, (x, y) in enumerate(calm(1500))]
    model = trained(make() | linear_model.LinearRegression(), rows)
    assert model.predict_one({"x0": 1.0}) == pytest.approx(12, abs=0.7)


def test_after_constant_labels_any_other_is_an_anomaly():
    detector = ConformalAnomalyDetector()
    assert not scores(detector, [({}, 7)] * 100).any()
    assert 2 < detector.score_one({}, 7.5) < detector.score_one({}, 8) < math.inf


@pytest.mark.parametrize(
    "copied", [lambda m: loads(dumps(m)), lambda m: pickle.loads(pickle.dumps(m))]
)
def test_a_copy_goes_on_alike_and_scoring_teaches_nothing(copied):
    rows = calm(200)
    detector = trained(ConformalAnomalyDetector(), rows[:100])
    twin = copied(detector)
    twin.score_one({"x0": 1e9}, -1e9)
    with pytest.raises(ValueError, match="finite number"):
        twin.learn_one(rows[100][0], math.nan)
    assert scores(twin, rows[100:]).tolist() == scores(detector, rows[100:]).tolist()


def test_it_scores_as_the_last_step_of_a_pipeline_and_refuses_other_keywords():
    model = trained(preprocessing.StandardScaler() | ConformalAnomalyDetector(), calm(300))
    assert model.score_one({"x0": 0.0}, y=10) < 1 < 3 < model.score_one({"x0": 0.0}, y=50)
    with pytest.raises(TypeError, match="alpha"):
        model.score_one({"x0": 0.0}, y=10, alpha=0.5)
