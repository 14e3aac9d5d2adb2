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
from streamcp.files.sources.lines import read_passages
from streamcp.files.sources.source import Source, open_source
from streamcp.files.sources.text_table import Grid, TextTable


@contextmanager
def open_table(path: Path, layout: TableLayout) -> Iterator[TextTable]:
    with ExitStack() as stack:
        if str(path) != "-" and path.is_dir():
            folder = parquet.Folder(path)
            pieces = stack.enter_context(closing(folder.pieces()))
            table = TextTable(Grid(pieces, True), layout, folder)
        else:
            source = stack.enter_context(open_source(path))
            table = TextTable(_read(source, layout), layout, source)
        if table.source.is_stored:
            table.reopen = partial(open_table, path, layout)
        yield table


def _read(source: Source, layout: TableLayout) -> Grid:
    binary = source.content()
    name = source.name
    start = cast(io.BufferedReader, binary).peek(8)
    if start.startswith(workbook.SIGNATURES):
        return workbook.read(source.with_random_access(binary), name, layout)
    if layout.sheet is not None:
        raise ValueError(f"--sheet is for a workbook, which {name} is not")
    if start.startswith(parquet.SIGNATURES):
        return Grid(parquet.pieces(source.with_random_access(binary), name), True)

    passages = map(layout.without_skipped, read_passages(binary, layout.encoding))
    first = delimited.first_filled(passages)
    if json_lines.is_json(first.text):
        return json_lines.read(chain([first], passages))
    return delimited.read(first, passages, layout, source.is_stored)
