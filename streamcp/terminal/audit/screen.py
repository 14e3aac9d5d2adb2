"""An audit's result in the terminal: the verdict, the capital and the calibration curve."""

from collections.abc import Iterator

import numpy as np
from rich.bar import Bar
from rich.console import RenderableType, group
from rich.padding import Padding
from rich.table import Table
from rich.text import Text

from streamcp._text import printable
from streamcp.audit.calibration import shortfall
from streamcp.audit.horizons import joint_p_value
from streamcp.audit.wording import apart, shape_text
from streamcp.terminal.audit.course import AuditCourse, power_of_ten
from streamcp.terminal.audit.document import better
from streamcp.terminal.audit.hearing import Hearing, horizon_name
from streamcp.terminal.canvas import Curve, Rule
from streamcp.terminal.chart import Chart

N_STANDINGS, N_UNUSED = 4, 8
HEIGHT, MAX_WIDTH, BAR = 8, 80, 12
_TIES = "A label that equals a quantile or an end counts on the side that suits the level."
_OBSERVED = {"mean": "Mean label", "quantile": "Labels below", "interval": "Labels held"}


@group()
def of(hearing: Hearing) -> Iterator[RenderableType]:
    """With several horizons, what follows their table is of the worst."""
    roles = hearing.roles
    course = hearing.worst
    is_split = len(hearing.courses) > 1
    auditor = course.auditor
    late = f", with a lag of {auditor.lag:,}" * (auditor.lag > 0 and not is_split)
    title = f"{roles.forecast_name} as {_claimed(course)} of {roles.label}{late}"
    yield Text(printable(title), "bold")
    headline, *details = hearing.diagnosis.splitlines()
    yield Text(headline, "red" if hearing.has_failed else "green")
    for line in details:
        yield Padding.indent(printable(line.strip()), len(line) - len(line.lstrip()))
    for assumption in hearing.assumptions:
        yield Text(assumption, "yellow")
    if is_split:
        yield _heading("Horizons")
        yield _horizons(hearing)
    where = f" at horizon {horizon_name(course)}" * is_split
    if course.comparator:
        yield _heading(f"Against {roles.rival_name}{where}")
        yield Text(course.comparator.comparison().describe(roles.forecast_name, roles.rival_name))

    passed = f", reached in round {course.failed_at:,}" if course.failed_at else ""
    passed = passed if course.failed_on is None else f", reached at {course.failed_on}"
    goal = f"the forecasts fail at {auditor.threshold:.4g}"
    yield _heading(f"The Sceptics' capital{where}: {goal}{passed}")
    yield _capital(course)
    yield _standings(course)
    yield _heading(f"Calibration{where}, with two standard errors")
    yield _calibration(course)
    if not roles.is_mean:
        yield Text(_TIES, "dim")
    if roles.unused and not roles.features:
        names = ", ".join(roles.unused[:N_UNUSED]) + " and more" * (len(roles.unused) > N_UNUSED)
        hint = f"Not used: {names}. Name with --features those known when the forecast was made."
        yield Text(f"\n{printable(hint)}", "dim")


def _claimed(course: AuditCourse) -> str:
    names = [str(claim) for claim in course.claims]
    if (n := sum(claim.kind == "quantile" for claim in course.claims)) > 1:
        names[:n] = [f"{n} quantiles"]
    return " and ".join(names)


def _heading(text: str) -> Text:
    return Text(f"\n{printable(text)}", "bold")


def _capital(course: AuditCourse) -> Chart:
    """The capital on a logarithmic scale, from its start at 1, with the threshold dotted."""
    rounds, powers = (np.append(0, values) for values in course.capital.points(1))
    ends = {0: "", rounds[-1]: f"round {rounds[-1]:,}"}
    if course.clock.is_timed:
        times = course.times.kept[0], course.times.last
        ends = {end: str(course.clock.named(time)) for end, time in zip(ends, times, strict=True)}
    return Chart(
        x_range=(0, rounds[-1]),
        curves=[Curve(rounds, powers, "cyan")],
        rules=[Rule(course.threshold, "┄")],
        x_text=lambda number: ends.get(int(number), ""),
        y_text=power_of_ten,
        size=(MAX_WIDTH, HEIGHT + 1),
    )


def _horizons(hearing: Hearing) -> Table:
    """Each p-value is multiplied by the number of horizons, as the one of the verdict is."""
    roles = hearing.roles
    n = len(hearing.courses)
    has_coverage = roles.has_interval
    titles = ["Held"] * has_coverage + ["Fault"] + ["Better"] * bool(roles.rivals)
    table = _table("Horizon", "Lag", "Rows", "p", *titles)
    table.columns[4 + has_coverage].justify = "left"
    for course in hearing.courses:
        verdict = course.verdict
        points = course.verdict.calibration
        cells = [horizon_name(course), f"{course.auditor.lag:,}", f"{verdict.n_labelled:,}"]
        cells.append(f"{joint_p_value([course.auditor.p_value] * n):.2g}")
        if has_coverage:
            interval_points = points[-1:] if roles.levels else points
            n_rows = sum(point.n_rounds for point in interval_points)
            held = sum(point.n_rounds * point.observed for point in interval_points)
            cells.append(f"{held / n_rows:.1%}" if n_rows else "")
        winner = [f"found by {finding.sceptic}" for finding in verdict.findings[:1]]
        cells.append(shape_text(verdict.shape) or "".join(winner))
        cells += [better(course, roles) or "neither"] if roles.rivals else []
        table.add_row(*map(printable, cells))
    return table


def _standings(course: AuditCourse) -> Table:
    table = _table("Sceptics that added most", "Best, from 1", "Now")
    table.columns[0].justify = "left"
    for sceptic, feature, capital, peak in course.verdict.standings[:N_STANDINGS]:
        name = sceptic if feature is None else f"{sceptic} {feature}"
        table.add_row(printable(name), f"{peak:.3g}", f"{capital:.3g}")
    return table


def _calibration(course: AuditCourse) -> Table:
    """Each point's distance from the honest line, as a bar to its side."""
    verdict = course.verdict
    claims = course.claims
    points = verdict.calibration
    kind = claims[0].kind
    is_mean = kind == "mean"
    is_set = len(claims) > 1
    subject = "Level" if is_set else "Width" if kind == "interval" else "Forecast"
    observed = "Below, or held" if is_set and claims[-1].kind == "interval" else _OBSERVED[kind]
    sides = ("Too wide", "Too narrow") if kind == "interval" else ("Too high", "Too low")
    if kind != claims[-1].kind:
        sides = "High, wide", "Low, narrow"
    table = _table("Rows" if course.clock.is_timed else "Rounds", subject, observed, "±", *sides)
    table.columns[-1].justify = "left"
    gaps = np.nan_to_num([shortfall(point, claims[0]) for point in points])
    widest = np.nanmax([*np.abs(gaps), *(2 * e for e in verdict.standard_errors), 1e-300])
    colour = "red" if verdict.findings else "bright_black"
    figures = [(p.forecast, p.observed if is_mean else p.forecast) for p in points]
    spread = np.ptp(figures) if figures else 0.0
    for j, (point, gap, error) in enumerate(
        zip(points, gaps, verdict.standard_errors, strict=True)
    ):
        if point.n_rounds:
            table.add_row(
                f"{point.n_rounds:,}",
                str(claims[j]).removeprefix("the ") if is_set else _figure(point.forecast, spread),
                _figure(point.observed, spread) if is_mean else f"{point.observed:.1%}",
                f"{2 * error:.2g}" if is_mean else f"{2 * error:.1%}",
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
