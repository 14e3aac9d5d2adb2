"""Data frames and series of any library that river supports, checked as a whole."""

from collections.abc import Hashable, Iterable, Iterator
from contextlib import contextmanager
from typing import Any

import narwhals as nw
import numpy as np

from streamcp._numerics.arrays import Floats
from streamcp.data.bounds import LabelRange
from streamcp.data.cells import Row, is_missing
from streamcp.data.keys import plain_key
from streamcp.online.arguments import as_weight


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


def read_labels(
    y: Any, n_rows: int, bounds: LabelRange, clip: bool, *, may_lack: bool = False
) -> Floats:
    """With `may_lack`, a label that is missing becomes NaN instead of being refused."""
    labels = read_column(y, n_rows, "labels")
    checked, doubtful = np.full(n_rows, np.nan), np.arange(n_rows)
    if labels.dtype == np.float64 or labels.dtype.kind in "biu":
        checked = labels.astype(np.float64)
        is_sound = np.isfinite(checked) & (bounds.low <= checked) & (checked <= bounds.high)
        doubtful = doubtful[~is_sound]
    values = labels[doubtful]
    for i, label in zip(
        doubtful.tolist(), values if values.dtype.kind == "f" else values.tolist(), strict=True
    ):
        if not (may_lack and is_missing(label)):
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
