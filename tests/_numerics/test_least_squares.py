import numpy as np
import pytest

from streamcp._numerics.least_squares import forget, new_inverse, reset_term, rls_update, with_terms


def as_matrix(inverse):
    unit = np.eye(len(inverse)) + np.tril(inverse, -1).T
    return unit * inverse.diagonal() @ unit.T


@pytest.mark.parametrize("n_terms", [4, 5])
def test_it_is_weighted_ridge_regression_as_terms_are_added(n_terms):
    generator = np.random.default_rng(0)
    X, y, w = generator.normal(size=(30, n_terms)), generator.normal(size=30), generator.random(30)
    X[:10, 2:] = 0
    inverse, weights = new_inverse(2, 0.5), np.zeros(n_terms)
    for n in range(30):
        inverse = with_terms(inverse, 2 if n < 10 else n_terms, 0.5)
        gain = np.zeros(n_terms)
        rls_update(inverse, X[n, : len(inverse)], 1 / w[n], gain)
        weights += gain * (y[n] - weights @ X[n])
    matrix = 0.5 * np.eye(n_terms) + X.T * w @ X
    assert weights == pytest.approx(np.linalg.solve(matrix, X.T @ (w * y)))
    assert as_matrix(inverse) == pytest.approx(np.linalg.inv(matrix))

    reset_term(inverse, 1, 2.0)
    assert as_matrix(inverse)[1].tolist() == [0, 2, *[0] * (n_terms - 2)]
    assert np.linalg.eigvalsh(as_matrix(inverse)).min() > 0


def test_forgetting_stops_at_the_prior():
    inverse = np.diag([1.0, 2.0])
    assert forget(inverse, 0.5, 1.0, len(inverse)) == 1.0005
    assert inverse.diagonal().tolist() == [1.0005, 2.0]
