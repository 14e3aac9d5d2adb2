"""A sheet of an Excel or OpenDocument workbook. Its rows count as lines."""

from collections.abc import Iterable
from itertools import dropwhile, islice
from typing import Any, BinaryIO

from streamcp.files.sources.cells import cell_of, fold
from streamcp.files.sources.layout import MAX_TITLE_LINES, TableLayout
from streamcp.files.sources.table import Grid, Rows

SIGNATURES = b"PK\x03\x04", b"\xd0\xcf\x11\xe0"


def read(binary: BinaryIO, name: str, layout: TableLayout) -> Grid:
    """The sheet that was asked for, or else the only one that has the target's column."""
    from python_calamine import CalamineError, CalamineWorkbook

    try:
        book = CalamineWorkbook.from_filelike(binary)
        titles = [_chosen(book.sheet_names, layout.sheet)] if layout.sheet else book.sheet_names
        sheets = {title: book.get_sheet_by_name(title) for title in titles}
    except CalamineError:
        raise ValueError(
            f"{name} is an archive, or a workbook that is damaged or has a password: "
            "unpack it, or save the table as CSV"
        ) from None
    tops = {
        title: top
        for title, sheet in sheets.items()
        if sheet.height and (top := [*islice(_rows(sheet.iter_rows(), layout), MAX_TITLE_LINES)])
    }
    if not tops:
        raise ValueError("the table is empty")
    headers = {title: line for title, top in tops.items() if (line := _header_line(top, layout))}
    title, *others = headers or tops
    if others:
        listed = ", ".join(f"{title!r:.40}" for title in (title, *others[:20]))
        raise ValueError(f"{name} has several sheets: choose one of {listed} with --sheet")
    wide = (line for line, cells in tops[title] if sum(map(bool, cells)) > 1)
    start = headers.get(title) or next(wide, 0)
    rows = dropwhile(lambda row: row[0] < start, _rows(sheets[title].iter_rows(), layout))
    return Grid(rows, title in headers)


def _chosen(titles: list[str], wanted: str) -> str:
    places = {str(position): title for position, title in enumerate(titles, start=1)}
    if title := (places | {fold(title): title for title in titles}).get(fold(wanted)):
        return title
    raise ValueError(f"no sheet is called {wanted!r}: there are {', '.join(map(repr, titles))}")


def _header_line(top: list[tuple[int, list[str]]], layout: TableLayout) -> int | None:
    fits = {line: fit for line, cells in top if (fit := layout.fit_as_header(cells))}
    return max(fits, key=fits.__getitem__, default=None)


def _rows(sheet: Iterable[list[Any]], layout: TableLayout) -> Rows:
    for line, values in enumerate(sheet, start=1):
        cells = [*map(cell_of, values)]
        if "".join(cells).replace("-", "").strip() and not layout.skips(line, ",".join(cells)):
            yield line, cells
