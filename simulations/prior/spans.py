"""Which origins and targets of a synthetic series become examples.

Whether an origin is taken depends only on the labels up to it. Otherwise the network would learn
the odds of the sample, and not those of the simulator.
"""

import numpy as np

from streamcp._numerics.arrays import Integers
from streamcp.forecasting.experts.network.filters.walk import Series

JUMP = 6  # A change is a jump if it is so many times the mean of the changes before it.
MIN_CHANGES = 4


def spans(
    random: np.random.Generator, series: Series, horizon: int, is_sudden: bool
) -> tuple[Integers, Integers]:
    """The origins in order, and their targets. All those of a sudden series follow its jumps."""
    n = len(series.values)
    n_wanted = 8 + int(n**0.5 + n / 200)
    horizon = min(horizon, n // 2)
    if is_sudden:
        pairs = _after_jumps(random, series, horizon, 8)
    else:
        rare = _after_jumps(random, series, horizon, n_wanted / 14)
        pairs = np.hstack([_anywhere(random, n, horizon, n_wanted), rare])
    origins, targets = pairs[:, pairs[1] < n]
    is_known = ~np.isnan(series.values[origins] + series.values[targets])
    order = np.flatnonzero(is_known)[origins[is_known].argsort()]
    return origins[order], targets[order]


def _anywhere(random: np.random.Generator, n: int, horizon: int, n_wanted: int) -> Integers:
    """More origins are late, though a few lie at the very start, and more targets are near."""
    horizons = 1 + (horizon * random.random(n_wanted) ** 2).astype(int)
    origins = ((n - horizons) * random.random(n_wanted) ** 0.6).astype(int)
    n_young = random.binomial(n_wanted, 0.5 / n_wanted)
    if n_young and n > 12:
        origins[-n_young:] = 6 * random.random(n_young) ** 1.5
    return np.array([origins, origins + horizons])


def _after_jumps(
    random: np.random.Generator, series: Series, horizon: int, n_first: float
) -> Integers:
    """Origins just after a jump, and targets a season after one, since those are rare and hard.

    The first jump gets about `n_first` of them, the second half as many, and so on.
    """
    changes = np.nan_to_num(np.abs(np.diff(series.values)))
    usual = changes.cumsum() / np.arange(1, len(series.values))
    is_jump = changes[MIN_CHANGES:] > JUMP * usual[MIN_CHANGES - 1 : -1]
    jumps = MIN_CHANGES + 1 + np.flatnonzero(is_jump)
    jumps = jumps.repeat(random.poisson(n_first / np.arange(1, len(jumps) + 1)))
    horizons = 1 + (horizon * random.random(len(jumps)) ** 3).astype(int)
    origins = jumps + (8 * random.random(len(jumps)) ** 2.5).astype(int)
    if seasons := [round(season) for season in series.seasons if season]:
        anywhere = random.integers(1, horizon + 1, len(jumps))
        beyond = (4 * random.random(len(jumps)) ** 2).astype(int)
        later = jumps + random.choice(seasons) + beyond - anywhere
        is_later = (random.random(len(jumps)) < 0.4) & (later >= jumps)
        origins = np.where(is_later, later, origins)
        horizons = np.where(is_later, anywhere, horizons)
    return np.array([origins, origins + horizons])
