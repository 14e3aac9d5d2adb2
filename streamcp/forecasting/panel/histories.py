"""The observations of every series, each stored once, and what they say of its step and size."""

import math
from collections.abc import Hashable
from itertools import repeat
from typing import Self

import numpy as np

from streamcp._fields import Fields, Written
from streamcp._numerics.arrays import Floats, Integers, padded, widened
from streamcp._numerics.compiling import compiled, inlined
from streamcp._numerics.window import count_below, sort_few
from streamcp.data.bounds import LabelRange
from streamcp.data.times import DAY
from streamcp.forecasting.panel.seasons import seasons_of
from streamcp.forecasting.panel.units import Units, stabilised

MAX_SERIES = 10_000
MIN_KEPT, MAX_KEPT, SEASONS_KEPT = 2400, 8800, 6
N_GAPS = 64  # The step is the median of this many of the latest gaps between times.
N_LENDERS = 200

# An observation is these columns and then its numeric features. The residual is the error of the
# regression's forecast from the features alone.
N_LEADING = 4
LABEL, TIME, STABILISED, RESIDUAL = range(N_LEADING)
_START, _STOP, _LIMIT = range(3)
_LOW, _SPAN, _STEP = range(3)


class Histories:
    """All series lie in one table, each in a stretch of its own, in the order of time.

    A series is known by its code, which it gets with its first label. The code -1 stands for any
    other series, and reads as one with no observations.

    Attributes:
        table: a row for each observation. Between the stretches is room to grow.
    """

    def __init__(self, bounds: LabelRange, max_series: int = MAX_SERIES) -> None:
        self.table = np.empty((0, N_LEADING))
        self._bounds, self._max_series = bounds, max_series
        self._codes: dict[Hashable, int] = {}
        # Both have a row for each code, and end in spare rows, the last of which serves -1.
        self._stretches, self._summaries = np.zeros((1, 3), np.int64), np.full((1, 3), np.nan)
        self._n_used = 0  # The rows of the table that lie before the end of some stretch.

    def __len__(self) -> int:
        return len(self._codes)

    def codes(self, series: np.ndarray) -> Integers:
        return np.fromiter(map(self._codes.get, series.tolist(), repeat(-1)), np.int64)

    def starts(self, codes: Integers) -> Integers:
        return self._stretches[codes, _START]

    def stops(self, codes: Integers, before: Floats) -> Integers:
        """Where each series' observations end, if only those before the given time count."""
        return _stops(self.table, self._stretches, codes, before)

    def origins(self, codes: Integers, times: Floats) -> Floats:
        """The latest time before each given one at which its series has a label, or NaN."""
        stops, origins = self.stops(codes, times), np.full(len(codes), np.nan)
        has_past = stops > self.starts(codes)
        origins[has_past] = self.table[stops[has_past] - 1, TIME]
        return origins

    def steps(self, codes: Integers) -> Floats:
        """The usual gap between each series' times, in seconds."""
        return self._summaries[codes, _STEP]

    def units(self, codes: Integers) -> Units:
        """From each series' 1% to its 99% quantile. One without labels borrows the usual ones."""
        low, span, _ = self._summaries[codes].T
        if (is_new := codes < 0).any():
            lenders = self.lenders()
            low[is_new], span[is_new] = lenders[len(lenders) // 2]
        return Units(self._bounds, low, span)

    def lenders(self) -> Floats:
        """The low ends and the spans of the newest series, as two columns that are each sorted."""
        newest = self._summaries[: len(self)][-N_LENDERS:, :_STEP]
        return np.sort(newest, axis=0) if len(newest) else np.array([[0.0, 1.0]])

    def add(self, series: np.ndarray, times: Floats, labels: Floats, numbers: Floats) -> Integers:
        """Take in observations, and return their rows in the table, or -1 past the cap of series.

        One whose series has the same label at the same time is there already, however often it was
        forecast. A time of NaN stands for the step after the series' last.
        """
        for key in dict.fromkeys(series.tolist()):
            if key not in self._codes and len(self) < self._max_series:
                self._codes[key] = len(self)
        codes, new = self.codes(series), np.empty((len(labels), N_LEADING + numbers.shape[1]))
        new[:, LABEL], new[:, TIME], new[:, N_LEADING:] = labels, times, numbers
        new[:, STABILISED], new[:, RESIDUAL] = stabilised(labels, self._bounds), np.nan
        grown, counts = np.unique(codes[codes >= 0], return_counts=True)
        self._make_room(grown, counts, new.shape[1])
        # In the order of time, so that no observation moves one that went in before it.
        places = _insert(self.table, self._stretches, codes, new, times.argsort(kind="stable"))
        _summarise(self.table, self._stretches, grown, self._summaries)
        return places

    def to_fields(self) -> Written:
        starts, stops, _ = self._stretches[: len(self)].T
        return {
            "bounds": self._bounds,
            "max_series": self._max_series,
            "series": list(self._codes),
            "lengths": stops - starts,
            "observations": self.table[_ranges(starts, stops - starts)].T,
        }

    @classmethod
    def from_fields(cls, fields: Fields) -> Self:
        histories = cls(fields.get("bounds", LabelRange), fields.count("max_series"))
        histories._codes = {key: code for code, key in enumerate(dict.fromkeys(fields["series"]))}
        lengths = fields.array("lengths", n := len(histories), dtype=np.int64)
        table = fields.array("observations", None, sum(lengths.tolist())).T.copy()
        if (lengths < 1).any() or table.shape[1] < N_LEADING:
            raise ValueError("a series has no observations")
        stops = lengths.cumsum()
        histories.table, histories._n_used = table, len(table)
        histories._stretches = padded(np.column_stack([stops - lengths, stops, stops]), n + 1, 3)
        histories._summaries = np.full((n + 1, 3), np.nan)
        _summarise(table, histories._stretches, np.arange(n), histories._summaries)
        return histories

    def _make_room(self, codes: Integers, n_new: Integers, width: int) -> None:
        """A series that outgrows its stretch moves to the end. A full table is laid out anew."""
        if len(self._stretches) <= len(self):
            self._stretches = padded(self._stretches, 2 * len(self), 3)
            self._summaries = widened(self._summaries, (2 * len(self), 3))
        starts, stops, limits = self._stretches.T
        is_short = stops[codes] + n_new > limits[codes]
        if not is_short.any() and width == self.table.shape[1]:
            return
        lengths = stops - starts
        needed = lengths.copy()
        needed[codes] += n_new
        sizes, moving, old = needed + needed // 4 + 8, codes[is_short], self.table
        if self._n_used + sizes[moving].sum() > len(old) or width != old.shape[1]:
            moving, self._n_used = np.arange(len(self)), 0
            self.table = np.full((sizes[moving].sum() * 5 // 4, width), np.nan)
        ends = self._n_used + sizes[moving].cumsum()
        firsts, lengths = ends - sizes[moving], lengths[moving]
        self.table[_ranges(firsts, lengths), : old.shape[1]] = old[_ranges(starts[moving], lengths)]
        self._stretches[moving] = np.column_stack([firsts, firsts + lengths, ends])
        self._n_used = ends.max(initial=self._n_used).item()


def _ranges(starts: Integers, lengths: Integers) -> Integers:
    """The positions of several ranges, one after the other."""
    return np.arange(lengths.sum()) + np.repeat(starts - lengths.cumsum() + lengths, lengths)


@inlined
def first_from(table: Floats, start: int, stop: int, time: float) -> int:
    """The first row of a stretch that is not before this time."""
    return start + count_below(table[start:stop, TIME], time)


@compiled
def _stops(table: Floats, stretches: Integers, codes: Integers, before: Floats) -> Integers:
    stops = np.empty(len(codes), np.int64)
    for i in range(len(codes)):
        stretch = stretches[codes[i]]
        stops[i] = first_from(table, stretch[_START], stretch[_STOP], before[i])
    return stops


@compiled
def _insert(
    table: Floats, stretches: Integers, codes: Integers, new: Floats, order: Integers
) -> Integers:
    places = np.empty(len(codes), np.int64)
    for i in order:
        places[i] = -1
        if codes[i] < 0:
            continue
        start, stop = stretches[codes[i], _START], stretches[codes[i], _STOP]
        if math.isnan(new[i, TIME]):
            new[i, TIME] = table[stop - 1, TIME] + DAY if stop > start else 0.0
        place, is_known = first_from(table, start, stop, new[i, TIME]), False
        while place < stop and table[place, TIME] == new[i, TIME] and not is_known:
            is_known = table[place, STABILISED] == new[i, STABILISED]
            place += not is_known
        if not is_known:
            for j in range(stop, place, -1):
                for c in range(table.shape[1]):
                    table[j, c] = table[j - 1, c]
            stretches[codes[i], _STOP] += 1
        for c in range(table.shape[1]):
            table[place, c] = new[i, c]
        places[i] = place
    return places


@compiled
def _summarise(table: Floats, stretches: Integers, codes: Integers, summaries: Floats) -> None:
    """Find the step and the units of these series, and drop their oldest observations."""
    scratch = np.empty(max(N_GAPS, MAX_KEPT // 100 + 2))
    for code in codes:
        start, stop, n_gaps = stretches[code, _START], stretches[code, _STOP], 0
        for j in range(max(start, stop - N_GAPS - 1), stop - 1):
            scratch[n_gaps] = table[j + 1, TIME] - table[j, TIME]
            n_gaps += scratch[n_gaps] > 0
        step = sort_few(scratch[:n_gaps])[(n_gaps - 1) // 2] if n_gaps else DAY
        wanted = SEASONS_KEPT * seasons_of(step)[1] / step + 1
        n_kept = MAX_KEPT if wanted > MAX_KEPT else int(wanted) if wanted > MIN_KEPT else MIN_KEPT
        start = stretches[code, _START] = max(start, stop - n_kept)

        values = table[start:stop, STABILISED]
        tail = scratch[: max(len(values) // 100, int(len(values) >= 10)) + 1]
        least, low = _least(values, 1.0, tail)
        greatest, high = _least(values, -1.0, tail)
        greatest, high = -greatest, -high
        if len(values) < 100:  # The extremes count, but a wild one at most doubles the span.
            low, high = max(least, 2 * low - high), min(greatest, 2 * high - low)
        span = high - low or greatest - least or abs(low) or 1.0
        summaries[code, _LOW], summaries[code, _SPAN], summaries[code, _STEP] = low, span, step


@inlined
def _least(values: Floats, sign: float, tail: Floats) -> tuple[float, float]:
    """Fill `tail` with the least of the values times the sign, and return its two ends."""
    for k in range(len(tail)):
        tail[k] = math.inf
    for j in range(len(values)):
        value, k = sign * values[j], len(tail) - 1
        if value < tail[k]:
            while k > 0 and tail[k - 1] > value:
                tail[k] = tail[k - 1]
                k -= 1
            tail[k] = value
    return tail[0], tail[-1]
