"""Predictions that come from quantiles at LEVELS, which are called their knots.

Their intervals follow the same rule as those along a window of scores. The scores are then the
distribution's own quantiles at even levels, as many as there could have been errors. So an interval
is the whole range until enough labels have come for its level.
"""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np

from streamcp._numerics.arrays import Floats
from streamcp._numerics.compiling import compiled, inlined
from streamcp.data.bounds import LabelRange
from streamcp.uncertainty.batch import PredictionBatch
from streamcp.uncertainty.discrete import WHOLE, DiscreteLabels
from streamcp.uncertainty.distributions import LEVELS, N_LEVELS, Knots, interpolate, quantile_at
from streamcp.uncertainty.errors import window_capacity
from streamcp.uncertainty.prediction import Prediction, as_levels
from streamcp.uncertainty.tails import Tails, end_rank, ends, tail_miss_rate

MEDIAN = N_LEVELS // 2
# The mean is taken over even levels within each straight piece, and each exponential tail.
_PIECES = np.r_[0, LEVELS, 1]
_MEAN_LEVELS = (_PIECES[:-1] + np.diff(_PIECES) * np.arange(0.5, 6)[:, None] / 6).ravel()
_MEAN_WEIGHTS = np.tile(np.diff(_PIECES), 6) / 6
_MEAN_BLOCK = 4096


@dataclass(frozen=True, eq=False)
class KnotPredictions(PredictionBatch):
    """A batch of them. A `Prediction` is made only for a row that is asked for.

    Attributes:
        knots: a row of rising quantiles for each prediction. The median is its forecast.
        debts: those of each prediction's lower and upper end.
        n_labels: how many labels had been learned.
        is_whole: for each prediction, whether it is rounded to whole numbers. None says no.
        means: those of totals, which are known better than their knots show.
    """

    knots: Floats
    debts: Floats
    n_labels: int
    confidence_level: float
    bounds: LabelRange
    discrete: DiscreteLabels
    is_whole: np.ndarray | None = None
    means: Floats | None = None

    def __len__(self) -> int:
        return len(self.knots)

    def part(self, which: Any) -> "KnotPredictions":
        knots = np.require(self.knots[which], requirements="O")  # A view would keep all alive.
        debts = np.require(self.debts[which], requirements="O")
        is_whole, means = (
            None if column is None else column[which] for column in (self.is_whole, self.means)
        )
        return replace(self, knots=knots, debts=debts, is_whole=is_whole, means=means)

    @staticmethod
    def joined(parts: Sequence[Any]) -> "KnotPredictions":
        """Of batches that were made together."""
        names = ["knots", "debts"] + ["is_whole"] * (parts[0].is_whole is not None)
        arrays = {name: np.concatenate([getattr(part, name) for part in parts]) for name in names}
        return replace(parts[0], **arrays)

    def one(self, i: int) -> Prediction:
        return self.with_ends(i, *self._ends[i].tolist())

    def with_ends(self, i: int, lower: float, upper: float) -> Prediction:
        """The prediction of a row whose interval is known already."""
        knots = Knots(self.knots[i], self.bounds, self.rounding(i))
        tails = _KnotTails(self, i)
        forecast = self.knots.item(i, MEDIAN)
        forecast = WHOLE.nearest(forecast) if self.rounding(i) is WHOLE else forecast
        return Prediction(forecast, lower, upper, self.confidence_level, self.bounds, tails, knots)

    @property
    def forecast(self) -> Floats:
        return self._rounded(self.knots[:, MEDIAN, np.newaxis].copy())[:, 0]

    @property
    def mean(self) -> Floats:
        if self.means is not None:
            return self.means.copy()
        starts = range(0, max(len(self), 1), _MEAN_BLOCK)
        parts = (self.part(slice(start, start + _MEAN_BLOCK)) for start in starts)
        means = np.concatenate([part.quantile(_MEAN_LEVELS) @ _MEAN_WEIGHTS for part in parts])
        return np.where(self.knots[:, 0] < self.knots[:, -1], means, self.forecast)

    def rounding(self, i: int) -> DiscreteLabels:
        return WHOLE if self.is_whole is not None and self.is_whole[i] else self.discrete

    @property
    def n_scores(self) -> int:
        return min(self.n_labels, window_capacity(tail_miss_rate(self.confidence_level)))

    def interval(self, confidence_level: float | None = None) -> Floats:
        return self._ends.copy() if confidence_level is None else self._ends_at(confidence_level)

    def quantile(self, level: Any) -> Floats:
        levels = as_levels(level)
        wanted = levels.ravel()
        is_inner = (wanted > 0) & (wanted < 1)
        found = interpolate(self.knots, np.where(is_inner, wanted, 0.5), *self.bounds)
        outer = np.where(wanted > 0, self.bounds.high, self.bounds.low)
        quantiles = np.where(is_inner, self._rounded(self.discrete.nearest_many(found)), outer)
        return quantiles.reshape(len(self), *levels.shape)

    def at(self, levels: Floats) -> Floats:
        """The quantiles at a row of levels for each prediction."""
        found = _quantiles_at(self.knots, levels.clip(1e-12, 1 - 1e-12)).clip(*self.bounds)
        return self._rounded(self.discrete.nearest_many(found))

    @cached_property
    def _ends(self) -> Floats:
        return self._ends_at(self.confidence_level)

    def _ends_at(self, confidence_level: float) -> Floats:
        rate = tail_miss_rate(confidence_level)
        found = _ends(self.knots, self.debts, self.n_scores, rate, *self.bounds)
        if self.discrete.in_use:  # An end is rounded, but not past the forecast.
            found = self.discrete.nearest_many(found)
            forecast = self.knots[:, MEDIAN]
            np.minimum(found[:, 0], forecast, out=found[:, 0])
            np.maximum(found[:, 1], forecast, out=found[:, 1])
        return self._rounded(found)

    def _rounded(self, values: Floats) -> Floats:
        if self.is_whole is None:
            return values
        whole = WHOLE.nearest_many(values).clip(*self.bounds)
        return np.where(self.is_whole[:, np.newaxis], whole, values)


@dataclass(frozen=True, eq=False)
class _KnotTails:
    """The intervals and the p-values of one row of a batch."""

    batch: KnotPredictions
    position: int

    def interval(self, confidence_level: float) -> tuple[float, float]:
        lower, upper = self.batch.part([self.position]).interval(confidence_level)[0].tolist()
        return lower, upper

    def p_value(self, label: float) -> float:
        return self._tails.p_value(label)

    @cached_property
    def _tails(self) -> Tails:
        batch = self.batch
        knots = self.batch.knots[self.position]
        m = self.batch.n_scores
        forecast = knots.item(MEDIAN)
        scale = float(_scale(knots))
        ordered = np.empty((2, m))
        levels = np.arange(1, m + 1) / (m + 1)
        ordered[1] = (interpolate(knots[None], levels, -np.inf, np.inf)[0] - forecast) / scale
        ordered[0] = -ordered[1, ::-1]
        below, above = batch.debts[self.position].tolist()
        rounding = batch.rounding(self.position)
        return Tails(forecast, ordered, (scale, scale), (below, above), batch.bounds, rounding)


def on_bounds(knots: Floats, bounds: LabelRange) -> Floats:
    """A quantile that only rounding keeps off a bound is put on it, as the labels there are."""
    margin = 1e-12 * (knots[:, -1:] - knots[:, :1])
    knots[knots <= bounds.low + margin] = bounds.low
    knots[knots >= bounds.high - margin] = bounds.high
    return knots


@inlined
def _scale(knots: Floats) -> float:
    return max((knots[-1] - knots[0]) / 6, 1e-9 * abs(knots[MEDIAN]), 1e-100)


@compiled
def _quantiles_at(knots: Floats, levels: Floats) -> Floats:
    if knots.shape != (len(levels), N_LEVELS):
        raise ValueError("expected a quantile for each of the levels, and levels for each row")
    found = np.empty(levels.shape)
    for i in range(len(levels)):
        for j in range(levels.shape[1]):
            found[i, j] = quantile_at(knots[i], levels[i, j])
    return found


@compiled
def _ends(knots: Floats, debts: Floats, m: int, rate: float, low: float, high: float) -> Floats:
    """Of the m scores of each side, only the one that the end needs is worked out."""
    if knots.shape[1] != N_LEVELS or debts.shape != (len(knots), 2):
        raise ValueError("expected a quantile for each of the levels, and two debts")
    found = np.empty((len(knots), 2))
    below = np.empty(m)
    above = np.empty(m)
    for i in range(len(knots)):
        row = knots[i]
        forecast = row[MEDIAN]
        scale = _scale(row)
        if m:
            k = end_rank(rate, debts[i, 0], m)
            below[k - 1] = (forecast - quantile_at(row, (m + 1 - k) / (m + 1))) / scale
            k = end_rank(rate, debts[i, 1], m)
            above[k - 1] = (quantile_at(row, k / (m + 1)) - forecast) / scale
        found[i, 0], found[i, 1] = ends(
            forecast, below, above, (scale, scale), (debts[i, 0], debts[i, 1]), rate, (low, high)
        )
        if row[0] == 0 and -1e-9 * scale < found[i, 0] < 0:  # Only rounding took it below 0.
            found[i, 0] = 0.0
    return found
