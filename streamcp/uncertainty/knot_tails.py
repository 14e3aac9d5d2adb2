"""Intervals along a given distribution, by the same rule as those along a window of scores."""

from dataclasses import dataclass
from functools import cached_property, lru_cache

import numpy as np

from streamcp._numerics.arrays import Floats
from streamcp.uncertainty.distributions import N_LEVELS, Knots, interpolate
from streamcp.uncertainty.errors import window_capacity
from streamcp.uncertainty.tails import Tails


@dataclass(frozen=True, eq=False)
class KnotTails:
    """The scores are the distribution's own quantiles, as many as there could have been errors.

    So an interval is the whole range until enough labels have come for its level.
    """

    knots: Knots
    n_labels: int
    debts: tuple[float, float]
    rate: float

    @property
    def forecast(self) -> float:
        return self.knots.values.item(N_LEVELS // 2)

    def interval(self, confidence_level: float) -> tuple[float, float]:
        return self._tails.interval(confidence_level)

    def p_value(self, label: float) -> float:
        return self._tails.p_value(label)

    @cached_property
    def _tails(self) -> Tails:
        values, bounds, forecast = self.knots.values, self.knots.bounds, self.forecast
        levels = _even_levels(min(self.n_labels, window_capacity(self.rate)))
        scale = max((values.item(-1) - values.item(0)) / 6, 1e-9 * abs(forecast), 1e-100)
        ordered = np.empty((2, len(levels)))
        ordered[1] = (interpolate(values, levels, -np.inf, np.inf) - forecast) / scale
        ordered[0] = -ordered[1, ::-1]
        return Tails(forecast, ordered, (scale, scale), self.debts, bounds, self.knots.discrete)


@lru_cache(maxsize=4)
def _even_levels(m: int) -> Floats:
    return np.arange(1, m + 1) / (m + 1)
