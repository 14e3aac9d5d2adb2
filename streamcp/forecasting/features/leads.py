"""Features that are known only with the label, as they bear on a later time.

Such a feature may lead the label, as visits lead sales. Only observations up to the origin take
part, and each value is measured from the feature's recent mean, in its recent deviations.
"""

import numpy as np

from streamcp._numerics.arrays import Floats, Integers

N_LAGS, N_RECENT, WINDOW = 14, 4, 64
N_LEADS = N_LAGS + 2


def leads_of(values: Floats, starts: Integers, stops: Integers, horizons: Floats) -> Floats:
    """The last value, the mean of the last few, and those from 1 to N_LAGS steps before the time.

    A value that lies past the origin is NaN. `values` is the feature's column of some rows,
    in which each past lies between a start and a stop.
    """
    places = stops[:, np.newaxis] - 1 - np.arange(WINDOW)
    window = np.where(places >= starts[:, np.newaxis], values[places.clip(0)], np.nan)
    with np.errstate(all="ignore"):
        window -= _mean(window)
        window /= 1.25 * _mean(np.abs(window)) + 1e-100
        ages = np.arange(1, N_LAGS + 1) - np.round(horizons)[:, np.newaxis]
        lags = np.take_along_axis(window, np.where(ages >= 0, ages, 0).astype(int) % WINDOW, axis=1)
        recent = _mean(window[:, :N_RECENT])
    return np.column_stack([window[:, 0], recent, np.where(ages >= 0, lags, np.nan)])


def _mean(window: Floats) -> Floats:
    return np.nansum(window, 1, keepdims=True) / (window == window).sum(1, keepdims=True)
