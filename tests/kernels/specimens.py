"""One kernel of every kind and every way to combine them, each beside its formula."""

import math

import numpy as np
import pytest

from streamcp.kernels import Custom, Fourier, Gaussian, Laplace, Linear, Poly, Polynomial


def laplace(x, other):
    return math.exp(-np.abs(x - other).sum())


def brownian(y, other):
    return 2 + min(y, other)


def cauchy(z, other):
    return 1 / (1 + ((z[0] - other[0]) ** 2).sum() + (z[1] - other[1]) ** 2)


def bell(difference, bandwidth):
    return math.exp(-np.sum(np.square(difference)) / (2 * bandwidth**2))


def waves(n_features, bandwidth, on, seed=0):
    """Random Fourier features as the docstring defines them, from the same random numbers."""
    drawn = {}

    def features(x, y):
        if len(x) not in drawn:
            generators = [np.random.default_rng([seed, k]) for k in range(n_features)]
            phases = np.array([g.uniform(0, 2 * math.pi) for g in generators])
            drawn[len(x)] = phases, np.array([g.standard_normal(1 + len(x)) for g in generators])
        phases, frequencies = drawn[len(x)]
        z = np.append(y * ("y" in on), x * ("x" in on))
        return math.sqrt(2 / n_features) * np.cos(frequencies @ z / bandwidth + phases)

    return lambda x, y, u, v: features(x, y) @ features(u, v)


_waves_on_x = waves(8, 1.0, "x")

# K((x, y), (u, v)), written out without the library.
FORMULAS = {
    Linear(): lambda x, y, u, v: x @ u + y * v,
    Linear(on="x"): lambda x, y, u, v: x @ u,
    Linear(on="y"): lambda x, y, u, v: y * v,
    Poly(1, 3): lambda x, y, u, v: (x @ u + 1) + (y * v + 1) ** 3,
    Poly(3, 1): lambda x, y, u, v: (x @ u + 1) ** 3 + (y * v + 1),
    Polynomial(2, offset=0.5): lambda x, y, u, v: (x @ u + y * v + 0.5) ** 2,
    Polynomial(0): lambda x, y, u, v: 1.0,
    Gaussian(0.8): lambda x, y, u, v: bell(np.append(x - u, y - v), 0.8),
    Gaussian(0.8, on="x"): lambda x, y, u, v: bell(x - u, 0.8),
    Gaussian(0.8, on="y"): lambda x, y, u, v: bell(y - v, 0.8),
    Fourier(0.8, n_features=8, seed=3): waves(8, 0.8, "xy", seed=3),
    Fourier(on="x", n_features=8) * Polynomial(2, on="y"): (
        lambda x, y, u, v: _waves_on_x(x, y, u, v) * (y * v + 1) ** 2
    ),
    Custom(laplace, on="x") + Linear(on="y"): lambda x, y, u, v: laplace(x, u) + y * v,
    Custom(brownian, on="y"): lambda x, y, u, v: brownian(y, v),
    Laplace(0.8): lambda x, y, u, v: math.exp(-(np.abs(x - u).sum() + abs(y - v)) / 0.8),
    Laplace(on="x"): lambda x, y, u, v: laplace(x, u),
    Custom(cauchy): lambda x, y, u, v: cauchy((x, y), (u, v)),
    1 + 0.5 * Linear(): lambda x, y, u, v: 1 + 0.5 * (x @ u + y * v),
    Poly(1, 1) * Linear(): lambda x, y, u, v: (x @ u + y * v + 2) * (x @ u + y * v),
    Poly(1, 2) + Gaussian(2, on="x") * Linear(on="y") * 3: (
        lambda x, y, u, v: x @ u + 1 + (y * v + 1) ** 2 + 3 * bell(x - u, 2) * y * v
    ),
}
KERNELS = list(FORMULAS)
FINITE = [kernel for kernel in KERNELS if kernel.dimension(3) < math.inf]
POLYNOMIAL = [kernel for kernel in KERNELS if kernel.degree is not None]


def each(kernels):
    """Run a test once for each kernel."""
    return pytest.mark.parametrize("kernel", kernels, ids=[f"k{KERNELS.index(k)}" for k in kernels])
