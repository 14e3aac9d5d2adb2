"""The Brier score and the calibration curve of a game whose labels have two values."""

from __future__ import annotations

import math
from collections.abc import Sequence
from typing import NamedTuple

N_BINS = 10
# Any two rounds have at most two labels, so it takes this many to call the labels two-valued. Fewer
# rounds are enough if the two labels are the bounds.
MIN_ROUNDS = 10
MAX_WAITING = 1000


class Bin(NamedTuple):
    """The rounds whose probability lay in one tenth of [0, 1]."""

    n_rounds: int = 0
    total_probability: float = 0.0
    n_high: int = 0

    @property
    def probability(self) -> float:
        return self.total_probability / self.n_rounds

    @property
    def frequency(self) -> float:
        return self.n_high / self.n_rounds


class Reliability(NamedTuple):
    """An immutable record of constant size: `after(forecast, label)` gives the next one.

    A forecast stands for the probability of the higher label: 0 at the lower or below, and 1 at
    the higher or above.

    Attributes:
        values: the labels so far, in rising order; None once there has been a third.
        waiting: the forecasts that cannot be read as probabilities until the other label comes.
            After MAX_WAITING of them, it is taken to be the farther bound.
    """

    values: tuple[float, ...] | None = ()
    waiting: tuple[float, ...] = ()
    bins: tuple[Bin, ...] = (Bin(),) * N_BINS
    squared_error: float = 0.0

    @classmethod
    def opening(cls, quantile: float | None) -> Reliability:
        """A quantile's forecast is no probability, so its game gets a record that keeps nothing."""
        return cls() if quantile is None else cls(None)

    def after(self, forecast: float, label: float) -> Reliability:
        if self.values is None:
            return self
        if len(self.values) == 2:
            return self._scored(forecast, label) if label in self.values else Reliability(None)
        first = self.values[0] if self.values else label
        if label == first and len(self.waiting) < MAX_WAITING:
            return Reliability((first,), (*self.waiting, forecast))
        other = -math.copysign(1, first) if label == first else label
        result = Reliability((min(first, other), max(first, other)))
        for earlier in self.waiting:
            result = result._scored(earlier, first)
        return result._scored(forecast, label)

    @classmethod
    def pooled(cls, games: Sequence[Reliability]) -> Reliability:
        """The rounds of several games as one, if they all have the same two labels."""
        if len({game.values for game in games}) != 1:
            return cls(None)
        alike = zip(*(game.bins for game in games), strict=True)
        bins = tuple(Bin._make(map(sum, zip(*each, strict=True))) for each in alike)
        return cls(games[0].values, (), bins, sum(game.squared_error for game in games))

    @property
    def is_binary(self) -> bool:
        """Whether the labels have two values. The figures below mean nothing otherwise."""
        is_sure = self.n_rounds >= MIN_ROUNDS or self.values == (-1, 1)
        return is_sure and 0 < sum(each.n_high for each in self.bins) < self.n_rounds

    @property
    def n_rounds(self) -> int:
        return sum(each.n_rounds for each in self.bins)

    @property
    def brier(self) -> float | None:
        """The mean of (probability - outcome)², from 0 to 1."""
        return self.squared_error / self.n_rounds if self.is_binary else None

    @property
    def constant_brier(self) -> float:
        """The score of the best constant probability, which is known only in hindsight."""
        share = sum(each.n_high for each in self.bins) / self.n_rounds
        return share * (1 - share)

    @property
    def curve(self) -> list[Bin]:
        return [each for each in self.bins if each.n_rounds]

    def _scored(self, forecast: float, label: float) -> Reliability:
        low, high = self.values or ()
        probability = min(max((forecast - low) / (high - low), 0.0), 1.0)
        is_high = label == high
        # The small excess keeps a probability such as 0.3 from being rounded into the bin below.
        k = min(int(probability * N_BINS + 1e-9), N_BINS - 1)
        n, total, n_high = self.bins[k]
        grown = Bin(n + 1, total + probability, n_high + is_high)
        return self._replace(
            bins=(*self.bins[:k], grown, *self.bins[k + 1 :]),
            squared_error=self.squared_error + (probability - is_high) ** 2,
        )
