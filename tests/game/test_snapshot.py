import pickle

import numpy as np
import pytest
from numpy.testing import assert_array_equal

from streamcp.game import (
    ConstantSceptic,
    DefensivePredictor,
    Game,
    IllegalMove,
    KernelSceptic,
    MeanPredictor,
    NewtonSceptic,
    PolynomialBet,
    ReplayNature,
    StarSceptic,
    SyntheticNature,
)
from streamcp.kernels import Fourier, Gaussian, Linear, Poly

generator = np.random.default_rng(0)
X, Y = generator.normal(0, 0.5, (30, 3)), generator.uniform(-1, 1, 30)
LABELS = np.linspace(-1, 1, 7)


class Leaning:
    """A user's Sceptic, whose announcement looks at its live state."""

    def __init__(self):
        self.total = 0.0

    def announce(self, round):
        return lambda y: self.total - y

    def observe(self, round):
        self.total += round.residual / 10


@pytest.fixture(
    params=[
        KernelSceptic,
        StarSceptic,
        NewtonSceptic,
        lambda: KernelSceptic(Poly(2, 2), explicit=False),
        lambda: KernelSceptic(Gaussian()),
        lambda: KernelSceptic(Fourier(n_features=8)),
        Leaning,
    ]
)
def game(request):
    game = Game(ReplayNature(X, Y), DefensivePredictor(), request.param())
    game.play(10)
    return game


def test_it_bets_what_the_next_round_would(game):
    snapshot = game.snapshot()
    assert (snapshot.n_rounds, snapshot.capital, snapshot.width) == (10, game.capital, 3)
    (round,) = game.play(1)
    assert snapshot.forecast(X[10]) == round.forecast
    assert snapshot.betting(X[10])(round.forecast) == round.stake


def test_nothing_changes_it(game):
    snapshot = game.snapshot()
    before = snapshot.betting(X[0])(LABELS)
    game.play()
    Game.from_snapshot(snapshot, ReplayNature(X, -Y)).play(5)
    Game(ReplayNature(X, Y), DefensivePredictor(), snapshot).play(5)
    assert_array_equal(snapshot.betting(X[0])(LABELS), before)
    with pytest.raises(AttributeError):
        snapshot.capital = 5


def test_a_pickled_one_goes_on_as_the_game_does(game):
    snapshot = pickle.loads(pickle.dumps(game.snapshot()))
    branch = Game.from_snapshot(snapshot, ReplayNature(X[10:], Y[10:]))
    moves = [[(r.number, r.forecast, r.capital) for r in g.play()] for g in (branch, game)]
    assert moves[0] == moves[1]
    assert moves[0][-1][0] == 30


def test_many_objects_get_the_same_arithmetic_as_one(game):
    snapshot = game.snapshot()
    bets = snapshot.bets(X[:6])
    assert_array_equal(bets(np.tile(LABELS, (6, 1))), [snapshot.betting(x)(LABELS) for x in X[:6]])
    assert bets.answer()[:, 0].tolist() == [snapshot.forecast(x) for x in X[:6]]


def test_a_sceptic_that_changes_as_it_announces_is_still_frozen():
    class Restless:
        calls = 0

        def announce(self, round):
            self.calls += 1
            return PolynomialBet([self.calls])

    snapshot = Game(SyntheticNature(), DefensivePredictor(), Restless()).snapshot()
    assert [snapshot.betting([0])(0.0) for _ in range(3)] == [1, 1, 1]


def test_it_holds_the_sceptic_that_predictor_answers():
    private = KernelSceptic(Linear())
    game = Game(ReplayNature(X, Y), DefensivePredictor(against=private), NewtonSceptic())
    game.play()
    assert_array_equal(game.snapshot().sceptic().weights, private.weights)


def test_with_no_betting_function_there_is_none():
    game = Game(SyntheticNature(), MeanPredictor(), ConstantSceptic())
    assert not game.can_snapshot
    with pytest.raises(ValueError, match="needs a betting function"):
        game.snapshot()


def test_its_size_does_not_grow_with_the_game():
    game = Game(SyntheticNature(), DefensivePredictor(), KernelSceptic())
    sizes = [game.play(n) and len(pickle.dumps(game.snapshot())) for n in (300, 3000)]
    assert sizes[0] == sizes[1]


def test_it_refuses_what_is_not_one_object_of_its_width(game):
    snapshot = game.snapshot()
    for x, cause in [([1, 2], "3 features"), ([1, 2, np.nan], "finite"), (X, "one object")]:
        with pytest.raises(ValueError, match=cause):
            snapshot.betting(x)
    with pytest.raises(IllegalMove, match="round 11"):
        Game.from_snapshot(snapshot, SyntheticNature(width=2)).step()
