"""Where the rows of an outlook get their paths, and its series their pasts."""

import copy
from dataclasses import dataclass, replace
from typing import TYPE_CHECKING, Any, Protocol, Self

import numpy as np

from streamcp._numerics.arrays import Floats, Integers
from streamcp.data.features import objects
from streamcp.forecasting.panel.panel import Panel
from streamcp.forecasting.panel.summaries import LABEL, TIME
from streamcp.forecasting.panel.totals.ahead import Ahead
from streamcp.forecasting.panel.totals.sums import Draws, summed

if TYPE_CHECKING:
    from streamcp.uncertainty.copula import Copula


class Paths(Protocol):
    def __getitem__(self, which: Any) -> Self:
        """Those of some rows, which are drawn as they would be among all."""

    def draws(self, n_paths: int, seed: int) -> Draws: ...

    def past(self, code: int, n_steps: int) -> tuple[Integers, Floats]:
        """A series' labels of the latest steps, oldest first, and how far before its origin."""


class SeriesPaths:
    """For a panel's own forecasts. Only labels up to their origins take part."""

    def __init__(self, panel: Panel, ahead: Ahead) -> None:
        self._panel = panel
        self._ahead = ahead
        self._rows = np.arange(len(ahead))
        self._fitted: list[tuple[Copula, Integers]] = []  # Once it is needed. Parts share it.

    def __getitem__(self, which: Any) -> Self:
        part = copy.copy(self)
        part._rows = self._rows[which]
        return part

    def draws(self, n_paths: int, seed: int) -> Draws:
        self._fitted[:] = self._fitted or [self._fit()]
        ((copula, series),), rows = self._fitted, self._rows
        for places, levels in copula.levels(
            series[rows], self._ahead.horizons[rows], n_paths, seed
        ):
            yield places, self._ahead.predictions.part(rows[places]).at(levels)

    def past(self, code: int, n_steps: int) -> tuple[Integers, Floats]:
        ahead, histories = self._ahead, self._panel.memory.histories
        codes = histories.codes(objects([ahead.keys[code]]))
        observed = histories.table[histories.starts(codes).item() : histories.ends(codes).item()]
        times, labels = observed[:, TIME], observed[:, LABEL]
        origin = ahead.origins[(ahead.codes == code).argmax(keepdims=True)]
        backs = (ahead.axis.positions(origin) - ahead.axis.positions(times)).astype(np.int64)
        return backs[is_shown := (backs >= 0) & (backs < n_steps)], labels[is_shown]

    def _fit(self) -> tuple["Copula", Integers]:
        # It needs scipy, which is slow to import.
        from streamcp.forecasting.panel.totals.dependence import fit_copula

        ahead, memory = self._ahead, self._panel.memory
        distinct, firsts, which = np.unique(ahead.codes, return_index=True, return_inverse=True)
        codes = memory.histories.codes(objects(ahead.keys)[distinct])
        ends = ahead.origins[firsts]
        ends = ends if memory.n_rows else np.full(len(ends), ends.max())
        return fit_copula(self._panel, ahead.axis, codes, ends, int(ahead.horizons.max())), which


@dataclass(frozen=True)
class TotalPaths:
    """Sums of others'.

    Attributes:
        members, codes, groups: for each row of the parts, its total, its series and its group.
        lags: by how many steps that row's origin is before its group's.
        over: how many steps a total spans.
        rows: the totals that are wanted.
    """

    parts: Paths
    members: Integers
    codes: Integers
    groups: Integers
    lags: Integers
    over: int
    rows: Integers

    def __getitem__(self, which: Any) -> Self:
        return replace(self, rows=self.rows[which])

    def draws(self, n_paths: int, seed: int) -> Draws:
        sums = summed(self.parts.draws(n_paths, seed), self.members, n_paths)
        yield np.arange(len(self.rows)), sums[self.rows]

    def past(self, code: int, n_steps: int) -> tuple[Integers, Floats]:
        """The sums of the labels that there were, up to the origin of the series that is last."""
        rows = np.flatnonzero((self.groups == code) & (self.members >= 0))
        sums, length = np.zeros(n_steps + self.over), 0
        rows = rows[np.unique(self.codes[rows], return_index=True)[1]]
        for series, lag in zip(self.codes[rows].tolist(), self.lags[rows].tolist(), strict=True):
            backs, labels = self.parts.past(series, len(sums) - lag)
            sums[backs + lag] += labels
            length = max(length, backs.max(initial=-1) + lag + 1)
        backs = np.arange(length - self.over, self.lags[rows].max() - 1, -1)
        return backs, np.convolve(sums, np.ones(self.over), "valid")[backs]
