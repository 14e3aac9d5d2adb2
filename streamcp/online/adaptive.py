"""Intervals that keep their coverage on any stream, from a model that never stops learning."""

import math
from collections.abc import Hashable, Sequence
from typing import Any

import numpy as np
from river import base

from streamcp._arrays import Floats, finite, padded
from streamcp.conformal.calibration import exact_level
from streamcp.data import Bounds
from streamcp.data.cells import Cells, Row, read_cells
from streamcp.online.groups import MAX_GROUPS
from streamcp.online.parts.interval import NOTE, Widths, conclude, issue, p_value
from streamcp.online.parts.lattice import Lattice
from streamcp.online.parts.level import new_accounts
from streamcp.online.parts.spread import new_spread, widen_spread
from streamcp.online.parts.window import new_window
from streamcp.online.regressor import MAX_OPEN_ROUNDS, ConformalRegressor, Keywords
from streamcp.online.seats import DefaultSeat
from streamcp.online.wrapped import ask, peek, teach

MIN_SCORES, MAX_SCORES = 1000, 100_000
SCORES_PAST_AN_END = 10

# The forecast and the two ends in the user's units; then the encoded row, Φ, the hints, the notes.
Issued = tuple[float, float, float, Floats, Floats, Floats, np.ndarray]


class AdaptiveConformalRegressor(ConformalRegressor[Issued]):
    """Keeps learning, fits each interval's width to its row, and holds long-run coverage.

    Each end is a quantile of the latest errors, measured in the spread that was expected for their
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

    def __init__(
        self,
        bounds: tuple[float, float] | Bounds,
        *,
        regressor: base.Regressor | None = None,
        confidence_level: float = 0.9,
        group_by: Hashable = None,
        clip_labels: bool = False,
        max_open_rounds: int = MAX_OPEN_ROUNDS,
        seed: int = 0,
    ) -> None:
        super().__init__(bounds, clip_labels, max_open_rounds, seed)
        self._watch(regressor, confidence_level, group_by)
        self._share = _share_of_a_side(confidence_level)
        capacity = min(max(math.ceil(SCORES_PAST_AN_END / self._share), MIN_SCORES), MAX_SCORES)
        accounts = new_accounts(0 if group_by is None else MAX_GROUPS)
        self._seat = DefaultSeat(memory=True, seed=self.seed)
        self._widths = Widths(new_spread(), new_window(capacity), accounts, *self._bounds)
        self._lattice = Lattice()
        self._resolution = 0.0
        # The vectors of the round that ended last, which the next one writes over.
        self._spare: tuple[Floats, Floats, np.ndarray] | None = None

    def learn_one(self, x: Row, y: float, *, id: Hashable = None, **kwargs: Any) -> None:
        """Judge the label against the interval that was issued for its row, then learn from it."""
        label = self._bounds.check(y, clip=self.clip_labels)
        cells = read_cells(x, self.group_by)
        found = self._rounds.find(id, cells)
        issued = found or self._peek(x, self._share, {})
        if self.regressor is not None:
            teach(self.regressor, x, label, id, kwargs)
        self._rounds.close(id, cells, found)

        forecast, lower, upper, encoded, phi, hints, notes = issued
        seat = self._seat
        seat.encoder.learn(cells)
        if len(encoded) != seat.encoder.width:
            encoded, phi, hints = self._widened(cells, phi, hints)
        elif id is not None:
            encoded = seat.encoder.encode(cells)  # Under one id, the row may since have changed.
        group = self._groups.count(x, lower <= label <= upper)
        missed = label < lower, label > upper
        self.alarm.update_score(abs(label - forecast), self._resolution)
        self._resolution = conclude(
            seat.forecaster,
            self._widths,
            encoded,
            label,
            missed,
            group,
            self._share,
            phi,
            hints,
            notes,
        )
        self._spare = phi, hints, notes
        self._lattice.learn(label)

    def p_values(self, x: Row, labels: Sequence[float] | Floats, **kwargs: Any) -> Floats:
        """For each label, the significance level from which its interval would leave it out."""
        candidates = finite(labels, "labels")
        forecast, *_, notes = self._peek(x, self._share, kwargs)
        group, bounds = self._groups.number_of(x), self._bounds

        def p_value_of(label: float) -> float:
            if label == forecast or label != bounds.clip(label):
                return float(label == forecast)
            side = int(label > forecast)
            offset = (self._lattice.threshold(label, forecast) - forecast) / bounds.half_width
            return p_value(self._widths, notes, group, side, offset if side else -offset)

        return np.reshape([p_value_of(y) for y in candidates.ravel().tolist()], candidates.shape)

    def _forecast(self, x: Row) -> float:
        return self._peek(x, self._share, {})[0]

    def _open(self, x: Row, id: Hashable, kwargs: Keywords) -> tuple[float, float, float]:
        cells, inner = read_cells(x, self.group_by), self.regressor
        given = math.nan if inner is None else ask(inner, x, id, self._bounds, kwargs)
        issued = self._issue(x, cells, self._share, given)
        self._rounds.open(id, cells, issued)
        return issued[:3]

    def _interval_at(self, x: Row, level: float, kwargs: Keywords) -> tuple[float, float]:
        return self._peek(x, _share_of_a_side(level), kwargs)[1:3]

    def _would_ring(self, x: Row, label: float, forecast: float) -> bool:
        return self.alarm._would_ring(abs(label - forecast), self._resolution)

    def _peek(self, x: Row, share: float, kwargs: Keywords) -> Issued:
        cells, inner = read_cells(x, self.group_by), self.regressor
        given = math.nan if inner is None else peek(inner, x, self._bounds, kwargs)
        return self._issue(x, cells, share, given)

    def _issue(self, x: Row, cells: Cells, share: float, given: float) -> Issued:
        """The interval around a wrapped regressor's forecast, or around our own if that is NaN."""
        encoded, group = self._seat.encoder.encode(cells), self._groups.number_of(x)
        phi, hints, notes = self._spare or self._new_vectors()
        self._spare = None
        forecast, lower, upper = issue(
            self._seat.forecaster, self._widths, encoded, given, group, share, phi, hints, notes
        )
        if self._lattice.in_use:
            lower, upper = self._lattice.rounded(lower, forecast, upper)
        return forecast, lower, upper, encoded, phi, hints, notes

    def _new_vectors(self) -> tuple[Floats, Floats, np.ndarray]:
        fits = self._seat.forecaster.fit, self._widths.spread.fit
        return np.zeros(len(fits[0].diagonal)), np.zeros(len(fits[1].diagonal)), np.zeros(1, NOTE)

    def _widened(self, cells: Cells, phi: Floats, hints: Floats) -> tuple[Floats, Floats, Floats]:
        """A round's vectors with the columns that have appeared since it was opened."""
        self._seat.make_room()
        forecaster, spread = self._seat.forecaster, self._widths.spread
        spread = widen_spread(spread, len(forecaster.relevance))
        self._widths = self._widths._replace(spread=spread)
        return (
            self._seat.encoder.encode(cells),
            padded(phi, len(forecaster.fit.diagonal)),
            padded(hints, len(spread.fit.diagonal)),
        )


def _share_of_a_side(confidence_level: float) -> float:
    return float((1 - exact_level(confidence_level)) / 2)
