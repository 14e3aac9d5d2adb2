"""A JSON object on each line. A key that a line lacks is a missing value."""

import json
import re
from collections.abc import Iterable, Iterator

from streamcp.files.sources.cells import cell_of
from streamcp.files.sources.lines import Passage
from streamcp.files.sources.row_widths import Row
from streamcp.files.sources.text_table import Grid


def is_json(text: str) -> bool:
    return re.match(r'\s*(\[\s*)?\{\s*["}\n]', text) is not None


def read(passages: Iterable[Passage]) -> Grid:
    keys: dict[str, None] = {}
    return Grid((_rows(passage, keys) for passage in passages), True, keys=keys)


def _rows(passage: Passage, keys: dict[str, None]) -> Iterator[Row]:
    """Adds to the keys as it goes. The first ones are also given as a header."""
    for number, line in enumerate(passage.lines(), start=passage.line):
        if not line.strip():
            continue
        try:
            values = json.loads(line)
        except (ValueError, RecursionError):
            values = None
        if not isinstance(values, dict):
            raise ValueError(
                f"line {number} is not a JSON object: JSON lines have one whole object on each "
                "line, with no list around them"
            )
        is_first = not keys
        keys |= dict.fromkeys(values)
        if is_first:
            yield number, list(keys)
        yield number, [cell_of(values.get(key)) for key in keys]
