"""What is wrong in a block. Its columns are checked one by one, but the earliest row is named."""

from collections.abc import Callable, Collection

import numpy as np

from streamcp.files.sources.block import TextBlock
from streamcp.files.sources.row_widths import note_advice


class Faults:
    """Of two faults in one row, the one that was noted first counts.

    Args:
        spare: columns that can be done without, so that a fault in them stops nothing.

    Attributes:
        n_good: how many rows come before the first fault.
        first: that fault, and `culprit` its column, unless the whole row is at fault.
        by_column: the first one that was noted in each column.
    """

    def __init__(self, block: TextBlock, spare: Collection[str] = ()) -> None:
        self._block = block
        self._spare = spare
        self.n_good = len(block)
        self.first: ValueError | None = None
        self.culprit: str | None = None
        self.by_column: dict[str, ValueError] = {}

    def check(self, name: str, is_faulty: np.ndarray, cause: Callable[[int], object]) -> None:
        """Note the first of a column's faulty cells. `cause` is given its row."""
        if is_faulty.any():
            row = int(is_faulty.argmax())
            self.note_cell(row, name, cause(row))

    def note_cell(self, row: int, name: str, cause: object) -> None:
        if self._may_be_a_note(row):
            cause = f"{cause}. {note_advice(self._block.lines[row])}"
        self.note(row, self._block.fault(row, name, cause), name)

    def note(self, row: int, error: ValueError, name: str | None = None) -> None:
        if name is not None:
            self.by_column.setdefault(name, error)
        if row < self.n_good and name not in self._spare:
            self.n_good = row
            self.first = error
            self.culprit = name

    def _may_be_a_note(self, row: int) -> bool:
        """Whether the row has only words, or else leaves most of the columns empty."""
        cells = [column.at(row).strip() for column in self._block.columns.values()]
        filled = list(filter(None, cells))
        is_sparse = len(filled) == 1 or 2 * len(filled) < len(cells)
        is_words = all(cell[0].isalpha() for cell in filled)
        return len(cells) > 1 and bool(filled) and (is_sparse or is_words)
