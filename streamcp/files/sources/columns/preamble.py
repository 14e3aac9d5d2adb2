"""Rows between the header and the data: units, a logger's notes, a gradebook's full marks."""

from collections.abc import Iterable, Sequence

from streamcp.files.sources.cells import fold, looks_like_date
from streamcp.files.sources.columns.notation import MISSING, Notation
from streamcp.files.sources.numerals import without_footnote
from streamcp.files.sources.table import Record

MAX_ROWS = 5
FULL_MARKS = frozenset({"points possible", "max points", "maximum points", "max score", "out of"})


def check_preamble(sample: Sequence[Record], names: Iterable[str], notation: Notation) -> None:
    """Refuse a table whose first rows hold words in columns that go on to hold numbers."""
    evidence = {r.line: reason for r in sample[:MAX_ROWS] if (reason := full_marks_in(r))}
    has_full_marks, all_words = bool(evidence), set[str]()
    for name in names:
        cells = [(r.line, *notation.parse(r.cells.get(name, ""))) for r in sample[: 10 * MAX_ROWS]]
        start = next((i for i, (*_, numeral) in enumerate(cells[: MAX_ROWS + 1]) if numeral), 0)
        words = [(line, text) for line, text, n in cells if not n and _is_word(text, notation)]
        n_numbers = sum(numeral is not None for *_, numeral in cells)
        if 0 < len(words) < n_numbers and words[-1][0] < cells[start][0]:
            for line, text in words:
                evidence.setdefault(line, f"{text!r:.40} in column {name!r}, which holds numbers")
                all_words.add(text)
    lines = [record.line for record in sample[: len(evidence)]]
    if not evidence or lines != sorted(evidence):
        return
    # One word among values is a mark for a gap. A row of units has no values.
    first = map(notation.parse, sample[0].cells.values())
    has_values = any(numeral or looks_like_date(text) for text, numeral in first)
    if has_values and len(all_words) == 1 and not has_full_marks:
        raise ValueError(
            f"line {lines[0]} has {evidence[lines[0]]}: correct that or, if it marks a gap, "
            f"use --missing {all_words.pop()!r:.40}"
        )
    raise no_data(lines, evidence[lines[0]])


def full_marks_in(record: Record) -> str | None:
    first = fold(next(iter(record.cells.values())))
    return repr(first.title()) if first in FULL_MARKS else None


def no_data(lines: list[int], evidence: str) -> ValueError:
    *others, last = map(str, lines)
    subject = f"lines {', '.join(others)} and {last} do" if others else f"line {last} does"
    return ValueError(
        f"{subject} not look like data, since line {lines[0]} has {evidence}: correct that, or "
        f"leave {'them' if others else 'it'} out with --skip-lines {','.join(map(str, lines))}"
    )


def _is_word(text: str, notation: Notation) -> bool:
    word = text.casefold()
    return word not in MISSING and word not in notation.missing and not without_footnote(text)
