"""Turns another's forecast, be it a point or a few quantiles, into a calibrated distribution.

The forecast is first drawn as a curve: a rising line from normal scores to labels, through its
quantiles, whose first and last pieces go on for ever. A label then has a score on that curve.
"""

from collections.abc import Iterable
from statistics import NormalDist
from typing import Self

import numpy as np

from streamcp._fields import Fields, Written
from streamcp._numerics.arrays import Floats
from streamcp.conformal import Calibration
from streamcp.uncertainty.distributions import LEVELS, N_LEVELS

N_SCORES, MIN_SCORES = 500, 20


def normal_scores(levels: Iterable[float]) -> Floats:
    return np.array([NormalDist().inv_cdf(level) for level in levels])


COMMON_SCORES = normal_scores(LEVELS.tolist())


def at_common_levels(levels: Iterable[float], quantiles: Floats) -> Floats:
    """Rows of quantiles at some levels, as rows at LEVELS. Quantiles that cross are sorted."""
    scores = normal_scores(sorted(levels))
    if len(scores) == 1:
        return np.repeat(quantiles, N_LEVELS, axis=1)
    return _along(COMMON_SCORES, scores, np.sort(quantiles))


def as_curves(quantiles: Floats, scores: Floats, scales: Floats) -> Floats:
    """Make each row of quantiles rise strictly. A point forecast gets its scale as its slope."""
    scales = np.fmax(scales, 1e-9 * np.abs(quantiles).max(axis=1))
    slopes = np.where(quantiles[:, 0] == quantiles[:, -1], scales, 0.01 * scales)
    return quantiles + slopes[:, np.newaxis] * scores


class Recalibration:
    """Keeps where the latest labels fell on the forecast's curve, and expects the same again.

    A curve is a row of labels, one for each of the given normal scores.
    """

    def __init__(self) -> None:
        self._scores = Calibration(capacity=N_SCORES)

    def quantiles(self, curves: Floats, scores: Floats = COMMON_SCORES) -> Floats:
        """At LEVELS."""
        m = len(self._scores)
        if m < MIN_SCORES:
            return _along(COMMON_SCORES, scores, curves)
        expected = np.interp(LEVELS * (m + 1) - 1, np.arange(m), self._scores.scores)
        return _along(expected, scores, curves)

    def update(self, curves: Floats, labels: Floats, scores: Floats = COMMON_SCORES) -> None:
        rows = np.arange(len(curves))
        k = (curves[:, 1:-1] < labels[:, np.newaxis]).sum(axis=1)
        start = curves[rows, k]
        stop = curves[rows, k + 1]
        with np.errstate(all="ignore"):
            found = scores[k] + (labels - start) / (stop - start) * (scores[k + 1] - scores[k])
        for score in found[np.isfinite(found)].tolist():
            self._scores.add(score)

    def to_fields(self) -> Written:
        return {"scores": self._scores}

    @classmethod
    def from_fields(cls, fields: Fields) -> Self:
        recalibration = cls()
        recalibration._scores = fields.get("scores", Calibration)
        return recalibration


def _along(wanted: Floats, scores: Floats, curves: Floats) -> Floats:
    """The labels that each curve has at the wanted scores."""
    k = scores[1:-1].searchsorted(wanted)
    with np.errstate(all="ignore"):
        shares = (wanted - scores[k]) / (scores[k + 1] - scores[k])
        return curves[:, k] + shares * (curves[:, k + 1] - curves[:, k])
