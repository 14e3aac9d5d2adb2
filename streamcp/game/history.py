"""K29's memory as the past rounds: S(y) = Σ_j K(z_j, (x, y)) r_j, at a cost of O(n) a round."""

from typing import Self

import numpy as np

from streamcp._fields import Fields, Written
from streamcp._numerics.arrays import Floats, padded
from streamcp.kernels import Kernel
from streamcp.kernels.kernel import Pairs
from streamcp.kernels.pairwise import inner_products

_PAIRS_AT_ONCE = 250_000  # Bounds the memory that scoring many objects takes.


class History:
    """The object, forecast and residual of every past round."""

    def __init__(self, kernel: Kernel, width: int) -> None:
        self.kernel = kernel
        self.width = width
        self.degree = kernel.degree
        self.n_rounds = 0
        self._objects = np.zeros((0, width))
        self._forecasts = np.zeros(0)
        self._residuals = np.zeros(0)

    def add(self, x: Floats, forecast: float, residual: float, weight: float = 1.0) -> None:
        n = self.n_rounds
        if n == len(self._residuals) or not self._residuals.flags.writeable:
            room = 2 * len(self._residuals) + 16
            self._objects = padded(self._objects, room, self.width)
            self._forecasts = padded(self._forecasts, room)
            self._residuals = padded(self._residuals, room)
        self._objects[n] = x
        self._forecasts[n] = forecast
        self._residuals[n] = weight * residual
        self.n_rounds += 1

    def coefficients(self, x: Floats, out: Floats) -> None:
        """Write the coefficients of S in y. Only for kernels with a degree."""
        self.coefficient_rows(np.array([x]), out[np.newaxis])

    def coefficient_rows(self, objects: Floats, out: Floats) -> None:
        size = 1 + _PAIRS_AT_ONCE // (1 + self.n_rounds)
        for start in range(0, len(objects), size):
            rows = slice(start, start + size)
            for power, gram in enumerate(self.kernel.in_powers(objects[rows], self._past)):
                out[rows, power] = self._weigh(gram)

    def stakes(self, x: Floats, labels: Floats) -> Floats:
        new = Pairs(np.tile(x, (len(labels), 1)), labels)
        return self._weigh(self.kernel.gram(new, self._past))

    def widen(self, width: int) -> None:
        """Take the new coordinates to have been 0 so far."""
        self.width, self._objects = width, padded(self._objects, len(self._objects), width)

    def to_fields(self) -> Written:
        objects, forecasts = self._past
        return {
            "kernel": self.kernel,
            "objects": objects,
            "forecasts": forecasts,
            "residuals": self._residuals[: self.n_rounds],
        }

    @classmethod
    def from_fields(cls, fields: Fields) -> Self:
        objects = fields.array("objects", None, None)
        history = cls(fields["kernel"], objects.shape[1])
        history.n_rounds = len(objects)
        history._objects = objects
        history._forecasts = fields.array("forecasts", len(objects))
        history._residuals = fields.array("residuals", len(objects))
        return history

    @property
    def _past(self) -> Pairs:
        return Pairs(self._objects[: self.n_rounds], self._forecasts[: self.n_rounds])

    def _weigh(self, gram: Floats) -> Floats:
        return inner_products(gram, self._residuals[np.newaxis, : self.n_rounds])[:, 0]
