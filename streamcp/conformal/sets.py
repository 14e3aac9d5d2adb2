"""Prediction sets on a range of labels, as unions of intervals."""

import math
from collections.abc import Callable
from dataclasses import dataclass, field
from functools import partial
from itertools import pairwise

from streamcp.conformal import scores
from streamcp.game.betting import BettingFunction, CurveBet

Intervals = tuple[tuple[float, float], ...]

# Solved ends are moved outwards by this, so that a label whose score ties with the threshold is
# not left out by the rounding of a root.
_MARGIN = 1e-12


@dataclass(frozen=True)
class PredictionSet:
    """The labels whose score is at most a threshold. `label in set` evaluates the score itself.

    Attributes:
        intervals: ((low, high), ...) in rising order. It may have gaps, and may be empty. It is
            exact where S is a polynomial in y; otherwise an interval or a gap narrower than 0.005
            of the range can be missed.
    """

    intervals: Intervals
    _admits: Callable[[float], bool] = field(repr=False, compare=False)

    def __contains__(self, label: float) -> bool:
        return bool(self._admits(label)) or any(label in ends for ends in self.intervals)

    def __bool__(self) -> bool:
        return bool(self.intervals)

    @property
    def size(self) -> float:
        """The total length of the intervals."""
        return math.fsum(high - low for low, high in self.intervals)

    @property
    def hull(self) -> tuple[float, float] | None:
        """The smallest interval that holds the set, or None if the set is empty."""
        return (self.intervals[0][0], self.intervals[-1][1]) if self else None


def score_set(score: scores.Score, betting: BettingFunction, threshold: float) -> PredictionSet:
    """{y in [-1, 1] : score(S, y) ≤ threshold}."""
    admits = partial(_admits, score, betting, threshold)
    if threshold == math.inf:
        return PredictionSet(((-1.0, 1.0),), admits)
    if score in (scores.residual, scores.above, scores.below):
        lower, upper = around(betting.answer(), threshold, -1.0, 1.0)
        ends = -1.0 if score is scores.above else lower, 1.0 if score is scores.below else upper
        return PredictionSet((ends,), admits)
    if score in (scores.stake, scores.change):
        centre = 0.0 if score is scores.stake else betting(betting.answer())
        edges = betting.solve(centre - threshold) + betting.solve(centre + threshold)
    else:
        edges = CurveBet(partial(score, betting)).solve(threshold)
    return PredictionSet(_join(edges, admits), admits)


def around(forecast: float, radius: float, low: float, high: float) -> tuple[float, float]:
    """{y : |y - forecast| ≤ radius} cut to [low, high], with every y that rounds to a tie."""
    if radius == math.inf:
        return low, high
    slack = math.ulp(radius) / 2
    lower = math.fsum((forecast, -radius, -slack))
    upper = math.fsum((forecast, radius, slack))
    return min(max(lower, low), high), min(max(upper, low), high)


def _admits(score: scores.Score, betting: BettingFunction, threshold: float, y: float) -> bool:
    return -1 <= y <= 1 and score(betting, y) <= threshold


def _join(edges: list[float], admits: Callable[[float], bool]) -> Intervals:
    """The set as intervals, given the labels at which the score meets the threshold."""
    knots = sorted({-1.0, *edges, 1.0})
    pieces = [(low, high) for low, high in pairwise(knots) if admits((low + high) / 2)]
    pieces += [(y, y) for y in knots if y in edges or admits(y)]
    joined: list[tuple[float, float]] = []
    for low, high in sorted(pieces):
        low = max(low - _MARGIN, -1.0)
        high = min(high + _MARGIN, 1.0)
        if joined and low <= joined[-1][1]:
            low = joined.pop()[0]
        joined.append((low, high))
    return tuple(joined)
