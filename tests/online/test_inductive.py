import numpy as np
import pytest
from river import linear_model

from streamcp.game import KernelSceptic, PolynomialBet
from streamcp.kernels import Poly
from streamcp.online import DefensiveRegressor, InductiveConformalRegressor
from tests.online.streams import BOUNDS, calm, messy, run, trained
from tests.slow import slow


def k29():
    return DefensiveRegressor(BOUNDS, sceptic=KernelSceptic(Poly(1, 3)))


class Announcing:
    def __init__(self, *coefficients):
        self.coefficients = coefficients

    def announce(self, round):
        return PolynomialBet(self.coefficients)


def around(sceptic, labels, score=None):
    regressor = DefensiveRegressor(BOUNDS, sceptic=sceptic)
    model = InductiveConformalRegressor(BOUNDS, regressor=regressor, n_train=0, score=score)
    return trained(model, [({}, y) for y in labels])


@pytest.mark.parametrize(
    ("regressor", "score"),
    [
        (None, None),
        (k29, "stake"),
        slow(k29, "change"),
        slow(k29, "residual"),
        (linear_model.LinearRegression, None),
    ],
)
def test_coverage_over_many_streams_is_the_theorys(regressor, score):
    hits = []
    for seed in range(150):
        rows = calm(20 + 9 + 10, seed)
        model = InductiveConformalRegressor(
            BOUNDS, regressor=regressor and regressor(), n_train=20, n_calibration=9, score=score
        )
        trained(model, rows[:29])
        hits += [y in model.prediction_set(x) for x, y in rows[29:]]
    assert np.mean(hits) == pytest.approx(0.9, abs=0.03)


def test_everything_is_frozen_after_training_and_calibration():
    model = trained(InductiveConformalRegressor(BOUNDS, n_train=50, n_calibration=30), messy(50))
    x = {"income": 6e4, "form": "a", "new": 1}
    forecast = model.predict_one(x)
    shifted = [(row | {"income": 1e9, "new": i}, 0) for i, (row, _) in enumerate(messy(100))]
    interval = trained(model, shifted[:30]).predict_one(x, with_interval=True)
    assert trained(model, shifted[30:]).predict_one(x, with_interval=True) == interval
    assert model.predict_one(x) == forecast
    assert len(model.calibration) == 30


def test_a_round_opened_before_the_freeze_is_scored_by_the_frozen_model():
    rows = calm(60)
    early, late = (InductiveConformalRegressor(BOUNDS, n_train=30, n_calibration=30) for _ in "12")
    for x, _ in rows[30:]:
        early.predict_one(x)
    scores = [trained(model, rows).calibration.scores.tolist() for model in (early, late)]
    assert scores[0] == scores[1]


def test_calibration_can_go_on():
    model = InductiveConformalRegressor(BOUNDS, n_train=30, n_calibration=None)
    assert len(trained(model, calm(300)).calibration) == 270


def test_the_exact_set_may_have_gaps_and_the_interval_is_its_hull():
    model = around(Announcing(0, 1, 0, -4), [10.5] * 9)  # Roots at the marks 5, 10 and 15.
    region = model.prediction_set({})
    assert len(region.intervals) == 3
    assert region.intervals[1] == pytest.approx((9.5, 10.5))
    assert [y in region for y in (5, 7.5, 10.5, 21)] == [True, False, True, False]
    interval = model.predict_one({}, with_interval=True)
    assert (interval.lower, interval.upper) == region.hull
    assert model.p_values({}, [5, 7.5, 21]).tolist() == [1, 0.1, 0]


class Shifted:
    def announce(self, round):
        return PolynomialBet([round.x[0], -0.01])


def test_an_empty_set_gives_the_forecast_alone_unless_the_score_is_the_change():
    for score, empty in (("stake", True), ("change", False)):
        regressor = DefensiveRegressor(BOUNDS, sceptic=Shifted())
        trained(regressor, [({"a": a}, 10) for a in (0, 0, -1, 1, 0)])
        model = InductiveConformalRegressor(BOUNDS, regressor=regressor, n_train=0, score=score)
        trained(model, [({"a": 0}, 11)] * 9)
        interval = model.predict_one({"a": 3}, with_interval=True)
        assert bool(model.prediction_set({"a": 3})) != empty
        assert (interval.lower == interval.upper == 20) == empty


def test_coverage_counts_only_calibrated_rounds():
    rows = messy(400)
    model = InductiveConformalRegressor(BOUNDS, n_train=100, n_calibration=50, group_by="form")
    hits = [y in interval for interval, (_, y) in zip(run(model, rows), rows, strict=True)]
    assert model.coverage == np.mean(hits[109:])
    assert model.coverage_by_group["b"] == np.mean(hits[109::3])


@pytest.mark.parametrize(
    ("options", "named"),
    [
        ({"score": "size"}, "stake, change, residual"),
        ({"score": "stake", "regressor": linear_model.LinearRegression()}, "betting function"),
        ({"regressor": DefensiveRegressor((0, 10))}, "bounds"),
        ({"n_train": -1}, "n_train"),
        ({"n_calibration": 2.5}, "n_calibration"),
    ],
)
def test_bad_arguments_are_named(options, named):
    with pytest.raises(ValueError, match=named):
        InductiveConformalRegressor(BOUNDS, **options)
