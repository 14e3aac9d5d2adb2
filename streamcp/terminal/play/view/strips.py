"""Sets and labels as lines along the range of the labels."""

from collections.abc import Iterable
from functools import partial
from itertools import groupby

from streamcp.data import Bounds
from streamcp.terminal.canvas import Span, position
from streamcp.terminal.chart import axis
from streamcp.terminal.figures import label
from streamcp.terminal.view.frames import Line
from streamcp.terminal.view.palette import CONFORMAL, LABEL_MARK, MISS, MISS_MARK, NATURE, QUIET


def set_strip(pieces: Iterable[Span], marks: Iterable[tuple[float, str, str]], width: int) -> Line:
    """The pieces of a set, and marks over them. A mark is a place, a character and a style."""
    if width < 1:
        return []
    column = partial(position, low=-1, high=1, n_cells=width)
    cells = [("·", QUIET)] * width
    for low, high in pieces:
        for j in range(column(low), column(high) + 1):
            cells[j] = "━", CONFORMAL
    for place, character, style in marks:
        cells[column(place)] = character, style
    return [(character * len(list(run)), style) for (character, style), run in groupby(cells)]


def range_axis(bounds: Bounds, width: int) -> Line:
    return [(axis((-1, 1), width, partial(label, bounds=bounds)), QUIET)]


def label_mark(is_covered: bool) -> tuple[str, str]:
    """The character and the style of a label."""
    return (LABEL_MARK, NATURE) if is_covered else (MISS_MARK, f"bold {MISS}")
