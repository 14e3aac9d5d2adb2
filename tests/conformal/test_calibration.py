import math
from fractions import Fraction

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy.stats import kstest

from streamcp.conformal import Calibration


def one_to(m):
    return Calibration(range(m, 0, -1))


@pytest.mark.parametrize(("m", "threshold"), [(19, 18), (10, 10), (9, 9)])
def test_the_rank_is_not_off_by_one(m, threshold):
    assert one_to(m).threshold(0.9) == threshold


@pytest.mark.parametrize(("m", "level"), [(8, 0.9), (48, 0.99), (18, 0.95), (0, 0.5)])
def test_too_few_scores_give_the_whole_range(m, level):
    assert one_to(m).threshold(level) == math.inf


@pytest.mark.parametrize("kind", [float, np.float64])
def test_rounding_never_moves_the_rank(kind):
    # In floats, 0.07 · 100 is above 7.
    assert one_to(99).threshold([kind(k / 100) for k in range(1, 100)]) == [*range(1, 100)]


def test_several_levels():
    assert one_to(19).threshold([0.9, 0.95]) == [18, 19]


def test_ties():
    assert Calibration([1, 1, 1]).p_value(1) == 1
    draw = np.random.default_rng(5).random()
    assert Calibration([1, 1, 1], seed=5).p_value(1, smoothed=True) == draw


def test_smoothing_draws_afresh_in_each_call():
    calibration = Calibration([0.3, 0.4, 0.5, 0.6, 0.7], seed=1)
    p_values = [calibration.p_value(0.55, smoothed=True) for _ in range(3)]
    assert p_values == pytest.approx((2 + np.random.default_rng(1).random(3)) / 6)
    assert calibration.p_value(0.55) == 3 / 6


@settings(derandomize=True, database=None, deadline=None)
@given(st.lists(st.integers(0, 6), max_size=30), st.integers(-1, 7), st.integers(1, 99))
def test_the_threshold_admits_exactly_the_scores_whose_p_value_is_large(scores, new, percent):
    calibration = Calibration(scores)
    p = Fraction(1 + sum(score >= new for score in scores), len(scores) + 1)
    assert calibration.p_value(new) == float(p)
    assert (new <= calibration.threshold(percent / 100)) == (p > 1 - Fraction(percent, 100))


def test_smoothed_p_values_are_uniform_despite_ties():
    draws = np.random.default_rng(0).integers(3, size=(1000, 6))
    p = [Calibration(s[1:], seed=n).p_value(s[0], smoothed=True) for n, s in enumerate(draws)]
    assert kstest(p, "uniform").pvalue > 0.01


def test_a_capacity_keeps_the_latest_scores():
    calibration, scores = Calibration(capacity=5), np.random.default_rng(0).integers(4, size=30)
    for n, score in enumerate(scores.tolist(), start=1):
        calibration.add(score)
        assert calibration.scores.tolist() == sorted(scores[:n][-5:])


def test_a_nan_is_refused_and_changes_nothing():
    calibration = one_to(3)
    for act in (calibration.add, calibration.p_value, Calibration):
        with pytest.raises(ValueError, match="NaN"):
            act(math.nan)
    assert calibration.scores.tolist() == [1, 2, 3]


@pytest.mark.parametrize("level", [0, 1, 90, -0.1, math.nan])
def test_a_level_lies_between_0_and_1(level):
    with pytest.raises(ValueError, match="between 0 and 1"):
        one_to(9).threshold(level)
