"""The fit to all series together, and each series' departure from it."""

from collections.abc import Collection, Sequence
from dataclasses import dataclass, replace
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
MIN_GAPS = 10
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
        gap_variances: for each number, how much more the labels vary where it is missing.
        holiday_variances: for each of the terms' `plain_days`, how much more the labels then vary.
    """

    terms: EffectTerms
    multiplies: bool
    coefficients: Floats
    own_penalties: Floats
    variances: Floats
    gap_variances: Floats
    holiday_variances: Floats

    saved_arguments = (
        *("terms", "multiplies", "coefficients", "own_penalties"),
        *("variances", "gap_variances", "holiday_variances"),
    )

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
        least_doubts = terms.least_doubts(len(block.labels))
        fits: list[_Fit] = []
        weeks = np.zeros((len(histories), terms.n_phases))
        for response in responses:
            if terms.n_phases or not fits:
                weeks[sample] = block.weeks(terms, response)
                cleaned = block.cleaner.cleaned(
                    terms.of(block.stretches, slice(None), sources, weeks)
                )
            sums = ridge.Sums(
                response.products(cleaned, least, step, True, N_FOLDS), block.cleaner.n_rows
            )
            penalties, left = ridge.chosen(sums, groups, ridge.DOUBTS, least_doubts)
            coefficients = ridge.solved(sums.products.sum(axis=0), penalties)[0]
            fits.append(_Fit(left, response, cleaned, coefficients))
        _, response, cleaned, coefficients = min(fits, key=lambda fit: fit.left)

        own_penalties = np.full(len(groups), np.inf)
        if len(living) > 1:
            few = slice(None, None, -(-len(sample) // N_SAMPLED_SERIES))
            products = response.part(few).products(cleaned[:, few], least, step, False, N_FOLDS)
            n_rows = block.cleaner.n_rows * products.shape[1] / len(sample)
            sums = ridge.Sums(products, n_rows).less(coefficients)
            penalties, left = ridge.chosen(sums, groups, ridge.OWN_DOUBTS, least_doubts)
            own_penalties = penalties if left < 1 else own_penalties
        is_known = block.cleaner.is_known > 0
        variances = np.zeros(len(kept) + 1)
        for slot in np.unique(slots).tolist():
            effects = np.tensordot(coefficients[slots == slot], cleaned[slots == slot], 1)
            variances[slot] = effects[is_known].var()
        variances[HOLIDAY] += block.cleaned_away(response)
        multiplies = response is not responses[0]
        numeric = terms.reader.numeric
        is_gap = np.isnan(block.stretches.numbers[:, numeric])
        (often_missing,) = (is_gap.sum(axis=0) >= MIN_GAPS).nonzero()
        # Until a number has often been missing, a gap is taken to hide all that its effect does.
        gap_variances = variances[numeric]
        fitted = coefficients, own_penalties, variances, gap_variances
        pooled = cls(terms, multiplies, *fitted, np.zeros(0))
        if not (len(terms.plain_days) or len(often_missing)):
            return pooled
        weeks[sample] = block.weeks(terms, response)
        each = pooled.of_each(
            block, response, terms.of(block.stretches, slice(None), sources, weeks)
        )
        residuals = response.cleaned * response.noises[:, np.newaxis]
        residuals -= np.einsum("st,tsk->sk", each.astype(np.float32), cleaned)
        for k in often_missing.tolist():
            is_its = block.grid.aligned(1.0 * is_gap[:, k], block.cleaner.n_steps)[is_known] > 0.5
            excess = _excess_variances(residuals[is_known], is_its[np.newaxis])
            gap_variances[k] = min(gap_variances[k], excess.item())
        is_on = cleaned[terms.plain_days][:, is_known] > 0.5
        return replace(pooled, holiday_variances=_excess_variances(residuals[is_known], is_on))

    def doubts(self, terms: np.ndarray, numbers: Floats) -> Floats:
        """For rows with these terms and features, the deviation of what the effects cannot tell.

        That is what a missing feature could do, and how a day near a holiday varies by the year.
        """
        numeric = self.terms.reader.numeric
        variances = np.isnan(numbers[:, numeric]) @ self.gap_variances
        if len(self.holiday_variances):
            is_on = terms[self.terms.plain_days]
            variances += self.holiday_variances @ is_on / np.maximum(is_on.sum(axis=0), 1)
        return np.sqrt(variances)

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


def _excess_variances(residuals: Floats, is_on: np.ndarray) -> Floats:
    """Of the residuals that each row marks, over those that none does.

    They come from mean sizes, which one wild label moves less than it would a mean square.
    """
    sizes = np.abs(residuals)
    is_usual = ~is_on.any(axis=0)
    usual = sizes[is_usual].sum() / max(is_usual.sum(), 1)
    means = np.array([sizes[each].sum() / max(each.sum(), 1) for each in is_on])
    return np.pi / 2 * np.maximum(means**2 - usual**2, 0)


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
