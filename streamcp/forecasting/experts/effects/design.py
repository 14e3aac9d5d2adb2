"""The sums that the regression needs, after the level and the season are taken from both sides."""

from dataclasses import dataclass, replace

import numpy as np

from streamcp._numerics.arrays import Floats
from streamcp.data.steps import BUSINESS_DAY
from streamcp.data.times import DAY, WEEK, YEAR
from streamcp.forecasting.panel.stretches import StepGrid

N_FOLDS, N_BLOCKS = 4, 8
# Some of the slow level stays, or a slow feature could have any effect that its ripples suggest.
TAKEN = 0.8
# So does a little of a term's season, or one that comes round with it could have any effect.
SEASON_TAKEN = 0.993
MIN_CYCLES = 1.9
MAX_PADDING = 6  # A series that is so many times as long as the others counts only with its end.
MEMORY = 3 * YEAR
OFFSET = 0.15  # A factor works on the label plus this share of its mean.
ROUNDING = 1e-6
LEAST_LIKENESS, MAX_SHARE = 0.7, 0.99  # For whitening.
USUAL = 4.0  # A response that is larger than so many usual ones weighs less.


class Cleaner:
    """Takes the trend, the slow level and the season out of values, one for each observation.

    Attributes:
        n_rows: how many observations there are, less those that this uses up.
    """

    def __init__(self, grid: StepGrid, step: float, is_dated: bool) -> None:
        self._grid = grid
        is_short = step <= BUSINESS_DAY
        self._window = max(round(4 * WEEK / step), 1) if is_short else 13
        season = max(round((WEEK if is_short else YEAR) / step), 1)
        n_steps = int(min(grid.spans.max(), MAX_PADDING * grid.spans.mean()))
        if n_steps < MIN_CYCLES * season:
            season = max(round(DAY / step), 1)
        self._season = season if is_dated and n_steps >= MIN_CYCLES * season else 1
        self._window = min(self._window, n_steps + 1)
        self.n_steps = n_steps + -n_steps % self._season
        self.is_known = grid.aligned(np.ones(len(grid.steps), np.float32), self.n_steps, 0)
        self._window_counts = np.maximum(self._window_sums(self.is_known), 1)
        self._phase_counts = np.maximum(self._by_phase(self.is_known).sum(-2, keepdims=True), 1)
        self._counts = self.is_known.sum(axis=-1, keepdims=True)
        self._sources = grid.aligned(np.arange(len(grid.steps)), self.n_steps, 0).ravel()
        line = np.arange(self.n_steps) * self.is_known
        line = (line - line.sum(axis=-1, keepdims=True) / self._counts) * self.is_known
        line /= np.linalg.norm(line, axis=-1, keepdims=True) + 1e-9
        self._line = line.astype(np.float32)
        used = np.minimum(self._season * 1.0, grid.lengths / 2) + grid.lengths / self._window
        self.n_rows = float(np.maximum(grid.lengths - used, 1).sum())

    def cleaned(self, values: np.ndarray, season_taken: float = SEASON_TAKEN) -> np.ndarray:
        """From the shape (..., observations) to (..., series, steps), with 0 in the gaps."""
        table = values.take(self._sources, axis=-1).reshape(
            *values.shape[:-1], *self.is_known.shape
        )
        table *= self.is_known
        table -= table.sum(axis=-1, keepdims=True) / self._counts
        table *= self.is_known
        table -= np.einsum("...sk,sk->...s", table, self._line)[..., np.newaxis] * self._line
        table -= self._window_sums(table) * (TAKEN / self._window_counts)
        table *= self.is_known
        by_phase = self._by_phase(table)
        by_phase -= by_phase.sum(axis=-2, keepdims=True) * (season_taken / self._phase_counts)
        table *= self.is_known
        return table

    def _by_phase(self, table: np.ndarray) -> np.ndarray:
        return table.reshape(*table.shape[:-1], -1, self._season)

    def _window_sums(self, table: np.ndarray) -> np.ndarray:
        half = self._window // 2
        n = table.shape[-1]
        totals = np.zeros((*table.shape[:-1], n + 2 * half + 1), table.dtype)
        np.cumsum(table, axis=-1, out=totals[..., half + 1 : half + 1 + n])
        totals[..., half + 1 + n :] = totals[..., half + n, np.newaxis]
        return totals[..., 2 * half + 1 :] - totals[..., :n]


@dataclass(frozen=True)
class Response:
    """The labels as the regression explains them.

    Attributes:
        values: one for each observation.
        cleaned: those as `Cleaner` gives them, over each series' noise.
        offsets: for each series, as `Shifts` has them.
        units: how large an effect of 1 is in each series.
        noises: the usual size of each series' cleaned values.
    """

    values: Floats
    cleaned: Floats
    offsets: Floats
    units: Floats
    noises: Floats

    @classmethod
    def of(cls, labels: Floats, grid: StepGrid, cleaner: Cleaner, multiplies: bool) -> "Response":
        """Factors are shared by series of any size. An added effect is in each one's own noise."""
        firsts = grid.lengths.cumsum() - grid.lengths
        offsets = np.full(len(firsts), np.nan)
        values = labels
        if multiplies:
            sizes = np.add.reduceat(np.abs(labels), firsts) / grid.lengths
            offsets = OFFSET * sizes - np.minimum(np.minimum.reduceat(labels, firsts), 0) + 1e-300
            values = np.log(labels + offsets.repeat(grid.lengths))
        values = values - values[firsts].repeat(grid.lengths)
        cleaned = cleaner.cleaned(values, season_taken=1.0)
        noises = np.abs(cleaned).sum(axis=1) / grid.lengths
        noises = np.maximum(noises, 1e-3 if multiplies else 1e-100)
        cleaned /= noises[:, np.newaxis]
        if multiplies:
            return cls(values, cleaned, offsets, np.ones(len(firsts)), noises)
        values /= noises.repeat(grid.lengths)
        return cls(values, cleaned, offsets, noises, np.ones(len(firsts)))

    def part(self, which: slice) -> "Response":
        """For the products of some of the series."""
        return replace(self, cleaned=self.cleaned[which], noises=self.noises[which])

    def products(
        self, terms: np.ndarray, penalties: Floats, step: float, is_pooled: bool, n_folds: int
    ) -> Floats:
        """As `Sums` has them, from cleaned terms. Old rows and large responses weigh less.

        The penalties are part of them, as if they were rows with no response.
        """
        n_steps = terms.shape[-1]
        ages = np.arange(n_steps)[::-1]
        weights = np.exp(-ages / max(MEMORY / step, 100)) / np.maximum(
            np.abs(self.cleaned) / USUAL, 1
        )
        roots = np.sqrt(weights).astype(np.float32)
        rows = np.empty((len(terms) + 1, *terms.shape[1:]), np.float32)
        np.divide(terms, self.noises.astype(np.float32)[:, np.newaxis], out=rows[:-1])
        rows[-1] = self.cleaned
        _whiten(rows, roots, max(round(DAY / step), 1))
        folds = ages // max(n_steps // N_BLOCKS, 1) % n_folds
        found = []
        for fold in range(n_folds):
            part = rows if n_folds == 1 else rows.compress(folds == fold, axis=-1)
            part = part.reshape(1, len(rows), -1) if is_pooled else part.transpose(1, 0, 2)
            found.append(part @ part.transpose(0, 2, 1))
        # Rounding must not make a matrix of nearly equal terms singular.
        products = np.array(found, np.float64) * (1 + ROUNDING * np.eye(len(rows)))
        return products + np.diag(np.append(penalties, 0) / n_folds)


def _whiten(rows: np.ndarray, roots: np.ndarray, lag: int) -> None:
    """Take from each step a share of the one a lag before (Prais and Winsten), and weigh it.

    A response that wanders slowly goes with any feature that does, though its own last value says
    more. The share is 0 unless the autocorrelation is high, since for longer horizons the slow part
    of an effect is worth having.

    Args:
        rows: the terms and, last, the response, with 0 in the gaps.
        roots: those of the steps' weights.
    """
    response = rows[-1]
    products = response[:, lag:] * response[:, :-lag]
    is_paired = products != 0
    squares = (response[:, lag:] ** 2 + response[:, :-lag] ** 2) * is_paired / 2
    likeness = products.sum(axis=1, keepdims=True) / (squares.sum(axis=1, keepdims=True) + 1e-30)
    shares = is_paired * (1 - ((1 - likeness) / (1 - LEAST_LIKENESS)) ** 2).clip(0, MAX_SHARE)
    rows[..., lag:] -= shares * rows[..., :-lag]
    roots[:, lag:] /= np.sqrt(1 - shares**2)
    rows *= roots
