"""History and fan: of one series in the terminal, and of several in an image."""

from __future__ import annotations

from typing import TYPE_CHECKING

import numpy as np

from streamcp._numerics.arrays import Floats
from streamcp._text import printable
from streamcp.job.horizons.report import series_name
from streamcp.job.horizons.validation import Columns
from streamcp.online.charts import draw_outlook
from streamcp.online.outlook import Outlook
from streamcp.terminal.console import stderr
from streamcp.terminal.series_charts import MAX_CHARTS, finish, print_chart, stacked_axes

if TYPE_CHECKING:
    from matplotlib.figure import Figure


def show_last_window(outlook: Outlook, columns: Columns) -> None:
    """For a validation, whose columns end with the rows of this outlook."""
    if stderr.is_terminal:
        labels = columns["label"][len(columns["label"]) - len(outlook) :]
        show(outlook, "Labels, and the last origin's forecast and interval", labels)


def show(
    outlook: Outlook, subject: str = "History, forecast and interval", later: Floats | None = None
) -> None:
    """`later` has the label of each forecast, if those are known."""
    for code in _largest(outlook)[:1]:
        past, labels, ahead, part = outlook.course(code)
        if later is not None:
            past = np.append(past, ahead)
            labels = np.append(labels, later[outlook.ahead.codes == code])
        curves = [(past, labels, "yellow"), (ahead, part.forecast, "green")]
        curves += [(ahead, end, "blue") for end in part.interval().T]
        key = outlook.keys[code]
        whose = "" if key is None else f" of the largest series, {printable(series_name(key)):.40}"
        print_chart(
            stderr, subject + whose, [(x, y, colour, len(x) > 1) for x, y, colour in curves]
        )


def draw(figure: Figure, outlook: Outlook, target: str) -> None:
    codes = _largest(outlook)
    if len(codes) > MAX_CHARTS:
        figure.supxlabel(f"The largest {MAX_CHARTS} of {len(codes):,} series")
    for code, axes in zip(codes, stacked_axes(figure, min(len(codes), MAX_CHARTS)), strict=False):
        draw_outlook(axes, *outlook.course(code))
        if (key := outlook.keys[code]) is not None:
            axes.set_title(f"{printable(series_name(key)):.60}", loc="left", fontsize="medium")
    finish(figure, target)


def _largest(outlook: Outlook) -> list[int]:
    """The codes of the series that were forecast, by the size of their forecasts."""
    codes, which = np.unique(outlook.ahead.codes, return_inverse=True)
    return codes[np.argsort(-np.bincount(which, np.abs(outlook.mean)), kind="stable")].tolist()
