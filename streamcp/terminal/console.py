"""Where commands write: results to standard output, and all else to standard error."""

import json
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager

from rich.console import Console
from rich.table import Table
from rich.text import Text

from streamcp._text import printable


class _Console(Console):
    def on_broken_pipe(self) -> None:
        raise BrokenPipeError  # rich would exit on the spot, even if only standard error is closed.


# Neither console reads markup, so `printable` is all that a user's text needs. To style text, use
# `rich.text.Text`.
stdout = _Console(markup=False, emoji=False, highlight=False)
stderr = _Console(markup=False, emoji=False, highlight=False, stderr=True)


def complain(message: object) -> None:
    _say("error", "bold red", message)


def cause_of(error: Exception) -> str:
    if isinstance(error, OSError) and error.filename:
        return f"{error.filename}: {error.strerror}"
    return str(error)


def warn(message: object) -> None:
    _say("warning", "bold yellow", message)


def print_facts(console: Console, facts: Iterable[tuple[str, str]]) -> None:
    """Names and their values, in two columns."""
    grid = Table.grid(padding=(0, 2))
    grid.add_column(style="bold", overflow="fold", max_width=24)
    grid.add_column(overflow="fold")
    for name, value in facts:
        grid.add_row(Text(printable(name)), Text(printable(value)))
    console.print(grid)


def print_json(document: object) -> None:
    """Write strict JSON: a number that is not finite must have been made None."""
    print(json.dumps(document, indent=2, allow_nan=False))


@contextmanager
def progress_bar(description: str) -> Iterator[Callable[[int, int | None], None]]:
    """A function of (done, in all) that moves a bar, which shows only on a terminal."""
    from rich import progress

    bar = progress.Progress(
        progress.TextColumn("{task.description}", markup=False),
        progress.BarColumn(),
        progress.MofNCompleteColumn(),
        progress.TimeRemainingColumn(),
        console=stderr,
        transient=True,
        redirect_stdout=False,
        disable=not stderr.is_terminal,
    )
    with bar:
        task = bar.add_task(printable(description), total=None)
        yield lambda done, total: bar.update(task, completed=done, total=total)


def _say(kind: str, style: str, message: object) -> None:
    stderr.print(Text.assemble((f"{kind}: ", style), printable(message)), soft_wrap=True)
