"""An audit's result as an image: the capital, the calibration curve and the comparison."""

from __future__ import annotations

from typing import TYPE_CHECKING

import numpy as np

from streamcp._text import printable
from streamcp.terminal.audit.course import AuditCourse, power_of_ten

if TYPE_CHECKING:
    from matplotlib.axes import Axes
    from matplotlib.figure import Figure


def draw(figure: Figure, course: AuditCourse) -> None:
    panels = [_capital, _calibration] + [_comparison] * bool(course.comparator)
    figure.set_size_inches(4.2 * len(panels), 4)
    for panel, axes in zip(panels, figure.subplots(1, len(panels)), strict=True):
        panel(axes, course)
        axes.legend(frameon=False)
        axes.spines[["top", "right"]].set_visible(False)
    outcome = "fails" if course.verdict.findings else "no evidence against it"
    subject = f"{course.roles.forecast:.40} as a forecast of {course.roles.label:.40}"
    figure.suptitle(printable(f"{subject}: {outcome} (p = {course.auditor.p_value:.2g})"))


def _capital(axes: Axes, course: AuditCourse) -> None:
    rounds, powers = (np.append(0, values) for values in course.capital.points(1))
    axes.plot(rounds, powers, label="All Sceptics together")
    label = f"The forecasts fail at {course.auditor.threshold:.4g}"
    axes.axhline(course.threshold, color="C3", linestyle="--", label=label)
    axes.set(title="Capital", xlabel="Round")
    axes.yaxis.set_major_formatter(lambda power, _: power_of_ten(power))
    axes.locator_params("y", integer=True)


def _calibration(axes: Axes, course: AuditCourse) -> None:
    _, forecasts, promised, observed = zip(*course.verdict.calibration, strict=True)
    axes.plot(forecasts, promised, color="grey", linestyle="--", label="Honest")
    axes.plot(forecasts, observed, marker="o", markersize=4, label="Observed")
    is_mean = course.auditor.quantile is None
    axes.set(title="Calibration", xlabel="Mean forecast")
    axes.set_ylabel("Mean label" if is_mean else "Share of labels below")


def _comparison(axes: Axes, course: AuditCourse) -> None:
    assert course.comparator
    rounds = course.interval[0].points(1)[0]
    lower, mean, upper = (np.array(trace.points()[1]) for trace in course.interval)
    level = f"{100 * course.comparator.confidence_level:.6g}%, in all rounds at once"
    axes.fill_between(rounds, lower, upper, alpha=0.25, linewidth=0, label=level)
    axes.plot(rounds, mean, label="Mean so far")
    axes.axhline(0, color="grey", linestyle="--")
    # The first intervals are so wide that the later ones would look like a line.
    later = np.concatenate([[0.0], lower[len(rounds) // 8 :], upper[len(rounds) // 8 :]])
    later = later[np.isfinite(later)]
    if margin := np.ptp(later) / 4:
        axes.set_ylim(later.min() - margin, later.max() + margin)
    names = f"{course.roles.forecast:.20} less {course.roles.rival:.20}"
    axes.set(title=printable(names), xlabel="Round")
    axes.set_ylabel(f"Difference in {course.comparator.loss} loss")
