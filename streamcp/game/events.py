"""What the engine reports: one frozen event for each move, and one for the settlement."""

from dataclasses import dataclass, field

from streamcp._numerics.arrays import Floats
from streamcp.game.betting import BettingFunction
from streamcp.game.players import IssuedInterval, Round


@dataclass(frozen=True, slots=True)
class Event:
    """Something that happened in the round with this number."""

    number: int


@dataclass(frozen=True, slots=True)
class ObjectMove(Event):
    """Nature shows x_n."""

    x: Floats


@dataclass(frozen=True, slots=True)
class Announcement(Event):
    """Sceptic shows S_n. Only a Sceptic that announces makes this move."""

    betting: BettingFunction


@dataclass(frozen=True, slots=True)
class ForecastMove(Event):
    """Predictor plays ŷ_n, and an interval if it issues one."""

    forecast: float
    interval: IssuedInterval | None = field(default=None, repr=False)


@dataclass(frozen=True, slots=True)
class StakeMove(Event):
    """Sceptic plays s_n."""

    stake: float


@dataclass(frozen=True, slots=True)
class LabelMove(Event):
    """Nature plays y_n."""

    label: float


@dataclass(frozen=True, slots=True)
class Settlement(Event):
    """The round ends.

    Attributes:
        weights: w_n, or None if no player in the game has explicit weights.
        debts: those of an adaptive interval's two sides, with this round's label counted.
    """

    round: Round
    weights: Floats | None = None
    previous_weights: Floats | None = None
    debts: tuple[float, float] | None = None

    @property
    def capital(self) -> float:
        return self.round.capital

    @property
    def update(self) -> Floats | None:
        """w_n - w_{n-1}."""
        if self.weights is None or self.previous_weights is None:
            return self.weights
        return self.weights - self.previous_weights
