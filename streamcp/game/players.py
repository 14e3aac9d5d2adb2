"""The three roles of Protocol 1, and the record of a round, which is all that they see.

Any player may also define `observe(round)`, which is called with each ended round.
"""

import math
from collections.abc import Callable, Iterable
from typing import NamedTuple, Protocol, TypeVar

from numpy.typing import ArrayLike

from streamcp._numerics.arrays import Floats
from streamcp._numerics.compiling import inlined
from streamcp.game.betting import BettingFunction

Amounts = TypeVar("Amounts", float, Floats)


@inlined
def gain(stake: Amounts, forecast: Amounts, label: Amounts) -> Amounts:
    """C_n - C_{n-1} = s_n (y_n - ŷ_n), for a round or for arrays of rounds."""
    return stake * (label - forecast)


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
    """

    number: int
    x: Floats
    capital: float = 1.0
    betting: BettingFunction | None = None
    forecast: float = math.nan
    stake: float = math.nan
    label: float = math.nan

    @property
    def residual(self) -> float:
        return self.label - self.forecast

    @property
    def gain(self) -> float:
        """What Sceptic wins in this round, s_n (y_n - ŷ_n)."""
        return gain(self.stake, self.forecast, self.label)


def gain_range(round: Round) -> tuple[float, float]:
    """The least and the most that any label could pay for the round's stake."""
    worst, best = sorted(gain(round.stake, round.forecast, end) for end in (-1.0, 1.0))
    return worst, best


def unit_risk(forecast: float, side: float) -> float:
    """The most that a stake of 1 can lose, on a higher label if `side` > 0 and else a lower one."""
    stake = 1.0 if side > 0 else -1.0
    return -gain(stake, forecast, -stake)


def safe_stake(round: Round) -> float:
    """The greatest stake that risks no debt on either side of the round's forecast."""
    return round.capital / max(unit_risk(round.forecast, side) for side in (-1.0, 1.0))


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
