"""The course of a seasonal series: a line through the means of its cycles.

A cycle's mean has nothing of the season in it. So this slope is right even where a long season is
far steeper than the trend, and where the season is not yet known well enough to be taken out.
"""

import numpy as np

from streamcp._numerics.arrays import Floats
from streamcp._numerics.compiling import inlined
from streamcp.forecasting.experts.network.filters import layout as at
from streamcp.forecasting.experts.network.filters.levels import slope_of, update_line

MEMORY_CYCLES, MEMORY_STEPS = 3, 60  # The line's memory is their sum.
LAG = 1 / at.TRACK_GAINS[1] - 1  # The steps by which a track's middle level trails a trend.


@inlined
def update_course(j: int, now: int, season: float, phases: np.ndarray, trends: np.ndarray) -> None:
    length = int(season + 0.5)
    if now >= length - 1:
        gain = 1 / (MEMORY_CYCLES * season + MEMORY_STEPS)
        update_line(trends[at.N_TRENDS + j], now - (length - 1) / 2, phases[j, now].mean, gain)


@inlined
def level_ahead(j: int, k: int, ahead: float, trends: np.ndarray, track_levels: Floats) -> float:
    """The recent level of a season's track `k`, carried on by the slope of its course."""
    return track_levels[k * at.N_TRACK_LEVELS + 1] + slope_of(trends[at.N_TRENDS + j]) * (
        ahead + LAG
    )


@inlined
def propose_course(
    j: int,
    target: int,
    ahead: float,
    trends: np.ndarray,
    tracks: np.ndarray,
    track_levels: Floats,
    candidates: Floats,
) -> None:
    """Write the line, and a recent level with its slope, each with the season added and multiplied.

    The tracks must already aim at the target.
    """
    course = trends[at.N_TRENDS + j]
    line = course.level + slope_of(course) * (target - course.time)
    for way in range(2):
        k = 2 + j * at.TRACKS_A_SEASON + 2 * way  # The tracks whose profile has the long memory.
        recent = level_ahead(j, k, ahead, trends, track_levels)
        place = at.FIRST_COURSE + j * at.FROM_COURSES + 2 * way
        candidates[place] = line * tracks[k].factor + tracks[k].shift
        candidates[place + 1] = recent * tracks[k].factor + tracks[k].shift
