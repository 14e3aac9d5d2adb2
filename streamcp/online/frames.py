"""Data frames and series of any library that river supports, checked as a whole."""

from collections.abc import Collection, Hashable, Iterable, Iterator
from contextlib import contextmanager
from typing import Any

import narwhals as nw
import numpy as np
from river.utils.dataframe import into_frame, to_numpy

from streamcp._numerics.arrays import Floats
from streamcp.data.bounds import LabelRange
from streamcp.data.cells import Cells, Row, read_cells
from streamcp.data.encoder import MAX_COLUMNS, Encoder
from streamcp.data.keys import plain_key
from streamcp.online.arguments import as_weight


class Batch:
    """The rows of a frame. If every column is numeric, they are also kept as one matrix."""

    def __init__(self, X: Any) -> None:
        frame = into_frame(X)
        self._names: list[Hashable] = list(frame.columns)
        self._matrix: Floats | None = None
        self._rows: list[Cells] = []
        if self._names and _is_numeric(frame):
            self._matrix = to_numpy(frame)
            if np.isinf(self._matrix).any():
                self.rows()  # Which names the feature.
        else:
            self._rows = [read_cells(row) for row in read_rows(frame)]

    def __len__(self) -> int:
        return len(self._rows if self._matrix is None else self._matrix)

    def rows(self, stop: int | None = None) -> list[Cells]:
        if self._matrix is None:
            return self._rows[:stop]
        values = self._matrix[:stop].tolist()
        return [read_cells(dict(zip(self._names, row, strict=True))) for row in values]

    def n_before_plain(self, known: Collection[Hashable], waiting: list[Cells]) -> int:
        """A row from which on the batch is numbers that add no column and end no open round."""
        matrix = self._matrix
        if matrix is None or len({*known, *self._names}) > MAX_COLUMNS:
            return len(self)
        last_special = 0
        for j, name in enumerate(self._names):
            if name not in known:  # Its column comes with its second value, if not before.
                last_special = np.flatnonzero(~np.isnan(matrix[:, j]))[:2].max(initial=last_special)
        if waiting:
            first = matrix[:, 0]
            alike = np.isnan(first) | np.isin(
                first, [row.get(self._names[0], 0) for row in waiting]
            )
            last_special = np.flatnonzero(alike).max(initial=last_special)
        return min(int(last_special) + 1, len(self))

    def encoded(self, encoder: Encoder, start: int) -> Floats:
        """What the encoder would make of each row from `start` on."""
        assert self._matrix is not None
        objects = np.empty((len(self) - start, encoder.width), order="F")  # As frames are.
        position = {name: j for j, name in enumerate(self._names)}
        for j, (name, blank) in enumerate(zip(encoder.columns, encoder.encode({}), strict=True)):
            objects[:, j] = self._matrix[start:, position[name]] if name in position else blank
        return objects


def _is_numeric(frame: Any) -> bool:
    if frame.implementation.is_pandas():  # Its schema takes as long as a thousand rounds.
        return all(dtype.kind in "biuf" for dtype in frame.to_native().dtypes)
    return all(dtype.is_numeric() for dtype in frame.schema.dtypes())


def read_frame(X: Any, time: Hashable = None) -> Any:
    """The frame as narwhals wraps it. An index of pandas with the time's name is a column too."""
    frame = nw.from_native(X, eager_only=True, pass_through=True)
    if not isinstance(frame, nw.DataFrame):
        raise TypeError(f"expected a data frame, as of pandas or polars, not a {type(X).__name__}")
    index = nw.maybe_get_index(frame)
    if time is not None and time not in frame.columns and time in getattr(index, "names", ()):
        native = frame.to_native().copy()
        native[time] = native.index.get_level_values(time)
        return nw.from_native(native, eager_only=True)
    return frame


def read_rows(frame: Any) -> list[Row]:
    return list(frame.iter_rows(named=True)) if frame.columns else [{}] * len(frame)


def read_ids(ids: Iterable[Hashable] | None, n_rows: int) -> list[Hashable]:
    if ids is None:
        return [None] * n_rows
    keys = [plain_key(id) for id in ids]
    if len(keys) != n_rows:
        raise ValueError(f"there are {n_rows} rows, but {len(keys)} ids")
    first: dict[Hashable, int] = {}
    for i, key in enumerate(keys):
        if key is not None and first.setdefault(key, i) != i:
            raise ValueError(
                f"rows {first[key]} and {i} of the batch have the same id, {key!r:.60}"
            )
    return keys


def as_frame(columns: dict[str, Floats], like: Any) -> Any:
    """A frame of the same library, with the same index if it has one."""
    frame = nw.from_dict(columns, backend=like.implementation).to_native()
    if (index := nw.maybe_get_index(like)) is not None:
        frame.index = index
    return frame


def as_series(forecasts: Floats, like: Any) -> Any:
    return as_frame({"forecast": forecasts}, like)["forecast"]


def read_labels(y: Any, n_rows: int, bounds: LabelRange, clip: bool) -> Floats:
    labels = read_column(y, n_rows, "labels")
    is_exact = labels.dtype == np.float64 or labels.dtype.kind in "biu"
    if is_exact and (np.isfinite(labels) & (bounds.low <= labels) & (labels <= bounds.high)).all():
        return labels.astype(np.float64)
    checked = np.empty(n_rows)
    for i, label in enumerate(labels if labels.dtype.kind == "f" else labels.tolist()):
        with naming_row(i):
            checked[i] = bounds.check(label, clip=clip)
    return checked


def read_weights(w: Any, n_rows: int) -> Floats:
    if np.ndim(w) == 0:
        return np.full(n_rows, 1.0 if w is None else as_weight(w))
    return np.array([as_weight(weight) for weight in read_column(w, n_rows, "weights").tolist()])


@contextmanager
def naming_row(position: int) -> Iterator[None]:
    try:
        yield
    except ValueError as error:
        raise ValueError(f"row {position} of the batch: {error}") from None


def read_column(values: Any, n_rows: int, name: str) -> np.ndarray:
    column = np.asarray(values)
    if column.shape != (n_rows,):
        raise ValueError(f"there are {n_rows} rows, but the {name} have the shape {column.shape}")
    return column
