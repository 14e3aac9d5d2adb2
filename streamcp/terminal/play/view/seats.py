"""A person in Predictor's or Sceptic's seat."""

from typing import Protocol

from streamcp.data import Bounds
from streamcp.game import Round

MAX_STAKE = 1e6


class Desk(Protocol):
    """Where a person is asked."""

    @property
    def bounds(self) -> Bounds: ...

    def ask(self, question: str, allowed: Bounds) -> float:
        """A number within the allowed range, however many tries it takes."""


class Person:
    """Plays whatever is typed at the desk, which the view provides when it opens."""

    desk: Desk

    def forecast(self, round: Round) -> float:
        bounds = self.desk.bounds
        return bounds.to_unit(self.desk.ask(f"Your forecast, from {bounds}:", bounds))

    def stake(self, round: Round) -> float:
        question = "Your stake (above 0 bets on a higher label, below 0 on a lower one):"
        return self.desk.ask(question, Bounds(-MAX_STAKE, MAX_STAKE))
