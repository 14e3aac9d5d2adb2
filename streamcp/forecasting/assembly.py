"""Putting together the forecaster that a model's arguments call for."""

from collections.abc import Sequence
from typing import Any

from streamcp.data.bounds import LabelRange
from streamcp.data.holidays import Source
from streamcp.data.roles import Roles
from streamcp.forecasting.ensemble import Ensemble
from streamcp.forecasting.experts.network.expert import Network
from streamcp.forecasting.experts.outside import is_panel_expert, is_row_expert
from streamcp.forecasting.experts.regression import Regression
from streamcp.forecasting.experts.row_stack import RowStack
from streamcp.forecasting.experts.stack import NAMES
from streamcp.forecasting.experts.team import NETWORK, Team
from streamcp.forecasting.forecaster import Forecaster
from streamcp.forecasting.linear_forecaster import LinearForecaster
from streamcp.forecasting.panel.engine import Panel
from streamcp.forecasting.panel.histories import MAX_SERIES
from streamcp.uncertainty.accounts import MAX_GROUPS, Accounts
from streamcp.uncertainty.tails import tail_miss_rate


def new_forecaster(
    bounds: LabelRange,
    level: float,
    roles: Roles,
    *,
    forest: bool,
    n_outside: int = 0,
    has_regressor: bool = False,
    seed: int = 0,
    max_series: int = MAX_SERIES,
    holidays: Sequence[Source] = (),
) -> Forecaster:
    """The panel for rows with a time or a series, and otherwise the simplest that will do.

    The caller seats its outside experts. `n_outside` counts them, apart from a wrapped regressor.
    """
    rate, n_seats = tail_miss_rate(level), n_outside + has_regressor
    if roles.time is not None or roles.series is not None:
        team = Team(Regression.new(roles, rate, forest, seed), Network(seed))
        return Panel(bounds, level, roles, team, n_seats, max_series, holidays)
    accounts = Accounts([(roles.group_by, MAX_GROUPS)])
    if forest or n_outside:
        return Ensemble(bounds, level, accounts, RowStack.new(bounds, rate, forest, seed), n_seats)
    return LinearForecaster(bounds, level, accounts, has_regressor=has_regressor, seed=seed)


def named_experts(experts: list[Any], roles: Roles, has_regressor: bool) -> dict[str, Any]:
    """The outside experts, checked, and each under a name that no other expert has."""
    named: dict[str, Any] = {}
    for expert in experts:
        if isinstance(expert, type) or not (is_row_expert(expert) or is_panel_expert(expert)):
            raise TypeError(
                "an expert is an object with predict and update, or with forecast, "
                f"not {expert!r:.60}"
            )
        name = str(getattr(expert, "name", type(expert).__name__))
        if not is_row_expert(expert) and roles.time is None and roles.series is None:
            raise TypeError(
                f"the expert {name!r} forecasts from histories, so it needs time= or series="
            )
        is_panel = roles.time is not None or roles.series is not None
        while name in (*named, *NAMES, *[NETWORK] * is_panel, *["regressor"] * has_regressor):
            name += "′"
        named[name] = expert
    return named
