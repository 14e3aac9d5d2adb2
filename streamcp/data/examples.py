"""A finite table of labelled rows, and its encoding from training rows alone."""

from __future__ import annotations

import math
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from streamcp._numerics.arrays import Floats, Integers
from streamcp.data.bounds import Bounds
from streamcp.data.cells import Cells, Row, read_cells
from streamcp.data.encoder import Encoder
from streamcp.data.scaler import standardise_by_first


class Encoded(NamedTuple):
    """Objects, their labels in [-1, 1], and a name for each column."""

    X: Floats
    y: Floats
    names: list[str]


@dataclass(frozen=True, eq=False)
class Examples:
    """Checked rows with their labels in the user's units. Build one with `from_rows`."""

    cells: Sequence[Cells]
    labels: Floats
    bounds: Bounds

    @classmethod
    def from_rows(
        cls, rows: Iterable[tuple[Row, float]], bounds: Bounds | tuple[float, float]
    ) -> Examples:
        """From pairs of a dict row and a label, such as a river data set yields."""
        bounds = Bounds(*bounds)
        checked = [(read_cells(row), bounds.check(label)) for row, label in rows]
        labels = np.array([label for _, label in checked], dtype=np.float64)
        return cls([cells for cells, _ in checked], labels, bounds)

    def __len__(self) -> int:
        return len(self.cells)

    def shuffled(self, seed: int | Sequence[int] = 0) -> Examples:
        return self.take(np.random.default_rng(seed).permutation(len(self)))

    def take(self, positions: Integers) -> Examples:
        return Examples([self.cells[i] for i in positions], self.labels[positions], self.bounds)

    def encode(self, n_train: int, *, shrink: bool = True) -> Encoded:
        """All rows as arrays, with categories and scales learned from the first `n_train` alone.

        Later rows thus stay exchangeable. `shrink` also divides by the root of the number of
        columns that vary, which brings x·x' to the size of y y': otherwise a kernel's term in x
        can swamp its term in y.
        """
        encoder = Encoder()
        for cells in self.cells[:n_train]:
            encoder.learn(cells)
        vectors = [encoder.encode(cells) for cells in self.cells]
        X = standardise_by_first(np.reshape(vectors, (len(self), encoder.width)), n_train)
        if shrink:
            X /= math.sqrt(max(X[:n_train].any(axis=0).sum(), 1))
        return Encoded(X, self.bounds.to_unit(self.labels), encoder.names)
