"""The predictions of a batch of rows, read as arrays."""

from abc import abstractmethod
from collections.abc import Sequence
from typing import Any, Self, overload

import numpy as np

from streamcp._numerics.arrays import Floats
from streamcp.uncertainty.prediction import Prediction, as_levels


class PredictionBatch(Sequence[Prediction]):
    """A `Prediction` for each row. Its methods give arrays with a row for each."""

    @abstractmethod
    def one(self, i: int) -> Prediction: ...

    @abstractmethod
    def part(self, which: slice) -> Self: ...

    @overload
    def __getitem__(self, position: int) -> Prediction: ...
    @overload
    def __getitem__(self, position: slice) -> Self: ...
    def __getitem__(self, position: int | slice) -> Prediction | Self:
        if isinstance(position, slice):
            return self.part(position)
        return self.one(range(len(self))[position])

    @property
    def forecast(self) -> Floats:
        return np.array([p.forecast for p in self])

    @property
    def mean(self) -> Floats:
        return self.quantile(np.arange(0.5, 1000) / 1000).mean(axis=1)

    @property
    def lower(self) -> Floats:
        return self.interval()[:, 0]

    @property
    def upper(self) -> Floats:
        return self.interval()[:, 1]

    def interval(self, confidence_level: float | None = None) -> Floats:
        """With shape (rows, 2)."""
        return np.reshape([p.interval(confidence_level) for p in self], (len(self), 2))

    def quantile(self, level: Any) -> Floats:
        """With shape (rows,) for one level, and (rows, levels) for several."""
        levels = as_levels(level)
        return np.reshape([p.quantile(levels) for p in self], (len(self), *levels.shape))

    def table(self, levels: Floats) -> Floats:
        """Each row's forecast, its interval's ends, and its quantiles at these levels."""
        return np.column_stack([self.forecast, self.interval(), self.quantile(levels)])


class PredictionList(PredictionBatch):
    """Predictions that were made one by one."""

    def __init__(self, predictions: list[Prediction]) -> None:
        self._predictions = predictions

    def __len__(self) -> int:
        return len(self._predictions)

    def one(self, i: int) -> Prediction:
        return self._predictions[i]

    def part(self, which: slice) -> "PredictionList":
        return PredictionList(self._predictions[which])


def column_names(levels: Floats) -> list[str]:
    """Those of `PredictionBatch.table`."""
    return ["forecast", "lower", "upper", *(f"q{level:.12g}" for level in levels.tolist())]
