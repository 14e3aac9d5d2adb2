"""Sums of forecasts, whose distributions are read off paths."""

from collections.abc import Hashable
from dataclasses import dataclass, replace
from typing import Self

import numpy as np

from streamcp._numerics.arrays import Floats, Integers, factorised
from streamcp.data.bounds import LabelRange
from streamcp.data.times import Duration
from streamcp.forecasting.panel.totals.ahead import Ahead, Over
from streamcp.forecasting.panel.totals.basis import Basis, TotalBasis, drawn_together
from streamcp.forecasting.panel.totals.members import lags_in, members_of
from streamcp.forecasting.panel.totals.periods import observed_before
from streamcp.uncertainty.adjusted import AdjustedPredictions
from streamcp.uncertainty.discrete import DiscreteLabels
from streamcp.uncertainty.distributions import LEVELS
from streamcp.uncertainty.knots import MEDIAN

# Totals are read off so many paths: fewer where there are many rows.
MOST_PATHS, LEAST_PATHS, DRAWS_FOR_TOTALS = 4000, 1000, 100_000_000


@dataclass(frozen=True)
class Summands:
    """The forecasts that go into some totals.

    Attributes:
        members: for each, the total that it was chosen for.
        observed, is_counted: as `TotalBasis` has them.
    """

    ahead: Ahead
    basis: Basis
    members: Integers
    observed: Floats | None
    is_counted: np.ndarray
    over: Over

    @classmethod
    def of(cls, ahead: Ahead, basis: Basis, group_keys: list[Hashable], over: Over) -> Self:
        """Choose the rows for the totals of some groups. `group_keys` has each series' group."""
        members, is_counted = members_of(ahead, _groups(ahead, group_keys)[1], over)
        if not (is_member := members >= 0).all():
            ahead = ahead[is_member]
            basis = basis[is_member]
        observed = observed_before(ahead, basis, over) if isinstance(over, Duration) else None
        members = members[is_member]
        is_counted = is_counted[is_member]
        if not is_counted.all():  # A row that only carries what was observed has its total's time.
            lasts = np.lexsort((ahead.times, is_counted, members))[
                np.bincount(members).cumsum() - 1
            ]
            sources = np.where(is_counted, np.arange(len(members)), lasts[members])
            n_later = (ahead.origin_steps + ahead.horizons)[sources] - ahead.origin_steps
            timing = {"times": ahead.times[sources], "offsets": ahead.offsets[sources]}
            ahead = replace(ahead, horizons=n_later, **timing)  # type: ignore[arg-type]
        return cls(ahead, basis, members, observed, is_counted, over)

    def totals(self, groupings: list[list[Hashable]], seed: int) -> list[tuple[Ahead, TotalBasis]]:
        """Add them up in some ways: by the groups that they were chosen for, or by parts of those.

        Each way has the key of each series' group. A total has the time of its last step, in the
        series that is furthest on.
        """
        if not groupings:
            return []
        ahead = self.ahead
        layouts = list(map(self._layout, groupings))
        bases = [basis for _, basis in layouts]
        n_paths = min(max(DRAWS_FOR_TOTALS // len(ahead), LEAST_PATHS), MOST_PATHS)
        knots = _knots(bases, n_paths, seed, is_adjusted=True)
        unadjusted: list[Floats | None] = [None] * len(bases)
        if ahead.unadjusted is not None:
            plain = _knots(bases, n_paths, seed, is_adjusted=False)
            unadjusted = [each[:, MEDIAN].copy() for each in plain]
        means = ahead.predictions.mean
        found = []
        for k, (totals, basis) in enumerate(layouts):
            low, high = (basis.summed(np.full(len(ahead), end)) for end in ahead.predictions.bounds)
            predictions = replace(
                ahead.knot_predictions,
                knots=knots[k],
                debts=np.zeros((len(totals), 2)),
                bounds=LabelRange(low.min(), high.max()),
                discrete=DiscreteLabels(),
                is_whole=np.bincount(basis.members, ~_is_whole(ahead)) == 0,
                means=basis.summed(means),
            )
            found.append(
                (replace(totals, predictions=predictions, unadjusted=unadjusted[k]), basis)
            )
        return found

    def _layout(self, group_keys: list[Hashable]) -> tuple[Ahead, TotalBasis]:
        """The rows of the totals, which still have the predictions of their last terms."""
        ahead = self.ahead
        keys, groups = _groups(ahead, group_keys)
        cells = groups * (self.members.max() + 1) + self.members
        _, members, counts = np.unique(cells, return_inverse=True, return_counts=True)
        lags = lags_in(ahead, groups)
        lasts = np.lexsort((ahead.origins, ahead.horizons - lags, members))[counts.cumsum() - 1]
        basis = TotalBasis(
            self.basis,
            members,
            ahead.codes,
            groups,
            lags,
            self.observed,
            self.is_counted,
            np.arange(len(lasts)),
        )
        totals = replace(
            ahead[lasts],
            keys=keys,
            codes=groups[lasts],
            is_shown=np.ones(len(lasts), np.bool_),
            workings=None,
            over=ahead.over if self.over is None else self.over,
        )
        return totals, basis

    def plan(self, scale: float | None = None) -> tuple[Floats, float]:
        """Each one's mean, with what was observed, as a whole number of parts of a unit.

        Whole numbers add up exactly, in any order. Returns them, and how many parts a unit has.

        Args:
            scale: that number. By default it is the greatest power of 2 that keeps all sums exact.
        """
        values = np.where(self.is_counted, self.ahead.predictions.mean, 0)
        values += 0 if self.observed is None else self.observed
        if scale is None:
            scale = 2.0 ** min(52 - int(np.frexp(np.abs(values).sum())[1]), 1000)
        return np.rint(values * scale), scale


def _groups(ahead: Ahead, group_keys: list[Hashable]) -> tuple[list[Hashable], Integers]:
    """The keys of the groups that have rows, in the order of those, and each row's group."""
    return factorised([group_keys[code] for code in ahead.codes.tolist()])


def _knots(bases: list[TotalBasis], n_paths: int, seed: int, *, is_adjusted: bool) -> list[Floats]:
    return [
        np.ascontiguousarray(np.quantile(sums, LEVELS, axis=1, method="inverted_cdf").T)
        for sums in drawn_together(bases, n_paths, seed, is_adjusted=is_adjusted)
    ]


def _is_whole(ahead: Ahead) -> np.ndarray:
    """Whether each forecast takes only whole values."""
    is_whole = ahead.knot_predictions.is_whole
    if is_whole is None:
        return np.zeros(len(ahead), np.bool_)
    if isinstance(ahead.predictions, AdjustedPredictions):
        changes = ahead.predictions.changes
        return is_whole & (changes.factors % 1 == 0) & (changes.adds % 1 == 0)
    return is_whole
