"""The trees of one model, which are grown together from the same rows."""

from typing import NamedTuple, Self

import numpy as np

from streamcp._fields import Fields, Written
from streamcp._numerics.arrays import Floats
from streamcp.forecasting.experts.trees.boosted import LEAF, Booster
from streamcp.forecasting.experts.trees.forest import Forest
from streamcp.forecasting.experts.trees.history import TrainingRows
from streamcp.forecasting.features.layout import Layout, Use
from streamcp.uncertainty.distributions import N_LEVELS

FORESTS = (Use.LABEL_FOREST, Use.ERROR_FOREST)
BOOSTERS = (Use.BOOSTER_WITHOUT_LAGS, Use.BOOSTER)


class Shape(NamedTuple):
    n_trees: int
    least_leaf: int
    feature_share: float


class Grove:
    """A forest on the labels, one on an earlier stage's errors, and boosters if any are wanted."""

    def __init__(self, rows: TrainingRows, seed: int) -> None:
        self.rows, self._seed = rows, seed
        self.forests: list[Forest | None] = [None, None]
        self.boosters: list[Booster | None] = [None, None]

    def quantiles(self, features: Floats) -> Floats:
        """Of each forest's target, with shape (rows, forests, levels); NaN until it has grown."""
        quantiles = np.full((len(features), len(FORESTS), N_LEVELS), np.nan)
        for target, forest in enumerate(self.forests):
            if forest:
                quantiles[:, target] = forest.quantiles(features, self.rows, target)
        return quantiles

    def grow_if_due(self, layout: Layout, shapes: tuple[Shape, Shape]) -> None:
        if not self.rows.is_due:
            return
        self.forests = [None, None]  # Their leaves point to rows that are about to move.
        rows, generator = self.rows, self.rows.start_growth(self._seed)
        self.forests = [
            Forest.grow(rows, target, layout.seen_by(use), shapes[target], generator)
            for target, use in enumerate(FORESTS)
        ]
        if len(rows) >= 4 * LEAF:
            self.boosters = [Booster.grow(rows, layout.seen_by(use), generator) for use in BOOSTERS]

    def to_fields(self) -> Written:
        return {
            "rows": self.rows,
            "seed": self._seed,
            "forests": self.forests,
            "boosters": self.boosters,
        }

    @classmethod
    def from_fields(cls, fields: Fields) -> Self:
        grove = cls(fields.get("rows", TrainingRows), fields.get("seed", int))
        grove.forests, grove.boosters = fields.get("forests", list), fields.get("boosters", list)
        return grove
