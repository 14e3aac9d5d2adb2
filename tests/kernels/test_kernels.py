import math

import numpy as np
import pytest

from streamcp.kernels import Custom, Fourier, Gaussian, Linear, Poly, Polynomial
from streamcp.kernels.features import feature_map
from tests.kernels.specimens import laplace


@pytest.mark.parametrize(
    ("kernel", "formula"),
    [
        (Linear(), "x·x' + y y'"),
        (Poly(3, 1), "(x·x' + 1)^3 + (y y' + 1)"),
        (2 * Linear(), "2 × (x·x' + y y')"),
        (Linear(on="x") * Poly(1, 2), "x·x' × ((x·x' + 1) + (y y' + 1)^2)"),
        (Gaussian(0.5, on="y") + 1, "exp(-|y - y'|² / 0.5) + 1"),
        (Fourier(n_features=16), "fourier16(exp(-|z - z'|² / 2))"),
        (Custom(laplace, on="x"), "laplace(x, x')"),
    ],
)
def test_a_kernel_prints_as_its_formula(kernel, formula):
    assert str(kernel) == formula


def test_the_papers_kernel_on_paper():
    # x·x' = 11 and y y' = -0.25.
    assert Poly(2, 3)(([1, 2], 0.5), ([3, 4], -0.5)) == 12**2 + 0.75**3


def test_degree_three_in_115_features_has_266916_terms():
    assert Polynomial(3, on="x").dimension(115) == 266_916


def test_terms_are_named_after_the_columns():
    assert feature_map(Poly(1, 2), 2).names(["age", "sex"]) == ["1", "age", "sex", "y", "y^2"]


def test_fourier_features_approach_the_gaussian():
    z, other = ([0.3, -0.2], 0.5), ([0.1, 0.6], -0.1)
    estimate = Fourier(0.9, n_features=3000)(z, other)
    assert estimate == pytest.approx(Gaussian(0.9)(z, other), abs=3 / math.sqrt(3000))


def test_fourier_features_follow_their_seed():
    z, other = ([0.3], 0.5), ([0.1], -0.1)
    assert Fourier(seed=1)(z, other) == Fourier(seed=1)(z, other) != Fourier(seed=2)(z, other)


def test_a_weight_may_be_a_numpy_number():
    assert np.float64(0.5) * Linear() == 0.5 * Linear()


@pytest.mark.parametrize(
    ("make", "cause"),
    [
        (lambda: -1 * Linear(), "weight must be positive"),
        (lambda: Linear() * math.inf, "weight must be positive"),
        (lambda: Poly(1.5, 1), "whole number"),
        (lambda: Poly(1, 21), "from 0 to 20"),
        (lambda: Polynomial(2, offset=-1), "offset"),
        (lambda: Linear(on="z"), "'x', 'y' or 'xy'"),
        (lambda: Gaussian(0), "bandwidth"),
        (lambda: Gaussian(math.nan), "bandwidth"),
        (lambda: Gaussian(1e-200), "bandwidth"),
        (lambda: Gaussian(1e200), "bandwidth"),
        (lambda: Fourier(n_features=0), "n_features"),
        (lambda: Fourier(n_features=2.5), "n_features"),
        (lambda: Fourier(seed=-1), "seed"),
        (lambda: Custom(3), "needs a function"),
        (lambda: Linear()(([1, 2], 0), ([1], 0)), "must have 2 features"),
        (lambda: Linear()(([math.nan], 0), ([1], 0)), "finite"),
        (lambda: Gaussian().expansion(2), "no finite feature map"),
    ],
)
def test_a_mistake_is_named(make, cause):
    with pytest.raises(ValueError, match=cause):
        make()
