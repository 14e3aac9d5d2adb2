"""Arguments and keywords take effect or are refused. None is ignored."""

import inspect
import pickle
import warnings

import numpy as np
import pytest
from river import base, evaluate, linear_model, metrics, model_selection, naive_bayes, preprocessing

from streamcp.game import KernelSceptic, NewtonSceptic
from streamcp.kernels import Gaussian, Poly
from streamcp.online import (
    AdaptiveConformalRegressor,
    DefensiveRegressor,
    ExchangeabilityAlarm,
    InductiveConformalClassifier,
    InductiveConformalRegressor,
    IntervalScore,
)
from tests.online.streams import BOUNDS, calm, coverage, run, trained
from tests.online.test_cases import conformal, conformal_at_length, every, every_at_length, outputs


def linear():
    return preprocessing.StandardScaler() | linear_model.LinearRegression(intercept_lr=0.1)


@every
@pytest.mark.parametrize("name", ["alpha", "with_intervals", "quantile"])
def test_a_keyword_that_nothing_takes_is_named(make, name):
    model, keyword = trained(make(), calm(5)), {name: 0.5}
    before = pickle.dumps(model)
    calls = [model.predict_one, model.open_round, lambda x, **k: model.learn_one(x, 1, **k)]
    if hasattr(model, "p_values"):
        calls += [model.predict_distribution, lambda x, **k: model.p_values(x, [1], **k)]
    for call in calls:
        with pytest.raises(TypeError, match=name):
            call({"x0": 1}, **keyword)
    assert pickle.dumps(model) == before


@conformal
def test_so_is_one_that_a_wrapped_model_does_not_take(make):
    with pytest.raises(TypeError, match="alpha"):
        make(regressor=linear_model.LinearRegression()).predict_one({}, alpha=0.5)
    with pytest.raises(TypeError, match="alpha"):
        InductiveConformalClassifier(naive_bayes.GaussianNB()).prediction_set({}, alpha=0.5)


@every
@pytest.mark.parametrize("delay", [None, 3])
def test_rivers_weights_run_and_coverage_counts_rows(make, delay):
    model, rows = make(), [(x, y, {"w": 2.0 * (i % 3)}) for i, (x, y) in enumerate(calm(200))]
    assert evaluate.progressive_val_score(rows, model, metrics.MAE(), delay=delay).get() < 2.5
    assert (model.n_labels, model.n_open, model.n_unmatched) == (200, 0, 0)
    if type(model) is AdaptiveConformalRegressor:
        assert model.accounts.overall.n_labels == 200


WEIGHED = [
    AdaptiveConformalRegressor(BOUNDS),
    AdaptiveConformalRegressor(BOUNDS, regressor=linear()),
    InductiveConformalRegressor(BOUNDS, n_train=2000),
    InductiveConformalRegressor(BOUNDS, regressor=linear(), n_train=2000),
    DefensiveRegressor(BOUNDS),
    DefensiveRegressor(BOUNDS, sceptic=NewtonSceptic(Poly(1, 1))),
    DefensiveRegressor(BOUNDS, sceptic=KernelSceptic(Gaussian())),
]


@pytest.mark.parametrize("model", WEIGHED, ids=range(len(WEIGHED)))
def test_a_weight_of_zero_teaches_nothing(model):
    plain, mixed = model.clone(), model.clone()
    for x, y in calm(60):
        mixed.predict_one({"x0": 1e3, "other": False})
        mixed.learn_one({"x0": 1e3, "other": False}, 20, w=0)
        assert mixed.predict_one(x) == plain.predict_one(x)
        mixed.learn_one(x, y), plain.learn_one(x, y)


@pytest.mark.parametrize("model", WEIGHED[:-1], ids=range(len(WEIGHED) - 1))
def test_weights_weigh_the_fit(model):
    model, forecasts = model.clone(), []
    for is_high in np.random.default_rng(0).random(1000) < 0.5:
        forecasts.append(model.predict_one({}))
        model.learn_one({}, 15 if is_high else 5, w=0.9 if is_high else 0.1)
    assert np.mean(forecasts[500:]) == pytest.approx(14, abs=0.4)


@every
@pytest.mark.parametrize("w", [-1, np.nan, np.inf, "2", None])
def test_a_bad_weight_is_refused(make, w):
    with pytest.raises(ValueError, match="weight"):
        make().learn_one({}, 1, w=w)


def test_the_classifier_passes_weights_on():
    def learned(w):
        model = InductiveConformalClassifier(linear_model.LogisticRegression())
        model.learn_one({"a": 1}, True, w=w)
        return model.predict_proba_one({"a": 1})[True]

    assert 0.5 == learned(0) < learned(1) < learned(5)


class Shifted(base.Regressor):
    def learn_one(self, x, y):
        pass

    def predict_one(self, x, shift=0.0):
        return 10 + shift


class Demanding(Shifted):
    def learn_one(self, x, y, *, shift):
        pass

    def predict_one(self, x, *, shift):
        return 10 + shift


@conformal_at_length
@pytest.mark.parametrize(
    ("regressor", "told"),
    [
        (Shifted, "predict"),
        (Shifted, "learn"),
        (Shifted, "both"),
        (Demanding, "both"),
        (Demanding, "predict"),
    ],
)
def test_keywords_reach_the_wrapped_regressor_whenever_it_is_asked(make, regressor, told):
    model = make(
        regressor=regressor(), **({"n_calibration": None} if "n_train" in make.keywords else {})
    )
    for x, y in calm(1000):
        shift = {"shift": 2 * x["x0"]}
        if told != "learn":
            model.predict_one(x, **shift)
        model.learn_one(x, y, **({} if told == "predict" else shift))
    assert model.coverage == pytest.approx(0.9, abs=0.025)
    assert model.predict_one({"x0": 1}, True, shift=2).width < 4.5


OTHER = {
    "bounds": (0, 30),
    "regressor": Shifted(),
    "classifier": linear_model.LogisticRegression(),
    "sceptic": NewtonSceptic(Poly(1, 1)),
    "confidence_level": 0.5,
    "group_by": "x1",
    "clip_labels": True,
    "max_open_rounds": 1,
    "seed": 3,
    "time": "at",
    "series": "x1",
    "forest": True,
    "forecasts": ["x1"],
    "experts": [],
    "holidays": "US",
    "memory": False,
    "n_train": 60,
    "n_calibration": 20,
    "score": "residual",
    "threshold": 2,
    "by_class": True,
    "classes": [0, 1, 2],
}
ESTIMATORS = [
    AdaptiveConformalRegressor(BOUNDS),
    InductiveConformalRegressor(BOUNDS, n_train=40, n_calibration=40),
    DefensiveRegressor(BOUNDS),
    InductiveConformalClassifier(naive_bayes.GaussianNB(), n_train=40, n_calibration=40),
    ExchangeabilityAlarm(),
]


def behaviour(model):
    if isinstance(model, ExchangeabilityAlarm):
        return [model.update_score(i % 50) or model.n_alarms for i in range(200)]
    if isinstance(model, InductiveConformalClassifier):
        trained(model, [(x, y > 10) for x, y in calm(150)])
        return [(model.p_values(x, smoothed=True), model.prediction_set(x)) for x, _ in calm(9, 1)]
    return outputs(model, calm(150)), model.clip_labels and model.close_round({}, 99).label


@pytest.mark.parametrize(
    ("model", "name"),
    [(model, name) for model in ESTIMATORS for name in inspect.signature(type(model)).parameters],
    ids=lambda value: value if isinstance(value, str) else type(value).__name__,
)
@pytest.mark.parametrize("way", ["set", "clone"])
def test_an_argument_that_is_changed_takes_effect_or_is_refused(model, name, way):
    changed, value = model.clone(), pickle.loads(pickle.dumps(OTHER[name]))
    setattr(changed, name, getattr(changed, name))
    if name not in model._mutable_attributes:
        with pytest.raises(AttributeError, match=name):
            setattr(changed, name, value) if way == "set" else changed.clone({name: value}, True)
        assert repr(changed) == repr(model)
        return
    if way == "set":
        setattr(changed, name, value)
    else:
        changed = changed.clone({name: value}, include_attributes=True)
    assert behaviour(changed) == behaviour(model.clone({name: value})) != behaviour(model.clone())


@conformal
def test_a_clone_with_its_attributes_keeps_what_a_wrapped_regressor_has_learned(make):
    model = trained(make(regressor=linear()), calm(100))
    assert outputs(model.clone(include_attributes=True), calm(50)) == outputs(model, calm(50))


def test_a_metrics_level_can_change():
    score = IntervalScore()
    score.confidence_level = 0.5
    score.update(15, run(AdaptiveConformalRegressor((10, 14)), [({}, 12)])[0])
    assert score.get() == 8


@conformal
@pytest.mark.parametrize(
    ("name", "hint"), [("zoneid", "did you mean 'ZONEID'"), ("farm", "features are 'x0', ")]
)
def test_a_misspelt_role_gets_one_warning(make, name, hint):
    with pytest.warns(UserWarning, match=f"group_by names the feature '{name}'.*{hint}") as caught:
        run(make(group_by=name), [(x | {"ZONEID": 1}, y) for x, y in calm(100)])
    (warning,) = (warning for warning in caught if "group_by" in str(warning.message))
    assert warning.filename.endswith("streams.py")


@conformal
def test_a_role_that_some_rows_lack_gets_none(make):
    with warnings.catch_warnings(action="error"):
        warnings.filterwarnings("ignore", "series names")
        model = make(group_by="farm")
        run(
            model,
            [(x | ({"farm": 1} if i % 9 == 8 else {}), y) for i, (x, y) in enumerate(calm(99))],
        )
    assert set(model.coverage_by_group) == {None, 1}


@every_at_length
@pytest.mark.parametrize("delay", [None, 72])
def test_rounds_that_are_forecast_again_are_counted_with_one_warning(make, delay):
    models = [make(), make(seed=1)]
    with warnings.catch_warnings(record=True, action="always") as caught:
        warnings.filterwarnings("ignore", "series names")
        greedy = model_selection.GreedyRegressor(models)
        evaluate.progressive_val_score(calm(400), greedy, metrics.MAE(), delay=delay)
    assert sum(model.n_replaced for model in models) == (399 if delay else 0)
    assert len(caught) == sum(model.n_replaced > 0 for model in models)


@conformal_at_length
@pytest.mark.parametrize("inner", [DefensiveRegressor, AdaptiveConformalRegressor])
def test_our_model_works_in_a_pipeline_inside_our_wrapper(make, inner):
    pipeline = preprocessing.StandardScaler() | inner(BOUNDS)
    model, rows = make(regressor=pipeline), calm(600)
    intervals = run(model, rows)[300:]
    assert coverage(intervals, rows[300:]) > 0.8
    assert np.mean([interval.width for interval in intervals]) < 5.5
    assert model.p_values({"x0": 0}, [10]) > 0.3
    assert (pipeline[-1].n_unmatched, pipeline[-1].n_open) == (0, 0)
