"""How the features' terms are made, as a table, so that one row gets them all in a few steps.

A term is one reading, or a hinge of it, times another reading.
"""

import math
from collections.abc import Iterator, Sequence
from typing import NamedTuple, Self

import numpy as np

from streamcp._numerics.arrays import Floats, Integers
from streamcp.data.times import DAY
from streamcp.forecasting.features.readings import FeatureReader

MAX_CURVED = 12  # Only so many numbers get more than a straight line.
MAX_CROSSED = 5  # So many numbers are also multiplied by each other.
MAX_CATEGORIES = 200
# The first readings are the constant 1, which is a cosine that never turns, and waves of the day.
_SPEEDS = np.array([0, 1, 2, 1, 2]) * (2 * np.pi / DAY)
_PHASES = np.array([1, 0, 0, 1, 1]) * (np.pi / 2)
ONE, WAVES = 0, range(1, len(_SPEEDS))


class _Term(NamedTuple):
    """A knot of NaN stands for no hinge."""

    reading: int
    knot: float = math.nan
    factor: int = ONE


class _Group(NamedTuple):
    slot: int
    terms: list[_Term]
    is_plain: bool = False


class Recipe(NamedTuple):
    """The first three attributes have an entry for each group, and the others one for each term.

    Attributes:
        slots, sizes: the group's feature, and how many terms it has.
        is_plain: whether it has only a feature's own value, its gaps or its categories.
        knots, signs, floors: as columns. A hinge is 0 on its knot's side that faces the middle.
    """

    slots: Integers
    sizes: Integers
    is_plain: np.ndarray
    readings: Integers
    factors: Integers
    knots: np.ndarray
    signs: np.ndarray
    floors: np.ndarray

    @classmethod
    def of(
        cls, reader: FeatureReader, knots: Floats, has_gaps: np.ndarray, is_within_day: bool
    ) -> Self:
        groups = list(_groups(reader, knots, has_gaps, is_within_day))
        slots = np.array([group.slot for group in groups], np.int64)
        sizes = np.array([len(group.terms) for group in groups], np.int64)
        is_plain = np.array([group.is_plain for group in groups], np.bool_)
        table = np.reshape([term for group in groups for term in group.terms], (-1, 3))
        readings, factors = table[:, ::2].T.astype(np.int64)
        bends = table[:, 1:2]
        signs = np.where(bends < 0, -1, 1)
        floors = np.where(np.isnan(bends), -np.inf, 0)
        hinges = np.array([np.nan_to_num(bends), signs, floors], np.float32)
        return cls(slots, sizes, is_plain, readings, factors, *hinges)

    def terms(self, readings: Sequence[np.ndarray], walls: Floats) -> np.ndarray:
        """A row for each, from the attributes of some `Readings` and the times of their rows."""
        terms, factors = self.halves(readings, walls)
        terms *= factors
        return terms

    def halves(
        self, readings: Sequence[np.ndarray], walls: Floats
    ) -> tuple[np.ndarray, np.ndarray]:
        """The two arrays whose product the terms are: the hinges, and their factors."""
        waves = np.sin(walls[:, np.newaxis] % DAY * _SPEEDS + _PHASES, dtype=np.float32)
        table = np.concatenate([waves, *readings], axis=1).T.copy()
        hinges = table[self.readings]
        hinges -= self.knots
        hinges *= self.signs
        np.maximum(hinges, self.floors, out=hinges)
        return hinges, table[self.factors]


def _groups(
    reader: FeatureReader, all_knots: Floats, has_gaps: np.ndarray, is_within_day: bool
) -> Iterator[_Group]:
    """Readings are numbered as `Recipe.terms` lines them up."""
    n_numbers = len(reader.numeric)
    for k, slot in enumerate(reader.numeric.tolist()):
        score, quick, slow, is_missing = (WAVES.stop + part * n_numbers + k for part in range(4))
        knots = [knot for knot in all_knots[k].tolist() if not math.isnan(knot)]
        yield _Group(slot, [_Term(score)], is_plain=True)
        if has_gaps[k]:
            yield _Group(slot, [_Term(is_missing)], is_plain=True)
        if knots:
            yield _Group(slot, [_Term(score, knot) for knot in knots])
        if k >= MAX_CURVED:
            continue
        yield _Group(slot, [_Term(quick), _Term(slow)])
        if is_within_day:
            coarse = knots[1::2]
            bends = [math.nan, *coarse]
            yield _Group(slot, [_Term(score, knot, wave) for knot in bends for wave in WAVES])
            if knots:
                yield _Group(slot, [_Term(mean, knot) for mean in (quick, slow) for knot in coarse])
    for k, slot in enumerate(reader.numeric[1:MAX_CROSSED].tolist(), 1):
        yield _Group(slot, [_Term(WAVES.stop + k, factor=WAVES.stop + other) for other in range(k)])
    slots = reader.categories[:MAX_CATEGORIES, 0]
    for slot in np.unique(slots).tolist():
        indicators = WAVES.stop + 4 * n_numbers + np.flatnonzero(slots == slot)
        yield _Group(slot, [_Term(each) for each in indicators.tolist()], is_plain=True)
