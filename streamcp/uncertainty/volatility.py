"""Paths that are calm or wild as a whole, for forecasts whose tails are heavier than normal ones.

Heavy tails mostly allow for a series that changes its ways, and then all its steps are far off
together. Drawn for each step apart, they would make the usual sum of several steps too wide. So
the normal scores of a series' path are multiplied by one lognormal factor, and are turned back into
levels by their own distribution, which keeps each forecast's quantiles.
"""

from functools import cache

import numpy as np
from scipy.special import ndtr, ndtri

from streamcp._numerics.arrays import Floats, Integers
from streamcp.uncertainty.distributions import LEVELS

VOLATILITIES = np.arange(7) * 0.15  # The deviations that the factor's logarithm may have.
_COMPARED = 0.01, 0.1, 0.5, 0.9, 0.99
_NORMAL = ndtri(np.arange(0.5, 64) / 64)  # The factor takes so many values, all equally likely.
_SCORES = np.sinh(np.linspace(-5, 5, 401))


def volatilities_of(knots: Floats, series: Integers) -> Floats:
    """For each series, the one of VOLATILITIES that best explains the tails of its forecasts."""
    least, low, median, high, greatest = knots[:, LEVELS.searchsorted(_COMPARED)].T
    with np.errstate(all="ignore"):
        weights = (
            np.log((median - least) / (median - low) * (greatest - median) / (high - median)) / 2
        )
    # Quantiles that tie, as those of rare sales do, have no tails to explain.
    weights = np.nan_to_num(weights, nan=0, posinf=0)
    means = np.bincount(series, weights) / np.bincount(series)
    ends = np.array([np.interp(_COMPARED[3:], _levels(each), _SCORES) for each in VOLATILITIES])
    return VOLATILITIES[
        np.abs(means[:, np.newaxis] - np.log(ends[:, 1] / ends[:, 0])).argmin(axis=1)
    ]


def with_volatility(levels: Floats, moods: Floats, volatilities: Floats) -> Floats:
    """Change uniform draws into others that are uniform too, with a row for each forecast.

    Args:
        moods: further uniform draws, which all the rows of a series share. The farther one is from
            the middle, the wilder its path. So series that go together are wild together.
    """
    for volatility in np.unique(volatilities[volatilities > 0]).tolist():
        rows = volatilities == volatility
        places = (np.abs(2 * moods[rows] - 1) * len(_NORMAL)).astype(np.int64)
        factors = np.exp(volatility * _NORMAL).take(places, mode="clip")
        levels[rows] = np.interp(ndtri(levels[rows]) * factors, _SCORES, _levels(volatility))
    return levels


@cache
def _levels(volatility: float) -> Floats:
    """The share of the multiplied scores that lies below each of _SCORES."""
    return ndtr(_SCORES[:, np.newaxis] / np.exp(volatility * _NORMAL)).mean(axis=1)
