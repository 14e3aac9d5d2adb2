from functools import reduce

import numpy as np
import pytest

from streamcp.experiments.verdict import GameVerdict
from streamcp.game import (
    AdversarialNature,
    ConstantPredictor,
    DefensivePredictor,
    Game,
    KernelSceptic,
    ReplayNature,
    StepSceptic,
)


class Scripted:
    def __init__(self, stakes):
        self.stakes = stakes

    def stake(self, round):
        return self.stakes[round.number - 1]


def verdict_on(*players, n=None):
    return reduce(GameVerdict.after, Game(*players).rounds(n), GameVerdict.opening(1.0))


def against_zero(sceptic, labels):
    nature = ReplayNature(np.zeros((len(labels), 1)), labels)
    return verdict_on(nature, ConstantPredictor(), sceptic)


@pytest.mark.parametrize(
    ("stakes", "labels", "finding", "winner", "p_value"),
    [
        ([1, 2, 4, 8, 16], [1] * 5, "evidence", "sceptic", 1 / 32),
        ([1, 2, 4, 8, 16, 99], [1] * 5 + [-1], "evidence", "sceptic", 1 / 32),
        ([1, 2], [1, 1], "luck", "sceptic", 1 / 4),
        ([1, 1000, 500], [1, 1, 1], "credit", "sceptic", 1 / 2),
        ([1, 5], [1, -1], "no fault", "predictor", 1 / 2),
        ([0, 0], [1, 1], "no fault", "predictor", 1),
    ],
)
def test_short_games_worked_out_on_paper(stakes, labels, finding, winner, p_value):
    verdict = against_zero(Scripted(stakes), labels)
    assert (verdict.finding, verdict.winner, verdict.p_value) == (finding, winner, p_value)


def test_only_an_answered_sceptic_counts_as_defended_against():
    def finding(sceptic):
        return verdict_on(AdversarialNature(), DefensivePredictor(), sceptic, n=50).finding

    assert [finding(KernelSceptic()), finding(StepSceptic())] == ["defended", "evidence"]


def test_a_sceptic_who_bets_on_credit_rarely_gets_evidence_against_true_forecasts():
    generator = np.random.default_rng(0)
    verdicts = [against_zero(KernelSceptic(), generator.choice([-1, 1], 60)) for _ in range(200)]
    assert np.mean([verdict.capital >= 20 for verdict in verdicts]) > 0.1
    assert np.mean([verdict.finding == "evidence" for verdict in verdicts]) <= 0.05
