"""What the panels share: a border, and tables cut to the height that is left."""

from collections.abc import Iterable, Sequence
from itertools import islice

from rich.console import Group, RenderableType
from rich.panel import Panel
from rich.table import Column, Table
from rich.text import Text

from streamcp.terminal.play.view.palette import QUIET


def framed(title: str, content: RenderableType, caption: Text | str = "") -> Panel:
    caption = Text(caption) if isinstance(caption, str) else caption
    return Panel(
        content,
        title=Text(title, "bold not dim"),
        title_align="left",
        subtitle=Text.assemble(caption, style="not dim") if caption else None,
        subtitle_align="right",
        border_style=QUIET,
    )


def note(text: str) -> Text:
    return Text(f"\n{text}", QUIET, justify="center")


def with_log(
    lines: Sequence[Text], headings: Sequence[str], rows: Iterable[Sequence[str]], height: int
) -> Group:
    """The lines, and under them as many rows of a table as there is room for, if two fit."""
    for line in lines:
        line.no_wrap, line.overflow = True, "ellipsis"
    columns = (Column(heading, justify="right", no_wrap=True) for heading in headings)
    log = Table(*columns, box=None, expand=True, header_style=QUIET, padding=(0, 0, 0, 1))
    for row in islice(rows, max(height - len(lines) - 2, 0)):
        log.add_row(*row)
    return Group(*lines, "", log) if height >= len(lines) + 4 and log.row_count else Group(*lines)
