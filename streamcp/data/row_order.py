"""What a column of dates shows of the order of rows that are given without a time."""

import numpy as np

from streamcp._numerics.arrays import Floats

MIN_FALLS = 5
FALLS_TO_A_RISE = 4


def is_newest_first(instants: Floats) -> bool:
    """Whether nearly every change is a fall, which dates in no order, as of birth, do not show.

    >>> is_newest_first(np.arange(9.0)[::-1]), is_newest_first(np.arange(20.0) % 2)
    (True, False)
    """
    changes = np.diff(instants[~np.isnan(instants)])
    return bool((changes < 0).sum() >= max(MIN_FALLS, FALLS_TO_A_RISE * (changes > 0).sum()))
