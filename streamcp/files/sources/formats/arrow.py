"""Columns that pyarrow holds. It is slow to import, so small text files do without this module.

`pyarrow.array`, `pyarrow.scalar` and `to_numpy` import pandas, which is slower still. So arrays
pass to and from numpy as buffers, and no Python value is given to a compute function as data.
"""

import re
from collections.abc import Sequence
from contextlib import suppress
from functools import cached_property
from typing import Any

import numpy as np
import pyarrow as pa
from pyarrow import compute, csv

from streamcp._numerics.arrays import Floats, Integers
from streamcp.data.times import HOUR
from streamcp.files.sources.block import TextColumn, Vocabulary
from streamcp.files.sources.cells import cell_of

_DATE = r"[12]\d{3}-\d\d-\d\d"
_LOCAL_TIME = rf"^{_DATE}([ T]\d\d:\d\d(:\d\d(\.\d{{1,6}})?)?)?$"
# Without its seconds, a time that ends in `-05:00` could be a span.
_OFFSET = r"(Z|[+-]\d\d:\d\d)$"
_ZONED_TIME = rf"^{_DATE}[ T]\d\d:\d\d:\d\d(\.\d{{1,6}})?{_OFFSET}"


class ArrowVocabulary(Vocabulary):
    """Text, or the numbers or times of a Parquet file, which become text only where needed."""

    def __init__(self, array: Any) -> None:
        self._array = array

    @cached_property
    def texts(self) -> list[str]:  # type: ignore[override]
        return [*map(cell_of, self._array.to_pylist())]

    def __len__(self) -> int:
        return len(self._array)

    def take(self, codes: Integers) -> list[str]:
        buffer = pa.py_buffer(codes.astype(np.int64))
        positions = pa.Array.from_buffers(pa.int64(), len(codes), [None, buffer])
        return [*map(cell_of, self._array.take(positions).to_pylist())]

    def are_unreadable(self) -> np.ndarray:
        return np.zeros(len(self), np.bool_)

    def plain_numbers(self, mark: str) -> Floats:
        numbers = super().plain_numbers(mark)
        kind = self._array.type
        if pa.types.is_string(kind):
            fraction = rf"({re.escape(mark)}\d+)?" if mark else ""
            positions, plain = self._matching(rf"^-?\d{{1,30}}{fraction}([eE][+-]?\d\d?)?$")
            plain = compute.replace_substring(plain, ",", ".") if mark == "," else plain
        elif pa.types.is_integer(kind) or pa.types.is_floating(kind):
            positions, plain = self._where(compute.is_finite(self._array))
        else:
            return numbers
        numbers[positions] = _as_numpy(plain.cast(pa.float64(), safe=False), np.float64)
        return numbers

    def plain_times(self) -> Floats:
        clocks = super().plain_times()
        kind = self._array.type
        if pa.types.is_string(kind):
            with suppress(pa.ArrowInvalid):  # Such as 31 February, which is about to be named.
                positions, plain = self._matching(_LOCAL_TIME)
                clocks[positions, 0] = _seconds(plain)
                if len(plain) == len(self):
                    return clocks
                positions, plain = self._matching(_ZONED_TIME)
                walls = _seconds(compute.replace_substring_regex(plain, _OFFSET, ""))
                offsets = np.round(walls - _seconds(plain, "UTC"))
                is_real = (offsets >= -12 * HOUR) & (offsets <= 14 * HOUR)
                clocks[positions[is_real]] = np.column_stack([walls, offsets])[is_real]
        elif pa.types.is_date(kind) or (pa.types.is_timestamp(kind) and kind.tz in (None, "UTC")):
            zone = getattr(kind, "tz", None)
            positions, plain = self._where(self._array.is_valid())
            clocks[positions, 0] = _seconds(plain, zone)
            clocks[positions, 1] = 0.0 if zone else np.nan
        return clocks

    def followed_by(self, others: Sequence[Vocabulary]) -> Vocabulary:
        arrays = [other._array for other in others if isinstance(other, ArrowVocabulary)]
        if len(arrays) < len(others) or any(array.type != self._array.type for array in arrays):
            return super().followed_by(others)
        return ArrowVocabulary(pa.concat_arrays([self._array, *arrays]))

    def _matching(self, pattern: str) -> tuple[Integers, Any]:
        return self._where(compute.match_substring_regex(self._array, pattern))

    def _where(self, mask: Any) -> tuple[Integers, Any]:
        positions = compute.indices_nonzero(mask)
        return _as_numpy(positions, np.int64), self._array.take(positions)


def text_column(array: Any) -> TextColumn:
    encoded = array.dictionary_encode(null_encoding="encode")
    return TextColumn(ArrowVocabulary(encoded.dictionary), _as_numpy(encoded.indices, np.int32))


def split(text: str, separator: str, n_lines: int, width: int) -> list[TextColumn] | None:
    """The columns, if each line is one row with so many cells."""
    names = list(map(str, range(width)))
    content = pa.BufferOutputStream()
    try:
        content.write(text.encode())
        content.write(separator.join("0" * width).encode())  # An unclosed quote would swallow it.
        table = csv.read_csv(
            content.getvalue(),
            csv.ReadOptions(column_names=names, use_threads=False, block_size=1 << 23),
            csv.ParseOptions(
                delimiter=separator, newlines_in_values=True, ignore_empty_lines=False
            ),
            csv.ConvertOptions(column_types=dict.fromkeys(names, pa.string())),
        )
    except ValueError:
        return None
    if len(table) != n_lines + 1:
        return None
    return [text_column(column.combine_chunks()[:n_lines]) for column in table.columns]


def _seconds(times: Any, zone: str | None = None) -> Floats:
    return _as_numpy(times.cast(pa.timestamp("us", zone)), np.int64) / 1e6


def _as_numpy(array: Any, dtype: type) -> Any:
    """For an array with no nulls."""
    buffer = array.buffers()[1] if len(array) else b""
    return np.frombuffer(buffer, dtype, array.offset + len(array))[array.offset :]
