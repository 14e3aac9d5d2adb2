"""From a record's text to a dict row and a label, remembering what each column holds."""

import math
import re
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field, replace
from itertools import chain
from typing import Literal, NamedTuple, Self

from streamcp._fields import Fields, SavedAsArguments, Written
from streamcp.data import Bounds
from streamcp.files.sources.numerals import Numeral, parse_numeral, parse_plain
from streamcp.files.sources.table import Record, Table, fold, tidy

Kind = Literal["empty", "number", "text", "date", "label", "dropped"]
OutOfBounds = Literal["error", "clip", "skip"]
Present = dict[str, tuple[str, Numeral | None]]

MISSING = frozenset(
    {"", "-", "--", "–", "—", ".", "?", "missing", "nan", "none", "null", "\\n"}
    | {"na", "n/a", "n.a.", "<na>", "#n/a"}
)
MAX_SPELLINGS = 1000
MANY_ROWS = 20  # Enough to tell ids and row numbers from chance.

_SAVED: dict[str, type] = {
    "target": str,
    "bounds": Bounds,
    "decimal": object,
    "stages": dict,
    "columns": dict,
    "missing": frozenset,
    "marks": frozenset,
    "likely_marks": str,
    "row_numbers": dict,
}
_TOTALS = ("total", "totals", "grand total")
_MONTH = (
    "(jan(uary)?|feb(ruary)?|mar(ch)?|apr(il)?|may|june?|july?|aug(ust)?"
    "|sep(t|tember)?|oct(ober)?|nov(ember)?|dec(ember)?)"
)
_DATE = re.compile(
    rf"\d{{1,4}}([-/.])\d\d?\1\d{{1,4}}|.{{0,30}}\d:\d\d|.{{0,12}}\b{_MONTH}\b.{{0,6}}\d\d",
    re.IGNORECASE,
)


@dataclass
class Column(SavedAsArguments):
    """What a column holds. Its first value decides, so a pipe and a file are read alike.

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
        stages: for a label that is text, its values in order; the label is the position.
    """

    def __init__(
        self,
        table: Table,
        bounds: Bounds,
        *,
        drop: Iterable[str] = (),
        text: Iterable[str] = (),
        missing: Iterable[str] = (),
        decimal: str | None = None,
        stages: Sequence[str] = (),
    ) -> None:
        self.target, self.bounds, self.decimal = table.target, bounds, decimal
        self.stages = {fold(stage): float(position) for position, stage in enumerate(stages)}
        self.columns = {name: Column() for name in table.names}
        self.columns |= {table.find(name): Column("text", declared_text=True) for name in text}
        self.columns |= {table.find(name): Column("dropped") for name in drop}
        self.columns[self.target] = Column("label")
        self.missing: frozenset[str | float] = frozenset([""])
        self.add_missing(missing)
        ahead = [
            [parse_numeral(tidy(cell)) for cell in {row.get(name, "") for row in table.sample}]
            for name, column in self.columns.items()
            if column.kind in ("empty", "label")
        ]
        self.marks = _proven_marks(chain.from_iterable(ahead))
        self.likely_marks = _likely_marks(table.separator, ahead)
        self.row_numbers: dict[str, float] = {}  # Columns that count the rows, at their last value.

    def add_missing(self, spellings: Iterable[str]) -> None:
        for spelling in map(tidy, spellings):
            numeral = parse_numeral(spelling)
            self.missing |= {numeral.value if numeral else spelling.casefold()}

    def carry_over(self, earlier: "Columns", table: Table, *, by_position: bool) -> None:
        """Go on from what was learned of an earlier table, whose names this one's columns take.

        An option that would read a column otherwise than before is refused.
        """
        known = {fold(name): name for name in earlier.columns}
        if by_position:
            known = dict(zip(table.names, earlier.columns, strict=False))
        table.names = [
            name if name in earlier.columns else known.get(fold(name), name) for name in table.names
        ]
        now = dict(zip(table.names, self.columns.values(), strict=True))
        for position, (name, column) in enumerate(now.items(), start=1):
            if name not in earlier.columns and column.kind != "dropped" and name != str(position):
                raise ValueError(f"the state has no column {name!r}: leave it out with --drop")
        for name, before in earlier.columns.items():
            now[name] = _carried_over(name, before, now.get(name))
        if self.stages != earlier.stages:
            before_stages = ", ".join(earlier.stages) or "none"
            raise ValueError(f"--stages contradicts the state, whose stages are: {before_stages}")
        if self.decimal and earlier.decimal and self.decimal != earlier.decimal:
            raise ValueError(f"--decimal contradicts the state, whose mark is {earlier.decimal!r}")
        table.target = self.target = earlier.target
        self.columns, self.row_numbers = now, earlier.row_numbers
        self.decimal = self.decimal or earlier.decimal
        self.missing |= earlier.missing
        self.marks |= earlier.marks

    def read(self, record: Record, out_of_bounds: OutOfBounds = "error") -> Reading:
        """The row and its label, or an error that names the line, the column and the cause."""
        row, present = self._sort(record)
        marks = self.marks | _proven_marks(
            numeral for name, (_, numeral) in present.items() if self.columns[name].kind != "text"
        )
        label, outside = None, False
        for name, (text, numeral) in present.items():
            column = self.columns[name]
            kind = _kind(text, numeral) if column.kind == "empty" else column.kind
            try:
                if kind == "number":
                    row[name] = self._number(text, numeral, marks)
                elif kind == "label":
                    label, outside = self._label(text, numeral, marks, out_of_bounds)
                elif self._is_category(name, kind, text, numeral):
                    row[name] = column.spellings.get(_category(text), text)
            except ValueError as error:
                raise ValueError(f"line {record.line}, column {name!r}: {error}") from None
        return Reading(row, label, outside, record.line, present, marks)

    def accept(self, reading: Reading) -> None:
        self.marks = reading.marks
        self.row_numbers = {
            name: n + 1 for name, n in self.row_numbers.items() if reading.row.get(name) == n + 1
        }
        for name, (text, numeral) in reading.present.items():
            column = self.columns[name]
            if column.kind == "empty":
                column.kind = _kind(text, numeral)
                column.first_line, column.first_text = reading.line, text[:60]
                if numeral and numeral.value in (0, 1):
                    self.row_numbers[name] = numeral.value
            if column.kind not in ("text", "date"):
                continue
            column.n_values += 1
            column.n_numbers += numeral is not None
            if column.kind == "text" and len(column.spellings) < MAX_SPELLINGS:
                column.spellings.setdefault(_category(text), text)

    def kinds(self) -> dict[str, str]:
        """How each column was read. Text that has never repeated is called an id."""
        kinds: dict[str, str] = {name: column.kind for name, column in self.columns.items()}
        for name, column in self.columns.items():
            if MANY_ROWS <= min(column.n_values, MAX_SPELLINGS) == len(column.spellings):
                kinds[name] = "id"
        return kinds

    def to_fields(self) -> Written:
        return {name: getattr(self, name) for name in _SAVED}

    @classmethod
    def from_fields(cls, fields: Fields) -> Self:
        columns = cls.__new__(cls)
        for name, kind in _SAVED.items():
            setattr(columns, name, fields.get(name, kind))
        return columns

    def _sort(self, record: Record) -> tuple[dict[str, float | str], Present]:
        """The plain numbers in columns of numbers, and the other cells that are not missing."""
        plain: dict[str, float | str] = {}
        present: Present = {}
        mark = self.decimal or "".join(self.marks)
        for name, cell in record.cells.items():
            column = self.columns[name]
            if column.kind == "number" and (value := parse_plain(cell, mark)) is not None:
                if value not in self.missing:
                    plain[name] = value
                continue
            if column.kind == "dropped":
                continue
            text = tidy(cell)
            if not text.isprintable() and self.row_numbers.get(name, 0) >= MANY_ROWS:
                plain[name] = self.row_numbers[name] + 1  # A damaged row number is no loss.
                continue
            numeral, word = parse_numeral(text), text.casefold()
            is_value = column.declared_text or (column.kind == "label" and word in self.stages)
            if (numeral.value if numeral else word) in self.missing:
                continue
            if numeral or is_value or word not in MISSING:
                present[name] = text, numeral
        return plain, present

    def _number(self, text: str, numeral: Numeral | None, marks: frozenset[str]) -> float:
        if numeral is None:
            raise ValueError(
                f"{text!r:.60} is not a number: correct it, name it with --missing, "
                "or read the column as categories with --text"
            )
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

    def _label(
        self, text: str, numeral: Numeral | None, marks: frozenset[str], out_of_bounds: OutOfBounds
    ) -> tuple[float | None, bool]:
        if self.stages:
            if fold(text) not in self.stages:
                raise ValueError(f"the label {text!r:.60} is not among the --stages")
            return self.stages[fold(text)], False
        if numeral is None:
            raise ValueError(
                f"the label {text!r:.60} is not a number: correct it, or name it with --missing"
            )
        label = self._number(text, numeral, marks)
        inside = self.bounds.clip(label)
        if label != inside and out_of_bounds == "error":
            raise ValueError(
                f"the label {text} is outside the bounds {self.bounds}: "
                "widen --bounds, or use --out-of-bounds clip or skip"
            )
        return None if label != inside and out_of_bounds == "skip" else inside, label != inside

    def _is_category(self, name: str, kind: Kind, text: str, numeral: Numeral | None) -> bool:
        column = self.columns[name]
        if column.declared_text:
            return True
        if numeral and column.n_numbers >= column.n_values - column.n_numbers:
            raise ValueError(
                f"most of its values are numbers, but line {column.first_line} has "
                f"{column.first_text!r}: correct that, name it with --missing, "
                "or read the column as categories with --text"
            )
        if text.casefold().rstrip(":") in _TOTALS and name == next(iter(self.columns)):
            raise ValueError(
                f"{text!r} looks like a row of totals: remove it, or name the column with --text"
            )
        return kind == "text"


def _carried_over(name: str, before: Column, now: Column | None) -> Column:
    """The column as it was, unless this table lacks it or an option says otherwise."""
    if now is None:
        if before.kind in ("dropped", "empty"):
            return before
        raise ValueError(f"the table lacks the column {name!r}, which the state was taught on")
    if now.kind == "empty" and before.kind != "label":
        return before
    if now.kind == before.kind:
        return replace(before, declared_text=before.declared_text or now.declared_text)
    if before.kind == "empty" and now.kind != "label":
        return now
    option = (
        "--target"
        if "label" in (now.kind, before.kind)
        else "--drop"
        if now.kind == "dropped"
        else "--text"
    )
    raise ValueError(f"{option} contradicts the state, in which {name!r} is read as: {before.kind}")


def _kind(text: str, numeral: Numeral | None) -> Kind:
    return "number" if numeral else "date" if _DATE.match(text) else "text"


def _category(text: str) -> str:
    """What two spellings of one category have in common."""
    return text.casefold().removesuffix(".")


def _likely_marks(separator: str, columns: list[list[Numeral | None]]) -> str:
    """The marks that are taken as decimal ones in `1.234` while no number has shown which is."""
    if separator == ",":
        return "."
    for numerals in columns:
        if {n.as_thousands is None for n in numerals if n} == {True, False}:
            return ""  # Beside 960, that may well be 1234.
    # Semicolons are chosen to leave the comma to numbers.
    return ".," if separator == ";" else "."


def _proven_marks(numerals: Iterable[Numeral | None]) -> frozenset[str]:
    """The decimal marks of those numbers that can be read in only one way."""
    return frozenset(n.mark for n in numerals if n and n.mark and n.as_thousands is None)
