"""The calibration curve: what came, against what was forecast."""

from typing import NamedTuple

import numpy as np

from streamcp.audit.tallies import filled, joined

N_POINTS = 16


class CalibrationPoint(NamedTuple):
    """Rounds with similar forecasts.

    Attributes:
        forecast: their mean forecast.
        promised, observed: that, and their mean label. For a quantile, its level and the share of
            labels below it, with ties counted on whichever side brings the two closest.
    """

    n_rounds: int
    forecast: float
    promised: float
    observed: float


def calibration_curve(bins: np.ndarray, quantile: float | None) -> tuple[CalibrationPoint, ...]:
    """Points of about equally many rounds, and fewer of them while the rounds are few."""
    bins = filled(bins)
    total = bins["n"].sum()
    n_points = min(np.ceil(np.sqrt(total) / 3), N_POINTS)
    groups = (bins["n"].cumsum() - bins["n"] / 2) * n_points // max(total, 1)
    return tuple(_point(joined(bins[groups == group]), quantile) for group in np.unique(groups))


def shortfall(point: CalibrationPoint, quantile: float | None) -> float:
    """How much too low the point's forecasts were: in the label's units, or as a share of labels.

    A mean is too low if the labels exceed it, and a quantile if too few labels fall below it.
    """
    excess = point.observed - point.promised
    return excess if quantile is None else -excess


def _point(rounds: np.void, quantile: float | None) -> CalibrationPoint:
    forecast, paid, owed = (
        float(rounds[name] / rounds["n"]) for name in ("forecast", "paid", "owed")
    )
    if quantile is None:
        return CalibrationPoint(int(rounds["n"]), forecast, forecast, paid)
    observed = min(max(quantile, 1 - owed), 1 - paid)
    return CalibrationPoint(int(rounds["n"]), forecast, quantile, observed)
