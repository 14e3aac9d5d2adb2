"""The Gaussian kernel, exact and by random Fourier features."""

from dataclasses import KW_ONLY, dataclass
from numbers import Integral

import numpy as np

from streamcp._numerics.arrays import Floats
from streamcp.kernels.expansion import Atom, Expansion
from streamcp.kernels.features import feature_map
from streamcp.kernels.kernel import Pairs
from streamcp.kernels.pairwise import inner_products, squared_distances
from streamcp.kernels.stationary import Stationary


@dataclass(frozen=True)
class Gaussian(Stationary):
    """exp(-|z - z'|² / (2 bandwidth²)), where z is x, y or both, as `on` says.

    Φ is infinite, so a Sceptic keeps the history and round n costs O(n).
    """

    def gram(self, new: Pairs, past: Pairs) -> Floats:
        distances = squared_distances(new.part(self.on), past.part(self.on))
        return np.exp(distances / (-2 * self.bandwidth**2))

    def __str__(self) -> str:
        return f"exp(-|{self._difference}|² / {2 * self.bandwidth**2:g})"


@dataclass(frozen=True)
class Fourier(Gaussian):
    """A Gaussian kernel estimated by Φ_k(z) = √(2 / n_features) cos(ω_k·z + b_k).

    The frequencies ω_k are normal with deviation 1 / bandwidth and the phases b_k uniform. Φ is
    finite, so every round costs the same; K is off by about 1 / √n_features.
    """

    _: KW_ONLY
    n_features: int = 64
    seed: int = 0

    saved_arguments = ("bandwidth", "on", "n_features", "seed")

    def __post_init__(self) -> None:
        super().__post_init__()
        if not isinstance(self.n_features, Integral) or int(self.n_features) < 1:
            raise ValueError(f"n_features is a whole number from 1, not {self.n_features}")
        if not isinstance(self.seed, Integral) or int(self.seed) < 0:
            raise ValueError(f"a seed is a whole number from 0, not {self.seed}")

    def gram(self, new: Pairs, past: Pairs) -> Floats:
        return inner_products(self._features(new), self._features(past))

    def _features(self, points: Pairs) -> Floats:
        phi = feature_map(self, points.x.shape[1])
        rows = [phi(x, y) for x, y in zip(*points, strict=True)]
        return np.reshape(rows, (len(rows), self.n_features))

    def dimension(self, width: int) -> float:
        return self.n_features

    def expansion(self, width: int) -> Expansion:
        n = self.n_features
        return {(Atom("wave", k, self.bandwidth, self.on, n, self.seed),): 2 / n for k in range(n)}

    def __str__(self) -> str:
        return f"fourier{self.n_features}({super().__str__()})"
