import datetime as dt

import pytest
from river import conf, linear_model, metrics, utils
from river.conf import Interval

from streamcp.online import (
    AdaptiveConformalRegressor,
    Coverage,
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
