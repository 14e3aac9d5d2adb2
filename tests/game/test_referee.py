import math
import pickle
from fractions import Fraction

import numpy as np
import pytest

from streamcp.game import (
    ConstantPredictor,
    ConstantSceptic,
    DefensivePredictor,
    Game,
    IllegalMove,
    KernelSceptic,
    MeanPredictor,
    PolynomialBet,
    ReplayNature,
    SyntheticNature,
)
from streamcp.kernels import Poly


def new_game(method):
    if method == "stake":
        return Game(SyntheticNature(width=2), MeanPredictor(), ConstantSceptic())
    return Game(SyntheticNature(width=2), DefensivePredictor(), KernelSceptic())


def moves(rounds):
    return [(r.number, r.x.tolist(), r.forecast, r.stake, r.label, r.capital) for r in rounds]


@pytest.mark.parametrize(
    ("role", "method", "move", "cause"),
    [
        ("Nature", "next_object", [1.0], "width is 1, but must be 2"),
        ("Nature", "next_object", [1.0, math.nan], "not finite"),
        ("Nature", "next_object", [math.inf, -math.inf], "not finite"),
        ("Nature", "next_object", [[1.0, 2.0]], "must be a vector"),
        ("Nature", "next_object", {"a": 1.0, "b": 2.0}, "not numeric"),
        ("Nature", "label", 1.0000001, r"in \[-1, 1\], not 1.0000001"),
        ("Nature", "label", math.nan, "not nan"),
        ("Nature", "label", "0.5", "not '0.5'"),
        ("Nature", "label", np.float64(3), "not 3.0"),
        ("Predictor", "forecast", -2, "not -2"),
        ("Predictor", "forecast", None, "not None"),
        ("Predictor", "forecast", [0.5], "must be a number"),
        ("Sceptic", "stake", math.inf, "finite"),
        ("Sceptic", "stake", 10**400, "finite"),
        ("Sceptic", "stake", 1e308, "keeps the capital finite"),
        ("Sceptic", "announce", 0.5, "not a function"),
        ("Sceptic", "announce", lambda y: math.nan, "finite"),
        ("Sceptic", "announce", PolynomialBet([1, math.inf]), "finite"),
    ],
)
def test_an_illegal_move_is_named_and_changes_nothing(role, method, move, cause):
    game, clean = new_game(method), new_game(method)
    heard, heard_clean = [], []
    game.subscribe(heard.append)
    clean.subscribe(heard_clean.append)
    rounds = game.play(2)
    player = getattr(game, role.lower())
    vars(player)[method] = lambda *_: move
    for _ in range(2):
        with pytest.raises(IllegalMove, match=f"by {role} in round 3: .*{cause}"):
            game.play(1)
        assert (game.n_rounds, game.capital) == (2, rounds[-1].capital)
    del vars(player)[method]
    assert moves(rounds + game.play(3)) == moves(clean.play(5))
    assert [*map(type, heard)] == [*map(type, heard_clean)]


def test_a_hole_in_an_announced_function_is_the_sceptics_fault():
    class Holed:
        def announce(self, round):
            return lambda y: math.nan if y < 0 else 1.0

    with pytest.raises(IllegalMove, match="by Sceptic in round 1"):
        Game(SyntheticNature(), DefensivePredictor(), Holed()).play(1)


def test_features_that_overflow_the_kernel_stop_the_game():
    nature = ReplayNature([[1e200], [1e200]], [1, 1])
    with pytest.raises(IllegalMove, match=r"by Sceptic .* finite"):
        Game(nature, DefensivePredictor(), KernelSceptic(Poly(3, 1))).play()


@pytest.mark.parametrize("move", [1, True, np.float32(1), np.array(1.0), Fraction(1)])
def test_any_kind_of_number_is_legal(move):
    game = Game(ReplayNature([[move]], [move]), ConstantPredictor(move), ConstantSceptic(move))
    (round,) = game.play()
    assert [*map(repr, (round.forecast, round.stake, round.label))] == ["1.0"] * 3


def test_the_error_survives_a_trip_between_processes():
    error = pickle.loads(pickle.dumps(IllegalMove("Nature", 7, "why")))
    assert (error.player, error.round, error.reason) == ("Nature", 7, "why")
