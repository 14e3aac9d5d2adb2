"""Rows of delimited text that have more or fewer cells than the header."""

from collections.abc import Iterable, Iterator

from streamcp._text import warn_caller
from streamcp.files.sources.cells import looks_like_date

Row = tuple[int, list[str]]

MAX_SHORT_ROWS = 5


class RowWidths:
    """Short rows that end the table have missing cells. Elsewhere they show a fault.

    If every row is one cell short of the header, the last column is empty.

    Args:
        n_named: how many columns there are, without those that stray separators add at the end.
        sample: the widths of the first rows of a stored file.
    """

    def __init__(self, names: list[str], n_named: int, separator: str, sample: set[int]) -> None:
        self._names = names
        self._n_named = n_named
        self._separator = separator
        self._may_all_be_short = sample <= {n_named - 1}
        self._held: list[Row] = []
        self._first_of_all_short: Row | None = None

    def fitted(self, rows: Iterable[Row]) -> Iterator[Row]:
        """The rows, but for short ones, which wait until it is known whether the table ends."""
        for line, cells in rows:
            if len(cells) >= self._n_named:
                self.note_full_row()
                if "".join(cells[len(self._names) :]).strip():
                    raise self._misfit(line, cells)
                yield line, cells
            elif self._first_of_all_short and len(cells) == self._n_named - 1:
                yield line, cells
            elif len(cells) == 1 and looks_like_date(cells[0]) and not self._held:
                yield line, cells  # Loggers mark a gap with a time on its own.
            else:
                yield from self._hold((line, cells))

    def note_full_row(self) -> None:
        self._may_all_be_short = False
        if short := self._first_of_all_short or next(iter(self._held), None):
            raise self._misfit(*short)

    def last_rows(self, target: str) -> Iterator[Row]:
        for line, cells in self._held:
            if self._names[len(cells) - 1] == target:  # The label itself may be cut.
                raise self._misfit(line, cells)
            warn_caller(
                f"line {line} ends early, so its last cells count as missing. {note_advice(line)}"
            )
            yield line, cells

    def _hold(self, row: Row) -> list[Row]:
        """Keep a short row back. Returns those that turn out to be as they should."""
        self._held.append(row)
        self._may_all_be_short &= len(row[1]) == self._n_named - 1
        if len(self._held) > MAX_SHORT_ROWS:
            raise self._misfit(*self._held[0])
        if len(self._held) < 2 or not self._may_all_be_short:
            return []
        last = self._names[self._n_named - 1]
        warn_caller(f"the rows are one cell short, so {last!r} counts as empty")
        rows = self._held
        self._held = []
        self._first_of_all_short = rows[0]
        return rows

    def _misfit(self, line: int, cells: list[str]) -> ValueError:
        count = "1 cell" if len(cells) == 1 else f"{len(cells)} cells"
        message = (
            f"line {line} has {count}, but the table has {len(self._names)} columns separated by "
            f"{self._separator!r}"
        )
        if self._separator == "\t":
            message += ": if its tabs only align the columns, use --separator tabs"
        return ValueError(f"{message}. {note_advice(line)}")


def note_advice(line: int) -> str:
    return (
        f"If it is a note, leave it out with --skip-lines {line}, or all lines from there on with "
        f"--skip-lines {line}-"
    )
