"""The rows of a block one by one, as the audit's checks look at them."""

from collections.abc import Iterator
from typing import NamedTuple

from streamcp.files.sources.block import TextBlock


class Record(NamedTuple):
    line: int
    cells: dict[str, str]

    def cell(self, name: str) -> str:
        return self.cells.get(name, "")

    def fault(self, name: str, cause: object) -> ValueError:
        """The error for this column's cell."""
        return ValueError(f"line {self.line}, column {name!r}: {cause}")


def records_of(block: TextBlock) -> Iterator[Record]:
    columns = [column.tolist() for column in block.columns.values()]
    for line, *cells in zip(block.lines.tolist(), *columns, strict=True):
        yield Record(line, dict(zip(block.columns, cells, strict=True)))
