"""The laws that every kernel obeys."""

import pickle

import numpy as np
import pytest
from numpy.polynomial.polynomial import polyval
from numpy.testing import assert_allclose, assert_array_equal

from streamcp.kernels.features import feature_map
from streamcp.kernels.kernel import Pairs
from tests.kernels.specimens import FINITE, FORMULAS, KERNELS, POLYNOMIAL, each


@pytest.fixture
def points():
    generator = np.random.default_rng(0)
    return Pairs(generator.normal(0, 0.6, (12, 3)), np.linspace(-1, 1, 12))


@each(KERNELS)
def test_it_is_its_formula(kernel, points):
    pairs = list(zip(*points, strict=True))
    expected = [[FORMULAS[kernel](*z, *other) for other in pairs] for z in pairs]
    assert_allclose(kernel.gram(points, points), expected, atol=1e-12)
    assert kernel(pairs[1], pairs[5]) == pytest.approx(expected[1][5])


@each(KERNELS)
def test_it_is_symmetric_and_positive_semi_definite(kernel, points):
    gram = kernel.gram(points, points)
    assert_allclose(gram, gram.T, atol=1e-12)
    assert np.linalg.eigvalsh(gram)[0] > -1e-10


@each(KERNELS)
def test_an_entry_does_not_depend_on_its_batch(kernel, points):
    alone = kernel.gram(Pairs(points.x[4:5], points.y[4:5]), points)
    assert_array_equal(alone[0], kernel.gram(points, points)[4])


@each(KERNELS)
def test_an_empty_past_gives_an_empty_matrix(kernel, points):
    assert kernel.gram(points, Pairs(points.x[:0], points.y[:0])).shape == (12, 0)


@each(KERNELS)
def test_a_copy_is_equal(kernel):
    copy = pickle.loads(pickle.dumps(kernel))
    assert (copy, hash(copy), str(copy)) == (kernel, hash(kernel), str(kernel))


@each(FINITE)
def test_its_feature_map_gives_it_back(kernel, points):
    phi = feature_map(kernel, 3)
    features = np.array([phi(x, y) for x, y in zip(*points, strict=True)])
    assert_allclose(features @ features.T, kernel.gram(points, points), atol=1e-12)
    assert len(set(phi.names(["a", "b", "c"]))) == features.shape[1] <= kernel.dimension(3)


@each(POLYNOMIAL)
def test_its_powers_of_y_give_it_back(kernel, points):
    coefficients = kernel.in_powers(points.x, points)
    assert len(coefficients) == kernel.degree + 1
    values = polyval(points.y[:, np.newaxis], coefficients, tensor=False)
    assert_allclose(values, kernel.gram(points, points), atol=1e-12)


@each(POLYNOMIAL)
def test_its_diagonal_gives_it_back(kernel, points):
    diagonal = [polyval(y, kernel.diagonal(x)) for x, y in zip(*points, strict=True)]
    assert_allclose(diagonal, np.diag(kernel.gram(points, points)), atol=1e-12)
