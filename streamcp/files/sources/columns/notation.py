"""How a table writes its numbers and its gaps."""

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

    @property
    def sure_mark(self) -> str:
        """The decimal mark, or "" while it is in doubt."""
        return self.decimal or ("".join(self.marks) if len(self.marks) == 1 else "")

    def look_ahead(self, columns: Iterable[list[str]], separator: str) -> None:
        """Take note of the distinct cells in the first rows of each column that is read."""
        ahead = [[n for cell in cells if (n := self.parse(cell)[1])] for cells in columns]
        doubts = ({n.as_thousands is None for n in numerals} for numerals in ahead)
        likely_marks = "."
        if separator != "," and {True, False} in doubts:
            # In a column that also holds a number such as 960, `1.234` may well mean 1234.
            likely_marks = ""
        elif separator == ";":  # Semicolons are chosen to leave the comma to numbers.
            likely_marks = ".,"
        # If an earlier table differs in this, another program wrote it, and its marks say nothing.
        if ("," in likely_marks) != ("," in self.likely_marks):
            self.marks = frozenset()
        self.likely_marks = likely_marks
        self.marks |= {n.proven_mark for numerals in ahead for n in numerals} - {""}

    def parse(self, cell: str) -> tuple[str, Numeral | None]:
        """The cell's text, and the number that it spells."""
        if isinstance(cell, StoredNumber):
            return str(cell), Numeral(float(cell))
        text = tidy(cell)
        if self.footnotes:
            text = without_footnote(text) or text
        return text, parse_numeral(text)

    def is_missing(self, text: str, numeral: Numeral | None, may_be_word: bool = False) -> bool:
        """With `may_be_word`, a usual spelling such as `NA` is a value."""
        if numeral:
            return numeral.value in self.missing
        word = text.casefold()
        return word in self.missing or (word in MISSING and not may_be_word)


def not_a_number(text: str) -> str:
    """The start of the message for a word where a number should be."""
    if without_footnote(text):
        return f"{text!r:.60} is not a number: read past such marks with --footnotes"
    return (
        f"{text!r:.60} is not a number: correct it, name it with --missing, "
        "leave out a line that is no data with --skip-lines"
    )
