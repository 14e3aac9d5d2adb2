"""The library agrees with the literal transcription, for every kernel."""

import numpy as np
import pytest
from numpy.testing import assert_allclose

from streamcp.conformal import InductiveConformal
from streamcp.game import (
    DefensivePredictor,
    Game,
    KernelSceptic,
    NewtonSceptic,
    ReplayNature,
    StarSceptic,
)
from streamcp.kernels import Poly
from streamcp.kernels.features import feature_map
from tests.game import paper
from tests.kernels.specimens import FINITE, FORMULAS, KERNELS, each


def examples(n, width=3, seed=1):
    generator = np.random.default_rng(seed)
    X = generator.normal(0, width**-0.5, (n, width))
    return list(zip(X, np.tanh(X[:, 0] + generator.normal(0.2, 0.3, n)).tolist(), strict=True))


def assert_plays_alike(sceptic, past, capitals):
    game = Game(ReplayNature([(x, y) for x, _, y in past]), DefensivePredictor(), sceptic)
    rounds = game.play()
    assert_allclose([round.forecast for round in rounds], [f for _, f, _ in past], atol=1e-8)
    assert_allclose([round.capital for round in rounds], capitals, atol=1e-8)


@each(KERNELS)
@pytest.mark.parametrize(
    ("kind", "betting"), [(KernelSceptic, paper.betting), (StarSceptic, paper.star_betting)]
)
def test_algorithm_2(kernel, kind, betting):
    played = paper.algorithm_2(FORMULAS[kernel], examples(10), betting)
    assert_plays_alike(kind(kernel), *played)
    if kernel in FINITE:
        assert_plays_alike(kind(kernel, explicit=False), *played)


@each(FINITE)
def test_algorithm_2_with_the_newton_sceptic(kernel):
    phi = feature_map(kernel, 3)

    def betting(_, past, x):
        matrix, w = 0.3 * np.eye(len(phi.terms)), np.zeros(len(phi.terms))
        for x_j, f_j, y_j in past:
            matrix += np.outer(phi(x_j, f_j), phi(x_j, f_j))
            w += (y_j - f_j) * phi(x_j, f_j)
        theta = np.linalg.solve(matrix, w)
        return lambda y: phi(x, y) @ theta

    played = paper.algorithm_2(None, examples(10), betting)
    assert_plays_alike(NewtonSceptic(kernel, ridge=0.3), *played)


def test_algorithm_2_with_degree_three_on_115_features():
    kernel, sceptic = Poly(3, 1), KernelSceptic(Poly(3, 1))
    assert_plays_alike(sceptic, *paper.algorithm_2(FORMULAS[kernel], examples(25, width=115)))
    assert sceptic.weights is None


@each(KERNELS)
@pytest.mark.parametrize("score", ["stake", "change"])
def test_algorithm_3(kernel, score):
    rows, labels = examples(16), np.linspace(-1, 1, 21).tolist()
    training, calibration, (x, _) = rows[:6], rows[6:15], rows[15]
    past, _ = paper.algorithm_2(FORMULAS[kernel], training)
    centres = {}

    def measure(x, y):
        S = paper.betting(FORMULAS[kernel], past, x)
        if id(x) not in centres:
            centres[id(x)] = S(paper.forecast(S)) if score == "change" else 0
        return abs(S(y) - centres[id(x)])

    game = Game(ReplayNature(training), DefensivePredictor(), KernelSceptic(kernel))
    game.play()
    icp = InductiveConformal(game.snapshot(), *zip(*calibration, strict=True), score=score)
    expected = paper.algorithm_3(measure, calibration, x, labels)
    assert icp.p_values(x, labels).tolist() == expected
    region = icp.prediction_set(x, 0.7)
    within = [any(low <= y <= high for low, high in region.intervals) for y in labels]
    assert within == [y in region for y in labels] == [p > 0.3 for p in expected]
