"""An audit's result as an image: the capital, the calibration curve and the comparison."""

from __future__ import annotations

from typing import TYPE_CHECKING, Any

import numpy as np

from streamcp._text import printable
from streamcp.audit.wording import p_text
from streamcp.terminal.audit.course import AuditCourse, power_of_ten
from streamcp.terminal.audit.hearing import Hearing, horizon_name

if TYPE_CHECKING:
    from matplotlib.axes import Axes
    from matplotlib.figure import Figure

_OBSERVED = "Observed, ±2 standard errors"
_AXES = {
    "mean": ("Mean forecast", "Mean label"),
    "quantile": ("Mean forecast", "Share of labels below"),
    "interval": ("Mean width", "Share of labels held"),
}


def draw(figure: Figure, hearing: Hearing) -> None:
    """With several horizons, the calibration and the comparison are those of the worst."""
    roles = hearing.roles
    panels = [_capital, _calibration] + [_comparison] * bool(roles.rivals)
    figure.set_size_inches(4.2 * len(panels), 4)
    for panel, axes in zip(panels, figure.subplots(1, len(panels)), strict=True):
        panel(axes, hearing)
        axes.legend(frameon=False, fontsize="small")
        axes.spines[["top", "right"]].set_visible(False)
    outcome = "fails" if hearing.has_failed else "no evidence against it"
    subject = f"{roles.forecast_name:.40} as a forecast of {roles.label:.40}"
    figure.suptitle(printable(f"{subject}: {outcome} ({p_text(hearing.p_value)})"))


def _capital(axes: Axes, hearing: Hearing) -> None:
    worst = hearing.worst
    others = [course for course in hearing.courses if course is not worst and course.n_rows]
    for n, course in enumerate(others):
        label = None if n else "The other horizons"
        axes.plot(*_capitals(course), color="silver", linewidth=0.8, label=label)
    label = printable(f"Horizon {horizon_name(worst):.20}") if others else "All Sceptics together"
    axes.plot(*_capitals(worst), color="C0", label=label)
    label = f"{'It fails' if others else 'The forecasts fail'} at {worst.auditor.threshold:.4g}"
    axes.axhline(worst.threshold, color="C3", linestyle="--", label=label)
    axes.set_title("Capital")
    _name_the_time(axes, hearing)
    axes.yaxis.set_major_formatter(lambda power, _: power_of_ten(power))
    axes.locator_params("y", integer=True)


def _calibration(axes: Axes, hearing: Hearing) -> None:
    verdict = hearing.worst.verdict
    claims = hearing.worst.claims
    _, forecasts, promised, observed = np.reshape(verdict.calibration, (-1, 4)).T
    margins = 2 * np.array(verdict.standard_errors)
    style: dict[str, Any] = {"markersize": 4, "elinewidth": 0.8}
    axes.set_title(printable(f"Calibration{_at_worst(hearing)}"))
    if len(claims) == 1:
        axes.plot(forecasts, promised, color="grey", linestyle="--", label="Honest")
        axes.errorbar(forecasts, observed, margins, marker="o", label=_OBSERVED, **style)
        axes.set(xlabel=_AXES[claims[0].kind][0], ylabel=_AXES[claims[0].kind][1])
        if claims[0].kind != "mean" and len(forecasts) and forecasts[-1] > 30 * forecasts[0] > 0:
            axes.set_xscale("log")  # The series of a panel may differ in size by far.
        return
    axes.axhline(0, color="grey", linestyle="--", label="Honest")
    for kind, marker in (("quantile", "o"), ("interval", "s")):
        of_kind = [j for j in np.argsort(promised) if claims[j].kind == kind]
        label = f"{'Below a quantile' if kind == 'quantile' else 'In the interval'}, ±2 errors"
        if of_kind:
            gaps = (observed - promised)[of_kind]
            axes.errorbar(
                promised[of_kind], gaps, margins[of_kind], marker=marker, label=label, **style
            )
    axes.set(xlabel="Level", ylabel="Share of labels, less the level")


def _comparison(axes: Axes, hearing: Hearing) -> None:
    course = hearing.worst
    roles = hearing.roles
    assert course.comparator
    rounds = _places(course)
    lower, mean, upper = (np.array(trace.points()[1]) for trace in course.interval)
    level = f"{100 * course.comparator.confidence_level:.4g}%, in all rounds at once"
    axes.fill_between(rounds, lower, upper, alpha=0.25, linewidth=0, label=level)
    axes.plot(rounds, mean, label="Mean so far")
    axes.axhline(0, color="grey", linestyle="--")
    # The first intervals are so wide that the later ones would look like a line.
    later = np.concatenate([[0.0], lower[len(rounds) // 8 :], upper[len(rounds) // 8 :]])
    later = later[np.isfinite(later)]
    if margin := np.ptp(later) / 4:
        axes.set_ylim(later.min() - margin, later.max() + margin)
    names = f"{roles.forecast_name:.20} less {roles.rival_name:.20}"
    axes.set_title(printable(names + _at_worst(hearing)))
    _name_the_time(axes, hearing)
    axes.set_ylabel(f"Difference in {course.comparator.loss} loss")


def _at_worst(hearing: Hearing) -> str:
    return f" at horizon {horizon_name(hearing.worst):.20}" * (len(hearing.courses) > 1)


def _places(course: AuditCourse) -> np.ndarray:
    """Where the points of the course's series stand: at their times, or their rounds' numbers."""
    times = course.clock.shown(np.array(course.times.points()[1]))
    return np.array(course.capital.points(1)[0]) if times is None else times


def _capitals(course: AuditCourse) -> tuple[np.ndarray, np.ndarray]:
    """From the start at 1."""
    places = _places(course)
    start = places[:1] if course.clock.is_timed else [0]
    return np.append(start, places), np.append(0, course.capital.points()[1])


def _name_the_time(axes: Axes, hearing: Hearing) -> None:
    from matplotlib.dates import AutoDateLocator, ConciseDateFormatter

    axes.set_xlabel(printable(f"{', '.join(hearing.roles.timing.time) or 'Round':.40}"))
    if hearing.worst.clock.reckoning == "dates":
        axes.xaxis.set_major_locator(locator := AutoDateLocator(minticks=3, maxticks=7))
        axes.xaxis.set_major_formatter(ConciseDateFormatter(locator))
