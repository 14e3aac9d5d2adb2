"""History and fan: of one series in the terminal, and of several in an image."""

from __future__ import annotations

from collections.abc import Hashable, Iterator, Sequence
from typing import TYPE_CHECKING

import numpy as np

from streamcp._numerics.arrays import Floats
from streamcp._text import printable
from streamcp.online.charts import draw_fan, draw_outlook, draw_parts, quantile_columns
from streamcp.online.cross_validation import Validated
from streamcp.online.outlook import Outlook
from streamcp.terminal.console import stderr
from streamcp.terminal.series_charts import MAX_CHARTS, finish, print_chart, stacked_axes

if TYPE_CHECKING:
    from matplotlib.axes import Axes
    from matplotlib.figure import Figure

MAX_EXPLAINED = 8


def show(outlook: Outlook, troubled: Sequence[Hashable]) -> None:
    """Chart the most troubled or else the largest series, if there is a terminal."""
    for code in _ranked(outlook, troubled)[:1] if stderr.is_terminal else ():
        past, labels, ahead, part = outlook.course(code)
        key = outlook.keys[code]
        title = "History, forecast and interval" + _whose(key, key in troubled)
        _print(title, past, labels, ahead, part.table(np.zeros(0)))


def show_validated(found: Validated) -> None:
    """The same for a validation, with the labels that came."""
    outlook = found.last
    for code in _ranked(outlook, ())[:1] if stderr.is_terminal else ():
        whose = _whose(outlook.keys[code], False)
        if outlook.ahead.over is not None:
            times, numbers, _, labels = _every_origin(found, code)
            _print(f"Labels, forecasts and intervals{whose}", times, labels, times, numbers)
            continue
        past, labels, ahead, part = outlook.course(code)
        labels = np.append(labels, _last_labels(found, code))
        title = f"Labels, and the last origin's forecast and interval{whose}"
        _print(title, np.append(past, ahead), labels, ahead, part.table(np.zeros(0)))


def draw(figure: Figure, outlook: Outlook, troubled: Sequence[Hashable], target: str) -> None:
    for code, axes in _charts(figure, outlook, troubled):
        draw_outlook(axes, *outlook.course(code))
    finish(figure, target)


def draw_with_parts(
    figure: Figure, outlook: Outlook, troubled: Sequence[Hashable], target: str
) -> None:
    """Each series' history and fan, and beside those the parts of its forecasts."""
    codes = _chosen(figure, outlook, troubled, MAX_EXPLAINED)
    figure.set_size_inches(15, 1.2 + 2.4 * len(codes))
    courses = list(map(outlook.course, codes))
    for k, (code, course) in enumerate(zip(codes, courses, strict=True)):
        axes = figure.add_subplot(len(codes), 2, 2 * k + 1)
        _entitle(axes, outlook.keys[code])
        draw_outlook(axes, *course)
    finish(figure, target)
    for k, (_, _, times, part) in enumerate(courses):
        axes = figure.add_subplot(len(codes), 2, 2 * k + 2)
        draw_parts(axes, times, part.forecast, part.parts())
        axes.legend(loc="center left", bbox_to_anchor=(1, 0.5), frameon=False, fontsize="small")


def draw_validated(figure: Figure, found: Validated, target: str) -> None:
    """The last origin's steps or, for totals over time, every origin's. Each has its label."""
    outlook = found.last
    for code, axes in _charts(figure, outlook, ()):
        if outlook.ahead.over is None:
            draw_outlook(axes, *outlook.course(code), _last_labels(found, code))
        else:
            draw_fan(axes, *_every_origin(found, code))
        axes.margins(x=0.01)
    finish(figure, target)


def _last_labels(found: Validated, code: int) -> Floats:
    """Those of one series of the last origin."""
    return found.columns["label"][-len(found.last) :][found.last.ahead.codes == code]


def _every_origin(
    found: Validated, code: int
) -> tuple[np.ndarray, Floats, dict[float, Floats], Floats]:
    """A series' totals as `draw_fan` takes them. Of several for one time, it has the earliest."""
    last, placed, columns = found
    stacked_code = placed.codes[-len(last) :][last.ahead.codes == code][0]
    (rows,) = (placed.codes == stacked_code).nonzero()
    times, firsts = np.unique(placed.columns[placed.time_names[0]][rows], return_index=True)
    rows = rows[firsts]
    numbers = np.column_stack([columns[name][rows] for name in ("forecast", "lower", "upper")])
    quantiles = {level: columns[name][rows] for name, level in quantile_columns(columns).items()}
    return last.drawn_times(times), numbers, quantiles, columns["label"][rows]


def _print(
    title: str, past: np.ndarray, labels: Floats, ahead: np.ndarray, numbers: Floats
) -> None:
    """The columns of `numbers` are the forecast and the interval's ends."""
    curves = [(past, labels, "yellow")]
    curves += zip([ahead] * 3, numbers.T, ("green", "blue", "blue"), strict=True)
    print_chart(stderr, title, [(x, y, colour, len(x) > 1) for x, y, colour in curves])


def _charts(
    figure: Figure, outlook: Outlook, troubled: Sequence[Hashable]
) -> Iterator[tuple[int, Axes]]:
    """The code of each series to draw, and axes that have its name."""
    codes = _chosen(figure, outlook, troubled, MAX_CHARTS)
    for code, axes in zip(codes, stacked_axes(figure, len(codes)), strict=True):
        _entitle(axes, outlook.keys[code])
        yield code, axes


def _chosen(figure: Figure, outlook: Outlook, troubled: Sequence[Hashable], most: int) -> list[int]:
    """The codes of the series to draw. The figure says so if they are not all."""
    codes = _ranked(outlook, troubled)
    if len(codes) > most:
        figure.supxlabel(
            f"{most} of {len(codes):,} series: any that need attention, and the largest"
        )
    return codes[:most]


def _ranked(outlook: Outlook, troubled: Sequence[Hashable]) -> list[int]:
    """The codes of the series that were forecast: the troubled ones, and the others by size."""
    codes, which = np.unique(outlook.ahead.codes, return_inverse=True)
    by_size = codes[np.argsort(-np.bincount(which, np.abs(outlook.mean)), kind="stable")].tolist()
    ranks = {key: rank for rank, key in enumerate(troubled)}
    return sorted(by_size, key=lambda code: ranks.get(outlook.keys[code], len(ranks)))


def _entitle(axes: Axes, key: Hashable) -> None:
    if key is not None:
        axes.set_title(f"{_name(key):.60}", loc="left", fontsize="medium")


def _whose(key: Hashable, is_troubled: bool) -> str:
    which = "most troubled" if is_troubled else "largest"
    return "" if key is None else f" of the {which} series, {_name(key):.40}"


def _name(key: Hashable) -> str:
    return printable(", ".join(map(str, key)) if isinstance(key, tuple) else key)
