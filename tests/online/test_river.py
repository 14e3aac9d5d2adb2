"""Our regressors among river's own tools."""

import joblib
import pytest
from river import (
    checks,
    compose,
    datasets,
    evaluate,
    linear_model,
    metrics,
    model_selection,
    preprocessing,
    utils,
)

from streamcp.game import KernelSceptic, NewtonSceptic
from streamcp.kernels import Poly
from streamcp.online import (
    AdaptiveConformalRegressor,
    DefensiveRegressor,
    InductiveConformalRegressor,
)
from tests.online.streams import BOUNDS, calm, coverage, run, trained
from tests.slow import slow


def linear():
    return preprocessing.StandardScaler() | linear_model.LinearRegression(intercept_lr=0.1)


MODELS = [
    DefensiveRegressor((0, 100)),
    DefensiveRegressor((0, 100), sceptic=KernelSceptic(Poly(1, 3))),
    DefensiveRegressor((0, 100), sceptic=NewtonSceptic(Poly(1, 1))),
    AdaptiveConformalRegressor((0, 100)),
    AdaptiveConformalRegressor((0, 100), regressor=linear(), group_by="gallup"),
    AdaptiveConformalRegressor((0, 100), forest=True, forecasts=["gallup"]),
    InductiveConformalRegressor((0, 100), n_train=20, n_calibration=20),
    InductiveConformalRegressor((0, 100), regressor=linear(), n_train=20, n_calibration=None),
]
PLAIN = MODELS[::3]  # Each kind of regressor, with its default expert.


@pytest.mark.parametrize(
    "model", [m if m in PLAIN else slow(m) for m in MODELS], ids=lambda model: type(model).__name__
)
def test_rivers_checks_pass_with_none_skipped(model):
    assert not model._unit_test_skips()
    checks.check_estimator(model)


@pytest.mark.parametrize("kind", [AdaptiveConformalRegressor, InductiveConformalRegressor])
def test_a_wrapped_pipeline_receives_the_row_unchanged(kind):
    seen = []
    spy = compose.FuncTransformer(lambda x: seen.append(x) or {"x0": x["x0"]})
    stream = [(x | {"note": "text", "gap": None}, y) for x, y in calm(2000)]
    intervals = run(kind(BOUNDS, regressor=spy | linear()), stream)
    assert seen[-1] is stream[-1][0]
    assert 0.82 < coverage(intervals[600:], stream[600:]) < 0.96
    assert intervals[-1].width < 5


def test_as_a_last_step_labels_find_their_rounds_with_or_without_ids():
    stream = calm(500)
    plain, with_ids = (
        preprocessing.StandardScaler() | AdaptiveConformalRegressor(BOUNDS) for _ in "12"
    )
    assert coverage(run(plain, stream), stream) > 0.85
    assert plain[-1].n_unmatched < 20
    for i, (x, y) in enumerate(stream):
        with_ids.predict_one(x, with_interval=True, id=i)
        with_ids.learn_one(x, y, id=i)
    assert with_ids[-1].n_unmatched == 0


@pytest.mark.parametrize("delay", [None, 5])
def test_progressive_validation(delay):
    model = AdaptiveConformalRegressor((0, 100))
    error = evaluate.progressive_val_score(
        datasets.TrumpApproval(), model, metrics.MAE(), delay=delay
    )
    assert error.get() < 1
    assert model.n_unmatched == 0


def test_model_selection_prefers_the_better_sceptic():
    sceptics = [KernelSceptic(Poly(1, 3)), NewtonSceptic(Poly(1, 1))]
    models = utils.expand_param_grid(DefensiveRegressor(BOUNDS), {"sceptic": sceptics})
    selector = trained(model_selection.GreedyRegressor(models), calm(400))
    assert isinstance(selector.best_model.sceptic, NewtonSceptic)


@pytest.mark.slow
def test_a_wide_model_goes_on_learning_in_a_joblib_worker():
    stream = calm(20, width=200)
    model = trained(AdaptiveConformalRegressor(BOUNDS), stream[:10])
    (remote,) = joblib.Parallel(2)([joblib.delayed(trained)(model, stream[10:])])
    assert remote.predict_one({"x0": 1}) == trained(model, stream[10:]).predict_one({"x0": 1})


@pytest.mark.parametrize(
    ("options", "named"),
    [
        ({"bounds": (20, 0)}, "lower one first"),
        ({"bounds": 20}, "a pair"),
        ({"confidence_level": 90}, "between 0 and 1"),
        ({"max_open_rounds": 0}, "max_open_rounds"),
        ({"seed": None}, "seed"),
        ({"regressor": "linear"}, "river regressor"),
        ({"group_by": ["a", "b"]}, "one feature"),
    ],
)
@pytest.mark.parametrize("kind", [AdaptiveConformalRegressor, InductiveConformalRegressor])
def test_bad_arguments_are_named(kind, options, named):
    with pytest.raises((ValueError, TypeError), match=named):
        kind(**{"bounds": BOUNDS} | options)
