"""The features that are constant within each series, such as a size class, and what they say.

They need not be given again for the future, and they pick the series from which a new one borrows
its units.
"""

from collections.abc import Hashable, Sequence
from dataclasses import replace
from typing import Self

import numpy as np

from streamcp._fields import Fields, Written
from streamcp._numerics.arrays import Floats, factorised
from streamcp.data.cells import Category, Cells, source_of
from streamcp.data.rows import Rows, objects
from streamcp.forecasting.panel.histories import Histories
from streamcp.uncertainty.distributions import LEVELS, N_LEVELS

N_NEWEST, MAX_COMPARED, MAX_COLUMNS = 200, 1000, 300
# A series borrows from this many, unless their sizes lie further than this from the nearest's.
N_NEAREST, MAX_LOG_RATIO = 5, 0.25
RIDGE = 0.1


class Profiles:
    """For each feature that has never changed within a series, the cell that each series has."""

    def __init__(self) -> None:
        self._cells: dict[Hashable, dict[Hashable, tuple[Hashable, float]]] = {}
        self._varying: set[Hashable] = set()

    @property
    def constant(self) -> list[Hashable]:
        return list(self._cells)

    def learn(self, rows: Rows) -> None:
        keys, codes = factorised(rows.keys.ravel().tolist())
        is_open = [key is not None and source_of(key) not in self._varying for key in keys]
        if not any(is_open):
            return
        i, j = np.nonzero(
            np.array(is_open)[codes].reshape(rows.keys.shape) & ~np.isnan(rows.values)
        )
        cells = zip(rows.keys[i, j].tolist(), rows.values[i, j].tolist(), strict=True)
        for series, cell in dict.fromkeys(zip(rows.series[i].tolist(), cells, strict=True)):
            if (name := source_of(cell[0])) in self._varying:
                continue
            if self._cells.setdefault(name, {}).setdefault(series, cell) != cell:
                self._varying.add(name)
                del self._cells[name]

    def of(self, series: Hashable) -> Cells:
        return dict(cells[series] for cells in self._cells.values() if series in cells)

    def completed(self, rows: Rows) -> Rows:
        """With its series' own cell for each constant feature that a row lacks."""
        series, codes = factorised(rows.series.tolist())
        for name, cells in self._cells.items():
            keys, values = zip(*(cells.get(key, (None, np.nan)) for key in series), strict=True)
            own, numbers, is_given = objects(keys)[codes], np.array(values)[codes], rows.has(name)
            own[is_given], numbers[is_given] = None, np.nan
            wider = np.column_stack([rows.keys, own]), np.column_stack([rows.values, numbers])
            rows = replace(rows, keys=wider[0], values=wider[1])
        return rows

    def lenders(self, histories: Histories, rows: Rows) -> Floats:
        """For rows of new series: the low ends and the spans that they may have, each at LEVELS.

        They are those of the series whose constant features suggest the most similar size. Where
        there are no such features, they are those of the newest series.
        """
        codes = np.flatnonzero(histories.lengths)
        if not len(codes):
            return np.tile([[[0.0]], [[1.0]]], (len(rows), N_LEVELS))
        codes = codes[:: -(-len(codes) // MAX_COMPARED)] if self._cells else codes[-N_NEWEST:]
        units, fitted, wanted = histories.units(codes), np.zeros(len(codes)), np.zeros(len(rows))
        if self._cells:
            keys, sizes = histories.series, np.log(np.abs(units.low) + units.span)
            known = [self.of(keys[code]) for code in codes.tolist()]
            fitted, wanted = _fitted(known, sizes, list(map(rows.cells, range(len(rows)))))
        distinct, which = np.unique(wanted, return_inverse=True)
        found = np.empty((2, len(distinct), N_LEVELS))
        for k, size in enumerate(distinct.tolist()):
            distances = np.nan_to_num(np.abs(fitted - size))
            nearest = np.sort(distances)[:N_NEAREST]
            is_near = distances <= min(nearest[-1], nearest[0] + MAX_LOG_RATIO) + 1e-9
            pairs = np.sort([units.low[is_near], units.span[is_near]])
            found[:, k] = pairs[:, (LEVELS * pairs.shape[1]).astype(int)]
        return found[:, which]

    def forget(self, series: Hashable) -> None:
        for cells in self._cells.values():
            cells.pop(series, None)

    def to_fields(self) -> Written:
        return {"cells": self._cells, "varying": frozenset(self._varying)}

    @classmethod
    def from_fields(cls, fields: Fields) -> Self:
        profiles = cls()
        profiles._cells = fields.table("cells", dict)
        profiles._varying = set(fields.get("varying", frozenset))
        return profiles


def _fitted(known: list[Cells], sizes: Floats, new: Sequence[Cells]) -> tuple[Floats, Floats]:
    """A ridge regression of the sizes on the cells. A row that has none of them gets NaN."""
    columns = list(dict.fromkeys(key for cells in known for key in cells))[:MAX_COLUMNS]
    X = np.array([[cells.get(key, np.nan) for key in columns] for cells in (*known, *new)])
    is_blank, n = np.isnan(X[len(known) :]).all(axis=1), len(known)
    X[np.isnan(X) & np.array([isinstance(key, Category) for key in columns], np.bool_)] = 0.0
    with np.errstate(all="ignore"):
        X = np.arcsinh(X)  # A number such as a floor area bears on the size as its logarithm does.
        X = np.nan_to_num(X - np.nanmean(X[:n], axis=0))
        X /= np.abs(X[:n]).max(axis=0) + 1e-100
    gram = X[:n].T @ X[:n] + RIDGE * np.eye(len(columns))
    fitted = X @ np.linalg.solve(gram, X[:n].T @ (sizes - sizes.mean()))
    return fitted[:n], np.where(is_blank, np.nan, fitted[n:])
