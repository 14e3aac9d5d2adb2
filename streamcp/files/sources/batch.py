"""Rows of a file as a job takes them: a table, and a way back to their text."""

from bisect import bisect_right
from collections.abc import Hashable, Sequence
from itertools import accumulate

import numpy as np

from streamcp.data.table import Table
from streamcp.files.sources.block import TextBlock
from streamcp.files.sources.columns import Columns
from streamcp.files.sources.keys import key_of

Marks = tuple[tuple[Hashable, ...], tuple[tuple[str, Hashable], ...]]


class Batch:
    """The table names each row by its line.

    Attributes:
        blocks: the same rows, as text.
        lines: the number of each row's line.
    """

    def __init__(self, table: Table, blocks: Sequence[TextBlock], columns: Columns) -> None:
        lines = np.concatenate([block.lines for block in blocks])
        table.place = lambda position: f"line {lines[position]}"
        self.table = table
        self.blocks = blocks
        self.lines = lines
        self._starts = [0, *accumulate(map(len, blocks))]
        self._notation = columns.notation
        self._dates = sorted(columns.of_kind("date"))
        self._dropped = set(columns.of_kind("dropped"))

    def __len__(self) -> int:
        return len(self.lines)

    def texts(self, name: str) -> list[str | None]:
        """A column as the file spelled it, with None where the file lacks it."""
        texts: list[str | None] = []
        for block in self.blocks:
            texts += block.columns[name].tolist() if name in block.columns else [None] * len(block)
        return texts

    def marks(self, i: int) -> Marks:
        """What tells a row without an id from others: its dates, and its dropped cells by name.

        Only cells that are filled in count, since one that is known only with the label is empty
        before it.
        """
        k = bisect_right(self._starts, i) - 1
        filled = {}
        for name, cells in self.blocks[k].columns.items():
            if name in self._dropped or name in self._dates:
                text, numeral = self._notation.parse(cells.at(i - self._starts[k]))
                if not self._notation.is_missing(text, numeral):
                    is_number = name in self._dropped
                    filled[name] = numeral.value if numeral and is_number else key_of(text)
        dates = tuple(filled[name] for name in self._dates if name in filled)
        return dates, tuple(item for item in filled.items() if item[0] in self._dropped)
