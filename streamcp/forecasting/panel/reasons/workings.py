"""The little that is kept of how forecasts were made, from which their parts can be worked out."""

from collections.abc import Hashable, Sequence
from dataclasses import dataclass, replace
from typing import Any, Self

import numpy as np

from streamcp._numerics.arrays import Floats
from streamcp.data.roles import free_name
from streamcp.forecasting.panel.memory import Memory

LEVEL, TREND, SEASON, HOLIDAYS = "level", "trend", "season", "holidays"
ADJUSTMENT, OBSERVED = "adjustment", "observed"
_RESERVED = "forecast", LEVEL, TREND, SEASON, ADJUSTMENT, OBSERVED
_BY_ROW = "effects", "offsets", "seasons", "doubted", "cycles"


@dataclass(frozen=True)
class Workings:
    """It holds copies, so later learning leaves it as it is. Each array has a row for a forecast.

    Attributes:
        names: what the parts of the holidays and of the features are called.
        effects: a column for each of those, beside its usual value, as `Shifts` has effects.
        offsets: as `Shifts` has them.
        seasons: what the filters' seasons add to their level, or NaN for a row with no forecast.
        doubted: what they would add besides, if the series had clearly repeated itself with them.
        cycles: the length of the series' shortest season, or 0 if it has none.
    """

    names: tuple[Hashable, ...]
    effects: Floats
    offsets: Floats
    seasons: Floats
    doubted: Floats
    cycles: np.ndarray

    @classmethod
    def blank(cls, names: tuple[Hashable, ...], n_rows: int) -> Self:
        """For rows that have not been forecast."""
        offsets, seasons = np.full((2, n_rows), np.nan)
        effects = np.zeros((n_rows, len(names)))
        return cls(names, effects, offsets, seasons, np.zeros(n_rows), np.zeros(n_rows, np.float32))

    @classmethod
    def joined(cls, blocks: Sequence[Self]) -> Self:
        arrays = (np.concatenate([getattr(block, name) for block in blocks]) for name in _BY_ROW)
        return cls(blocks[0].names, *arrays)

    def __getitem__(self, which: Any) -> Self:
        return replace(self, **{name: getattr(self, name)[which] for name in _BY_ROW})

    def __setitem__(self, which: Any, other: Self) -> None:
        for name in _BY_ROW:
            getattr(self, name)[which] = getattr(other, name)


def effect_columns(memory: Memory) -> tuple[tuple[Hashable, ...], Floats]:
    """The names of the effects, and a matrix that adds up those of the slots under each name.

    The matrix has a row for each kept feature and, last, one for the holidays. A feature that is
    called like another part gets an underscore at the end of its name.
    """
    slots = [name for name, _ in memory.kept.slots]
    known = [name for name in slots if name not in memory.roles.key_columns]
    features = list(dict.fromkeys([*memory.features, *known]))
    names: list[Hashable] = [HOLIDAYS] * bool(memory.effects.sources)
    matrix = np.zeros((len(slots) + 1, len(names) + len(features)))
    matrix[-1, : len(names)] = 1
    for feature in features:
        matrix[:-1, len(names)] = [name == feature for name in slots]
        others = (other for other in features if other != feature)
        names.append(free_name(feature, {*_RESERVED, *names, *others}))
    return tuple(names), matrix
