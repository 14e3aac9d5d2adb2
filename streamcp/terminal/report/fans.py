"""A fan chart for each series."""

from __future__ import annotations

from typing import TYPE_CHECKING

import numpy as np

from streamcp._text import printable
from streamcp.forecasting.panel.issued import KEPT_LEVELS
from streamcp.forecasting.panel.scores.report import Course, Findings
from streamcp.online.charts import draw_fan
from streamcp.terminal.console import warn
from streamcp.terminal.series_charts import MAX_CHARTS, finish, stacked_axes

if TYPE_CHECKING:
    from matplotlib.axes import Axes
    from matplotlib.figure import Figure


def draw(figure: Figure, findings: Findings, courses: dict[str, Course], target: str) -> None:
    if len(findings["series"]) > MAX_CHARTS:
        warn(f"the image has the worst {MAX_CHARTS} series: name others with --series")
    if not courses:
        figure.text(0.5, 0.5, "Nothing has been forecast yet.", ha="center")
        return
    for axes, (name, course) in zip(
        stacked_axes(figure, len(courses)), courses.items(), strict=True
    ):
        _draw_series(axes, course, findings["series"][name]["alarms"])
        coverage = findings["series"][name]["lately"]["coverage"]
        lately = "" if coverage is None else f": {coverage:.0%} covered lately"
        axes.set_title(f"{printable(name):.60}{lately}", loc="left", fontsize="medium")
    finish(figure, target)


def _draw_series(axes: Axes, course: Course, alarms: list[str | int]) -> None:
    times, forecasts, labels = course
    bands = dict(zip(KEPT_LEVELS, forecasts[:, 3:].T, strict=True))
    draw_fan(axes, times, forecasts[:, :3], bands, labels)
    missed = (labels < forecasts[:, 1]) | (labels > forecasts[:, 2])
    axes.plot(times[missed], labels[missed], "rx", markersize=4, label="outside the interval")
    rang = np.array(alarms, times.dtype)
    if (shown := rang[rang >= times[0]]).size:
        place = axes.get_xaxis_transform()
        axes.vlines(shown, 0, 1, "red", lw=0.8, transform=place, label="alarm")
