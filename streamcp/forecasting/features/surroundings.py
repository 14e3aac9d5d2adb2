"""A row among the others of its batch. A weather forecast that is an hour off shows there."""

import numpy as np

from streamcp._numerics.arrays import Floats, Integers

N_SURROUNDINGS = 6
NEAR, WIDE = 3, 12  # Rows each way.


def surroundings(X: Floats, series: Integers, moments: Floats) -> Floats:
    """For each row and column, with the rows sorted by series and then by time:

    the mean of the near rows of its series; its distance from the mean of a wider stretch; the
    steps to the rows before and after; its distance from the mean of all series; and that mean.
    """
    rows = np.arange(len(X))
    first, end = series.searchsorted(series), series.searchsorted(series, side="right")
    is_known = ~np.isnan(X)
    values = np.where(is_known, X, 0.0)
    _, moment = np.unique(moments, return_inverse=True)
    sums, counts = np.zeros((2, *X.shape))
    np.add.at(sums, moment, values)
    np.add.at(counts, moment, is_known)

    def centred_mean(reach: int) -> Floats:
        # Not by running sums, in which one wild cell would cost all later rows their precision.
        others = rows[:, None] + np.arange(-reach, reach + 1)
        is_inside = (others >= first[:, None]) & (others < end[:, None])
        others = others.clip(0, len(X) - 1)
        total, n = (
            np.einsum("ik,ikc->ic", is_inside * 1.0, part[others]) for part in (values, is_known)
        )
        return total / n

    with np.errstate(invalid="ignore"):
        everywhere = (sums / counts)[moment]
        parts = (
            centred_mean(NEAR),
            X - centred_mean(WIDE),
            X[np.maximum(rows - 1, first)] - X,
            X[np.minimum(rows + 1, end - 1)] - X,
            X - everywhere,
            np.where(counts[moment] > 1, everywhere, np.nan),
        )
    return np.stack(parts, axis=-1)
