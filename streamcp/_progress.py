"""A progress bar for the library's long calls."""

from collections.abc import Iterable
from typing import TypeVar

Step = TypeVar("Step")


def with_progress(
    steps: Iterable[Step], title: str, total: int, is_shown: bool | None
) -> Iterable[Step]:
    """The steps under a bar, which with None shows only on a terminal or in a notebook."""
    from rich.console import Console

    console = Console(stderr=True)
    if not (console.is_terminal or console.is_jupyter if is_shown is None else is_shown):
        return steps
    from rich.markup import escape
    from rich.progress import track

    return track(steps, escape(title), total, console=console, transient=True)
