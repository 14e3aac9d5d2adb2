"""What the panels share: a border, and lines and tables that fit the space that is left."""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from itertools import islice

from rich.cells import cell_len, set_cell_size
from rich.console import Console, ConsoleOptions, RenderableType, RenderResult
from rich.panel import Panel
from rich.segment import Segment
from rich.text import Text

from streamcp.terminal.view.palette import QUIET

Line = Sequence[tuple[str, str]]  # Pieces of text, each with its style.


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


@dataclass(frozen=True)
class Fitted:
    """What a function makes of the width and the height that there turn out to be."""

    make: Callable[[int, int], RenderableType]

    def __rich_console__(self, console: Console, options: ConsoleOptions) -> RenderResult:
        # rich would not pass the height on to a renderable that is merely yielded.
        yield from console.render(self.make(options.max_width, options.height or 8), options)


@dataclass(frozen=True)
class Lines:
    """Lines that are cut and never wrapped. rich's own text and tables are too slow for a frame."""

    lines: Iterable[Line]

    def __rich_console__(self, console: Console, options: ConsoleOptions) -> RenderResult:
        for line in self.lines:
            room = options.max_width
            for text, style in line:
                piece = cut(text, room)
                room -= cell_len(piece)
                yield Segment(piece, console.get_style(style))
            yield Segment.line()


def cut(text: str, width: int) -> str:
    """The text, ending in an ellipsis if it is wider than this."""
    if cell_len(text) <= width:
        return text
    return set_cell_size(text, width - 1) + "…" if width > 0 else ""


def with_log(
    lines: Sequence[Line], headings: Sequence[str], rows: Iterable[Sequence[str]]
) -> Fitted:
    """The lines, and under them as many rows of a table as there is room for, if two fit."""

    def fit(width: int, height: int) -> Lines:
        n_rows = height - len(lines) - 2
        shown = list(islice(rows, n_rows)) if n_rows >= 2 else []
        if not shown:
            return Lines(lines)
        header, *body = aligned([headings, *shown], width)
        return Lines([*lines, [], [(header, QUIET)], *([(row, "none")] for row in body)])

    return Fitted(fit)


def aligned(rows: Sequence[Sequence[str]], width: int) -> list[str]:
    """Rows of figures in columns that are flush right, and share out the width."""
    widths = [max(map(len, column)) for column in zip(*rows, strict=True)]
    gap = max((width - sum(widths)) // len(widths), 1)
    sizes = [widths[0] + gap - 1, *(size + gap for size in widths[1:])]
    return ["".join(map(str.rjust, row, sizes)) for row in rows]


def bar(share: float, width: int, style: str) -> Line:
    """A bar that reads without colour too, since its empty part has other characters."""
    n_filled = round(min(max(share, 0.0), 1.0) * width)
    return [("━" * n_filled, style), ("·" * (width - n_filled), QUIET)]
