"""The three roles of Protocol 1, and the record of a round, which is all that they see.

Any player may also define `observe(round)`, which is called with each ended round. A Predictor may
define `prediction_interval(round)`, to issue an interval beside each forecast.
"""

import math
from collections.abc import Callable, Iterable
from typing import NamedTuple, Protocol, TypeVar

from numpy.typing import ArrayLike

from streamcp._numerics.arrays import Floats
from streamcp._numerics.compiling import inlined
from streamcp.game.betting import BettingFunction
from streamcp.game.tickets import Ticket, game_residual, ticket_for

ROUNDING = 1e-9  # A smaller gain counts as none.

Amounts = TypeVar("Amounts", float, Floats)


@inlined
def gain(stake: Amounts, forecast: Amounts, label: Amounts) -> Amounts:
    """s_n (y_n - ŷ_n), which is C_n - C_{n-1} in the game of the mean. It takes arrays too."""
    return stake * (label - forecast)


class IssuedInterval(NamedTuple):
    """The labels from `lower` to `upper`, which a Predictor issues beside its forecast.

    Attributes:
        debts: for an adaptive interval, how many misses below and above it there had been, beyond
            their promised share.
        without_debts: where its ends would have been with no debts.
    """

    lower: float
    upper: float
    debts: tuple[float, float] | None = None
    without_debts: tuple[float, float] | None = None

    def covers(self, label: float) -> bool:
        return self.lower <= label <= self.upper


class Round(NamedTuple):
    """The moves of a round so far. A number that is still to be played is NaN.

    Attributes:
        number: n, counted from 1.
        x: Nature's object, a read-only vector.
        capital: Sceptic's capital: C_{n-1} while the round is open, and C_n once it has ended.
        betting: S_n, if Sceptic announced it.
        forecast: Predictor's ŷ_n, in [-1, 1].
        stake: Sceptic's s_n.
        label: Nature's y_n, in [-1, 1].
        quantile: τ if the forecast is of the label's τ-quantile, and None if it is of its mean.
        interval: Predictor's interval, if it issues one.
        capitals, stakes: those of each Sceptic, if Sceptic is a sum of several.
    """

    number: int
    x: Floats
    capital: float = 1.0
    betting: BettingFunction | None = None
    forecast: float = math.nan
    stake: float = math.nan
    label: float = math.nan
    quantile: float | None = None
    interval: IssuedInterval | None = None
    capitals: tuple[float, ...] = ()
    stakes: tuple[float, ...] = ()

    @property
    def ticket(self) -> Ticket:
        """The ticket that the forecast prices, settled at the label."""
        return ticket_for(
            -math.inf, self.forecast, self.label, -1.0, 1.0, self.quantile or math.nan
        )

    @property
    def residual(self) -> float:
        """r_n, which is what a stake of 1 gains: y - ŷ, or 1{y > ŷ} - (1 - τ) for a quantile.

        A label that equals a quantile's forecast counts on the side on which the stake loses.
        """
        if math.isnan(self.label):
            return math.nan
        return game_residual(self.forecast, self.label, self.quantile or math.nan, self.stake)

    @property
    def gain(self) -> float:
        """What Sceptic wins in this round, s_n r_n."""
        return self.stake * self.residual

    @property
    def loss(self) -> float:
        return forecast_loss(self.forecast, self.label, self.quantile)


def forecast_loss(forecast: float, label: float, quantile: float | None) -> float:
    """The loss that an honest forecast keeps least: the squared error, or the pinball loss."""
    excess = label - forecast
    return excess**2 if quantile is None else max(quantile * excess, (quantile - 1) * excess)


def gain_at(round: Round, label: float) -> float:
    """What the round's stake would win at this label."""
    level = round.quantile or math.nan
    return round.stake * game_residual(round.forecast, label, level, round.stake)


def gain_range(round: Round) -> tuple[float, float]:
    """The least and the most that any label could pay for the round's stake."""
    worst, best = sorted([gain_at(round, -1.0), gain_at(round, 1.0)])
    return worst, best


def safe_stake(round: Round) -> float:
    """The greatest stake that risks no debt on either side of the round's forecast."""
    losses = (-gain_range(round._replace(stake=side))[0] for side in (-1.0, 1.0))
    return round.capital / max(losses)


class Nature(Protocol):
    def next_object(self) -> ArrayLike | None:
        """The next object x_n, of the same width as those before, or None when there is none."""

    def label(self, round: Round) -> float:
        """y_n in [-1, 1], chosen with the forecast and the stake in view."""


class Predictor(Protocol):
    def forecast(self, round: Round) -> float:
        """ŷ_n in [-1, 1]."""


class Sceptic(Protocol):
    def stake(self, round: Round) -> float:
        """s_n, chosen with the forecast in view. A positive stake bets on a label above it."""


class AnnouncingSceptic(Protocol):
    def announce(self, round: Round) -> Callable[[float], float]:
        """S_n, shown before Predictor moves. The stake will be S_n(forecast)."""


def observers(players: Iterable[object]) -> list[Callable[[Round], object]]:
    """The `observe` methods of those players that have one; once, if a player has two seats."""
    distinct = {id(player): player for player in players}.values()
    return [player.observe for player in distinct if hasattr(player, "observe")]
