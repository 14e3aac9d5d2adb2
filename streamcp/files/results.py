"""Results as CSV that a spreadsheet can open safely, or as JSON lines."""

import json
import math
from abc import ABC, abstractmethod
from collections.abc import Iterable, Sequence
from typing import Protocol

import numpy as np

from streamcp._numerics.arrays import Integers, factorised
from streamcp._text import inert
from streamcp.data.features import objects
from streamcp.files.sources.cells import StoredNumber, StoredTime

Value = str | float | bool | None
Values = np.ndarray | Sequence[Value]

BLOCK_ROWS = 1 << 16


class Sink(Protocol):
    def write(self, text: str, /) -> object: ...
    def flush(self) -> object: ...


class LineWriter(ABC):
    """Writes a line for each row, and flushes what it writes. Numbers keep every digit."""

    def __init__(self, file: Sink) -> None:
        self._file = file

    def write(self, values: Iterable[Value]) -> None:
        self._write([map(self._cell, values)])

    def write_rows(self, rows: Iterable[Iterable[Value]]) -> None:
        if lines := [map(self._cell, values) for values in rows]:
            self._write(lines)

    def write_columns(self, columns: Sequence[Values], *, bare_integers: bool = False) -> None:
        """Write many rows, given in columns. Each distinct value is spelled only once.

        In an array of floats, NaN is a missing value. With `bare_integers`, its whole numbers are
        written as 3 and not as 3.0.
        """
        for start in range(0, max(map(len, columns), default=0), BLOCK_ROWS):
            parts = (_distinct(c[start : start + BLOCK_ROWS], bare_integers) for c in columns)
            cells = [objects(map(self._cell, values))[codes].tolist() for values, codes in parts]
            self._write(zip(*cells, strict=True))

    def _write(self, rows: Iterable[Iterable[str]]) -> None:
        self._file.write("\n".join(self._lines(rows)) + "\n")
        self._file.flush()

    @abstractmethod
    def _cell(self, value: Value) -> str: ...

    @abstractmethod
    def _lines(self, rows: Iterable[Iterable[str]]) -> Iterable[str]: ...


class ResultWriter(LineWriter):
    """Writes CSV, starting with the header. Truth is 1 or 0."""

    def __init__(self, file: Sink, names: Iterable[str]) -> None:
        super().__init__(file)
        self.write(names)

    def _cell(self, value: Value) -> str:
        if type(value) is float:
            return repr(value)
        if not isinstance(value, str):
            return "" if value is None else str(int(value) if type(value) is bool else value)
        text = inert(value)  # It has no line ends left, so only these marks need quotes.
        return '"' + text.replace('"', '""') + '"' if "," in text or '"' in text else text

    def _lines(self, rows: Iterable[Iterable[str]]) -> Iterable[str]:
        return [line or '""' for line in map(",".join, rows)]


class JsonLinesWriter(LineWriter):
    """Writes an object for each row. JSON has no infinity, so that is null."""

    def __init__(self, file: Sink, names: Iterable[str]) -> None:
        super().__init__(file)
        positions = {name: position for position, name in enumerate(names)}
        keys = (json.dumps(name).replace("{", "{{").replace("}", "}}") for name in positions)
        pairs = (f"{key}: {{{at}}}" for key, at in zip(keys, positions.values(), strict=True))
        self._template = "{{" + ", ".join(pairs) + "}}"

    def _cell(self, value: Value) -> str:
        if isinstance(value, StoredNumber):
            value = int(value) if value.lstrip("-").isdecimal() else float(value)
        if isinstance(value, float):
            return str(value) if math.isfinite(value) else "null"
        return json.dumps(value)

    def _lines(self, rows: Iterable[Iterable[str]]) -> Iterable[str]:
        return [self._template.format(*cells) for cells in rows]


def _distinct(column: Values, bare_integers: bool) -> tuple[list[Value], Integers]:
    """The values that differ, and which of them each row has."""
    if isinstance(column, np.ndarray) and column.dtype.kind == "f":
        # The bits tell 0.0 from -0.0.
        bits, codes = np.unique(column.astype(np.float64).view(np.int64), return_inverse=True)
        numbers = bits.view(np.float64)
        values = numbers.astype(object)
        values[np.isnan(numbers)] = None
        if bare_integers:
            is_whole = (np.abs(numbers) < 1e15) & (numbers == np.round(numbers))
            values[is_whole] = numbers[is_whole].astype(np.int64)
        return values.tolist(), codes
    cells = column.tolist() if isinstance(column, np.ndarray) else list(column)
    kinds = set(map(type, cells)) - {type(None)}
    # Values such as 1, 1.0 and True are equal, but are not spelled alike.
    if kinds <= {str, int} or kinds in ({bool}, {StoredNumber}, {StoredTime}):
        return factorised(cells)
    return cells, np.arange(len(cells))
