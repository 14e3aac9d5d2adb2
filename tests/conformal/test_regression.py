import math

import numpy as np
import pytest

from streamcp.conformal import ResidualConformal


def test_the_interval_is_the_forecast_give_or_take_the_kth_residual():
    conformal = ResidualConformal(np.zeros(19), np.arange(1, 20) * (-1) ** np.arange(19))
    assert conformal.interval(100, 0.9) == pytest.approx((82, 118), abs=1e-12)
    assert conformal.interval(100, 0.99) == (-math.inf, math.inf)
    assert conformal.hypotheses(100, [100, 118, 119]).p_values == {100: 1, 118: 0.15, 119: 0.1}


def test_with_no_scores_the_interval_is_the_bounds():
    assert ResidualConformal([], [], bounds=(0, 20)).interval(3) == (0, 20)


def test_coverage_is_k_over_m_plus_one_with_skewed_noise():
    draws = np.random.default_rng(0).exponential(size=(3000, 15))
    intervals = [ResidualConformal(np.ones(14), row[1:]).interval(1, 0.8) for row in draws]
    low, high = np.transpose(intervals)
    assert np.mean((low <= draws[:, 0]) & (draws[:, 0] <= high)) == pytest.approx(0.8, abs=0.02)


@pytest.mark.parametrize(
    ("forecasts", "labels", "message"),
    [([1, 2], [1], "2 forecasts but 1"), ([math.nan], [1], "finite"), ([1], [21], "outside")],
)
def test_bad_examples_are_refused(forecasts, labels, message):
    with pytest.raises(ValueError, match=message):
        ResidualConformal(forecasts, labels, bounds=(0, 20))
