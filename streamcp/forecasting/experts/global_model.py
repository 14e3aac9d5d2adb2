"""One model over all series and horizons, which learns how to correct the local ones.

Its target is the error of their base forecast, in units of that error's usual size, so nothing has
to extrapolate. Two boosters each learn from half of the examples, and their mean is the centre. A
forest gives the distribution around it, from the errors of each on the half that it has not seen.

A sparse series, which is often 0, is instead measured from 0 in the size of its other labels. Its
zeros then stay exact, and its mean is not inflated by errors that were spread around them.
"""

from typing import Self

import numpy as np

from streamcp._fields import Fields, Written
from streamcp._numerics.arrays import Floats
from streamcp.data.times import DAY, FIRST_MONDAY, WEEK, YEAR
from streamcp.forecasting.experts.local.experts import base_and_scale, is_sparse
from streamcp.forecasting.experts.local.fits import FORECASTS, N_RECENT
from streamcp.forecasting.experts.trees.boosted import LEAF, Booster
from streamcp.forecasting.experts.trees.forest import Forest
from streamcp.forecasting.experts.trees.training_rows import TrainingRows
from streamcp.forecasting.experts.trees.trees import Shape
from streamcp.forecasting.panel.queries import Queries
from streamcp.uncertainty.distributions import N_LEVELS, WIDTHS

SHAPE = Shape(24, 20, 0.4)
MIN_EXAMPLES = 8 * LEAF
MAX_ERROR = 30.0  # In scales.
MAX_FEATURES, MAX_BALANCED = 40, 24_000
BLOCK = 24  # The examples of so many steps of a series lie in one half, since they are alike.
HALF, CENTRE, IS_DENSE, SIZE = range(
    4
)  # The first features. The boosters do not see the first two.
ERROR, RESIDUAL = range(2)  # The targets.


class GlobalModel:
    """It sits out until it has been grown."""

    def __init__(self, rows: TrainingRows, seed: int) -> None:
        self._rows, self._seed = rows, seed
        self._boosters: list[Booster | None] = [None, None]
        self._forest: Forest | None = None
        self._sparse_factor = 1.0

    def forecast(self, queries: Queries, fits: np.ndarray) -> Floats:
        quantiles, is_known = np.full((len(queries), N_LEVELS), np.nan), fits["n_errors"] >= 0
        if self._forest and is_known.any():
            features, base, scale = _described(queries[is_known], fits[is_known])
            features[:, CENTRE] = centres = self._centres(features)
            errors = self._forest.quantiles(features, self._rows, RESIDUAL)
            errors += (centres * features[:, IS_DENSE])[:, np.newaxis]
            errors *= np.where(features[:, IS_DENSE], 1.0, self._sparse_factor)[:, np.newaxis]
            quantiles[is_known] = base[:, np.newaxis] + scale[:, np.newaxis] * errors
        return quantiles

    def learn(self, queries: Queries, fits: np.ndarray, labels: Floats) -> None:
        is_known = fits["n_errors"] >= 0
        features, base, scale = _described(queries[is_known], fits[is_known])
        errors = ((labels[is_known] - base) / scale).clip(-MAX_ERROR, MAX_ERROR)
        features[:, CENTRE] = centres = self._centres(features)
        targets, weights = (
            np.column_stack([errors, errors - centres * features[:, IS_DENSE]]),
            queries.weights[is_known],
        )
        self._rows.extend(features, targets, weights, len(queries.histories))

    def grow_if_due(self) -> None:
        rows = self._rows
        if not rows.is_due or len(rows) < MIN_EXAMPLES:
            return
        generator, columns = rows.start_growth(self._seed), np.arange(rows.features.shape[1])
        is_second = rows.features[:, HALF] > 0
        if min(is_second.mean(), 1 - is_second.mean()) < 0.25:  # There are too few blocks.
            is_second = np.arange(len(rows)) >= len(rows) // 2
        rows.features[:, CENTRE] = 0.0
        for k, is_own in enumerate([~is_second, is_second]):
            self._boosters[k] = booster = Booster.grow(
                rows.part(is_own), columns[CENTRE + 1 :], generator, self._boosters[k]
            )
            if booster:
                rows.features[~is_own, CENTRE] = booster.predict(rows.features[~is_own])
        rows.targets[:, RESIDUAL] = (
            rows.targets[:, ERROR] - rows.features[:, CENTRE] * rows.features[:, IS_DENSE]
        )
        self._forest = Forest.grow(rows, RESIDUAL, columns[CENTRE:], SHAPE, generator)
        self._balance_sparse()

    def to_fields(self) -> Written:
        parts = {"rows": self._rows, "boosters": self._boosters, "forest": self._forest}
        return parts | {"seed": self._seed, "sparse_factor": self._sparse_factor}

    @classmethod
    def from_fields(cls, fields: Fields) -> Self:
        model = cls(fields.get("rows", TrainingRows), fields.get("seed", int))
        model._boosters = fields.get("boosters", list)
        model._sparse_factor = fields.get("sparse_factor", float)
        model._forest = fields.optional("forest", Forest)
        return model

    def _balance_sparse(self) -> None:
        """Find the factor by which the latest sparse examples' means add up to their labels.

        A size that is known from few labels is often too small, and is then far outdone. The forest
        passes such errors on to series whose size is not too small.
        """
        rows, self._sparse_factor = self._rows, 1.0
        sparse = np.flatnonzero(rows.features[:, IS_DENSE] == 0)[-MAX_BALANCED:]
        if self._forest and len(sparse := sparse[len(sparse) // 3 :]) >= MIN_EXAMPLES:
            features = rows.features[sparse].astype(np.float64)
            means = np.nan_to_num(self._forest.quantiles(features, rows, RESIDUAL) @ WIDTHS)
            came, said = np.array([rows.targets[sparse, ERROR], means]) @ np.exp(features[:, SIZE])
            self._sparse_factor = float(np.clip(came / said, 0.5, 2.0)) if came * said > 0 else 1.0

    def _centres(self, features: Floats) -> Floats:
        found = [booster.predict(features) for booster in self._boosters if booster]
        return np.mean(found, axis=0) if found else np.zeros(len(features))


def _described(queries: Queries, fits: np.ndarray) -> tuple[Floats, Floats, Floats]:
    """The features, with the base forecast and the scale that they are measured by."""
    horizons, times = queries.horizons, queries.walls
    origins = queries.origin_walls(*queries.stretches())
    base, scale = base_and_scale(fits, horizons)
    if (sparse := is_sparse(fits)).any():
        base[sparse], scale[sparse] = (
            0.0,
            fits["size"][sparse] / np.fmax(1 - fits["zeros"][sparse], 1e-100),
        )
    recent = fits["recent"][:, [N_RECENT // 8, N_RECENT // 2, -1 - N_RECENT // 8]].T
    forecasts = [*(fits[name] for name in FORECASTS), *recent, np.zeros(len(base))]
    error = fits["error"] + 1e-6 * scale
    traits = "gain", "n_errors", "season", "long season", "monthly season", "zeros", "run", "factor"
    columns = [
        (queries.codes + origins // (BLOCK * queries.steps)) % 2,
        np.zeros(len(base)),
        ~sparse,
        np.where(sparse, np.log(scale), np.nan),
        *((forecast - base) / scale for forecast in forecasts),
        *(fits[name] for name in traits),
        *(fits[name] / error for name in ("last error", "seasonal error", "size")),
        scale / error,
        horizons,
        times % DAY,
        origins % DAY,
        (times - FIRST_MONDAY) % WEEK // DAY,
        *(np.where(queries.steps >= DAY, t % YEAR, 0.0) for t in (times, origins)),
    ]
    features = np.column_stack([*columns, queries.leads, queries.features[:, :MAX_FEATURES]])
    return features, base, scale
