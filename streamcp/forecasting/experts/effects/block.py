"""The observations of some series, ready for a fit."""

import numpy as np

from streamcp._numerics.arrays import Floats, Integers
from streamcp.data.scaler import MAX_MAGNITUDE
from streamcp.forecasting.experts.effects.design import Cleaner, Response
from streamcp.forecasting.experts.effects.terms import EffectTerms
from streamcp.forecasting.panel.histories import Histories
from streamcp.forecasting.panel.stretches import StepGrid, Stretches
from streamcp.forecasting.panel.summaries import LABEL

FARTHEST = 30.0  # A label counts up to so many times its series' span beyond that span.


class Block:
    def __init__(self, histories: Histories, codes: Integers, step: float) -> None:
        self.grid = grid = StepGrid.of(histories, codes)
        self.stretches, _ = Stretches.observed(histories, codes, grid.starts, histories.ends(codes))
        self.cleaner = Cleaner(grid, step, histories.is_dated)
        units = histories.units(codes)
        reach = units.labels(np.tile([-FARTHEST, 1 + FARTHEST], (len(codes), 1)))
        self.labels = (
            histories.table[grid.places, LABEL]
            .clip(*reach.repeat(grid.lengths, axis=0).T)
            .clip(-MAX_MAGNITUDE, MAX_MAGNITUDE)
        )

    def response(self, multiplies: bool) -> Response:
        return Response.of(self.labels, self.grid, self.cleaner, multiplies)

    def cleaned_away(self, response: Response) -> float:
        """The variance of the response that its level and its season explain."""
        lengths = self.grid.lengths
        means = np.add.reduceat(response.values, lengths.cumsum() - lengths) / lengths
        left = (
            (response.cleaned * response.noises[:, np.newaxis]) ** 2
        ).sum() / self.cleaner.n_rows
        return max(float((response.values - means.repeat(lengths)).var() - left), 0.0)

    def weeks(self, terms: EffectTerms, response: Response) -> Floats:
        """Each series' mean response at each phase of the week; its mean where it has had none."""
        n_series = len(self.grid.lengths)
        if not (n_phases := terms.n_phases):
            return np.zeros((n_series, 0))
        cells = np.arange(n_series).repeat(self.grid.lengths) * n_phases
        cells += terms.phases(self.stretches.walls)
        sums, counts = (
            np.bincount(cells, weights, n_series * n_phases).reshape(n_series, n_phases)
            for weights in (response.values, None)
        )
        means = sums.sum(axis=1, keepdims=True) / counts.sum(axis=1, keepdims=True)
        return np.where(counts > 0, sums / np.maximum(counts, 1), means)
