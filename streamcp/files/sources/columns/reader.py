"""From a block's text to its features and labels, remembering what each column holds."""

import math
from collections.abc import Collection, Iterable, Iterator, Sequence
from dataclasses import dataclass, field
from typing import NamedTuple, Self

import numpy as np

from streamcp._fields import Fields, Written
from streamcp._numerics.arrays import Floats
from streamcp._text import warn_caller
from streamcp.data.bounds import LabelRange
from streamcp.data.features import objects
from streamcp.files.sources.block import TextBlock
from streamcp.files.sources.cells import fold
from streamcp.files.sources.columns.column import UNREAD, Column, Kind
from streamcp.files.sources.columns.labels import OutOfBounds, bounded_labels, staged_labels
from streamcp.files.sources.columns.notation import Notation, not_a_number
from streamcp.files.sources.columns.parsing import MarkRows, ParsedColumn, marks_shown
from streamcp.files.sources.columns.preamble import (
    check_first_column,
    check_notes_among_dates,
    check_preamble,
)
from streamcp.files.sources.faults import Faults
from streamcp.files.sources.numerals import without_footnote
from streamcp.files.sources.text_table import TextTable

_SAVED: dict[str, type] = {
    "target": str,
    "bounds": LabelRange,
    "stages": dict,
    "columns": dict,
    "notation": Notation,
    "row_numbers": dict,
}


@dataclass
class Draft:
    """A block that has been checked. Nothing has been learned from it yet.

    Attributes:
        started: what each empty column becomes with its first value.
        counts: for each column that may count the rows, the count at each row.
    """

    block: TextBlock
    faults: Faults
    labels: Floats
    is_outside: np.ndarray
    parsed: dict[str, ParsedColumn]
    marks: MarkRows = field(default_factory=dict)
    started: dict[str, Column] = field(default_factory=dict)
    counts: dict[str, Floats] = field(default_factory=dict)
    numbers: dict[str, Floats] = field(default_factory=dict)


class Values(NamedTuple):
    """The good rows of a block.

    Attributes:
        features: floats with NaN for a gap, or texts with None.
        labels: with NaN for one that is missing or skipped.
    """

    block: TextBlock
    features: dict[str, np.ndarray]
    labels: Floats
    is_outside: np.ndarray

    def rows(self) -> Iterator[tuple[dict[str, float | str], float | None]]:
        """Each as a dict of the features that it has, and its label."""
        columns = [column.tolist() for column in self.features.values()]
        for label, *values in zip(self.labels.tolist(), *columns, strict=True):
            pairs = zip(self.features, values, strict=True)
            row = {name: value for name, value in pairs if value is not None and value == value}
            yield row, None if math.isnan(label) else label


class Columns:
    """Reads blocks. `check` finds their faults, and `accept` takes the rows before the first.

    The result does not depend on where the blocks end, so a pipe and a file are read alike.

    Args:
        table: gives the names, and a sample from which to tell the decimal mark.
        bounds: the label's range.
        drop: columns to leave out.
        text: columns to read as categories, whatever they hold.
        missing: spellings of a missing value beyond the usual ones.
        decimal: the decimal mark, for tables that do not show which it is.
        footnotes: whether to read past a mark that follows a number.
        stages: for a label that is text, its values in order; the label is the position.

    Attributes:
        row_numbers: for each column that seems to count the rows, its latest value.
        newcomers: the kind of a column that first appears in a later row. With None, it is refused.
    """

    def __init__(
        self,
        table: TextTable,
        bounds: LabelRange,
        *,
        drop: Iterable[str] = (),
        text: Iterable[str] = (),
        missing: Iterable[str] = (),
        decimal: str | None = None,
        footnotes: bool = False,
        stages: Sequence[str] = (),
    ) -> None:
        self.target = table.target
        self.bounds = bounds
        self.stages = {fold(stage): float(position) for position, stage in enumerate(stages)}
        self.columns = {name: Column() for name in table.names}
        self.columns |= {table.expect(name): Column("text", declared_text=True) for name in text}
        self.columns |= {name: Column("dropped") for name in table.all_called(drop)}
        self.columns[self.target] = Column("label")
        self.row_numbers: dict[str, float] = {}
        self.notation = Notation(decimal, footnotes)
        self.notation.add_missing(missing)
        self.newcomers: Kind | None = "empty"

    def keep_only(self, names: Collection[str | None], table: TextTable) -> None:
        """Drop the others. The twin of a column that is kept stays, so that it is refused."""
        for name in self.columns:
            if name not in names and table.twins.get(name, name) not in names:
                self.columns[name] = Column("dropped")
        self.columns |= {name: Column() for name in names if name and name not in self.columns}
        self.newcomers = "dropped"

    def of_kind(self, *kinds: str) -> list[str]:
        return [name for name, column in self.columns.items() if column.kind in kinds]

    def kinds(self) -> dict[str, str]:
        """How each column was read. Text that has never repeated is called an id."""
        return {name: "id" if c.never_repeats else c.kind for name, c in self.columns.items()}

    def look_ahead(self, table: TextTable, faults: Faults) -> None:
        """Check the header and the sample, once each column has its role."""
        for twin, first in table.twins.items():
            if "dropped" not in (self.columns[twin].kind, self.columns[first].kind):
                faults.note(0, table.twin_fault(twin), first)
        sample = table.sample
        numeric = [name for name in self.columns if self._may_hold_numbers(name)]
        ahead = (sample.column(name).distinct()[0] for name in numeric)
        self.notation.look_ahead(ahead, table.separator)
        if not self.notation.marks:
            self.notation.marks = frozenset(self._marks_aside(sample, self._parse(sample, "")))
        if len(sample):
            check_preamble(sample, numeric, self.notation, faults)

    def check(self, block: TextBlock, rule: OutOfBounds, faults: Faults) -> Draft:
        """Read the block, and note each fault with its line, its column and its cause."""
        self._check_cells(block, faults)
        draft = self._draft(block, faults, self.notation.sure_mark)
        if len(draft.marks) > len(self.notation.marks) == 1 and not self.notation.decimal:
            draft = self._draft(block, faults, "")  # From some row on, `1.234` is in doubt again.
        for name, cells in draft.parsed.items():
            column = draft.started.get(name, self.columns[name])
            is_words = column.kind in ("text", "date") and not column.declared_text
            if name == next(iter(block.columns)):
                check_first_column(cells, block, is_words, faults)
            if column.kind == "date":
                check_notes_among_dates(cells, block, faults)
            if column.kind == "label" and self.stages:
                draft.labels = staged_labels(cells, self.stages, faults)
            elif column.kind == "label":
                found = bounded_labels(cells, draft.marks, self.bounds, rule, faults)
                draft.labels, draft.is_outside = found
            elif column.kind == "number":
                draft.numbers[name] = cells.resolved(draft.marks, faults, _word_among_numbers)
            elif (
                is_words and (shows := column.show_numbers(cells.is_present, cells.is_number)).any()
            ):
                faults.note_cell(int(shows.argmax()), name, column.why_not_text())
        return draft

    def accept(self, draft: Draft) -> Values:
        """Learn from the rows before the first fault, and return them."""
        n_good = draft.faults.n_good
        features: dict[str, np.ndarray] = {}
        self.notation.marks |= {mark for mark, row in draft.marks.items() if row < n_good}
        if n_good:
            counts = {name: counts.item(n_good - 1) for name, counts in draft.counts.items()}
            self.row_numbers = {name: n for name, n in counts.items() if not math.isnan(n)}
        for name, cells in draft.parsed.items():
            is_present = cells.is_present[:n_good]
            if name in draft.started and is_present.any():
                self.columns[name] = draft.started[name]
                _warn_of_footnote(name, self.columns[name])
            column = self.columns[name]
            if column.kind in ("text", "date"):
                column.n_values += int(is_present.sum())
                column.n_numbers += int(cells.is_number[:n_good].sum())
            if column.kind == "text":
                features[name] = _categories(column, cells, n_good)
            elif column.kind == "number":
                features[name] = draft.numbers[name][:n_good]
        good = slice(n_good)
        return Values(draft.block[good], features, draft.labels[good], draft.is_outside[good])

    def to_fields(self) -> Written:
        return {name: getattr(self, name) for name in _SAVED}

    @classmethod
    def from_fields(cls, fields: Fields) -> Self:
        columns = cls.__new__(cls)
        for name, kind in _SAVED.items():
            setattr(columns, name, fields.get(name, kind))
        columns.newcomers = None
        return columns

    def _may_hold_numbers(self, name: str) -> bool:
        kind = self.columns[name].kind
        return kind in ("empty", "number") or (kind == "label" and not self.stages)

    def _check_cells(self, block: TextBlock, faults: Faults) -> None:
        """Refuse a key of JSON lines that a state does not know, and cells such as lists."""
        for name, cells in block.columns.items():
            if name not in self.columns and self.newcomers:
                self.columns[name] = Column(self.newcomers)
            if name not in self.columns:
                for row in np.flatnonzero(objects(cells.tolist()) != "")[:1].tolist():
                    cause = f"the state has no column {name!r}: leave it out with --drop"
                    faults.note(row, ValueError(f"line {block.lines[row]}: {cause}"))
            elif self.columns[name].kind != "dropped":
                faults.check(name, cells.vocabulary.are_unreadable()[cells.codes], cells.at)

    def _parse(self, block: TextBlock, mark: str) -> dict[str, ParsedColumn]:
        parsed = {}
        for name, cells in block.columns.items():
            column = self.columns.get(name)
            if column is None or column.kind in UNREAD:
                continue
            is_numeric = column.kind != "empty" and self._may_hold_numbers(name)
            values = None if column.declared_text else self.stages if name == self.target else ()
            plain_mark = mark if is_numeric else None
            parsed[name] = ParsedColumn(name, cells, self.notation, plain_mark, values)
        return parsed

    def _draft(self, block: TextBlock, faults: Faults, mark: str) -> Draft:
        """Parse the block, and find its columns' kinds, its row numbers and its decimal marks."""
        no_labels = np.full(len(block), np.nan)
        parsed = self._parse(block, mark)
        draft = Draft(block, faults, no_labels, np.zeros(len(block), np.bool_), parsed)
        for name, cells in parsed.items():
            if name in self.row_numbers:
                draft.counts[name] = cells.count_rows(0, self.row_numbers[name] + 1)
            elif self.columns[name].kind == "empty" and cells.is_present.any():
                row = int(cells.is_present.argmax())
                line = int(block.lines[row])
                draft.started[name] = self.columns[name].starting_with(*cells.word(row), line)
                if cells.numbers[row] in (0, 1):
                    draft.counts[name] = cells.count_rows(row, cells.numbers[row])
        now = self.columns | draft.started
        numeric = {name: cells for name, cells in parsed.items() if now[name].kind != "text"}
        draft.marks = marks_shown(numeric.values()) | dict.fromkeys(self.notation.marks, 0)
        draft.marks = draft.marks or self._marks_aside(block, numeric)
        return draft

    def _marks_aside(self, block: TextBlock, parsed: dict[str, ParsedColumn]) -> MarkRows:
        """Those that the dropped columns show, if a number that is read leaves its mark open."""
        if self.notation.decimal or not any(cells.is_in_doubt.any() for cells in parsed.values()):
            return {}
        names = self.of_kind("dropped")
        return marks_shown(ParsedColumn(n, block.column(n), self.notation, "") for n in names)


def _word_among_numbers(text: str) -> str:
    return f"{not_a_number(text)}, or read the column as categories with --text"


def _categories(column: Column, cells: ParsedColumn, n_rows: int) -> np.ndarray:
    """Each row's category as it was first spelled, or None."""
    codes = cells.codes[:n_rows]
    spelled = np.full(len(cells.words), None)
    for code in np.unique(codes[cells.is_present[:n_rows]]).tolist():
        spelled[code] = column.spelling(cells.words[code][0])
    return spelled[codes]


def _warn_of_footnote(name: str, column: Column) -> None:
    if column.kind != "number" and without_footnote(text := column.first_text):
        warn_caller(f"{name!r} has {text!r}, so it counts as text: for numbers, use --footnotes")
