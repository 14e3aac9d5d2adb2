"""What holds on any sequence, even one that is chosen to hurt."""

from itertools import pairwise

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from numpy.testing import assert_allclose, assert_array_equal

from streamcp.game import (
    AdversarialNature,
    DefensivePredictor,
    Game,
    KellySceptic,
    KernelSceptic,
    NewtonSceptic,
    ReplayNature,
    Round,
    StarSceptic,
)
from streamcp.kernels.kernel import Pairs
from tests.kernels.specimens import FINITE, KERNELS, each

law = settings(derandomize=True, database=None, deadline=None, max_examples=60)

units = st.sampled_from([-1.0, 0.0, 0.5, 1.0]) | st.floats(-1, 1)
objects = st.tuples(units, units)
sequences = st.lists(st.tuples(objects, units), min_size=1, max_size=12)
kernels, finite_kernels = st.sampled_from(KERNELS), st.sampled_from(FINITE)
sceptics = (
    st.builds(KernelSceptic, kernels)
    | st.builds(StarSceptic, kernels)
    | st.builds(NewtonSceptic, finite_kernels)
)


class Spiteful(ReplayNature):
    """Plays the end of the range that pays Sceptic, however small the stake."""

    def label(self, round):
        return 1.0 if round.stake > 0 else -1.0 if round.stake < 0 else super().label(round)


class Scripted:
    def __init__(self, forecasts):
        self.forecasts = forecasts

    def forecast(self, round):
        return self.forecasts[round.number - 1]


natures = st.builds(ReplayNature, sequences) | st.builds(Spiteful, sequences)
any_predictors = st.builds(Scripted, st.lists(units, min_size=12, max_size=12))


def measure(kernel, rounds):
    """|w_N|², each K(z_n, z_n), and the residuals."""
    z = Pairs(np.array([r.x for r in rounds]), np.array([r.forecast for r in rounds]))
    gram, residuals = kernel.gram(z, z), np.array([r.residual for r in rounds])
    return residuals @ gram @ residuals, np.diag(gram), residuals


@law
@given(natures, sceptics)
def test_the_answered_sceptic_never_gains(nature, sceptic):
    capitals = [round.capital for round in Game(nature, DefensivePredictor(), sceptic).play()]
    assert all(after <= before + 1e-9 for before, after in pairwise([1.0, *capitals]))


@each(KERNELS)
def test_nor_does_it_gain_with_an_adversary_on_its_side(kernel):
    game = Game(AdversarialNature(), DefensivePredictor(), KernelSceptic(kernel))
    assert max(round.gain for round in game.play(25)) <= 1e-9


@law
@given(natures, any_predictors, kernels)
def test_the_weights_are_paid_for_by_the_capital(nature, predictor, kernel):
    rounds = Game(nature, predictor, sceptic := KernelSceptic(kernel)).play()
    norm, diagonal, residuals = measure(kernel, rounds)
    assert norm == pytest.approx(2 * (rounds[-1].capital - 1) + diagonal @ residuals**2, abs=1e-8)
    if sceptic.weights is not None:
        assert sceptic.weights @ sceptic.weights == pytest.approx(norm, abs=1e-8)


@law
@given(natures, kernels)
def test_the_bound_on_the_weights_of_k29(nature, kernel):
    rounds = Game(nature, DefensivePredictor(), KernelSceptic(kernel)).play()
    norm, diagonal, residuals = measure(kernel, rounds)
    assert norm <= diagonal @ residuals**2 + 1e-8


@law
@given(natures, kernels)
def test_the_bound_on_the_weights_of_k29_star(nature, kernel):
    rounds = Game(nature, DefensivePredictor(), StarSceptic(kernel)).play()
    norm, diagonal, _ = measure(kernel, rounds)
    assert norm <= diagonal @ [1 - round.forecast**2 for round in rounds] + 1e-8


@law
@given(natures, any_predictors, finite_kernels)
def test_weights_and_history_bet_alike(nature, predictor, kernel):
    history, labels = KernelSceptic(kernel, explicit=False), np.linspace(-1, 1, 5)
    for round in Game(nature, predictor, KernelSceptic(kernel, explicit=True)).rounds():
        assert_allclose(history.announce(round)(labels), round.betting(labels), atol=1e-9)
        history.observe(round)


@law
@given(natures, any_predictors)
def test_the_kelly_bettor_never_goes_into_debt(nature, predictor):
    capitals = [round.capital for round in Game(nature, predictor, KellySceptic()).play()]
    assert all(after >= before / 2 * (1 - 1e-12) for before, after in pairwise([1.0, *capitals]))


@law
@given(sequences, st.sampled_from([KernelSceptic, StarSceptic, NewtonSceptic]), finite_kernels)
def test_batches_equal_the_stepped_game_to_the_last_bit(sequence, kind, kernel):
    stepped, batched = kind(kernel), kind(kernel)
    rounds = Game(ReplayNature(sequence), DefensivePredictor(), stepped).play()
    X, y = map(np.array, zip(*sequence, strict=True))
    assert_array_equal(
        batched.play_many(X, y), np.transpose([(r.forecast, r.stake) for r in rounds])
    )
    assert_array_equal(batched.weights, stepped.weights)
    one_by_one = [stepped.announce(Round(0, x))(0.3) for x in X]
    assert_array_equal(batched.announce_many(X)(np.full((len(X), 1), 0.3))[:, 0], one_by_one)
