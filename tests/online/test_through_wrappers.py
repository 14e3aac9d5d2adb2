"""Intervals and quantiles through river's wrappers, its evaluation and its model selection."""

import json
import math
import pickle
from operator import neg

import pytest
from river import compose, dummy, evaluate, model_selection, preprocessing, stats

from streamcp.online import (
    AdaptiveConformalRegressor,
    Coverage,
    DefensiveRegressor,
    IntervalScore,
    PinballLoss,
    Width,
    predict_interval,
    progressive_interval_score,
)
from tests.online.streams import BOUNDS, calm, trained

ANY = (-math.inf, math.inf)
WRAPPERS = {
    "standard": preprocessing.TargetStandardScaler,
    "min-max": preprocessing.TargetMinMaxScaler,
    "log": lambda model: compose.TargetTransformRegressor(model, math.log1p, math.expm1),
    "reversing": lambda model: compose.TargetTransformRegressor(model, neg, neg),
    "nested": lambda model: (
        compose.Select("x0")
        | preprocessing.PredClipper(preprocessing.TargetStandardScaler(model), *BOUNDS)
    ),
}


@pytest.mark.parametrize("wrap", WRAPPERS.values(), ids=WRAPPERS)
def test_intervals_and_quantiles_come_through_in_the_labels_units(wrap):
    model = wrap(AdaptiveConformalRegressor(ANY))
    assert 10 in predict_interval(model, {"x0": 0.5})
    rows = calm(1500)
    trained(model, rows[:300])
    coverage, loss = progressive_interval_score(rows[300:], model, Coverage() + PinballLoss(0.9))
    assert coverage.get() == pytest.approx(0.9, abs=0.025)
    assert loss.get() == pytest.approx(0.176, rel=0.15)  # That of the true quantile.
    width = progressive_interval_score(calm(300, seed=1), model, Width())
    assert width.get() == pytest.approx(3.29, rel=0.15)


def test_a_forecast_is_a_float_that_has_its_interval():
    model = trained(AdaptiveConformalRegressor(BOUNDS), calm(100))
    forecast = pickle.loads(pickle.dumps(model.predict_one({"x0": 1})))
    assert forecast.interval == model.predict_one({"x0": 1}, with_interval=True)
    assert json.dumps(forecast) == repr(forecast) == repr(forecast + 0)


def test_rivers_own_evaluation_measures_intervals():
    model = AdaptiveConformalRegressor(BOUNDS)
    covered = evaluate.progressive_val_score(calm(300), model, Coverage(), delay=5)
    assert covered.get() == pytest.approx(model.coverage)


@pytest.mark.parametrize(
    ("bounds", "select"),
    [
        (BOUNDS, model_selection.GreedyRegressor),
        (ANY, model_selection.GreedyRegressor),
        (BOUNDS, lambda *both: model_selection.SuccessiveHalvingRegressor(*both, budget=600)),
    ],
    ids=["greedy", "greedy without bounds", "halving"],
)
def test_the_interval_score_chooses_among_models(bounds, select):
    blind = AdaptiveConformalRegressor(bounds, regressor=dummy.StatisticRegressor(stats.Mean()))
    seeing = AdaptiveConformalRegressor(bounds)
    selector = trained(select([blind, seeing], IntervalScore()), calm(400))
    assert selector.best_model is seeing
    assert predict_interval(selector, {"x0": 0}).width < 5


@pytest.mark.parametrize(
    "model",
    [
        AdaptiveConformalRegressor(BOUNDS),
        preprocessing.StandardScaler() | AdaptiveConformalRegressor(BOUNDS),
        preprocessing.TargetStandardScaler(AdaptiveConformalRegressor(ANY)),
        DefensiveRegressor(BOUNDS),
    ],
    ids=["alone", "pipeline", "transform", "defensive"],
)
def test_a_point_forecast_is_scored_as_no_quantile_but_the_median(model):
    with pytest.raises((TypeError, ValueError), match="PinballLoss"):
        evaluate.progressive_val_score(calm(50), model.clone(), PinballLoss([0.9]))
    assert evaluate.progressive_val_score(calm(50), model.clone(), PinballLoss(0.5)).get() < 2
