"""Asking a model for its interval, its quantiles or its set, through river's wrappers.

Most of those pass on only `predict_one`, and some of them no keyword.
"""

import math
from collections.abc import Callable
from typing import Any, NamedTuple

from river import compose, preprocessing
from river.conf import Interval
from river.model_selection.base import ModelSelector

from streamcp._numerics.arrays import Floats

Restore = Callable[[float], float]


class Innermost(NamedTuple):
    """The model that answers for a row, the row as it sees it, and the way back for its labels."""

    model: Any
    row: Any
    restores: list[Restore]

    def restored(self, label: float) -> float:
        for restore in reversed(self.restores):
            label = _applied(restore, label)
        return label

    @property
    def is_reversed(self) -> bool:
        """Whether greater labels of the model stand for lesser ones outside."""
        return bool(self.restores) and self.restored(1.0) > self.restored(2.0)


def predict_interval(model: Any, x: Any, **kwargs: Any) -> Interval:
    """`predict_one(x, with_interval=True)`, also through wrappers that cannot pass it on.

    Those are river's target transforms, `PredClipper` and the model selectors, in any nest with
    pipelines. A transform that keeps the order of labels, or reverses it, keeps the coverage.

    >>> import math
    >>> from river import compose
    >>> from streamcp.online import AdaptiveConformalRegressor
    >>> in_logs = AdaptiveConformalRegressor(bounds=(0, math.inf))
    >>> model = compose.TargetTransformRegressor(in_logs, math.log, math.exp)
    >>> predict_interval(model, {"rooms": 3})
    Interval(lower=1.0, upper=inf)
    """
    inner = innermost(model, x, kwargs)
    interval = inner.model.predict_one(inner.row, with_interval=True, **kwargs)
    if not inner.restores:
        return interval
    return Interval(*sorted([inner.restored(interval.lower), inner.restored(interval.upper)]))


def predict_set(model: Any, x: Any, **kwargs: Any) -> Any:
    inner = innermost(model, x, kwargs)
    if not hasattr(inner.model, "prediction_set"):
        raise TypeError(
            f"{type(inner.model).__name__} gives no sets of classes: "
            "wrap it as AdaptiveConformalClassifier(classifier)"
        )
    return inner.model.prediction_set(inner.row, **kwargs)


class RestoredDistribution(NamedTuple):
    """The interval of a row, and its quantiles at some levels, in the outermost model's units."""

    lower: float
    upper: float
    quantiles: dict[float, float]

    def quantile(self, levels: Floats) -> list[float]:
        return [self.quantiles[level] for level in levels.tolist()]


def predict_quantiles(model: Any, levels: Floats, x: Any, **kwargs: Any) -> RestoredDistribution:
    """They are restored at once, since a transform of the labels may go on learning."""
    inner = innermost(model, x, kwargs)
    if not hasattr(inner.model, "predict_distribution"):
        raise TypeError(
            f"PinballLoss needs quantiles, and {type(inner.model).__name__} has no "
            "predict_distribution: wrap a regressor as "
            "AdaptiveConformalRegressor(bounds, regressor=...)"
        )
    prediction = inner.model.predict_distribution(inner.row, **kwargs)
    quantiles = prediction.quantile(1 - levels if inner.is_reversed else levels).tolist()
    lower, upper = sorted([inner.restored(prediction.lower), inner.restored(prediction.upper)])
    restored = dict(zip(levels.tolist(), map(inner.restored, quantiles), strict=True))
    return RestoredDistribution(lower, upper, restored)


def innermost(model: Any, x: Any, keywords: dict[str, Any]) -> Innermost:
    restores: list[Restore] = []
    while True:
        if isinstance(model, compose.Pipeline):
            x = model.transform_one(x, **keywords)
            model = model[-1]
        elif isinstance(model, compose.TargetTransformRegressor):
            restores.append(model.inverse_func)
            model = model.regressor
        elif isinstance(model, preprocessing.PredClipper):
            restores.append(_clipping(model.y_min, model.y_max))
            model = model.regressor
        elif isinstance(model, ModelSelector):
            model = model.models[0] if model.best_model is None else model.best_model
        else:
            return Innermost(model, x, restores)


def _clipping(least: float, greatest: float) -> Restore:
    return lambda label: min(max(label, least), greatest)


def _applied(restore: Restore, label: float) -> float:
    """An end that is infinite, or becomes so, stays infinite where the function cannot say."""
    try:
        restored = float(restore(label))
    except OverflowError:
        return math.copysign(math.inf, restore(math.copysign(2, label)) - restore(0.0))
    return label if math.isnan(restored) and math.isinf(label) else restored
