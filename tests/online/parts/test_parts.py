"""The forecast, the spread and the level, each on its own."""

import math

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from streamcp.online.parts import forecast, level, neighbours, relevance, spread, waves, window
from streamcp.online.parts.lattice import MAX_VALUES, Lattice
from streamcp.online.parts.least_squares import new_least_squares, take_in, with_terms


def errors_of_forecasts(X, labels):
    forecaster = forecast.widen_forecaster(
        forecast.new_forecaster(memory=True, seed=0), X.shape[1], 0
    )
    errors = []
    for x, y in zip(X, labels, strict=True):
        phi, sight = np.zeros(len(forecaster.fit.diagonal)), np.zeros(1, forecast.SIGHT)[0]
        forecast.look(forecaster, x, phi, sight)
        errors.append(y - sight["forecast"])
        forecast.learn_label(forecaster, x, phi, sight, y, abs(errors[-1]))
    return np.array(errors)


@pytest.mark.parametrize("shape", [np.tanh, np.cos, np.sign])
def test_the_forecast_learns_a_shape_among_idle_features(shape):
    generator = np.random.default_rng(0)
    X = generator.normal(size=(3000, 6))
    errors = errors_of_forecasts(X, 0.4 * shape(2 * X[:, 0]) + generator.normal(0, 0.1, 3000))
    assert errors[2000:].std() < 0.135


def test_the_forecast_recovers_when_the_signal_turns_round():
    generator = np.random.default_rng(0)
    X = generator.normal(size=(12_000, 2))
    signal = 0.2 * X[:, 0] * np.where(np.arange(12_000) < 6000, 1, -1)
    errors = errors_of_forecasts(X, (signal + generator.normal(0, 0.05, 12_000)).clip(-1, 1))
    assert errors[10_000:].std() < 0.06


def test_the_spread_follows_the_noise_and_its_skew():
    generator, state = np.random.default_rng(0), spread.widen_spread(spread.new_spread(), 1)
    sight = np.zeros(1, forecast.SIGHT)[0]
    sight["scale"] = 1

    def hints_for(z):
        hints = np.zeros(len(state.fit.diagonal))
        spread.write_hints(state, np.array([z]), sight, 0.0, hints)
        return hints, spread.usual_error(state)

    for z in generator.normal(size=6000):
        spread.learn_error(
            state, *hints_for(z), 0.01 * math.exp(z / 2) * (generator.exponential() - 1)
        )
    quiet, noisy = (np.array(spread.spreads(state, *hints_for(z))) for z in (-1.0, 1.0))
    assert noisy / quiet == pytest.approx([math.e, math.e], rel=0.2)
    assert noisy[1] / noisy[0] == pytest.approx(2 / 0.95, rel=0.2)  # The 95% and 5% quantiles.


@pytest.mark.parametrize(
    ("m", "debt", "expected"),
    [
        (18, 0, math.inf),
        (19, 0, 19),
        (39, 0, 38),
        (199, 0, 190),
        (199, 5, 195),
        (199, -4, 186),
        (199, 10, 199),
        (199, 14, math.inf),
    ],
)
def test_debt_moves_the_rank(m, debt, expected):
    reach = level.reach(np.arange(1.0, m + 1), 0.001, 0.05, float(debt))
    assert reach == pytest.approx(expected / 1000)


def test_past_the_last_score_the_end_moves_out_by_stages():
    reaches = [
        level.reach(np.arange(1.0, 100), 1e-4, 0.05, debt) for debt in (10.0, 11.0, 13.0, 13.99)
    ]
    assert reaches == sorted(set(reaches))
    assert reaches[1] < 2 * reaches[0]
    assert reaches[3] > 1.9


def test_credit_is_capped_and_a_row_answers_for_both_accounts():
    accounts = level.new_accounts(2)
    for _ in range(1000):
        level.settle(accounts, 1, (False, False), 0.05, 0.0)
    level.settle(accounts, 2, (True, False), 0.05, 0.0)
    debts = [level.debt_of(accounts, group, 0) for group in range(3)]
    assert debts == pytest.approx([-3.05, -7.05, -2.1])
    level.settle(accounts, 0, (True, False), 0.05, level.HALVING_DELAY)
    assert level.debt_of(accounts, 0, 0) == pytest.approx(-2.1 / 2)


@settings(derandomize=True, deadline=None)
@given(st.lists(st.integers(-3, 3).map(float), max_size=30), st.integers(1, 8))
def test_the_window_is_the_latest_scores_in_order(scores, capacity):
    state = window.new_window(capacity)
    for score in scores:
        window.add_scores(state, -score, score)
    assert window.ordered_scores(state, 1).tolist() == sorted(scores[-capacity:])
    assert window.ordered_scores(state, 0).tolist() == sorted(-s for s in scores[-capacity:])


def test_least_squares_is_ridge_regression_as_terms_are_added():
    generator = np.random.default_rng(0)
    X, y = generator.normal(size=(30, 4)), generator.normal(size=30)
    X[:10, 2:] = 0
    fit = new_least_squares(1, 2, 0.5)
    for n in range(30):
        fit = with_terms(fit, 2 if n < 10 else 4)
        x = X[n, : len(fit.diagonal)].copy()
        fit.weights[0] += take_in(fit, x) * (y[n] - fit.weights[0] @ x)
    exact = np.linalg.solve(0.5 * np.eye(4) + X.T @ X, X.T @ y)
    assert fit.weights[0] == pytest.approx(exact, abs=0.005)  # It forgets a little.


def test_relevance_sees_a_shape_that_has_no_correlation():
    Z = np.random.default_rng(0).normal(size=(2000, 3))
    profiles, weights = np.zeros(3, relevance.PROFILE), np.zeros(3)
    for z in Z:
        relevance.update_profiles(profiles, z, z[0] + abs(z[1]), weights)
    assert weights[0] > weights[1] > 4 * weights[2]
    assert np.linalg.norm(weights) == pytest.approx(1)


def test_the_nearest_rows_decide():
    state = neighbours.new_neighbours()._replace(objects=np.zeros((1, neighbours.N_ROWS), np.int8))
    for n, (z, label, error) in enumerate([(-2.0, 0.9, 0.5), (1.0, 0.1, 0.2), (1.0, 0.3, 0.4)]):
        neighbours.remember(state, n, np.array([z]), label, error)
    found = neighbours.consult(state, 3, np.ones(1), np.ones(1), 0.0)
    assert found[:3] == pytest.approx((0.2, 0.1, 0.3), abs=1e-5)


def test_the_quick_cosine_is_close():
    turns = np.linspace(-3, 3, 1001)
    assert [waves.cosine_of_turns(t) for t in turns] == pytest.approx(
        np.cos(2 * np.pi * turns), abs=2e-4
    )


def test_the_lattice_rounds_only_among_few_repeated_labels():
    lattice = Lattice()
    for label in [4, 5, 7] * 5:
        assert not lattice.in_use
        lattice.learn(label)
    assert lattice.in_use
    assert lattice.rounded(4.4, 5.5, 6.1) == (4, 7)
    assert lattice.rounded(0, 5.5, 20) == (0, 20)
    assert lattice.rounded(5.2, 5.5, 5.9) == (5, 5.5)
    for label in list(range(MAX_VALUES + 1)) * 10:
        lattice.learn(label)
    assert not lattice.in_use
