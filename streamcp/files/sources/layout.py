"""What is known of a file before it is read: the user's options, and the names to look for."""

import re
import sys
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field
from itertools import islice

from streamcp.data.encoder import MAX_COLUMNS
from streamcp.files.sources.cells import fold
from streamcp.files.sources.lines import Passage
from streamcp.files.sources.time_format import TimeFormat

MAX_TITLE_LINES = 50
MAX_REMEMBERED_LINES = 20
MAX_SEARCHED_LINES = 1000  # For a header that is too far down, so as to say where it is.


@dataclass
class TableLayout:
    """How to find a table in a file.

    Attributes:
        target: the label's column, by name or by position.
        known: the columns of an earlier table. If there are any, this one may lack the label.
        skip_lines: the numbers of lines to leave out, such as `3`, `2-4` or `90-`.
        skipped: the text of the first lines that were left out. They are left out of a later
            table too, wherever they stand near its top.
    """

    target: str
    header: bool = True
    encoding: str | None = None
    separator: str | None = None
    sheet: str | None = None
    skip_lines: Sequence[str] = ()
    skipped: list[str] = field(default_factory=list)
    known: Sequence[str] = ()
    most_columns: int = MAX_COLUMNS + 1
    time_format: TimeFormat | None = None

    def __post_init__(self) -> None:
        self._ranges = [_line_range(text) for text in self.skip_lines]
        self._skipped_before = frozenset(self.skipped)

    def skips(self, number: int, text: str) -> bool:
        is_near_top = number <= MAX_TITLE_LINES
        text = text.strip()
        if not any(number in lines for lines in self._ranges):
            return is_near_top and text in self._skipped_before
        if is_near_top and text not in self.skipped and len(self.skipped) < MAX_REMEMBERED_LINES:
            self.skipped.append(text)
        return True

    def without_skipped(self, passage: Passage) -> Passage:
        """The passage, with its skipped lines made blank so that the others keep their numbers."""
        start, stop, _ = passage
        is_hit = any(lines.start < stop and start < lines.stop for lines in self._ranges)
        if not (is_hit or (self.skipped and start <= MAX_TITLE_LINES)):
            return passage
        numbered = enumerate(passage.lines(), start)
        lines = ("\n" if self.skips(number, line) else line for number, line in numbered)
        return passage._replace(text="".join(lines))

    def fit_as_header(self, cells: Iterable[str]) -> tuple[int, int] | None:
        """How many of the names a line has, and how wide it is; None if it has none."""
        names = [*map(fold, cells)]
        wanted = {fold(name) for name in (self.target, *self.known)}
        # A name that is a small number stands for a position. It is not looked for, since rows of
        # data are full of such numbers.
        found = {n for n in wanted.intersection(names) if not n.isdecimal() or int(n) > len(names)}
        return (len(found), filled_width(names)) if found and self.header else None

    def check_header_is_near(self, rows: Iterable[tuple[int, list[str]]]) -> None:
        """For rows whose first ones have no header: refuse them if it comes further down."""
        above = 0
        for n, (line, cells) in enumerate(islice(rows, MAX_SEARCHED_LINES)):
            # In the table itself, a value that happens to be a name has a like row above it.
            if n >= MAX_TITLE_LINES and filled_width(cells) != above and self.fit_as_header(cells):
                raise ValueError(
                    f"the header is on line {line}, past the limit of {MAX_TITLE_LINES} filled "
                    f"lines: leave out those above it with --skip-lines 1-{line - 1}"
                )
            above = -1 if "".join(cells[:1]).startswith("#") else filled_width(cells)


def filled_width(cells: Sequence[str]) -> int:
    """The position of the last cell that holds something."""
    return max((position for position, cell in enumerate(cells, start=1) if cell), default=0)


def _line_range(text: str) -> range:
    match = re.fullmatch(r"([1-9]\d*)( *- *([1-9]\d*)?)?", text.strip())
    if match:
        last = int(match[3] or sys.maxsize) if match[2] else int(match[1])
        if lines := range(int(match[1]), last + 1):
            return lines
    raise ValueError(f"--skip-lines takes line numbers from 1, as in 3,4, 2-5 or 90-, not {text!r}")
