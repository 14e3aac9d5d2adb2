import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

from streamcp.game import (
    DefensivePredictor,
    Game,
    KernelSceptic,
    NewtonSceptic,
    ReplayNature,
    Round,
    StarSceptic,
    SyntheticNature,
)
from streamcp.game.newton import newton_step
from streamcp.kernels import Fourier, Gaussian, Linear, Poly

LABELS = np.linspace(-1, 1, 5)


def test_k29_star_on_paper():
    # S_1 = -(1 + y²) y. Then w = (1, 0), so S_2 = 0.625 - (0.625² + y²) y.
    game = Game(ReplayNature([[1], [0.625]], [1, 0]), DefensivePredictor(), StarSceptic(Linear()))
    first, second = game.play()
    assert (first.betting.coefficients, first.forecast) == ((0, -1, 0, -1), 0)
    assert second.betting.coefficients == (0.625, -0.390625, 0, -1)


def test_newton_on_paper():
    # Φ_1 = (2, 0) and r_1 = 1/2 give θ = (2 · 1/2) / (1 + 2²).
    game = Game(ReplayNature([[2]], [0.5]), DefensivePredictor(), NewtonSceptic(Linear()))
    game.play()
    assert_allclose(game.sceptic.weights, [0.2, 0])


@pytest.mark.parametrize(
    ("kernel", "width", "explicit"),
    [
        (Poly(1, 3), 115, True),
        (Poly(3, 1), 115, False),
        (Gaussian(), 2, False),
        (Fourier(), 2, True),
    ],
)
def test_it_keeps_weights_where_the_feature_map_is_small(kernel, width, explicit):
    game = Game(SyntheticNature(width=width), DefensivePredictor(), KernelSceptic(kernel))
    game.play(2)
    names = game.sceptic.weight_names([f"x{j}" for j in range(width)])
    assert len(names) == (len(game.sceptic.weights) if explicit else 0)
    assert (game.sceptic.weights is not None) == explicit


@pytest.mark.parametrize("kernel", [Poly(1, 3), Gaussian(), Fourier(n_features=8)])
def test_an_announcement_outlasts_later_rounds(kernel):
    game = Game(SyntheticNature(), DefensivePredictor(), KernelSceptic(kernel))
    rounds = game.play(20)
    assert [round.betting(round.forecast) for round in rounds] == [round.stake for round in rounds]


@pytest.mark.parametrize(
    "make",
    [
        lambda: KernelSceptic(Poly(2, 2)),
        lambda: KernelSceptic(Gaussian()),
        lambda: StarSceptic(Poly(1, 1)),
        lambda: NewtonSceptic(Poly(2, 1) + Fourier(on="x", n_features=4)),
    ],
)
def test_a_coordinate_that_is_absent_counts_as_zero(make):
    generator, growing, wide = np.random.default_rng(0), make(), make()
    for n, width in enumerate([0, 1, 1, 3, 2, 4, 4]):
        x, (forecast, label) = generator.normal(size=width), generator.uniform(-1, 1, 2)
        short = Round(n, x, forecast=forecast, label=label)
        long = short._replace(x=np.pad(x, (0, 4 - width)))
        assert_allclose(growing.announce(short)(LABELS), wide.announce(long)(LABELS), atol=1e-12)
        growing.observe(short)
        wide.observe(long)


def test_a_query_on_a_wider_object_changes_nothing():
    game = Game(SyntheticNature(width=2), DefensivePredictor(), NewtonSceptic())
    game.play(5)
    before = game.sceptic.weights.copy()
    game.sceptic.announce(Round(6, np.ones(5)))
    assert_array_equal(game.sceptic.weights, before)


def test_newton_forecasts_better_than_k29():
    def loss(sceptic):
        rounds = Game(SyntheticNature(), DefensivePredictor(), sceptic).play(500)
        return np.mean([round.residual**2 for round in rounds])

    assert loss(NewtonSceptic()) < 0.8 * loss(KernelSceptic())


def test_newtons_matrix_stays_sound_over_a_million_collinear_rounds():
    generator = np.random.default_rng(0)
    a, b, noise = generator.normal(size=(3, 1000))
    features = np.column_stack([np.ones(1000), a, a + 1e-7 * noise, 1e4 * b, np.zeros(1000)])
    targets = 0.1 + 0.2 * a - 0.1 * b + generator.normal(0, 0.1, 1000)
    inverse, weights = np.eye(5), np.zeros(5)
    for row, target in list(zip(features, targets.tolist(), strict=True)) * 1000:
        newton_step(inverse, weights, row, target, 1.0)

    triangle, diagonal = np.tril(inverse, -1), inverse.diagonal()
    assert (diagonal > 0).all()
    matrix, unit = np.eye(5) + 1000 * features.T @ features, np.eye(5) + triangle.T
    assert_allclose(unit * diagonal @ unit.T, np.linalg.inv(matrix), atol=1e-8)
    assert_allclose(weights, np.linalg.solve(matrix, 1000 * features.T @ targets), atol=1e-7)


@pytest.mark.parametrize(
    ("act", "error", "cause"),
    [
        (lambda: KernelSceptic(max), TypeError, "wrap a function in Custom"),
        (lambda: NewtonSceptic(Gaussian()), ValueError, "Fourier gives one"),
        (lambda: NewtonSceptic(ridge=0), ValueError, "ridge must be positive"),
        (
            lambda: NewtonSceptic(Poly(3, 1)).announce(Round(1, np.zeros(115))),
            ValueError,
            "at most 2,500 terms",
        ),
    ],
)
def test_a_mistake_is_named(act, error, cause):
    with pytest.raises(error, match=cause):
        act()
