"""The fit to all series together, and each series' departure from it."""

from collections.abc import Collection, Sequence
from dataclasses import dataclass
from typing import NamedTuple, Self

import numpy as np

from streamcp._fields import SavedAsArguments
from streamcp._numerics.arrays import Floats
from streamcp.data.holidays import Source
from streamcp.data.times import DAY, WEEK
from streamcp.forecasting.experts.effects import ridge
from streamcp.forecasting.experts.effects.block import Block
from streamcp.forecasting.experts.effects.design import N_FOLDS, Response
from streamcp.forecasting.experts.effects.occasions import middle_of_week
from streamcp.forecasting.experts.effects.terms import HOLIDAY, EffectTerms
from streamcp.forecasting.features.readings import FeatureReader
from streamcp.forecasting.panel.histories import Histories
from streamcp.forecasting.panel.kept import KeptFeatures

SAMPLED_ROWS, N_SAMPLED_SERIES = 120_000, 24
MAX_NEGATIVE = 0.02  # Effects may be factors if at most this share of the labels is negative.


class _Fit(NamedTuple):
    """`left` is the share of the response that it leaves in cross-validation."""

    left: float
    response: Response
    cleaned_terms: np.ndarray
    coefficients: Floats


@dataclass(frozen=True)
class Pooled(SavedAsArguments):
    """The effects are added or are factors, whichever explains more.

    Attributes:
        own_penalties: for each series' own departure from the coefficients.
        variances: of the effect of each kept feature and, last, of all else that is not noise.
    """

    terms: EffectTerms
    multiplies: bool
    coefficients: Floats
    own_penalties: Floats
    variances: Floats

    saved_arguments = ("terms", "multiplies", "coefficients", "own_penalties", "variances")

    @classmethod
    def fitted(
        cls,
        histories: Histories,
        kept: KeptFeatures,
        ignored: Collection[int | None],
        sources: Sequence[Source],
    ) -> Self | None:
        """To a sample of the series. It is None if nothing changes that could have an effect."""
        living = np.flatnonzero(histories.lengths)
        sample = living[:: -(-histories.lengths.sum() // SAMPLED_ROWS)]
        step = float(np.median(histories.steps(sample)))
        block = Block(histories, sample, step)
        responses = [block.response(False)]
        if (block.labels < 0).mean() <= MAX_NEGATIVE:
            responses.append(block.response(True))
        sources = sources if step < 2 * WEEK else []
        terms = _terms(block, responses[0], kept, ignored, sources, step)
        groups, slots = terms.layout()
        if not len(groups):
            return None

        least = terms.least_penalties(len(groups))
        fits: list[_Fit] = []
        weeks = np.zeros((len(histories), terms.n_phases))
        for response in responses:
            if terms.n_phases or not fits:
                weeks[sample] = block.weeks(terms, response)
                cleaned = block.cleaner.cleaned(terms.of(block.stretches, sources, weeks))
            sums = ridge.Sums(
                response.products(cleaned, least, step, True, N_FOLDS), block.cleaner.n_rows
            )
            penalties, left = ridge.chosen(sums, groups, ridge.DOUBTS)
            coefficients = ridge.solved(sums.products.sum(axis=0), penalties)[0]
            fits.append(_Fit(left, response, cleaned, coefficients))
        _, response, cleaned, coefficients = min(fits, key=lambda fit: fit.left)

        own_penalties = np.full(len(groups), np.inf)
        if len(living) > 1:
            few = slice(None, None, -(-len(sample) // N_SAMPLED_SERIES))
            products = response.part(few).products(cleaned[:, few], least, step, False, N_FOLDS)
            n_rows = block.cleaner.n_rows * products.shape[1] / len(sample)
            sums = ridge.Sums(products, n_rows).less(coefficients)
            penalties, left = ridge.chosen(sums, groups, ridge.OWN_DOUBTS)
            own_penalties = penalties if left < 1 else own_penalties
        is_known = block.cleaner.is_known > 0
        variances = np.zeros(len(kept) + 1)
        for slot in np.unique(slots).tolist():
            effects = np.tensordot(coefficients[slots == slot], cleaned[slots == slot], 1)
            variances[slot] = effects[is_known].var()
        variances[HOLIDAY] += block.cleaned_away(response)
        return cls(terms, response is not responses[0], coefficients, own_penalties, variances)

    def of_each(self, block: Block, response: Response, terms: np.ndarray) -> Floats:
        """A row of coefficients for each series of the block."""
        coefficients = np.tile(self.coefficients, (len(block.grid.lengths), 1))
        free = np.flatnonzero(self.own_penalties < ridge.PENALTIES[1])
        if len(free):  # The shared effect is one more term, whose coefficient stays 1.
            shared = self.coefficients.astype(np.float32) @ terms
            cleaned = block.cleaner.cleaned(np.vstack([terms[free], shared]))
            least = np.append(self.terms.least_penalties(len(terms))[free], 0)
            sums = ridge.Sums(response.products(cleaned, least, self.terms.step, False, 1), 0)
            left = sums.less(np.append(np.zeros(len(free)), 1.0)).products[0]
            penalties = np.append(self.own_penalties[free], np.inf)
            coefficients[:, free] += ridge.solved(left, penalties)[:, :-1]
        return coefficients


def _terms(
    block: Block,
    response: Response,
    kept: KeptFeatures,
    ignored: Collection[int | None],
    sources: Sequence[Source],
    step: float,
) -> EffectTerms:
    """A feature that never changes within a series is a part of its level, and gets no term."""
    stretches = block.stretches
    is_same = (np.diff(stretches.numbers, axis=0) == 0) | stretches.is_first[1:, np.newaxis]
    constant = np.flatnonzero(is_same.all(axis=0)).tolist()
    reader = FeatureReader.fitted(kept, stretches.numbers, [*ignored, *constant], step)
    middle = None
    if sources and step > WEEK - DAY:
        is_known = block.cleaner.is_known > 0
        walls = block.grid.aligned(stretches.walls, block.cleaner.n_steps)
        middle = middle_of_week(sources, walls[is_known], response.cleaned[is_known])
    return EffectTerms.fitted(reader, stretches, sources, step, middle)
