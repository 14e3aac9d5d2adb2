"""Results as CSV that a spreadsheet can open safely."""

import csv
from collections.abc import Iterable
from typing import TextIO

from streamcp._text import inert

Value = str | float | bool | None


class ResultWriter:
    """Writes a header, then rows, flushing each. Numbers keep every digit; truth is 1 or 0."""

    def __init__(self, file: TextIO, names: Iterable[str]) -> None:
        self._file = file
        self._writer = csv.writer(file, lineterminator="\n")
        self.write(names)

    def write(self, values: Iterable[Value]) -> None:
        self._writer.writerow(
            inert(value) if isinstance(value, str) else int(value) if type(value) is bool else value
            for value in values
        )
        self._file.flush()
