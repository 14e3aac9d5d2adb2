"""`--watch`: a job's forecasts and labels in the live view.

A feed (`windows` for a validation, `rows` for `predict`) reads what the job has done, and tells it
to an audience as `events`. It never asks the job for anything that could change a result.
"""

from __future__ import annotations

import sys
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import TYPE_CHECKING

from rich.console import Console

from streamcp.terminal.console import warn
from streamcp.terminal.view import can_draw

if TYPE_CHECKING:
    from streamcp.terminal.watch.audience import LiveAudience


@contextmanager
def open_watch(is_wanted: bool, file: Path) -> Iterator[LiveAudience | None]:
    """The view's audience, if one is wanted and there is a terminal. The block runs the job.

    Either output may be the terminal, since the other often goes to a file.
    """
    if not is_wanted:
        yield None
        return
    is_typed = bool(sys.stdin and sys.stdin.isatty())
    if is_typed and str(file) == "-":
        raise ValueError("--watch needs the keyboard, so the table must be a file or a pipe")
    terminal = next((out for out in (sys.stderr, sys.stdout) if out and out.isatty()), None)
    screen = Console(file=terminal, markup=False, emoji=False, highlight=False)
    if terminal is None or not can_draw(screen):
        warn("--watch needs a UTF-8 terminal, so this run goes on without the view")
        yield None
        return
    from streamcp.terminal.watch.audience import open_audience  # It loads prompt_toolkit.

    with open_audience(screen, sys.stdin if is_typed else terminal) as audience:
        yield audience
