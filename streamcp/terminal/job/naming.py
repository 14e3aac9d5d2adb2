"""Between options and settings: the columns that one names, and how the other is typed."""

from collections.abc import Sequence
from typing import Any

from streamcp.data.times import Duration
from streamcp.files.sources.reader import TableReader
from streamcp.files.sources.text_table import TextTable
from streamcp.terminal.options import split_names


def find_all(values: Sequence[str], table: TextTable | TableReader) -> tuple[str, ...] | None:
    return tuple(dict.fromkeys(map(table.find, split_names(values, table.names)))) or None


def spelled(name: str, value: Any) -> str:
    option = "--" + name.replace("_", "-")
    if value is None or isinstance(value, bool):
        return option if value else f"no {option}"
    is_list = isinstance(value, list | tuple) and not isinstance(value, Duration)
    if name == "holidays":
        value = [each if isinstance(each, str) else f"({len(each):,} dates)" for each in value]
    return f"{option} {','.join(map(str, value)) if is_list else value}"
