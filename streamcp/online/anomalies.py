"""A supervised anomaly detector: how surprising a label is, given its row."""

import math
from typing import Any, Self

from river import base

from streamcp._fields import Fields, Written
from streamcp.data.bounds import LabelRange
from streamcp.data.cells import Row, read_cells
from streamcp.forecasting import Context, PendingRound
from streamcp.forecasting.linear_forecaster import LinearForecaster
from streamcp.online.arguments import whole_number
from streamcp.online.estimator import Estimator
from streamcp.online.wrapped import RiverExpert
from streamcp.uncertainty.accounts import Accounts
from streamcp.uncertainty.scale import TINY
from streamcp.uncertainty.surprise import Surprise

_ANY_LABEL = LabelRange(-math.inf, math.inf)
_LEVEL = 0.9  # Of the forecaster's intervals, which go unused.


class ConformalAnomalyDetector(Estimator, base.SupervisedAnomalyDetector[float]):
    """Scores a label by how rare so great an error has lately been: 2 is one in 100, 3 in 1,000.

    The error is measured in the size that was expected for its row and its side, and is ranked
    among the latest 2,000. The score is -log₁₀ of its p-value, and goes on rising for errors beyond
    any seen. If those measured errors are exchangeable and all are learned, a score reaches s with
    probability at most 10^-s, or 1 / (m + 1) after m labels if that is more. A model that keeps
    learning makes them only nearly so, and nothing is promised under drift.

    >>> from river import anomaly, datasets
    >>> detector = anomaly.ThresholdFilter(ConformalAnomalyDetector(), threshold=3)
    >>> for x, y in datasets.TrumpApproval():
    ...     detector.anomaly_detector.learn_one(x, y)
    >>> [detector.classify(detector.score_one(x, label)) for label in (y, y + 10)]
    [False, True]

    Args:
        regressor: any river regressor or pipeline, which is trained in place and receives rows
            unchanged. By default, the forecast is that of `AdaptiveConformalRegressor`.
        seed: for the default forecast's random features.
    """

    def __init__(self, regressor: base.Regressor | None = None, *, seed: int = 0) -> None:
        super().__init__()
        self.regressor = regressor
        self.seed = whole_number(seed, "seed")
        self.attachments: dict[str, Any] = {}
        self._surprise = Surprise()
        # river's filters score a row up to three times, and then learn it.
        self._latest: PendingRound | None = None
        self._seat(
            LinearForecaster(
                _ANY_LABEL, _LEVEL, Accounts(), has_regressor=regressor is not None, seed=self.seed
            )
        )

    def score_one(self, x: Row, y: float, **kwargs: Any) -> float:
        """The label's surprise, from 0. It changes no later result."""
        # A pipeline hands `y=` on to its last step only if that takes any keyword.
        for name in kwargs:
            raise TypeError(f"nothing in this detector takes the keyword {name!r}")
        label = _ANY_LABEL.check(y)
        with self.lock:
            return self._surprise.of(self._size(self._forecast(x), label))

    def learn_one(self, x: Row, y: float) -> None:
        """Learn the label. A wild one moves the default forecast only a little."""
        label = _ANY_LABEL.check(y)
        with self.lock:
            issued = self._forecast(x)
            # A forecast that has never erred has no size of error to expect.
            has_scale = min(self._forecaster.scales(issued)) > 1e9 * TINY
            self._forecaster.update(issued, issued.context, label)
            self._latest = None
            if has_scale or label == issued.forecast:
                self._surprise.add(self._size(issued, label))

    def to_fields(self) -> Written:
        return {
            "regressor": self.regressor,
            "seed": self.seed,
            "forecaster": self._forecaster,
            "surprise": self._surprise,
        }

    @classmethod
    def from_fields(cls, fields: Fields) -> Self:
        detector = cls(fields["regressor"], seed=fields["seed"])
        detector._seat(fields.get("forecaster", LinearForecaster))
        detector._surprise = fields.get("surprise", Surprise)
        return detector

    def _seat(self, forecaster: LinearForecaster) -> None:
        wrapped = None if self.regressor is None else RiverExpert(self.regressor, _ANY_LABEL)
        forecaster.seat({} if wrapped is None else {"regressor": wrapped})
        self._forecaster = forecaster

    def _forecast(self, x: Row) -> PendingRound:
        cells = read_cells(x, copy=False)
        latest = self._latest
        if latest is None or latest.context.cells != cells:
            row = {**x}
            context = Context(row, row if cells is x else cells, None, {})
            latest = self._forecaster.predict(context, opening=False)
            self._latest = latest
        return latest

    def _size(self, issued: PendingRound, label: float) -> float:
        below, above = self._forecaster.scales(issued)
        return abs(label - issued.forecast) / (above if label > issued.forecast else below)
