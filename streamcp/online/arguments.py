"""Checks of the arguments that several estimators share."""

import math
from collections.abc import Hashable
from numbers import Integral
from typing import Any, TypeVar

from streamcp.data.bounds import LabelRange
from streamcp.data.holidays import Source, holiday_sources
from streamcp.data.roles import Roles
from streamcp.data.times import DAY, as_datetime

MAX_KEPT_SCORES = 10_000

Range = TypeVar("Range", bound=LabelRange)


def whole_number(value: Any, name: str, *, least: int = 0) -> int:
    if not isinstance(value, Integral) or int(value) < least:
        raise ValueError(f"{name} is a whole number from {least}, not {value!r}")
    return int(value)


def calibration_size(n_calibration: Any) -> tuple[int | None, int | None]:
    """How many rows calibrate and how many scores are kept, with None for all of them."""
    if n_calibration is None:
        return None, MAX_KEPT_SCORES
    return whole_number(n_calibration, "n_calibration"), None


def as_bounds(bounds: Any, kind: type[Range]) -> Range:
    try:
        return kind(*bounds)
    except TypeError:
        raise ValueError(f"bounds are a pair such as (0, 20), not {bounds!r}") from None


def one_feature(name: Any, role: str) -> Hashable:
    if not isinstance(name, Hashable):
        raise TypeError(f"{role} names one feature, not {name!r:.60}")
    return name


def series_roles(time: Hashable, series: Any) -> Roles:
    """`series` is one feature, or a list of several."""
    given = series if isinstance(series, list) else [series]
    names = list(dict.fromkeys(one_feature(name, "series") for name in given))
    if time is not None and time in names:
        raise ValueError(f"time and series cannot both be the feature {time!r}")
    if len(names) > 1:
        return Roles(time, tuple(names), parts=tuple(names))
    return Roles(time, names[0] if names else None)


def as_holidays(holidays: Any, time: Hashable) -> list[Source]:
    if holidays is not None and time is None:
        raise ValueError("holidays need time=, the column of the dates")
    return holiday_sources(holidays)


def saved_holidays(holidays: Any) -> Any:
    """The argument as plain values, which mean the same."""
    if holidays is None or isinstance(holidays, str):
        return holidays
    return [
        source
        if isinstance(source, str)
        else {as_datetime(day * DAY).date(): source[day] for day in source}
        for source in holiday_sources(holidays)
    ]


def as_weight(w: Any) -> float:
    try:
        weight = math.nan if isinstance(w, str) else float(w)
    except TypeError:
        weight = math.nan
    if not 0 <= weight < math.inf:
        raise ValueError(f"the weight w is a finite number from 0, not {w!r:.60}")
    return weight and min(max(weight, 1e-100), 1e12)  # Beyond these, a fit would not stay finite.
