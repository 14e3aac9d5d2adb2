"""The Natures, the simple Predictors and the simple Sceptics."""

import numpy as np
import pytest

from streamcp.game import (
    AdversarialNature,
    ConstantPredictor,
    ConstantSceptic,
    DefensivePredictor,
    Game,
    KellySceptic,
    LastLabelPredictor,
    MeanPredictor,
    NewtonSceptic,
    ReplayNature,
    Round,
    StepSceptic,
    SyntheticNature,
)
from streamcp.game.landmarks import LandmarkWeights
from streamcp.kernels import Fourier, Gaussian, Poly
from tests.slow import slow


def labels(nature, n):
    rounds = Game(nature, ConstantPredictor(), ConstantSceptic()).play(n)
    return np.array([round.label for round in rounds])


@pytest.mark.parametrize(
    ("predictor", "forecasts"),
    [
        (ConstantPredictor(0.5), [0.5, 0.5, 0.5, 0.5]),
        (MeanPredictor(), [0, 1, 0.5, 0]),
        (LastLabelPredictor(), [0, 1, 0, -1]),
    ],
)
def test_simple_predictors(predictor, forecasts):
    game = Game(ReplayNature([[]] * 4, [1, 0, -1, 0]), predictor, ConstantSceptic())
    assert [round.forecast for round in game.play()] == forecasts


@pytest.mark.parametrize(
    ("forecast", "stake", "label"),
    [(0.9, 1, 1), (-0.9, -1, -1), (0.2, 0, -1), (-0.2, 0, 1), (1, 1, -1)],
)
def test_the_adversary_pays_sceptic_or_else_hurts_predictor(forecast, stake, label):
    game = Game(AdversarialNature(), ConstantPredictor(forecast), ConstantSceptic(stake))
    assert game.play(1)[0].label == label


@pytest.mark.parametrize("shape", ["linear", "nonlinear"])
def test_a_synthetic_nature_follows_its_seed(shape):
    first, again, other = (labels(SyntheticNature(shape, seed=s), 50) for s in (1, 1, 2))
    assert first.tolist() == again.tolist() != other.tolist()


def test_drift_turns_the_signal_into_its_opposite():
    calm, drifting = (
        labels(SyntheticNature(noise=0, drift_at=at, drift_over=2), 6) - 0.1 for at in (None, 3)
    )
    assert drifting / calm == pytest.approx([1, 1, 1, 0, -1, -1])


@pytest.mark.parametrize("options", [{"shape": "cubic"}, {"width": 0}, {"noise": -1}])
def test_a_synthetic_nature_names_a_bad_option(options):
    with pytest.raises(ValueError, match=next(iter(options))):
        SyntheticNature(**options)


@pytest.mark.parametrize("at", [0.0, 0.333])
def test_a_step_cannot_be_answered_but_a_ramp_can(at):
    def gains(ramp):
        game = Game(AdversarialNature(), DefensivePredictor(), StepSceptic(at, ramp))
        return [round.gain for round in game.play(5)]

    assert min(gains(0)) >= 1 - at - 1e-9
    assert max(gains(0.001)) <= 1e-9


def test_kelly_gets_rich_from_a_forecaster_that_ignores_x():
    assert Game(SyntheticNature(), MeanPredictor(), KellySceptic()).play(200)[-1].capital > 1e6


class Bent:
    """Nature and Predictor: "50%" comes true 25% of the time, "27%" 55%, and "73%" always."""

    def __init__(self, seed=0):
        self.generator = np.random.default_rng(seed)

    def next_object(self):
        self.said, self.truth = self.generator.choice([(0.27, 0.55), *[(0.5, 0.25)] * 2, (0.73, 1)])
        return [0.0]

    def forecast(self, round):
        return 2 * self.said - 1

    def label(self, round):
        return 1.0 if self.generator.random() < self.truth else -1.0


@pytest.mark.parametrize("kernel", [Poly(1, 3), slow(Gaussian(0.5)), slow(Fourier(0.5))], ids=repr)
def test_kelly_needs_a_kernel_to_see_a_curve_that_bends(kernel):
    def capital(sceptic):
        return Game(bent := Bent(), bent, sceptic).play(3000)[-1].capital

    assert capital(KellySceptic()) < 20
    assert capital(KellySceptic(kernel)) > 1e50


def test_landmarks_that_span_the_feature_map_give_its_least_squares():
    generator, kernel = np.random.default_rng(0), Poly(1, 1)
    landmarks, newton = LandmarkWeights(kernel, 2, 1.0), NewtonSceptic(kernel)
    spanning = [(0, 0, 0), (1, 0, 0), (0, 1, 0), (0, 0, 1)]
    for *x, forecast in np.vstack([spanning, generator.uniform(-1, 1, (30, 3))]):
        round = Round(1, np.array(x), forecast=forecast, label=generator.uniform(-1, 1))
        landmarks.add(round.x, forecast, round.residual)
        newton.observe(round)
    grid = np.linspace(-1, 1, 5)
    assert landmarks.stakes(round.x, grid) == pytest.approx(newton.announce(round)(grid))


def test_kelly_plays_on_once_it_has_all_its_landmarks():
    game = Game(SyntheticNature(width=30), MeanPredictor(), KellySceptic(Poly(3, 1)))
    assert game.play(600)[-1].capital > 1e6


@pytest.mark.parametrize("kernel", [None, slow(Gaussian(1))], ids=repr)
def test_kelly_rarely_gets_rich_from_a_true_forecaster(kernel):
    def peak(seed):
        generator = np.random.default_rng(seed)
        nature = ReplayNature(generator.normal(size=(60, 2)), generator.choice([-1.0, 1.0], 60))
        return max(
            r.capital for r in Game(nature, ConstantPredictor(), KellySceptic(kernel)).play()
        )

    assert np.mean([peak(seed) >= 5 for seed in range(100)]) <= 1 / 5
