"""The kinds of file that hold a table. Each is known by its content, whatever its name."""

import io
from collections.abc import Iterator
from contextlib import ExitStack, closing, contextmanager
from functools import partial
from itertools import chain
from pathlib import Path
from typing import cast

from streamcp.files.sources.formats import delimited, json_lines, parquet, workbook
from streamcp.files.sources.layout import TableLayout
from streamcp.files.sources.lines import read_lines
from streamcp.files.sources.source import Source, open_source
from streamcp.files.sources.table import Grid, Table


@contextmanager
def open_table(path: Path, layout: TableLayout) -> Iterator[Table]:
    with ExitStack() as stack:
        if str(path) != "-" and path.is_dir():
            folder = parquet.Folder(path)
            table = Table(Grid(stack.enter_context(closing(folder.rows())), True), layout, folder)
        else:
            source = stack.enter_context(open_source(path))
            table = Table(_read(source, layout), layout, source)
        if table.source.is_stored:
            table.reopen = partial(open_table, path, layout)
        yield table


def _read(source: Source, layout: TableLayout) -> Grid:
    binary, name = source.content(), source.name
    start = cast(io.BufferedReader, binary).peek(8)
    if start.startswith(workbook.SIGNATURES):
        return workbook.read(source.with_random_access(binary), name, layout)
    if layout.sheet is not None:
        raise ValueError(f"--sheet is for a workbook, which {name} is not")
    if start.startswith(parquet.SIGNATURES):
        return Grid(parquet.rows(source.with_random_access(binary), name), True)

    lines = layout.without_skipped(read_lines(binary, layout.encoding))
    first = delimited.first_lines(lines, binary.seekable())
    if json_lines.is_json(first):
        return json_lines.read(chain(first, lines))
    return delimited.read(first, lines, layout)
