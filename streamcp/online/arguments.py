"""Checks of the arguments that several estimators share."""

from numbers import Integral
from typing import Any

from streamcp.data import Bounds

MAX_KEPT_SCORES = 10_000


def whole_number(value: Any, name: str, *, least: int = 0) -> int:
    if not isinstance(value, Integral) or int(value) < least:
        raise ValueError(f"{name} is a whole number from {least}, not {value!r}")
    return int(value)


def calibration_size(n_calibration: Any) -> tuple[int | None, int | None]:
    """How many rows calibrate and how many scores are kept, with None for all of them."""
    if n_calibration is None:
        return None, MAX_KEPT_SCORES
    return whole_number(n_calibration, "n_calibration"), None


def as_bounds(bounds: Any) -> Bounds:
    try:
        return Bounds(*bounds)
    except TypeError:
        raise ValueError(f"bounds are a pair such as (0, 20), not {bounds!r}") from None
