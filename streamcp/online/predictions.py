"""The predictions of a batch, as arrays, as a frame and as pictures."""

from collections.abc import Sequence
from typing import TYPE_CHECKING, Any, overload

import numpy as np

from streamcp._numerics.arrays import Floats
from streamcp.online.frames import as_frame
from streamcp.uncertainty import Prediction
from streamcp.uncertainty.prediction import as_levels

if TYPE_CHECKING:
    from matplotlib.axes import Axes

FAN = (0.05, 0.15, 0.25, 0.35, 0.65, 0.75, 0.85, 0.95)


class Predictions(Sequence[Prediction]):
    """A `Prediction` for each row of a frame. Its methods give arrays with a row for each."""

    def __init__(self, predictions: list[Prediction], frame: Any) -> None:
        self._predictions, self._frame = predictions, frame

    def __len__(self) -> int:
        return len(self._predictions)

    @overload
    def __getitem__(self, position: int) -> Prediction: ...
    @overload
    def __getitem__(self, position: slice) -> "Predictions": ...
    def __getitem__(self, position: int | slice) -> "Prediction | Predictions":
        if isinstance(position, slice):
            return Predictions(self._predictions[position], self._frame[position])
        return self._predictions[position]

    @property
    def forecast(self) -> Floats:
        return np.array([p.forecast for p in self])

    @property
    def lower(self) -> Floats:
        return np.array([p.lower for p in self])

    @property
    def upper(self) -> Floats:
        return np.array([p.upper for p in self])

    def interval(self, confidence_level: float | None = None) -> Floats:
        """With shape (rows, 2)."""
        return np.reshape([p.interval(confidence_level) for p in self], (len(self), 2))

    def quantile(self, level: Any) -> Floats:
        """With shape (rows,) for one level, and (rows, levels) for several."""
        levels = as_levels(level)
        return np.reshape([p.quantile(levels) for p in self], (len(self), *levels.shape))

    def cdf(self, label: Any) -> Floats:
        """At one label for all rows, or at one for each."""
        labels = np.broadcast_to(label, len(self))
        return np.array([p.cdf(label) for p, label in zip(self, labels, strict=True)])

    def to_frame(self, quantiles: Sequence[float] = ()) -> Any:
        """A frame like the rows', with `forecast`, `lower`, `upper`, and columns such as `q0.1`."""
        levels = as_levels(quantiles).ravel()
        values = np.column_stack([self.forecast, self.lower, self.upper, self.quantile(levels)])
        return as_frame(dict(zip(column_names(levels), values.T, strict=True)), self._frame)

    def plot(self, labels: Any = None, *, times: Any = None, ax: "Axes | None" = None) -> "Axes":
        """A fan chart, over the labels if they are given. It needs the `plot` extra."""
        from streamcp.online.charts import fan_chart

        return fan_chart(self.to_frame(FAN), labels, times=times, ax=ax)

    def __repr__(self) -> str:
        return f"<Predictions for {len(self):,} rows>"


def column_names(levels: Floats) -> list[str]:
    return ["forecast", "lower", "upper", *(f"q{level:.12g}" for level in levels.tolist())]
