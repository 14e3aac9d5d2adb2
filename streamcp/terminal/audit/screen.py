"""An audit's result in the terminal: the verdict, the capital and the calibration curve."""

from collections.abc import Iterator

import numpy as np
from rich.bar import Bar
from rich.console import RenderableType, group
from rich.padding import Padding
from rich.table import Table
from rich.text import Text
from uniplot import plot_to_string

from streamcp._text import printable
from streamcp.audit.calibration import shortfall
from streamcp.audit.wording import apart
from streamcp.terminal.audit.course import AuditCourse, power_of_ten
from streamcp.terminal.console import stdout

N_STANDINGS, N_UNUSED = 4, 8
HEIGHT, MAX_WIDTH, GUTTER, BAR = 8, 70, 10, 12


@group()
def of(course: AuditCourse) -> Iterator[RenderableType]:
    roles, auditor, verdict = course.roles, course.auditor, course.verdict
    kind = "the mean" if auditor.quantile is None else f"the {auditor.quantile:g} quantile"
    late = f", with a lag of {auditor.lag:,}" * bool(auditor.lag)
    yield Text(printable(f"{roles.forecast} as {kind} of {roles.label}{late}"), "bold")
    headline, *details = verdict.diagnosis.splitlines()
    yield Text(headline, "red" if verdict.findings else "green")
    for line in details:
        yield Padding.indent(line.strip(), len(line) - len(line.lstrip()))
    if course.comparator:
        yield _heading(f"Against {roles.rival}")
        yield Text(course.comparator.comparison().describe(roles.forecast, roles.rival or ""))

    passed = f", reached in round {course.failed_at:,}" if course.failed_at else ""
    yield _heading(f"The Sceptics' capital: the forecasts fail at {auditor.threshold:.4g}{passed}")
    yield from _capital(course)
    yield _standings(course)
    yield _heading("Calibration")
    yield _calibration(course)
    if roles.unused and not roles.features:
        names = ", ".join(roles.unused[:N_UNUSED]) + " and more" * (len(roles.unused) > N_UNUSED)
        hint = f"Not used: {names}. Name with --features those known when the forecast was made."
        yield Text(f"\n{printable(hint)}", "dim")


def _heading(text: str) -> Text:
    return Text(f"\n{printable(text)}", "bold")


def _capital(course: AuditCourse) -> Iterator[Text]:
    """The capital on a logarithmic scale, from its start at 1, with the threshold dotted."""
    rounds, powers = (np.append(0, values) for values in course.capital.points(1))
    low, high = powers.min(), max(powers.max(), course.threshold)
    width = max(min(stdout.width - GUTTER - 1, MAX_WIDTH), 10)
    picture = plot_to_string(
        # uniplot leaves out what lies on the upper and the right edge of its view.
        xs=rounds / rounds[-1] * 0.9999,
        ys=(powers - low) / (high - low) * 0.9999,
        **{"x_min": 0, "x_max": 1, "y_min": 0, "y_max": 1, "x_gridlines": [], "y_gridlines": []},
        **{"width": width, "height": HEIGHT, "lines": True, "character_set": "braille"},
        **{"color": False, "x_labels": False, "y_labels": False},
    )
    rule = int((high - course.threshold) / (high - low) * HEIGHT * 0.9999)
    ticks = {0: high, HEIGHT - 1: low, rule: course.threshold}
    for i, line in enumerate(picture.splitlines()[1:-1]):
        tick = f"{power_of_ten(ticks[i])}┤" if i in ticks else "│"
        blank = ("┄" if i == rule else " ", "dim")
        dots = (blank if dot in " \u2800" else (dot, "cyan") for dot in line[1 : width + 1])
        yield Text.assemble((tick.rjust(GUTTER), "dim"), *dots, no_wrap=True)
    yield Text(" " * GUTTER + f"round {rounds[-1]:,}".rjust(width), "dim")


def _standings(course: AuditCourse) -> Table:
    table = _table("Sceptics that added most", "Best, from 1", "Now")
    table.columns[0].justify = "left"
    for sceptic, feature, capital, peak in course.verdict.standings[:N_STANDINGS]:
        name = sceptic if feature is None else f"{sceptic} {feature}"
        table.add_row(printable(name), f"{peak:.3g}", f"{capital:.3g}")
    return table


def _calibration(course: AuditCourse) -> Table:
    """Each point's distance from the honest line, as a bar to its side."""
    points, is_mean = course.verdict.calibration, course.auditor.quantile is None
    observed = "Mean label" if is_mean else "Labels below"
    table = _table("Rounds", "Forecast", observed, "Too high", "Too low")
    table.columns[-1].justify = "left"
    gaps = [shortfall(point, course.auditor.quantile) for point in points]
    widest = max(map(abs, gaps)) or 1.0
    colour = "red" if course.verdict.findings else "bright_black"
    spread = np.ptp([(p.forecast, p.observed if is_mean else p.forecast) for p in points])
    for point, gap in zip(points, gaps, strict=True):
        table.add_row(
            f"{point.n_rounds:,}",
            _figure(point.forecast, spread),
            _figure(point.observed, spread) if is_mean else f"{point.observed:.1%}",
            Bar(1, 1 + min(gap / widest, 0), 1, width=BAR, color=colour),
            Bar(1, 0, max(gap / widest, 0), width=BAR, color=colour),
        )
    return table


def _figure(value: float, spread: float) -> str:
    """The value, with enough decimals to show a hundredth of the spread."""
    if not 1e-6 < spread < 1e12:
        return apart(value, value + spread)[0]
    return f"{value:z,.{max(2 - int(np.floor(np.log10(spread))), 0)}f}"


def _table(*titles: str) -> Table:
    table = Table(box=None, header_style="dim", padding=(0, 1))
    for title in titles:
        table.add_column(title, justify="right", overflow="fold")
    return table
