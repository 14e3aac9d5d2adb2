"""Where a moment lies in its day, its week and its year."""

import numpy as np

from streamcp._numerics.arrays import Floats
from streamcp.data.times import DAY, FIRST_MONDAY, WEEK, YEAR

PHASES = ("time of day", "day of the week", "day of the year")
WAVES = (PHASES[0],) * 4 + (PHASES[1],) * 2 + (PHASES[2],) * 2


def phases(moments: Floats) -> Floats:
    """Each of PHASES from 0 to 1, for trees to cut."""
    weekday = (moments - FIRST_MONDAY) % WEEK // DAY
    return np.column_stack([moments % DAY / DAY, weekday / 7, moments % YEAR / YEAR])


def waves(phases: Floats) -> Floats:
    """The sines and cosines that are named in WAVES, for a linear fit."""
    angles = 2 * np.pi * phases[:, [0, 0, 1, 2]] * [1, 2, 1, 1]
    return np.stack([np.sin(angles), np.cos(angles)], axis=-1).reshape(len(phases), -1)
