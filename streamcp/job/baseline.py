"""The naive forecast, which needs no model, as a yardstick."""

import math
from collections import deque
from typing import Self

import numpy as np

from streamcp._fields import Fields, Written
from streamcp._numerics.window import rank
from streamcp.conformal.calibration import exact_level
from streamcp.data.bounds import LabelRange
from streamcp.data.times import DAY
from streamcp.job.entries import KEPT_LEVELS

N_ERRORS = 512
MAX_PHASES = 288  # Five minutes apart.


class Baseline:
    """For one series: its latest label at that time of day, or else its latest label of all.

    Its interval and its quantiles add those of its own latest errors.
    """

    def __init__(self) -> None:
        self.latest = -math.inf, math.nan  # The time and the label.
        self._by_phase: dict[float, tuple[float, float]] = {}
        self._errors: deque[float] = deque(maxlen=N_ERRORS)
        self._offsets: list[float] = []
        # The errors since their quantiles were last found. A few more hardly move those.
        self._n_unranked = 0

    def predict(self, time: float, is_timed: bool, level: float, bounds: LabelRange) -> list[float]:
        _, point = self._by_phase.get(time % DAY, self.latest) if is_timed else self.latest
        point = bounds.first_guess if math.isnan(point) else point
        if not self._offsets or 32 * self._n_unranked > len(self._errors):
            self._offsets, self._n_unranked = self._error_quantiles(level), 0
        low, high = bounds.low, bounds.high
        values = [point + offset for offset in self._offsets]
        return [point, *[low if v < low else high if v > high else v for v in values]]

    def learn(self, time: float, is_timed: bool, forecast: float, label: float) -> None:
        if self.latest[0] > -math.inf and not math.isnan(forecast):
            self._errors.append(label - forecast)
            self._n_unranked += 1
        self.latest = max(self.latest, (time, label))
        phase = time % DAY
        if is_timed and (phase in self._by_phase or len(self._by_phase) < MAX_PHASES):
            self._by_phase[phase] = max(self._by_phase.get(phase, (time, label)), (time, label))

    def revise(self, time: float, label: float) -> None:
        self.latest = (time, label) if time >= self.latest[0] else self.latest
        if self._by_phase.get(time % DAY, (math.inf,))[0] <= time:
            self._by_phase[time % DAY] = time, label

    def rewind(self, time: float, label: float) -> None:
        """To this label, since the later ones were taken back."""
        self.latest = time, label
        self._by_phase = {phase: own for phase, own in self._by_phase.items() if own[0] <= time}

    def to_fields(self) -> Written:
        by_phase = np.reshape([*self._by_phase.values()], (-1, 2))
        return {"latest": self.latest, "by_phase": by_phase, "errors": np.array(self._errors)}

    @classmethod
    def from_fields(cls, fields: Fields) -> Self:
        baseline, (time, label) = cls(), fields.get("latest", tuple)
        baseline.latest = time, label
        baseline._by_phase = {
            m % DAY: (m, y) for m, y in fields.array("by_phase", None, 2).tolist()
        }
        baseline._errors.extend(fields.array("errors", None).tolist())
        return baseline

    def _error_quantiles(self, level: float) -> list[float]:
        """The interval's ends are infinite while there are too few errors to rank."""
        n, errors = len(self._errors), np.sort(np.fromiter(self._errors, float)).tolist() or [0.0]
        each_side = (1 + exact_level(level)) / 2
        k = rank(each_side.numerator, each_side.denominator, n)
        ends = (errors[n - k], errors[k - 1]) if k <= n else (-math.inf, math.inf)
        return [*ends, *(errors[int(tau * n)] for tau in KEPT_LEVELS)]
