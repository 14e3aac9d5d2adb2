import dataclasses
import gc
import tracemalloc

import numpy as np
import pandas as pd
import pytest

from streamcp.game import (
    Announcement,
    ConstantPredictor,
    ConstantSceptic,
    DefensivePredictor,
    ForecastMove,
    Game,
    KernelSceptic,
    LabelMove,
    MeanPredictor,
    NewtonSceptic,
    ObjectMove,
    ReplayNature,
    Settlement,
    StakeMove,
    SyntheticNature,
)
from streamcp.kernels import Linear
from tests.slow import slow

X, Y = [[1.0], [2.0], [-0.25], [1.0]], [0.5, 0.5, 1.0, 0.0]


def linear_game():
    return Game(ReplayNature(X, Y), DefensivePredictor(), KernelSceptic(Linear()))


def moves(rounds):
    return [(round.forecast, round.stake, round.label, round.capital) for round in rounds]


def test_a_game_worked_out_on_paper():
    # With Φ = (x, y), S(y) = w_x x + w_y y, and w grows by (y - ŷ)(x, ŷ).
    rounds = linear_game().play()
    assert [round.betting.coefficients for round in rounds] == [
        (0, 0),  # w = (0, 0): zero everywhere.
        (1, 0),  # w = (1/2, 0): no root, so the sign.
        (0.125, -0.5),  # w = (-1/2, -1/2): a root at 1/4.
        (-0.6875, -0.3125),  # w = (-11/16, -5/16): the root lies below -1.
    ]
    assert moves(rounds) == [
        (0, 0, 0.5, 1),
        (1, 1, 0.5, 0.5),
        (0.25, 0, 1, 0.5),
        (-1, -0.375, 0, 0.125),
    ]


def test_protocol_1_worked_out_on_paper():
    game = Game(ReplayNature(X, Y), ConstantPredictor(0.25), ConstantSceptic(2), capital=10)
    assert [round.capital for round in game.play()] == [10.5, 11, 12.5, 12]


def test_each_step_is_one_move_in_the_papers_order():
    game = linear_game()
    kinds = [ObjectMove, Announcement, ForecastMove, StakeMove, LabelMove, Settlement]
    assert [(type(e), e.number) for e in game] == [(k, n) for n in (1, 2, 3, 4) for k in kinds]
    assert game.step() is None
    assert game.play() == []


def test_a_sceptic_that_announces_nothing_has_one_move_fewer():
    game = Game(ReplayNature(X[:1], Y[:1]), MeanPredictor(), ConstantSceptic())
    assert [*map(type, game)] == [ObjectMove, ForecastMove, StakeMove, LabelMove, Settlement]


def test_the_settlement_reports_the_capital_and_the_update():
    first, second, *_ = (event for event in linear_game() if isinstance(event, Settlement))
    assert (first.capital, first.update.tolist()) == (1, [0.5, 0])
    assert (second.capital, second.update.tolist()) == (0.5, [-1, -0.5])
    assert second.weights.tolist() == [-0.5, -0.5]


def test_events_are_frozen():
    events = list(linear_game())
    for event in events:
        for name in (field.name for field in dataclasses.fields(event)):
            with pytest.raises(AttributeError):
                setattr(event, name, 0)
    for array in (events[0].x, events[5].weights):
        with pytest.raises(ValueError, match="read-only"):
            array[0] = 0


def test_nature_may_reuse_its_array():
    buffer = np.zeros(1)

    def examples():
        for buffer[0] in (1, 2):
            yield buffer, 0.0

    game = Game(ReplayNature(examples()), MeanPredictor(), ConstantSceptic())
    assert [round.x[0] for round in game.play()] == [1, 2]


def test_subscribers_hear_every_event_however_the_game_is_run():
    game, heard = linear_game(), []
    game.subscribe(heard.append)
    first = game.step()
    assert [round.number for round in game.play(2)] == [1, 2]
    rest = list(game)
    assert heard[0] is first
    assert len(heard) == 24
    assert [*map(id, heard[12:])] == [*map(id, rest)]


def test_a_player_sees_only_the_moves_before_its_own():
    seen = {}

    def noting(name, move):
        def play(_, round):
            seen[name] = np.isfinite([round.forecast, round.stake, round.label]).tolist()
            return move

        return play

    class Everyone:
        forecast, stake, label = noting("forecast", 0.5), noting("stake", 2), noting("label", 1)

        def next_object(self):
            return [0]

    assert Game(Everyone(), Everyone(), Everyone()).play(1)[0].capital == 2
    assert seen == {
        "forecast": [False, False, False],
        "stake": [True, False, False],
        "label": [True, True, False],
    }


def test_a_sceptic_is_held_to_its_announcement():
    class Turncoat:
        def announce(self, round):
            return lambda y: 0.5 - y

        def stake(self, round):
            return 100.0

    game = Game(ReplayNature(X, Y), ConstantPredictor(0.25), Turncoat())
    assert {round.stake for round in game.play()} == {0.25}


def test_a_private_sceptic_gives_the_same_forecasts_against_any_other():
    predictor = DefensivePredictor(against=KernelSceptic(Linear()))
    rounds = Game(ReplayNature(X, Y), predictor, ConstantSceptic()).play()
    assert [round.forecast for round in rounds] == [0, 1, 0.25, -1]


def test_a_sceptic_in_two_seats_learns_once():
    sceptic = KernelSceptic(Linear())
    game = Game(ReplayNature(X, Y), DefensivePredictor(against=sceptic), sceptic)
    assert moves(game.play()) == moves(linear_game().play())


def test_one_object_in_two_seats_learns_once():
    class Both(MeanPredictor):
        n_observed = 0

        def stake(self, round):
            return 0.0

        def observe(self, round):
            self.n_observed += 1

    both = Both()
    Game(ReplayNature(X, Y), both, both).play()
    assert both.n_observed == 4


@pytest.mark.parametrize(
    "make",
    [
        lambda: ReplayNature(np.array(X), np.array(Y)),
        lambda: ReplayNature(pd.DataFrame(X, index=[7, 5, 3, 1]), pd.Series(Y, index=[7, 5, 3, 1])),
        lambda: ReplayNature(iter(X), iter(Y)),
        lambda: ReplayNature(zip(X, Y, strict=True)),
    ],
)
def test_nature_replays_any_iterable(make):
    game = Game(make(), DefensivePredictor(), KernelSceptic(Linear()))
    assert moves(game.play(100)) == moves(linear_game().play())


@pytest.mark.parametrize("kind", [KernelSceptic, slow(NewtonSceptic)])
def test_a_game_that_nobody_records_uses_constant_memory(kind):
    game = Game(SyntheticNature(), DefensivePredictor(), kind())

    def memory_after(n):
        assert sum(1 for _ in game.rounds(n)) == n
        gc.collect()
        return tracemalloc.get_traced_memory()[0]

    game.play(3)
    tracemalloc.start()
    try:
        before, after = memory_after(200), memory_after(2000)
    finally:
        tracemalloc.stop()
    assert after - before < 4 * 2000


@pytest.mark.parametrize(
    ("act", "error", "cause"),
    [
        (lambda: Game(MeanPredictor(), None, None), TypeError, "cannot play Nature"),
        (lambda: Game(SyntheticNature(), MeanPredictor(), 3), TypeError, "cannot play Sceptic"),
        (lambda: Game(SyntheticNature(), MeanPredictor, None), TypeError, "an instance"),
        (lambda: DefensivePredictor(ConstantSceptic()), TypeError, "announces no betting"),
        (lambda: ReplayNature(X, Y[:2]), ValueError, "4 objects but 2 labels"),
        (lambda: linear_game().play(-1), ValueError, "must not be negative"),
        (
            lambda: Game(SyntheticNature(), DefensivePredictor(), ConstantSceptic()).play(1),
            ValueError,
            "nothing to answer in round 1",
        ),
        (
            lambda: Game(SyntheticNature(), MeanPredictor(), ConstantSceptic(), capital=np.nan),
            ValueError,
            "capital must be finite",
        ),
    ],
)
def test_a_mistake_in_the_setup_is_named(act, error, cause):
    with pytest.raises(error, match=cause):
        act()
