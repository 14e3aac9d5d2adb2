"""The paper on a stream: learn h rows, freeze, calibrate on m, then give sets."""

from collections.abc import Hashable, Iterator, Sequence
from functools import partial
from typing import Any, NamedTuple

import numpy as np
from river import base

from streamcp._arrays import Floats, finite
from streamcp.conformal import Calibration, PredictionSet
from streamcp.conformal.scores import SCORES
from streamcp.conformal.sets import around, score_set
from streamcp.data import Bounds
from streamcp.data.cells import Row, read_cells
from streamcp.game import BettingFunction
from streamcp.online.arguments import calibration_size, whole_number
from streamcp.online.defensive import DefensiveRegressor
from streamcp.online.regressor import MAX_OPEN_ROUNDS, ConformalRegressor, Keywords
from streamcp.online.wrapped import ask, peek, teach


class IssuedSet(NamedTuple):
    lower: float
    upper: float
    calibrated: bool


class Scorer(NamedTuple):
    """How strange each label would be for one row. The residual is in the user's units."""

    forecast: float
    bounds: Bounds
    name: str = "residual"
    betting: BettingFunction | None = None

    def score(self, labels: Any) -> Any:
        if self.betting is None:
            return abs(labels - self.forecast)
        return SCORES[self.name](self.betting, self.bounds.to_unit(labels))

    def region(self, threshold: float) -> PredictionSet:
        if self.betting is None:
            intervals: Any = [around(self.forecast, threshold, *self.bounds)]
        else:
            pieces = score_set(SCORES[self.name], self.betting, threshold).intervals
            intervals = [tuple(map(self.bounds.from_unit, ends)) for ends in pieces]
        return PredictionSet(tuple(intervals), partial(self._admits, threshold))

    def _admits(self, threshold: float, label: float) -> bool:
        return label == self.bounds.clip(label) and self.score(label) <= threshold


class InductiveConformalRegressor(ConformalRegressor[IssuedSet]):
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
        n_rows: how many labels have come.
    """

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
        super().__init__(bounds, clip_labels, max_open_rounds, seed)
        self._watch(regressor, confidence_level, group_by)
        self.n_train = whole_number(n_train, "n_train")
        self.n_calibration, capacity = calibration_size(n_calibration)
        self.score, self.n_rows = score, 0
        self.calibration = Calibration(capacity=capacity)
        self._model: Any = regressor
        if regressor is None:
            self._model = DefensiveRegressor(
                self._bounds, memory=False, max_open_rounds=max_open_rounds, seed=seed
            )
        self._score = _choose_score(score, self._model, self._bounds)

    def learn_one(self, x: Row, y: float, *, id: Hashable = None, **kwargs: Any) -> None:
        """Train or calibrate on the row. Once both are over, only judge its interval."""
        label = self._bounds.check(y, clip=self.clip_labels)
        cells = read_cells(x)
        found = self._rounds.find(id, cells)
        if self.n_rows < self.n_train:
            if found is None:  # A row that the regressor cannot take then fails before it learns.
                self._forecast(x)
            teach(self._model, x, label, id, kwargs)
        else:
            # Always by the frozen model, even if the round was opened before the freeze.
            scorer = self._scorer(x, {})
            score = float(scorer.score(label))
            issued = found or self._issue(scorer, self.confidence_level)
            if issued.calibrated:
                self._groups.count(x, issued.lower <= label <= issued.upper)
            if self.n_calibration is None or len(self.calibration) < self.n_calibration:
                self.calibration.add(score)
            self.alarm.update_score(score)
        self._rounds.close(id, cells, found)
        self.n_rows += 1

    def prediction_set(
        self, x: Row, confidence_level: float | None = None, **kwargs: Any
    ) -> PredictionSet:
        """The exact set, in the user's units: it may have gaps, or be empty. It changes nothing."""
        level = self.confidence_level if confidence_level is None else confidence_level
        read_cells(x)
        return self._scorer(x, kwargs).region(self.calibration.threshold(level))

    def p_values(self, x: Row, labels: Sequence[float] | Floats, **kwargs: Any) -> Floats:
        """(1 + the scores at least as strange) / (m + 1) for each label; 0 outside the bounds."""
        candidates = finite(labels, "labels")
        inside = candidates.clip(*self._bounds)
        read_cells(x)
        p_values = self.calibration.p_value(self._scorer(x, kwargs).score(inside))
        return np.where(inside == candidates, p_values, 0.0)

    def _forecast(self, x: Row) -> float:
        return peek(self._model, x, self._bounds, {})

    def _open(self, x: Row, id: Hashable, kwargs: Keywords) -> tuple[float, float, float]:
        cells = read_cells(x)
        if self.n_rows < self.n_train:
            forecast = ask(self._model, x, id, self._bounds, kwargs)
            issued = IssuedSet(self._bounds.low, self._bounds.high, calibrated=False)
        else:
            scorer = self._scorer(x, kwargs)
            forecast, issued = scorer.forecast, self._issue(scorer, self.confidence_level)
        self._rounds.open(id, cells, issued)
        return forecast, issued.lower, issued.upper

    def _interval_at(self, x: Row, level: float, kwargs: Keywords) -> tuple[float, float]:
        read_cells(x)
        return self._issue(self._scorer(x, kwargs), level)[:2]

    def _would_ring(self, x: Row, label: float, forecast: float) -> bool:
        frozen = self.n_rows >= self.n_train
        return frozen and self.alarm._would_ring(self._scorer(x, {}).score(label), 0.0)

    @property
    def _is_calibrated(self) -> bool:
        return self.calibration.threshold(self.confidence_level) < np.inf

    def _issue(self, scorer: Scorer, level: float) -> IssuedSet:
        threshold = self.calibration.threshold(level)
        lower, upper = scorer.region(threshold).hull or (scorer.forecast, scorer.forecast)
        return IssuedSet(lower, upper, calibrated=threshold < np.inf)

    def _scorer(self, x: Row, kwargs: Keywords) -> Scorer:
        if self._score == "residual":
            return Scorer(peek(self._model, x, self._bounds, kwargs), self._bounds)
        betting = self._model.betting_function(x)
        return Scorer(self._bounds.from_unit(betting.answer()), self._bounds, self._score, betting)

    @classmethod
    def _unit_test_params(cls) -> Iterator[Keywords]:
        yield {"bounds": (0, 100), "n_train": 20, "n_calibration": 20}


def _choose_score(score: str | None, model: base.Regressor, bounds: Bounds) -> str:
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
