"""The features of many rounds, in any of the forms in which users hold them."""

from collections.abc import Iterator, Mapping, Sequence
from typing import Any

import narwhals as nw
import numpy as np

from streamcp.data.cells import Cells, Row, read_cells


def read_features(features: Any, n_rounds: int) -> Iterator[Cells]:
    """Each round's cells. All are checked before the first is given, and none is kept."""
    table = nw.from_native(features, eager_only=True, allow_series=True, pass_through=True)
    n_rows = 0
    for row in _rows(table):
        try:
            read_cells(row, copy=False)
        except ValueError as error:
            raise ValueError(f"row {n_rows}: {error}") from None
        n_rows += 1
    if n_rows != n_rounds:
        raise ValueError(f"there are {n_rounds:,} forecasts, but features for {n_rows:,}")
    return (read_cells(row, copy=False) for row in _rows(table))


def ranks_of(rows: Sequence[Cells]) -> list[np.ndarray]:
    """A column that sorts the rows by their cells, whatever their order; or none for no rows."""
    texts = np.array([repr(sorted(map(repr, cells.items()))) for cells in rows], dtype=object)
    return [np.unique(texts, return_inverse=True)[1]] if rows else []


def _rows(table: Any) -> Iterator[Row]:
    if isinstance(table, nw.Series):
        table = {table.name or "x0": table.to_list()}
    if isinstance(table, nw.DataFrame):
        return table.iter_rows(named=True) if table.columns else iter([{}] * len(table))
    if isinstance(table, Mapping):
        if any(np.ndim(column) != 1 for column in table.values()):
            raise ValueError("a dict of features needs a column of values under each name")
        if len({len(column) for column in table.values()}) > 1:
            raise ValueError("the columns of the features differ in length")
        return (dict(zip(table, row, strict=True)) for row in zip(*table.values(), strict=True))
    if isinstance(table, Sequence) and all(isinstance(row, Mapping) for row in table):
        return iter(table)
    matrix = table if isinstance(table, np.ndarray) else np.array(table, dtype=object)
    if matrix.ndim not in (1, 2):
        raise TypeError(
            "features are a frame, an array with a row for each round, a dict of columns or a "
            f"list of dicts, not {table!r:.60}"
        )
    matrix = matrix[:, np.newaxis] if matrix.ndim == 1 else matrix
    names = [f"x{j}" for j in range(matrix.shape[1])]
    return (dict(zip(names, row.tolist(), strict=True)) for row in matrix)
