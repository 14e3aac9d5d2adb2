"""Passages of delimited text, split into cells."""

import csv
import re
from collections.abc import Iterable, Iterator

import numpy as np

from streamcp.files.sources.lines import SAMPLE_BYTES, Passage
from streamcp.files.sources.row_widths import Row
from streamcp.files.sources.text_table import Columnar, Piece

SEPARATORS = ",;\t|"
MIN_CHARACTERS = 1 << 14  # A shorter passage is not worth a call to pyarrow.
_STRETCH = 1 << 16  # Half the length that the csv module allows a cell.
_LINE_WITHOUT_WORDS = re.compile(r"\n[^\w\n]*+\n")


class Splitter:
    """pyarrow takes a passage in which each line is one full row. The csv module takes any other.

    Args:
        checks_alignment: whether to refuse a row that has a value for each name, but not under it,
            as when tabs only align the columns.
    """

    def __init__(self, separator: str, checks_alignment: bool) -> None:
        self._separator = separator
        self._checks_alignment = checks_alignment
        self._unfinished: list[str] = []  # The lines of a row whose quote is still open.
        self._line = 0
        self._width = 0
        self._named: list[int] = []
        self._n_lined_up = 0

    def pieces(self, passages: Iterable[Passage]) -> Iterator[Piece]:
        n_characters = 0
        for passage in passages:
            n_characters += len(passage.text)
            is_past_sample = n_characters > SAMPLE_BYTES + MIN_CHARACTERS
            columns = self._columns(passage) if is_past_sample else None
            yield columns or self._rows(passage)
        if self._unfinished:
            raise self._bad_quote("unexpected end of data")

    def _columns(self, passage: Passage) -> Columnar | None:
        if not self._is_plain(passage.text):
            return None
        from streamcp.files.sources.formats import arrow

        lines = np.arange(passage.line, passage.next_line)
        columns = arrow.split(passage.text, self._separator, len(lines), self._width)
        return None if columns is None else Columnar(lines, columns)

    def _is_plain(self, text: str) -> bool:
        """Whether it has no row to skip or to refuse, and no space at the start of a cell."""
        if self._unfinished or not self._width or len(text) < MIN_CHARACTERS:
            return False
        has_gap_in_names = len(self._named) != self._width - min(self._named, default=0)
        if self._separator not in SEPARATORS + " " or (self._checks_alignment and has_gap_in_names):
            return False
        text = "\n" + text
        if " " in text and (self._separator + " " in text or "\n " in text):
            return False
        starts = range(0, len(text), _STRETCH)
        has_long_line = any(text.find("\n", start, start + _STRETCH) < 0 for start in starts)
        return not has_long_line and not _LINE_WITHOUT_WORDS.search(text)

    def _rows(self, passage: Passage) -> Iterator[Row]:
        """Those that hold more than dashes, each with the number of its first line."""
        lines = self._unfinished + passage.lines()
        first = passage.line - len(self._unfinished)
        # Only a quote that is still open takes in the further line.
        reader = csv.reader([*lines, "\n"], delimiter=self._separator, skipinitialspace=True)
        self._line = first
        start = 0
        try:
            for cells in reader:
                if reader.line_num > len(lines):
                    self._unfinished = lines[start:]
                    return
                if reader.line_num > start + 1:
                    self._check_quotes(lines[start : reader.line_num])
                if "".join(cells).replace("-", "").strip():
                    if self._checks_alignment or not self._width:
                        self._check_alignment(cells)
                    yield self._line, cells
                start = reader.line_num
                self._line = first + start
        except csv.Error as error:
            raise self._bad_quote(error) from None

    def _check_quotes(self, lines: list[str]) -> None:
        """In a row of many lines, only spaces may follow a quote: a stray one swallows rows."""
        ending = rf'" +(?={re.escape(self._separator)}|$)'
        trimmed = [re.sub(ending, '"', line) for line in lines]
        next(csv.reader(trimmed, delimiter=self._separator, skipinitialspace=True, strict=True))

    def _check_alignment(self, cells: list[str]) -> None:
        """The first row that it sees is the header."""
        filled = [position for position, cell in enumerate(cells) if cell.strip()]
        named = self._named = self._named or filled
        self._width = self._width or len(cells)
        self._n_lined_up += filled == named
        # Once the names and a row of values have been separated by single tabs, the tabs are not
        # there for alignment. An empty cell is then a missing value.
        has_no_gap = named[-1] - named[0] < len(named)
        is_regular = self._n_lined_up > 1 and len(cells) == self._width and has_no_gap
        is_shifted = len(filled) == len(named) and filled != named and filled[0] >= named[0]
        if is_shifted and not is_regular:
            raise ValueError(
                f"line {self._line}: the names and the values do not line up. If the tabs only "
                "align the columns, use --separator tabs; if each one ends a cell, --separator tab"
            )

    def _bad_quote(self, error: object) -> ValueError:
        cause = "a quote is unclosed or misplaced, or a cell is too long"
        return ValueError(f"line {self._line}: {cause} ({error})")
