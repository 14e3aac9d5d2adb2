"""A data frame's rows as the defensive regressor learns them: one by one, or as a matrix."""

import math
from collections.abc import Collection, Hashable
from typing import Any

import numpy as np
from narwhals.dependencies import is_pandas_dataframe, is_pandas_series

from streamcp._numerics.arrays import Floats
from streamcp.data.cells import Cells, read_cells
from streamcp.data.encoder import MAX_COLUMNS, Encoder
from streamcp.online.frames import read_frame, read_rows


class FrameRows:
    """The checked rows of a frame. If every column is numeric, they are kept as one matrix."""

    def __init__(self, X: Any) -> None:
        self._names, self._matrix = _plain_pandas_matrix(X) or _matrix(X)
        self._rows: list[Cells] = []
        if self._matrix is None:
            self._rows = [read_cells(row) for row in read_rows(read_frame(X))]
        elif np.isinf(self._matrix).any():
            self.rows()  # Reading the cells raises the error that names the feature.

    def __len__(self) -> int:
        return len(self._rows if self._matrix is None else self._matrix)

    def rows(self, stop: int | None = None) -> list[Cells]:
        """The cells of each row before `stop`."""
        if self._matrix is None:
            return self._rows[:stop]
        values = self._matrix[:stop].tolist()
        return [read_cells(dict(zip(self._names, row, strict=True))) for row in values]

    def n_before_plain(self, known: Collection[Hashable], waiting: list[Cells]) -> int:
        """How many rows come before the plain ones, which add no column and end no open round.

        Args:
            known: the columns that the encoder already has.
            waiting: the rows of the open rounds that are matched by their content.
        """
        matrix = self._matrix
        if matrix is None or len({*known, *self._names}) > MAX_COLUMNS:
            return len(self)
        new = [j for j, name in enumerate(self._names) if name not in known]
        last_special = _last_second_value(matrix, new)
        if waiting:
            # A row whose first column differs from that of every waiting row can match none.
            first = matrix[:, 0]
            alike = np.isnan(first) | np.isin(
                first, [row.get(self._names[0], 0) for row in waiting]
            )
            last_special = int(np.flatnonzero(alike).max(initial=last_special))
        return min(last_special + 1, len(self))

    def encoded(self, encoder: Encoder, start: int) -> Floats:
        """What the encoder would make of each row from `start` on."""
        assert self._matrix is not None
        # Frames store their values by column, so that order is the quickest to copy into.
        objects = np.empty((len(self) - start, encoder.width), order="F")
        position = {name: j for j, name in enumerate(self._names)}
        for j, (name, blank) in enumerate(zip(encoder.columns, encoder.encode({}), strict=True)):
            objects[:, j] = self._matrix[start:, position[name]] if name in position else blank
        return objects


def plain_labels(y: Any) -> Any:
    """The values of a series of pandas, which numpy is slow to ask for. Others are left alone."""
    return y.to_numpy() if is_pandas_series(y) else y


def _plain_pandas_matrix(X: Any) -> tuple[list[Hashable], Floats] | None:
    """The names and values of a frame of pandas whose columns share a numeric type of numpy.

    Wrapping a frame and asking for each column's type take as long as hundreds of rounds.
    """
    if not is_pandas_dataframe(X):
        return None
    names = X.columns.tolist()
    values = X.to_numpy()
    if values.dtype.kind in "biuf" and 0 < len(names) == len(set(names)):
        return names, values.astype(np.float64, copy=False)
    return None


def _matrix(X: Any) -> tuple[list[Hashable], Floats | None]:
    """The names of the columns of any frame, and its values if they are all numeric."""
    frame = read_frame(X)
    names = list(frame.columns)
    if frame.implementation.is_pandas():  # Narwhals is slow to work out the schema of pandas.
        if names and all(dtype.kind in "biuf" for dtype in frame.to_native().dtypes):
            return names, frame.to_native().to_numpy(np.float64, na_value=np.nan)
    elif names and all(dtype.is_numeric() for dtype in frame.schema.dtypes()):
        return names, np.asarray(frame.to_numpy(), np.float64)
    return names, None


def _last_second_value(matrix: Floats, columns: list[int]) -> int:
    """The row by which each of these columns has shown two values, or all that it has.

    The encoder adds a column when it sees a second value, which is usually in the second row.
    """
    if not columns:
        return 0
    if not any(math.isnan(row[j]) for row in matrix[:2].tolist() for j in columns):
        return 1
    return max(int(np.flatnonzero(~np.isnan(matrix[:, j]))[:2].max(initial=0)) for j in columns)
