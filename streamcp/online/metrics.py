"""River metrics of intervals and distributions. They weigh, revert, roll and add."""

from abc import abstractmethod
from collections.abc import Iterator, Sequence
from typing import Any

import numpy as np
from river import base, stats, utils
from river.conf import Interval
from river.metrics.base import Metric, Metrics

from streamcp.conformal.calibration import exact_level
from streamcp.data.bounds import as_typed
from streamcp.uncertainty.prediction import as_levels
from streamcp.uncertainty.tails import tail_miss_rate


class IntervalMetric(Metric):
    """The running mean of something that a label and its interval give."""

    _fmt = ",.6f"

    def __init__(self) -> None:
        self._mean = stats.Mean()

    def update(self, y_true: float, y_pred: Interval, w: float = 1.0) -> None:
        self._mean.update(self._checked_value(y_true, y_pred), float(w))

    def revert(self, y_true: float, y_pred: Interval, w: float = 1.0) -> None:
        self._mean.revert(self._checked_value(y_true, y_pred), float(w))

    def get(self) -> float:
        return self._mean.get()

    @property
    def bigger_is_better(self) -> bool:
        return False

    def works_with(self, model: Any) -> bool:
        return isinstance(base.unwrap_estimator(model), base.Regressor)

    def __add__(self, other: Any) -> Metrics:
        return _sum(self, other)

    def __radd__(self, other: Any) -> Metrics:
        return _sum(other, self)  # River's rolling wrappers have no `+` of their own.

    def _checked_value(self, label: float, interval: Interval) -> float:
        if not hasattr(interval, "upper"):
            raise TypeError(
                f"{type(self).__name__} needs an interval, not {interval!r}: "
                "use progressive_interval_score, or predict with with_interval=True"
            )
        ends = Interval(as_typed(interval.lower), as_typed(interval.upper))
        return self._value(as_typed(label), ends)

    @abstractmethod
    def _value(self, label: float, interval: Interval) -> float: ...


class Coverage(IntervalMetric):
    """The share of labels in their intervals. A label on an end is covered."""

    _fmt = ".2%"

    @property
    def bigger_is_better(self) -> bool:
        return True

    def _value(self, label: float, interval: Interval) -> float:
        return float(label in interval)


class Width(IntervalMetric):
    """The mean width of the intervals."""

    def _value(self, label: float, interval: Interval) -> float:
        return interval.width


class IntervalScore(IntervalMetric):
    """Winkler's score: the width, plus 2 / γ times the distance by which the label was missed.

    It is least, on average, for the true quantiles γ / 2 and 1 - γ / 2, so it cannot be improved
    by trading coverage for width.

    >>> score = IntervalScore(confidence_level=0.9)
    >>> score.update(15, Interval(10, 14))
    >>> score.get()
    24.0
    """

    def __init__(self, confidence_level: float = 0.9) -> None:
        super().__init__()
        exact_level(confidence_level)
        self.confidence_level = confidence_level

    def _value(self, label: float, interval: Interval) -> float:
        distance = max(interval.lower - label, 0.0) + max(label - interval.upper, 0.0)
        return interval.width + distance / tail_miss_rate(self.confidence_level)


class PinballLoss(IntervalMetric):
    """The mean of (y - q) (τ - 1{y < q}) over the quantiles q at the levels τ.

    It is least, on average, for the true quantiles. Over many even levels it is half the CRPS.

    >>> loss = PinballLoss([0.1, 0.9])
    >>> loss.update(15, [10, 14])
    >>> round(loss.get(), 6)
    0.7

    Args:
        quantiles: one level or several; by default 0.05, 0.15 and so on to 0.95.
    """

    def __init__(self, quantiles: float | Sequence[float] | None = None) -> None:
        super().__init__()
        self.quantiles = np.arange(1, 20, 2) / 20 if quantiles is None else quantiles
        as_levels(self.quantiles)

    def _checked_value(self, label: float, prediction: Any) -> float:
        """The prediction is a `Prediction`, or its quantile at each level."""
        levels = as_levels(self.quantiles).ravel()
        if hasattr(prediction, "quantile") and hasattr(prediction, "cdf"):
            prediction = prediction.quantile(levels)
        if hasattr(prediction, "upper") or np.size(prediction) != len(levels):
            raise TypeError(
                f"PinballLoss needs a Prediction or {len(levels)} quantiles, "
                f"not {prediction!r:.60}: use predict_distribution, or progressive_interval_score"
            )
        return self._value(as_typed(label), np.asarray(prediction, np.float64).ravel())

    def _value(self, label: float, quantiles: Any) -> float:
        levels = as_levels(self.quantiles).ravel()
        return np.mean((label - quantiles) * (levels - (label < quantiles))).item()


def plain_metrics(metric: Any) -> Iterator[Any]:
    """The metrics inside any nest of river's sums and rolling wrappers."""
    if isinstance(metric, Metrics):
        for term in metric:
            yield from plain_metrics(term)
    elif isinstance(metric, utils.Rolling | utils.TimeRolling):
        yield from plain_metrics(metric.obj)
    else:
        yield metric


def _sum(first: Any, second: Any) -> Metrics:
    total = Metrics([first, second])
    for metric in plain_metrics(total):
        if not isinstance(metric, IntervalMetric):
            raise ValueError(f"{type(metric).__name__} does not measure intervals")
    return total
