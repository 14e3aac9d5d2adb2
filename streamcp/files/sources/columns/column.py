"""What one column holds."""

from dataclasses import dataclass, field, replace
from typing import Literal

import numpy as np

from streamcp._fields import SavedAsArguments
from streamcp.files.sources.cells import looks_like_date
from streamcp.files.sources.numerals import Numeral, without_footnote

Kind = Literal["empty", "number", "text", "date", "label", "dropped", "time", "series", "key"]

# Columns of these kinds are not features. A `TableReader` reads the last three.
UNREAD = "dropped", "time", "series", "key"
# A column of one of these kinds is a feature, or may become one.
FEATURES = "empty", "number", "text"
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

    def starting_with(self, text: str, numeral: Numeral | None, line: int) -> "Column":
        """An empty column, as it is once it has had this value."""
        kind: Kind = "number" if numeral else "date" if looks_like_date(text) else "text"
        return replace(self, kind=kind, first_line=line, first_text=text[:60], spellings={})

    def spelling(self, text: str) -> str:
        """The category as it was first spelled. A new one is remembered."""
        if len(self.spellings) < MAX_SPELLINGS:
            return self.spellings.setdefault(_category(text), text)
        return self.spellings.get(_category(text), text)

    def show_numbers(self, is_present: np.ndarray, is_number: np.ndarray) -> np.ndarray:
        """For a column of text, which rows have a number that shows it to be one of numbers."""
        if without_footnote(self.first_text):
            return is_number
        n_numbers = self.n_numbers + np.cumsum(is_number) - is_number
        n_values = self.n_values + np.cumsum(is_present) - is_present
        return is_number & (n_numbers >= n_values - n_numbers)

    def why_not_text(self) -> str:
        first = f"line {self.first_line} has {self.first_text!r}"
        if without_footnote(self.first_text):
            return (
                f"it holds numbers, but {first}: read past such marks with --footnotes, or read "
                "the column as categories with --text"
            )
        return (
            f"most of its values are numbers, but {first}: correct that, name it with --missing, "
            "leave out a line that is no data with --skip-lines, or read the column as categories "
            "with --text"
        )


def _category(text: str) -> str:
    """The text in a form that is the same for all spellings of one category."""
    return text.casefold().removesuffix(".")
