"""The parts of forecasts and of their totals, which add up to what was issued."""

from collections.abc import Hashable

from streamcp._numerics.arrays import Floats
from streamcp.forecasting.panel.reasons.workings import ADJUSTMENT, LEVEL
from streamcp.forecasting.panel.totals.ahead import Ahead
from streamcp.forecasting.panel.totals.basis import Basis


def parts_of(ahead: Ahead, basis: Basis, *, are_of_means: bool = False) -> dict[Hashable, Floats]:
    """The level first, and any adjustment last.

    The level of a total also has the distance from its mean to its median, since only means add up.
    """
    forecasts = ahead.predictions.mean if are_of_means else ahead.predictions.quantile(0.5)
    parts = basis.parts(are_of_means=are_of_means)
    if ahead.unadjusted is not None:
        unadjusted = basis.unadjusted_means() if are_of_means else ahead.unadjusted
        parts[ADJUSTMENT] = forecasts - unadjusted
    return {LEVEL: forecasts - sum(parts.values())} | parts
