"""The panel's own experts: the regression on lags, the local models, and the global model."""

from collections.abc import Hashable
from typing import Self

import numpy as np

from streamcp._fields import Fields, Written
from streamcp._numerics.arrays import Floats
from streamcp.forecasting.experts.global_model import GlobalModel
from streamcp.forecasting.experts.linear.importance import PAST_LABELS
from streamcp.forecasting.experts.local import experts as local
from streamcp.forecasting.experts.local.fits import local_fits
from streamcp.forecasting.experts.regression import Regression
from streamcp.forecasting.panel.queries import Queries

NAMES = (*local.NAMES, "global")
MIN_ERRORS = 5  # Until a series has had so many, its units are too unsure for the regression.


class Team:
    """Gives a row of quantiles for each of its `names`, which need no calibration.

    Attributes:
        smoothing: the position of the expert that needs no teaching for any horizon.
    """

    def __init__(self, regression: Regression, global_model: GlobalModel | None) -> None:
        self.regression, self.global_model = regression, global_model
        self.names = (*regression.names, *(NAMES if global_model else local.NAMES))
        self.smoothing = len(regression.names) + local.SMOOTHING

    def forecast(self, queries: Queries) -> tuple[Floats, Floats, np.ndarray]:
        """The quantiles, the usual size of each series' changes, and the regression's memos."""
        fits, (lagged, memos) = local_fits(queries), self.regression.forecast(queries)
        lagged[fits["n_errors"] < MIN_ERRORS] = np.nan
        if not (queries.columns or queries.roles.past):
            lagged[local.is_sparse(fits)] = np.nan
        parts = [lagged, local.local_quantiles(fits, queries.horizons)]
        if self.global_model:
            parts.append(self.global_model.forecast(queries, fits)[:, np.newaxis])
        quantiles = queries.with_holidays(np.concatenate(parts, axis=1))
        if not queries.columns:  # Features may know better, as of a calm at a wind farm.
            others = np.arange(len(self.names)) != lagged.shape[1] + local.NAIVE
            quantiles[local.has_ended(fits)[:, np.newaxis] & others] = np.nan
        return quantiles, local.usual_change(fits), memos

    def teach_global_model(self, queries: Queries, labels: Floats) -> None:
        if self.global_model:
            self.global_model.learn(queries, local_fits(queries), queries.without_holidays(labels))
            self.global_model.grow_if_due()

    def importances(self, weights: Floats) -> dict[Hashable, float]:
        n_lagged = len(self.regression.names)
        shares = self.regression.importances(weights[:n_lagged])
        if any(shares.values()):
            shares[PAST_LABELS] += weights[n_lagged:].sum().item()
        return shares

    def to_fields(self) -> Written:
        return {"regression": self.regression, "global_model": self.global_model}

    @classmethod
    def from_fields(cls, fields: Fields) -> Self:
        global_model = fields.optional("global_model", GlobalModel)
        return cls(fields.get("regression", Regression), global_model)
