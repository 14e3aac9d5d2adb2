"""The paper on a stream: learn h rows, freeze, calibrate on m, then give sets."""

import copy
import math
from collections.abc import Hashable, Iterator
from functools import partial
from typing import Any, ClassVar, Self

from river import base

from streamcp._fields import Fields, Written
from streamcp.conformal import Calibration, PredictionSet
from streamcp.conformal.calibration import exact_level
from streamcp.conformal.scores import SCORES
from streamcp.data import Bounds
from streamcp.data.cells import Row
from streamcp.data.roles import Roles
from streamcp.forecasting import Context, PendingRound
from streamcp.online.arguments import as_bounds, calibration_size, one_feature, whole_number
from streamcp.online.batches import BatchRegressor
from streamcp.online.defensive import DefensiveRegressor
from streamcp.online.keywords import Keywords
from streamcp.online.regressor import MAX_OPEN_ROUNDS
from streamcp.online.wrapped import RiverExpert
from streamcp.uncertainty import Prediction
from streamcp.uncertainty.accounts import MAX_GROUPS, Accounts
from streamcp.uncertainty.distributions import Steps
from streamcp.uncertainty.scorers import Scorer, Sets


class InductiveConformalRegressor(BatchRegressor):
    """Learns the first rows, freezes everything, and ranks later rows among the next ones.

    If the calibration rows and a later row are exchangeable, that row's set holds its label with
    probability at least `confidence_level`, over the draw of all of them. Until the scores are
    enough for the level, the set is the whole range, and such rounds do not count in `coverage`.

    >>> from river import datasets, stream
    >>> model = InductiveConformalRegressor(bounds=(0, 100))
    >>> *past, (x, y) = stream.shuffle(datasets.TrumpApproval(), 1001, seed=0)
    >>> for row, label in past:
    ...     model.learn_one(row, label)
    >>> y in model.prediction_set(x), model.p_values(x, [0, 100]).round(4).tolist()
    (True, [0.0099, 0.0099])

    Args:
        bounds: the least and the greatest possible label.
        regressor: any river regressor or pipeline, which is trained in place and receives rows
            unchanged. By default, `DefensiveRegressor(bounds, memory=False)`.
        n_train: h, the rows that it learns from. With 0, it must have been trained already.
        n_calibration: m, the rows that are scored next. None keeps calibrating, on the latest
            10,000 scores.
        confidence_level: the level of a set, unless another is asked for.
        score: "stake" for |S(y)|, "change" for |S(y) - S(ŷ)|, or "residual" for |y - ŷ|. The
            first two need a `DefensiveRegressor`, for which "stake" is the default.
        group_by: a feature by which coverage is also reported. The guarantee is only overall.
        clip_labels: move a label that is out of bounds to the nearer one, instead of refusing it.
        max_open_rounds: how many forecasts may wait for their labels.
        seed: for our own regressor and the alarm.

    Attributes:
        alarm: an `ExchangeabilityAlarm` on the scores of all rows after the freeze.
        calibration: the scores.
    """

    _changeable: ClassVar[dict[str, Any]] = {
        "clip_labels": bool,
        "confidence_level": exact_level,
        "n_train": partial(whole_number, name="n_train"),
        "n_calibration": calibration_size,
    }
    _saved_arguments = (*BatchRegressor._saved_arguments, "n_train", "n_calibration", "score")
    _wrapped: RiverExpert

    def __init__(
        self,
        bounds: tuple[float, float] | Bounds,
        *,
        regressor: base.Regressor | None = None,
        n_train: int = 500,
        n_calibration: int | None = 100,
        confidence_level: float = 0.9,
        score: str | None = None,
        group_by: Hashable = None,
        clip_labels: bool = False,
        max_open_rounds: int = MAX_OPEN_ROUNDS,
        seed: int = 0,
    ) -> None:
        super().__init__(bounds, as_bounds(bounds, Bounds), clip_labels, max_open_rounds, seed)
        self._watch(regressor, confidence_level, Roles(group_by=one_feature(group_by, "group_by")))
        self.n_train = whole_number(n_train, "n_train")
        self.n_calibration, capacity = calibration_size(n_calibration)
        self.score = score
        self.calibration = Calibration(capacity=capacity)
        self._errors = Calibration(capacity=capacity)  # With their signs, for the distribution.
        self._accounts = Accounts([(group_by, MAX_GROUPS)])
        if regressor is None:
            regressor = DefensiveRegressor(
                bounds, memory=False, max_open_rounds=max_open_rounds, seed=seed
            )
        self._wrapped = RiverExpert(regressor, self._bounds)
        self._score = _choose_score(score, self._wrapped.ours, Bounds(*bounds))

    def prediction_set(
        self, x: Row, confidence_level: float | None = None, **kwargs: Any
    ) -> PredictionSet:
        """The exact set, in the user's units: it may have gaps, or be empty. It changes nothing."""
        level = self.confidence_level if confidence_level is None else confidence_level
        with self.lock:
            return Sets(self._scorer(self._context(x, None, kwargs)), self.calibration).at(level)

    @property
    def accounts(self) -> Accounts:
        return self._accounts

    @property
    def is_calibrated(self) -> bool:
        return self.calibration.threshold(self.confidence_level) < math.inf

    def to_fields(self) -> Written:
        return super().to_fields() | {
            "own_regressor": self._wrapped.regressor if self.regressor is None else None,
            "calibration": self.calibration,
            "errors": self._errors,
            "accounts": self._accounts,
        }

    @classmethod
    def from_fields(cls, fields: Fields) -> Self:
        model = super().from_fields(fields)
        if model.regressor is None:
            model._wrapped = RiverExpert(
                fields.get("own_regressor", DefensiveRegressor), model._bounds
            )
        model.calibration = fields.get("calibration", Calibration)
        model._errors = fields.get("errors", Calibration)
        model._accounts = fields.get("accounts", Accounts)
        return model

    def _predict(self, context: Context, opening: bool) -> PendingRound:
        """The memo is whether the round counts towards the coverage."""
        if self.n_labels < self.n_train:
            wrapped = self._wrapped
            forecast = wrapped.predict(context)[0] if opening else wrapped.peek(context)
            low, high = self._bounds
            return PendingRound(forecast, low, high, self.n_labels, context, False)
        sets = Sets(self._scorer(context), self.calibration)
        ends = sets.interval(self.confidence_level)
        return PendingRound(sets.scorer.forecast, *ends, self.n_labels, context, self.is_calibrated)

    def _update(self, issued: PendingRound, context: Context, label: float) -> None:
        self._unseen.check(context.row)
        if self.n_labels < self.n_train:
            self._wrapped.update(context, None, label)
            return
        # Always by the frozen model, even if the round was opened before the freeze.
        scorer = self._scorer(context)
        score = float(scorer.score(label))
        if issued.memo:
            self._accounts.count(context.row, issued.lower <= label <= issued.upper)
        if self.n_calibration is None or len(self.calibration) < self.n_calibration:
            self.calibration.add(score)
        if self.n_calibration is None or len(self._errors) < self.n_calibration:
            self._errors.add(label - scorer.forecast)
        self.alarm.update_score(score)

    def _has_rung(self, issued: PendingRound) -> bool:
        return self.n_labels > self.n_train and self.alarm.drift_detected

    def _would_ring(self, issued: PendingRound, context: Context, label: float) -> bool:
        is_frozen = self.n_labels >= self.n_train
        return is_frozen and self.alarm.would_ring(self._scorer(context).score(label))

    def _distributions(self, issued: list[PendingRound]) -> list[Prediction]:
        return list(map(self._distribution, issued))

    def _distribution(self, pending: PendingRound) -> Prediction:
        sets = Sets(self._scorer(pending.context), copy.copy(self.calibration))
        steps = Steps(pending.forecast, self._errors.scores, self._bounds)
        ends = pending.lower, pending.upper
        return Prediction(pending.forecast, *ends, self.confidence_level, self._bounds, sets, steps)

    def _scorer(self, context: Context) -> Scorer:
        wrapped = self._wrapped
        if self._score != "residual":
            return wrapped.ours.scorer(wrapped.inner_row(context.row), self._score)
        forecast = wrapped.peek(context)
        return Scorer(forecast, self._bounds, forecast)

    @classmethod
    def _unit_test_params(cls) -> Iterator[Keywords]:
        yield {"bounds": (0, 100), "n_train": 20, "n_calibration": 20}


def _choose_score(score: str | None, model: base.Regressor | None, bounds: Bounds) -> str:
    if score is not None and score not in SCORES:
        raise ValueError(f"a score is one of {', '.join(SCORES)}, not {score!r}")
    if not isinstance(model, DefensiveRegressor):
        if score not in (None, "residual"):
            raise ValueError(
                f"the score {score!r} needs the betting function of a DefensiveRegressor"
            )
        return "residual"
    if Bounds(*model.bounds) != bounds:
        raise ValueError(f"the regressor's bounds must also be {bounds}, not {model.bounds}")
    return score or "stake"
