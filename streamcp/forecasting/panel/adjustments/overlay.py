"""Adjustments as they lie over the rows to forecast, with the reasons for each row."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any, Self

import numpy as np

from streamcp._numerics.arrays import Floats, factorised
from streamcp.data.features import objects
from streamcp.data.table import Table
from streamcp.forecasting.panel.adjustments.lines import Adjustment
from streamcp.forecasting.panel.adjustments.matching import matched
from streamcp.forecasting.panel.calendar.axis import Axis
from streamcp.forecasting.panel.memory import NEGATIVE, Memory
from streamcp.uncertainty.adjusted import Changes


@dataclass(frozen=True)
class Overlay:
    """Where adjustments overlap, all factors multiply first, and then all amounts are added.

    Attributes:
        reasons, factors, adds: a row for each forecast, and a column for each of its reasons.
            The columns that are left over have None, 1 and 0.
        lows, high: how low an adjustment may take each forecast, and how high any.
    """

    reasons: np.ndarray
    factors: Floats
    adds: Floats
    lows: Floats
    high: float

    @classmethod
    def of(
        cls,
        adjustments: Sequence[Adjustment],
        rows: Table,
        is_closed: np.ndarray,
        axis: Axis,
        memory: Memory,
    ) -> Self:
        """Lay the adjustments over the rows. A time at which a series is closed stays 0."""
        lines, positions = matched(adjustments, rows, ~is_closed, axis, memory.roles)
        lines = lines[~is_closed[positions]]
        positions = positions[~is_closed[positions]]
        names, codes = factorised([adjustment.reason for adjustment in adjustments])
        cells, which = np.unique(positions * len(names) + codes[lines], return_inverse=True)
        columns = np.arange(len(cells)) - cells.searchsorted(cells - cells % len(names))
        places = positions, columns[which]
        shape = len(rows), columns.max() + 1
        reasons = np.full(shape, None)
        factors = np.ones(shape)
        adds = np.zeros(shape)
        reasons[places] = objects(names)[codes[lines]]
        np.multiply.at(factors, places, np.array([each.factor for each in adjustments])[lines])
        np.add.at(adds, places, np.array([each.add for each in adjustments])[lines])
        low, high = memory.histories.bounds
        # As in the model's own forecasts, a series that has never been negative stays so.
        stops_at_0 = (adds < 0).any(axis=1) & ~memory.has_had(memory.codes(rows))[:, NEGATIVE]
        lows = np.where(stops_at_0, max(low, 0), np.where(is_closed, min(low, 0), low))
        return cls(reasons, factors, adds, lows, high)

    def __getitem__(self, which: Any) -> Self:
        names = "reasons", "factors", "adds", "lows"
        return replace(self, **{name: getattr(self, name)[which] for name in names})

    def changes(self, without: int | None = None) -> Changes:
        """What all the reasons do together, or all but those of one column."""
        is_kept = np.arange(self.reasons.shape[1]) != without
        factors = self.factors.prod(axis=1, where=is_kept)
        return Changes(factors, self.adds.sum(axis=1, where=is_kept), self.lows, self.high)

    def on_record(self, means: Floats) -> dict[str, np.ndarray]:
        """The columns that wait with the forecasts, so that their labels can judge each reason."""
        without = [self.changes(k).applied(means) for k in range(self.reasons.shape[1])]
        return {
            "adjusted": self.changes().applied(means),
            "reasons": self.reasons,
            "without": np.column_stack(without),
        }
