"""Predictions that a planner has multiplied by a factor, or moved by an amount."""

import math
from dataclasses import dataclass
from typing import Any

import numpy as np

from streamcp._numerics.arrays import Floats
from streamcp.data.bounds import LabelRange
from streamcp.uncertainty.batch import PredictionBatch
from streamcp.uncertainty.knots import KnotPredictions
from streamcp.uncertainty.prediction import Prediction

_EVEN_LEVELS = np.arange(0.5, 200) / 200
_BLOCK = 4096


@dataclass(frozen=True)
class Changes:
    """For each row, a value becomes factor × value + add, and stays from `low` to `high`."""

    factors: Floats
    adds: Floats
    lows: Floats
    high: float

    def __getitem__(self, which: Any) -> "Changes":
        return Changes(self.factors[which], self.adds[which], self.lows[which], self.high)

    def applied(self, values: Floats) -> Floats:
        """To an array whose first axis is the rows. A factor of 0 makes even infinity 0."""
        scaled = np.where(self.factors > 0, values.T, 0) * self.factors
        return (scaled + self.adds).clip(self.lows, self.high).T


@dataclass(frozen=True, eq=False)
class AdjustedPredictions(PredictionBatch):
    """The model's own predictions, changed. Counts are not rounded again: 3 may become 3.3."""

    unadjusted: KnotPredictions
    changes: Changes

    def __len__(self) -> int:
        return len(self.unadjusted)

    def part(self, which: Any) -> "AdjustedPredictions":
        return AdjustedPredictions(self.unadjusted.part(which), self.changes[which])

    def one(self, i: int) -> Prediction:
        before = self.unadjusted.one(i)
        changed = _Changed(before, self.changes[[i]])
        forecast, lower, upper = changed.of(before.forecast, before.lower, before.upper).tolist()
        level = before.confidence_level
        return Prediction(forecast, lower, upper, level, before.bounds, changed, changed)

    @property
    def forecast(self) -> Floats:
        return self.changes.applied(self.unadjusted.forecast)

    @property
    def mean(self) -> Floats:
        """The mean changes as every value does, but for what a bound cuts off."""
        changes = self.changes
        means = changes.factors * self.unadjusted.mean + changes.adds
        uncut = Changes(changes.factors, changes.adds, np.full(len(self), -np.inf), np.inf)
        outer = uncut.applied(self.unadjusted.quantile(_EVEN_LEVELS[[0, -1]]))
        (cut,) = ((outer[:, 0] < changes.lows) | (outer[:, 1] > changes.high)).nonzero()
        for start in range(0, len(cut), _BLOCK):
            rows = cut[start : start + _BLOCK]
            means[rows] = self.part(rows).quantile(_EVEN_LEVELS).mean(axis=1)
        return means

    def interval(self, confidence_level: float | None = None) -> Floats:
        return self.changes.applied(self.unadjusted.interval(confidence_level))

    def quantile(self, level: Any) -> Floats:
        return self.changes.applied(self.unadjusted.quantile(level))

    def at(self, levels: Floats) -> Floats:
        """The quantiles at a row of levels for each prediction."""
        return self.changes.applied(self.unadjusted.at(levels))

    @property
    def bounds(self) -> LabelRange:
        return self.unadjusted.bounds


@dataclass(frozen=True, eq=False)
class _Changed:
    """The intervals and the distribution of one prediction, after the one row of `changes`."""

    before: Prediction
    changes: Changes

    def of(self, *values: float) -> Floats:
        return self.changes.applied(np.array([values]))[0]

    def interval(self, confidence_level: float) -> tuple[float, float]:
        lower, upper = self.of(*self.before.interval(confidence_level)).tolist()
        return lower, upper

    def quantiles(self, levels: Floats) -> Floats:
        return self.of(*self.before.quantile(levels))

    def cdf(self, label: float) -> float:
        least, greatest = self.of(*self.before.bounds)
        if least <= label < greatest:
            return self.before.cdf(self._undone(label))
        return float(label >= greatest)

    def p_value(self, label: float) -> float:
        least, forecast, greatest = self.of(
            self.before.bounds.low, self.before.forecast, self.before.bounds.high
        )
        if label == forecast or not least <= label <= greatest:
            return float(label == forecast)
        return self.before.p_value(self._undone(label))

    def _undone(self, label: float) -> float:
        """The value that became this label. A whole number comes back whole."""
        value = (label - self.changes.adds.item()) / self.changes.factors.item()
        is_whole = math.isfinite(value) and math.isclose(value, round(value), rel_tol=1e-12)
        return float(round(value)) if is_whole else value
