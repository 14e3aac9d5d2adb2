"""Stretches of series, each of rows in the order of time, and where those lie among the steps."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Self

import numpy as np

from streamcp._numerics.arrays import Floats, Integers
from streamcp.forecasting.panel.histories import Histories, ranges
from streamcp.forecasting.panel.summaries import N_LEADING, WALL

MAX_STEPS = 300_000
MIN_STEPS, STEPS_A_ROW = 20_000, 10  # A stretch may span either, and loses any rows before that.


@dataclass(frozen=True)
class Stretches:
    """Every attribute has an entry for each row.

    Attributes:
        codes, walls: the row's series, and its time on that series' wall clock.
        numbers: its kept features.
        is_first: whether it starts a stretch.
    """

    codes: Integers
    walls: Floats
    numbers: Floats
    is_first: np.ndarray

    def __len__(self) -> int:
        return len(self.codes)

    @property
    def firsts(self) -> Integers:
        """For each row, the one that starts its stretch."""
        return np.maximum.accumulate(np.arange(len(self)) * self.is_first)

    @classmethod
    def observed(
        cls, histories: Histories, codes: Integers, starts: Integers, stops: Integers
    ) -> tuple[Self, Integers]:
        """Those between these places in the histories' table, and the place of each row."""
        lengths = stops - starts
        places = ranges(starts, lengths)
        is_first = places == starts.repeat(lengths)
        rows = histories.table.take(places, axis=0)
        return cls(codes.repeat(lengths), rows[:, WALL], rows[:, N_LEADING:], is_first), places

    @classmethod
    def continued(
        cls,
        histories: Histories,
        codes: Integers,
        stops: Integers,
        walls: Floats,
        numbers: Floats,
        n_past: int,
        paths: Integers,
    ) -> tuple[Self, Integers, Integers]:
        """Rows to forecast, each after up to `n_past` observations that end at its stop.

        Rows of one path, which must have one stop, share a stretch.
        Also returns where each row is, and where its origin is.
        """
        order = np.lexsort((walls, paths))
        is_head = starts_run(paths[order])
        heads = order[is_head]
        which = np.empty_like(order)
        which[order] = is_head.cumsum() - 1
        n_pasts = np.minimum(stops[heads] - histories.starts(codes[heads]), n_past)
        lengths = n_pasts + np.bincount(which)
        positions = n_pasts.cumsum()[which]
        positions[order] += np.arange(len(order))
        # The rows to forecast take the place of whatever follows each stop in the table.
        rows = histories.table.take(ranges(stops[heads] - n_pasts, lengths), axis=0, mode="clip")
        rows[positions, WALL] = walls
        rows[positions, N_LEADING:] = numbers
        is_first = np.zeros(len(rows), np.bool_)
        is_first[positions[heads] - n_pasts] = True
        joined = cls(codes[heads].repeat(lengths), rows[:, WALL], rows[:, N_LEADING:], is_first)
        return joined, positions, positions[heads][which] - 1


@dataclass(frozen=True)
class StepGrid:
    """The observations of some series, each with its step, counted from its series' first.

    Attributes:
        places, steps: for each observation, its row in the histories' table and its step.
        starts, lengths: for each series, its first such row and their number.
    """

    places: Integers
    steps: Integers
    starts: Integers
    lengths: Integers

    @classmethod
    def of(cls, histories: Histories, codes: Integers) -> Self:
        """The series must have observations. Several of those may share a step."""
        starts = histories.starts(codes)
        lengths = histories.ends(codes) - starts
        places = ranges(starts, lengths)
        walls = histories.table[:, WALL]
        steps = steps_since(
            histories, codes.repeat(lengths), walls[starts].repeat(lengths), walls[places]
        )
        offsets = np.arange(len(codes)).repeat(lengths) << 41
        steps = np.maximum.accumulate(steps + offsets) - offsets  # A clock may be put back.
        is_kept = steps > (steps[lengths.cumsum() - 1] - longest_spans(lengths)).repeat(lengths)
        if not is_kept.all():
            lengths = np.add.reduceat(is_kept, lengths.cumsum() - lengths, dtype=np.int64)
            places = places[is_kept]
            steps = steps[is_kept]
            steps -= steps[lengths.cumsum() - lengths].repeat(lengths)
        return cls(places, steps, places[lengths.cumsum() - lengths], lengths)

    @property
    def spans(self) -> Integers:
        """How many steps each series has, gaps and all."""
        return self.steps[self.lengths.cumsum() - 1] + 1

    def aligned(self, values: np.ndarray, n_steps: int, blank: float = np.nan) -> np.ndarray:
        """From a value for each observation, the last so many steps of each series, as rows."""
        columns = self.steps + (n_steps - self.spans).repeat(self.lengths)
        rows = np.arange(len(self.lengths)).repeat(self.lengths)
        table = np.full((len(self.lengths), n_steps, *values.shape[1:]), blank, values.dtype)
        is_in = slice(None) if columns.min() >= 0 else columns >= 0
        table[rows[is_in], columns[is_in]] = values[is_in]
        return table


def steps_since(histories: Histories, codes: Integers, firsts: Floats, walls: Floats) -> Integers:
    """The nearest whole number of its series' steps from each first time to each wall time."""
    return np.rint(histories.horizons(codes, firsts, walls).clip(0, 1e12)).astype(np.int64)


def longest_spans(lengths: Integers | int) -> Integers:
    """How many steps a grid may have for so many observations."""
    return np.minimum(np.maximum(STEPS_A_ROW * lengths, MIN_STEPS), MAX_STEPS)


def starts_run(values: np.ndarray) -> np.ndarray:
    """Whether each value differs from the one before it. The first does."""
    is_start = np.empty(len(values), np.bool_)
    is_start[:1] = True
    np.not_equal(values[1:], values[:-1], out=is_start[1:])
    return is_start


def in_blocks(histories: Histories, codes: Integers, n_rows: int) -> Iterator[Integers]:
    """These series, in blocks of about so many observations, which bounds the memory."""
    if not len(codes):
        return
    lengths = histories.ends(codes) - histories.starts(codes)
    blocks = (lengths.cumsum() - lengths) // max(n_rows, 1)
    yield from np.split(codes, np.flatnonzero(np.diff(blocks)) + 1)
