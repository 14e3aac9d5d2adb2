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

MAX_ALARMS = 10_000  # Each keeps a window of 1,000 errors. Further series share one.
SHARED = -1
LABELS_PER_PATIENCE, MAX_PATIENCE = 8, 4
MAX_THRESHOLD = 1e250


class SeriesAlarms:
    """The state of each alarm, under its series' code in the table of forecasts.

    The more of a series' labels are in flight together, the more its errors come in runs, which
    tell the same news many times. So its alarm then rings only at a power of the threshold.

    Attributes:
        latest: the code of the series that had the last label.
    """

    def __init__(self, seed: int) -> None:
        self.threshold = 100.0
        self.bets: dict[int, Floats] = {}
        self.latest = SHARED
        self._random = np.random.default_rng(seed)

    @property
    def has_rung(self) -> bool:
        """At the last label."""
        return self.latest in self.bets and bool(
            self.bets[self.latest].view(BETS)["has_rung"].item()
        )

    def bet(self, codes: list[int], errors: Floats, resolution: float) -> np.ndarray:
        """Bet on the size of each error. Returns whether its series' alarm rang at it."""
        rang = []
        for code, error in zip(codes, errors.tolist(), strict=True):
            bets = self.bets.get(code)
            bets = self._of(code) if bets is None else bets
            while (outcome := bet_on_score(bets, error, resolution)) == OUT_OF_DRAWS:
                self._draw_more(bets)
            rang.append(outcome == RANG)
        self.latest = codes[-1] if codes[-1] < MAX_ALARMS else SHARED
        return np.array(rang)

    def ring(self, code: int) -> None:
        """For a change that has been shown in another way."""
        while bet_on_p_value(self._of(code), 0.0) != RANG:
            pass

    def would_ring(self, code: int, error: float, resolution: float) -> bool:
        """It changes no later result."""
        bets = self.bets.get(code if code < MAX_ALARMS else SHARED)
        if bets is None:
            return False
        twin = bets.copy()
        if not twin.view(BETS)["n_draws"].item():
            state = self._random.bit_generator.state
            self._draw_more(twin)
            self._random.bit_generator.state = state
        return bet_on_score(twin, error, resolution) == RANG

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
        return alarms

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


_THRESHOLD = (BETS.names or ()).index("threshold")
