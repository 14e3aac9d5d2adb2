"""The live view, for any command that steps through a stream of events.

A command gives `open_viewer` a `SceneTimeline` of its scenes, and a function that describes a scene
as a `Page`. The keys, the stepping back, the layout and the pace are the same for all.
"""

import sys

from rich.console import Console

from streamcp.terminal.console import stdout


def has_screen() -> bool:
    """Whether there is a terminal that can show the view."""
    on_terminal = all(stream and stream.isatty() for stream in (sys.stdin, sys.stdout))
    return on_terminal and can_draw(stdout)


def can_draw(terminal: Console) -> bool:
    """Whether a terminal can move its cursor, and has the view's characters."""
    return not terminal.is_dumb_terminal and terminal.encoding.startswith("utf")
