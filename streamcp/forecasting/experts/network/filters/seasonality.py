"""How much of a target's value is due to the seasons. It serves explanations, and no forecast.

The filters blend their tracks by the error one step ahead, at which a quick level does as well as
a long season. So here each season counts as far as the series' changes have repeated with it, and
it multiplies as far as they have grown with the series.
"""

import math

import numpy as np

from streamcp._numerics.arrays import Floats
from streamcp._numerics.compiling import inlined
from streamcp.forecasting.experts.network.filters.courses import level_ahead
from streamcp.forecasting.experts.network.filters.layout import TRACKS_A_SEASON

BLOCKS_A_CYCLE, MOST_PAIRS = 12, 60
DOUBTFUL, SURE = 2.5, 3.5  # In standard errors of a correlation, by Fisher's transformation.


@inlined
def weigh_seasons(
    origin: int, n_seasons: int, lengths: Floats, steps: np.ndarray, beliefs: Floats
) -> None:
    """Write two numbers from 0 to 1 for each season: how far it is real, and how far a factor.

    The changes from one block of steps to the next are compared with those a cycle before. A block
    has whole cycles of the shorter season, and a steady trend is in no change's deviation.
    """
    for j in range(n_seasons):
        length = int(lengths[j] + 0.5)
        shorter = int(lengths[j - 1] + 0.5) if j else 1
        block = shorter * max(int(length / BLOCKS_A_CYCLE / shorter + 0.5), 1)
        n = later = earlier = later_squares = earlier_squares = products = 0.0
        as_shift = as_factor = 1e-300  # The squared errors of each way to repeat a change.
        for k in range(min((origin - length) // block - 1, MOST_PAIRS)):
            height, change = _height_and_change(origin - k * block, block, steps)
            height_before, before = _height_and_change(origin - k * block - length, block, steps)
            if not math.isnan(change + before):
                n += 1
                later += change
                earlier += before
                later_squares += change * change
                earlier_squares += before * before
                products += change * before
                # Both changes are brought to the height between theirs, which keeps their noise.
                root = math.sqrt(height / height_before) if min(height, height_before) > 0 else 1.0
                as_shift += (change - before) ** 2
                as_factor += (change / root - before * root) ** 2
        sizes = math.sqrt(max(n * later_squares - later * later, 0.0))
        sizes *= math.sqrt(max(n * earlier_squares - earlier * earlier, 0.0))
        correlation = (n * products - later * earlier) / sizes if sizes > 0 else 0.0
        evidence = math.atanh(min(max(correlation, 0.0), 0.9999)) * math.sqrt(max(n - 3, 0.0))
        beliefs[2 * j] = min(max((evidence - DOUBTFUL) / (SURE - DOUBTFUL), 0.0), 1.0)
        beliefs[2 * j + 1] = (1 + math.tanh(n / 8 * (math.log(as_shift) - math.log(as_factor)))) / 2


@inlined
def write_seasons(
    n_seasons: int,
    ahead: float,
    beliefs: Floats,
    trends: np.ndarray,
    levels: Floats,
    tracks: np.ndarray,
    parts: Floats,
) -> None:
    """Write what the believed and the doubted seasons add at the target that the tracks aim at.

    A season's tracks include the shorter seasons. Its two that add and its two that multiply take
    part, but not the smooth one, in which a trend leaves a saw-tooth.
    """
    parts[0] = shorter = 0.0
    for j in range(n_seasons):
        added = 0.0
        for kind in range(4):
            k = 1 + j * TRACKS_A_SEASON + kind
            weight = (beliefs[2 * j + 1] if kind >= 2 else 1 - beliefs[2 * j + 1]) / 2
            level = level_ahead(j, k, ahead, trends, levels)
            added += weight * (level * (tracks[k].factor - 1) + tracks[k].shift)
        parts[0] += beliefs[2 * j] * (added - shorter)
        shorter = added
    parts[1] = shorter - parts[0]


@inlined
def _height_and_change(step: int, block: int, steps: np.ndarray) -> tuple[float, float]:
    """Of the mean labels of the two blocks that end at this step, the mean and the difference."""
    last = steps[step]
    middle = steps[step - block]
    first = steps[step - 2 * block]
    if last.count == middle.count or middle.count == first.count:
        return math.nan, math.nan
    later = (last.total - middle.total) / (last.count - middle.count)
    earlier = (middle.total - first.total) / (middle.count - first.count)
    return (later + earlier) / 2, later - earlier
