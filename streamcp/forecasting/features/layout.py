"""Which feature stands where. Features are only ever appended, so a grown tree stays valid."""

from collections.abc import Hashable, Iterable
from enum import Flag, auto

import numpy as np

from streamcp._numerics.arrays import Integers

MAX_TREE_COLUMNS = 200  # Later columns of a row reach the trees only through the linear forecast.


class Use(Flag):
    """The models that see a feature."""

    NONE = 0
    LINEAR = auto()
    BOOSTER_WITHOUT_LAGS = auto()
    BOOSTER = auto()
    LABEL_FOREST = auto()
    ERROR_FOREST = auto()


class Layout:
    """The features of a stack of experts.

    Attributes:
        sources: for each feature, what a user would say that it comes from.
    """

    def __init__(self) -> None:
        self.sources: list[Hashable] = []
        self._uses: list[Use] = []

    def __len__(self) -> int:
        return len(self.sources)

    def add(self, sources: Iterable[Hashable], use: Use) -> Integers:
        """Append features, and return their positions."""
        start = len(self)
        self.sources += sources
        self._uses += [use] * (len(self) - start)
        return np.arange(start, len(self))

    def seen_by(self, model: Use) -> Integers:
        return np.flatnonzero([model in use for use in self._uses])
