"""The linear expert together with the model of its errors, in one compiled call each way."""

import math
from typing import Self

import numpy as np
from numpy import empty
from numpy.typing import ArrayLike

from streamcp._fields import Fields, Written
from streamcp._numerics.arrays import Floats
from streamcp._numerics.compiling import compiled
from streamcp._numerics.views import view
from streamcp.forecasting.experts.linear import batches, fit
from streamcp.forecasting.experts.linear.batches import SHORT_MEMO
from streamcp.forecasting.experts.linear.expert import LinearExpert
from streamcp.uncertainty import errors
from streamcp.uncertainty.bets import Alarm, has_draws, place_bet_on_score, record_of
from streamcp.uncertainty.errors import ErrorModel

__all__ = ["SHORT_MEMO", "ScaledLinear"]

# A round's memo is these notes, then the memo of the errors, and from SPLIT that of the expert.
N_NOTES = 3
DEBT_BELOW, DEBT_ABOVE, SPLIT = range(N_NOTES)
_NO_BETS = empty(0)


class ScaledLinear:
    """Gives a forecast, an interval and quantiles. They may be put around another's forecast."""

    def __init__(self, expert: LinearExpert, error_model: ErrorModel) -> None:
        self.expert = expert
        self.errors = error_model
        self._memo_size = N_NOTES + error_model.memo_size + expert.memo_size

    def predict(
        self, packed: bytes, offset: float, lead: float, rate: float, below: float, above: float
    ) -> tuple[tuple[float, float, float], Floats]:
        """The forecast with the ends of its interval, and the memo that `update` needs.

        Args:
            packed: the bytes of the row's floats.
            offset: the effect of the row's keys that have no column.
            lead: a forecast to issue in place of the expert's own, or NaN.
            rate: the share of labels that may lie beyond each end.
            below, above: each side's debt of misses, which moves its end out.
        """
        memo = empty(self._memo_size)
        issued = _predict(
            self.expert.state, self.errors.state, packed, offset, lead, rate, below, above, memo
        )
        return issued, memo

    def update(
        self,
        packed: bytes,
        offset: float,
        memo: Floats,
        issued: float,
        label: float,
        weight: float,
        delay: float,
        alarm: Alarm | None = None,
    ) -> float:
        """Learn the label, and return the error that is left.

        An alarm bets on the forecast's error, which costs less than a call of its own.
        """
        expert = self.expert.state
        error_model = self.errors.state
        bets = _NO_BETS if alarm is None else alarm.bets
        left = _update(
            expert, error_model, packed, offset, memo, issued, label, weight, delay, bets
        )
        if left != left and alarm is not None and alarm.draw_more():
            return self.update(packed, offset, memo, issued, label, weight, delay, alarm)
        if self.expert.lacks_slots:
            self.expert.reassign_slots(int(weight > 0))
        return left

    def predict_many(self, X: Floats) -> tuple[Floats, Floats, Floats]:
        """The rows' forecasts, their quantiles at LEVELS, and their memos of SHORT_MEMO floats.

        Nothing is changed. The expert must have no memory, as no memo has room for the last row.
        """
        return batches.predict_many(self.expert, self.errors, X)

    def update_many(
        self, X: Floats, memos: ArrayLike, labels: Floats, weights: Floats, delay: float
    ) -> None:
        """Learn the rows in order. They may have gained columns since their forecasts.

        The memos may have been kept as single floats. With one that is all 0, or is not finite,
        the row goes to the scalers and the neighbours, but the fits learn nothing from it.
        """
        batches.update_many(self.expert, self.errors, X, memos, labels, weights, delay)

    def widen(self, width: int) -> None:
        self.expert.widen(width)
        self.errors.widen(self.expert.n_slots)
        self._memo_size = N_NOTES + self.errors.memo_size + self.expert.memo_size

    def quantiles(self, memo: Floats, forecast: float) -> Floats:
        return self.errors.quantiles(memo[N_NOTES:], forecast)

    def scales(self, memo: Floats) -> tuple[float, float]:
        return self.errors.scales(memo[N_NOTES:])

    @staticmethod
    def debts(memo: Floats) -> tuple[float, float]:
        return memo.item(DEBT_BELOW), memo.item(DEBT_ABOVE)

    def to_fields(self) -> Written:
        return {"expert": self.expert, "errors": self.errors}

    @classmethod
    def from_fields(cls, fields: Fields) -> Self:
        return cls(fields.get("expert", LinearExpert), fields.get("errors", ErrorModel))


@compiled
def _predict(
    expert: Floats,
    error_model: Floats,
    packed: bytes,
    offset: float,
    lead: float,
    rate: float,
    debt_below: float,
    debt_above: float,
    memo: Floats,
) -> tuple[float, float, float]:
    memo = view(memo, 0, len(memo), np.float64)
    split = len(memo) - fit.memo_size(fit.parts(expert)[0][0])
    memo[DEBT_BELOW] = debt_below
    memo[DEBT_ABOVE] = debt_above
    memo[SPLIT] = split
    forecast = fit.predict_packed(expert, packed, offset, memo[split:])
    forecast = forecast if math.isnan(lead) else lead
    debts = debt_below, debt_above
    lower, upper = errors.predict(
        error_model, memo[split:], forecast, rate, debts, memo[N_NOTES:split]
    )
    return forecast, lower, upper


@compiled
def _update(
    expert: Floats,
    error_model: Floats,
    packed: bytes,
    offset: float,
    memo: Floats,
    issued: float,
    label: float,
    weight: float,
    delay: float,
    bets: Floats,
) -> float:
    """Returns the error that is left; or NaN, with nothing done, if the bets are out of draws."""
    if len(bets) and not has_draws(record_of(bets)):
        return math.nan
    if not (len(memo) > N_NOTES and N_NOTES < memo[SPLIT] < len(memo)):
        raise ValueError("the round is not this model's")
    memo = view(memo, 0, len(memo), np.float64)
    split = int(memo[SPLIT])
    score, resolution = errors.alarm_score(error_model, issued, label)
    residual, left = fit.update_packed(
        expert, packed, offset, memo[split:], label, weight, issued, delay
    )
    errors.update(error_model, memo[N_NOTES:split], residual, weight, delay)
    if len(bets):
        place_bet_on_score(record_of(bets), score, resolution)
    return left
