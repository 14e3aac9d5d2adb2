"""Somebody's forecasts, held in features of the row, as an expert."""

from collections.abc import Hashable, Mapping
from numbers import Real
from typing import Any

import numpy as np

from streamcp._numerics.arrays import Floats
from streamcp.forecasting.expert import Context, Forecast
from streamcp.forecasting.panel.queries import Queries
from streamcp.uncertainty.recalibration import at_common_levels


class ColumnExpert:
    """One feature with a point forecast, or several with quantiles. It sits out any gap."""

    takes_batches = True

    def __init__(self, levels: Mapping[Hashable, float | None]) -> None:
        self.levels = dict(levels)
        self.name = ", ".join(map(str, levels))

    def forecast(self, queries: Queries) -> Floats:
        quantiles = np.column_stack([queries.feature(name) for name in self.levels])
        quantiles = quantiles.clip(*queries.units.bounds)
        return at_common_levels([level or 0.5 for level in self.levels.values()], quantiles)

    def predict(self, context: Context) -> tuple[Forecast, None]:
        cells = context.cells
        if not self.levels.keys() <= cells.keys():
            return None, None
        return {level or 0.5: cells[name] for name, level in self.levels.items()}, None

    def update(self, context: Context, memo: None, label: float) -> None:
        pass


def column_experts(forecasts: Any) -> list[ColumnExpert]:
    """From a feature's name, a mapping of names to their quantiles' levels, or a list of those."""
    if forecasts is None:
        return []
    experts = []
    for entry in forecasts if isinstance(forecasts, list | tuple) else [forecasts]:
        if not isinstance(entry, Mapping | Hashable):
            raise TypeError(f"forecasts holds names, or names with their levels, not {entry!r:.60}")
        if isinstance(entry, Mapping):
            levels: list[Any] = list(entry.values())
            are_levels = all(isinstance(level, Real) and 0 < float(level) < 1 for level in levels)
            if not are_levels or not 0 < len(levels) == len(set(levels)):
                raise ValueError(
                    f"each of the forecasts {entry!r:.80} needs a level of its own, between 0 and 1"
                )
        experts.append(ColumnExpert(entry if isinstance(entry, Mapping) else {entry: None}))
    return experts
