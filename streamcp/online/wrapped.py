"""Talking to the regressor inside a conformal one. Only our own know of ids and open rounds."""

import math
from collections.abc import Hashable
from typing import Any

from streamcp.data import Bounds
from streamcp.data.cells import Row
from streamcp.online.regressor import BoundedRegressor, Keywords


def ask(regressor: Any, x: Row, id: Hashable, bounds: Bounds, kwargs: Keywords) -> float:
    """Its forecast for a row whose label it will be taught."""
    return _usable(regressor.predict_one(x, **_with_id(regressor, id, kwargs)), bounds)


def peek(regressor: Any, x: Row, bounds: Bounds, kwargs: Keywords) -> float:
    """Its forecast, with no round opened."""
    if isinstance(regressor, BoundedRegressor):
        return _usable(regressor._forecast(x), bounds)
    return _usable(regressor.predict_one(x, **kwargs), bounds)


def teach(regressor: Any, x: Row, label: float, id: Hashable, kwargs: Keywords) -> None:
    regressor.learn_one(x, label, **_with_id(regressor, id, kwargs))


def _usable(prediction: Any, bounds: Bounds) -> float:
    """The prediction cut to the bounds, or their middle if it is None or NaN."""
    if prediction is None or math.isnan(prediction):
        return bounds.from_unit(0.0)
    return bounds.clip(float(prediction))


def _with_id(regressor: Any, id: Hashable, kwargs: Keywords) -> Keywords:
    return kwargs | {"id": id} if isinstance(regressor, BoundedRegressor) else kwargs
