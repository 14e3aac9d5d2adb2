"""Simple Sceptics, which show what the game asks of a forecaster."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from streamcp._fields import SavedAsArguments
from streamcp.game.landmarks import LandmarkWeights
from streamcp.game.newton import NewtonWeights
from streamcp.game.players import Round
from streamcp.game.sceptics import chosen_kernel
from streamcp.game.sums import Summable
from streamcp.kernels import Kernel, Poly


@dataclass(frozen=True)
class ConstantSceptic(Summable):
    """Always stakes `amount`, and so wins from a forecaster that is too low on average."""

    amount: float = 1.0

    def stake(self, round: Round) -> float:
        return self.amount


class KellySceptic(Summable):
    """Stakes a share of its capital, and never more than it could pay.

    Its edge is the least-squares estimate of the coming residual from x and ŷ. The share is
    the multiple of the edge that would have grown the capital fastest so far, to second order:
    Kelly's rule. At most half of the capital is at risk in a round, so it stays positive. If each
    forecast is the conditional mean of its label, or its quantile in a game of quantiles, the
    capital is not expected to rise. By Ville's inequality it then ever reaches c times its start
    with probability at most 1 / c. It stops at 10^100.

    Args:
        kernel: the patterns that the edge can follow. The default, Poly(1, 1), misses a
            calibration curve that bends. One of more than 2,500 terms is seen through 200 rounds.
    """

    def __init__(self, kernel: Kernel | None = None) -> None:
        self.kernel = chosen_kernel(kernel, Poly(1, 1))
        self._estimator: NewtonWeights | LandmarkWeights | None = None
        self._unit_gains = 0.0
        self._squared_gains = 1.0

    def stake(self, round: Round) -> float:
        if not 0 < round.capital < 1e100:
            return 0.0
        share = self._edge(round) * max(self._unit_gains, 0.0) / self._squared_gains
        ticket = round.ticket
        limit = 0.5 / max(ticket.fall if share > 0 else ticket.rise, 0.01)
        return round.capital * min(max(share, -limit), limit)

    def observe(self, round: Round) -> None:
        trial = round._replace(stake=self._edge(round))
        unit_gain = trial.gain
        self._unit_gains += unit_gain
        self._squared_gains += unit_gain**2
        self._fit(round).add(round.x, round.forecast, trial.residual)

    def _edge(self, round: Round) -> float:
        return float(self._fit(round).stakes(round.x, np.array([round.forecast]))[0])

    def _fit(self, round: Round) -> NewtonWeights | LandmarkWeights:
        if self._estimator is None:
            width = len(round.x)
            is_small = self.kernel.dimension(width) <= NewtonWeights.MAX_TERMS
            kind = NewtonWeights if is_small else LandmarkWeights
            self._estimator = kind(self.kernel, width, ridge=1.0)
        return self._estimator

    def __repr__(self) -> str:
        return f"KellySceptic({self.kernel!r})"


@dataclass(frozen=True)
class StepSceptic(Summable, SavedAsArguments):
    """Announces +1 below the label `at`, and -1 from there on.

    With `ramp=0` the function jumps over zero: whatever the forecast, a whole unit is staked and
    Nature can make it win. With any positive `ramp` it falls through zero between `at - ramp`
    and `at + ramp`, and the defensive Predictor concedes nothing. Continuity is all the difference.
    """

    at: float = 0.0
    ramp: float = 0.0

    saved_arguments = ("at", "ramp")

    def announce(self, round: Round) -> Callable[[float], float]:
        return self._stake_at

    def _stake_at(self, forecast: float) -> float:
        if self.ramp > 0:
            return min(max((self.at - forecast) / self.ramp, -1.0), 1.0)
        return 1.0 if forecast < self.at else -1.0
