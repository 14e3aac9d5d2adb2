"""From a record's text to a dict row and a label, remembering what each column holds."""

from collections.abc import Container, Iterable, Sequence
from typing import Literal, NamedTuple, Self

from streamcp._fields import Fields, Written
from streamcp._text import warn_caller
from streamcp.data.bounds import LabelRange
from streamcp.files.sources.cells import StoredNumber, fold
from streamcp.files.sources.columns.column import MANY_ROWS, UNREAD, Column, Kind
from streamcp.files.sources.columns.notation import MISSING, Notation, not_a_number, proven_marks
from streamcp.files.sources.columns.preamble import check_preamble, full_marks_in, no_data
from streamcp.files.sources.numerals import Numeral, parse_plain, without_footnote
from streamcp.files.sources.table import Record, Table

OutOfBounds = Literal["error", "clip", "skip"]
Present = dict[str, tuple[str, Numeral | None]]

MAX_LABEL = 1e140  # Sums of the squares of greater ones could overflow.

_SAVED: dict[str, type] = {
    "target": str,
    "bounds": LabelRange,
    "stages": dict,
    "columns": dict,
    "notation": Notation,
    "row_numbers": dict,
}
_TOTALS = ("total", "totals", "grand total")


class Reading(NamedTuple):
    """A record as a model takes it. The label is None where it is missing or skipped.

    `present` and `marks` are for `accept`: the cells that took thought, and the decimal marks seen.
    """

    row: dict[str, float | str]
    label: float | None
    out_of_bounds: bool
    line: int
    present: Present
    marks: frozenset[str]


class Columns:
    """Reads records. `read` changes nothing, and `accept` takes note of a row that was used.

    Args:
        table: gives the names, and a sample from which to tell the decimal mark.
        bounds: the label's range.
        drop: columns to leave out.
        text: columns to read as categories, whatever they hold.
        missing: spellings of a missing value beyond the usual ones.
        decimal: the decimal mark, for tables that do not show which it is.
        footnotes: whether to read past a mark that follows a number.
        stages: for a label that is text, its values in order; the label is the position.
    """

    def __init__(
        self,
        table: Table,
        bounds: LabelRange,
        *,
        drop: Iterable[str] = (),
        text: Iterable[str] = (),
        missing: Iterable[str] = (),
        decimal: str | None = None,
        footnotes: bool = False,
        stages: Sequence[str] = (),
    ) -> None:
        self.target, self.bounds = table.target, bounds
        self.stages = {fold(stage): float(position) for position, stage in enumerate(stages)}
        self.columns = {name: Column() for name in table.names}
        self.columns |= {table.expect(name): Column("text", declared_text=True) for name in text}
        self.columns |= {table.expect(name): Column("dropped") for name in drop}
        self.columns[self.target] = Column("label")
        # For each column that seems to count the rows, this holds its latest value.
        self.row_numbers: dict[str, float] = {}
        self.notation = Notation(decimal, footnotes)
        self.notation.add_missing(missing)
        ahead = ({r.cells.get(name, "") for r in table.sample} for name in self._undeclared())
        self.notation.look_ahead(ahead, table.separator)
        self._sample = table.sample
        # A column that first appears in a later row gets this kind. With None, it is refused.
        self.newcomers: Kind | None = "empty"

    def read(self, record: Record, out_of_bounds: OutOfBounds = "error") -> Reading:
        """The row and its label, or an error that names the line, the column and the cause."""
        # This check waits for the first row, when the columns' roles and a state's options are
        # known.
        if self._sample:
            check_preamble(self._sample, self._undeclared(), self.notation)
        row, present = self._sort(record)
        marks = self.notation.marks | proven_marks(
            numeral for name, (_, numeral) in present.items() if self.columns[name].kind != "text"
        )
        label, outside, first = None, False, next(iter(record.cells))
        if first in present and (evidence := full_marks_in(record)):
            raise no_data([record.line], evidence)
        for name, (text, numeral) in present.items():
            column = self.columns[name]
            kind = column.kind_with(text, numeral)
            try:
                if kind == "label":
                    label, outside = self._label(text, numeral, marks, out_of_bounds)
                elif kind == "number":
                    row[name] = self._number(text, numeral, marks)
                else:
                    _check_word(column, text, numeral, name == first)
                    if kind == "text":
                        row[name] = column.spelling(text)
            except ValueError as error:
                raise record.fault(name, error) from None
        return Reading(row, label, outside, record.line, present, marks)

    def accept(self, reading: Reading) -> None:
        self.notation.marks, self._sample = reading.marks, []
        self.row_numbers = {
            name: n + 1 for name, n in self.row_numbers.items() if reading.row.get(name) == n + 1
        }
        for name, (text, numeral) in reading.present.items():
            column = self.columns[name]
            if column.kind == "empty" and numeral and numeral.value in (0, 1):
                self.row_numbers[name] = numeral.value
            if column.kind == "empty" and not numeral and without_footnote(text):
                warn_caller(
                    f"{name!r} has {text!r}, so it counts as text: for numbers, use --footnotes"
                )
            column.note(text, numeral, reading.line)

    def keep_only(self, names: Container[str | None]) -> None:
        self.columns |= {name: Column("dropped") for name in self.columns if name not in names}
        self.newcomers = "dropped"

    def kinds(self) -> dict[str, str]:
        """How each column was read. Text that has never repeated is called an id."""
        return {name: "id" if c.never_repeats else c.kind for name, c in self.columns.items()}

    def to_fields(self) -> Written:
        return {name: getattr(self, name) for name in _SAVED}

    @classmethod
    def from_fields(cls, fields: Fields) -> Self:
        columns = cls.__new__(cls)
        for name, kind in _SAVED.items():
            setattr(columns, name, fields.get(name, kind))
        columns._sample, columns.newcomers = [], None
        return columns

    def _newcomer(self, name: str, line: int) -> Column:
        """The column for a key that the first lines of a JSON Lines file did not have."""
        if self.newcomers is None:
            raise ValueError(
                f"line {line}: the state has no column {name!r}: leave it out with --drop"
            )
        return self.columns.setdefault(name, Column(self.newcomers))

    def _undeclared(self) -> list[str]:
        """The columns that may hold numbers."""
        kinds = ("empty", "number") if self.stages else ("empty", "number", "label")
        return [name for name, column in self.columns.items() if column.kind in kinds]

    def _sort(self, record: Record) -> tuple[dict[str, float | str], Present]:
        """The plain numbers in columns of numbers, and the other cells that are not missing."""
        plain: dict[str, float | str] = {}
        present: Present = {}
        notation = self.notation
        mark = notation.decimal or "".join(notation.marks)
        for name, cell in record.cells.items():
            column = self.columns.get(name) or self._newcomer(name, record.line)
            if column.kind == "number":
                value = parse_plain(cell, "." if isinstance(cell, StoredNumber) else mark)
                if value is not None:
                    if value not in notation.missing:
                        plain[name] = value
                    continue
            elif column.kind in UNREAD:
                continue
            text, numeral = notation.parse(cell)
            if not text.isprintable() and self.row_numbers.get(name, 0) >= MANY_ROWS:
                # A damaged row number can be restored, since it is one more than the last.
                plain[name] = self.row_numbers[name] + 1
                continue
            word = text.casefold()
            is_value = column.declared_text or (column.kind == "label" and word in self.stages)
            if (numeral.value if numeral else word) in notation.missing:
                continue
            if numeral or is_value or word not in MISSING:
                present[name] = text, numeral
        return plain, present

    def _number(self, text: str, numeral: Numeral | None, marks: frozenset[str]) -> float:
        if numeral is None:
            raise ValueError(f"{not_a_number(text)}, or read the column as categories with --text")
        return self.notation.number(text, numeral, marks)

    def _label(
        self, text: str, numeral: Numeral | None, marks: frozenset[str], out_of_bounds: OutOfBounds
    ) -> tuple[float | None, bool]:
        if self.stages:
            if fold(text) not in self.stages:
                raise ValueError(f"the label {text!r:.60} is not among the --stages")
            return self.stages[fold(text)], False
        if numeral is None:
            raise ValueError(f"the label {not_a_number(text)}")
        label = self.notation.number(text, numeral, marks)
        inside = self.bounds.clip(label)
        if abs(inside) > MAX_LABEL:
            if out_of_bounds == "skip":
                return None, True
            raise ValueError(
                f"the label {text:.60} is over the limit of {MAX_LABEL:g} in size: correct it, "
                "or name it with --missing"
            )
        if label != inside and out_of_bounds == "error":
            raise ValueError(
                f"the label {text} is outside the bounds {self.bounds}: "
                "widen --bounds (a state keeps its own), or use --out-of-bounds clip or skip"
            )
        return None if label != inside and out_of_bounds == "skip" else inside, label != inside


def _check_word(column: Column, text: str, numeral: Numeral | None, is_first: bool) -> None:
    if numeral:
        column.check_number_among_text()
    if is_first and not column.declared_text and text.casefold().rstrip(":") in _TOTALS:
        raise ValueError(
            f"{text!r} looks like a row of totals: remove it, or name the column with --text"
        )
