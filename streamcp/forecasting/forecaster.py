"""The adaptive model: from a row to its interval, and from its label back to every part."""

import copy
from abc import ABC, abstractmethod
from collections import defaultdict
from collections.abc import Hashable, Mapping
from typing import Self

from streamcp._fields import Fields, Written
from streamcp.data.bounds import LabelRange
from streamcp.data.encoder import MAX_COLUMNS, Encoder
from streamcp.forecasting.expert import Context
from streamcp.forecasting.experts.linear.expert import MAX_SLOTS, LinearExpert
from streamcp.forecasting.experts.linear.importance import (
    PAST_LABELS,
    linear_importances,
    source_of,
)
from streamcp.forecasting.experts.linear.scaled import ScaledLinear
from streamcp.forecasting.rounds import PendingRound
from streamcp.uncertainty import Prediction
from streamcp.uncertainty.accounts import Accounts
from streamcp.uncertainty.bets import Alarm
from streamcp.uncertainty.discrete import DiscreteLabels
from streamcp.uncertainty.distributions import Knots
from streamcp.uncertainty.errors import ErrorModel, alarm_score
from streamcp.uncertainty.tails import Tails, tail_miss_rate

# Behind another expert's forecast, the linear one only informs the scale, and is kept small.
SECOND_OPINION_COLUMNS, SECOND_OPINION_SLOTS = 600, 32


class Forecaster(ABC):
    """Issues intervals at a level, learns their labels in any order, and keeps the accounts."""

    def __init__(self, bounds: LabelRange, level: float, accounts: Accounts) -> None:
        self.accounts = accounts
        self._bounds, self._level, self._rate = bounds, level, tail_miss_rate(level)
        self._encoder, self._discrete = Encoder(), DiscreteLabels()

    @abstractmethod
    def predict(self, context: Context, lead: float) -> PendingRound:
        """`lead` is a wrapped regressor's forecast, or NaN."""

    @abstractmethod
    def update(self, issued: PendingRound, context: Context, label: float) -> None: ...

    @abstractmethod
    def alarm_score(self, issued: PendingRound, label: float) -> tuple[float, float]:
        """The size of the error, and the resolution at which to rank it."""

    @abstractmethod
    def distributions(self, issued: list[PendingRound]) -> list[Prediction]:
        """Of rounds that were issued since the last label."""

    @abstractmethod
    def importances(self) -> Mapping[Hashable, float]:
        """How much each of the user's features matters, in any unit."""

    def to_fields(self) -> Written:
        return {
            "bounds": self._bounds,
            "level": self._level,
            "accounts": self.accounts,
            "encoder": self._encoder,
            "discrete": self._discrete,
        }

    @classmethod
    def from_fields(cls, fields: Fields) -> Self:
        model, bounds = cls.__new__(cls), fields.get("bounds", LabelRange)
        Forecaster.__init__(model, bounds, fields["level"], fields.get("accounts", Accounts))
        model._encoder = fields.get("encoder", Encoder)
        model._discrete = fields.get("discrete", DiscreteLabels)
        return model

    def _settle(self, issued: PendingRound, context: Context, label: float) -> None:
        accounts, too_low, too_high = self.accounts, label < issued.lower, label > issued.upper
        accounts.overall.settle(too_low, too_high, self._rate, issued.n_labels)
        if accounts.groups:
            groups = accounts.of_groups(context.row)
            for account, n_then in zip(groups, issued.group_counts, strict=True):
                account.settle(too_low, too_high, self._rate, n_then)
        if self._discrete.is_counting:
            self._discrete.learn(label)


class LinearForecaster(Forecaster):
    """One expert alone, with no mixture to pay for.

    Args:
        is_led: whether another expert's forecast will take the place of the linear one's.
    """

    def __init__(
        self, bounds: LabelRange, level: float, accounts: Accounts, *, is_led: bool, seed: int
    ) -> None:
        super().__init__(bounds, level, accounts)
        self._encoder = Encoder(SECOND_OPINION_COLUMNS if is_led else MAX_COLUMNS)
        max_slots = SECOND_OPINION_SLOTS if is_led else MAX_SLOTS
        expert = LinearExpert(bounds, memory=True, seed=seed, max_slots=max_slots)
        self._linear = ScaledLinear(expert, ErrorModel(bounds, self._rate))

    def predict(self, context: Context, lead: float) -> PendingRound:
        context.packed, context.is_familiar = self._encoder.pack_known(context.cells)
        below, above, counts = self.accounts.standing(context.row)
        issued, memo = self._linear.predict(context.packed, lead, self._rate, below, above)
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
        encoder, packed, weight = self._encoder, context.packed, context.weight
        if not context.is_familiar and weight and encoder.learn(context.cells):
            self._linear.widen(encoder.width)
        if len(packed) != 8 * encoder.width:
            packed = encoder.pack(context.cells)
        delay = self.accounts.overall.usual_delay
        self._linear.update(packed, issued.memo, issued.forecast, label, weight, delay, alarm)
        self._settle(issued, context, label)

    def alarm_score(self, issued: PendingRound, label: float) -> tuple[float, float]:
        return alarm_score(self._linear.errors.state, issued.forecast, label)

    def distributions(self, issued: list[PendingRound]) -> list[Prediction]:
        linear, limits = self._linear, (self._bounds, copy.copy(self._discrete))
        ordered, predictions = linear.errors.ordered(), []  # One copy serves the whole batch.
        for pending in issued:
            memo, forecast, ends = pending.memo, pending.forecast, (pending.lower, pending.upper)
            tails = Tails(forecast, ordered, linear.scales(memo), linear.debts(memo), *limits)
            knots = Knots(linear.quantiles(memo, forecast), *limits)
            predictions.append(Prediction(forecast, *ends, self._level, self._bounds, tails, knots))
        return predictions

    def importances(self) -> Mapping[Hashable, float]:
        columns, of_labels = linear_importances(self._linear.expert)
        shares: dict[Hashable, float] = defaultdict(float, {PAST_LABELS: of_labels})
        for column, share in zip(self._encoder.columns, columns.tolist(), strict=True):
            shares[source_of(column)] += share
        return shares

    def to_fields(self) -> Written:
        return super().to_fields() | {"linear": self._linear}

    @classmethod
    def from_fields(cls, fields: Fields) -> Self:
        model = super().from_fields(fields)
        model._linear = fields.get("linear", ScaledLinear)
        return model
