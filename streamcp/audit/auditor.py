"""The audit of one forecaster, at once or a round at a time."""

import math
from collections.abc import Iterable, Iterator
from typing import Any, Self

import numpy as np

from streamcp._fields import Fields, Written
from streamcp._numerics.arrays import Floats
from streamcp._text import warn_caller
from streamcp.audit import inputs, roster
from streamcp.audit.books import Books, new_books
from streamcp.audit.calibration import calibration_curve
from streamcp.audit.capital import capital_from, margin_for, p_value_from
from streamcp.audit.features import read_features
from streamcp.audit.findings import findings, ranking
from streamcp.audit.guarded import Guarded
from streamcp.audit.rounds import play
from streamcp.audit.verdict import Verdict
from streamcp.audit.wording import diagnosis
from streamcp.conformal.calibration import exact_level
from streamcp.data.bounds import LabelRange
from streamcp.data.cells import Category, Cells, Row, read_cells
from streamcp.data.encoder import Encoder

# Long audits are played in blocks, because compiled code cannot be interrupted and needs the
# features of all its rounds in memory.
ROUNDS_A_CALL = 4096


def audit(
    forecasts: Any,
    labels: Any,
    bounds: Any = (0, 1),
    features: Any = None,
    quantile: float | None = None,
    lag: int = 0,
    *,
    confidence_level: float = 0.95,
) -> Verdict:
    """Let Sceptics bet against recorded forecasts, in their order, and see whether any gets rich.

    Forecasts of a mean or a probability are honest if E[label - forecast] = 0, given the forecast,
    the features and the past. Those of a τ-quantile are honest if, given the same,
    P(label < forecast) ≤ τ ≤ P(label ≤ forecast). Nothing else is assumed.

    >>> print(audit([0.5] * 60, [1, 1, 1, 1, 1, 0] * 10).findings[0].direction)
    too low

    Args:
        forecasts, labels: sequences, arrays, series or frames of one column, matched by position.
            A round that lacks either (None or NaN) is sat out. One outside the bounds is refused.
        bounds: the least and the greatest label possible. For a quantile they may be infinite.
        features: what was known when each forecast was made: a frame, an array, a dict of columns
            or a list of dicts, with numbers, text or gaps. One that was measured later, or derived
            from the label, would convict honest forecasts.
        quantile: the level τ, if the forecasts are quantiles.
        lag: how many further forecasts were made, at most, before a round's label was known.
        confidence_level: there are findings once the p-value is at most 1 minus this.
    """
    auditor = Auditor(bounds, quantile=quantile, lag=lag, confidence_level=confidence_level)
    return auditor.update_many(forecasts, labels, features)


class Auditor(Guarded):
    """`audit` for rounds that keep coming. Time and memory per round are flat, and it can be saved.

    Give the rounds in the order of their forecasts, each when its label is known. However they are
    split into calls, the numbers are the same.

    >>> auditor = Auditor(bounds=(0, 20))
    >>> while auditor.p_value > 0.01:
    ...     auditor.update(10, 14, {"school": "A"})
    >>> auditor.verdict().findings[0].size
    4.0
    """

    def __init__(
        self,
        bounds: Any = (0, 1),
        *,
        quantile: float | None = None,
        lag: int = 0,
        confidence_level: float = 0.95,
    ) -> None:
        super().__init__()
        self._bounds, self._quantile = inputs.read_bounds(bounds), inputs.read_quantile(quantile)
        if quantile is None:
            inputs.require_finite(self._bounds, "the audit of a mean", "audit a quantile")
        self._lag, self._level = inputs.read_lag(lag), float(exact_level(confidence_level))
        self._encoder = Encoder(roster.MAX_FEATURES)
        self._books = self._seat_sceptics()

    @property
    def bounds(self) -> LabelRange:
        return self._bounds

    @property
    def quantile(self) -> float | None:
        return self._quantile

    @property
    def lag(self) -> int:
        return self._lag

    @property
    def confidence_level(self) -> float:
        return self._level

    @property
    def threshold(self) -> float:
        """The capital at which the forecasts fail."""
        return margin_for(self._lag) / float(1 - exact_level(self._level))

    @property
    def n_rounds(self) -> int:
        return int(self._books.now["n_rounds"])

    @property
    def log_capital(self) -> float:
        return float(self._books.now["log_capital"])

    @property
    def capital(self) -> float:
        return float(capital_from(self.log_capital))

    @property
    def p_value(self) -> float:
        return float(p_value_from(self._books.now["log_peak"], self._lag))

    def update(self, forecast: Any, label: Any, features: Row | None = None) -> None:
        """Play one round. One that is refused changes nothing."""
        forecasts = np.array([inputs.read_value(forecast, "forecast", self._bounds)])
        labels = np.array([inputs.read_value(label, "label", self._bounds)])
        cells = {} if features is None else read_cells(features)
        with self.lock:
            self._play(forecasts, labels, [cells])

    def update_many(self, forecasts: Any, labels: Any, features: Any = None) -> Verdict:
        """Play these rounds, given as to `audit`. If any is refused, none is played."""
        columns = inputs.read_columns({"forecast": forecasts, "label": labels}, self._bounds)
        rows = None if features is None else read_features(features, len(columns[0]))
        with self.lock:
            earlier_peak = self._books.now["log_peak"]
            return self._verdict(self._play(columns[0], columns[1], rows), earlier_peak)

    def verdict(self) -> Verdict:
        """Where the audit stands. Its arrays hold only the present capital and p-value."""
        with self.lock:
            return self._verdict(np.array([self.log_capital]), self._books.now["log_peak"])

    def to_fields(self) -> Written:
        names = "bounds", "quantile", "lag", "confidence_level"
        arguments = {name: getattr(self, name) for name in names}
        return arguments | {"encoder": self._encoder} | self._books._asdict()

    @classmethod
    def from_fields(cls, fields: Fields) -> Self:
        options = {name: fields[name] for name in ("quantile", "lag", "confidence_level")}
        auditor = cls(fields.get("bounds", LabelRange), **options)
        auditor._encoder = fields.get("encoder", Encoder)
        blank = auditor._seat_sceptics()._asdict()
        auditor._books = Books(*(fields.array(name, *blank[name].shape) for name in blank))
        return auditor

    def __repr__(self) -> str:
        return f"<Auditor: {self.n_rounds:,} rounds, p = {self.p_value:.2g}>"

    def _seat_sceptics(self) -> Books:
        """Seat a Sceptic for each of the encoder's columns, and return blank books for them all."""
        columns = self._encoder.columns
        sceptics = list(roster.roster(columns))
        self._seats = roster.seats(sceptics)
        self._is_category = np.array([isinstance(key, Category) for key in columns], np.bool_)
        return new_books(sceptics, len(columns), self._lag)

    def _play(self, forecasts: Floats, labels: Floats, rows: Iterable[Cells] | None) -> Floats:
        terms = self._bounds.low, self._bounds.high, self._quantile or math.nan
        log_capital, start = np.empty(len(labels)), 0
        for objects in self._encoded(rows, len(labels)):
            part = slice(start, start := start + len(objects))
            table = self._books, self._seats, roster.maps(), self._is_category
            log_capital[part] = play(*table, terms, forecasts[part], labels[part], objects)
        return log_capital

    def _encoded(self, rows: Iterable[Cells] | None, n_rounds: int) -> Iterator[Floats]:
        """The features in blocks, each of which must be played before the next is asked for."""
        encoder = self._encoder
        if rows is None:
            for start in range(0, n_rounds, ROUNDS_A_CALL):
                yield np.full((min(n_rounds - start, ROUNDS_A_CALL), encoder.width), np.nan)
            return
        block: list[Floats] = []
        for cells in rows:
            has_grown = encoder.learn(cells)
            if block and (has_grown or len(block) == ROUNDS_A_CALL):
                yield np.array(block)
                block = []
            if has_grown:
                self._widen()
            block.append(encoder.encode(cells))
        if block:
            yield np.array(block)

    def _widen(self) -> None:
        books = self._seat_sceptics()
        books.take_over(self._books)
        self._books = books
        if self._encoder.width == roster.MAX_FEATURES:
            warn_caller(
                f"the audit looks at its first {roster.MAX_FEATURES} features and categories"
            )

    def _verdict(self, log_capital: Floats, earlier_peak: float) -> Verdict:
        books, columns, is_quantile = self._books, self._encoder.columns, self._quantile is not None
        has_failed = capital_from(books.now["log_peak"]) >= self.threshold
        found = tuple(findings(books, columns, is_quantile, self.threshold) if has_failed else ())
        n_labelled = int(books.bins(roster.ROUND)["n"].sum())
        peaks = np.maximum.accumulate(np.maximum(log_capital, earlier_peak))
        return Verdict(
            log_capital,
            p_value_from(peaks, self._lag),
            n_labelled,
            diagnosis(found, self.p_value, n_labelled, is_quantile),
            found,
            tuple(ranked.standing for ranked in ranking(books, columns)),
            calibration_curve(books.bins(roster.FORECAST), self._quantile),
        )


def failing_round(verdict: Verdict, auditor: Auditor) -> int | None:
    """The first round of the auditor's latest verdict in which the capital was at the threshold.

    Rounds are counted from 1, and from the start of the whole audit.
    """
    failures = np.flatnonzero(verdict.capital >= auditor.threshold)
    n_before = auditor.n_rounds - len(verdict.log_capital)
    return n_before + int(failures[0]) + 1 if len(failures) else None
