"""Charts of series over time, in the terminal and in an image."""

from __future__ import annotations

import math
from functools import partial
from typing import TYPE_CHECKING, Any

import numpy as np
from rich.console import Console

from streamcp._text import printable
from streamcp.terminal import canvas
from streamcp.terminal.chart import Chart

if TYPE_CHECKING:
    from matplotlib.axes import Axes
    from matplotlib.figure import Figure

MAX_CHARTS = 24
CHART_HEIGHT = 10
_DATE_UNITS = {
    "M": 1e3 * 86_400 * 180,
    "D": 1e3 * 86_400,
    "m": 1e3 * 60,
    "s": 1e3,
}  # In milliseconds.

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
    is_dated = kept[0][0].dtype.kind == "M"
    shapes = [
        canvas.Curve(_as_numbers(x), y, colour, "solid" if is_line else "points")
        for x, y, colour, is_line in kept
    ]
    times = np.concatenate([_as_numbers(curve[0]) for curve in kept])
    values = np.concatenate([curve[1] for curve in kept])
    margin = 0.0 if np.ptp(values) else abs(values[0]) or 1.0
    low = values.min() - margin
    high = values.max() + margin
    chart = Chart(
        x_range=(times.min(), times.max()),
        y_range=(low, high),
        curves=shapes,
        x_text=partial(_date_text if is_dated else _value_text, span=np.ptp(times)),
        y_text=partial(_value_text, span=high - low),
        size=(chart_width(console) + 10, CHART_HEIGHT + 1),
    )
    console.print(f"\n{title}", style="bold")
    console.print(chart)


def _as_numbers(times: np.ndarray) -> np.ndarray:
    """Dates become milliseconds."""
    return (times.astype("M8[ms]") if times.dtype.kind == "M" else times).astype(np.float64)


def _date_text(milliseconds: float, span: float) -> str:
    """The date, down to the largest unit of which the span holds several."""
    unit: Any = next((name for name, size in _DATE_UNITS.items() if span >= 4 * size), "ms")
    moment = np.datetime64(round(milliseconds), "ms")
    return str(np.datetime_as_string(moment, unit)).replace("T", " ")


def _value_text(value: float, span: float) -> str:
    """The value, with enough decimals to show about a hundredth of the span."""
    if span < 1e-6 or abs(value) >= 1e12:
        return f"{value:.6g}"
    return f"{value:z,.{max(2 - math.ceil(math.log10(span)), 0)}f}"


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
