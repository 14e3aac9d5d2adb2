"""The game stopped after h rounds: step h + 1 can be played from it any number of times."""

import copy
from dataclasses import dataclass, field
from typing import Self

from numpy.typing import ArrayLike

from streamcp._fields import Fields, Written
from streamcp._numerics.arrays import as_objects
from streamcp.game.betting import Bets, BettingFunction
from streamcp.game.players import AnnouncingSceptic, Round
from streamcp.game.referee import legal_announcement, read_level
from streamcp.game.sceptics import KernelSceptic
from streamcp.game.sums import Summable


@dataclass(frozen=True, eq=False)
class Snapshot(Summable):
    """A frozen copy of an announcing Sceptic, which `Game.snapshot` takes (section 3.3).

    A snapshot is itself a Sceptic that never learns, so it can take a seat in a game.

    Attributes:
        n_rounds: h, the number of rounds that had ended.
        capital: the game's capital at that time.
        width: the number of features of an object; None if no object had been shown.
        quantile: the level of the quantile that the game forecast, or None for the mean.
    """

    _sceptic: AnnouncingSceptic = field(repr=False)
    n_rounds: int
    capital: float
    width: int | None
    quantile: float | None = None

    def __post_init__(self) -> None:
        object.__setattr__(self, "_sceptic", copy.deepcopy(self._sceptic))

    def sceptic(self) -> AnnouncingSceptic:
        """A copy of the Sceptic, free to go on learning."""
        return copy.deepcopy(self._sceptic)

    def betting(self, x: ArrayLike) -> BettingFunction:
        """S_{h+1} for the object x."""
        objects = as_objects(x, self.width)
        if len(objects) != 1:
            raise ValueError(f"expected one object, not {len(objects)}")
        round = Round(self.n_rounds + 1, objects[0], self.capital, quantile=self.quantile)
        # A user's Sceptic may change as it announces, so only a copy of it is asked.
        sceptic = self._built_in or self.sceptic()
        return legal_announcement(sceptic.announce(round), round.number)

    def bets(self, objects: ArrayLike) -> Bets:
        """S_{h+1} for each row of a matrix, by the same arithmetic as `betting`."""
        objects = as_objects(objects, self.width)
        if self._built_in:
            return self._built_in.announce_many(objects, self.quantile)
        return Bets([self.betting(x) for x in objects])

    def forecast(self, x: ArrayLike) -> float:
        """The defensive forecast for the object x."""
        return self.betting(x).answer()

    def announce(self, round: Round) -> BettingFunction:
        return self.betting(round.x)

    def to_fields(self) -> Written:
        return {
            "sceptic": self._sceptic,
            "n_rounds": self.n_rounds,
            "capital": self.capital,
            "width": self.width,
            "quantile": self.quantile,
        }

    @classmethod
    def from_fields(cls, fields: Fields) -> Self:
        width = fields.optional("width", int)
        quantile = read_level(fields["quantile"], "quantile")
        return cls(fields["sceptic"], fields.count("n_rounds"), fields["capital"], width, quantile)

    @property
    def _built_in(self) -> KernelSceptic | None:
        sceptic = self._sceptic
        if isinstance(sceptic, KernelSceptic) and type(sceptic).announce is KernelSceptic.announce:
            return sceptic
        return None
