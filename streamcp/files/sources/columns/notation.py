"""How a table writes its numbers and its gaps."""

import math
from collections.abc import Iterable
from dataclasses import dataclass

from streamcp._fields import SavedAsArguments
from streamcp.files.sources.cells import StoredNumber, tidy
from streamcp.files.sources.numerals import Numeral, parse_numeral, without_footnote

MISSING = frozenset(
    {"", "-", "--", "–", "—", ".", "..", "...", ":", "?", "missing", "nan", "none", "null", "\\n"}
    | {"na", "n/a", "n.a.", "<na>", "#n/a"}
)


@dataclass
class Notation(SavedAsArguments):
    """How a table spells its numbers: what the user has said, and what the cells have shown.

    Attributes:
        decimal: the decimal mark, if the user named it.
        footnotes: whether to read past a mark that follows a number, as in `31.2 b`.
        missing: spellings and numbers that the user said are missing values.
        marks: the decimal marks of the numbers so far that can be read in only one way.
        likely_marks: those taken as decimal ones in `1.234` while no number has shown which is.
    """

    decimal: str | None = None
    footnotes: bool = False
    missing: frozenset[str | float] = frozenset([""])
    marks: frozenset[str] = frozenset()
    likely_marks: str = "."

    saved_arguments = ("decimal", "footnotes", "missing", "marks", "likely_marks")

    def add_missing(self, spellings: Iterable[str]) -> None:
        for spelling in map(tidy, spellings):
            numeral = parse_numeral(spelling)
            self.missing |= {numeral.value if numeral else spelling.casefold()}

    def look_ahead(self, columns: Iterable[set[str]], separator: str) -> None:
        """Take note of the distinct cells in the first rows of each column."""
        ahead = [[self.parse(cell)[1] for cell in cells] for cells in columns]
        self.marks = proven_marks(numeral for column in ahead for numeral in column)
        doubts = ({n.as_thousands is None for n in numerals if n} for numerals in ahead)
        if separator != "," and {True, False} in doubts:
            # In a column that also holds a number such as 960, `1.234` may well mean 1234.
            self.likely_marks = ""
        elif separator == ";":  # Semicolons are chosen to leave the comma to numbers.
            self.likely_marks = ".,"

    def parse(self, cell: str) -> tuple[str, Numeral | None]:
        """The cell's text, and the number that it spells."""
        if isinstance(cell, StoredNumber):
            return str(cell), Numeral(float(cell))
        text = tidy(cell)
        if self.footnotes:
            text = without_footnote(text) or text
        return text, parse_numeral(text)

    def number(self, text: str, numeral: Numeral, marks: frozenset[str]) -> float:
        if not math.isfinite(numeral.value):
            raise ValueError(f"{text!r:.60} is too large a number")
        if numeral.as_thousands is None:
            return numeral.value
        possible = self.decimal or marks or (numeral.mark in self.likely_marks and numeral.mark)
        if not possible or len(possible) > 1:
            raise ValueError(
                f"{text!r} may be {numeral.value:g} or {numeral.as_thousands:g}: "
                "name the decimal mark with --decimal"
            )
        return numeral.value if numeral.mark in possible else numeral.as_thousands


def proven_marks(numerals: Iterable[Numeral | None]) -> frozenset[str]:
    return frozenset(n.mark for n in numerals if n and n.mark and n.as_thousands is None)


def not_a_number(text: str) -> str:
    """The start of the message for a word where a number should be."""
    if without_footnote(text):
        return f"{text!r:.60} is not a number: read past such marks with --footnotes"
    return (
        f"{text!r:.60} is not a number: correct it, name it with --missing, "
        "leave out a line that is no data with --skip-lines"
    )
