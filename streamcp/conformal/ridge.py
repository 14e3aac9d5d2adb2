"""The ridge-residual non-conformity measure, for numbers."""

import math
from collections.abc import Sequence
from numbers import Real

import numpy as np

from streamcp._numerics.arrays import Floats
from streamcp.conformal.ties import with_ties
from streamcp.kernels.pairwise import inner_products

_ROUNDING = 8 * np.finfo(np.float64).eps


class RidgeResiduals:
    """α_i = |y_i - x_i · β|, where β is the ridge fit to all examples, the new one among them.

    There is no intercept: give the objects a constant feature for one. β is linear in the
    candidate label, so one solve serves all candidates: an object of d features costs
    O(d³ + n d), and each candidate O(n) more. A residual that is within the fit's rounding error
    of the new example's is given as equal to it.
    """

    def __init__(self, ridge: float = 1.0) -> None:
        if not 0 < ridge < math.inf:
            raise ValueError(f"the ridge must be positive and finite, not {ridge}")
        self.ridge = ridge
        self._objects = np.zeros((0, 0))
        self._labels = np.zeros(0)
        self._gram: Floats | float = 0.0

    def add(self, x: Floats, label: float) -> None:
        number = _number(label)
        self._objects, self._gram = self._joined_by(x)
        self._labels = np.append(self._labels, number)

    def scores(self, x: Floats, labels: Sequence[float]) -> Floats:
        candidates = np.array([[_number(label)] for label in labels])
        objects, gram = self._joined_by(x)
        moments = np.column_stack([self._labels @ objects[:-1], x])
        normal = gram + self.ridge * np.eye(len(x))
        fits = np.linalg.solve(normal, moments)
        # Every row goes through the same arithmetic, so that a repeated example ties with its twin.
        at_zero, slopes = inner_products(np.ascontiguousarray(fits.T), objects)
        targets = np.hstack([np.tile(self._labels, (len(candidates), 1)), candidates])
        residuals = np.abs(targets - (at_zero + candidates * slopes))
        errors = self._rounding_errors(objects, normal, fits)
        return with_ties(residuals, errors[0] + np.abs(candidates) * errors[1])

    def _rounding_errors(self, objects: Floats, normal: Floats, fits: Floats) -> Floats:
        """About the most that rounding moves a residual: for the label 0, and per unit of label.

        An error e in the normal equations moves x_i · β by x_i A⁻¹ e. No leverage is above 1, so
        that is at most Σ |e_j| √(A⁻¹_jj), whatever the units of the features.
        """
        sizes = np.abs(objects) @ np.abs(fits)
        sizes[:-1, 0] += np.abs(self._labels)
        sizes[-1, 1] += 1
        equations = np.abs(objects).T @ sizes + self.ridge * np.abs(fits)
        reach = np.sqrt(np.abs(np.linalg.inv(normal).diagonal()))
        return _ROUNDING * (reach @ equations + sizes.max(axis=0))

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
