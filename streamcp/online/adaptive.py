"""Quantiles, and intervals whose coverage holds on any stream, from a model that keeps learning."""

import copy
from collections.abc import Hashable, Sequence
from typing import Any, ClassVar, Self

from river import base

from streamcp._fields import Fields, Written
from streamcp.data.bounds import LabelRange
from streamcp.data.cells import Row
from streamcp.forecasting import Context, Expert, PanelExpert, PendingRound
from streamcp.forecasting.assembly import named_experts, new_forecaster
from streamcp.forecasting.experts.columns import column_experts
from streamcp.forecasting.linear_forecaster import LinearForecaster
from streamcp.online.alarm import ExchangeabilityAlarm
from streamcp.online.arguments import (
    as_bounds,
    as_holidays,
    one_feature,
    saved_holidays,
    series_roles,
)
from streamcp.online.batches import BatchRegressor
from streamcp.online.panel_batches import PanelBatches
from streamcp.online.regressor import MAX_OPEN_ROUNDS
from streamcp.online.row_batches import RowBatches
from streamcp.online.wrapped import RiverExpert
from streamcp.uncertainty import Prediction
from streamcp.uncertainty.accounts import HORIZON, Accounts

MAX_OPEN_ROUNDS_AHEAD = 200_000


class AdaptiveConformalRegressor(BatchRegressor):
    """Keeps learning, gives each row a distribution, and holds long-run coverage.

    On any sequence, even one chosen with the intervals in view, n labels have at most
    γ n + 38 + 3.4 d misses, where γ = 1 - confidence_level and at most d other labels arrive while
    a round is open. The same holds within each group and series, counting only its own labels.
    Every label must find its open round. Its quantiles come true at their levels in the long run
    too, by docs/guarantees.md. Other levels of the interval, and p-values, carry no guarantee.

    >>> from river import datasets
    >>> model = AdaptiveConformalRegressor(bounds=(0, 100))
    >>> for x, y in datasets.TrumpApproval():
    ...     interval = model.predict_one(x, with_interval=True)
    ...     model.learn_one(x, y)
    >>> model.coverage > 0.88, interval.width < 2
    (True, True)

    Args:
        bounds: the least and the greatest possible label. Either may be infinite.
        regressor: any river regressor or pipeline, which is trained in place and receives rows
            unchanged. It makes the forecast or, beside other experts, is one of them.
        confidence_level: the share of labels that the intervals should hold.
        group_by: a feature whose every value gets that share too, up to 1,000 values.
        time: the feature that holds the moment that the row is about.
        series: the feature, or a list of the features, that say whose row it is. Each of up to
            10,000 series has its own lags, size, coverage and alarm.
        forest: whether to grow trees; by default, when `time` is given.
        forecasts: features that hold somebody's forecasts, to calibrate and combine with ours: a
            list of names, or a mapping from names to the levels of their quantiles.
        experts: further objects that follow `streamcp.forecasting.Expert` or, with `time` or
            `series`, `PanelExpert`, as a `Pretrained` model does. They are copied.
        holidays: with `time`, a country such as "US" or "DE-BY", a mapping from dates to names, or
            a list of those. It learns what each holiday, and each day around it, does.
        clip_labels: move a label that is out of bounds to the nearer one, instead of refusing it.
        max_open_rounds: how many forecasts may wait for their labels: by default 4,096, or 200,000
            with `time` or `series`.
        seed: for the Fourier features, the trees and the alarms.

    Attributes:
        alarm: an `ExchangeabilityAlarm` on the size of the errors, of the rows that have no other.
    """

    _changeable: ClassVar[dict[str, Any]] = {"clip_labels": bool, "regressor": id}
    _saved_arguments = (
        *BatchRegressor._saved_arguments,
        "time",
        "series",
        "forest",
        "forecasts",
        "experts",
        "holidays",
    )

    def __init__(
        self,
        bounds: tuple[float, float] | LabelRange,
        *,
        regressor: base.Regressor | None = None,
        confidence_level: float = 0.9,
        group_by: Hashable = None,
        time: Hashable = None,
        series: Hashable | list[Hashable] = None,
        forest: bool | None = None,
        forecasts: Any = None,
        experts: Sequence[Expert | PanelExpert] | None = None,
        holidays: Any = None,
        clip_labels: bool = False,
        max_open_rounds: int | None = None,
        seed: int = 0,
    ) -> None:
        self._is_panel = time is not None or series not in (None, [])
        if max_open_rounds is None:
            max_open_rounds = MAX_OPEN_ROUNDS_AHEAD if self._is_panel else MAX_OPEN_ROUNDS
        super().__init__(bounds, as_bounds(bounds, LabelRange), clip_labels, max_open_rounds, seed)
        self.time, self.series = one_feature(time, "time"), series
        placing = series_roles(time, series)
        if forest not in (None, True, False):
            raise TypeError(f"forest is True, False or None, not {forest!r:.60}")
        self.forest, self.forecasts, self.experts = forest, forecasts, experts
        self.holidays = holidays

        columns = column_experts(forecasts)
        names = tuple(name for expert in columns for name in expert.levels)
        roles = placing._replace(group_by=one_feature(group_by, "group_by"), forecasts=names)
        self._watch(regressor, confidence_level, roles)
        self._numbered_group, has_regressor = group_by, regressor is not None
        self._outside = named_experts(
            [*columns, *copy.deepcopy(experts or [])], roles, has_regressor
        )
        self._forecaster = new_forecaster(
            self._bounds,
            confidence_level,
            roles,
            forest=time is not None if forest is None else bool(forest),
            n_outside=len(self._outside),
            has_regressor=has_regressor,
            seed=self.seed,
            holidays=as_holidays(holidays, time),
        )
        self._rounds = self._forecaster.new_table(self.max_open_rounds)
        self._seat(self._wrapped)

    def __setattr__(self, name: str, value: Any) -> None:
        if name == "regressor":
            wrapped = None if value is None else RiverExpert(value, self._bounds)
            if hasattr(self, "_forecaster"):
                self._seat(wrapped)
            self._wrapped = wrapped
        super().__setattr__(name, value)

    def moment(self, x: Row) -> float:
        """The row's time, in seconds on its own wall clock since 1970."""
        return self.roles.time_of(x)[0]

    @property
    def batches(self) -> RowBatches:
        if self._is_panel:
            return PanelBatches(self, self._rounds, self._forecaster, self._alarms, self._unseen)
        return super().batches

    @property
    def alarms(self) -> dict[Hashable, ExchangeabilityAlarm]:
        """One for each series."""
        return self._alarms.by_series

    @property
    def accounts(self) -> Accounts:
        return self._forecaster.accounts

    @property
    def coverage_by_series(self) -> dict[Hashable, float]:
        """The coverage of each series, with None for the rows that name none."""
        with self.lock:
            return self.accounts.coverage_by(self.roles.series)

    @property
    def coverage_by_horizon(self) -> dict[Any, float]:
        """By the steps that a row lay past its series' last label, with 0 if that had none."""
        with self.lock:
            return dict(sorted(self.accounts.coverage_by(HORIZON).items()))

    @property
    def expert_weights(self) -> dict[str, float]:
        """Each expert's weight in the mixture, by name. They sum to 1."""
        with self.lock:
            return self._forecaster.expert_weights()

    @property
    def feature_importances(self) -> dict[Hashable, float]:
        """The share that each feature has in our own experts' forecasts, the greatest first.

        What is derived from a feature counts as that feature. It describes the model, not a cause.
        """
        with self.lock:
            shares = self._forecaster.importances()
        total = sum(shares.values())
        ranked = sorted(shares.items(), key=lambda item: -item[1])
        return {name: share / total for name, share in ranked if share > 0}

    def to_fields(self) -> Written:
        written = super().to_fields() | self._alarms.series_fields()
        written["arguments"]["holidays"] = saved_holidays(self.holidays)
        return written | {"forecaster": self._forecaster}

    @classmethod
    def from_fields(cls, fields: Fields) -> Self:
        model = super().from_fields(fields)
        model._forecaster = fields.get("forecaster", type(model._forecaster))
        model._seat(model._wrapped)
        model._alarms.read_series(fields, model.accounts)
        return model

    def _seat(self, wrapped: RiverExpert | None) -> None:
        """Give the forecaster its outside experts, and see whether the direct round can serve."""
        forecaster, is_plain = self._forecaster, wrapped is None and self.group_by is None
        forecaster.seat(({} if wrapped is None else {"regressor": wrapped}) | self._outside)
        self._direct = forecaster if is_plain and type(forecaster) is LinearForecaster else None

    def _predict(self, context: Context, opening: bool) -> PendingRound:
        return self._forecaster.predict(context, opening)

    def _predict_many(self, contexts: Sequence[Context]) -> list[PendingRound]:
        return self._forecaster.predict_many(contexts, True)

    def _update(self, issued: PendingRound, context: Context, label: float) -> None:
        if self._unseen.roles:
            self._unseen.check(context.row)
        score, resolution = self._forecaster.alarm_score(issued, label)
        self._forecaster.update(issued, context, label)
        if self._forecaster.is_judged(issued):
            self._alarms.bet(self._series_of(issued), score, resolution, self.accounts)

    def _series_of(self, issued: PendingRound) -> Hashable:
        return issued.memo.rows.series[0] if self._is_panel else None

    def _has_rung(self, issued: PendingRound) -> bool:
        return self.drift_detected

    def _would_ring(self, issued: PendingRound, context: Context, label: float) -> bool:
        alarm = self._alarms.of(self._series_of(issued))
        return alarm.would_ring(*self._forecaster.alarm_score(issued, label))

    def _distributions(self, issued: list[PendingRound]) -> list[Prediction]:
        return self._forecaster.distributions(issued)
