"""The outside experts that a model's arguments bring, checked and named."""

import copy
from typing import Any

from streamcp.forecasting.experts.columns import column_experts
from streamcp.forecasting.experts.outside import is_panel_expert, is_row_expert
from streamcp.forecasting.experts.stack import NAMES
from streamcp.forecasting.experts.team import NETWORK
from streamcp.forecasting.panel.settings import PanelSettings


def outside_experts(settings: PanelSettings) -> dict[str, Any]:
    """A panel's, which works on copies of them."""
    experts = [*column_experts(settings.forecasts), *copy.deepcopy(settings.experts)]
    return named_experts(experts, is_panel=True, has_regressor=settings.has_regressor)


def named_experts(experts: list[Any], *, is_panel: bool, has_regressor: bool) -> dict[str, Any]:
    """Each under a name that no other expert has."""
    named: dict[str, Any] = {}
    taken = [*NAMES, *[NETWORK] * is_panel, *["regressor"] * has_regressor]
    for expert in experts:
        if isinstance(expert, type) or not (is_row_expert(expert) or is_panel_expert(expert)):
            raise TypeError(
                "an expert is an object with predict and update, or with forecast, "
                f"not {expert!r:.60}"
            )
        name = str(getattr(expert, "name", type(expert).__name__))
        if not (is_row_expert(expert) or is_panel):
            raise TypeError(
                f"the expert {name!r} forecasts from histories, so it needs time= or series="
            )
        while name in named or name in taken:
            name += "′"
        named[name] = expert
    return named
