"""What one column holds."""

from dataclasses import dataclass, field
from typing import Literal

from streamcp._fields import SavedAsArguments
from streamcp.files.sources.cells import looks_like_date
from streamcp.files.sources.numerals import Numeral, without_footnote

Kind = Literal["empty", "number", "text", "date", "label", "dropped", "time", "series", "key"]

# Columns of these kinds are not features. The module `naming` reads the last three.
UNREAD = "dropped", "time", "series", "key"
MAX_SPELLINGS = 1000
# This many rows are enough to tell a column of ids or of row numbers from a coincidence.
MANY_ROWS = 20


@dataclass
class Column(SavedAsArguments):
    """What is known of one column.

    Its first value decides its kind, so that a pipe and a file are read alike.

    The counts and the spellings are kept for columns of text and dates.
    """

    kind: Kind = "empty"
    declared_text: bool = False
    first_line: int = 0
    first_text: str = ""
    n_values: int = 0
    n_numbers: int = 0
    spellings: dict[str, str] = field(default_factory=dict)

    saved_arguments = (
        *("kind", "declared_text", "first_line", "first_text"),
        *("n_values", "n_numbers", "spellings"),
    )

    @property
    def never_repeats(self) -> bool:
        return MANY_ROWS <= min(self.n_values, MAX_SPELLINGS) == len(self.spellings)

    def kind_with(self, text: str, numeral: Numeral | None) -> Kind:
        if self.kind != "empty":
            return self.kind
        return "number" if numeral else "date" if looks_like_date(text) else "text"

    def spelling(self, text: str) -> str:
        """The category, as it was first spelled."""
        return self.spellings.get(_category(text), text)

    def note_spelling(self, text: str) -> None:
        if len(self.spellings) < MAX_SPELLINGS:
            self.spellings.setdefault(_category(text), text)

    def note(self, text: str, numeral: Numeral | None, line: int) -> None:
        if self.kind == "empty":
            self.kind = self.kind_with(text, numeral)
            self.first_line, self.first_text = line, text[:60]
        if self.kind in ("text", "date"):
            self.n_values += 1
            self.n_numbers += numeral is not None
        if self.kind == "text":
            self.note_spelling(text)

    def check_number_among_text(self) -> None:
        """Refuse a number once it seems that the column is one of numbers after all."""
        if self.declared_text:
            return
        if without_footnote(self.first_text):
            raise ValueError(
                f"it holds numbers, but line {self.first_line} has {self.first_text!r}: read past "
                "such marks with --footnotes, or read the column as categories with --text"
            )
        if self.n_numbers >= self.n_values - self.n_numbers:
            raise ValueError(
                f"most of its values are numbers, but line {self.first_line} has "
                f"{self.first_text!r}: correct that, name it with --missing, leave out a line "
                "that is no data with --skip-lines, or read the column as categories with --text"
            )


def _category(text: str) -> str:
    """The text in a form that is the same for all spellings of one category."""
    return text.casefold().removesuffix(".")
