"""Where a time lies in its day, its week and its year."""

import numpy as np

from streamcp._numerics.arrays import Floats
from streamcp.data.times import DAY, FIRST_MONDAY, WEEK, YEAR

PHASES = ("time of day", "day of the week", "day of the year")
FOURIER_TERMS = (PHASES[0],) * 4 + (PHASES[1],) * 2


def phases(times: Floats) -> Floats:
    """Each of PHASES from 0 to 1, for trees to cut."""
    weekday = (times - FIRST_MONDAY) % WEEK // DAY
    return np.column_stack([times % DAY / DAY, weekday / 7, times % YEAR / YEAR])


def fourier_terms(phases: Floats) -> Floats:
    """The sines and cosines that are named in FOURIER_TERMS, for a linear fit."""
    angles = phases[:, [0, 0, 1]] * (2 * np.pi * np.array([1, 2, 1]))
    terms = np.empty((len(phases), 6))
    terms[:, 0::2] = np.sin(angles)
    terms[:, 1::2] = np.cos(angles)
    return terms
