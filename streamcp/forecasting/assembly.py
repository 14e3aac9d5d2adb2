"""Putting together the forecaster that a model's arguments call for."""

from collections.abc import Hashable

from streamcp.data.bounds import LabelRange
from streamcp.forecasting.ensemble import Ensemble
from streamcp.forecasting.experts.row_stack import RowStack
from streamcp.forecasting.forecaster import Forecaster
from streamcp.forecasting.linear_forecaster import LinearForecaster
from streamcp.uncertainty.accounts import MAX_GROUPS, Accounts
from streamcp.uncertainty.tails import tail_miss_rate


def new_forecaster(
    bounds: LabelRange,
    level: float,
    group_by: Hashable,
    *,
    forest: bool,
    n_outside: int = 0,
    has_regressor: bool = False,
    seed: int = 0,
) -> Forecaster:
    """The simplest that will do for rows with neither a time nor a series.

    The caller seats its outside experts. `n_outside` counts them, apart from a wrapped regressor.
    """
    accounts = Accounts([(group_by, MAX_GROUPS)])
    if forest or n_outside:
        stack = RowStack.new(bounds, tail_miss_rate(level), forest, seed)
        return Ensemble(bounds, level, accounts, stack, n_outside + has_regressor)
    return LinearForecaster(bounds, level, accounts, has_regressor=has_regressor, seed=seed)
