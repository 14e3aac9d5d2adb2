"""Features that are known only with the label, as they bear on a later time.

Such a feature may lead the label, as visits lead sales. Only observations up to the origin take
part, and each value is measured against the feature's recent mean in its series.
"""

import numpy as np

from streamcp._numerics.arrays import Floats, Integers
from streamcp.forecasting.panel.histories import Histories
from streamcp.forecasting.panel.summaries import N_LEADING

N_LAGS, N_RECENT, WINDOW = 14, 4, 64
N_LEADS = N_LAGS + 2


def leads(
    histories: Histories,
    places: list[int | None],
    codes: Integers,
    origins: Floats,
    horizons: Floats,
) -> Floats:
    """N_LEADS columns for each feature. Its place is among those that an observation keeps."""
    found = np.full((len(codes), len(places), N_LEADS), np.nan)
    for k, place in enumerate(places):
        if place is not None and N_LEADING + place < histories.table.shape[1]:
            stops = histories.stops(codes, np.nextafter(origins, np.inf))
            values = histories.table[:, N_LEADING + place]
            found[:, k] = _leads_of(values, histories.starts(codes), stops, horizons)
    return found.reshape(len(codes), len(places) * N_LEADS)


def _leads_of(values: Floats, starts: Integers, stops: Integers, horizons: Floats) -> Floats:
    """The last value, the mean of the last few, and those from 1 to N_LAGS steps before the time.

    A value that lies past the origin is NaN. `values` is the feature's column of the histories.
    """
    places = stops[:, np.newaxis] - 1 - np.arange(WINDOW)
    window = np.where(places >= starts[:, np.newaxis], values[places.clip(0)], np.nan)
    with np.errstate(all="ignore"):
        window = (window - _mean(window)) / (_mean(np.abs(window)) + 1e-100)
        ages = np.arange(1, N_LAGS + 1) - np.round(horizons)[:, np.newaxis]
        lags = np.take_along_axis(window, np.where(ages >= 0, ages, 0).astype(int) % WINDOW, axis=1)
        recent = _mean(window[:, :N_RECENT])
    return np.column_stack([window[:, 0], recent, np.where(ages >= 0, lags, np.nan)])


def _mean(window: Floats) -> Floats:
    return np.nansum(window, 1, keepdims=True) / (window == window).sum(1, keepdims=True)
