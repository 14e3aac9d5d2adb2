"""A person in the seat of Nature, Predictor or Sceptic."""

from typing import NamedTuple, Protocol

import numpy as np

from streamcp.data import Bounds
from streamcp.experiments import Setup
from streamcp.game import Round
from streamcp.game.players import gain_range, safe_stake
from streamcp.terminal.figures import amount, label, stage_key

MAX_STAKE = 1e6


class Question(NamedTuple):
    """What a person is asked. `default` is the answer if nothing is typed."""

    text: str
    allowed: Bounds
    hint: str = ""
    default: float | None = None


class Desk(Protocol):
    """Where a person is asked."""

    @property
    def setup(self) -> Setup: ...

    def ask(self, question: Question) -> float:
        """A number within the allowed range, however many tries it takes."""


class Person:
    """Plays whatever is typed at the desk, which the view provides when it opens."""

    desk: Desk
    width = 1

    def __init__(self, seed: int = 0) -> None:
        self._generator = np.random.default_rng(seed)

    def next_object(self) -> list[float]:
        drawn = round(self._generator.uniform(-1, 1), 2)
        hint = f"It is the clue that Predictor gets. Enter alone plays a random one, {drawn:z.2f}."
        return [self.desk.ask(Question("Your object x, from -1 to 1:", Bounds(-1, 1), hint, drawn))]

    def forecast(self, round: Round) -> float:
        return self._ask_label(
            "forecast", stage_key(self.desk.setup.stages, self.desk.setup.bounds)
        )

    def stake(self, round: Round) -> float:
        question = "Your stake (above 0 bets on a higher label, below 0 on a lower one):"
        safe = safe_stake(round)
        hint = f"Up to about {amount(safe)} either way risks no debt." if safe > 0 else ""
        return self.desk.ask(Question(question, Bounds(-MAX_STAKE, MAX_STAKE), hint))

    def label(self, round: Round) -> float:
        forecast = label(round.forecast, self.desk.setup.bounds)
        side, (_, best) = "above" if round.stake > 0 else "below", gain_range(round)
        outlook = (
            "No label pays Sceptic."
            if amount(best) == "0"
            else f"Sceptic gains from a label {side} it."
        )
        return self._ask_label("label", f"The forecast is {forecast}. {outlook}")

    def _ask_label(self, what: str, hint: str) -> float:
        bounds = self.desk.setup.bounds
        return bounds.to_unit(self.desk.ask(Question(f"Your {what}, from {bounds}:", bounds, hint)))
