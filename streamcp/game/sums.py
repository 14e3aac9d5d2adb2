"""Sceptics add up: their sum is one Sceptic who makes all their bets."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from typing import Any, Self

import numpy as np

from streamcp._fields import Fields, Written
from streamcp._numerics.arrays import Floats
from streamcp.game.betting import BettingFunction, sum_of_bets
from streamcp.game.players import Round, observers
from streamcp.game.referee import legal_announcement, legal_stake


class Summable:
    """Gives a Sceptic `+`. The other term may be any Sceptic, and `sum` adds a list of them."""

    def __add__(self, other: object) -> ScepticSum:
        return ScepticSum.of(self, other) if _is_sceptic(other) else NotImplemented

    def __radd__(self, other: object) -> Self | ScepticSum:
        if isinstance(other, int) and other == 0:
            return self
        return ScepticSum.of(other, self) if _is_sceptic(other) else NotImplemented


class ScepticSum(Summable):
    """Stakes the sum of its parts' stakes. It announces only if every part does.

    The parts start with equal shares of the capital, and each bets from its own. Their tickets
    are netted, so all are settled by the same residual, and their capitals add up to the game's.

    >>> from streamcp.game import ConstantSceptic, KellySceptic
    >>> ConstantSceptic() + KellySceptic()
    ConstantSceptic(amount=1.0) + KellySceptic(Poly(1, 1))
    """

    def __init__(self, parts: Sequence[Any]) -> None:
        self.parts = tuple(parts)

    @staticmethod
    def of(*sceptics: object) -> ScepticSum:
        """Add any Sceptics, even if none of them has `+`."""
        parts = [part for sceptic in sceptics for part in parts_of(sceptic)]
        if not parts or not all(map(_is_sceptic, parts)):
            raise TypeError("a sum needs Sceptics, each an object with stake() or announce()")
        announces = all(hasattr(part, "announce") for part in parts)
        return AnnouncingSum(parts) if announces else ScepticSum(parts)

    def stake(self, round: Round) -> float:
        return sum(self.stake_each(round))

    def stake_each(self, round: Round) -> tuple[float, ...]:
        stakes = []
        for part, seen in self._seated(round):
            if hasattr(part, "announce"):
                move = legal_announcement(part.announce(seen), round.number)(round.forecast)
            else:
                move = part.stake(seen)
            stakes.append(legal_stake(move, seen.capital, round.number))
        return tuple(stakes)

    def observe(self, round: Round) -> None:
        for observe in observers(self.parts):
            observe(round)

    def shares(self, capital: float) -> tuple[float, ...]:
        """What each part starts with."""
        return (capital / len(self.parts),) * len(self.parts)

    def _seated(self, round: Round) -> Iterator[tuple[Any, Round]]:
        """Each part, and the round with that part's capital."""
        is_booked = len(round.capitals) == len(self.parts)
        capitals = round.capitals if is_booked else self.shares(round.capital)
        for part, capital in zip(self.parts, capitals, strict=True):
            yield part, round._replace(capital=capital, capitals=())

    def __repr__(self) -> str:
        return " + ".join(map(repr, self.parts))


class AnnouncingSum(ScepticSum):
    """Announces the sum of its parts' betting functions.

    A Predictor that answers it keeps the total capital from rising. One part may still gain what
    another loses.
    """

    def announce(self, round: Round) -> BettingFunction:
        return sum_of_bets(self.announce_each(round))

    def announce_each(self, round: Round) -> list[BettingFunction]:
        moves = (part.announce(seen) for part, seen in self._seated(round))
        return [legal_announcement(move, round.number) for move in moves]

    @property
    def weights(self) -> Floats | None:
        """The explicit weights of the parts, end to end."""
        each = [getattr(part, "weights", None) for part in self.parts]
        vectors = [weights for weights in each if isinstance(weights, np.ndarray)]
        return np.concatenate(vectors) if vectors else None

    def weight_names(self, columns: Sequence[str]) -> list[str]:
        """The names of the weights, each after the number of its part."""
        return [
            f"{number}: {name}"
            for number, part in enumerate(self.parts, start=1)
            if hasattr(part, "weight_names")
            for name in part.weight_names(columns)
        ]

    def to_fields(self) -> Written:
        return {"parts": list(self.parts)}

    @classmethod
    def from_fields(cls, fields: Fields) -> Self:
        parts = fields.get("parts", list)
        if not parts or not all(hasattr(part, "announce") for part in parts):
            raise ValueError("the field 'parts' must hold Sceptics that announce")
        return cls(parts)


def parts_of(sceptic: object) -> tuple[Any, ...]:
    """The parts of a sum, or else the Sceptic itself."""
    return sceptic.parts if isinstance(sceptic, ScepticSum) else (sceptic,)


def _is_sceptic(player: object) -> bool:
    has_move = any(callable(getattr(player, name, None)) for name in ("stake", "announce"))
    return has_move and not isinstance(player, type)
