"""Charts of series over time, in the terminal and in an image."""

from __future__ import annotations

import math
from typing import TYPE_CHECKING

import numpy as np
import uniplot
from rich.console import Console
from rich.text import Text

from streamcp._text import printable

if TYPE_CHECKING:
    from matplotlib.axes import Axes
    from matplotlib.figure import Figure

MAX_CHARTS = 24

Curve = tuple[
    np.ndarray, np.ndarray, str, bool
]  # Times, values, a colour, and whether it is a line.


def chart_width(console: Console) -> int:
    return min(console.width, 110) - 14


def print_chart(console: Console, title: str, curves: list[Curve]) -> None:
    """Values that are not finite are left out. Nothing is drawn where there is too little room."""
    kept = [(x[ok], y[ok], c, line) for x, y, c, line in curves if (ok := np.abs(y) < 1e100).any()]
    if chart_width(console) < 20 or len({time for curve in kept for time in curve[0].tolist()}) < 2:
        return
    times, values, colours, lines = map(list, zip(*kept, strict=True))
    chart = uniplot.plot_to_string(
        values,
        times,
        lines=lines,
        color=colours,
        character_set="braille",
        width=chart_width(console),
        height=10,
        y_gridlines=[],
        x_gridlines=[],
    )
    console.print(f"\n{title}", style="bold")
    console.print(Text.from_ansi(chart), no_wrap=True)


def stacked_axes(figure: Figure, n_charts: int) -> list[Axes]:
    n_columns = 1 + (n_charts > 4)
    n_rows = math.ceil(n_charts / n_columns)
    figure.set_size_inches(3 + 6 * n_columns, 1.2 + 2.1 * n_rows)
    return [figure.add_subplot(n_rows, n_columns, k + 1) for k in range(n_charts)]


def finish(figure: Figure, target: str) -> None:
    """Give all the charts one legend, and one name for their values."""
    handles = {
        h.get_label(): h for axes in figure.axes for h in axes.get_legend_handles_labels()[0]
    }
    figure.legend(handles=handles.values(), ncols=7, loc="outside upper right", frameon=False)
    figure.supylabel(printable(target))
