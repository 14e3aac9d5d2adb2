"""What the adaptive and the inductive regressor have in common."""

import math
from abc import abstractmethod
from collections.abc import Hashable, Sequence
from typing import Any, Literal, Self, overload

import numpy as np
from river import base
from river.conf import Interval

from streamcp._fields import Fields, Written
from streamcp._numerics.arrays import Floats, finite
from streamcp.conformal.calibration import exact_level
from streamcp.data.cells import Row, read_cells
from streamcp.data.roles import Roles, UnseenFeatures
from streamcp.forecasting import Context, PendingRound
from streamcp.forecasting.linear_forecaster import LinearForecaster
from streamcp.online.alarm import ExchangeabilityAlarm
from streamcp.online.keywords import Keywords
from streamcp.online.point_forecast import PointForecast, point_forecast
from streamcp.online.regressor import RoundRegressor
from streamcp.online.wrapped import RiverExpert
from streamcp.uncertainty import Prediction
from streamcp.uncertainty.accounts import Accounts


class ConformalRegressor(RoundRegressor):
    """A regressor that also gives intervals and distributions, and keeps watch on them.

    Attributes:
        roles: the features that its arguments name, such as the time and the series.
    """

    _saved_arguments = (
        *RoundRegressor._saved_arguments,
        "regressor",
        "confidence_level",
        "group_by",
    )
    _wrapped: RiverExpert | None

    def _watch(
        self, regressor: base.Regressor | None, confidence_level: float, roles: Roles
    ) -> None:
        exact_level(confidence_level)
        self.regressor = regressor
        self.confidence_level = confidence_level
        self.roles = roles
        self.group_by = roles.group_by
        self._alarm, self._unseen = ExchangeabilityAlarm(seed=self.seed), UnseenFeatures(roles)
        # A forecaster for which `_predict` and `_update` would do no more than call it and the
        # alarm. The commonest round goes straight to it, since those layers cost a tenth of a step.
        self._direct: LinearForecaster | None = None

    @overload
    def predict_one(
        self,
        x: Row,
        with_interval: Literal[False] = False,
        *,
        id: Hashable = None,
        confidence_level: float | None = None,
        **kwargs: Any,
    ) -> PointForecast: ...
    @overload
    def predict_one(
        self,
        x: Row,
        with_interval: Literal[True],
        *,
        id: Hashable = None,
        confidence_level: float | None = None,
        **kwargs: Any,
    ) -> Interval: ...
    def predict_one(
        self,
        x: Row,
        with_interval: bool = False,
        *,
        id: Hashable = None,
        confidence_level: float | None = None,
        **kwargs: Any,
    ) -> float | Interval:
        """The forecast or the interval, within the bounds. It opens a round for the row's label.

        The forecast is a float that also has its `interval`, for river's tools to measure.

        Args:
            x: the row.
            with_interval: return the interval instead of the forecast.
            id: what `learn_one` will know the row by. Without one, it goes by the row's content.
            confidence_level: for the returned interval only. The round is judged at the model's.
            kwargs: for a wrapped regressor.
        """
        if confidence_level is not None:
            exact_level(confidence_level)
            prediction = self.predict_distribution(x, id=id, **kwargs)
            ends = prediction.interval(confidence_level)
            return Interval(*ends) if with_interval else point_forecast(prediction.forecast, *ends)
        self.lock.acquire()  # Quicker than `with`.
        try:
            direct = self._direct
            rounds = self._rounds
            if (
                direct is None
                or id is not None
                or kwargs
                or type(x) is not dict
                or rounds.lone is not None
                or rounds.waiting
            ):
                pending = self._open(x, id, kwargs)
            else:
                row = x.copy()
                context = Context(row, read_cells(row, None, False), None, kwargs)
                pending = rounds.lone = direct.predict(context, True)
        finally:
            self.lock.release()
        if with_interval:
            return Interval(pending.lower, pending.upper)
        return point_forecast(pending.forecast, pending.lower, pending.upper)

    def learn_one(
        self, x: Row, y: float, *, id: Hashable = None, w: float = 1.0, **kwargs: Any
    ) -> None:
        """`close_round`, for river. A label with no open round is forecast on the spot."""
        self.lock.acquire()
        try:
            direct = self._direct
            alarm = self._alarm
            # Another kind of alarm may have an `update_score` of its own.
            if (
                direct is not None
                and w == 1.0
                and not kwargs
                and type(alarm) is ExchangeabilityAlarm
                and (found := self._rounds.find_alike(id, x)) is not None
            ):
                direct.update(found, found.context, self._bounds.check(y, self.clip_labels), alarm)
                self._rounds.close_lone()
            else:
                self._close(x, y, id, w, kwargs)
        finally:
            self.lock.release()

    def predict_distribution(self, x: Row, *, id: Hashable = None, **kwargs: Any) -> Prediction:
        """The row's quantiles, cdf and intervals. It opens a round, as `predict_one` does."""
        with self.lock:
            return self._distributions([self._open(x, id, kwargs)])[0]

    def peek_distribution(self, x: Row, **kwargs: Any) -> Prediction:
        """What `predict_distribution` would give. It opens no round, and changes nothing."""
        with self.lock:
            return self._distributions([self.peek(x, **kwargs)])[0]

    def p_values(self, x: Row, labels: Sequence[float] | Floats, **kwargs: Any) -> Floats:
        """For each label, the significance level from which it is left out. It changes nothing."""
        finite(labels, "labels")
        return np.asarray(self.peek_distribution(x, **kwargs).p_value(labels))

    @property
    @abstractmethod
    def accounts(self) -> Accounts:
        """How many labels were judged and how many covered, overall and by group."""

    @property
    def is_calibrated(self) -> bool:
        """Whether an interval that is issued now counts towards `coverage`."""
        return True

    @property
    def coverage(self) -> float:
        """The share of labels that fell in the interval issued for them.

        It is NaN before the first label, and while many labels cannot find their rounds.
        """
        return math.nan if self._rounds.is_lost else self.accounts.overall.coverage

    @property
    def coverage_by_group(self) -> dict[Hashable, float]:
        """The same for each value of `group_by`, with None for the rows that lack it."""
        with self.lock:
            return self._told(self.accounts.coverage_by(self.group_by))

    @property
    def drift_detected(self) -> bool:
        """Whether the alarm of the last label's series rang at it."""
        return self._alarm.drift_detected

    @property
    def alarm(self) -> ExchangeabilityAlarm:
        """It watches the rows whose series has no alarm of its own."""
        return self._alarm

    @alarm.setter
    def alarm(self, alarm: ExchangeabilityAlarm) -> None:
        self._alarm = alarm

    def to_fields(self) -> Written:
        return super().to_fields() | {"alarm": self.alarm, "unseen": list(self._unseen.roles)}

    @classmethod
    def from_fields(cls, fields: Fields) -> Self:
        model = super().from_fields(fields)
        model.alarm = fields.get("alarm", ExchangeabilityAlarm)
        model._unseen.keep_only(fields.get("unseen", list))
        return model

    @abstractmethod
    def _distributions(self, issued: list[PendingRound]) -> list[Prediction]:
        """For rounds that were issued since the last label."""

    def check_keywords(self, keywords: Keywords) -> None:
        if self._wrapped is None:
            super().check_keywords(keywords)
        else:
            self._wrapped.check(keywords)
