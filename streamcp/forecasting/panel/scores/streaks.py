"""Streaks: the latest labels of a series, for as long as they lie on one side of what was expected.

A forecast soon follows a series that has shifted, and its errors then look ordinary again. So a
streak that starts with a surprise is measured against the labels from before that.
"""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Self

import numpy as np

from streamcp._fields import Fields, Written
from streamcp._numerics.arrays import Floats
from streamcp.data.times import DAY

SURPRISE = 0.1  # A label beyond the outer quantiles, by this share of their distance, is one.
MIN_SHIFT_LABELS, MIN_SHIFT_TIME = 5, 4 * DAY  # A surprise that lasts so long is a shift.
MAX_SHIFT_LABELS, MAX_SHIFT_TIME = 14, 13 * DAY  # From then on it is the series' new level.
MIN_LABELS, MIN_TIME = 8, 7 * DAY  # Any other streak is worth telling of from this length on.

# The seasonal naive forecast of a series, given its code, a time and an origin.
Naive = Callable[[int, float, float], float]


@dataclass(slots=True)
class Streak:
    """Its times are on the panel's axis.

    Attributes:
        excess, expected: the sums of the labels less what was expected, and of what was expected.
        surprise: the first label's error, if that was a surprise, and else 0.
        origin: that of the first label's forecast.
    """

    since: float
    until: float
    n_labels: float
    excess: float
    expected: float
    surprise: float
    origin: float

    @property
    def is_shift(self) -> bool:
        is_long = self.n_labels >= MIN_SHIFT_LABELS and self.until - self.since >= MIN_SHIFT_TIME
        return is_long and self.surprise != 0

    @property
    def is_notable(self) -> bool:
        return self.is_shift or (
            self.n_labels >= MIN_LABELS and self.until - self.since >= MIN_TIME
        )


class Streaks:
    """Each series' present streak, under its code in the table of forecasts."""

    def __init__(self) -> None:
        self.by_code: dict[int, Streak] = {}

    def extend(
        self, records: np.ndarray, forecasts: Floats, labels: Floats, naive: Naive
    ) -> list[int]:
        """Take labels with their forecasts. Returns the positions that bore out a shift."""
        knots = records["knots"]
        columns = records["code"], records["time"], records["origin"], forecasts, labels
        ends = knots["least"].tolist(), knots["greatest"].tolist()
        rows = zip(*(column.tolist() for column in columns), *ends, strict=True)
        shifts = []
        for i, (code, time, origin, forecast, label, least, greatest) in enumerate(rows):
            streak = self.by_code.get(code)
            if code < 0 or (streak and time <= streak.until):
                continue
            if streak and streak.surprise and not _is_over(streak, time):
                expected = naive(code, time, streak.origin)
                if (label - expected) / streak.surprise > 0.5:
                    was_shift = streak.is_shift
                    _add(streak, time, label, expected)
                    shifts += [i] * (streak.is_shift and not was_shift)
                    continue
            margin = SURPRISE * (greatest - least)
            is_surprise = label < least - margin or label > greatest + margin
            error = label - forecast
            if streak and not (streak.surprise or is_surprise) and error * streak.excess > 0:
                _add(streak, time, label, forecast)
            else:
                surprise = error if is_surprise and origin == origin else 0.0
                self.by_code[code] = Streak(time, time, 1, error, forecast, surprise, origin)
        return shifts

    def to_fields(self) -> Written:
        rows = [[getattr(s, name) for name in Streak.__slots__] for s in self.by_code.values()]
        table = np.array(rows, np.float64).reshape(-1, len(Streak.__slots__))
        return {"codes": list(self.by_code), "streaks": table}

    @classmethod
    def from_fields(cls, fields: Fields) -> Self:
        streaks = cls()
        codes = fields.each("codes", int)
        rows = fields.array("streaks", len(codes), len(Streak.__slots__)).tolist()
        streaks.by_code = {code: Streak(*row) for code, row in zip(codes, rows, strict=True)}
        return streaks


def _is_over(streak: Streak, time: float) -> bool:
    return streak.n_labels >= MAX_SHIFT_LABELS and time - streak.since > MAX_SHIFT_TIME


def _add(streak: Streak, time: float, label: float, expected: float) -> None:
    streak.until = time
    streak.n_labels += 1
    streak.excess += label - expected
    streak.expected += expected
