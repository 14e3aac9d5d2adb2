"""The terms of the regression: features, their hinges, means and products, and the holidays."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Any, Self

import numpy as np

from streamcp._fields import SavedAsArguments
from streamcp._numerics.arrays import Floats, Integers
from streamcp.data.holidays import Source
from streamcp.data.times import DAY, FIRST_MONDAY, HOUR, WEEK
from streamcp.forecasting.experts.effects.occasions import (
    FLAT,
    LIKE_ITSELF,
    LIKE_SUNDAY,
    Occasion,
    occasions_at,
)
from streamcp.forecasting.features.readings import FeatureReader, Readings
from streamcp.forecasting.panel.stretches import Stretches

N_KNOTS = 7
MAX_CURVED = 12  # Only so many numbers get more than a straight line.
MIN_ROWS, MIN_VALUES = 50, 4  # For a curve.
MAX_CROSSED = 5  # So many numbers are also multiplied by each other.
MAX_CATEGORIES = 200
SHAPE_PENALTY = 4.0
HOLIDAY = -1  # In place of a slot, so it comes last among them.


@dataclass(frozen=True)
class EffectTerms(SavedAsArguments):
    """Terms come in groups, each of which is as likely to matter as its fellows.

    Attributes:
        knots: where the curve of each of the reader's numbers may bend, with NaN for nowhere.
        has_gaps: whether each was ever missing, which then has a term of its own.
        step: the series' usual one, in seconds.
        middle: as `occasions_at` takes it.
    """

    reader: FeatureReader
    knots: Floats
    has_gaps: np.ndarray
    occasions: list[tuple[Any, ...]]
    step: float
    middle: int | None

    saved_arguments = ("reader", "knots", "has_gaps", "occasions", "step", "middle")

    @classmethod
    def fitted(
        cls,
        reader: FeatureReader,
        stretches: Stretches,
        sources: Sequence[Source],
        step: float,
        middle: int | None,
    ) -> Self:
        readings = reader.read(stretches)
        knots = np.full((len(reader.numeric), N_KNOTS), np.nan)
        n_curved = 0
        for k, scores in enumerate(readings.scores.T):
            known = scores[~readings.is_missing[:, k]]
            values = np.unique(known)
            if len(known) >= MIN_ROWS and len(values) >= MIN_VALUES and n_curved < MAX_CURVED:
                # Half way between even shares of the rows and even parts of the range.
                shares = np.quantile(known, np.linspace(0.002, 0.998, N_KNOTS + 2))
                knots[k] = (shares + np.linspace(shares[0], shares[-1], N_KNOTS + 2))[1:-1] / 2
                n_curved += 1
        by_day = occasions_at(sources, stretches.walls, middle)[0] if sources else []
        found = dict.fromkeys(each for day in by_day for each in day)
        occasions = [tuple(each) for each in found if step < DAY or each.shape != LIKE_ITSELF]
        return cls(
            reader,
            knots,
            np.count_nonzero(readings.is_missing, axis=0) > 0,
            occasions,
            step,
            middle,
        )

    @property
    def n_phases(self) -> int:
        """Of the week, for the holidays' shapes. It is 0 if no term needs them."""
        is_needed = bool((self._shapes != FLAT).any())
        return is_needed * (7 * 24 if self.step < DAY else 7)

    def least_penalties(self, n_terms: int) -> Floats:
        """A shape counts about once at most, however flat it is."""
        penalties = np.zeros(n_terms)
        penalties[n_terms - len(self.occasions) :] = SHAPE_PENALTY * (self._shapes != FLAT)
        return penalties

    def phases(self, walls: Floats) -> Integers:
        length = HOUR if self.step < DAY else DAY
        return ((walls - FIRST_MONDAY) % WEEK // length).astype(np.int64)

    def layout(self) -> tuple[Integers, Integers]:
        """Each term's group, and the slot of its feature or HOLIDAY."""
        width = max(self.reader.numeric.max(initial=0), self.reader.categories[:, 0].max(initial=0))
        nothing = np.zeros(0)
        empty = Stretches(nothing.astype(np.int64), nothing, np.zeros((0, width + 1)), nothing > 0)
        groups = [
            (slot, len(rows)) for slot, rows in self._groups(self.reader.read(empty), nothing)
        ]
        slots, sizes = np.array(groups + [(HOLIDAY, 1)] * len(self.occasions), int).reshape(-1, 2).T
        return np.arange(len(sizes)).repeat(sizes), slots.repeat(sizes)

    def of(self, stretches: Stretches, sources: Sequence[Source], weeks: np.ndarray) -> np.ndarray:
        """A row for each term and a column for each row.

        Args:
            weeks: for each series' code, its usual response at each phase of the week.
        """
        groups = [rows for _, rows in self._groups(self.reader.read(stretches), stretches.walls)]
        if self.occasions:
            groups.append(self._holidays(stretches, sources, weeks))
        return np.concatenate(groups, dtype=np.float32)

    @property
    def _shapes(self) -> Integers:
        return np.array([Occasion(*each).shape for each in self.occasions], np.int64)

    def _groups(self, readings: Readings, walls: Floats) -> Iterator[tuple[int, np.ndarray]]:
        angles = (walls % DAY * (2 * np.pi / DAY)).astype(np.float32) * np.array(
            [[1], [2]], np.float32
        )
        waves = np.concatenate([np.sin(angles), np.cos(angles)]) if self.step < DAY else None
        for k, slot in enumerate(self.reader.numeric.tolist()):
            scores, quick, slow = (np.ascontiguousarray(each[:, k]) for each in readings[:3])
            knots = self.knots[k][self.knots[k] == self.knots[k]]
            yield slot, scores[np.newaxis]
            if self.has_gaps[k]:
                yield slot, readings.is_missing[np.newaxis, :, k]
            if len(knots):
                yield slot, _hinges(scores, knots)
            if k >= MAX_CURVED:
                continue
            yield slot, np.array([quick, slow])
            if waves is not None:
                coarse = np.vstack([scores, _hinges(scores, knots[1::2])])
                yield slot, (coarse[:, np.newaxis] * waves).reshape(4 * len(coarse), len(walls))
                if len(knots):
                    yield slot, np.vstack([_hinges(quick, knots[1::2]), _hinges(slow, knots[1::2])])
        scores = readings.scores.T[:MAX_CROSSED]
        for k, slot in enumerate(self.reader.numeric[1:MAX_CROSSED].tolist(), 1):
            yield slot, scores[:k] * scores[k]
        slots = self.reader.categories[:MAX_CATEGORIES, 0]
        for slot in np.unique(slots).tolist():
            yield slot, readings.indicators.T[np.flatnonzero(slots == slot)]

    def _holidays(
        self, stretches: Stretches, sources: Sequence[Source], weeks: np.ndarray
    ) -> np.ndarray:
        by_day, which = occasions_at(sources, stretches.walls, self.middle)
        numbers = {each: k for k, each in enumerate(self.occasions)}
        table = np.zeros((len(numbers) + 1, len(by_day)), np.float32)
        for day, occasions in enumerate(by_day):
            for occasion in occasions:
                table[numbers.get(occasion, -1), day] = 1
        terms = table[:-1].take(which, axis=1)
        if n_phases := self.n_phases:
            phases = self.phases(stretches.walls)
            sundays = phases % (n_phases // 7) + 6 * n_phases // 7
            usual = weeks[stretches.codes, phases]
            terms[self._shapes == LIKE_SUNDAY] *= weeks[stretches.codes, sundays] - usual
            if self.step < DAY:
                series, which = np.unique(stretches.codes, return_inverse=True)
                terms[self._shapes == LIKE_ITSELF] *= usual - weeks[series].mean(axis=1)[which]
        return terms


def _hinges(scores: np.ndarray, knots: Floats) -> np.ndarray:
    """Each is 0 on the side of its knot that faces the middle."""
    column = knots.astype(np.float32)[:, np.newaxis]
    return np.maximum((scores - column) * np.where(column < 0, np.float32(-1), np.float32(1)), 0)
