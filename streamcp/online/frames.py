"""Data frames and series of any library that river supports, checked as a whole."""

from collections.abc import Hashable, Iterable
from typing import Any

import narwhals as nw
import numpy as np

from streamcp._numerics.arrays import Floats
from streamcp._text import warn_caller
from streamcp.data.bounds import LabelRange
from streamcp.data.cells import Row, is_missing
from streamcp.data.features import naming_row
from streamcp.data.keys import plain_key
from streamcp.data.roles import Roles
from streamcp.online.arguments import as_weight

MIN_TELLING = 20  # Fewer labels may equal a feature by chance.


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
    checked = np.full(n_rows, np.nan)
    doubtful = np.arange(n_rows)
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


def lined_up(y: Any, frame: Any, ids: list[Hashable] | None = None) -> Any:
    """Labels of pandas whose index is that of the rows, or their ids, in another order, in theirs.

    Where the rows are only numbered from 0, either order could be meant, so that is refused.
    """
    index = getattr(y, "index", None)
    rows = None if frame is None else nw.maybe_get_index(frame)
    if not hasattr(index, "equals") or index is None or (rows is not None and index.equals(rows)):
        return y
    index_keys = list(map(plain_key, index))
    numbers = list(range(len(index)))
    positions = {key: i for i, key in enumerate(index_keys)}
    for keys in (ids or [], [] if rows is None else list(map(plain_key, rows))):
        if (
            index_keys not in (numbers, keys)
            and len(keys) == len(index_keys) == len(positions)
            and positions.keys() == set(keys)
        ):
            if keys == numbers:
                raise ValueError(
                    "the labels' index has the rows' numbers in another order: give y.sort_index() "
                    "to go by the index, or y.to_numpy() to go by position"
                )
            return y.iloc[[positions[key] for key in keys]]
    return y


def copies_of_labels(frame: Any, name: Hashable, labels: Floats) -> list[Hashable]:
    """The columns that hold just the labels. One of another name must do so for many rows."""
    is_known = ~np.isnan(labels)
    is_telling = is_known.sum() >= MIN_TELLING and np.ptp(labels[is_known]) > 0
    columns = (frame.get_column(column) for column in frame.columns if column == name or is_telling)
    return [
        column.name
        for column in columns
        if column.dtype.is_numeric()
        and np.array_equal(np.asarray(column.to_numpy(), np.float64)[is_known], labels[is_known])
    ]


def refuse_labels_column(frame: Any, name: Hashable, labels: Floats) -> None:
    if name in frame.columns and len(labels) > 1:
        namesake = frame[:, [frame.columns.index(name)]]
        if copies_of_labels(namesake, name, labels):
            raise ValueError(f"X has the labels' own column, {name!r}, which no forecast may see")


def copies_left_out(frame: Any, name: Hashable, labels: Floats, roles: Roles) -> list[Hashable]:
    """The features that are the labels themselves, which no forecast may see."""
    copies = [
        each for each in copies_of_labels(frame, name, labels) if each not in roles.by_feature
    ]
    for other in (each for each in copies if each != name):
        warn_caller(f"the column {other!r} is the labels themselves, so it is left out")
    return copies


def without_labels(frame: Any, name: Hashable, labels: Floats, roles: Roles) -> Any:
    """The frame less those."""
    copies = copies_left_out(frame, name, labels, roles)
    kept = [k for k, column in enumerate(frame.columns) if column not in copies]
    return frame[:, kept] if copies and kept else frame


def read_weights(w: Any, n_rows: int) -> Floats:
    if np.ndim(w) == 0:
        return np.full(n_rows, 1.0 if w is None else as_weight(w))
    return np.array([as_weight(weight) for weight in read_column(w, n_rows, "weights").tolist()])


def read_column(values: Any, n_rows: int, name: str) -> np.ndarray:
    column = np.asarray(values)
    if column.shape != (n_rows,):
        raise ValueError(f"there are {n_rows} rows, but the {name} have the shape {column.shape}")
    return column
