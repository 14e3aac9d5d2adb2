import itertools
import math

import numpy as np
import pytest

from streamcp.experiments import catalog, check_kernel, check_player
from streamcp.game import MeanPredictor, PolynomialBet, ReplayNature
from streamcp.kernels import Custom, Linear, Poly
from tests.kernels.specimens import KERNELS, each

SEATED = {"kernel": Poly(1, 3), "seed": 0}


@pytest.mark.parametrize("name", catalog.NATURES)
def test_every_built_in_nature_passes(name):
    def make():
        source = catalog.make_source(name, n_rounds=30, seed=0)
        return catalog.make_world(source, n_train=30, seed=0).nature

    assert check_player(make) is None


@pytest.mark.parametrize("name", catalog.PREDICTORS)
@pytest.mark.parametrize("quantile", [None, 0.9])
def test_every_built_in_predictor_passes(name, quantile):
    def make():
        return catalog.make_players(name, "kernel", **SEATED)[0]

    assert check_player(make, quantile=quantile) is None


@pytest.mark.parametrize("name", catalog.SCEPTICS)
@pytest.mark.parametrize("quantile", [None, 0.9])
def test_every_built_in_sceptic_passes(name, quantile):
    def make():
        return catalog.make_players("mean", name, **SEATED)[1]

    assert check_player(make, quantile=quantile) is None


@each(KERNELS)
def test_every_built_in_kernel_passes(kernel):
    assert check_kernel(kernel) is None


class Extrapolating(MeanPredictor):
    """Legal in calm weather only."""

    last = 0.0

    def forecast(self, round):
        return 1.05 * self.last

    def observe(self, round):
        self.last = round.label


class SharingState:
    count = itertools.count(1)

    def forecast(self, round):
        return 1 / next(self.count)


class Unpicklable:
    def __init__(self):
        self.stake = lambda round: 1.0


class Forgetful(MeanPredictor):
    def __reduce__(self):
        return Forgetful, ()


class Restless:
    calls = 0

    def announce(self, round):
        self.calls += 1
        return PolynomialBet([self.calls])


@pytest.mark.parametrize(
    ("make", "rule"),
    [
        (Extrapolating, "illegal move by Predictor"),
        (SharingState, "must play alike"),
        (Unpicklable, "must pickle"),
        (Forgetful, "a copy must go on alike"),
        (Restless, "announce must change nothing"),
        (object, "a player needs"),
        (lambda: ReplayNature([], []), "at least one object"),
        (lambda: ReplayNature([[1], [1, 2]], [0, 0]), "illegal move by Nature in round 2"),
    ],
)
def test_a_bad_player_is_caught(make, rule):
    with pytest.raises(AssertionError, match=rule):
        check_player(make)


def test_a_player_in_place_of_its_class_is_a_mistake():
    with pytest.raises(TypeError, match="class, or a function"):
        check_player(MeanPredictor())


class WronglyExpanded(Linear):
    def expansion(self, width):
        return {term: 2 * c for term, c in super().expansion(width).items()}


@pytest.mark.parametrize(
    ("kernel", "rule"),
    [
        (Custom(lambda x, other: math.nan, on="x"), "finite"),
        (Custom(lambda x, other: x[0] * other[1], on="x"), "symmetric"),
        (Custom(lambda x, other: np.abs(x - other).sum(), on="x"), "positive semi-definite"),
        (Custom(lambda y, other: (y > 0.123) == (other > 0.123), on="y"), "continuous in y"),
        (WronglyExpanded(), "agree with its Gram matrix"),
    ],
)
def test_a_bad_kernel_is_caught(kernel, rule):
    with pytest.raises(AssertionError, match=rule):
        check_kernel(kernel)
