"""The audit of one forecaster, at once or a round at a time."""

import math
from collections.abc import Iterable, Iterator
from itertools import islice
from typing import Any, Self

import numpy as np

from streamcp._fields import Fields, Written
from streamcp._numerics.arrays import Floats, Integers
from streamcp._text import warn_caller
from streamcp.audit import inputs, roster, upgrade
from streamcp.audit.books import LABEL, LOWER, UPPER, new_books, read_books
from streamcp.audit.capital import average_of, capital_from, margin_for, p_value_from
from streamcp.audit.claims import Levels, claims_of, read_levels
from streamcp.audit.clock import Clock, Grouping, warn_of_unused_dates
from streamcp.audit.features import ranks_of, read_features
from streamcp.audit.findings import Evidence
from streamcp.audit.guarded import Guarded
from streamcp.audit.rounds import TIME, Terms, play
from streamcp.audit.standings import ranking
from streamcp.audit.verdict import Verdict, describe
from streamcp.conformal.calibration import exact_level
from streamcp.data.bounds import LabelRange
from streamcp.data.cells import Category, Cells, Row, read_cells
from streamcp.data.encoder import Encoder
from streamcp.game.referee import read_level

# Long audits are played in blocks of about this many rows, because compiled code cannot be
# interrupted and needs the features of all its rounds in memory.
ROUNDS_A_CALL = 4096
_OPTIONS = "quantile", "lag", "confidence_level"


def audit(
    forecasts: Any,
    labels: Any,
    bounds: Any = None,
    features: Any = None,
    quantile: Any = None,
    lag: int = 0,
    *,
    interval: float | None = None,
    times: Any = None,
    confidence_level: float = 0.95,
) -> Verdict:
    """Let Sceptics bet against recorded forecasts, in their order, and see whether any gets rich.

    Forecasts of a mean or a probability are honest if E[label - forecast] = 0, given the round's
    forecasts and features, and the past. Those of a τ-quantile are honest if, given the same,
    P(label < forecast) ≤ τ ≤ P(label ≤ forecast), and an interval is if its level lies between the
    chances that it holds the label without and with its ends. Nothing else is assumed.

    >>> print(audit([0.5] * 60, [1, 1, 1, 1, 1, 0] * 10).findings[0].direction)
    too low
    >>> audit([(2, 4)] * 60, [1, 3, 5] * 20, interval=0.9, times=np.arange(60) // 3).shape
    ('too narrow',)

    Args:
        forecasts, labels: sequences, arrays, series or frames, matched by position. The forecasts
            have a column for each quantile, and then two for an interval. A row that lacks either
            (None or NaN) is sat out. One outside the bounds is refused.
        bounds: the least and the greatest label possible. By default they are 0 and 1 for a mean,
            which needs finite ones, and there are none for quantiles and intervals.
        features: what was known when each forecast was made: a frame, an array, a dict of columns
            or a list of dicts, with numbers, text or gaps. One that was measured later, or derived
            from the label, would convict honest forecasts.
        quantile: the level τ or a list of levels, if the forecasts are quantiles.
        lag: how many further rounds were forecast, at most, before a round's labels were known.
        interval: the share of labels that an interval should hold.
        times: each row's date or number. The rows of one time are then one round, in which they
            may depend on each other in any way, and all rows may come in any order.
        confidence_level: there are findings once the p-value is at most 1 minus this.
    """
    auditor = Auditor(
        bounds, quantile=quantile, interval=interval, lag=lag, confidence_level=confidence_level
    )
    return auditor.update_many(forecasts, labels, features, times=times)


class Auditor(Guarded):
    """`audit` for rounds that keep coming. Time and memory per row are flat, and it can be saved.

    Give the rounds in the order of their forecasts, each whole and when its labels are known.
    However they are split into calls, the numbers are the same.

    >>> auditor = Auditor(bounds=(0, 20))
    >>> while auditor.p_value > 0.01:
    ...     auditor.update(10, 14, {"school": "A"})
    >>> auditor.verdict().findings[0].size
    4.0
    """

    def __init__(
        self,
        bounds: Any = None,
        *,
        quantile: Any = None,
        interval: float | None = None,
        lag: int = 0,
        confidence_level: float = 0.95,
    ) -> None:
        super().__init__()
        self._quantile = read_levels(quantile)
        self._interval = read_level(interval, "interval")
        self._claims = claims_of(self._quantile, self._interval)
        self._is_mean = self._claims[0].kind == "mean"
        self._bounds = inputs.read_bounds(bounds, are_needed=self._is_mean)
        if self._is_mean:
            inputs.require_finite(self._bounds, "the audit of a mean", "audit a quantile")
        self._lag = inputs.read_lag(lag)
        self._level = float(exact_level(confidence_level))
        self._encoder = Encoder(roster.MAX_FEATURES)
        self._clock = Clock()
        self._log_capital = self._log_peak = 0.0
        sceptics = self._seat_sceptics()
        self._books = [new_books(sceptics, 0, self._lag) for _ in self._claims]

    @property
    def bounds(self) -> LabelRange:
        return self._bounds

    @property
    def quantile(self) -> Levels:
        return self._quantile

    @property
    def interval(self) -> float | None:
        return self._interval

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
        return int(self._books[0].now["n_rounds"])

    @property
    def log_capital(self) -> float:
        return self._log_capital

    @property
    def capital(self) -> float:
        return float(capital_from(self._log_capital))

    @property
    def p_value(self) -> float:
        return float(p_value_from(self._log_peak, self._lag))

    def update(
        self, forecast: Any, label: Any, features: Row | None = None, *, time: Any = None
    ) -> None:
        """Play a round of one row. One that is refused changes nothing."""
        given = self._claims, "forecast", self._bounds
        forecasts = inputs.read_forecast(forecast, *given, are_ends=not self._is_mean)
        labels = np.array([inputs.read_value(label, "label", self._bounds)])
        cells = None if features is None else [read_cells(features)]
        with self.lock:
            self._play(forecasts, labels, cells, None if time is None else [time])

    def update_many(
        self, forecasts: Any, labels: Any, features: Any = None, *, times: Any = None
    ) -> Verdict:
        """Play these rows, given as to `audit`. If any is refused, none is played.

        Their times must all be later than those that were played.
        """
        given = self._claims, "forecast", self._bounds
        table = inputs.read_forecasts(forecasts, *given, are_ends=not self._is_mean)
        column = inputs.read_column(labels, "label", self._bounds)
        inputs.require_same_length({"forecast": table, "label": column})
        cells = None if features is None else read_features(features, len(column))
        if times is None:
            warn_of_unused_dates(forecasts, labels, features)
        with self.lock:
            earlier_peak = self._log_peak
            rounds, log_capital = self._play(table, column, cells, times)
            return self._verdict(log_capital, earlier_peak, rounds.round_times)

    def verdict(self) -> Verdict:
        """Where the audit stands. Its arrays hold only the present capital and p-value."""
        with self.lock:
            return self._verdict(np.array([self._log_capital]), self._log_peak, self._clock.now)

    def to_fields(self) -> Written:
        arguments = {name: getattr(self, name) for name in ("bounds", "interval", *_OPTIONS)}
        capital = {"log_capital": self._log_capital, "log_peak": self._log_peak}
        parts = {"encoder": self._encoder, "books": [books._asdict() for books in self._books]}
        return arguments | capital | parts | self._clock.written()

    @classmethod
    def from_fields(cls, fields: Fields) -> Self:
        is_old = upgrade.is_untimed(fields)
        options = {name: fields[name] for name in _OPTIONS}
        interval = None if is_old else fields["interval"]
        auditor = cls(fields.get("bounds", LabelRange), interval=interval, **options)
        auditor._encoder = fields.get("encoder", Encoder)
        blank = new_books(auditor._seat_sceptics(), auditor._encoder.width, auditor.lag)
        saved = [upgrade.upgraded_books(fields, blank)] if is_old else fields.each("books", dict)
        pages = zip(saved, auditor._claims, strict=True)
        auditor._books = [read_books(Fields(books), blank) for books, _ in pages]
        if is_old:
            now = auditor._books[0].now
            fields = upgrade.untimed_fields(now["n_rounds"], now["log_capital"], now["log_peak"])
        auditor._clock = Clock.saved_in(fields)
        auditor._log_capital = fields.get("log_capital", float)
        auditor._log_peak = fields.get("log_peak", float)
        return auditor

    def __repr__(self) -> str:
        return f"<Auditor: {self.n_rounds:,} rounds, p = {self.p_value:.2g}>"

    def _seat_sceptics(self) -> list[roster.RosterEntry]:
        """Seat those that every audit has, and those on each of the encoder's columns."""
        columns = self._encoder.columns
        sceptics = list(roster.roster(columns))
        self._seats = roster.seats(sceptics)
        self._is_category = np.array([isinstance(key, Category) for key in columns], np.bool_)
        return sceptics

    def _play(
        self, forecasts: Floats, labels: Floats, cells: Iterable[Cells] | None, times: Any
    ) -> tuple[Grouping, Floats]:
        held = [] if times is None or cells is None else list(cells)
        rounds = self._clock.group(
            times, len(labels), self.n_rounds, lambda: [*forecasts.T, *ranks_of(held), labels]
        )
        if times is not None:
            forecasts = forecasts[rounds.order]
            labels = labels[rounds.order]
            cells = None if cells is None else (held[i] for i in rounds.order.tolist())
        self._clock = rounds.clock
        parts = [np.empty(0)]
        start = 0
        for sizes, objects in self._encoded(cells, rounds.sizes, len(labels)):
            block = slice(start, start := start + len(objects))
            moves = forecasts[block], labels[block], rounds.times[block], sizes, objects
            parts.append(average_of([self._play_claim(k, *moves) for k in range(len(self._books))]))
            self._log_capital = parts[-1].item(-1)
            self._log_peak = max(self._log_peak, *parts[-1].tolist())
        return rounds, np.concatenate(parts)

    def _play_claim(
        self,
        k: int,
        forecasts: Floats,
        labels: Floats,
        times: Floats,
        sizes: Integers,
        objects: Floats,
    ) -> Floats:
        kind, level, column = self._claims[k]
        is_interval = kind == "interval"
        rows = np.empty((len(labels), TIME + 1))
        rows[:, LOWER] = forecasts[:, column] if is_interval else -math.inf
        rows[:, UPPER] = forecasts[:, column + is_interval]
        rows[:, LABEL] = labels
        rows[:, TIME] = times
        if self._clock.is_timed:
            self._books[k] = self._books[k].with_room_for(sizes)
        is_dated = self._clock.reckoning == "dates"
        terms = Terms(self._bounds.low, self._bounds.high, level or math.nan, is_interval, is_dated)
        table = self._books[k], self._seats, roster.maps(), self._is_category
        return play(*table, terms, sizes, rows, objects)

    def _encoded(
        self, cells: Iterable[Cells] | None, sizes: Integers, n_rows: int
    ) -> Iterator[tuple[Integers, Floats]]:
        """Blocks of rounds and their features. Play each before asking for the next."""
        encoder = self._encoder
        if cells is None and n_rows <= ROUNDS_A_CALL:
            yield from [(sizes, np.full((n_rows, encoder.width), np.nan))] * bool(n_rows)
            return
        if cells is None:
            for part in np.array_split(sizes, min(-(-n_rows // ROUNDS_A_CALL), len(sizes))):
                yield part, np.full((part.sum(), encoder.width), np.nan)
            return
        rows = iter(cells)
        start = 0
        block = list[Floats]()
        for stop, size in enumerate(sizes.tolist()):
            some_rows = list(islice(rows, size))
            has_grown = sum(map(encoder.learn, some_rows))
            if block and (has_grown or len(block) >= ROUNDS_A_CALL):
                yield sizes[start:stop], np.array(block)
                start = stop
                block = []
            if has_grown:
                self._widen()
            block += map(encoder.encode, some_rows)
        if block:
            yield sizes[start:], np.array(block)

    def _widen(self) -> None:
        sceptics = self._seat_sceptics()
        width = self._encoder.width
        self._books = [books.widened(sceptics, width) for books in self._books]
        if width == roster.MAX_FEATURES:
            warn_caller(f"the audit looks at its first {width} features and categories")

    def _verdict(
        self, log_capital: Floats, earlier_peak: float, times: np.ndarray | None
    ) -> Verdict:
        columns = self._encoder.columns
        clock = self._clock
        is_dated = clock.reckoning == "dates"
        evidence = [
            Evidence(claim, books, ranking(books, self._seats, columns, is_dated), columns, clock)
            for claim, books in zip(self._claims, self._books, strict=True)
        ]
        has_failed = capital_from(self._log_peak) >= self.threshold
        standing = describe(evidence, self.p_value, self.threshold if has_failed else None)
        peaks = np.maximum.accumulate(np.maximum(log_capital, earlier_peak))
        return Verdict(log_capital, p_value_from(peaks, self._lag), **standing, times=times)


def failing_round(verdict: Verdict, auditor: Auditor) -> int | None:
    """The first round of the auditor's latest verdict in which the capital was at the threshold.

    Rounds are counted from 1, and from the start of the whole audit.
    """
    failures = np.flatnonzero(verdict.capital >= auditor.threshold)
    n_before = auditor.n_rounds - len(verdict.log_capital)
    return n_before + int(failures[0]) + 1 if len(failures) else None
