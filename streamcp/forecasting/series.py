"""What is known of one series: its latest labelled rows, its step, and its size."""

import math
from typing import Any, NamedTuple, Self

import numpy as np

from streamcp._fields import Fields, Written
from streamcp._numerics.arrays import Floats
from streamcp.data.times import DAY, HOUR, WEEK, YEAR

# A row of the past is these, and then the numeric features.
N_LEADING = 3
TIME, LABEL, ERROR = range(N_LEADING)
MIN_ROWS, MAX_ROWS = 2048, 8192
SEASONS_KEPT = 5


class Units(NamedTuple):
    """Measures a series' labels from `low`, in spans, so that one model can serve all sizes."""

    low: float = 0.0
    span: float = 1.0

    def to(self, label: Any) -> Any:
        return (label - self.low) / self.span

    def back(self, value: Any) -> Any:
        return self.low + self.span * value


class Seasons(NamedTuple):
    """In seconds: the usual gap between rows, and the two cycles in which to look for a pattern."""

    step: float
    short: float
    long: float

    @classmethod
    def of(cls, step: float) -> "Seasons":
        cycles = (HOUR, DAY) if step < 300 else (DAY, WEEK, YEAR)
        fitting = [cycle for cycle in cycles if cycle >= 0.9 * step][:2]
        return cls(step, *[step, step, *fitting][-2:])


class Series:
    """The latest rows in time order, whatever the order in which their labels came."""

    def __init__(self) -> None:
        self._rows, self._n = np.empty((0, N_LEADING)), 0
        self._units: Units | None = None

    @property
    def past(self) -> Floats:
        return self._rows[: self._n]

    @property
    def units(self) -> Units:
        """From the 1% to the 99% quantile. Labels that pile up on a bound stay exactly at 0."""
        if self._units is None:
            labels, margin = np.sort(self.past[:, LABEL]), self._n // 100
            low, high = labels.item(margin), labels.item(-1 - margin)
            self._units = Units(
                low, high - low or labels.item(-1) - labels.item(0) or abs(low) or 1.0
            )
        return self._units

    @property
    def seasons(self) -> Seasons:
        gaps = np.diff(self.past[-65:, TIME])
        gaps = np.sort(gaps[gaps > 0])
        return Seasons.of(gaps.item((len(gaps) - 1) // 2) if len(gaps) else DAY)

    def add(self, row: Floats) -> None:
        if self._n == len(self._rows) or len(row) > self._rows.shape[1]:
            self._make_room(len(row))
        n, rows = self._n, self._rows
        place = n
        if n and row[TIME] < rows[n - 1, TIME]:
            place = int(rows[:n, TIME].searchsorted(row[TIME], side="right"))
            rows[place + 1 : n + 1] = rows[place:n]
        rows[place], self._n, self._units = row, n + 1, None
        if self._n > MIN_ROWS and self._n % 256 == 1:
            self._drop_oldest()

    def to_fields(self) -> Written:
        return {"past": self.past}

    @classmethod
    def from_fields(cls, fields: Fields) -> Self:
        series, past = cls(), fields.array("past", None, None)
        if len(past) == 0 or past.shape[1] < N_LEADING:
            raise ValueError("a series has no rows")
        series._rows, series._n = past, len(past)
        return series

    def _drop_oldest(self) -> None:
        step, _, long = self.seasons
        n = min(max(math.ceil(SEASONS_KEPT * long / step / 256) * 256, MIN_ROWS), MAX_ROWS)
        if self._n > n + 1:
            self._rows[: n + 1], self._n = self._rows[self._n - n - 1 : self._n], n + 1

    def _make_room(self, width: int) -> None:
        rows = np.full((self._n + min(self._n + 32, 512), max(width, self._rows.shape[1])), np.nan)
        rows[: self._n, : self._rows.shape[1]] = self.past
        self._rows = rows
