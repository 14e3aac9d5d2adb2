"""What calamine does not tell of an xlsx or ods sheet, or tells too late.

It takes memory for the whole rectangle around a sheet's cells before that can be measured, and it
has no merged cells for ods. So the XML is gone through first.
"""

import re
import sys
from collections.abc import Callable, Collection, Iterator
from dataclasses import dataclass
from functools import reduce
from typing import IO, BinaryIO
from xml.etree import ElementTree
from zipfile import ZipFile

MAX_UNPACKED_BYTES = 1_000_000_000
BLOCK = 1 << 22

_FILLED = re.compile(
    rb"""<(?:\w+:)?c\s[^<>]*?\br=["']([A-Za-z]{1,7})(\d{1,10})[^<>]*+(?<!/)>(?!</)"""
)
_TABLE = "{urn:oasis:names:tc:opendocument:xmlns:table:1.0}"

Place = tuple[int, int]
Merges = list[tuple[Place, Place]]


@dataclass
class Survey:
    """Of one sheet. Rows and columns count from 0.

    Attributes:
        merged: the corners of each merged range of an ods sheet. None for other formats.
    """

    top: int = sys.maxsize
    left: int = sys.maxsize
    bottom: int = -1
    right: int = -1
    merged: Merges | None = None

    @property
    def n_cells(self) -> int:
        return max(self.bottom - self.top + 1, 0) * max(self.right - self.left + 1, 0)

    def include(self, rows: Collection[int], columns: Collection[int]) -> None:
        self.top, self.bottom = min(self.top, *rows), max(self.bottom, *rows)
        self.left, self.right = min(self.left, *columns), max(self.right, *columns)


def survey(
    binary: BinaryIO, name: str, choose: Callable[[list[str]], list[str]]
) -> dict[str, Survey]:
    """By title, of the sheets that will be loaded. There are none for the binary formats."""
    if binary.read(2) != b"PK":
        return {}
    with ZipFile(binary) as archive:
        if sum(part.file_size for part in archive.infolist()) > MAX_UNPACKED_BYTES:
            raise ValueError(
                f"{name} is over the limit of {MAX_UNPACKED_BYTES // 10**6:,} MB once it is "
                "unpacked: save the table as CSV"
            )
        parts = {part.lower().replace("\\", "/"): part for part in archive.namelist()}
        if "content.xml" in parts:  # All its sheets are loaded at once.
            return dict(_ods_sheets(archive.open(parts["content.xml"])))
        if "xl/workbook.xml" not in parts:
            return {}
        book, links = (
            ElementTree.parse(archive.open(parts[part]))
            for part in ("xl/workbook.xml", "xl/_rels/workbook.xml.rels")
        )
        targets = {
            link.get("Id"): "xl/" + link.get("Target", "").lower().lstrip("/").removeprefix("xl/")
            for link in links.iter()
        }
        sheets = {
            sheet.get("name", ""): parts.get(targets.get(link, ""))
            for sheet in book.iterfind(".//{*}sheet")
            for key, link in sheet.items()
            if key.endswith("}id")
        }
        chosen = {title: sheets[title] for title in choose(list(sheets))}
        return {title: _xlsx_sheet(archive.open(part)) for title, part in chosen.items() if part}


def _xlsx_sheet(part: IO[bytes]) -> Survey:
    """Patterns find the cells several times as fast as a parser would."""
    found = Survey()
    rest = b""
    while block := part.read(BLOCK):
        rows, _, rest = (rest[-BLOCK:] + block).rpartition(b"row>")
        if places := _FILLED.findall(rows):
            letters, numbers = map(set, zip(*places, strict=True))
            found.include([int(number) - 1 for number in numbers], [*map(_column, letters)])
    return found


def _column(letters: bytes) -> int:
    return reduce(lambda number, letter: 26 * number + letter - 64, letters.upper(), 0) - 1


def _ods_sheets(part: IO[bytes]) -> Iterator[tuple[str, Survey]]:
    """Like rows and like cells are stored once, with a count."""
    found = Survey(merged=[])
    row = 0
    for _, element in ElementTree.iterparse(part):
        if element.tag == f"{_TABLE}table-row":
            rows = range(row, row + _count(element, "rows-repeated"))
            _ods_cells(element, rows, found)
            row = rows.stop
            element.clear()
        elif element.tag == f"{_TABLE}table":
            yield element.get(f"{_TABLE}name", ""), found
            found = Survey(merged=[])
            row = 0


def _ods_cells(cells: ElementTree.Element, rows: range, found: Survey) -> None:
    assert found.merged is not None
    column = 0
    for cell in cells:
        end = column + _count(cell, "columns-repeated")
        if len(cell) or any(key.endswith("}value-type") for key in cell.attrib):
            found.include((rows[0], rows[-1]), (column, end - 1))
        if (height := _count(cell, "rows-spanned")) > 1:
            found.merged.append(((rows[0], column), (rows[0] + height - 1, column)))
        column = end


def _count(element: ElementTree.Element, name: str) -> int:
    text = element.get(f"{_TABLE}number-{name}", "1")
    return max(int(text[:18]), 1) if text.isdecimal() else 1
