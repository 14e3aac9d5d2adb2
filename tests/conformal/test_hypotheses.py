import numpy as np
import pytest

from streamcp.conformal import Calibration, Hypotheses, InductiveConformal
from streamcp.game import DefensivePredictor, Game, KernelSceptic, ReplayNature

NINETEEN = Calibration(range(1, 20))


def test_a_p_value_equal_to_the_significance_is_left_out():
    hypotheses = Hypotheses({"in": 18, "out": 18.5}, NINETEEN)
    assert hypotheses.p_values["out"] > 1 - 0.9  # What floats would have decided.
    assert hypotheses.prediction_set(0.9) == ("in",)
    assert hypotheses.prediction_set(0.95) == ("in", "out")
    assert hypotheses.prediction_set(0.5) == ()


def test_the_most_likely_label_has_the_highest_p_value_and_then_the_lowest_score():
    assert Hypotheses({"a": 2.9, "b": 2.1, "c": 2.5, "d": 7}, NINETEEN).most_likely == "b"
    own = {"a": Calibration([1, 1]), "b": Calibration([9, 9])}
    assert Hypotheses({"a": 2, "b": 5}, own).most_likely == "b"


def test_confidence_and_credibility():
    three = Hypotheses({"a": 19.5, "b": 4.5, "c": 15.5}, NINETEEN)
    assert (three.credibility, three.confidence) == (0.8, 0.75)
    assert three.prediction_set(three.confidence) == ("b",)
    assert Hypotheses({"a": 1}, NINETEEN).confidence == 1
    nothing = Hypotheses({}, NINETEEN)
    assert (nothing.most_likely, nothing.credibility, nothing.prediction_set()) == (None, 0, ())


def test_the_first_group_wins_only_with_a_strictly_higher_p_value():
    hypotheses = Hypotheses({0: 3.1, 1: 3.9, 2: 10, 3: 1}, NINETEEN)
    assert hypotheses.prefers([0], [2])
    assert not hypotheses.prefers([0], [1, 2])
    assert not hypotheses.prefers([1, 2], [0])
    assert hypotheses.prefers([2, 3], [0, 1])


@pytest.mark.parametrize(
    ("first", "second", "message"),
    [([], [1], "needs a label"), ([0, 1], [1], "in both"), ([0], [7], "7 is not among")],
)
def test_bad_groups_are_refused(first, second, message):
    with pytest.raises(ValueError, match=message):
        Hypotheses({0: 1, 1: 2}, NINETEEN).prefers(first, second)


def test_smoothing_shares_out_the_ties():
    hypotheses = Hypotheses({"tied": 1, "above": 2}, Calibration([1, 1, 1]))
    assert hypotheses.smoothed_p_values(0.5) == {"tied": 0.5, "above": 0.125}
    assert hypotheses.smoothed_p_values(1) == hypotheses.p_values
    with pytest.raises(ValueError, match="draw"):
        hypotheses.smoothed_p_values(2)


def test_later_scores_do_not_change_it():
    calibration = Calibration(range(1, 10), capacity=9)
    hypotheses = Hypotheses({"a": 50}, calibration)
    calibration.add(100)
    assert hypotheses.prediction_set(0.9) == ()


def test_those_of_a_snapshot_agree_with_its_grid():
    generator = np.random.default_rng(0)
    X = generator.normal(0, 0.5, (101, 2))
    y = np.tanh(X[:, 0])
    game = Game(ReplayNature(X, y), DefensivePredictor(), KernelSceptic())
    game.play(60)
    icp = InductiveConformal(game.snapshot(), X[60:100], y[60:100])
    grid = np.linspace(-1, 1, 21)
    hypotheses = icp.hypotheses(X[100], grid)
    assert list(hypotheses.p_values.values()) == list(icp.p_values(X[100], grid))
    assert list(hypotheses.prediction_set(0.9)) == list(grid[icp.grid_sets(X[100], grid, 0.9)])
    with pytest.raises(ValueError, match="one object"):
        icp.hypotheses(X[:2], grid)
