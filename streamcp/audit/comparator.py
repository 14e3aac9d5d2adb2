"""The comparison of two forecasters, at once or a round at a time."""

import math
from typing import Any, Self

import numpy as np

from streamcp._fields import Fields, Written
from streamcp._numerics.arrays import Floats, flat
from streamcp._text import warn_caller
from streamcp.audit import inputs, upgrade
from streamcp.audit.claims import Levels, claims_of, read_levels
from streamcp.audit.clock import Clock, Grouping, warn_of_unused_dates
from streamcp.audit.comparison import Comparison
from streamcp.audit.guarded import Guarded
from streamcp.audit.losses import LEAST_CHANCE, LOSSES
from streamcp.audit.sequence import SUMS, extend
from streamcp.conformal.calibration import exact_level
from streamcp.data.bounds import LabelRange

_NAMES = "first forecast", "second forecast", "label"
_OPTIONS = "loss", "confidence_level", "quantile", "lag"


def compare(
    first: Any,
    second: Any,
    labels: Any,
    bounds: Any = None,
    loss: str = "squared",
    confidence_level: float = 0.95,
    *,
    quantile: Any = None,
    lag: int = 0,
    times: Any = None,
) -> Comparison:
    """A confidence sequence for the mean of loss(first) - loss(second). Below 0 favours the first.

    It is for the mean so far of each row's expected difference, given all that was known when its
    forecasts were made. It assumes nothing of the forecasters or of the labels but their bounds.

    >>> compare([0.8] * 200, [0.5] * 200, [1, 1, 1, 1, 0] * 40).better
    'first'

    Args:
        first, second, labels: sequences, arrays, series or frames, matched by position. For several
            quantiles, each forecaster has a column for each. A row that lacks any value is left
            out. A value outside the bounds is refused.
        bounds: the least and the greatest label possible. The squared and the log loss need finite
            ones, by default 0 and 1. For the others there are none by default.
        loss: "squared" for means and probabilities, "log" for probabilities, "absolute" for
            medians, or "pinball". The log loss takes no chance for less than 1e-15.
        confidence_level: the chance that the intervals of all rounds hold at once.
        quantile: the level of the pinball loss, or a list of levels for the mean of their losses.
        lag: how many further rounds were forecast, at most, before a round's labels were known.
        times: each row's date or number. The rows of one time are then one round, as in `audit`.
    """
    comparator = Comparator(bounds, loss, confidence_level, quantile=quantile, lag=lag)
    return comparator.update_many(first, second, labels, times=times)


class Comparator(Guarded):
    """`compare` for rounds that keep coming. Time and memory per row are flat; it can be saved.

    Give the rounds in the order of their forecasts, each whole and when its labels are known.
    However they are split into calls, the numbers are the same.
    """

    def __init__(
        self,
        bounds: Any = None,
        loss: str = "squared",
        confidence_level: float = 0.95,
        *,
        quantile: Any = None,
        lag: int = 0,
    ) -> None:
        super().__init__()
        self._quantile = read_levels(quantile)
        if loss not in LOSSES:
            raise ValueError(
                f"the loss is 'log', 'squared', 'absolute' or 'pinball', not {loss!r:.60}"
            )
        if (loss == "pinball") != (quantile is not None):
            raise ValueError("the pinball loss needs a quantile's level, and no other takes one")
        self._bounds = inputs.read_bounds(bounds, are_needed=loss in ("squared", "log"))
        if loss in ("squared", "log"):
            inputs.require_finite(self._bounds, f"the {loss} loss", "use the absolute loss")
        self._claims = claims_of(self._quantile, None)
        self._levels = np.array([claim.level or 0.0 for claim in self._claims])
        self._loss, self._significance = loss, float(1 - exact_level(confidence_level))
        self._level = float(exact_level(confidence_level))
        self._sums, self._queue = flat(np.zeros(1, SUMS)), np.full(inputs.read_lag(lag) + 1, np.nan)
        self._latest, self._clock = np.array([-math.inf, math.nan, math.inf]), Clock()

    @property
    def bounds(self) -> LabelRange:
        return self._bounds

    @property
    def loss(self) -> str:
        return self._loss

    @property
    def confidence_level(self) -> float:
        return self._level

    @property
    def quantile(self) -> Levels:
        return self._quantile

    @property
    def lag(self) -> int:
        return len(self._queue) - 1

    @property
    def n_rounds(self) -> int:
        return int(self._sums.view(SUMS)[0]["n_rounds"])

    @property
    def lower(self) -> float:
        return float(self._latest[0])

    @property
    def mean(self) -> float:
        return float(self._latest[1])

    @property
    def upper(self) -> float:
        return float(self._latest[2])

    def update(self, first: Any, second: Any, label: Any, *, time: Any = None) -> None:
        """Take in a round of one row. One that is refused changes nothing."""
        firsts, seconds = (
            inputs.read_forecast(forecast, self._claims, name, self._bounds, are_ends=False)
            for forecast, name in zip((first, second), _NAMES, strict=False)
        )
        labels = np.array([inputs.read_value(label, "label", self._bounds)])
        with self.lock:
            self._extend(firsts, seconds, labels, None if time is None else [time])

    def update_many(self, first: Any, second: Any, labels: Any, *, times: Any = None) -> Comparison:
        """Take in these rows, given as to `compare`. If any is refused, none is taken.

        Their times must all be later than those that were taken.
        """
        firsts, seconds = (
            inputs.read_forecasts(forecasts, self._claims, name, self._bounds, are_ends=False)
            for forecasts, name in zip((first, second), _NAMES, strict=False)
        )
        column = inputs.read_column(labels, "label", self._bounds)
        inputs.require_same_length(dict(zip(_NAMES, (firsts, seconds, column), strict=True)))
        if times is None:
            warn_of_unused_dates(first, second, labels)
        with self.lock:
            course, rounds = self._extend(firsts, seconds, column, times)
            return self._comparison(course, rounds.round_times)

    def comparison(self) -> Comparison:
        """Where the comparison stands. Its arrays hold only the present interval."""
        with self.lock:
            return self._comparison(self._latest[:, np.newaxis].copy(), self._clock.now)

    def to_fields(self) -> Written:
        arguments = {name: getattr(self, name) for name in ("bounds", *_OPTIONS)}
        arrays = {"sums": self._sums, "queue": self._queue, "latest": self._latest}
        return arguments | arrays | self._clock.written()

    @classmethod
    def from_fields(cls, fields: Fields) -> Self:
        loaded = cls(fields.get("bounds", LabelRange), **{name: fields[name] for name in _OPTIONS})
        loaded._sums = fields.array("sums", len(loaded._sums))
        loaded._queue = fields.array("queue", len(loaded._queue))
        loaded._latest = fields.array("latest", 3)
        is_old = upgrade.is_untimed(fields)
        loaded._clock = Clock.saved_in(
            upgrade.untimed_fields(loaded.n_rounds) if is_old else fields
        )
        return loaded

    def __repr__(self) -> str:
        return f"<Comparator: {self.n_rounds:,} rounds, {self.lower:.3g} to {self.upper:.3g}>"

    def _extend(
        self, firsts: Floats, seconds: Floats, labels: Floats, times: Any
    ) -> tuple[Floats, Grouping]:
        rounds = self._clock.group(
            times, len(labels), self.n_rounds, lambda: [*firsts.T, *seconds.T, labels]
        )
        if self._loss == "log":
            self._warn_of_certainties(np.hstack([firsts, seconds]), labels)
        rows = (column[rounds.order] for column in (firsts, seconds, labels))
        rule = LOSSES.index(self._loss), self._bounds.low, self._bounds.high, self._levels
        terms = rule, self._significance, rounds.clock.is_timed, rounds.sizes
        course = extend(self._sums, self._queue, *terms, *rows)
        if len(labels):
            self._latest, self._clock = course[:, -1].copy(), rounds.clock
        return course, rounds

    def _warn_of_certainties(self, forecasts: Floats, labels: Floats) -> None:
        (low, high) = self._bounds
        y = labels[:, np.newaxis]
        least = LEAST_CHANCE * (high - low)
        if (
            ((forecasts - low < least) & (y > low)) | ((high - forecasts < least) & (y < high))
        ).any():
            warn_caller(
                "a chance of 0 came true, which has an infinite log loss: it counts as a chance of "
                f"{LEAST_CHANCE:g}"
            )

    def _comparison(self, course: Floats, times: np.ndarray | None) -> Comparison:
        n_labelled = int(self._sums.view(SUMS)[0]["n_labelled"])
        lower, mean, upper = course
        return Comparison(lower, mean, upper, n_labelled, self._loss, self._level, times)
