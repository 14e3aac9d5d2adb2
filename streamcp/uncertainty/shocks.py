"""A shock that all series share is mostly small and now and then great, as on a holiday.

A normal one of the same variance would make the usual total too wide. So a standard normal score u
is stretched to sinh(δ u), and a sum of that and a normal rest is turned into a level by its own
distribution, which keeps each forecast's quantiles.
"""

import numpy as np
from scipy.special import ndtr

from streamcp._numerics.arrays import Floats

_SCORES = np.linspace(-5, 5, 401)
_WEIGHTS = np.exp(-(_SCORES**2) / 2) / np.exp(-(_SCORES**2) / 2).sum()
_STRETCHES = np.linspace(1e-3, 1.2, 25)
_SUMS = np.sinh(np.linspace(-3.5, 3.5, 201))
N_ANGLES, LEAST_REST = 64, 0.03


class Shock:
    """It has a variance of 1, and the mean size that the past shocks had beside theirs."""

    def __init__(self, past: Floats) -> None:
        size = np.abs(past).sum() / (np.sqrt((past**2).sum() * len(past)) or 1.0) or 1.0
        sizes = [np.abs(_stretched(_SCORES, stretch)) @ _WEIGHTS for stretch in _STRETCHES]
        self._stretch = np.interp(-size, np.negative(sizes), _STRETCHES).item()
        self._tables: dict[int, Floats] = {}

    def of(self, scores: Floats) -> Floats:
        return _stretched(scores, self._stretch)

    def levels(self, sums: Floats, shares: Floats) -> Floats:
        """For rows of sums with a variance of 1, each of which has this much of the shock."""
        if self._stretch == _STRETCHES[0]:
            return ndtr(sums)
        angles = np.round(np.arcsin(shares.clip(-1, 1)) * N_ANGLES / np.pi).astype(int)
        levels = np.empty(sums.shape)
        for angle in np.unique(np.abs(angles)).tolist():
            rows = np.abs(angles) == angle
            levels[rows] = np.interp(sums[rows], _SUMS, self._table(angle))
        return levels

    def _table(self, angle: int) -> Floats:
        if angle not in self._tables:
            share = np.sin(angle * np.pi / N_ANGLES)
            rest = np.cos(angle * np.pi / N_ANGLES)
            gaps = _SUMS[:, np.newaxis] - share * self.of(_SCORES)
            self._tables[angle] = ndtr(gaps / max(rest, LEAST_REST)) @ _WEIGHTS
        return self._tables[angle]


def _stretched(scores: Floats, stretch: float) -> Floats:
    return np.sinh(stretch * scores) / np.sqrt(np.expm1(2 * stretch**2) / 2)
