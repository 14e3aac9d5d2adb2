"""How far the network's outermost quantiles may reach.

The prior has seen calm series that then jump by any factor, so it gives those a vast tail. The
tail's levels are too rare for tuning to correct, yet they would make up most of the mean.
"""

import numpy as np

from streamcp._numerics.arrays import Floats, Integers
from streamcp.forecasting.panel.histories import Histories
from streamcp.forecasting.panel.summaries import LABEL
from streamcp.uncertainty.distributions import LEVELS

N_WIDTHS = 2.0
_LOW, _HIGH = LEVELS.searchsorted([0.05, 0.95])


def held_in_reach(
    quantiles: Floats, least_widths: Floats, histories: Histories, starts: Integers, stops: Integers
) -> Floats:
    """Past the central 90%, they go at most twice its width, plus the range that the labels had.

    Args:
        starts, stops: of each row's past in the histories' table, in the order of the stops.
    """
    low = quantiles[:, _LOW]
    high = quantiles[:, _HIGH]
    reach = N_WIDTHS * np.maximum(high - low, least_widths)
    (far,) = ((quantiles[:, 0] < low - reach) | (quantiles[:, -1] > high + reach)).nonzero()
    if not len(far):
        return quantiles
    ends, firsts, which = np.unique(stops[far], return_index=True, return_inverse=True)
    pasts = zip(starts[far[firsts]].tolist(), ends.tolist(), strict=True)
    reach[far] += np.array([np.ptp(histories.table[a:b, LABEL]) for a, b in pasts])[which]
    return quantiles.clip((low - reach)[:, np.newaxis], (high + reach)[:, np.newaxis])
