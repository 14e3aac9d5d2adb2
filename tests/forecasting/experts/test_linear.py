import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from streamcp.data import Bounds
from streamcp.forecasting import Context
from streamcp.forecasting.experts.linear import LinearExpert
from streamcp.game import PolynomialBet
from streamcp.game.roots import defensive_root_of_line


def errors_of_forecasts(X, labels, **options):
    expert, errors = LinearExpert(Bounds(-1, 1), memory=True, seed=0, **options), []
    expert.widen(X.shape[1])
    for x, y in zip(X, labels.clip(-1, 1).tolist(), strict=True):
        context = Context({}, {}, None, {}, x.tobytes())
        forecast, memo = expert.predict(context)
        errors.append(y - forecast)
        expert.update(context, memo, y)
    return np.array(errors)


@pytest.mark.parametrize("shape", [np.tanh, np.cos, np.sign])
def test_it_learns_a_shape_among_idle_features(shape):
    generator = np.random.default_rng(0)
    X = generator.normal(size=(3000, 6))
    errors = errors_of_forecasts(X, 0.4 * shape(2 * X[:, 0]) + generator.normal(0, 0.1, 3000))
    assert errors[2000:].std() < 0.135


def test_it_recovers_when_the_signal_turns_round():
    generator = np.random.default_rng(0)
    X = generator.normal(size=(12_000, 2))
    signal = 0.2 * X[:, 0] * np.where(np.arange(12_000) < 6000, 1, -1)
    errors = errors_of_forecasts(X, signal + generator.normal(0, 0.05, 12_000))
    assert errors[10_000:].std() < 0.06


def test_relevant_columns_win_slots_wherever_they_stand():
    """Only the matrix can learn the difference of two columns that are nearly the same."""
    generator = np.random.default_rng(0)
    X = generator.normal(size=(4000, 60))
    X[:, -1] = 0.95 * X[:, -2] + 0.3 * X[:, -1]
    labels = 0.6 * X[:, -1] - 0.45 * X[:, -2] + generator.normal(0, 0.05, 4000)
    assert errors_of_forecasts(X, labels, max_slots=4)[3000:].std() < 0.06


def test_columns_without_a_slot_are_learned_too():
    generator = np.random.default_rng(0)
    X = generator.normal(size=(4000, 60))
    labels = 0.03 * X.sum(axis=1) + generator.normal(0, 0.05, 4000)
    assert errors_of_forecasts(X, labels, max_slots=4)[3000:].std() < 0.06


@settings(derandomize=True, database=None, deadline=None)
@given(st.integers(-8, 8), st.integers(-9, 9), st.integers(-9, 9).filter(bool))
def test_its_answer_is_the_games(at, stake, slope):
    expected = PolynomialBet([stake - slope * at / 8, slope]).answer()
    assert defensive_root_of_line(at / 8, stake, slope, -1, 1) == pytest.approx(expected)
