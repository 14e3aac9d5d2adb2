"""The array types, and the checks that turn a caller's values into them."""

from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

Floats = NDArray[np.float64]
Integers = NDArray[np.int64]


def finite(values: ArrayLike, name: str) -> Floats:
    """A new float array of `values`, which must all be finite."""
    array = np.array(values, dtype=np.float64, order="C")
    if not np.isfinite(array).all():
        raise ValueError(f"{name} must be finite, but hold {array[~np.isfinite(array)][0]}")
    return array


def as_objects(values: ArrayLike, width: int | None = None) -> Floats:
    """A matrix with one object a row, from such a matrix or from a single object."""
    objects = np.atleast_2d(finite(values, "objects"))
    if objects.ndim != 2:
        raise ValueError(f"objects must form a matrix, not an array of shape {objects.shape}")
    if width is not None and objects.shape[1] != width:
        raise ValueError(f"objects must have {width} features, not {objects.shape[1]}")
    return objects


def as_labels(values: ArrayLike) -> Floats:
    """Labels in the paper's range, [-1, 1]."""
    labels = finite(values, "labels")
    outside = labels[np.abs(labels) > 1]
    if outside.size:
        raise ValueError(f"labels must lie in [-1, 1], not at {outside[0]:g}: see Bounds.to_unit")
    return labels


def records(*scalars: str, **others: Any) -> np.dtype[Any]:
    """A type of record: floats by these names, then fields of any type or (type, length)."""
    return np.dtype([(name, np.float64) for name in scalars] + list(others.items()))


def padded(array: NDArray[Any], *shape: int) -> NDArray[Any]:
    """A copy of `array` with zeros added at the end of each axis, up to `shape`."""
    grown = np.zeros(shape, dtype=array.dtype)
    grown[tuple(slice(size) for size in array.shape)] = array
    return grown


def factorised(values: list[Any]) -> tuple[list[Any], Integers]:
    """The values that differ, in the order in which they come, and which of them each one is."""
    codes = {value: code for code, value in enumerate(dict.fromkeys(values))}
    return list(codes), np.fromiter(map(codes.__getitem__, values), np.int64, len(values))


def blank_of(array: NDArray[Any]) -> Any:
    """What stands for no value in such an array: None, NaN or 0."""
    kind = array.dtype.kind
    return None if kind == "O" else np.nan if kind == "f" else 0


def widened(array: NDArray[Any], shape: tuple[int, ...]) -> NDArray[Any]:
    """`padded`, with blanks in place of the zeros."""
    grown = np.full(shape, blank_of(array), array.dtype)
    grown[tuple(slice(size) for size in array.shape)] = array
    return grown


def flat(*arrays: np.ndarray) -> Floats:
    """Arrays of floats or records as one vector, which is quicker to pass to compiled code."""
    return np.concatenate([array.ravel().view(np.float64) for array in arrays])
