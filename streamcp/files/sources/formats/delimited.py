"""Text whose cells are separated by commas, semicolons, tabs or bars, below any title."""

import csv
import re
from collections.abc import Iterator, Sequence
from itertools import chain, islice

from streamcp.files.sources.formats.splitting import SEPARATORS, Splitter
from streamcp.files.sources.layout import MAX_TITLE_LINES, TableLayout
from streamcp.files.sources.lines import Passage
from streamcp.files.sources.text_table import Grid


def first_filled(passages: Iterator[Passage]) -> Passage:
    for passage in passages:
        if not _is_blank(passage.text):
            return passage
    raise ValueError("the table is empty")


def read(first: Passage, rest: Iterator[Passage], layout: TableLayout, is_stored: bool) -> Grid:
    """Split the lines into cells, by the separator with which some line fits best as the header."""
    if layout.separator == "tabs":
        first = _single_tabs(first)
        rest = map(_single_tabs, rest)
    lines = first.lines()
    # How much of a pipe has arrived is chance, so only its first filled line is looked at.
    top = lines if is_stored else lines[: next(_filled(lines))[0] + 1]
    separators = _checked_separator(layout.separator) if layout.separator else SEPARATORS
    found = _find_header(top, layout, separators)
    for separator in "" if found else separators:
        layout.check_header_is_near(
            (first.line + number, _cells([line], separator)) for number, line in _filled(top)
        )
    start, separator = found or _find_widest(top, separators)
    splitter = Splitter(separator, separator == "\t" and layout.header and not layout.separator)
    passages = chain([Passage(first.line + start, first.next_line, "".join(lines[start:]))], rest)
    return Grid(splitter.pieces(passages), found is not None, separator)


def _single_tabs(passage: Passage) -> Passage:
    lines = (re.sub(r"\t[\t ]*", "\t", line.strip("\t \n")) + "\n" for line in passage.lines())
    return passage._replace(text="".join(lines))


def _find_header(lines: list[str], layout: TableLayout, separators: str) -> tuple[int, str] | None:
    best = None
    most = (0, 0)
    for number, _ in islice(_filled(lines), MAX_TITLE_LINES):
        for separator in separators:
            # A name in quotes may run over several lines.
            fit = layout.fit_as_header(_cells(lines[number : number + MAX_TITLE_LINES], separator))
            if fit and fit > most:
                best = (number, separator)
                most = fit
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
