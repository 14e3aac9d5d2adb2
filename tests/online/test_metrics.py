import datetime as dt
from functools import cache

import numpy as np
import pytest
from river import compose, conf, linear_model, metrics, preprocessing, utils
from river.conf import Interval
from river.metrics.base import Metrics

from streamcp.online import (
    AdaptiveConformalRegressor,
    Coverage,
    InductiveConformalRegressor,
    IntervalScore,
    PinballLoss,
    Width,
    progressive_interval_score,
)
from tests.online.streams import BOUNDS, calm, coverage, run

CASES = [(20, Interval(20, 20)), (5, Interval(6, 10)), (9, Interval(3, 5)), (4, Interval(3, 5))]


def test_the_values_worked_out_by_hand():
    together = Coverage() + Width() + IntervalScore(0.8)
    for case in CASES:
        together.update(*case)
    assert together.get() == pytest.approx([0.5, 2, 2 + 10 * (1 + 4) / 4])
    assert [metric.bigger_is_better for metric in together] == [True, False, False]
    assert repr(together[0]) == "Coverage: 50.00%"


def test_metrics_roll_weigh_and_clone():
    rolling, weighted = utils.Rolling(Width, window_size=2), Width()
    for case in CASES:
        rolling.update(*case)
        weighted.update(*case, w=case[0])
    assert rolling.get() == pytest.approx(2)
    assert weighted.get() == pytest.approx((5 * 4 + 9 * 2 + 4 * 2) / 38)
    assert IntervalScore(0.8).clone().confidence_level == 0.8


def test_points_and_intervals_do_not_mix():
    with pytest.raises(TypeError, match="needs an interval"):
        Coverage().update(1, 1.0)
    with pytest.raises(ValueError, match="MAE does not measure intervals"):
        Coverage() + metrics.MAE()


@pytest.mark.parametrize(
    "model",
    [AdaptiveConformalRegressor(BOUNDS), conf.RegressionJackknife(linear_model.LinearRegression())],
)
def test_validation_without_delay_is_the_plain_loop(model):
    rows = calm(300)
    expected = coverage(run(model.clone(), rows), rows)
    assert progressive_interval_score(rows, model.clone(), Coverage()).get() == pytest.approx(
        expected
    )


def test_late_labels_of_identical_rows_find_their_rounds():
    model = AdaptiveConformalRegressor(BOUNDS)
    result = progressive_interval_score(
        [({}, y) for _, y in calm(300)], model, Coverage(), delay=20
    )
    assert result.get() == pytest.approx(model.coverage)
    assert model.n_unmatched == 0


@pytest.mark.parametrize("delay", [dt.timedelta(hours=5), None])
def test_a_moment_may_be_a_time(delay):
    start = dt.datetime(2024, 1, 1)
    rows = [(x | {"at": start + dt.timedelta(hours=i)}, y) for i, (x, y) in enumerate(calm(300))]
    by_time, by_count = (
        progressive_interval_score(rows, AdaptiveConformalRegressor(BOUNDS), Width(), *when).get()
        for when in (("at", delay), (None, delay and 5))
    )
    assert by_time == by_count


def test_the_pinball_loss_takes_quantiles_or_a_prediction_and_reverts():
    loss, uniform = (
        PinballLoss([0.25, 0.75]),
        AdaptiveConformalRegressor((0, 20)).peek_distribution({}),
    )
    loss.update(9, uniform)
    assert loss.get() == pytest.approx((4 * 0.25 + 6 * 0.25) / 2)
    loss.update(0, [1, 2], w=3)
    loss.revert(9, uniform)
    assert loss.get() == pytest.approx((0.75 + 2 * 0.25) / 2)
    for wrong in (3.0, Interval(1, 2)):
        with pytest.raises(TypeError, match="needs a Prediction or 2 quantiles"):
            loss.update(1, wrong)


def test_it_is_measured_together_with_intervals():
    model, metrics = AdaptiveConformalRegressor((0, 20)), PinballLoss(0.5) + Coverage() + Width()
    loss, coverage, width = progressive_interval_score(calm(2000), model, metrics, delay=3)
    assert (loss.get(), width.get()) == pytest.approx((0.42, 3.6), rel=0.1)
    assert coverage.get() == pytest.approx(model.coverage)


KINDS = [Coverage, Width, IntervalScore, PinballLoss]
START, HOUR, N_LATEST = dt.datetime(2024, 1, 1), dt.timedelta(hours=1), 15
HOURLY = [(x | {"hour": i}, y) for i, (x, y) in enumerate(calm(60))]
SHAPES = {
    "alone": lambda model: model,
    "pipeline": lambda model: compose.Discard("hour") | preprocessing.StandardScaler() | model,
    "nested": lambda model: compose.Pipeline(
        compose.Discard("hour"), compose.Pipeline(preprocessing.StandardScaler(), model)
    ),
}
MODELS = {
    "adaptive": lambda: AdaptiveConformalRegressor(BOUNDS),
    "inductive": lambda: InductiveConformalRegressor(BOUNDS, n_train=10, n_calibration=20),
}


def moment(x):
    return START + x["hour"] * HOUR


def rolling(kind):
    return utils.Rolling(kind, window_size=N_LATEST)


def time_rolling(kind):
    return utils.TimeRolling(kind, period=N_LATEST * HOUR)


@cache
def by_hand(name, is_scaled):
    """Each metric's mean over all rows and over the latest, from a loop with no pipeline."""
    model, scaler, values = MODELS[name](), preprocessing.StandardScaler(), []

    def shown(x):
        return scaler.transform_one(x) if is_scaled else x

    for i, (x, y) in enumerate(HOURLY):
        x = compose.Discard("hour").transform_one(x) if is_scaled else x
        prediction = model.predict_distribution(shown(x), id=i)
        scaler.learn_one(x)
        model.learn_one(shown(x), y, id=i)
        fresh = Metrics([kind() for kind in KINDS])
        fresh.update(y, prediction)
        values.append(fresh.get())
    return np.mean(values, axis=0).tolist(), np.mean(values[-N_LATEST:], axis=0).tolist()


@pytest.mark.parametrize("wrap", [None, rolling, time_rolling])
@pytest.mark.parametrize("shape", SHAPES)
@pytest.mark.parametrize("name", MODELS)
def test_each_metric_in_each_wrapper_measures_each_shape_of_model(name, shape, wrap):
    overall, latest = by_hand(name, shape != "alone")
    for kind, expected in zip(KINDS, latest if wrap else overall, strict=True):
        model, metric = MODELS[name](), wrap(kind) if wrap else kind()
        assert progressive_interval_score(HOURLY, SHAPES[shape](model), metric, moment) is metric
        assert metric.get() == pytest.approx(expected)
        assert (model.n_unmatched, model.n_open) == (0, 0)


@pytest.mark.parametrize("shape", SHAPES)
def test_sums_and_wrappers_nest_in_any_order(shape):
    def measured(metric):
        model = SHAPES[shape](MODELS["adaptive"]())
        return progressive_interval_score(HOURLY, model, metric, moment).get()

    overall, latest = by_hand("adaptive", shape != "alone")
    total = Coverage() + rolling(Width) + IntervalScore() + time_rolling(PinballLoss)
    assert measured(total) == pytest.approx([overall[0], latest[1], overall[2], latest[3]])
    assert measured(rolling(PinballLoss) + Width()) == pytest.approx([latest[3], overall[1]])
    together = utils.Rolling(Metrics, window_size=N_LATEST, metrics=[kind() for kind in KINDS])
    assert measured(together) == pytest.approx(latest)
    coverage, (width, loss) = measured(Coverage() + (Width() + PinballLoss()))
    assert (coverage, width, loss) == pytest.approx([overall[0], overall[1], overall[3]])
    loss = rolling(PinballLoss)
    measured((loss + Width()) + (Coverage() + IntervalScore()))
    assert loss.get() == pytest.approx(latest[3])


@pytest.mark.parametrize(
    "time",
    [
        lambda x: START.date() + x["hour"] * 24 * HOUR,
        lambda x: START.replace(tzinfo=dt.timezone(2 * HOUR)) + x["hour"] * 24 * HOUR,
    ],
    ids=["date", "zone"],
)
def test_time_rolling_takes_dates_and_zones_and_late_labels(time):
    metrics = utils.TimeRolling(PinballLoss, period=N_LATEST * 24 * HOUR), rolling(PinballLoss)
    by_time, by_count = (
        progressive_interval_score(
            HOURLY, SHAPES["nested"](MODELS["adaptive"]()), m, time, 72 * HOUR
        )
        for m in metrics
    )
    assert by_time.get() == pytest.approx(by_count.get())


def test_what_cannot_be_measured_is_explained():
    jackknife = conf.RegressionJackknife(linear_model.LinearRegression())
    with pytest.raises(TypeError, match="RegressionJackknife has no predict_distribution"):
        progressive_interval_score(HOURLY, SHAPES["nested"](jackknife), rolling(PinballLoss))
    with pytest.raises(ValueError, match="give `moment`"):
        progressive_interval_score(HOURLY, jackknife, time_rolling(Width))
    with pytest.raises(TypeError, match="needs a date or a datetime"):
        progressive_interval_score(HOURLY, jackknife, time_rolling(Width), "hour")
    with pytest.raises(ValueError, match="MAE does not measure intervals"):
        rolling(metrics.MAE) + Coverage()
