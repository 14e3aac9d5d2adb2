"""The kinds of file that hold a table. Each is known by its content, whatever its name."""

import io
from collections.abc import Iterator
from contextlib import contextmanager
from functools import partial
from itertools import chain
from pathlib import Path
from typing import BinaryIO, cast

from streamcp.files.sources.formats import delimited, json_lines, parquet, workbook
from streamcp.files.sources.layout import TableLayout
from streamcp.files.sources.lines import read_lines
from streamcp.files.sources.source import open_source
from streamcp.files.sources.table import Grid, Table


@contextmanager
def open_table(path: Path, layout: TableLayout) -> Iterator[Table]:
    with open_source(path) as source:
        table = Table(_read(source.content(), source.name, layout), layout, source)
        if source.is_stored:
            table.reopen = partial(open_table, path, layout)
        yield table


def _read(binary: BinaryIO, name: str, layout: TableLayout) -> Grid:
    start = cast(io.BufferedReader, binary).peek(8)
    if start.startswith(workbook.SIGNATURES):
        return workbook.read(io.BytesIO(binary.read()), name, layout)
    if layout.sheet is not None:
        raise ValueError(f"--sheet is for a workbook, which {name} is not")
    if start.startswith(parquet.SIGNATURES):
        return parquet.read(binary if binary.seekable() else io.BytesIO(binary.read()), name)

    lines = layout.without_skipped(read_lines(binary, layout.encoding))
    first = delimited.first_lines(lines, binary.seekable())
    if json_lines.is_json(first):
        return json_lines.read(chain(first, lines))
    return delimited.read(first, lines, layout)
