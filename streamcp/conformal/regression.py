"""The survey's inductive regression: absolute residuals around any model's forecasts."""

import math
from collections.abc import Iterable

import numpy as np
from numpy.typing import ArrayLike

from streamcp._numerics.arrays import finite
from streamcp.conformal.calibration import Calibration
from streamcp.conformal.hypotheses import Hypotheses, distinct_labels
from streamcp.conformal.sets import around
from streamcp.data import Bounds


class ResidualConformal:
    """Ranks |y - ŷ| among the residuals of the calibration examples, in the labels' own units.

    If those examples and a test example are exchangeable, and the model learned from none of them,
    the interval at a level holds the test label with at least that probability.

    >>> marks = ResidualConformal([10] * 9, [7, 8, 9, 9, 10, 11, 11, 12, 12], bounds=(0, 20))
    >>> marks.interval(19, 0.9)
    (16.0, 20.0)

    Args:
        forecasts: the model's forecasts for the calibration examples.
        labels: their labels.
        bounds: the range of the label, to which intervals are cut.
    """

    def __init__(
        self,
        forecasts: ArrayLike,
        labels: ArrayLike,
        *,
        bounds: Bounds | tuple[float, float] | None = None,
    ) -> None:
        self.bounds = None if bounds is None else Bounds(*bounds)
        forecasts = finite(forecasts, "forecasts").ravel()
        labels = finite(labels, "labels").ravel()
        if len(forecasts) != len(labels):
            raise ValueError(f"there are {len(forecasts)} forecasts but {len(labels)} labels")
        if self.bounds and len(labels):
            self.bounds.check(labels.min())
            self.bounds.check(labels.max())
        self.calibration = Calibration(np.abs(labels - forecasts))

    def interval(self, forecast: float, confidence_level: float = 0.9) -> tuple[float, float]:
        """The forecast ± the threshold; the whole range while the scores are too few."""
        low, high = self.bounds or (-math.inf, math.inf)
        radius = self.calibration.threshold(confidence_level)
        return around(finite(forecast, "forecasts").item(), radius, low, high)

    def hypotheses(self, forecast: float, labels: Iterable[float]) -> Hypotheses[float]:
        """The p-value of each of these labels, given the model's forecast."""
        candidates = distinct_labels(labels)
        residuals = np.abs(finite(candidates, "labels") - finite(forecast, "forecasts").item())
        return Hypotheses(dict(zip(candidates, residuals, strict=True)), self.calibration)
