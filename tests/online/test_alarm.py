import math

import numpy as np
import pytest
from river import datasets, drift, naive_bayes

from streamcp.files import dumps, loads
from streamcp.online import (
    AdaptiveConformalRegressor,
    ExchangeabilityAlarm,
    InductiveConformalRegressor,
)
from tests.online.streams import BOUNDS, calm, trained
from tests.slow import slow

REGRESSORS = [
    AdaptiveConformalRegressor(BOUNDS),
    InductiveConformalRegressor(BOUNDS, n_train=100, n_calibration=100),
]


def rings(update, alarm, values):
    """The positions at which it rang."""
    return [i for i, value in enumerate(values) if update(value) or alarm.drift_detected]


def test_the_capital_is_fair_under_uniform_p_values():
    points, weights = np.polynomial.legendre.leggauss(200)
    roots = (points + 1) / 2  # p = root^8, which tames the pole at 0.
    capitals = []
    for root in roots:
        alarm = ExchangeabilityAlarm(1e200)
        alarm.update(0.01)
        before = alarm.capital
        alarm.update(root**8)
        capitals.append(alarm.capital)
    assert np.sum(capitals * weights * 4 * roots**7) == pytest.approx(before, abs=2e-4)


@pytest.mark.parametrize("method", ["update", "update_score"])
def test_false_alarms_are_within_villes_bound(method):
    generator, rang = np.random.default_rng(0), 0
    for seed in range(100):
        alarm = ExchangeabilityAlarm(threshold=5, seed=seed)
        rang += bool(rings(getattr(alarm, method), alarm, generator.random(2000).tolist()))
    assert 0 < rang <= 20


def test_a_long_calm_does_not_make_it_deaf():
    draws = np.random.default_rng(0).random(20_060)
    alarm = ExchangeabilityAlarm()
    first = rings(alarm.update, alarm, [*draws[:20_000], *(draws[20_000:] / 10)])[0]
    assert 20_000 <= first < 20_030


def test_it_restarts_after_ringing_and_stays_finite():
    alarm = ExchangeabilityAlarm()
    assert len(rings(alarm.update, alarm, [1e-300, 0.0] * 5000)) == alarm.n_alarms == 10_000
    assert math.isfinite(alarm.capital)
    alarm.update(0.5)
    assert not alarm.drift_detected
    assert alarm.capital < 1


def test_equal_scores_are_no_evidence():
    alarm = ExchangeabilityAlarm()
    assert rings(alarm.update_score, alarm, [1] * 5000) == []


@pytest.mark.parametrize("kind", [bool, np.bool_, int, float])
def test_errors_of_0_and_1_are_refused_before_any_false_alarm(kind):
    alarm = ExchangeabilityAlarm()
    with pytest.raises(ValueError, match="update_score"):
        rings(alarm.update, alarm, map(kind, [1, 1, 0, 0, 0]))
    assert alarm.capital <= 1


def test_as_rivers_drift_detector_it_names_the_method_that_takes_errors():
    model = drift.DriftRetrainingClassifier(naive_bayes.GaussianNB(), ExchangeabilityAlarm(), False)
    with pytest.raises(ValueError, match="update_score"):
        trained(model, datasets.Phishing())


def test_errors_of_0_and_1_ring_as_scores_only_once_they_grow():
    # Not the alarm's own seed, whose draws would then be the errors'.
    draws, alarm = np.random.default_rng(1).random(2200), ExchangeabilityAlarm()
    errors = draws < np.repeat([0.1, 0.6], [2000, 200])
    assert rings(alarm.update_score, alarm, errors)[0] > 2000


def test_a_p_value_that_underflows_to_0_is_taken_after_a_save():
    alarm = ExchangeabilityAlarm()
    alarm.update(0.5)
    alarm = loads(dumps(alarm))
    assert rings(alarm.update, alarm, [0.0]) == [0]


@pytest.mark.parametrize("p_value", [-0.1, 1.1, math.nan])
def test_only_p_values_are_taken(p_value):
    with pytest.raises(ValueError, match=r"\[0, 1\]"):
        ExchangeabilityAlarm().update(p_value)


@pytest.mark.parametrize(
    "model",
    [m if isinstance(m, AdaptiveConformalRegressor) else slow(m) for m in REGRESSORS],
    ids=lambda model: type(model).__name__,
)
def test_a_regressor_is_quiet_on_calm_streams(model):
    streams = (trained(model.clone({"seed": seed}), calm(1000, seed)) for seed in range(40))
    assert sum(model.alarm.n_alarms > 0 for model in streams) <= 1


@pytest.mark.parametrize("model", REGRESSORS, ids=lambda model: type(model).__name__)
@pytest.mark.parametrize(
    "change", [slow(lambda y: 20 - y), lambda y: min(y + 5, 20)], ids=["flip", "shift"]
)
def test_a_regressor_rings_soon_after_a_strong_change(model, change):
    rows = calm(20_060)
    model = trained(model.clone(), rows[:20_000])
    assert model.alarm.n_alarms == 0
    assert rings(lambda row: model.learn_one(row[0], change(row[1])), model, rows[20_000:])


@pytest.mark.parametrize("kind", ["binary", "exact"])
@pytest.mark.slow
def test_a_model_that_keeps_learning_does_not_ring_at_its_own_wobble(kind):
    for seed in range(10):
        rows = calm(4000, seed, noise=0)
        if kind == "binary":
            rows = [({"x1": x["x1"]}, 20 * (y > 11)) for x, y in rows]
        assert trained(AdaptiveConformalRegressor(BOUNDS), rows).alarm.n_alarms == 0
