"""A person in the seat of Nature, Predictor or Sceptic."""

from typing import NamedTuple, Protocol

import numpy as np

from streamcp.data import Bounds
from streamcp.experiments import Setup
from streamcp.experiments.protocol import bets_past_the_end, is_root
from streamcp.game import Round
from streamcp.game.betting import GRID, BettingFunction
from streamcp.game.players import gain_range, safe_stake
from streamcp.terminal.figures import amount, label, stage_key

MAX_STAKE, ADVICE_KEY = 1e6, "?"


class Question(NamedTuple):
    """What a person is asked. `default` is the answer if nothing is typed.

    `advice` takes the place of the hint if it is asked for.
    """

    text: str
    allowed: Bounds
    hint: str = ""
    default: float | None = None
    advice: str = ""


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
        setup = self.desk.setup
        hint = f"Press {ADVICE_KEY} for a hint. {stage_key(setup.stages, setup.bounds)}"
        return self._ask_label("forecast", hint, _defence(round.betting, setup.bounds))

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

    def _ask_label(self, what: str, hint: str, advice: str = "") -> float:
        bounds = self.desk.setup.bounds
        question = Question(f"Your {what}, from {bounds}:", bounds, hint, advice=advice)
        return bounds.to_unit(self.desk.ask(question))


def _defence(betting: BettingFunction | None, bounds: Bounds) -> str:
    """What the defensive Predictor would forecast, and why."""
    if betting is None:
        return (
            "This Sceptic announces no S, and sees your forecast before it stakes. Only the "
            "label's expected value leaves it no gain to expect."
        )
    answer = betting.answer()
    place = f"{bounds.from_unit(answer):z.6g}"
    if not betting(GRID).any():
        return "S is 0 everywhere, so Sceptic stakes nothing, whatever you forecast."
    if is_root(betting, answer):
        return (
            f"S crosses 0 at {place}. Sceptic stakes S(forecast), so there it stakes nothing, and "
            "cannot gain whatever the label."
        )
    if bets_past_the_end(betting, answer):
        side = "higher" if answer > 0 else "lower"
        return (
            f"S never crosses 0: Sceptic always bets on a {side} label. Forecast {place}, and no "
            f"label can be {side}."
        )
    return f"S jumps over 0 at {place}, so every forecast leaves Sceptic a bet that it can win."
