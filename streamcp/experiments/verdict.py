"""Who won a game, and whether Sceptic's gain is evidence against the forecasts."""

from __future__ import annotations

from typing import Literal, NamedTuple

from streamcp.experiments.protocol import is_root
from streamcp.game import Round
from streamcp.game.players import ROUNDING, gain_range

SIGNIFICANCE = 0.05

Finding = Literal["evidence", "credit", "luck", "defended", "no fault"]


class GameVerdict(NamedTuple):
    """How a game stands. It is immutable, and `after(round)` gives the next verdict.

    A stake is known before its label. So any Sceptic can be thought of as leaving the game just
    before the first stake that it might be unable to pay. If each forecast is its label's
    conditional mean, or its quantile in a game of quantiles, that capital is a non-negative
    supermartingale, and Ville's inequality applies.

    Attributes:
        peak: the greatest capital before that stake.
        overdrawn_in: the round of that stake, if there was one.
        is_defended: whether Sceptic announced every bet, and no label could have paid any.
    """

    start: float
    capital: float
    peak: float
    overdrawn_in: int | None = None
    is_defended: bool = True

    @classmethod
    def opening(cls, capital: float) -> GameVerdict:
        return cls(capital, capital, capital)

    def after(self, round: Round) -> GameVerdict:
        worst, best = gain_range(round)
        overdrawn_in = self.overdrawn_in or (round.number if self.capital + worst < 0 else None)
        is_defended = (
            self.is_defended
            and round.betting is not None
            and (best <= ROUNDING or is_root(round.betting, round.forecast))
        )
        peak = self.peak if overdrawn_in else max(self.peak, round.capital)
        return GameVerdict(self.start, round.capital, peak, overdrawn_in, is_defended)

    @property
    def factor(self) -> float:
        """How many times its starting capital Sceptic reached without risking debt."""
        return self.peak / self.start if self.start else 1.0

    @property
    def p_value(self) -> float:
        """The p-value of "each forecast is honest". It holds whenever the game stops."""
        return self.start / self.peak if self.start > 0 else 1.0

    @property
    def finding(self) -> Finding:
        if self.p_value <= SIGNIFICANCE:
            return "evidence"
        if self.is_defended:
            return "defended"
        if self.capital <= self.start + ROUNDING:
            return "no fault"
        return "credit" if self.overdrawn_in else "luck"

    @property
    def winner(self) -> Literal["predictor", "sceptic"]:
        return "predictor" if self.finding in ("defended", "no fault") else "sceptic"
