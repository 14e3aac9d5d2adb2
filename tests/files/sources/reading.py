"""A file's rows, as text and as values."""

from streamcp.files.sources.columns.passes import drafts
from streamcp.files.sources.formats import open_table
from streamcp.files.sources.layout import TableLayout


def cells(path, **layout):
    with open_table(path, TableLayout("y", **layout)) as table:
        blocks = ([column.tolist() for column in block.columns.values()] for block in table)
        return [list(row) for columns in blocks for row in zip(*columns, strict=True)]


def rows_of(table, columns, rule="error"):
    for draft in drafts(table, columns, rule):
        yield from columns.accept(draft).rows()
