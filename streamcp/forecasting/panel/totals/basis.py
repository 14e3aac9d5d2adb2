"""What the rows of an outlook rest on: their paths, their parts, and the pasts of their series."""

import copy
from collections.abc import Hashable, Iterable, Sequence
from dataclasses import dataclass, replace
from typing import TYPE_CHECKING, Any, NamedTuple, Protocol, Self

import numpy as np

from streamcp._numerics.arrays import Floats, Integers
from streamcp.data.features import objects
from streamcp.forecasting.panel.calendar.opening import is_closed
from streamcp.forecasting.panel.histories import ranges
from streamcp.forecasting.panel.panel import Panel
from streamcp.forecasting.panel.reasons.splitting import split
from streamcp.forecasting.panel.reasons.workings import OBSERVED
from streamcp.forecasting.panel.summaries import LABEL, TIME
from streamcp.forecasting.panel.totals.ahead import Ahead

if TYPE_CHECKING:
    from streamcp.uncertainty.copula import Copula

Draws = Iterable[tuple[Integers, Floats]]  # Positions of rows, each with a value in every path.


class Past(NamedTuple):
    """A row for each series, whose column k is for the time k steps before the series' origin.

    Attributes:
        labels: with NaN for none.
        is_lost: whether a label is missing although its series had begun, and was open.
    """

    labels: Floats
    is_lost: np.ndarray


class Basis(Protocol):
    @property
    def rows(self) -> Integers:
        """The positions of its rows among all those that were forecast together."""

    def __getitem__(self, which: Any) -> Self:
        """That of some rows, which are drawn as they would be among all."""

    def draws(self, n_paths: int, seed: int, *, is_adjusted: bool = True) -> Draws: ...

    def past(self, codes: Integers, n_steps: int) -> Past:
        """The latest steps of these series, whose codes are in rising order."""

    def parts(self, *, are_of_means: bool) -> dict[Hashable, Floats]:
        """Those of the model's own medians or means, but for the level."""

    def unadjusted_means(self) -> Floats: ...


class SeriesBasis:
    """For a panel's own forecasts. Only labels up to their origins take part."""

    def __init__(self, panel: Panel, ahead: Ahead) -> None:
        self._panel = panel
        self._ahead = ahead
        self.rows = np.arange(len(ahead))
        self._fitted: list[tuple[Copula, Integers]] = []  # Once it is needed. Parts share it.

    def __getitem__(self, which: Any) -> Self:
        part = copy.copy(self)
        part.rows = self.rows[which]
        return part

    def draws(self, n_paths: int, seed: int, *, is_adjusted: bool = True) -> Draws:
        # It needs scipy, which is slow to import.
        from streamcp.forecasting.panel.totals.dependence import fit_copula

        self._fitted[:] = self._fitted or [fit_copula(self._panel, self._ahead)]
        ((copula, series),) = self._fitted
        ahead = self._ahead
        rows = self.rows
        predictions = ahead.predictions if is_adjusted else ahead.knot_predictions
        for places, levels in copula.levels(series[rows], ahead.horizons[rows], n_paths, seed):
            yield places, predictions.part(rows[places]).at(levels)

    def past(self, codes: Integers, n_steps: int) -> Past:
        ahead = self._ahead
        axis = ahead.axis
        histories = self._panel.memory.histories
        known = histories.codes(objects(ahead.keys)[codes])
        origins = np.zeros(len(ahead.keys))
        origins[ahead.codes] = ahead.origins
        origins = origins[codes]
        stops = histories.stops(known, np.nextafter(origins, np.inf))
        counts = np.minimum(stops - histories.starts(known), n_steps + 1)
        places = ranges(stops - counts, counts)
        series = np.arange(len(codes)).repeat(counts)
        ages = axis.positions(origins)[series] - axis.positions(histories.table[places, TIME])
        backs = ages.astype(np.int64).clip(0, n_steps)  # The last column takes all older labels.
        labels = np.full((len(codes), n_steps + 1), np.nan)
        labels[series, backs] = histories.table[places, LABEL]

        has_begun = np.logical_or.accumulate(~np.isnan(labels[:, ::-1]), axis=1)[:, ::-1]
        is_lost = np.isnan(labels) & (has_begun | histories.is_full(known)[:, np.newaxis])
        series, backs = is_lost.nonzero()
        if len(series) and self._panel.settings.is_on_steps:
            rows = axis.rows_at(ahead.keys, codes[series], axis.after(origins[series], -backs))
            is_lost[series, backs] = ~is_closed(histories, known[series], rows.times)
        return Past(labels[:, :-1], is_lost[:, :-1])

    def parts(self, *, are_of_means: bool) -> dict[Hashable, Floats]:
        ahead = self._ahead
        # A row's parts depend on all the rows of its series.
        (rows,) = np.isin(ahead.codes, ahead.codes[self.rows]).nonzero()
        ahead = ahead if len(rows) == len(ahead) else ahead[rows]
        predictions = ahead.knot_predictions
        points = predictions.mean if are_of_means else predictions.quantile(0.5)
        assert ahead.workings
        parts = split(points, ahead.workings, ahead.codes, ahead.horizons)
        wanted = rows.searchsorted(self.rows)
        return {name: part[wanted] for name, part in parts.items()}

    def unadjusted_means(self) -> Floats:
        return self._ahead.knot_predictions.part(self.rows).mean


@dataclass(frozen=True)
class TotalBasis:
    """For sums of other forecasts, which are called the terms.

    Attributes:
        members, codes, groups: for each term, its total, its series and its group.
        lags: by how many steps each term's origin is before its group's.
        observed: for each term, the labels that its total counts beside it. They are those of the
            part of a calendar period that has passed, and go with each series' first term.
            It is None for other totals.
        is_counted: False for a term of a series that has ended, whose forecast is taken to be 0.
        rows: the totals that are wanted.
    """

    terms: Basis
    members: Integers
    codes: Integers
    groups: Integers
    lags: Integers
    observed: Floats | None
    is_counted: np.ndarray
    rows: Integers

    def __getitem__(self, which: Any) -> Self:
        return replace(self, rows=self.rows[which])

    def summed(self, values: Floats) -> Floats:
        """Add up a value of each term, and what was observed, for each total."""
        return (self._by_total(np.where(self.is_counted, values, 0)) + self.passed)[self.rows]

    @property
    def passed(self) -> Floats:
        observed = np.zeros(len(self.members)) if self.observed is None else self.observed
        return self._by_total(observed)

    def _by_total(self, values: Floats) -> np.ndarray:
        return np.bincount(self.members, values)

    def draws(self, n_paths: int, seed: int, *, is_adjusted: bool = True) -> Draws:
        (sums,) = drawn_together([self], n_paths, seed, is_adjusted=is_adjusted)
        yield np.arange(len(self.rows)), sums

    def past(self, codes: Integers, n_steps: int) -> Past:
        """The sums of the labels that there were, up to the origin of the series that is last."""
        (terms,) = (np.isin(self.groups, codes)).nonzero()
        series, firsts = np.unique(self.codes[terms], return_index=True)
        terms = terms[firsts]
        past = self.terms.past(series, n_steps)
        backs = np.arange(n_steps) - self.lags[terms, np.newaxis]
        labels = np.take_along_axis(past.labels, backs.clip(0), axis=1)
        is_lost = np.take_along_axis(past.is_lost, backs.clip(0), axis=1) | (backs < 0)
        sums, n_known, n_late, n_lost = (
            _sums_by(self.groups[terms], values)[1]
            for values in (np.nan_to_num(labels), ~np.isnan(labels), backs < 0, is_lost)
        )
        return Past(np.where((n_known > 0) & (n_late == 0), sums, np.nan), n_lost > 0)

    def parts(self, *, are_of_means: bool) -> dict[Hashable, Floats]:
        """Always those of the means, since the medians of rare sales are 0 whatever moves them."""
        parts = self.terms.parts(are_of_means=True)
        parts = {name: np.where(self.is_counted, part, 0) for name, part in parts.items()}
        parts |= {} if self.observed is None else {OBSERVED: self.observed}
        return {name: self._by_total(part)[self.rows] for name, part in parts.items()}

    def unadjusted_means(self) -> Floats:
        return self.summed(self.terms.unadjusted_means())


def drawn_together(
    bases: Sequence[TotalBasis], n_paths: int, seed: int, *, is_adjusted: bool
) -> list[Floats]:
    """The paths of each of several totals of the same terms, which are drawn only once."""
    found = [basis.passed[:, np.newaxis].repeat(n_paths, axis=1) for basis in bases]
    for rows, values in bases[0].terms.draws(n_paths, seed, is_adjusted=is_adjusted):
        for basis, sums in zip(bases, found, strict=True):
            counted = values * basis.is_counted[rows, np.newaxis]
            totals, added = _sums_by(basis.members[rows], counted)
            sums[totals] += added
    return [sums[basis.rows] for basis, sums in zip(bases, found, strict=True)]


def _sums_by(groups: Integers, values: np.ndarray) -> tuple[Integers, np.ndarray]:
    """The distinct groups, and the sum of each one's rows."""
    order = groups.argsort(kind="stable")
    distinct, firsts = np.unique(groups[order], return_index=True)
    return distinct, np.add.reduceat(values[order], firsts)
