"""Sceptics add up, and a Predictor answers their sum."""

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from streamcp.experiments import check_player
from streamcp.game import (
    ConstantPredictor,
    ConstantSceptic,
    DefensivePredictor,
    Game,
    IllegalMove,
    KellySceptic,
    KernelSceptic,
    LastLabelPredictor,
    ReplayNature,
    ScepticSum,
    StarSceptic,
    SyntheticNature,
)
from streamcp.kernels import Linear, Poly
from tests.game.test_laws import any_predictors, kernels, law, measure, sceptics
from tests.game.test_quantiles import any_natures, levels

claims = st.none() | levels


class Fixed:
    def __init__(self, amount):
        self.amount = amount

    def stake(self, round):
        return self.amount


def test_a_short_game_worked_out_on_paper():
    nature = ReplayNature([[0.0]] * 2, [0.5, -0.25])
    game = Game(nature, ConstantPredictor(), Fixed(-1) + ConstantSceptic(3), capital=4)
    rounds = game.play()
    assert [(r.stake, r.stakes, r.capital, r.capitals) for r in rounds] == [
        (2, (-1, 3), 5, (1.5, 3.5)),
        (2, (-1, 3), 4.5, (1.75, 2.75)),
    ]
    for frame in (game.to_frame("pandas"), rounds.to_frame("pandas")):
        assert frame[["capital_1", "capital_2"]].values.tolist() == [[1.5, 3.5], [1.75, 2.75]]


def test_sums_are_flat_and_take_only_sceptics():
    parts = [KernelSceptic(), StarSceptic(), KellySceptic()]
    assert list(sum(parts).parts) == list((parts[0] + (parts[1] + parts[2])).parts) == parts
    assert len(ScepticSum.of(Fixed(1), Fixed(2)).parts) == 2
    for other in (1, Linear(), KernelSceptic):
        with pytest.raises(TypeError):
            KernelSceptic() + other


@law
@given(any_natures, sceptics, sceptics, claims)
def test_the_answered_sum_never_gains_and_its_capitals_add_up(nature, first, second, quantile):
    for round in Game(nature, DefensivePredictor(), first + second, quantile=quantile).play():
        assert round.gain <= 1e-9
        assert sum(round.capitals) == pytest.approx(round.capital, abs=1e-8)


@law
@given(any_natures, any_predictors, kernels, kernels, claims)
def test_each_part_pays_for_its_own_weights(nature, predictor, first, second, quantile):
    sceptic = KernelSceptic(first) + KernelSceptic(second)
    rounds = Game(nature, predictor, sceptic, quantile=quantile).play()
    for kernel, capital in zip((first, second), rounds[-1].capitals, strict=True):
        norm, diagonal, residuals = measure(kernel, rounds)
        assert norm == pytest.approx(2 * (capital - 0.5) + diagonal @ residuals**2, abs=1e-8)


@pytest.mark.parametrize("quantile", [None, 0.8])
def test_a_sum_of_k29_sceptics_plays_as_the_sum_of_their_kernels(quantile):
    added = KernelSceptic(Linear()) + KernelSceptic(Poly(1, 3))
    apart, together = (
        Game(SyntheticNature(), DefensivePredictor(), sceptic, quantile=quantile).play(20)
        for sceptic in (added, KernelSceptic(Linear() + Poly(1, 3)))
    )
    assert [r.forecast for r in apart] == pytest.approx([r.forecast for r in together], abs=1e-8)
    assert len(added.weight_names(list("abcd"))) == len(added.weights)


def test_kelly_bets_from_its_own_share_while_another_part_is_in_debt():
    alone = Game(SyntheticNature(), LastLabelPredictor(), KellySceptic(), capital=0.5)
    added = Game(SyntheticNature(), LastLabelPredictor(), Fixed(-500) + KellySceptic())
    rounds = added.play(60)
    assert min(round.capital for round in rounds) < 0
    assert [r.capitals[1] for r in rounds] == [r.capital for r in alone.play(60)]


def test_a_part_that_predictor_answers_learns_once_and_never_gains():
    part, alone = KernelSceptic(), KernelSceptic()
    rounds = Game(SyntheticNature(), DefensivePredictor(part), part + KellySceptic()).play(30)
    Game(SyntheticNature(), DefensivePredictor(), alone).play(30)
    assert part.weights.tolist() == alone.weights.tolist()
    assert np.diff([0.5, *(round.capitals[0] for round in rounds)]).max() <= 1e-9


def test_an_illegal_stake_of_a_part_leaves_the_game_as_it_was():
    faulty = Fixed(float("nan"))
    game = Game(ReplayNature([[0.0]], [0.5]), ConstantPredictor(), ConstantSceptic() + faulty)
    with pytest.raises(IllegalMove, match="by Sceptic in round 1"):
        game.play(1)
    faulty.amount = 2
    assert game.play(1)[0].capitals == (1, 1.5)


@pytest.mark.parametrize("other", [StarSceptic, KellySceptic])
def test_a_sum_obeys_the_rules_of_players(other):
    assert check_player(lambda: KernelSceptic() + other(), quantile=0.9) is None
