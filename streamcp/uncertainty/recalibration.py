"""Turns another's forecast, be it a point or a few quantiles, into a calibrated distribution."""

from statistics import NormalDist
from typing import Self

import numpy as np

from streamcp._fields import Fields, Written
from streamcp._numerics.arrays import Floats
from streamcp.conformal import Calibration
from streamcp.uncertainty.distributions import LEVELS

N_SCORES, MIN_SCORES = 500, 20
_normal_quantile = NormalDist().inv_cdf
_NORMAL_SCORES = np.array([_normal_quantile(level) for level in LEVELS.tolist()])


def as_curve(levels: list[float], values: Floats, scale: float) -> Floats:
    """The forecast as a rising line from normal scores (first row) to labels (second row).

    A lone value gets the slope `scale`. Quantiles that cross are sorted.
    """
    if len(levels) == 1:
        return np.array([[-1.0, 1.0], [values[0] - scale, values[0] + scale]])
    scores = np.array([_normal_quantile(level) for level in sorted(levels)])
    return np.array([scores, np.sort(values) + 0.01 * scale * scores])


class Recalibration:
    """Keeps where the latest labels fell on the forecast's curve, and expects the same again."""

    def __init__(self) -> None:
        self._scores = Calibration(capacity=N_SCORES)

    def quantiles(self, curve: Floats) -> Floats:
        """At LEVELS."""
        m = len(self._scores)
        if m < MIN_SCORES:
            return _along(_NORMAL_SCORES, curve[0], curve[1])
        return _along(np.interp(LEVELS * (m + 1) - 1, np.arange(m), self._scores.scores), *curve)

    def update(self, curve: Floats, label: float) -> None:
        score = _along(np.array([label]), curve[1], curve[0]).item()
        if np.isfinite(score):
            self._scores.add(score)

    def to_fields(self) -> Written:
        return {"scores": self._scores}

    @classmethod
    def from_fields(cls, fields: Fields) -> Self:
        recalibration = cls()
        recalibration._scores = fields.get("scores", Calibration)
        return recalibration


def _along(at: Floats, xs: Floats, ys: Floats) -> Floats:
    """Through the points by straight lines, the first and last of which go on for ever."""
    k = xs.searchsorted(at).clip(1, len(xs) - 1)
    with np.errstate(all="ignore"):
        return ys[k - 1] + (at - xs[k - 1]) / (xs[k] - xs[k - 1]) * (ys[k] - ys[k - 1])
