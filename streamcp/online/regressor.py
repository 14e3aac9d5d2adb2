"""What our river regressors have in common."""

import copy
from abc import abstractmethod
from collections.abc import Hashable, Iterator, Sequence
from typing import Any, Generic, Literal, overload

from river import base
from river.conf import Interval

from streamcp._arrays import Floats
from streamcp.conformal.calibration import exact_level
from streamcp.data import Bounds
from streamcp.data.cells import Row
from streamcp.online.alarm import ExchangeabilityAlarm
from streamcp.online.arguments import as_bounds, whole_number
from streamcp.online.groups import Groups
from streamcp.online.parts.level import NO_GROUP
from streamcp.online.rounds import Issued, OpenRounds

MAX_OPEN_ROUNDS = 4096

Keywords = dict[str, Any]


class BoundedRegressor(base.Regressor, Generic[Issued]):
    """A regressor with bounds, which judges each label against the forecast issued for its row."""

    def __init__(
        self,
        bounds: tuple[float, float] | Bounds,
        clip_labels: bool,
        max_open_rounds: int,
        seed: int,
    ) -> None:
        self.bounds, self._bounds = bounds, as_bounds(bounds)
        self.clip_labels, self.max_open_rounds = clip_labels, max_open_rounds
        self.seed = whole_number(seed, "seed")
        self._rounds: OpenRounds[Issued] = OpenRounds(max_open_rounds)

    @property
    def n_open(self) -> int:
        """Forecasts that are waiting for their labels."""
        return len(self._rounds)

    @property
    def n_unmatched(self) -> int:
        """Labels that found no open round, and were forecast on the spot."""
        return self._rounds.n_unmatched

    @property
    def n_evicted(self) -> int:
        """Open rounds that were dropped, oldest first, to stay within `max_open_rounds`."""
        return self._rounds.n_evicted

    @abstractmethod
    def learn_one(self, x: Row, y: float, *, id: Hashable = None) -> None:
        """End the round that was opened under this id, or else for this row."""

    @abstractmethod
    def _forecast(self, x: Row) -> float:
        """The forecast, without opening a round."""

    def __setstate__(self, state: dict[str, Any]) -> None:
        # joblib hands large arrays to its workers read-only, and ours are updated in place.
        self.__dict__.update(copy.deepcopy(state))

    @classmethod
    def _unit_test_params(cls) -> Iterator[Keywords]:
        yield {"bounds": (0, 100)}


class ConformalRegressor(BoundedRegressor[Issued]):
    """A bounded regressor that also gives intervals, and keeps watch on them."""

    def _watch(
        self, regressor: base.Regressor | None, confidence_level: float, group_by: Hashable
    ) -> None:
        if regressor is not None and not callable(getattr(regressor, "predict_one", None)):
            raise TypeError(f"expected a river regressor, not {regressor!r:.60}")
        if not isinstance(group_by, Hashable):
            raise TypeError(f"group_by names one feature, not {group_by!r:.60}")
        exact_level(confidence_level)
        self.regressor, self.confidence_level, self.group_by = regressor, confidence_level, group_by
        self.alarm = ExchangeabilityAlarm(seed=self.seed)
        self._groups = Groups(group_by)

    @overload
    def predict_one(
        self,
        x: Row,
        with_interval: Literal[False] = False,
        *,
        id: Hashable = None,
        confidence_level: float | None = None,
        **kwargs: Any,
    ) -> float: ...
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

        Args:
            x: the row.
            with_interval: return the interval instead of the forecast.
            id: what `learn_one` will know the row by. Without one, it goes by the row's content.
            confidence_level: for the returned interval only. The round is judged at the model's.
            kwargs: for a wrapped regressor.
        """
        if confidence_level is None or confidence_level == self.confidence_level:
            forecast, lower, upper = self._open(x, id, kwargs)
        else:
            lower, upper = self._interval_at(x, confidence_level, kwargs)
            forecast, _, _ = self._open(x, id, kwargs)
        return Interval(lower, upper) if with_interval else forecast

    @abstractmethod
    def p_values(self, x: Row, labels: Sequence[float] | Floats, **kwargs: Any) -> Floats:
        """The p-value of each candidate label. It changes nothing."""

    @property
    def coverage(self) -> float:
        """The share of labels that fell in the interval issued for them; NaN before the first."""
        return self._groups.coverage(NO_GROUP)

    @property
    def coverage_by_group(self) -> dict[Hashable, float]:
        """The same for each value of `group_by`, with None for the rows that lack it."""
        return {value: self._groups.coverage(n) for value, n in self._groups.numbers.items()}

    @property
    def drift_detected(self) -> bool:
        """Whether the alarm rang at the last label."""
        return self.alarm.drift_detected

    @abstractmethod
    def _open(self, x: Row, id: Hashable, kwargs: Keywords) -> tuple[float, float, float]:
        """Open a round, and return its forecast and its ends."""

    @abstractmethod
    def _interval_at(self, x: Row, level: float, kwargs: Keywords) -> tuple[float, float]:
        """The ends at any level, without opening a round."""

    @abstractmethod
    def _would_ring(self, x: Row, label: float, forecast: float) -> bool:
        """Whether learning this label next would ring the alarm, given its issued forecast."""

    @property
    def _is_calibrated(self) -> bool:
        """Whether an interval that is issued now counts towards `coverage`."""
        return True
