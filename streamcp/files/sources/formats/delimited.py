"""Text whose cells are separated by commas, semicolons, tabs or bars, below any title."""

import csv
import re
from collections.abc import Iterable, Iterator, Sequence
from itertools import chain, islice

from streamcp.files.sources.layout import MAX_TITLE_LINES, TableLayout
from streamcp.files.sources.lines import SAMPLE_BYTES
from streamcp.files.sources.table import Grid, Rows

SEPARATORS = ",;\t|"


def first_lines(lines: Iterator[str], is_stored: bool) -> list[str]:
    """A file's first SAMPLE_BYTES or so, and a pipe's lines up to one that holds something."""
    first, size = [], SAMPLE_BYTES if is_stored else 0
    for line in lines:
        first.append(line)
        size -= len(line)
        if size < 0 and not _is_blank(line):
            break
    if all(map(_is_blank, first)):
        raise ValueError("the table is empty")
    return first


def read(first: list[str], rest: Iterator[str], layout: TableLayout) -> Grid:
    """Split the lines into cells, by the separator with which some line fits best as the header."""
    if layout.separator == "tabs":
        first, rest = [*map(_single_tabs, first)], map(_single_tabs, rest)
    separators = _checked_separator(layout.separator) if layout.separator else SEPARATORS
    found = _find_header(first, layout, separators)
    for separator in "" if found else separators:
        layout.check_header_is_near(
            (number + 1, _cells([line], separator)) for number, line in _filled(first)
        )
    start, separator = found or _find_widest(first, separators)
    rows = _split(chain(first[start:], rest), start, separator)
    if separator == "\t" and layout.header and not layout.separator:
        rows = _lined_up(rows)
    return Grid(rows, found is not None, separator)


def _split(lines: Iterable[str], n_skipped: int, separator: str) -> Rows:
    """The rows that hold more than dashes, each with the number of its first line."""
    reader = csv.reader(lines, delimiter=separator, skipinitialspace=True, strict=True)
    line = n_skipped + 1
    try:
        for cells in reader:
            if "".join(cells).replace("-", "").strip():
                yield line, cells
            line = n_skipped + reader.line_num + 1
    except csv.Error as error:
        cause = "a quote is unclosed or misplaced, or a cell is too long"
        raise ValueError(f"line {line}: {cause} ({error})") from None


def _lined_up(rows: Rows) -> Rows:
    """Refuse a row that has a value for each name, but not under it."""
    named: list[int] = []
    width = n_lined_up = 0
    for line, cells in rows:
        filled = [position for position, cell in enumerate(cells) if cell.strip()]
        named, width = named or filled, width or len(cells)
        n_lined_up += filled == named
        # Once the names and a row of values have been separated by single tabs, the tabs are not
        # there for alignment. An empty cell is then a missing value.
        is_regular = n_lined_up > 1 and len(cells) == width and named[-1] - named[0] < len(named)
        if (
            len(filled) == len(named)
            and filled != named
            and filled[0] >= named[0]
            and not is_regular
        ):
            raise ValueError(
                f"line {line}: the names and the values do not line up. If the tabs only align "
                "the columns, use --separator tabs; if each one ends a cell, --separator tab"
            )
        yield line, cells


def _single_tabs(line: str) -> str:
    return re.sub(r"\t[\t ]*", "\t", line.strip("\t \n")) + "\n"


def _find_header(lines: list[str], layout: TableLayout, separators: str) -> tuple[int, str] | None:
    best, most = None, (0, 0)
    for number, _ in islice(_filled(lines), MAX_TITLE_LINES):
        for separator in separators:
            # A name in quotes may run over several lines.
            fit = layout.fit_as_header(_cells(lines[number : number + MAX_TITLE_LINES], separator))
            if fit and fit > most:
                best, most = (number, separator), fit
    return best


def _find_widest(lines: list[str], separators: str) -> tuple[int, str]:
    """Where the table starts and its separator, when there is no name to go by."""
    filled = list(islice(_filled(lines), MAX_TITLE_LINES))
    sniffer = csv.Sniffer()
    sniffer.preferred = ["\t", ";", "|", ","]  # Commas may be decimal ones.
    try:
        # Quoted cells are left out, since the sniffer is slow on them and needs only the rest.
        sample = re.sub(r"\"[^\"]*\"|['\"]", "", "".join(line for _, line in filled[-20:]))
        separator = sniffer.sniff(sample, separators).delimiter
    except csv.Error:
        separator = max(separators, key=filled[-1][1].count)
    split = [(n, line.startswith("#"), _cells([line], separator)) for n, line in filled]
    # A line that starts with `#` is a comment, unless it is as wide as the table.
    widths = {len(cells) for _, has_mark, cells in split if not has_mark}
    rows = (n for n, _, cells in split if sum(map(bool, cells)) > 1 and len(cells) in widths)
    return next(rows, filled[0][0]), separator


def _filled(lines: Sequence[str]) -> Iterator[tuple[int, str]]:
    return ((number, line) for number, line in enumerate(lines) if not _is_blank(line))


def _is_blank(line: str) -> bool:
    return not line.strip(SEPARATORS + ' "\n')


def _cells(lines: list[str], separator: str) -> list[str]:
    """The cells of the first record."""
    try:
        return next(csv.reader(lines, delimiter=separator, skipinitialspace=True), [])
    except csv.Error:
        return []  # The fault is reported, with its line number, when the table itself is read.


def _checked_separator(separator: str) -> str:
    separator = {"tab": "\t", "tabs": "\t", "\\t": "\t", "space": " "}.get(separator, separator)
    if len(separator) != 1 or separator in '"\r\n':
        raise ValueError(f"a separator is one character, tab, tabs or space, not {separator!r}")
    return separator
