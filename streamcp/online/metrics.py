"""River metrics of intervals, sets and distributions. They weigh, revert, roll and add."""

import math
from abc import abstractmethod
from collections.abc import Collection, Iterator, Sequence, Set
from typing import Any

import numpy as np
from river import base, compose, stats, utils
from river.conf import Interval
from river.metrics.base import Metric, Metrics

from streamcp._numerics.arrays import Floats
from streamcp.conformal.calibration import exact_level
from streamcp.data.bounds import as_typed
from streamcp.online.point_forecast import PointForecast
from streamcp.online.regressor import RoundRegressor
from streamcp.uncertainty.prediction import as_levels
from streamcp.uncertainty.tails import tail_miss_rate


class IntervalMetric(Metric):
    """The running mean of something that a label and its interval give.

    The first intervals of a label without bounds are infinite, and so is the mean from then on. Of
    two such metrics, the better is the one with fewer infinite values, and then by the rest.
    """

    _fmt = ",.6f"
    requires_labels = True  # river asks this of any metric that it is to use on a classifier.

    def __init__(self) -> None:
        self._mean = stats.Mean()
        self._n_infinite = 0

    def update(self, y_true: Any, y_pred: Any, w: float = 1.0) -> None:
        value = self._checked_value(y_true, y_pred)
        if value == math.inf:
            self._n_infinite += bool(w)
        else:
            self._mean.update(value, float(w))

    def revert(self, y_true: Any, y_pred: Any, w: float = 1.0) -> None:
        value = self._checked_value(y_true, y_pred)
        if value == math.inf:
            self._n_infinite -= bool(w)
        else:
            self._mean.revert(value, float(w))

    def get(self) -> float:
        return math.inf if self._n_infinite else self._mean.get()

    @property
    def bigger_is_better(self) -> bool:
        return False

    def is_better_than(self, other: Any) -> bool:
        if self._n_infinite and isinstance(other, IntervalMetric):
            return (self._n_infinite, self._mean.get()) < (other._n_infinite, other._mean.get())
        return super().is_better_than(other)

    def works_with(self, model: Any) -> bool:
        return isinstance(base.unwrap_estimator(model), base.Regressor)

    def __add__(self, other: Any) -> Metrics:
        return _sum(self, other)

    def __radd__(self, other: Any) -> Metrics:
        return _sum(other, self)  # River's rolling wrappers have no `+` of their own.

    def _checked_value(self, label: Any, interval: Any) -> float:
        if not _is_interval(interval):
            raise TypeError(
                f"{type(self).__name__} needs an interval, not {interval!r}: "
                "use progressive_interval_score, or predict with with_interval=True"
            )
        ends = Interval(as_typed(interval.lower), as_typed(interval.upper))
        return self._value(as_typed(label), ends)

    @abstractmethod
    def _value(self, label: Any, interval: Any) -> float: ...


class Coverage(IntervalMetric):
    """The share of labels in their intervals, or in their sets of classes. An end is inside."""

    _fmt = ".2%"

    @property
    def bigger_is_better(self) -> bool:
        return True

    def works_with(self, model: Any) -> bool:
        return super().works_with(model) or _gives_sets(model)

    def _checked_value(self, label: Any, prediction: Any) -> float:
        if _is_set(prediction):
            return self._value(label, prediction)
        return super()._checked_value(label, prediction)

    def _value(self, label: Any, interval: Any) -> float:
        return float(label in interval)


class SetSize(IntervalMetric):
    """The mean number of classes in the sets.

    >>> size = SetSize()
    >>> size.update("cat", ("cat", "lynx"))
    >>> size.get()
    2.0
    """

    def works_with(self, model: Any) -> bool:
        return _gives_sets(model)

    def _checked_value(self, label: Any, classes: Any) -> float:
        if not _is_set(classes):
            raise TypeError(
                f"SetSize needs a set of classes, not {classes!r:.60}: "
                "use progressive_interval_score, or prediction_set"
            )
        return self._value(label, classes)

    def _value(self, label: Any, classes: Collection[Any]) -> float:
        return float(len(classes))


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

    @property
    def levels(self) -> Floats:
        return as_levels(self.quantiles).ravel()

    def works_with(self, model: Any) -> bool:
        """A model of ours whose point comes out as a plain float would pass for a quantile."""
        inner = outer = base.unwrap_estimator(model)
        while isinstance(inner, compose.TargetTransformRegressor):
            inner = base.unwrap_estimator(inner.regressor)
        gives_plain_points = inner is not outer or not hasattr(inner, "predict_distribution")
        if isinstance(inner, RoundRegressor) and gives_plain_points:
            return self.levels.tolist() == [0.5]
        return super().works_with(model)

    def _checked_value(self, label: float, prediction: Any) -> float:
        """The prediction is a `Prediction`, or its quantile at each level."""
        levels = self.levels
        if isinstance(prediction, PointForecast):
            if levels.tolist() != [0.5]:
                raise TypeError(
                    f"PinballLoss needs the quantiles at {levels.tolist()}, and predict_one gives "
                    "a point forecast: use progressive_interval_score, or predict_distribution"
                )
            prediction = float(prediction)
        elif _is_interval(prediction) and hasattr(prediction, "quantile"):
            prediction = prediction.quantile(levels)
        if _is_interval(prediction) or np.size(prediction) != len(levels):
            raise TypeError(
                f"PinballLoss needs a Prediction or {len(levels)} quantiles, "
                f"not {prediction!r:.60}: use predict_distribution, or progressive_interval_score"
            )
        return self._value(as_typed(label), np.asarray(prediction, np.float64).ravel())

    def _value(self, label: float, quantiles: Any) -> float:
        return np.mean((label - quantiles) * (self.levels - (label < quantiles))).item()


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


def _is_interval(prediction: Any) -> bool:
    return hasattr(prediction, "upper") and not isinstance(prediction, str | bytes)


def _is_set(prediction: Any) -> bool:
    return isinstance(prediction, tuple | list | Set) and not _is_interval(prediction)


def _gives_sets(model: Any) -> bool:
    last = base.unwrap_estimator(model)
    return isinstance(last, base.Classifier) and hasattr(last, "prediction_set")
