"""The predictions of a batch, as arrays, as a frame and as pictures."""

from collections.abc import Sequence
from typing import TYPE_CHECKING, Any

import numpy as np

from streamcp._numerics.arrays import Floats
from streamcp.online.charts import FAN, fan_chart
from streamcp.online.frames import as_frame
from streamcp.uncertainty import Prediction
from streamcp.uncertainty.batch import PredictionBatch, PredictionList, column_names
from streamcp.uncertainty.prediction import as_levels

if TYPE_CHECKING:
    from matplotlib.axes import Axes


class Predictions(PredictionBatch):
    """A `Prediction` for each row of a frame. Its methods give arrays with a row for each."""

    def __init__(self, predictions: PredictionBatch | list[Prediction], frame: Any) -> None:
        self._batch = PredictionList(predictions) if isinstance(predictions, list) else predictions
        self._frame = frame

    def __len__(self) -> int:
        return len(self._batch)

    def one(self, i: int) -> Prediction:
        return self._batch.one(i)

    def part(self, which: slice) -> "Predictions":
        return Predictions(self._batch.part(which), self._frame[which])

    @property
    def forecast(self) -> Floats:
        return self._batch.forecast

    @property
    def mean(self) -> Floats:
        return self._batch.mean

    def interval(self, confidence_level: float | None = None) -> Floats:
        """With shape (rows, 2)."""
        return self._batch.interval(confidence_level)

    def quantile(self, level: Any) -> Floats:
        """With shape (rows,) for one level, and (rows, levels) for several."""
        return self._batch.quantile(level)

    def cdf(self, label: Any) -> Floats:
        """At one label for all rows, or at one for each."""
        labels = np.broadcast_to(label, len(self))
        return np.array([p.cdf(label) for p, label in zip(self, labels, strict=True)])

    def to_frame(self, quantiles: Sequence[float] = ()) -> Any:
        """A frame like the rows', with `forecast`, `lower`, `upper`, and columns such as `q0.1`."""
        levels = as_levels(quantiles).ravel()
        values = self.table(levels)
        return as_frame(dict(zip(column_names(levels), values.T, strict=True)), self._frame)

    def plot(self, labels: Any = None, *, times: Any = None, ax: "Axes | None" = None) -> "Axes":
        """A fan chart, over the labels if they are given. It needs the `plot` extra."""
        return fan_chart(self.to_frame(FAN), labels, times=times, ax=ax)

    def __repr__(self) -> str:
        return f"<Predictions for {len(self):,} rows>"
