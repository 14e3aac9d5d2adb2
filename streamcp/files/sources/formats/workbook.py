"""A sheet of an Excel or OpenDocument workbook. Its rows count as lines."""

import datetime as dt
from collections.abc import Iterator
from itertools import dropwhile, islice
from typing import Any, BinaryIO
from xml.etree.ElementTree import ParseError
from zipfile import BadZipFile
from zlib import error as ZlibError

from streamcp.files.sources.cells import StoredTime, cell_of, fold
from streamcp.files.sources.formats.survey import Merges, Survey, survey
from streamcp.files.sources.layout import MAX_TITLE_LINES, TableLayout
from streamcp.files.sources.row_widths import Row
from streamcp.files.sources.text_table import Grid

SIGNATURES = b"PK\x03\x04", b"\xd0\xcf\x11\xe0"
MAX_CELLS = 30_000_000  # calamine holds 32 bytes for each, filled or not.
BLOCK_ROWS = 4096
DRIFT = dt.timedelta(milliseconds=50)


def read(binary: BinaryIO, name: str, layout: TableLayout) -> Grid:
    """The sheet that was asked for, or else the only one that has the target's column."""
    sheets = _open(binary, name, layout)
    tops = {
        title: top
        for title, sheet in sheets.items()
        if (top := [*islice(_rows(*sheet, layout), MAX_TITLE_LINES)])
    }
    if not tops:
        raise ValueError("the table is empty")
    headers = {title: line for title, top in tops.items() if (line := _header_line(top, layout))}
    for title in () if headers else tops:
        layout.check_header_is_near(_rows(*sheets[title], layout))
    title, *others = headers or tops
    if others:
        listed = ", ".join(f"{title!r:.40}" for title in (title, *others[:20]))
        raise ValueError(f"{name} has several sheets: choose one of {listed} with --sheet")
    wide = (line for line, cells in tops[title] if sum(map(bool, cells)) > 1)
    start = headers.get(title) or next(wide, 0)
    rows = dropwhile(lambda row: row[0] < start, _rows(*sheets[title], layout, start))
    pieces = iter(lambda: list(islice(rows, BLOCK_ROWS)), [])
    return Grid(map(iter, pieces), title in headers)


def _open(binary: BinaryIO, name: str, layout: TableLayout) -> dict[str, tuple[Any, Merges]]:
    from python_calamine import CalamineError, CalamineWorkbook

    try:
        surveys = survey(binary, name, lambda titles: _wanted(titles, layout.sheet))
        if sum(found.n_cells for found in surveys.values()) > MAX_CELLS:
            title, found = max(surveys.items(), key=lambda item: item[1].n_cells)
            raise ValueError(
                f"{name} is over the limit of {MAX_CELLS:,} cells, since its sheet {title!r:.40} "
                f"reaches row {found.bottom + 1:,} and column {found.right + 1:,}: delete stray "
                "cells far from the table, or save it as CSV"
            )
        binary.seek(0)
        book = CalamineWorkbook.from_filelike(binary)
        return {
            title: _load(book, title, surveys.get(title, Survey()).merged)
            for title in _wanted(book.sheet_names, layout.sheet)
        }
    except (CalamineError, BadZipFile, ParseError, ZlibError, EOFError, KeyError, RuntimeError):
        raise ValueError(
            f"{name} is an archive, or a workbook that is damaged or has a password: "
            "unpack it, or save the table as CSV"
        ) from None


def _load(book: Any, title: str, merged: Merges | None) -> tuple[Any, Merges]:
    sheet = book.get_sheet_by_name(title, load_merged_cells=merged is None)
    return sheet, sheet.merged_cell_ranges if merged is None else merged


def _wanted(titles: list[str], wanted: str | None) -> list[str]:
    if not wanted:
        return titles
    places = {str(position): title for position, title in enumerate(titles, start=1)}
    if title := (places | {fold(title): title for title in titles}).get(fold(wanted)):
        return [title]
    raise ValueError(f"no sheet is called {wanted!r}: there are {', '.join(map(repr, titles))}")


def _header_line(top: list[Row], layout: TableLayout) -> int | None:
    fits = {line: fit for line, cells in top if (fit := layout.fit_as_header(cells))}
    return max(fits, key=fits.__getitem__, default=None)


def _rows(sheet: Any, merged: Merges, layout: TableLayout, header: int = 0) -> Iterator[Row]:
    """Below the header, a cell that is merged down stands in each of its rows."""
    if not sheet.height:
        return
    ends: dict[int, dict[int, int]] = {}
    for (top, left), (bottom, _) in merged:
        if top >= header:
            ends.setdefault(top, {})[left] = bottom
    held: dict[int, tuple[int, str]] = {}
    for row, first, cells in _cells(sheet):
        is_filled = "".join(cells).replace("-", "").strip()
        held = {column: merge for column, merge in held.items() if merge[0] >= row}
        for column, (_, cell) in held.items():
            cells[column] = cells[column] or cell
        for left, bottom in ends.get(row, {}).items():
            if 0 <= left - first < len(cells):
                held[left - first] = bottom, cells[left - first]
        if is_filled and not layout.skips(row + 1, ",".join(cells)):
            yield row + 1, cells


def _cells(sheet: Any) -> Iterator[tuple[int, int, list[str]]]:
    """Each row that holds something, from 0, with the column that its cells start at."""
    from python_calamine import CellError

    for row, values in enumerate(sheet.iter_rows(preserve_errors=True)):
        if values.count("") < len(values):
            cells = [cell.value if isinstance(cell, CellError) else _cell(cell) for cell in values]
            yield row, sheet.end[1] + 1 - len(values), cells


def _cell(value: Any) -> str:
    """A sheet holds times as fractions of a day, so hours that it adds up drift off the second."""
    if not isinstance(value, dt.datetime | dt.time) or not value.microsecond:
        return cell_of(value)
    is_dated = isinstance(value, dt.datetime)
    moment = value if isinstance(value, dt.datetime) else dt.datetime.combine(dt.date.min, value)
    second = (min(moment, dt.datetime.max - DRIFT) + DRIFT).replace(microsecond=0)
    if abs(second - moment) >= DRIFT:
        return cell_of(value)
    if is_dated:
        return cell_of(second)
    return cell_of(second.time()) if second.day == 1 else StoredTime("24:00:00")
