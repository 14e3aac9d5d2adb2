"""A panel's alarms. Each series has a Sceptic who bets that its errors have grown."""

import math
from typing import Self

import numpy as np

from streamcp._fields import Fields, Written, record_fields
from streamcp._numerics.arrays import Floats, flat
from streamcp.uncertainty.bets import (
    BETS,
    N_DRAWS,
    OUT_OF_DRAWS,
    RANG,
    bet_on_p_value,
    bet_on_score,
    new_bets,
)
from streamcp.uncertainty.errors import MAX_ERROR

MAX_ALARMS = 10_000  # Each keeps a window of 1,000 errors. Further series share one.
SHARED = -1
LABELS_PER_PATIENCE, MAX_PATIENCE = 8, 4
MAX_THRESHOLD = 1e250
SPAN_MEMORY = 64  # In labels.
LEEWAY = 1.5  # A span may pass its slow mean by this factor.


class SeriesAlarms:
    """The state of each alarm, under its series' code in the table of forecasts.

    The more of a series' labels are in flight together, the more its errors come in runs, which
    tell the same news many times. So its alarm then rings only at a power of the threshold.

    Errors are measured in their series' span, so a series may grow without ringing. That is held
    near its slow mean, so labels that suddenly scatter cannot hide in the span that they widen.

    Attributes:
        latest: the code of the series that had the last label.
    """

    def __init__(self, seed: int) -> None:
        self.threshold = 100.0
        self.bets: dict[int, Floats] = {}
        self.latest = SHARED
        self._usual_spans: dict[int, float] = {}
        self._random = np.random.default_rng(seed)

    @property
    def has_rung(self) -> bool:
        """At the last label."""
        return self.latest in self.bets and bool(
            self.bets[self.latest].view(BETS)["has_rung"].item()
        )

    def bet(self, codes: list[int], errors: Floats, spans: Floats, resolution: float) -> np.ndarray:
        """Bet on the size of each error, in its span. Says whether its series' alarm rang at it."""
        rang = []
        for code, error, span in zip(codes, errors.tolist(), spans.tolist(), strict=True):
            bets = self.bets.get(code)
            bets = self._of(code) if bets is None else bets
            usual = self._usual_span(code, span)
            score = _score(error, span, usual)
            while (outcome := bet_on_score(bets, score, resolution)) == OUT_OF_DRAWS:
                self._draw_more(bets)
            rang.append(outcome == RANG)
            if 0 <= code < MAX_ALARMS:
                self._usual_spans[code] = usual
        self.latest = codes[-1] if codes[-1] < MAX_ALARMS else SHARED
        return np.array(rang)

    def ring(self, code: int) -> None:
        """For a change that has been shown in another way."""
        while bet_on_p_value(self._of(code), 0.0) != RANG:
            pass

    def would_ring(self, code: int, error: float, span: float, resolution: float) -> bool:
        """It changes no later result."""
        bets = self.bets.get(code if code < MAX_ALARMS else SHARED)
        if bets is None:
            return False
        twin = bets.copy()
        if not twin.view(BETS)["n_draws"].item():
            state = self._random.bit_generator.state
            self._draw_more(twin)
            self._random.bit_generator.state = state
        score = _score(error, span, self._usual_span(code, span))
        return bet_on_score(twin, score, resolution) == RANG

    def set_patience(self, code: int, n_in_flight: float) -> None:
        patience = min(1 + int(n_in_flight // LABELS_PER_PATIENCE), MAX_PATIENCE)
        exponent = max(min(patience, math.log(MAX_THRESHOLD, self.threshold)), 1)
        self._of(code)[_THRESHOLD] = self.threshold**exponent

    def to_fields(self) -> Written:
        bets = np.concatenate([np.zeros(0), *self.bets.values()]).view(BETS)
        return {
            "threshold": self.threshold,
            "codes": list(self.bets),
            "bets": record_fields(bets),
            "usual_spans": np.array([self._usual_spans.get(code, np.nan) for code in self.bets]),
            "latest": self.latest,
            "random": self._random,
        }

    @classmethod
    def from_fields(cls, fields: Fields) -> Self:
        alarms = cls(0)
        alarms.threshold = fields.get("threshold", float)
        alarms.latest = fields.get("latest", int)
        alarms._random = fields.get("random", np.random.Generator)
        codes = fields.each("codes", int)
        bets = fields.records("bets", BETS, len(codes))
        alarms.bets = {code: flat(bets[k : k + 1]) for k, code in enumerate(codes)}
        spans = zip(codes, fields.array("usual_spans", len(codes)).tolist(), strict=True)
        alarms._usual_spans = {code: span for code, span in spans if span > 0}
        return alarms

    def _usual_span(self, code: int, span: float) -> float:
        """A running geometric mean, with this span in it. It is quick while the alarm is young."""
        if code not in self._usual_spans:
            return span
        n_bets = self.bets[code].view(np.int64).item(_N_BETS)
        gain = max(1 / SPAN_MEMORY, 2 / (2 + n_bets))
        return float(self._usual_spans[code] ** (1 - gain) * span**gain)

    def _of(self, code: int) -> Floats:
        code = code if code < MAX_ALARMS else SHARED
        if code not in self.bets:
            self.bets[code] = new_bets()
            self.bets[code][_THRESHOLD] = self.threshold
        return self.bets[code]

    def _draw_more(self, bets: Floats) -> None:
        record = bets.view(BETS)
        record["draws"] = self._random.random(N_DRAWS)
        record["n_draws"] = N_DRAWS


def _score(error: float, span: float, usual_span: float) -> float:
    return min(error * max(span / (LEEWAY * usual_span), 1), MAX_ERROR)


_THRESHOLD, _N_BETS = map((BETS.names or ()).index, ("threshold", "n_bets"))
