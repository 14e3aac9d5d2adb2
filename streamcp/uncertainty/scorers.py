"""How strange each label would be for one row, to a frozen model, and the sets that follow."""

import math
from dataclasses import dataclass
from functools import partial
from typing import Any

from streamcp.conformal import Calibration, PredictionSet
from streamcp.conformal.scores import SCORES
from streamcp.conformal.sets import Intervals, around, score_set
from streamcp.data.bounds import Bounds, LabelRange
from streamcp.game import BettingFunction


@dataclass(frozen=True)
class Scorer:
    """weight · |y - centre|, in the user's units: a residual, or the stake of a linear bet."""

    forecast: float
    bounds: LabelRange
    centre: float
    weight: float = 1.0

    def score(self, labels: Any) -> Any:
        return self.weight * abs(labels - self.centre)

    def region(self, threshold: float) -> PredictionSet:
        return PredictionSet(self._intervals(threshold), partial(self._admits, threshold))

    def _intervals(self, threshold: float) -> Intervals:
        if self.score(self.bounds.clip(self.centre)) > threshold:
            return ()
        # The slack is for the rounding of the product, and of this division.
        radius = threshold if self.weight == 1 else threshold / self.weight * (1 + 4 * math.ulp(1))
        return (around(self.centre, radius, *self.bounds),)

    def _admits(self, threshold: float, label: float) -> bool:
        return label == self.bounds.clip(label) and self.score(label) <= threshold


@dataclass(frozen=True, kw_only=True)
class BettingScorer(Scorer):
    """A score of `conformal.scores`, by its name, for any betting function on [-1, 1]."""

    bounds: Bounds
    name: str
    betting: BettingFunction

    def score(self, labels: Any) -> Any:
        return SCORES[self.name](self.betting, self.bounds.to_unit(labels))

    def _intervals(self, threshold: float) -> Intervals:
        pieces = score_set(SCORES[self.name], self.betting, threshold)
        from_unit = self.bounds.from_unit
        return tuple((from_unit(low), from_unit(high)) for low, high in pieces.intervals)


@dataclass(frozen=True, eq=False)
class Sets:
    """One row's prediction sets, at every level."""

    scorer: Scorer
    calibration: Calibration

    def at(self, confidence_level: float) -> PredictionSet:
        return self.scorer.region(self.calibration.threshold(confidence_level))

    def interval(self, confidence_level: float) -> tuple[float, float]:
        """The set's hull, or the forecast alone if it is empty."""
        return self.at(confidence_level).hull or (self.scorer.forecast, self.scorer.forecast)

    def p_value(self, label: float) -> float:
        is_possible = label == self.scorer.bounds.clip(label)
        return self.calibration.p_value(self.scorer.score(label)) if is_possible else 0.0
