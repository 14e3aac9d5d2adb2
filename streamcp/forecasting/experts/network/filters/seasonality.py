"""How much of a target's value is due to the seasons. It serves explanations, and no forecast.

The filters blend their tracks by the error one step ahead, at which a quick level does as well as
a long season. So here each season counts as far as the series' changes have repeated with it.
"""

import math

import numpy as np

from streamcp._numerics.arrays import Floats
from streamcp._numerics.compiling import inlined
from streamcp.forecasting.experts.network.filters.layout import N_TRACK_LEVELS, TRACKS_A_SEASON

BLOCKS_A_CYCLE, MOST_PAIRS = 12, 60
DOUBTFUL, SURE = 2.5, 3.5  # In standard errors of a correlation, by Fisher's transformation.


@inlined
def weigh_seasons(
    origin: int, n_seasons: int, lengths: Floats, steps: np.ndarray, beliefs: Floats
) -> None:
    """Write how far each season is believed, from 0 to 1.

    The changes from one block of steps to the next are compared with those a cycle before. A block
    has whole cycles of the shorter season, and a steady trend is in no change's deviation.
    """
    for j in range(n_seasons):
        length = int(lengths[j] + 0.5)
        shorter = int(lengths[j - 1] + 0.5) if j else 1
        block = shorter * max(int(length / BLOCKS_A_CYCLE / shorter + 0.5), 1)
        n = later = earlier = later_squares = earlier_squares = products = 0.0
        for k in range(min((origin - length) // block - 1, MOST_PAIRS)):
            change = _change(origin - k * block, block, steps)
            before = _change(origin - k * block - length, block, steps)
            if not math.isnan(change + before):
                n += 1
                later += change
                earlier += before
                later_squares += change * change
                earlier_squares += before * before
                products += change * before
        sizes = math.sqrt(max(n * later_squares - later * later, 0.0))
        sizes *= math.sqrt(max(n * earlier_squares - earlier * earlier, 0.0))
        correlation = (n * products - later * earlier) / sizes if sizes > 0 else 0.0
        evidence = math.atanh(min(max(correlation, 0.0), 0.9999)) * math.sqrt(max(n - 3, 0.0))
        beliefs[j] = min(max((evidence - DOUBTFUL) / (SURE - DOUBTFUL), 0.0), 1.0)


@inlined
def seasonal_part(n_seasons: int, beliefs: Floats, levels: Floats, tracks: np.ndarray) -> float:
    """What the believed seasons add to the level, for the target at which the tracks are aimed.

    A season's tracks include the shorter seasons, and are blended as in `blend_tracks`.
    """
    part = shorter = 0.0
    for j in range(n_seasons):
        first = 1 + j * TRACKS_A_SEASON
        least = math.inf
        for k in range(first, first + TRACKS_A_SEASON):
            least = min(least, tracks[k].weight)
        total = added = 0.0
        for k in range(first, first + TRACKS_A_SEASON):
            track = tracks[k]
            weight = (least / track.weight) ** 8
            total += weight
            added += weight * (levels[k * N_TRACK_LEVELS + 1] * (track.factor - 1) + track.shift)
        part += beliefs[j] * (added / total - shorter)
        shorter = added / total
    return part


@inlined
def _change(step: int, block: int, steps: np.ndarray) -> float:
    """The mean label of the block that ends at this step, less that of the block before."""
    last = steps[step]
    middle = steps[step - block]
    first = steps[step - 2 * block]
    if last.count == middle.count or middle.count == first.count:
        return math.nan
    later = (last.total - middle.total) / (last.count - middle.count)
    return later - (middle.total - first.total) / (middle.count - first.count)
