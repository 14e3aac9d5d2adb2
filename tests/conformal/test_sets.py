import math
import pickle

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from numpy.testing import assert_allclose

from streamcp.conformal.scores import change, residual, stake
from streamcp.conformal.sets import around, score_set
from streamcp.game import PolynomialBet
from streamcp.game.betting import CurveBet

PARABOLA = PolynomialBet([-0.25, 0, 1])
NO_ROOT = PolynomialBet([3, 1])
law = settings(derandomize=True, database=None, deadline=None)


@pytest.mark.parametrize("betting", [PARABOLA, CurveBet(PARABOLA)])
def test_a_set_may_have_a_gap(betting):
    region = score_set(stake, betting, 0.11)
    assert_allclose(region.intervals, [(-0.6, -(0.14**0.5)), (0.14**0.5, 0.6)])
    assert region.size == pytest.approx(2 * (0.6 - 0.14**0.5))
    assert region.hull == pytest.approx((-0.6, 0.6))
    assert [y in region for y in (-0.5, 0.0, 0.5, 0.7)] == [True, False, True, False]


def test_without_a_root_the_stake_can_give_an_empty_set():
    region = score_set(stake, NO_ROOT, 0.5)
    assert (bool(region), region.intervals, region.size, region.hull) == (False, (), 0, None)


def test_without_a_root_the_change_keeps_the_forecast():
    assert_allclose(score_set(change, NO_ROOT, 0.5).intervals, [(0.5, 1)])


def test_a_label_on_an_end_is_covered_by_a_point():
    region = score_set(stake, PolynomialBet([1, -1]), 0)
    assert 1.0 in region
    assert_allclose(region.intervals, [(1, 1)])


@pytest.mark.parametrize(("threshold", "intervals"), [(2, ((-1, 1),)), (1.9, ())])
def test_a_constant_function_admits_all_or_nothing(threshold, intervals):
    assert score_set(stake, PolynomialBet([2]), threshold).intervals == intervals


def test_an_infinite_threshold_admits_the_range_and_no_more():
    region = score_set(stake, NO_ROOT, math.inf)
    assert region.intervals == ((-1, 1),)
    assert [y in region for y in (-1, 1, 1.01, math.nan)] == [True, True, False, False]


def test_an_interval_is_cut_to_the_bounds():
    assert around(19, 3, 0, 20) == (16, 20)
    assert around(20, 0, 0, 20) == (20, 20)


def test_a_users_score_is_solved_on_a_grid():
    region = score_set(lambda betting, y: betting(y) ** 2, PARABOLA, 0.11**2)
    assert_allclose(region.intervals, score_set(stake, PARABOLA, 0.11).intervals)


def test_a_set_pickles():
    assert 0.5 in pickle.loads(pickle.dumps(score_set(stake, PARABOLA, 0.11)))


@law
@given(
    st.lists(st.integers(-40, 40), min_size=1, max_size=6),
    st.sampled_from([stake, change, residual]),
    st.integers(-20, 20),
)
def test_the_intervals_hold_the_labels_whose_score_is_small_ties_included(tenths, score, step):
    betting, labels = PolynomialBet(np.array(tenths) / 10), np.arange(-20, 21) / 20
    threshold = score(betting, step / 20)
    region = score_set(score, betting, threshold)
    assert step / 20 in region
    ends = np.ravel(region.intervals).tolist()
    assert ends == sorted(ends)
    for y in labels.tolist():
        within = any(low <= y <= high for low, high in region.intervals)
        assert within == (score(betting, y) <= threshold) or score(betting, y) == pytest.approx(
            threshold
        )
        assert within or y not in region
