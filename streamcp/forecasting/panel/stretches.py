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
        table = histories.table
        return cls(
            codes.repeat(lengths), table[places, WALL], table[places, N_LEADING:], is_first
        ), places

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
        _, firsts, which = np.unique(paths, return_index=True, return_inverse=True)
        ends = stops[firsts]
        starts = np.maximum(histories.starts(codes[firsts]), ends - n_past)
        past, _ = cls.observed(histories, codes[firsts], starts, ends)
        groups = np.append(np.arange(len(ends)).repeat(ends - starts), which)
        order = np.lexsort((np.append(np.full(len(past), -np.inf), walls), groups))
        positions = np.empty_like(order)
        positions[order] = np.arange(len(order))
        joined = cls(
            np.append(past.codes, codes)[order],
            np.append(past.walls, walls)[order],
            np.vstack([past.numbers, numbers])[order],
            np.diff(groups[order], prepend=-1) > 0,
        )
        origins = positions[(ends - starts).cumsum() - 1][which]
        return joined, positions[len(past) :], origins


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
        steps = histories.horizons(
            codes.repeat(lengths), walls[starts].repeat(lengths), walls[places]
        )
        steps = np.rint(steps.clip(0, 1e12)).astype(np.int64)
        offsets = np.arange(len(codes)).repeat(lengths) << 41
        steps = np.maximum.accumulate(steps + offsets) - offsets  # A clock may be put back.
        spans = (STEPS_A_ROW * lengths).clip(MIN_STEPS, MAX_STEPS)
        is_kept = steps > (steps[lengths.cumsum() - 1] - spans).repeat(lengths)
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


def in_blocks(histories: Histories, codes: Integers, n_rows: int) -> Iterator[Integers]:
    """These series, in blocks of about so many observations, which bounds the memory."""
    lengths = histories.ends(codes) - histories.starts(codes)
    blocks = (lengths.cumsum() - lengths) // max(n_rows, 1)
    yield from np.split(codes, np.flatnonzero(np.diff(blocks)) + 1) if len(codes) else ()
