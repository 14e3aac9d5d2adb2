"""The ridge-residual non-conformity measure, for numbers."""

import math
from collections.abc import Sequence
from numbers import Real

import numpy as np

from streamcp._numerics.arrays import Floats
from streamcp.kernels.pairwise import inner_products


class RidgeResiduals:
    """α_i = |y_i - x_i · β|, where β is the ridge fit to all examples, the new one among them.

    There is no intercept: give the objects a constant feature for one. β is linear in the
    candidate label, so one solve serves all candidates: an object of d features costs
    O(d³ + n d), and each candidate O(n) more.
    """

    def __init__(self, ridge: float = 1.0) -> None:
        if not 0 < ridge < math.inf:
            raise ValueError(f"the ridge must be positive and finite, not {ridge}")
        self.ridge = ridge
        self._objects, self._labels = np.zeros((0, 0)), np.zeros(0)
        self._gram: Floats | float = 0.0

    def add(self, x: Floats, label: float) -> None:
        number = _number(label)
        self._objects, self._gram = self._joined_by(x)
        self._labels = np.append(self._labels, number)

    def scores(self, x: Floats, labels: Sequence[float]) -> Floats:
        candidates = np.array([[_number(label)] for label in labels])
        objects, gram = self._joined_by(x)
        moments = np.column_stack([self._labels @ objects[:-1], x])
        fits = np.linalg.solve(gram + self.ridge * np.eye(len(x)), moments)
        # The same arithmetic for every row, so that a repeated example ties with its twin.
        at_zero, slopes = inner_products(np.ascontiguousarray(fits.T), objects)
        targets = np.hstack([np.tile(self._labels, (len(candidates), 1)), candidates])
        return np.abs(targets - (at_zero + candidates * slopes))

    def _joined_by(self, x: Floats) -> tuple[Floats, Floats]:
        """The objects and XᵀX, with x among them."""
        objects = self._objects.reshape(len(self._labels), len(x))
        return np.vstack([objects, x]), self._gram + np.outer(x, x)

    def __repr__(self) -> str:
        return f"RidgeResiduals({self.ridge})"


def _number(label: object) -> float:
    if not isinstance(label, Real) or not math.isfinite(label):
        raise ValueError(f"ridge residuals need labels that are finite numbers, not {label!r}")
    return float(label)
