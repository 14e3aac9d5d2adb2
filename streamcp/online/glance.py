"""An outlook at a glance, for a notebook. It needs no script, and none of the `plot` extra."""

from __future__ import annotations

from html import escape
from typing import TYPE_CHECKING

import numpy as np

from streamcp._numerics.arrays import Floats
from streamcp._text import printable
from streamcp.data.times import DAY
from streamcp.page.states import on_wall_clock, seconds_of
from streamcp.page.wording import TimeNames, amount, counted, decimals_for, joined, share

if TYPE_CHECKING:
    from streamcp.online.outlook import Outlook

N_ROWS = 12
WIDTH, HEIGHT, MARGIN = 480, 110, 4
MAX_POINTS = 240
BLUE = "#3b82d0"  # It reads well on a dark theme too.


def glance(outlook: Outlook) -> str:
    """Give the counts, a small picture of the first series, and the first rows."""
    ahead = outlook.ahead
    n_series = np.count_nonzero(np.bincount(ahead.codes))
    summary = f"<b>Outlook</b> of {counted(len(ahead), 'forecast')} for {n_series:,} series"
    if not len(ahead):
        return f"<p>{summary}</p>"
    summary += f", with {share(ahead.knot_predictions.confidence_level)} intervals."
    if outlook.is_total:
        summary += " They are totals, which are measured and not guaranteed."
    rest = len(ahead) - N_ROWS
    more = f"<p>and {rest:,} more: <code>to_frame()</code> gives them all.</p>" if rest > 0 else ""
    # These classes keep MathJax from reading a name with two dollar signs as a formula.
    return (
        f'<div class="mathjax_ignore tex2jax_ignore"><p>{summary}</p>{_picture(outlook)}'
        f"{_table(outlook.part(slice(N_ROWS)))}{more}</div>"
    )


def _table(head: Outlook) -> str:
    ahead = head.ahead
    axis = head.axis
    times = TimeNames(axis.seconds or DAY, None if axis.is_dated else "step")
    numbers = np.column_stack([head.forecast, head.interval()])
    lines = [_line("th", [*head.placed.names, "forecast", "lower", "upper"])]
    for i, code in enumerate(ahead.codes.tolist()):
        key = ahead.keys[code]
        wall = on_wall_clock(axis, key, ahead.times[i : i + 1], {}).walls.item()
        decimals = decimals_for(*numbers[ahead.codes == code].T)
        figures = [amount(value, decimals) for value in numbers[i].tolist()]
        time = times.cell(wall, ahead.offsets.item(i))
        lines.append(_line("td", [*head.roles.parts_of(key), time, *figures]))
    return f"<table><thead>{lines[0]}</thead><tbody>{''.join(lines[1:])}</tbody></table>"


def _line(tag: str, cells: list[object]) -> str:
    texts = (escape(f"{printable(cell):.60}") for cell in cells)
    return "<tr>" + "".join(f"<{tag}>{text}</{tag}>" for text in texts) + "</tr>"


def _picture(outlook: Outlook) -> str:
    code = outlook.ahead.codes.item(0)
    past, labels, coming, series = outlook.course(code)
    past = seconds_of(past)[-MAX_POINTS:]
    labels = labels[-MAX_POINTS:]
    coming = np.append(past[-1:], seconds_of(coming)[:MAX_POINTS])
    forecast, lower, upper = (
        np.append(labels[-1:], values[:MAX_POINTS])
        for values in (series.forecast, *series.interval().T)
    )
    heights = np.concatenate([labels, forecast, lower, upper])
    heights = heights[np.isfinite(heights)]
    span = np.append(past, coming)

    def points(times: Floats, values: Floats) -> str:
        xs = np.interp(times, [span.min(), span.max()], [MARGIN, WIDTH - MARGIN])
        ys = np.interp(values, [heights.min(), heights.max()], [HEIGHT - MARGIN, MARGIN])
        return " ".join(f"{x:.1f},{y:.1f}" for x, y in zip(xs, ys, strict=True))

    name = escape(f"{joined(outlook.roles.parts_of(outlook.keys[code])):.60}")
    band = f"{points(coming, upper)} {points(coming[::-1], lower[::-1])}"
    return (
        f'<svg viewBox="0 0 {WIDTH} {HEIGHT}" width="{WIDTH}" style="max-width:100%" role="img">'
        f"<title>History and forecast{name and ' of '}{name}</title>"
        f'<polygon points="{band}" fill="{BLUE}" opacity="0.25"/>'
        f'<polyline points="{points(past, labels)}" fill="none" stroke="currentColor"/>'
        f'<polyline points="{points(coming, forecast)}" fill="none" stroke="{BLUE}" '
        'stroke-width="2"/></svg>'
    )
