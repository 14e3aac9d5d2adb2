"""Intervals that keep their coverage on any stream, from a model that never stops learning."""

import math
from collections.abc import Hashable
from typing import Any, ClassVar, Self

from river import base

from streamcp._fields import Fields, Written
from streamcp.data.bounds import LabelRange
from streamcp.forecasting import Context, PendingRound
from streamcp.forecasting.forecaster import Forecaster, LinearForecaster
from streamcp.online.arguments import as_bounds
from streamcp.online.conformal import ConformalRegressor
from streamcp.online.regressor import MAX_OPEN_ROUNDS
from streamcp.online.wrapped import RiverExpert
from streamcp.uncertainty import Prediction
from streamcp.uncertainty.accounts import MAX_GROUPS, Accounts


class AdaptiveConformalRegressor(ConformalRegressor):
    """Keeps learning, fits each interval's width to its row, and holds long-run coverage.

    Each end is a quantile of the latest errors, measured in the scale that was expected for their
    rows. Its level rises with every miss on its side, until the end is the bound.

    On any sequence, even one chosen with the intervals in view, n labels have at most
    γ n + 38 + 3.4 d misses, where γ = 1 - confidence_level and at most d other labels arrive while
    a round is open. The same holds within each group. Every label must find its open round. Other
    levels and p-values agree with the model's own level, but carry no guarantee.

    >>> from river import datasets
    >>> model = AdaptiveConformalRegressor(bounds=(0, 100))
    >>> for x, y in datasets.TrumpApproval():
    ...     interval = model.predict_one(x, with_interval=True)
    ...     model.learn_one(x, y)
    >>> model.coverage > 0.88, interval.width < 2
    (True, True)

    Args:
        bounds: the least and the greatest possible label.
        regressor: any river regressor or pipeline, to make the forecast in place of our own. It is
            trained in place and receives rows unchanged.
        confidence_level: the share of labels that the intervals should hold.
        group_by: a feature whose every value gets that share too, up to 1,000 values.
        clip_labels: move a label that is out of bounds to the nearer one, instead of refusing it.
        max_open_rounds: how many forecasts may wait for their labels.
        seed: for the Fourier features and the alarm.

    Attributes:
        alarm: an `ExchangeabilityAlarm` on the size of the errors.
    """

    _changeable: ClassVar[dict[str, Any]] = {"clip_labels": bool, "regressor": id}

    def __init__(
        self,
        bounds: tuple[float, float] | LabelRange,
        *,
        regressor: base.Regressor | None = None,
        confidence_level: float = 0.9,
        group_by: Hashable = None,
        clip_labels: bool = False,
        max_open_rounds: int = MAX_OPEN_ROUNDS,
        seed: int = 0,
    ) -> None:
        super().__init__(bounds, as_bounds(bounds, LabelRange), clip_labels, max_open_rounds, seed)
        self._watch(regressor, confidence_level, group_by)
        self._numbered_group = group_by
        accounts, is_led = Accounts([(group_by, MAX_GROUPS)]), regressor is not None
        self._forecaster: Forecaster = LinearForecaster(
            self._bounds, confidence_level, accounts, is_led=is_led, seed=self.seed
        )

    def __setattr__(self, name: str, value: Any) -> None:
        if name == "regressor":
            self._wrapped = None if value is None else RiverExpert(value, self._bounds)
        super().__setattr__(name, value)

    @property
    def accounts(self) -> Accounts:
        return self._forecaster.accounts

    def to_fields(self) -> Written:
        return super().to_fields() | {"forecaster": self._forecaster}

    @classmethod
    def from_fields(cls, fields: Fields) -> Self:
        model = super().from_fields(fields)
        model._forecaster = fields.get("forecaster", type(model._forecaster))
        return model

    def _predict(self, context: Context, opening: bool) -> PendingRound:
        if self._wrapped is None:
            return self._forecaster.predict(context, math.nan)
        lead = self._wrapped.predict(context)[0] if opening else self._wrapped.peek(context)
        return self._forecaster.predict(context, lead)

    def _update(self, issued: PendingRound, context: Context, label: float) -> None:
        if self._roles.unseen:
            self._roles.check(context.row)
        if self._wrapped is not None:
            self._wrapped.update(context, None, label)
        score, resolution = self._forecaster.alarm_score(issued, label)
        self._forecaster.update(issued, context, label)
        self.alarm.update_score(score, resolution)

    def _has_rung(self, issued: PendingRound) -> bool:
        return self.alarm.drift_detected

    def _would_ring(self, issued: PendingRound, context: Context, label: float) -> bool:
        return self.alarm.would_ring(*self._forecaster.alarm_score(issued, label))

    def _distribution(self, pending: PendingRound) -> Prediction:
        return self._forecaster.distribution(pending)
