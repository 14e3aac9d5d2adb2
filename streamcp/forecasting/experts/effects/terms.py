"""The terms of the regression: features, their hinges, means and products, and the holidays."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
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
from streamcp.forecasting.experts.effects.recipe import MAX_CURVED, WAVES, Recipe
from streamcp.forecasting.features.readings import FeatureReader
from streamcp.forecasting.panel.stretches import Stretches

N_KNOTS = 7
MIN_ROWS, MIN_VALUES = 50, 4  # For a curve.
SHAPE_PENALTY = 4.0
# Over a history of one day. A group with a curve, a mean or a product fits chance far more easily.
PLAIN_DOUBT, INTRICATE_DOUBT = 80.0, 600.0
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

    @cached_property
    def plain_days(self) -> Integers:
        """The terms that are 1 on some day at or near a holiday, counted from the end."""
        return np.flatnonzero(self._shapes == FLAT) - len(self.occasions)

    @cached_property
    def with_time_of_day(self) -> Integers:
        """The terms that are products of a feature and a wave of the day."""
        return np.flatnonzero(np.isin(self._recipe.factors, WAVES))

    def least_penalties(self, n_terms: int) -> Floats:
        """A shape counts about once at most, however flat it is."""
        penalties = np.zeros(n_terms)
        penalties[n_terms - len(self.occasions) :] = SHAPE_PENALTY * (self._shapes != FLAT)
        return penalties

    def least_doubts(self, n_rows: int) -> Floats:
        """For each group, as `ridge` has doubts. The rows of one day count as a single one.

        A few days are too few for cross-validation, and any feature can go with the label in them.
        """
        n_days = n_rows * min(self.step / DAY, 1)
        doubts = np.where(self._recipe.is_plain, PLAIN_DOUBT, INTRICATE_DOUBT) / n_days
        return np.append(doubts, np.zeros(len(self.occasions)))

    def phases(self, walls: Floats) -> Integers:
        length = HOUR if self.step < DAY else DAY
        return ((walls - FIRST_MONDAY) % WEEK // length).astype(np.int64)

    def layout(self) -> tuple[Integers, Integers]:
        """Each term's group, and the slot of its feature or HOLIDAY."""
        recipe = self._recipe
        sizes = np.append(recipe.sizes, np.ones(len(self.occasions), np.int64))
        slots = np.append(recipe.slots, np.full(len(self.occasions), HOLIDAY))
        return np.arange(len(sizes)).repeat(sizes), slots.repeat(sizes)

    def of(
        self,
        stretches: Stretches,
        rows: Integers | slice,
        sources: Sequence[Source],
        weeks: np.ndarray,
    ) -> np.ndarray:
        """A row for each term, and a column for each of these rows of the stretches.

        Args:
            weeks: for each series' code, its usual response at each phase of the week.
        """
        walls = stretches.walls[rows]
        terms = self._recipe.terms([each[rows] for each in self.reader.read(stretches)], walls)
        if not self.occasions:
            return terms
        return np.concatenate([terms, self._holidays(stretches.codes[rows], walls, sources, weeks)])

    def by_slot(
        self, stretches: Stretches, rows: Integers, usual: Stretches, coefficients: np.ndarray
    ) -> np.ndarray:
        """For these rows, how far each kept feature moves the sum of the terms from its usual one.

        What a product of two features adds is shared between them as its rule of change has it.

        Args:
            usual, coefficients: each has a row for each of those rows.
        """
        recipe = self._recipe
        walls = stretches.walls[rows]
        hinges, factors = recipe.halves([each[rows] for each in self.reader.read(stretches)], walls)
        usual_hinges, usual_factors = recipe.halves(self.reader.read(usual), walls)
        halved = coefficients[:, : len(hinges)].T / 2
        slots = np.arange(stretches.numbers.shape[1])[:, np.newaxis]
        is_its = (slots == recipe.slots.repeat(recipe.sizes)).astype(np.float32)
        effects = is_its @ (halved * (hinges - usual_hinges) * (factors + usual_factors))
        (crossed,) = (recipe.factors >= WAVES.stop).nonzero()
        is_its = (slots == self.reader.numeric[recipe.factors[crossed] - WAVES.stop]).astype(
            np.float32
        )
        changes = (factors[crossed] - usual_factors[crossed]) * (hinges + usual_hinges)[crossed]
        return (effects + is_its @ (halved[crossed] * changes)).T

    @cached_property
    def _recipe(self) -> Recipe:
        return Recipe.of(self.reader, self.knots, self.has_gaps, self.step < DAY)

    @cached_property
    def _shapes(self) -> Integers:
        return np.array([Occasion(*each).shape for each in self.occasions], np.int64)

    def _holidays(
        self, codes: Integers, walls: Floats, sources: Sequence[Source], weeks: np.ndarray
    ) -> np.ndarray:
        by_day, which = occasions_at(sources, walls, self.middle)
        numbers = {each: k for k, each in enumerate(self.occasions)}
        table = np.zeros((len(numbers) + 1, len(by_day)), np.float32)
        for day, occasions in enumerate(by_day):
            for occasion in occasions:
                table[numbers.get(occasion, -1), day] = 1
        terms = table[:-1].take(which, axis=1)
        if n_phases := self.n_phases:
            phases = self.phases(walls)
            sundays = phases % (n_phases // 7) + 6 * n_phases // 7
            usual = weeks[codes, phases]
            terms[self._shapes == LIKE_SUNDAY] *= weeks[codes, sundays] - usual
            if self.step < DAY:
                series, which = np.unique(codes, return_inverse=True)
                terms[self._shapes == LIKE_ITSELF] *= usual - weeks[series].mean(axis=1)[which]
        return terms
