"""The upgrade from format version 3 to version 4.

It is all plain data. Its constants are those of the two formats, and must not follow the code's.
"""

from collections.abc import Callable
from typing import Any

from streamcp._fields import Written
from streamcp.files.saved.schema import Tagged, from_plain, to_plain
from streamcp.files.saved.version_3.games import upgrade_games
from streamcp.files.saved.version_3.job import upgrade_state
from streamcp.files.saved.version_3.merging import merge_panels
from streamcp.files.saved.version_3.panel import upgrade_panel
from streamcp.files.saved.version_3.pretrained import upgrade_pretrained
from streamcp.files.saved.version_3.streams import upgrade_streams

# Each step has a file of its own. It gets every component, and returns it as version 4 has it.
_STEPS: list[Callable[[Tagged], Tagged]] = [
    upgrade_panel,
    upgrade_pretrained,
    upgrade_games,
    upgrade_streams,
    merge_panels,
]


def upgrade(body: dict[str, Any]) -> dict[str, Any]:
    document = from_plain({"map": body}, _component)
    upgrade_state(document)
    return {name: to_plain(value) for name, value in document.items()}


def _component(tag: str, fields: Written) -> Tagged:
    """The components within its fields have been upgraded already."""
    component = Tagged(tag, fields)
    for step in _STEPS:
        component = step(component)
    return component
