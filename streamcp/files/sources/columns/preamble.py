"""Rows that are no data: units, a logger's notes, a gradebook's full marks, totals and footers."""

from collections.abc import Iterable

import numpy as np

from streamcp.files.sources.block import TextBlock
from streamcp.files.sources.cells import fold, looks_like_date
from streamcp.files.sources.columns.notation import Notation
from streamcp.files.sources.columns.parsing import ParsedColumn
from streamcp.files.sources.faults import Faults
from streamcp.files.sources.numerals import without_footnote

MAX_ROWS = 5
FULL_MARKS = frozenset({"points possible", "max points", "maximum points", "max score", "out of"})
TOTALS = frozenset({"total", "totals", "grand total"})


def check_preamble(
    sample: TextBlock, names: Iterable[str], notation: Notation, faults: Faults
) -> None:
    """Refuse a table whose first rows hold words in columns that go on to hold numbers."""
    sample = sample[: 10 * MAX_ROWS]
    firsts = map(fold, next(iter(sample.columns.values()))[:MAX_ROWS].tolist())
    evidence = {row: repr(text.title()) for row, text in enumerate(firsts) if text in FULL_MARKS}
    has_full_marks = bool(evidence)
    culprits: dict[str, str] = {}  # A column that each word is in.
    for name in names:
        cells = list(map(notation.parse, sample.column(name).tolist()))
        start = next((row for row, (_, n) in enumerate(cells[: MAX_ROWS + 1]) if n), 0)
        words = {i: text for i, (text, n) in enumerate(cells) if not n and _is_word(text, notation)}
        n_numbers = sum(numeral is not None for _, numeral in cells)
        if 0 < len(words) < n_numbers and sample.lines[max(words)] < sample.lines[start]:
            for row, text in words.items():
                evidence.setdefault(row, f"{text!r:.40} in column {name!r}, which holds numbers")
                culprits.setdefault(text, name)
    if not evidence or max(evidence) >= len(evidence):
        return
    lines = sample.lines[: len(evidence)].tolist()
    # One word among values is a mark for a gap. A row of units has no values.
    first = (notation.parse(column.at(0)) for column in sample.columns.values())
    has_values = any(numeral or looks_like_date(text) for text, numeral in first)
    error = _no_data(lines, evidence[0])
    culprit = next(iter(culprits.values())) if has_values and not has_full_marks else None
    if culprit and len(culprits) == 1:
        error = ValueError(
            f"line {lines[0]} has {evidence[0]}: correct that or, if it marks a gap, "
            f"use --missing {next(iter(culprits))!r:.40}"
        )
    faults.note(0, error, culprit)


def check_first_column(
    cells: ParsedColumn, block: TextBlock, is_words: bool, faults: Faults
) -> None:
    """Refuse a row of full marks and, if the column was found to hold words, a row of totals."""
    is_full = cells.where(lambda text, n: not n and fold(text) in FULL_MARKS) & cells.is_present
    if is_full.any():
        row = int(is_full.argmax())
        faults.note(row, _no_data([block.lines[row]], repr(fold(cells.text(row)).title())))
    is_total = cells.where(lambda text, _: text.casefold().rstrip(":") in TOTALS) & cells.is_present
    if is_words and is_total.any():
        row = int(is_total.argmax())
        cause = (
            f"{cells.text(row)!r} looks like a row of totals: leave it out with --skip-lines "
            f"{block.lines[row]}, or name the column with --text"
        )
        faults.note(row, block.fault(row, cells.name, cause))


def check_notes_among_dates(cells: ParsedColumn, block: TextBlock, faults: Faults) -> None:
    """Refuse a row with nothing but words in the place of its date. That column is not read."""
    rows = np.flatnonzero(cells.is_present & ~cells.where(lambda text, _: looks_like_date(text)))
    for name in block.columns.keys() - {cells.name}:
        rows = rows[
            np.array([not cell.strip() for cell in block.column(name)[rows].tolist()], bool)
        ]
    if len(rows) and len(block.columns) > 1:
        faults.note_cell(int(rows[0]), cells.name, f"{cells.text(rows[0])!r:.60} is no date")


def _no_data(lines: list[int], evidence: str) -> ValueError:
    *others, last = map(str, lines)
    subject = f"lines {', '.join(others)} and {last} do" if others else f"line {last} does"
    return ValueError(
        f"{subject} not look like data, since line {lines[0]} has {evidence}: correct that, or "
        f"leave {'them' if others else 'it'} out with --skip-lines {','.join(map(str, lines))}"
    )


def _is_word(text: str, notation: Notation) -> bool:
    return not notation.is_missing(text, None) and not without_footnote(text)
