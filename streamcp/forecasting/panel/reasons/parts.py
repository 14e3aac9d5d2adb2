"""The parts of forecasts and of their totals, which add up to what was issued."""

from collections.abc import Hashable

from streamcp._numerics.arrays import Floats
from streamcp.forecasting.panel.reasons.workings import ADJUSTMENT, LEVEL
from streamcp.forecasting.panel.totals.ahead import Ahead
from streamcp.forecasting.panel.totals.basis import Basis


def parts_of(ahead: Ahead, basis: Basis) -> dict[Hashable, Floats]:
    """The level first, and any adjustment last.

    The level of a total also has the distance from its mean to its median, since only means add up.
    """
    forecasts = ahead.predictions.quantile(0.5)
    parts = basis.parts(are_of_means=False)
    if ahead.unadjusted is not None:
        parts[ADJUSTMENT] = forecasts - ahead.unadjusted
    return {LEVEL: forecasts - sum(parts.values())} | parts
