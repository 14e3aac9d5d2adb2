"""Merged cells and error cells in xls and xlsb."""

import struct
import zipfile
from pathlib import Path

import pytest

from tests.files.sources.reading import cells

pytestmark = pytest.mark.filterwarnings("error::DeprecationWarning")

# The numbers of xlsb's records.
ROW, ERROR, NUMBER, TEXT = 0, 3, 5, 6
BEGIN_SHEET, END_SHEET, BEGIN_DATA, END_DATA, DIMENSIONS = 129, 130, 145, 146, 148
BEGIN_BOOK, END_BOOK, BEGIN_SHEETS, END_SHEETS, SHEET = 131, 132, 143, 144, 156
MERGE, BEGIN_MERGES, END_MERGES = 176, 177, 178
DIVISION_BY_ZERO = b"\x07"


def record(kind, content=b""):
    head = [kind] if kind < 128 else [kind & 127 | 128, kind >> 7]
    return bytes([*head, len(content)]) + content


def text(value):
    return struct.pack("<I", len(value)) + value.encode("utf-16-le")


def cell(kind, column, content):
    return record(kind, struct.pack("<II", column, 0) + content)


def save_xlsb(path, rows, merged):
    sheet = [
        record(BEGIN_SHEET),
        record(DIMENSIONS, struct.pack("<4I", 0, len(rows) - 1, 0, 1)),
        record(BEGIN_DATA),
        *(record(ROW, struct.pack("<I13x", i)) + row for i, row in enumerate(rows)),
        record(END_DATA),
        record(BEGIN_MERGES, struct.pack("<I", 1)),
        record(MERGE, struct.pack("<4I", *merged)),
        record(END_MERGES),
        record(END_SHEET),
    ]
    book = [
        record(BEGIN_BOOK),
        record(BEGIN_SHEETS),
        record(SHEET, struct.pack("<II", 0, 1) + text("rId1") + text("A")),
        record(END_SHEETS),
        record(END_BOOK),
    ]
    with zipfile.ZipFile(path, "w") as archive:
        archive.writestr("xl/workbook.bin", b"".join(book))
        archive.writestr("xl/worksheets/sheet1.bin", b"".join(sheet))
        archive.writestr(
            "xl/_rels/workbook.bin.rels",
            '<Relationships><Relationship Id="rId1" Target="worksheets/sheet1.bin"/>'
            "</Relationships>",
        )


def test_xls_as_libreoffice_saves_it():
    rows = cells(Path(__file__).with_name("errors.xls"))
    assert rows == [["a", "1"], ["a", "#DIV/0!"], ["b", "#N/A"], ["c", "#VALUE!"]]


def test_xlsb(tmp_path):
    rows = [
        cell(TEXT, 0, text("shop")) + cell(TEXT, 1, text("y")),
        cell(TEXT, 0, text("a")) + cell(NUMBER, 1, struct.pack("<d", 1)),
        cell(ERROR, 1, DIVISION_BY_ZERO),
    ]
    save_xlsb(tmp_path / "table", rows, merged=(1, 2, 0, 0))
    assert cells(tmp_path / "table") == [["a", "1"], ["a", "#DIV/0!"]]
