"""How an effect moves a label: it is added, or it multiplies the label plus an offset."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from streamcp._numerics.arrays import Floats
from streamcp.uncertainty.knots import MEDIAN
from streamcp.uncertainty.recalibration import COMMON_SCORES


@dataclass(frozen=True)
class Shifts:
    """An effect for each row. The methods take arrays whose first axis is those rows.

    Attributes:
        offsets: NaN where the effect is added. Elsewhere it is the logarithm of a factor.
    """

    effects: Floats
    offsets: Floats

    def __getitem__(self, which: Any) -> "Shifts":
        return Shifts(self.effects[which], self.offsets[which])

    def applied(self, values: Floats) -> Floats:
        return _moved(values, self.effects, self.offsets)

    def scaled(self, differences: Floats) -> Floats:
        """What becomes of a difference between two values of each row, when they are moved."""
        return differences * np.exp(np.where(np.isnan(self.offsets), 0, self.effects))

    def removed(self, labels: Floats) -> Floats:
        return _moved(labels, -self.effects, self.offsets)


@dataclass(frozen=True)
class Foreseen:
    """The effects on rows to forecast.

    Attributes:
        holidays: the part of the shifts that is the holidays'.
        doubts: the deviation of what each row's missing features, or a holiday, could do besides.
    """

    shifts: Shifts
    holidays: Shifts
    doubts: Floats

    def __getitem__(self, which: Any) -> "Foreseen":
        return Foreseen(self.shifts[which], self.holidays[which], self.doubts[which])

    def applied(self, quantiles: Floats) -> Floats:
        """To a row of quantiles at LEVELS for each, which a doubt also widens."""
        quantiles = self.shifts.applied(quantiles)
        if len(unsure := np.flatnonzero(self.doubts)):
            medians = quantiles[unsure, MEDIAN, np.newaxis]
            sizes = np.nan_to_num(medians + self.shifts.offsets[unsure, np.newaxis], nan=1.0)
            added = sizes * self.doubts[unsure, np.newaxis] * COMMON_SCORES
            distances = np.hypot(quantiles[unsure] - medians, added)
            quantiles[unsure] = medians + np.sign(COMMON_SCORES) * distances
        return quantiles


def _moved(values: Floats, effects: Floats, offsets: Floats) -> Floats:
    """An effect of 0 leaves a value exact."""
    if not effects.any():
        return values
    is_added = np.isnan(offsets)
    rates = np.expm1(np.where(is_added, 0, effects))
    constants = np.where(is_added, effects, offsets * rates)
    return (values.T + (values.T * rates + constants)).T
