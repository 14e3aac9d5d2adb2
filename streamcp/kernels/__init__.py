"""Kernels K((x, y), (x', y')) on pairs of an object and a label.

They compose with `+`, `*` and a positive weight. `str` gives the formula and `repr` the code.

>>> kernel = Poly(1, 3) + 0.5 * Gaussian(2, on="x") * Linear(on="y")
>>> print(kernel)
(x·x' + 1) + (y y' + 1)^3 + 0.5 × exp(-|x - x'|² / 8) × y y'
"""

from streamcp.kernels.custom import Custom
from streamcp.kernels.gaussian import Fourier, Gaussian
from streamcp.kernels.kernel import Kernel
from streamcp.kernels.laplace import Laplace
from streamcp.kernels.polynomial import Linear, Poly, Polynomial

__all__ = ["Custom", "Fourier", "Gaussian", "Kernel", "Laplace", "Linear", "Poly", "Polynomial"]
