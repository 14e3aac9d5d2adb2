"""The features that have only one value within each series, and what they say.

One that is nearly always filled in, such as a size class, is constant. It need not be given again
for the future, and it picks the series from which a new one borrows its units. One that is often
blank, such as a promotion that is 1 or empty, marks events, and its blanks mean none.
"""

from collections.abc import Hashable, Sequence
from typing import Self

import numpy as np

from streamcp._fields import Fields, Written
from streamcp._numerics.arrays import Floats
from streamcp.data.cells import Category, Cells, source_of
from streamcp.data.features import Features, objects
from streamcp.data.table import Table
from streamcp.forecasting.panel.histories import Histories
from streamcp.uncertainty.distributions import LEVELS, N_LEVELS

N_NEWEST, MAX_COMPARED, MAX_COLUMNS = 200, 1000, 300
# A series borrows from this many, unless their sizes lie further than this from the nearest's.
N_NEAREST, MAX_LOG_RATIO = 5, 0.25
RIDGE = 0.1
MIN_FILLED = 0.8  # A feature that has a value in fewer of its series' rows marks events.
MIN_EVENTS, MAX_EVENTS = 2, 200


class Profiles:
    """For each feature that has never changed within a series, the cell that each series has.

    Attributes:
        events: the numeric features whose blanks stand for 0.
    """

    def __init__(self) -> None:
        self.events: list[Hashable] = []
        self._cells: dict[Hashable, dict[Hashable, tuple[Hashable, float]]] = {}
        self._varying: set[Hashable] = set()
        # For each of those features, its rows with a value, and all rows of the series with one.
        self._counts: dict[Hashable, tuple[int, int]] = {}

    @property
    def constant(self) -> list[Hashable]:
        return list(self._cells)

    def learn(self, rows: Table) -> None:
        if not self._cells and self._varying.issuperset(rows.features.names):
            return
        keys, codes = rows.features.distinct()
        is_filled = ~np.isnan(rows.features.values)
        sources = [source_of(key) for key in keys]
        names = [name for key, name in zip(keys, sources, strict=True) if key is not None]
        for name in dict.fromkeys([*self._cells, *names]):
            if name not in self._varying:
                is_its = np.array([source == name for source in sources], np.bool_)[codes]
                self._learn_feature(name, rows, *np.nonzero(is_its & is_filled))

    def of(self, series: Hashable) -> Cells:
        return dict(cells[series] for cells in self._cells.values() if series in cells)

    def completed(self, rows: Table, *, with_constants: bool) -> Features:
        """Their features, with 0 for each event that is blank, and any constant that they lack."""
        features = rows.features
        fillings = [(name, objects([name]), np.zeros(1)) for name in self.events]
        for name, cells in self._cells.items() if with_constants else ():
            keys, values = zip(*(cells.get(key, (None, np.nan)) for key in rows.keys), strict=True)
            fillings.append((name, objects(keys)[rows.codes], np.array(values)[rows.codes]))
        for name, cell_keys, cell_values in fillings:
            if not (is_given := features.has(name)).all():
                wider_keys = np.column_stack(
                    [features.keys, np.where(is_given, objects([None]), cell_keys)]
                )
                filled = np.where(is_given, np.nan, cell_values)
                wider_values = np.column_stack([features.values, filled])
                features = Features(features.names, wider_keys, wider_values)
        return features

    def lenders(self, histories: Histories, rows: Table) -> Floats:
        """For rows of new series: the low ends and the spans that they may have, each at LEVELS.

        They are those of the series whose constant features suggest the most similar size. Where
        there are no such features, they are those of the newest series.
        """
        codes = np.flatnonzero(histories.lengths)
        if not len(codes):
            return np.tile([[[0.0]], [[1.0]]], (len(rows), N_LEVELS))
        codes = codes[:: -(-len(codes) // MAX_COMPARED)] if self._cells else codes[-N_NEWEST:]
        units = histories.units(codes)
        fitted = np.zeros(len(codes))
        wanted = np.zeros(len(rows))
        if self._cells:
            keys = histories.series
            sizes = np.log(np.abs(units.low) + units.span)
            known = [self.of(keys[code]) for code in codes.tolist()]
            fitted, wanted = _fitted(known, sizes, list(map(rows.features.cells, range(len(rows)))))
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
        return {
            "cells": self._cells,
            "varying": frozenset(self._varying),
            "counts": self._counts,
            "events": self.events,
        }

    @classmethod
    def from_fields(cls, fields: Fields) -> Self:
        profiles = cls()
        profiles._cells = fields.table("cells", dict)
        profiles._varying = set(fields.get("varying", frozenset))
        profiles._counts = fields.table("counts", tuple)
        profiles.events = fields.get("events", list)
        return profiles

    def _learn_feature(self, name: Hashable, rows: Table, i: np.ndarray, j: np.ndarray) -> None:
        """From the positions of its cells."""
        cells = self._cells.get(name, {})
        codes = rows.codes[i]
        keys = rows.features.keys[i, j]
        values = rows.features.values[i, j]
        distinct, firsts, which = np.unique(codes, return_index=True, return_inverse=True)
        has_changed = (keys != keys[firsts][which]).any() or (values != values[firsts][which]).any()
        for code, first in zip(distinct.tolist(), firsts.tolist(), strict=True):
            cell = keys[first], values.item(first)
            has_changed = has_changed or cells.setdefault(rows.keys[code], cell) != cell
        n_filled, n_rows = self._counts.get(name, (0, 0))
        n_filled += len(np.unique(i))
        n_rows += int(np.array([key in cells for key in rows.keys], np.bool_)[rows.codes].sum())
        # Some tables give a constant only once, in each series' first row.
        is_once_each = n_filled == len(cells) and len(set(cells.values())) > 1
        is_event = MIN_EVENTS <= n_filled < MIN_FILLED * n_rows and not is_once_each
        if has_changed or is_event:
            self._varying.add(name)
            self._cells.pop(name, None)
            self._counts.pop(name, None)
            is_number = not has_changed and all(key == name for key, _ in cells.values())
            if is_number and len(self.events) < MAX_EVENTS:
                self.events.append(name)
        elif cells:
            self._cells[name] = cells
            self._counts[name] = n_filled, n_rows


def _fitted(known: list[Cells], sizes: Floats, new: Sequence[Cells]) -> tuple[Floats, Floats]:
    """A ridge regression of the sizes on the cells. A row that has none of them gets NaN."""
    columns = list(dict.fromkeys(key for cells in known for key in cells))[:MAX_COLUMNS]
    X = np.array([[cells.get(key, np.nan) for key in columns] for cells in (*known, *new)])
    is_blank = np.isnan(X[len(known) :]).all(axis=1)
    n = len(known)
    X[np.isnan(X) & np.array([isinstance(key, Category) for key in columns], np.bool_)] = 0.0
    with np.errstate(all="ignore"):
        X = np.arcsinh(X)  # A number such as a floor area bears on the size as its logarithm does.
        X = np.nan_to_num(X - np.nanmean(X[:n], axis=0))
        X /= np.abs(X[:n]).max(axis=0) + 1e-100
    gram = X[:n].T @ X[:n] + RIDGE * np.eye(len(columns))
    fitted = X @ np.linalg.solve(gram, X[:n].T @ (sizes - sizes.mean()))
    return fitted[:n], np.where(is_blank, np.nan, fitted[n:])
