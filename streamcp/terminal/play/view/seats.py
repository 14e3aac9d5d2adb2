"""A person in the seat of Nature, Predictor or Sceptic."""

from collections.abc import Callable

import numpy as np

from streamcp.data import Bounds
from streamcp.experiments import Setup
from streamcp.experiments.protocol import bets_past_the_end, is_root
from streamcp.game import IssuedInterval, Round
from streamcp.game.betting import GRID
from streamcp.game.players import gain_range, safe_stake
from streamcp.terminal.figures import amount, claim, label, label_set, stage_key
from streamcp.terminal.play.view.interval_narration import why_so_wide
from streamcp.terminal.view.question import ADVICE_KEY, Question

MAX_STAKE = 1e6
_CALM_SLOPE, _CALM_NOISE = 0.2, 0.1


class Person:
    """Plays whatever is typed.

    Attributes:
        setup, ask: the game's, and what asks for a number. They are given when the view opens.
    """

    setup: Setup
    ask: Callable[[Question], float]
    width = 1
    can_be_frozen = False

    def __init__(self, seed: int = 0) -> None:
        self._generator = np.random.default_rng(seed)

    def next_object(self) -> list[float]:
        drawn = round(self._generator.uniform(-1, 1), 2)
        hint = f"It is the clue that Predictor gets. Enter alone plays a random one, {drawn:z.2f}."
        return [self.ask(Question("Your object x, from -1 to 1:", Bounds(-1, 1), hint, drawn))]

    def forecast(self, round: Round) -> float:
        setup = self.setup
        hint = f"Press {ADVICE_KEY} for a hint. {stage_key(setup.stages, setup.bounds)}"
        return self._ask_label("forecast", hint, _defence(round, setup.bounds))

    def stake(self, round: Round) -> float:
        question = "Your stake (above 0 bets on a higher label, below 0 on a lower one):"
        safe = safe_stake(round)
        hint = f"Up to about {amount(safe)} either way risks no debt." if safe > 0 else ""
        return self.ask(Question(question, Bounds(-MAX_STAKE, MAX_STAKE), hint))

    def label(self, round: Round) -> float:
        if round.interval is not None:
            return self._label_against(round.interval, round.x.item())
        forecast = label(round.forecast, self.setup.bounds)
        side = "above" if round.stake > 0 else "below"
        (_, best) = gain_range(round)
        outlook = (
            "No label pays Sceptic."
            if amount(best) == "0"
            else f"Sceptic gains from a label {side} it."
        )
        return self._ask_label("label", f"The forecast is {forecast}. {outlook}")

    def _label_against(self, interval: IssuedInterval, x: float) -> float:
        """Enter alone plays a calm label, since a new model's intervals cannot be missed."""
        bounds = self.setup.bounds
        calm = bounds.from_unit(self._generator.normal(_CALM_SLOPE * x, _CALM_NOISE))
        if interval[:2] == (-1, 1):
            outlook = why_so_wide(interval, bounds) or "The interval is the whole range."
        else:
            outlook = f"A label outside {label_set([interval[:2]], bounds)} is a miss."
        hint = f"{outlook} Enter alone plays {label(bounds.to_unit(calm), bounds)}."
        return bounds.to_unit(self.ask(Question(f"Your label, from {bounds}:", bounds, hint, calm)))

    def _ask_label(self, what: str, hint: str, advice: str = "") -> float:
        bounds = self.setup.bounds
        question = Question(f"Your {what}, from {bounds}:", bounds, hint, advice=advice)
        return bounds.to_unit(self.ask(question))


def _defence(round: Round, bounds: Bounds) -> str:
    """What the defensive Predictor would forecast, and why."""
    betting = round.betting
    if betting is None:
        return (
            "This Sceptic announces no S, and sees your forecast before it stakes. Only the "
            f"label's {claim(round.quantile)} leaves it no gain to expect."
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
