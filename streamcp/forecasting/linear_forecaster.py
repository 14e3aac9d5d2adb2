"""The default adaptive model, whose round is one compiled call each way."""

import copy
import math
from collections.abc import Hashable, Mapping
from typing import Any, Self

from streamcp._fields import Fields, Written
from streamcp.data.bounds import LabelRange
from streamcp.data.encoder import MAX_COLUMNS
from streamcp.forecasting.expert import Context
from streamcp.forecasting.experts.linear.expert import MAX_SLOTS, LinearExpert
from streamcp.forecasting.experts.linear.importance import feature_shares
from streamcp.forecasting.experts.linear.row_keys import RowKeys
from streamcp.forecasting.experts.linear.scaled import ScaledLinear
from streamcp.forecasting.experts.outside import WrappedRegressor
from streamcp.forecasting.forecaster import ONE_BUCKET, Forecaster
from streamcp.forecasting.rounds import PendingRound
from streamcp.uncertainty import Prediction
from streamcp.uncertainty.accounts import Accounts
from streamcp.uncertainty.bets import Alarm
from streamcp.uncertainty.distributions import Knots
from streamcp.uncertainty.errors import ErrorModel, alarm_score
from streamcp.uncertainty.tails import Tails

# Behind another expert's forecast, the linear one only informs the scale, and is kept small.
SECOND_OPINION_COLUMNS, SECOND_OPINION_SLOTS = 600, 32


class LinearForecaster(Forecaster):
    """One expert alone, with no mixture to pay for.

    Args:
        has_regressor: whether a wrapped regressor's forecast will take the linear one's place.
    """

    _regressor: WrappedRegressor | None

    def __init__(
        self,
        bounds: LabelRange,
        level: float,
        accounts: Accounts,
        *,
        has_regressor: bool,
        seed: int,
    ) -> None:
        super().__init__(bounds, level, accounts)
        self._keys = RowKeys(SECOND_OPINION_COLUMNS if has_regressor else MAX_COLUMNS)
        max_slots = SECOND_OPINION_SLOTS if has_regressor else MAX_SLOTS
        expert = LinearExpert(bounds, memory=True, seed=seed, max_slots=max_slots)
        self._linear = ScaledLinear(expert, ErrorModel(bounds, self._rate))

    def seat(self, experts: Mapping[str, Any]) -> None:
        self._regressor = experts.get("regressor")

    def predict(self, context: Context, opening: bool) -> PendingRound:
        lead = math.nan
        regressor = self._regressor
        if regressor is not None:
            lead = regressor.predict(context)[0] if opening else regressor.peek(context)
        offset = self._keys.read(context)
        below, above, counts = self.accounts.standing(context.row)
        issued, memo = self._linear.predict(context.packed, offset, lead, self._rate, below, above)
        forecast, lower, upper = issued
        if self._discrete.in_use:
            lower, upper = self._discrete.rounded(lower, forecast, upper)
        return PendingRound(
            forecast, lower, upper, self.accounts.overall.n_labels, context, memo, counts
        )

    def update(
        self, issued: PendingRound, context: Context, label: float, alarm: Alarm | None = None
    ) -> None:
        """An alarm, if one is given, bets on the `alarm_score` that the label had before."""
        if self._regressor is not None:  # It goes first, since only another's code may raise.
            self._regressor.update(context, None, label)
        keys = self._keys
        linear = self._linear
        offset = keys.admit(context, linear, self._regressor is None)
        delay = self.accounts.overall.usual_delay
        left = linear.update(
            context.packed,
            offset,
            issued.memo,
            issued.forecast,
            label,
            context.weight,
            delay,
            alarm,
        )
        if keys.sparse.is_in_use:
            keys.learn(context, left)
        self._settle(issued, context, label)

    def scales(self, issued: PendingRound) -> tuple[float, float]:
        """The size of error that was expected below the forecast, and above it."""
        return self._linear.scales(issued.memo)

    def alarm_score(self, issued: PendingRound, label: float) -> tuple[float, float]:
        return alarm_score(self._linear.errors.state, issued.forecast, label)

    def distributions(self, issued: list[PendingRound]) -> list[Prediction]:
        linear = self._linear
        limits = (self._bounds, copy.copy(self._discrete))
        ordered, predictions = linear.errors.ordered(), []  # One copy serves the whole batch.
        for pending in issued:
            memo = pending.memo
            forecast = pending.forecast
            ends = (pending.lower, pending.upper)
            tails = Tails(forecast, ordered, linear.scales(memo), linear.debts(memo), *limits)
            quantiles = linear.quantiles(memo, forecast)[None]
            pending.knots = self.quantile_accounts.defended(quantiles, ONE_BUCKET, self._bounds)
            knots = Knots(pending.knots[0], *limits)
            predictions.append(Prediction(forecast, *ends, self._level, self._bounds, tails, knots))
        return predictions

    def expert_weights(self) -> dict[str, float]:
        return {"linear" if self._regressor is None else "regressor": 1.0}

    def importances(self) -> Mapping[Hashable, float]:
        return feature_shares(self._linear.expert, self._keys)

    def to_fields(self) -> Written:
        return super().to_fields() | {"linear": self._linear, "keys": self._keys}

    @classmethod
    def from_fields(cls, fields: Fields) -> Self:
        model = super().from_fields(fields)
        model._linear = fields.get("linear", ScaledLinear)
        model._keys = fields.get("keys", RowKeys)
        return model
