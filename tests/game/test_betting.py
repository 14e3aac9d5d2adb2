import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from numpy.polynomial.polynomial import polyfromroots
from numpy.testing import assert_allclose

from streamcp.game import PolynomialBet
from streamcp.game.betting import CurveBet


def as_curve(coefficients):
    return CurveBet(PolynomialBet(coefficients))


@pytest.mark.parametrize("make", [PolynomialBet, as_curve])
@pytest.mark.parametrize(
    ("coefficients", "forecast"),
    [
        pytest.param([0, 0, 0], 0, id="zero everywhere"),
        pytest.param([3], 1, id="a positive constant"),
        pytest.param([-2, 1], -1, id="negative, with its root outside"),
        pytest.param([1, 0, 1], 1, id="no real root"),
        pytest.param([-0.25, 1], 0.25, id="only an upward crossing"),
        pytest.param([0.25, -1, 0, 0], 0.25, id="leading zeros"),
        pytest.param([0.25, -1, 1], 0.5, id="a root that only touches"),
        pytest.param([1, -1], 1, id="a root on an end"),
        pytest.param(polyfromroots([-0.8, 0.1]), -0.8, id="downward before nearer"),
        pytest.param(-polyfromroots([-0.7, 0.1, 0.4]), 0.4, id="the nearer of two downward"),
        pytest.param(-polyfromroots([-0.3, 0.6]), 0.6, id="the same sign at both ends"),
        pytest.param([1e-300, -4e-300], 0.25, id="tiny"),
        pytest.param([1e300, -4e300], 0.25, id="huge"),
    ],
)
def test_which_root_is_the_forecast(make, coefficients, forecast):
    assert make(coefficients).answer() == pytest.approx(forecast, abs=1e-12)


@pytest.mark.parametrize(
    ("coefficients", "roots"),
    [([-1e-72, 0, 1, 1, 43], [0]), ([0, 0, 0.1, 0.1], [-1, 0]), (polyfromroots([0.3, 0.3]), [0.3])],
)
def test_rounding_does_not_hide_a_root_that_only_touches(coefficients, roots):
    assert_allclose(PolynomialBet(coefficients).solve(), roots, atol=1e-12)


@settings(derandomize=True, database=None, deadline=None)
@given(st.sets(st.integers(-30, 30).filter(lambda n: abs(n) != 20), min_size=1, max_size=7))
def test_every_root_in_the_range_is_found(twentieths):
    roots = sorted(n / 20 for n in twentieths)
    found = PolynomialBet(polyfromroots(roots)).solve()
    assert_allclose(found, [root for root in roots if abs(root) < 1], atol=1e-7)


@settings(derandomize=True, database=None, deadline=None, max_examples=300)
@given(st.lists(st.floats(-1e6, 1e6), min_size=1, max_size=9))
def test_no_label_pays_at_the_forecast(coefficients):
    bet = PolynomialBet(coefficients)
    forecast = bet.answer()
    assert -1 <= forecast <= 1
    best_gain = max(bet(forecast) * (label - forecast) for label in (-1, 1))
    assert best_gain <= 1e-12 * np.abs(coefficients).sum() + 1e-300


def test_a_polynomial_separates_roots_that_a_grid_cannot():
    coefficients = polyfromroots([0.503, 0.504])
    assert_allclose(PolynomialBet(coefficients).solve(), [0.503, 0.504])
    assert as_curve(coefficients).solve() == []


@pytest.mark.parametrize("make", [PolynomialBet, as_curve])
def test_it_is_solved_for_any_stake_and_called_on_any_shape(make):
    bet = make([0, 0, 1])
    assert_allclose(bet.solve(0.25), [-0.5, 0.5])
    assert bet(1) == bet(np.float32(1)) == 1.0
    assert bet([[0.5], [-1]]).tolist() == [[0.25], [1.0]]


def test_a_polynomial_is_a_value():
    coefficients = np.array([1.0, 2.0])
    bet = PolynomialBet(coefficients)
    coefficients[0] = 9
    assert {bet} == {PolynomialBet([1, 2])}
    with pytest.raises(ValueError, match="at least one coefficient"):
        PolynomialBet([])
