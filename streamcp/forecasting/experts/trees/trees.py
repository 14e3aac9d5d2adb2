"""The trees of one model, which are grown together from the same rows."""

from typing import NamedTuple, Self

import numpy as np

from streamcp._fields import Fields, Written
from streamcp._numerics.arrays import Floats
from streamcp.forecasting.experts.trees.boosted import LEAF, Booster
from streamcp.forecasting.experts.trees.forest import Forest
from streamcp.forecasting.experts.trees.training_rows import TrainingRows
from streamcp.forecasting.features.layout import Layout, Use
from streamcp.uncertainty.distributions import N_LEVELS

FORESTS = (Use.LABEL_FOREST, Use.ERROR_FOREST)
BOOSTERS = (Use.BOOSTER_WITHOUT_LAGS, Use.BOOSTER)
FOREST_ROWS = 4096


class Shape(NamedTuple):
    n_trees: int
    least_leaf: int
    feature_share: float


class Trees:
    """A forest on the labels, one on an earlier stage's errors, and boosters if any are wanted."""

    def __init__(self, rows: TrainingRows, seed: int) -> None:
        self.rows = rows
        self._seed = seed
        self.forests: list[Forest | None] = [None, None]
        self.boosters: list[Booster | None] = [None, None]

    def quantiles(self, features: Floats) -> Floats:
        """Of each forest's target, with shape (rows, forests, levels); NaN until it has grown."""
        quantiles = np.empty((len(features), len(FORESTS), N_LEVELS))
        for k, forest in enumerate(self.forests):
            if forest:
                forest.write_quantiles(features, self.rows, k, quantiles)
            else:
                quantiles[:, k] = np.nan
        return quantiles

    def grow_if_due(self, layout: Layout, shapes: tuple[Shape, Shape]) -> None:
        """A forest takes in new rows without growing, so a large one waits until they double."""
        if not (rows := self.rows).is_due:
            return
        before, now = ((n // FOREST_ROWS).bit_length() for n in (rows.n_at_growth, len(rows)))
        if not before or now > before or len(rows) > rows.capacity:  # Past that, rows will move.
            self.forests = [None, None]
        generator = rows.start_growth(self._seed)
        self.forests = [
            self.forests[k] or Forest.grow(rows, k, layout.seen_by(use), shapes[k], generator)
            for k, use in enumerate(FORESTS)
        ]
        if len(rows) >= 4 * LEAF:
            self.boosters = [
                Booster.grow(rows, layout.seen_by(use), generator, last)
                for use, last in zip(BOOSTERS, self.boosters, strict=True)
            ]

    def to_fields(self) -> Written:
        return {
            "rows": self.rows,
            "seed": self._seed,
            "forests": self.forests,
            "boosters": self.boosters,
        }

    @classmethod
    def from_fields(cls, fields: Fields) -> Self:
        trees = cls(fields.get("rows", TrainingRows), fields.get("seed", int))
        trees.forests, trees.boosters = fields.get("forests", list), fields.get("boosters", list)
        return trees
