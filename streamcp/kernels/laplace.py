"""The Laplace kernel."""

from dataclasses import dataclass

import numpy as np

from streamcp._numerics.arrays import Floats
from streamcp.kernels.kernel import Pairs
from streamcp.kernels.pairwise import absolute_distances
from streamcp.kernels.stationary import Stationary


@dataclass(frozen=True)
class Laplace(Stationary):
    """exp(-|z - z'|₁ / bandwidth), where |·|₁ sums the absolute values of the coordinates.

    It sees patterns with sharp corners, which the Gaussian smooths over. Φ is infinite, so a
    Sceptic keeps the history and round n costs O(n).

    >>> Laplace(2, on="x")(([1, 2], 0.0), ([2, 1], 0.5)) == float(np.exp(-1.0))
    True
    """

    def gram(self, new: Pairs, past: Pairs) -> Floats:
        distances = absolute_distances(new.part(self.on), past.part(self.on))
        return np.exp(distances / -self.bandwidth)

    def __str__(self) -> str:
        return f"exp(-|{self._difference}|₁ / {self.bandwidth:g})"
