"""One column of a block, parsed: what each cell spells, and which numbers those are."""

import math
from collections.abc import Callable, Container, Iterable
from typing import Any

import numpy as np

from streamcp._numerics.arrays import Floats
from streamcp.files.sources.block import TextColumn
from streamcp.files.sources.columns.column import MANY_ROWS
from streamcp.files.sources.columns.notation import Notation
from streamcp.files.sources.faults import Faults
from streamcp.files.sources.numerals import Numeral

# For each decimal mark, the first row of a block from which it is known to be in use.
MarkRows = dict[str, float]


class ParsedColumn:
    """Plain numbers are cast whole. Every other cell is a word, and each word is parsed once.

    Args:
        mark: the decimal mark that a plain number may have. With None, every cell is a word.
        values: the spellings that are values, even if they are usual ones for a missing value.
            With None, all are.

    Attributes:
        words: the text of each, and the number that it spells, in the order in which they come.
        codes: each row's word, or -1.
        numbers: each row's number, with a lone mark read as a decimal one, or NaN.
    """

    def __init__(
        self,
        name: str,
        cells: TextColumn,
        notation: Notation,
        mark: str | None,
        values: Container[str] | None = (),
    ) -> None:
        self.name = name
        self._cells = cells
        self._notation = notation
        self.numbers = np.full(len(cells.codes), np.nan)
        if mark is not None:
            self.numbers = cells.vocabulary.plain_numbers(mark)[cells.codes]
        is_word = np.isnan(self.numbers)
        texts, _, codes = cells[is_word].distinct()
        self.words = list(map(notation.parse, texts))
        self.codes = np.full(len(is_word), -1)
        self.codes[is_word] = codes
        self.numbers[is_word] = np.array([n.value if n else math.nan for _, n in self.words])[codes]
        is_missing = self.where(
            lambda text, n: notation.is_missing(
                text, n, values is None or text.casefold() in values
            )
        )
        for missing in notation.missing:
            if isinstance(missing, float):
                is_missing |= self.numbers == missing
        self.is_present = ~is_missing
        self.numbers[is_missing] = np.nan

    def each(self, rule: Callable[[str, Numeral | None], Any], plain: Any) -> np.ndarray:
        """What the rule makes of each row's word, and `plain` for a row that has none."""
        return np.array([*(rule(*word) for word in self.words), plain])[self.codes]

    def where(self, test: Callable[[str, Numeral | None], object]) -> np.ndarray:
        return self.each(lambda text, numeral: bool(test(text, numeral)), False)

    def word(self, row: int) -> tuple[str, Numeral | None]:
        return self._notation.parse(self._cells.at(row))

    def text(self, row: int) -> str:
        return self.word(row)[0]

    @property
    def is_number(self) -> np.ndarray:
        return ~np.isnan(self.numbers)

    @property
    def is_in_doubt(self) -> np.ndarray:
        """Whether each row has a number such as `1,234`, whose mark may group thousands."""
        return self.where(lambda _, n: n and n.as_thousands is not None) & self.is_present

    def count_rows(self, start: int, first: float) -> Floats:
        """Each row's number for as long as the column counts the rows from `start`, and then NaN.

        A damaged cell in a long count is restored, since it is one more than the last.
        """
        counts = first - start + np.arange(len(self.codes))
        is_damaged = self.where(lambda text, _: not text.isprintable()) & (counts > MANY_ROWS)
        is_counting = (self.numbers == counts) | is_damaged
        is_counting[:start] = True
        is_counting = np.logical_and.accumulate(is_counting)
        is_counting[:start] = False
        self.numbers[is_counting] = counts[is_counting]
        return np.where(is_counting, counts, np.nan)

    def resolved(self, marks: MarkRows, faults: Faults, no_number: Callable[[str], str]) -> Floats:
        """The numbers, with each doubtful mark read by what was known at its row."""
        numbers = self.numbers
        is_word = self.is_present & ~self.is_number
        faults.check(self.name, is_word, lambda row: no_number(self.text(row)))
        faults.check(
            self.name,
            np.isinf(numbers),
            lambda row: f"{self.text(row)!r:.60} is too large a number",
        )
        numbers = np.where(np.isinf(numbers), np.nan, numbers)
        is_in_doubt = self.is_in_doubt
        if not is_in_doubt.any():
            return numbers
        has_point = self.where(lambda _, n: n and n.mark == ".")
        by_point, by_comma = (self._is_decimal(mark, marks) for mark in ".,")
        is_unknown = ~(by_point | by_comma)
        by_point |= is_unknown & has_point & ("." in self._notation.likely_marks)
        by_comma |= is_unknown & ~has_point & ("," in self._notation.likely_marks)
        thousands = self.each(lambda _, n: (n and n.as_thousands) or math.nan, math.nan)
        is_open = is_in_doubt & (by_point == by_comma)
        faults.check(
            self.name,
            is_open,
            lambda row: (
                f"{self.text(row)!r} may be {self.numbers[row]:g} or {thousands[row]:g}: "
                "name the decimal mark with --decimal"
            ),
        )
        numbers = np.where(is_in_doubt & (by_point != has_point), thousands, numbers)
        return np.where(is_open, np.nan, numbers)

    def _is_decimal(self, mark: str, marks: MarkRows) -> np.ndarray:
        if self._notation.decimal:
            return np.full(len(self.codes), mark == self._notation.decimal)
        return np.arange(len(self.codes)) >= marks.get(mark, math.inf)


def marks_shown(columns: Iterable[ParsedColumn]) -> MarkRows:
    """The decimal marks of the numbers that can be read in only one way."""
    rows: MarkRows = {}
    for column in columns:
        for mark in {numeral.proven_mark for _, numeral in column.words if numeral} - {""}:
            proofs = column.each(lambda _, n: n.proven_mark if n else "", "") == mark
            for row in np.flatnonzero(proofs & column.is_present)[:1].tolist():
                rows[mark] = min(row, rows.get(mark, row))
    return rows
