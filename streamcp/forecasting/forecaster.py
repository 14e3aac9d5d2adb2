"""What the adaptive models share: from a row to its interval, and from its label back."""

import copy
from abc import ABC, abstractmethod
from collections.abc import Hashable, Mapping
from typing import Any, Protocol, Self

import numpy as np

from streamcp._fields import Fields, Written
from streamcp._numerics.arrays import Floats, Integers
from streamcp.data.bounds import LabelRange
from streamcp.forecasting.expert import Context
from streamcp.forecasting.experts.columns import ColumnExpert
from streamcp.forecasting.mixture import Mixture
from streamcp.forecasting.open_rounds import OpenRounds
from streamcp.forecasting.rounds import PendingRound
from streamcp.forecasting.row_rounds import RowRounds
from streamcp.uncertainty import Prediction
from streamcp.uncertainty.accounts import Accounts
from streamcp.uncertainty.discrete import DiscreteLabels
from streamcp.uncertainty.distributions import LEVELS
from streamcp.uncertainty.knots import KnotPredictions, on_bounds
from streamcp.uncertainty.quantile_accounts import QuantileAccounts
from streamcp.uncertainty.recalibration import Recalibration
from streamcp.uncertainty.tails import tail_miss_rate

ONE_BUCKET = np.zeros(1, np.int64)


class AccountHolder:
    """The accounts by which a model's intervals and quantiles are moved until they come true."""

    def __init__(
        self, bounds: LabelRange, level: float, accounts: Accounts, n_buckets: int = 1
    ) -> None:
        self.accounts = accounts
        self.quantile_accounts = QuantileAccounts(n_buckets)
        self._bounds = bounds
        self._level = level
        self._rate = tail_miss_rate(level)
        self._discrete = DiscreteLabels()

    def to_fields(self) -> Written:
        return {
            "bounds": self._bounds,
            "level": self._level,
            "accounts": self.accounts,
            "quantile_accounts": self.quantile_accounts,
            "discrete": self._discrete,
        }

    @classmethod
    def from_fields(cls, fields: Fields) -> Self:
        model = cls.__new__(cls)
        bounds = fields.get("bounds", LabelRange)
        AccountHolder.__init__(model, bounds, fields["level"], fields.get("accounts", Accounts))
        model.quantile_accounts = fields.get("quantile_accounts", QuantileAccounts)
        model._discrete = fields.get("discrete", DiscreteLabels)
        return model


class Forecaster(AccountHolder, ABC):
    """Issues an interval for one row at a time, and learns the labels in any order."""

    def new_table(self, capacity: int) -> OpenRounds:
        """An empty table that can hold its open rounds."""
        return RowRounds(capacity)

    @abstractmethod
    def seat(self, experts: Mapping[str, Any]) -> None:
        """Take the outside experts, by name. They are not saved, so a loaded model needs it too."""

    @abstractmethod
    def predict(self, context: Context, opening: bool) -> PendingRound:
        """Unless a round is opening, a wrapped regressor of ours must not open one either."""

    @abstractmethod
    def update(self, issued: PendingRound, context: Context, label: float) -> None: ...

    @abstractmethod
    def alarm_score(self, issued: PendingRound, label: float) -> tuple[float, float]:
        """The size of the error, and the resolution at which to rank it."""

    @abstractmethod
    def distributions(self, issued: list[PendingRound]) -> list[Prediction]:
        """Of rounds that were issued since the last label."""

    @abstractmethod
    def expert_weights(self) -> dict[str, float]: ...

    @abstractmethod
    def importances(self) -> Mapping[Hashable, float]:
        """How much each of the user's features matters, in any unit."""

    def _settle(self, issued: PendingRound, context: Context, label: float) -> None:
        accounts = self.accounts
        too_low = label < issued.lower
        too_high = label > issued.upper
        accounts.overall.settle(too_low, too_high, self._rate, issued.n_labels)
        if accounts.groups:
            groups = accounts.of_groups(context.row)
            for account, n_then in zip(groups, issued.group_counts, strict=True):
                account.settle(too_low, too_high, self._rate, n_then)
        if issued.knots is not None:
            labels = self._discrete.stretches(np.array([label]))
            delay = accounts.overall.usual_delay
            self.quantile_accounts.settle(issued.knots, ONE_BUCKET, labels, delay)
        if self._discrete.is_counting:
            self._discrete.learn(label)


class OwnExperts(Protocol):
    @property
    def names(self) -> tuple[str, ...]: ...

    def importances(self, weights: Floats) -> dict[Hashable, float]: ...


class Mixing(AccountHolder):
    """Its forecast is the median of a mixture, and its intervals reach along that distribution.

    Attributes:
        stack: our own experts.
        outside: the others, by name. Each is calibrated by where its labels have fallen.
    """

    def __init__(
        self,
        bounds: LabelRange,
        level: float,
        accounts: Accounts,
        stack: OwnExperts,
        n_outside: int,
        n_buckets: int = 1,
    ) -> None:
        super().__init__(bounds, level, accounts, n_buckets)
        self.stack = stack
        self._n_taught = 0
        self.outside: dict[str, Any] = {}
        self._recalibrations = [Recalibration() for _ in range(n_outside)]
        self._mixture = Mixture(len(stack.names) + n_outside, n_buckets)

    def seat(self, experts: Mapping[str, Any]) -> None:
        if len(experts) != len(self._recalibrations):
            raise AttributeError("a regressor cannot join or leave a mixture once it is made")
        self.outside = dict(experts)

    def expert_weights(self) -> dict[str, float]:
        names = [*self.stack.names, *self.outside]
        return dict(zip(names, self._mixture.weights.tolist(), strict=True))

    def importances(self) -> Mapping[Hashable, float]:
        weights = self._mixture.weights
        n_own = len(self.stack.names)
        shares = self.stack.importances(weights[:n_own])
        for expert, weight in zip(self.outside.values(), weights[n_own:].tolist(), strict=True):
            for feature in (features := expert.levels if isinstance(expert, ColumnExpert) else ()):
                shares[feature] += weight / len(features)
        return shares

    def to_fields(self) -> Written:
        return super().to_fields() | {
            "stack": self.stack,
            "recalibrations": self._recalibrations,
            "mixture": self._mixture,
            "n_taught": self._n_taught,
        }

    @classmethod
    def from_fields(cls, fields: Fields) -> Self:
        model = super().from_fields(fields)
        model._recalibrations = fields.each("recalibrations", Recalibration)
        model.outside = {}
        model._mixture, model._n_taught = fields.get("mixture", Mixture), fields.count("n_taught")
        return model

    def _defended(self, mixed: Floats, buckets: Integers) -> Floats:
        """Before the first label, the quantiles spread evenly over the bounds, if they can."""
        low, high = bounds = self._bounds
        if not self._n_taught and bounds.is_finite:
            mixed[:] = low + LEVELS * (high - low)
        knots = self.quantile_accounts.defended(np.ascontiguousarray(mixed), buckets, bounds)
        if len(knots) == 1:  # Most single rows are well inside, which is quicker to see this way.
            least = knots.item(0)
            greatest = knots.item(-1)
            if min(least - low, high - greatest) > 1e-9 * (greatest - least):
                return knots
        return on_bounds(knots, bounds)

    def _predictions(self, knots: Floats, debts: Floats) -> KnotPredictions:
        discrete = self._discrete
        if discrete.is_counting:  # Otherwise it never changes again.
            discrete = copy.copy(discrete)
        return KnotPredictions(knots, debts, self._n_taught, self._level, self._bounds, discrete)
