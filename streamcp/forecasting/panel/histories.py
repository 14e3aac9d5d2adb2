"""The observations of every series, each stored once, and what they say of its step and size."""

import math
from collections.abc import Hashable
from itertools import repeat
from typing import Self

import numpy as np

from streamcp._fields import Fields, Written
from streamcp._numerics.arrays import Floats, Integers, padded, widened
from streamcp._numerics.compiling import compiled, inlined
from streamcp._numerics.window import count_below
from streamcp.data.bounds import LabelRange
from streamcp.data.steps import Step, steps_between
from streamcp.data.times import DAY, YEAR
from streamcp.forecasting.panel import summaries
from streamcp.forecasting.panel.settings import MAX_SERIES
from streamcp.forecasting.panel.summaries import (
    EFFECT,
    LABEL,
    N_LEADING,
    RESIDUAL,
    STABILISED,
    TIME,
    WALL,
)
from streamcp.forecasting.panel.units import Units, stabilised

# A series keeps this many labels or, if that is more, two years and a month of them, as far as all
# series together stay within the budget. Each keeps MIN_KEPT in any case.
USUAL_KEPT, KEPT_TIME, MIN_KEPT, MAX_KEPT = 8800, 2.1 * YEAR, 2400, 230_000
BUDGET = 256 << 20  # In bytes.
SLACK = 1.05  # The oldest labels go only when a series has so many times what it keeps.
BLOCK = 1 << 20  # Observations go in this many at a time, which bounds the memory.


class Histories:
    """All series lie in one table, each in a stretch of its own, in the order of time.

    A series is known by its code, which it gets with its first label. The code -1 stands for any
    other series, and reads as one with no observations, as one does whose labels were taken back.

    Attributes:
        table: a row for each observation. Between the stretches is room to grow.
        is_dated: whether the times have a calendar.
    """

    def __init__(self, bounds: LabelRange, max_series: int = MAX_SERIES) -> None:
        self.table = np.empty((0, N_LEADING))
        self.bounds = bounds
        self.max_series = max_series
        self.is_dated = True
        self._codes: dict[Hashable, int] = {}
        # Both have a row for each code, and end in spare rows, the last of which serves -1.
        self._stretches = np.zeros((1, 3), np.int64)
        self._summaries = np.full((1, 3), np.nan)
        self._step = math.nan  # With NaN, each series has its own.
        self._n_used = 0  # The rows of the table that lie before the end of some stretch.

    def __len__(self) -> int:
        return len(self._codes)

    def codes(self, series: np.ndarray) -> Integers:
        return np.fromiter(map(self._codes.get, series.tolist(), repeat(-1)), np.int64)

    def register(self, keys: list[Hashable]) -> Integers:
        """The codes of series that are about to get labels. Past the cap, there are no more."""
        for key in dict.fromkeys(keys):
            if key not in self._codes and len(self) < self.max_series:
                self._codes[key] = len(self)
        if len(self._stretches) <= len(self):
            self._stretches = padded(self._stretches, 2 * len(self), 3)
            self._summaries = widened(self._summaries, (2 * len(self), 3))
        return np.fromiter(map(self._codes.get, keys, repeat(-1)), np.int64)

    @property
    def series(self) -> list[Hashable]:
        """The keys, in the order of their codes."""
        return list(self._codes)

    @property
    def lengths(self) -> Integers:
        starts, stops, _ = self._stretches[: len(self)].T
        return stops - starts

    def every_place(self) -> tuple[Integers, Integers]:
        """The code of each observation, and its row in the table."""
        codes = np.arange(len(self))
        return codes.repeat(self.lengths), ranges(self.starts(codes), self.lengths)

    def observations(self, column: int = TIME) -> tuple[Integers, Floats]:
        """The code of each, and its value in this column."""
        codes, places = self.every_place()
        return codes, self.table[places, column]

    def n_kept(self, codes: Integers) -> Integers:
        """How many of its latest labels each series keeps."""
        allowed = BUDGET / (self.table.itemsize * self.table.shape[1] * max(len(self), 1))
        wanted = np.fmax(KEPT_TIME / self.steps(codes), USUAL_KEPT)
        return np.minimum(wanted, allowed).clip(MIN_KEPT, MAX_KEPT).astype(np.int64)

    def is_full(self, codes: Integers) -> np.ndarray:
        """Whether a series has no room for labels that are older than all that it has."""
        return self.ends(codes) - self.starts(codes) >= self.n_kept(codes)

    def is_empty(self, codes: Integers) -> np.ndarray:
        return self._stretches[codes, summaries.START] == self._stretches[codes, summaries.STOP]

    def ends(self, codes: Integers) -> Integers:
        return self._stretches[codes, summaries.STOP]

    def places(self, codes: Integers, times: Floats) -> Integers:
        """The row in the table of each series' last observation at that time, or -1."""
        places = self.stops(codes, np.nextafter(times, np.inf)) - 1
        is_there = places >= self.starts(codes)
        is_there[is_there] = self.table[places[is_there], TIME] == times[is_there]
        return np.where(is_there, places, -1)

    def places_of(self, codes: Integers, times: Floats, preferred: Floats) -> Integers:
        """The same, but of several at one time it gives any that has the preferred label."""
        places = self.places(codes, times)
        firsts = self.stops(codes, times)
        for i in np.flatnonzero(places > firsts).tolist():
            is_it = self.table[firsts[i] : places[i], LABEL] == preferred[i]
            places[i] = firsts[i] + is_it.argmax() if is_it.any() else places[i]
        return places

    def labels_at(self, codes: Integers, times: Floats, preferred: Floats) -> Floats:
        """The labels at those places, with NaN where a series has no observation at that time."""
        places = self.places_of(codes, times, preferred)
        labels = np.full(len(codes), np.nan)
        labels[places >= 0] = self.table[places[places >= 0], LABEL]
        return labels

    def lasts(self, codes: Integers) -> Floats:
        """The time of each series' last observation, or NaN."""
        return self.origins(codes, np.full(len(codes), np.inf))

    def starts(self, codes: Integers) -> Integers:
        return self._stretches[codes, summaries.START]

    def stops(self, codes: Integers, before: Floats) -> Integers:
        """Where each series' observations end, if only those before the given time count."""
        return _stops(self.table, self._stretches, codes, before)

    def origins(self, codes: Integers, times: Floats) -> Floats:
        """The latest time before each given one at which its series has a label, or NaN."""
        stops = self.stops(codes, times)
        origins = np.full(len(codes), np.nan)
        has_past = stops > self.starts(codes)
        origins[has_past] = self.table[stops[has_past] - 1, TIME]
        return origins

    def steps(self, codes: Integers) -> Floats:
        """The usual gap between each series' times, in seconds."""
        if math.isnan(self._step):
            return self._summaries[codes, summaries.STEP]
        return np.full(len(codes), self._step)

    @property
    def common_step(self) -> Step:
        """The one that `set_step` gave."""
        return Step(self._step)

    def horizons(self, codes: Integers, origins: Floats, times: Floats) -> Floats:
        """How many of its series' steps each time lies past its origin."""
        horizons = _horizons(np.array([origins, times, self.steps(codes)]))
        if math.isnan(self._step):  # A series with one time has no step yet to count in.
            starts, stops, _ = self._stretches[codes].T
            horizons[(stops - starts == 1) & (horizons > 1)] = 1.0
        return horizons

    def set_step(self, step: float) -> None:
        """Give every series this step."""
        self._step = step

    def units(self, codes: Integers) -> Units:
        """From each series' 1% to its 99% quantile. They mean nothing if it has no labels."""
        return Units(self.bounds, *self._summaries[codes, : summaries.STEP].T)

    def add(
        self,
        codes: Integers,
        times: Floats,
        labels: Floats,
        numbers: Floats,
        walls: Floats | None = None,
    ) -> Integers:
        """Take in observations, and return their rows in the table, or -1 for the code -1.

        One whose series has the same label at the same time is there already, however often it was
        forecast. A time of NaN stands for the step after the series' last. A batch of more than
        BLOCK must have each series' observations in the order of time.
        """
        counts = np.bincount(codes + 1)[1:]
        places = np.empty(len(codes), np.int64)
        self._make_room(grown := counts.nonzero()[0], counts[grown])
        for part in (slice(start, start + BLOCK) for start in range(0, len(codes), BLOCK)):
            new = np.empty((len(codes[part]), self.table.shape[1]))
            new[:, LABEL] = labels[part]
            new[:, TIME] = times[part]
            new[:, RESIDUAL] = np.nan
            new[:, STABILISED] = stabilised(labels[part], self.bounds)
            new[:, EFFECT] = 0
            new[:, N_LEADING:] = numbers[part]
            new[:, WALL] = (times if walls is None else walls)[part]
            # In this order, none moves one that went in before.
            order = times[part].argsort(kind="stable")
            places[part] = _insert(self.table, self._stretches, codes[part], new, order)
        self.summarise(grown)
        starts, stops, _ = self._stretches[grown].T
        n_kept = self.n_kept(grown)
        is_over = stops - starts > SLACK * n_kept
        self._stretches[grown[is_over], summaries.START] = (stops - n_kept)[is_over]
        return places

    def widen(self, n_features: int) -> None:
        """Make room in every observation for so many features."""
        if N_LEADING + n_features > self.table.shape[1]:
            self.table = widened(self.table, (len(self.table), N_LEADING + n_features))

    def revise(self, codes: Integers, places: Integers, labels: Floats) -> None:
        """Put these labels in place of those that the observations have."""
        values = stabilised(labels, self.bounds)
        self.table[places, RESIDUAL] += values - stabilised(self.table[places, LABEL], self.bounds)
        self.table[places, LABEL] = labels
        self.table[places, STABILISED] = values
        self.summarise(np.unique(codes))

    def remove(self, code: int, spans: Floats | None, clock: int) -> int:
        """Take out a series' observations within these spans, or all. Returns their number."""
        start, stop, _ = self._stretches[code]
        observations = self.table[start:stop]
        kept = observations[~is_within(observations[:, clock], spans)]
        observations[: len(kept)], self._stretches[code, summaries.STOP] = kept, start + len(kept)
        self.summarise(np.array([code]))
        return len(observations) - len(kept)

    def to_fields(self) -> Written:
        starts, stops, _ = self._stretches[: len(self)].T
        return {
            "bounds": self.bounds,
            "max_series": self.max_series,
            "series": self.series,
            "step": self._step,
            "is_dated": self.is_dated,
            "lengths": stops - starts,
            "observations": self.table[ranges(starts, stops - starts)].T,
        }

    @classmethod
    def from_fields(cls, fields: Fields) -> Self:
        histories = cls(fields.get("bounds", LabelRange), fields.count("max_series"))
        histories._codes = {key: code for code, key in enumerate(dict.fromkeys(fields["series"]))}
        lengths = fields.array("lengths", n := len(histories), dtype=np.int64)
        table = fields.array("observations", None, sum(lengths.tolist())).T.copy()
        if (lengths < 0).any() or table.shape[1] < N_LEADING:
            raise ValueError("the observations have the wrong shape")
        stops = lengths.cumsum()
        histories.table, histories._n_used = table, len(table)
        histories._stretches = padded(np.column_stack([stops - lengths, stops, stops]), n + 1, 3)
        histories._summaries = np.full((n + 1, 3), np.nan)
        histories.is_dated = fields.get("is_dated", bool)
        histories._step = fields.get("step", float)
        if histories._step <= 0:
            raise ValueError("the step is not positive")
        histories.summarise(np.arange(n))
        return histories

    def summarise(self, codes: Integers) -> None:
        """After these series' observations have changed."""
        summaries.summarise(self.table, self._stretches, codes, self._summaries)

    def _make_room(self, codes: Integers, n_new: Integers) -> None:
        """A series that outgrows its stretch moves to the end. A full table is laid out anew."""
        starts, stops, limits = self._stretches.T
        is_short = stops[codes] + n_new > limits[codes]
        if not is_short.any():
            return
        lengths = stops - starts
        needed = lengths.copy()
        needed[codes] += n_new
        sizes = needed + needed // 16 + 8
        moving = codes[is_short]
        old = self.table
        if self._n_used + sizes[moving].sum() > len(old):
            moving = np.arange(len(self))
            self._n_used = 0
            self.table = np.zeros((sizes[moving].sum() * 5 // 4, old.shape[1]))
        ends = self._n_used + sizes[moving].cumsum()
        firsts = ends - sizes[moving]
        lengths = lengths[moving]
        for first, start, n in np.column_stack([firsts, starts[moving], lengths]).tolist():
            self.table[first : first + n] = old[start : start + n]
        self._stretches[moving] = np.column_stack([firsts, firsts + lengths, ends])
        self._n_used = ends.max(initial=self._n_used).item()


def is_within(times: Floats, spans: Floats | None) -> np.ndarray:
    """A span is a row with its first and its last time. None stands for all time."""
    if spans is None:
        return np.ones(len(times), np.bool_)
    firsts, lasts = np.sort(spans, axis=0).T
    return firsts.searchsorted(times, "right") > lasts.searchsorted(times)


def ranges(starts: Integers, lengths: Integers) -> Integers:
    """The positions of several ranges, one after the other."""
    return np.arange(lengths.sum()) + np.repeat(starts - lengths.cumsum() + lengths, lengths)


@inlined
def first_from(table: Floats, start: int, stop: int, time: float, clock: int) -> int:
    """The first row of a stretch that is not before this time, by the column TIME or WALL."""
    return start + count_below(table[start:stop, clock], time)


@compiled
def _stops(table: Floats, stretches: Integers, codes: Integers, before: Floats) -> Integers:
    stops = np.empty(len(codes), np.int64)
    for i in range(len(codes)):
        start = stretches[codes[i], summaries.START]
        stop = stretches[codes[i], summaries.STOP]
        stops[i] = first_from(table, start, stop, before[i], TIME)
    return stops


@compiled
def _horizons(spans: Floats) -> Floats:
    horizons = np.empty(spans.shape[1])
    for i in range(len(horizons)):
        horizons[i] = steps_between(spans[0, i], spans[1, i], spans[2, i])
    return horizons


@compiled
def _insert(
    table: Floats, stretches: Integers, codes: Integers, new: Floats, order: Integers
) -> Integers:
    places = np.empty(len(codes), np.int64)
    for i in order:
        places[i] = -1
        if codes[i] < 0:
            continue
        start = stretches[codes[i], summaries.START]
        stop = stretches[codes[i], summaries.STOP]
        if math.isnan(new[i, TIME]):
            new[i, TIME] = new[i, WALL] = table[stop - 1, TIME] + DAY if stop > start else 0.0
        place = first_from(table, start, stop, new[i, TIME], TIME)
        is_known = False
        while place < stop and table[place, TIME] == new[i, TIME] and not is_known:
            is_known = table[place, STABILISED] == new[i, STABILISED]
            is_known |= table[place, LABEL] == new[i, LABEL]
            place += not is_known
        if not is_known:
            for j in range(stop, place, -1):
                for c in range(table.shape[1]):
                    table[j, c] = table[j - 1, c]
            stretches[codes[i], summaries.STOP] += 1
        for c in range(table.shape[1]):
            table[place, c] = new[i, c]
        places[i] = place
    return places
