"""A panel from the arguments of a forecaster or a regressor. It needs nothing of river's."""

import math
from collections.abc import Hashable
from numbers import Integral
from typing import Any

import numpy as np

from streamcp.conformal.calibration import exact_level
from streamcp.data.bounds import LabelRange
from streamcp.data.roles import Roles
from streamcp.data.steps import Step
from streamcp.data.times import DAY
from streamcp.forecasting.experts.columns import column_experts
from streamcp.forecasting.experts.outside import is_panel_expert
from streamcp.forecasting.panel.panel import Panel
from streamcp.forecasting.panel.settings import MAX_HORIZON, PanelSettings
from streamcp.online.arguments import (
    as_bounds,
    as_holidays,
    one_feature,
    series_roles,
    whole_number,
)

MAX_SEASON = 110_000
MAX_OPEN_STEPS, MAX_OPEN_ROWS = 30_000_000, 200_000
OUR_COLUMNS = "origin horizon forecast mean lower upper label baseline scale".split()  # noqa: SIM905
# Each model's arguments, as its file has them, with their defaults.
FORECASTER: dict[str, Any] = {
    **dict.fromkeys(("horizon", "time", "series", "step", "seasons", "absent", "holidays")),
    **{"past_features": None, "experts": None, "confidence_level": 0.9, "seed": 0},
    "bounds": (-math.inf, math.inf),
}
REGRESSOR: dict[str, Any] = {
    **dict.fromkeys(("bounds", "regressor", "group_by", "time", "series", "forest", "forecasts")),
    **{"experts": None, "holidays": None, "confidence_level": 0.9, "seed": 0},
    **{"clip_labels": False, "max_open_rounds": MAX_OPEN_ROWS},
}


def forecaster_panel(arguments: dict[str, Any]) -> Panel:
    """From all those of `ConformalForecaster`."""
    time = arguments["time"]
    absent = arguments["absent"]
    experts = arguments["experts"] or ()
    horizon = as_horizon(arguments["horizon"])
    bounds = as_bounds(arguments["bounds"], LabelRange)
    roles = series_roles(one_feature(time, "time"), arguments["series"])
    roles = roles._replace(past=series_roles(None, arguments["past_features"]).key_columns)
    exact_level(arguments["confidence_level"])
    if absent not in (None, "missing", "zero"):
        raise ValueError(f'absent is "missing" or "zero", not {absent!r:.60}')
    if absent == "zero" and not (time is not None and bounds.clip(0.0) == 0):
        raise ValueError('absent="zero" needs a time, and bounds that allow 0')
    for name in set(OUR_COLUMNS) & {time, *roles.key_columns}:
        raise ValueError(f"the forecasts have a column {name!r} of their own: rename yours")
    for past in set(roles.past) & {time, *roles.key_columns}:
        raise ValueError(f"{past!r} places a row, so it cannot be a past feature")
    if not all(map(is_panel_expert, experts)):
        raise TypeError("each of a forecaster's experts is an object with the method forecast")
    settings = PanelSettings(
        bounds,
        arguments["confidence_level"],
        roles,
        MAX_OPEN_STEPS,
        whole_number(arguments["seed"], "seed"),
        as_holidays(arguments["holidays"], time),
        list(experts),
        horizon,
        _seconds(arguments["step"]),
        as_seasons(arguments["seasons"]),
        absent,
    )
    return Panel(settings)


def regressor_panel(arguments: dict[str, Any]) -> Panel:
    """From all those of an `AdaptiveConformalRegressor` that has a time or a series."""
    time = arguments["time"]
    forest = arguments["forest"]
    exact_level(arguments["confidence_level"])
    settings = PanelSettings(
        as_bounds(arguments["bounds"], LabelRange),
        arguments["confidence_level"],
        regressor_roles(time, arguments["series"], arguments["group_by"], arguments["forecasts"]),
        arguments["max_open_rounds"],
        arguments["seed"],
        as_holidays(arguments["holidays"], time),
        list(arguments["experts"] or ()),
        forest=time is not None if forest is None else bool(forest),
        forecasts=arguments["forecasts"],
        has_regressor=arguments["regressor"] is not None,
    )
    return Panel(settings)


def regressor_roles(time: Hashable, series: Any, group_by: Hashable, forecasts: Any) -> Roles:
    names = tuple(name for expert in column_experts(forecasts) for name in expert.levels)
    placing = series_roles(one_feature(time, "time"), series)
    return placing._replace(group_by=one_feature(group_by, "group_by"), forecasts=names)


def as_horizon(horizon: Any) -> int:
    if whole_number(horizon, "horizon", least=1) > MAX_HORIZON:
        raise ValueError(f"the horizon is at most {MAX_HORIZON:,} steps, not {horizon:,}")
    return int(horizon)


def as_seasons(seasons: Any) -> list[int] | None:
    if seasons is None:
        return None
    lengths = {whole_number(m, "a season", least=1) for m in np.atleast_1d(seasons).tolist()} - {1}
    if len(lengths) > 3:
        raise ValueError(f"a model takes up to three seasons, not {len(lengths)}")
    if max(lengths, default=0) > MAX_SEASON:
        raise ValueError(f"a season is from 2 to {MAX_SEASON:,} steps long")
    return sorted(lengths)


def _seconds(step: Any) -> float | None:
    if isinstance(step, Integral) and not isinstance(step, np.timedelta64):
        return DAY * whole_number(step, "step", least=1)
    return None if step is None else Step.of(step).seconds
