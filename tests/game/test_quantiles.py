"""The game of a quantile: short games on paper, then laws on any sequence, then honest Natures."""

import math

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_array_equal

from streamcp.audit import Auditor
from streamcp.conformal import InductiveConformal
from streamcp.game import (
    AdversarialNature,
    ConstantPredictor,
    ConstantSceptic,
    DefensivePredictor,
    Game,
    KellySceptic,
    KernelSceptic,
    NewtonSceptic,
    QuantilePredictor,
    ReplayNature,
    Round,
    StarSceptic,
    SyntheticNature,
)
from streamcp.kernels import Laplace, Linear, Polynomial
from tests.game.test_laws import (
    any_predictors,
    finite_kernels,
    kernels,
    law,
    measure,
    natures,
    sceptics,
    sequences,
    units,
)

levels = st.sampled_from([0.05, 0.5, 0.9]) | st.floats(0.01, 0.99)


class Tying(ReplayNature):
    """Plays the forecast itself in place of any label that is not negative."""

    def label(self, round):
        label = super().label(round)
        return label if label < 0 else round.forecast


any_natures = natures | st.builds(Tying, sequences)


def test_a_short_game_worked_out_on_paper():
    nature = ReplayNature([[1.0]] * 4, [0.5, 1.0, 0.0, 0.0])
    game = Game(nature, DefensivePredictor(), KernelSceptic(Linear()), quantile=0.75)
    moves = [(r.forecast, r.stake, r.residual, r.capital) for r in game.play()]
    # S is 0, then 0.75, then 0.5 - 0.25 y, then 0.25 - 0.5 y. Round 2 is a tie on the bound.
    assert moves == [
        (0.0, 0.0, 0.75, 1.0),
        (1.0, 0.75, -0.25, 0.8125),
        (1.0, 0.25, -0.25, 0.75),
        (0.5, 0.0, -0.25, 0.75),
    ]
    assert game.to_frame("pandas")["gain"].tolist() == [0, -0.1875, -0.0625, 0]
    assert "on the 0.75 quantile" in repr(game)


@pytest.mark.parametrize(("stake", "gain"), [(2.0, -0.5), (-2.0, -1.5), (0.0, 0.0)])
def test_a_tie_goes_against_the_stake(stake, gain):
    players = ReplayNature([[0.0]], [0.3]), ConstantPredictor(0.3), ConstantSceptic(stake)
    assert Game(*players, quantile=0.75).play()[0].gain == gain


def test_a_label_that_is_still_to_come_has_no_residual():
    assert math.isnan(Round(1, np.zeros(1), forecast=0.0, stake=1.0, quantile=0.9).residual)


@pytest.mark.parametrize("level", [0, 1, 90, math.nan, "0.9", True])
def test_a_level_lies_strictly_between_0_and_1(level):
    with pytest.raises(ValueError, match="the quantile is a level between 0 and 1"):
        Game(SyntheticNature(), DefensivePredictor(), KernelSceptic(), quantile=level)


@law
@given(any_natures, sceptics, levels)
def test_the_answered_sceptic_never_gains(nature, sceptic, level):
    rounds = Game(nature, DefensivePredictor(), sceptic, quantile=level).play()
    assert max(round.gain for round in rounds) <= 1e-9


@law
@given(any_natures, any_predictors, kernels, levels)
def test_the_weights_are_paid_for_by_the_capital(nature, predictor, kernel, level):
    rounds = Game(nature, predictor, KernelSceptic(kernel), quantile=level).play()
    norm, diagonal, residuals = measure(kernel, rounds)
    assert norm == pytest.approx(2 * (rounds[-1].capital - 1) + diagonal @ residuals**2, abs=1e-8)


@law
@given(any_natures, kernels, levels)
def test_the_bound_on_the_weights_of_k29_star(nature, kernel, level):
    rounds = Game(nature, DefensivePredictor(), StarSceptic(kernel), quantile=level).play()
    norm, diagonal, _ = measure(kernel, rounds)
    assert norm <= diagonal.sum() * level * (1 - level) + 1e-8


@law
@given(
    st.lists(st.tuples(st.integers(0, 2), units), min_size=1, max_size=80),
    st.sampled_from([ReplayNature, Tying]),
    st.sampled_from([0.0, 1.0, -1.0]),
    levels,
)
def test_each_groups_coverage_is_within_its_bound_whoever_else_bets(rows, nature, stake, level):
    kernel = Linear(on="x") * Polynomial(1, on="y")
    examples = [(np.eye(3)[group], label) for group, label in rows]
    predictor = DefensivePredictor(against=StarSceptic(kernel))
    rounds = Game(nature(examples), predictor, ConstantSceptic(stake), quantile=level).play()
    for group in range(3):
        members = [round for round in rounds if round.x[group]]
        bound = math.sqrt(2 * level * (1 - level) * len(members)) + 1e-8
        assert sum(r.label <= r.forecast for r in members) >= level * len(members) - bound
        assert sum(r.label < r.forecast for r in members) <= level * len(members) + bound


@pytest.mark.parametrize("label", [-1.0, 1.0])
def test_labels_that_all_sit_on_a_bound_leave_the_weights_bounded(label):
    private = KernelSceptic(Linear())
    nature = ReplayNature([[1.0]] * 2000, [label] * 2000)
    Game(nature, DefensivePredictor(private), ConstantSceptic(-label), quantile=0.7).play()
    assert np.linalg.norm(private.weights) <= math.sqrt(2 * 2000) * 0.7


@law
@given(any_natures, any_predictors, levels)
def test_the_kelly_bettor_never_goes_into_debt(nature, predictor, level):
    rounds = Game(nature, predictor, KellySceptic(), quantile=level).play()
    assert all(r.capital >= (r.capital - r.gain) / 2 * (1 - 1e-12) for r in rounds)


@law
@given(
    sequences, st.sampled_from([KernelSceptic, StarSceptic, NewtonSceptic]), finite_kernels, levels
)
def test_batches_and_snapshots_equal_the_stepped_game(sequence, kind, kernel, level):
    game = Game(ReplayNature(sequence), DefensivePredictor(), kind(kernel), quantile=level)
    moves = np.transpose([(round.forecast, round.stake) for round in game.play()])
    X, y = map(np.array, zip(*sequence, strict=True))
    assert_array_equal(kind(kernel).play_many(X, y, quantile=level), moves)
    one_by_one = [game.sceptic.announce(Round(0, x, quantile=level))(0.3) for x in X]
    assert_array_equal(game.snapshot().bets(X)(np.full((len(X), 1), 0.3))[:, 0], one_by_one)


def test_a_branch_of_a_snapshot_goes_on_as_the_game_does():
    game = Game(SyntheticNature(), DefensivePredictor(), StarSceptic(Laplace()), quantile=0.8)
    game.play(10)
    snapshot, later = game.snapshot(), game.play(5)
    branch = Game.from_snapshot(snapshot, ReplayNature((r.x, r.label) for r in later))
    assert [(r.forecast, r.capital) for r in branch.play()] == [
        (r.forecast, r.capital) for r in later
    ]
    assert snapshot.forecast(later[0].x) == later[0].forecast


@pytest.mark.parametrize("score", ["above", "below"])
def test_a_one_sided_score_gives_a_set_with_one_end(score):
    game = Game(SyntheticNature(), DefensivePredictor(), KernelSceptic(), quantile=0.5)
    game.play(300)
    snapshot, later = game.snapshot(), game.play(20)
    X, y = [r.x for r in later[1:]], [r.label for r in later[1:]]
    side = 1 if score == "above" else -1
    excess = sorted(side * (label - snapshot.forecast(x)) for x, label in zip(X, y, strict=True))
    limit = snapshot.forecast(later[0].x) + side * excess[17]
    (ends,) = InductiveConformal(snapshot, X, y, score=score).prediction_set(later[0].x).intervals
    assert ends == pytest.approx((-1, limit) if side > 0 else (limit, 1))


@pytest.mark.parametrize("sceptic", [KernelSceptic, StarSceptic, NewtonSceptic])
def test_the_defensive_forecast_learns_a_quantile_that_depends_on_the_object(sceptic):
    ours, baseline = (
        Game(SyntheticNature(), predictor, sceptic(), quantile=0.9).play(1000)
        for predictor in (DefensivePredictor(), QuantilePredictor())
    )
    assert np.mean([r.label > r.forecast for r in ours]) == pytest.approx(0.1, abs=0.02)
    assert sum(r.loss for r in ours[500:]) < 0.6 * sum(r.loss for r in baseline[500:])


def test_the_adversary_pays_a_sceptic_that_is_not_answered():
    game = Game(AdversarialNature(), ConstantPredictor(), ConstantSceptic(-1), quantile=0.75)
    assert game.play(8)[-1].capital == 3


def test_kelly_and_the_audit_both_clear_a_true_quantile_with_ties_and_convict_a_false_one():
    labels = np.random.default_rng(0).choice([-0.5, 0.0, 0.5], 400, p=[0.5, 0.45, 0.05])
    for forecast, is_true in ((0.0, True), (-0.5, False)):
        nature = ReplayNature(np.zeros((400, 1)), labels)
        rounds = Game(nature, ConstantPredictor(forecast), KellySceptic(), quantile=0.9).play()
        auditor = Auditor((-1, 1), quantile=0.9)
        for label in labels:
            auditor.update(forecast, label)
        assert (max(r.capital for r in rounds) < 20, auditor.p_value > 0.05) == (is_true, is_true)
