"""History and fan: of one series in the terminal, and of several in an image."""

from __future__ import annotations

from collections.abc import Hashable, Sequence
from typing import TYPE_CHECKING

import numpy as np

from streamcp._numerics.arrays import Floats
from streamcp._text import printable
from streamcp.forecasting.panel.scores.validation import ScoredColumns
from streamcp.online.charts import draw_outlook
from streamcp.online.outlook import Outlook
from streamcp.terminal.console import stderr
from streamcp.terminal.series_charts import MAX_CHARTS, finish, print_chart, stacked_axes

if TYPE_CHECKING:
    from matplotlib.figure import Figure


def show_last_window(outlook: Outlook, columns: ScoredColumns) -> None:
    """For a validation, whose columns end with the rows of this outlook."""
    labels = columns["label"][len(columns["label"]) - len(outlook) :]
    show(outlook, (), "Labels, and the last origin's forecast and interval", labels)


def show(
    outlook: Outlook,
    troubled: Sequence[Hashable],
    subject: str = "History, forecast and interval",
    later: Floats | None = None,
) -> None:
    """It draws only on a terminal. `later` has the label of each forecast, if those are known."""
    for code in _ranked(outlook, troubled)[:1] if stderr.is_terminal else ():
        past, labels, ahead, part = outlook.course(code)
        if later is not None:
            past = np.append(past, ahead)
            labels = np.append(labels, later[outlook.ahead.codes == code])
        curves = [(past, labels, "yellow"), (ahead, part.forecast, "green")]
        curves += [(ahead, end, "blue") for end in part.interval().T]
        key = outlook.keys[code]
        which = "most troubled" if key in troubled else "largest"
        whose = "" if key is None else f" of the {which} series, {_name(key):.40}"
        print_chart(
            stderr, subject + whose, [(x, y, colour, len(x) > 1) for x, y, colour in curves]
        )


def draw(figure: Figure, outlook: Outlook, troubled: Sequence[Hashable], target: str) -> None:
    codes = _ranked(outlook, troubled)
    if len(codes) > MAX_CHARTS:
        figure.supxlabel(
            f"{MAX_CHARTS} of {len(codes):,} series: any that need attention, and the largest"
        )
    for code, axes in zip(codes, stacked_axes(figure, min(len(codes), MAX_CHARTS)), strict=False):
        draw_outlook(axes, *outlook.course(code))
        if (key := outlook.keys[code]) is not None:
            axes.set_title(f"{_name(key):.60}", loc="left", fontsize="medium")
    finish(figure, target)


def _ranked(outlook: Outlook, troubled: Sequence[Hashable]) -> list[int]:
    """The codes of the series that were forecast: the troubled ones, and the others by size."""
    codes, which = np.unique(outlook.ahead.codes, return_inverse=True)
    by_size = codes[np.argsort(-np.bincount(which, np.abs(outlook.mean)), kind="stable")].tolist()
    ranks = {key: rank for rank, key in enumerate(troubled)}
    return sorted(by_size, key=lambda code: ranks.get(outlook.keys[code], len(ranks)))


def _name(key: Hashable) -> str:
    return printable(", ".join(map(str, key)) if isinstance(key, tuple) else key)
