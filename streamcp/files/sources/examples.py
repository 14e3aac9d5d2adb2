"""A whole table in memory, for the commands that shuffle and split it."""

from streamcp.data import Bounds, Examples
from streamcp.files.sources.columns import Columns, OutOfBounds
from streamcp.files.sources.columns.passes import drafts
from streamcp.files.sources.text_table import TextTable


def read_examples(table: TextTable, columns: Columns, rule: OutOfBounds) -> tuple[Examples, int]:
    """The labelled rows, and how many rows were left out for want of a label."""
    rows = [row for draft in drafts(table, columns, rule) for row in columns.accept(draft).rows()]
    labelled = ((row, label) for row, label in rows if label is not None)
    examples = Examples.from_rows(labelled, Bounds(*columns.bounds))
    if not examples:
        raise ValueError(f"the table has no row with a label in column {table.target!r}")
    return examples, len(rows) - len(examples)
