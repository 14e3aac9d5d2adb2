"""The panel's own experts: the network and, for rows that come with features, the regression."""

from collections.abc import Hashable
from typing import Self

import numpy as np

from streamcp._fields import Fields, Written
from streamcp._numerics.arrays import Floats
from streamcp.forecasting.experts.network.expert import Network
from streamcp.forecasting.experts.regression import Regression
from streamcp.forecasting.panel.memory import Memory
from streamcp.forecasting.panel.queries import Queries
from streamcp.forecasting.panel.units import unstabilised
from streamcp.uncertainty.distributions import LEVELS

NETWORK = "network"
MIN_LABELS = 6  # Until a series has had so many, its units are too unsure for the regression.
N_CYCLES = 3
MAX_TUNED_LABELS = 3000


class Team:
    """Gives a row of quantiles for each of its `names`, which need no calibration."""

    def __init__(self, regression: Regression | None, network: Network) -> None:
        self.regression = regression
        self.network = network
        self.names = (*(regression.names if regression else ()), NETWORK)

    def forecast(self, queries: Queries) -> tuple[Floats, Floats, np.ndarray]:
        """The quantiles, the usual size of each series' errors, and the regression's memos."""
        quantiles, scales = self.network.forecast(queries)
        starts, stops = queries.stretches()
        is_new = stops == starts
        if not self.regression:
            if is_new.any():  # It may be as small or as large as any series that is like it.
                lows, spans = queries.memory.lenders(queries.rows[is_new])
                quantiles[is_new] = unstabilised(lows + spans * LEVELS, queries.units.bounds)
            return quantiles[:, np.newaxis], scales, np.empty((len(queries), 0), np.float32)
        lagged, memos = self.regression.forecast(queries)
        lengths = stops - starts
        lagged[~is_new & (lengths < MIN_LABELS)] = np.nan
        # The regression gives a newcomer the others' seasons, which the network must first see.
        n_needed = N_CYCLES * self.network.seasons.of(queries.codes.clip(0))[:, 0]
        is_newcomer = (lengths >= MIN_LABELS) & (lengths < n_needed)
        if is_newcomer.any():
            quantiles[is_newcomer & (n_needed * N_CYCLES < queries.histories.lengths.max())] = (
                np.nan
            )
        return np.hstack([queries.with_holidays(lagged), quantiles[:, np.newaxis]]), scales, memos

    def tune(self, memory: Memory) -> None:
        """Tune the network if that is due.

        That would take most of a regressor's time. So it is done only until the trees have rows
        enough to do as well, and not at all in the quick model that has none.
        """
        is_young = memory.histories.lengths.sum() <= MAX_TUNED_LABELS
        if self.regression is None or (self.regression.has_trees and is_young):
            self.network.learn(memory)
        else:
            self.network.return_to_prior()

    def importances(self, weights: Floats) -> dict[Hashable, float]:
        """Those of the regression. The panel adds the network's, which follow the effects."""
        return self.regression.importances(weights[:-1]) if self.regression else {}

    def to_fields(self) -> Written:
        return {"regression": self.regression, "network": self.network}

    @classmethod
    def from_fields(cls, fields: Fields) -> Self:
        return cls(fields.optional("regression", Regression), fields.get("network", Network))
