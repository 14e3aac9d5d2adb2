"""Charts of series over time, in the terminal and in an image."""

from __future__ import annotations

import math
from typing import TYPE_CHECKING

import numpy as np
from rich.console import Console
from rich.text import Text

from streamcp._text import printable
from streamcp.terminal.braille import joined, scatter

if TYPE_CHECKING:
    from matplotlib.axes import Axes
    from matplotlib.figure import Figure

MAX_CHARTS = 24
CHART_HEIGHT = 10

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
    size = chart_width(console), CHART_HEIGHT
    times = np.concatenate([curve[0] for curve in kept])
    x_span = np.ptp(times.astype(float))
    y_span = np.ptp(np.concatenate([curve[1] for curve in kept]))
    dots = [
        joined(x.astype(float), y, x_span, y_span, size) if is_line else (x.astype(float), y)
        for x, y, _, is_line in kept
    ]
    xs, ys = map(list, zip(*dots, strict=True))
    chart = scatter(xs, ys, size, color=[curve[2] for curve in kept], x_labels=False)
    # uniplot cuts dates to whole seconds, which would break the lines. So they give only the axis.
    axis = scatter(np.array([times.min(), times.max()]), [0, 1], size)[-1]
    console.print(f"\n{title}", style="bold")
    console.print(Text.from_ansi("\n".join([*chart, axis])), no_wrap=True)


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
