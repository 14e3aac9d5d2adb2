"""The page of a report: what a job has issued, and how that has fared."""

import copy
from collections.abc import Hashable, Sequence
from functools import partial

import numpy as np

from streamcp._numerics.arrays import Floats
from streamcp.data.features import objects
from streamcp.data.times import DAY
from streamcp.forecasting.panel.calendar.axis import Axis
from streamcp.forecasting.panel.issued import KEPT_LEVELS
from streamcp.forecasting.panel.panel import Panel
from streamcp.forecasting.panel.replay.job import Job
from streamcp.forecasting.panel.replay.replay import Replay
from streamcp.forecasting.panel.replay.schedule import Schedule
from streamcp.forecasting.panel.scores.report import (
    N_LATELY,
    Course,
    Findings,
    courses,
    has_times,
    is_dated,
    report,
    series_name,
)
from streamcp.forecasting.panel.summaries import LABEL, TIME
from streamcp.page.concerns import concerns_of_job, concerns_of_scores
from streamcp.page.contents import (
    NO_ROWS,
    Contents,
    Dated,
    LevelView,
    PlanLine,
    PlanSummary,
    Scores,
    SeriesView,
)
from streamcp.page.document import MAX_SERIES
from streamcp.page.records import issued_record
from streamcp.page.wording import TimeNames, counted, joined

QUARTILES = 0.25, 0.75
MIN_HISTORY = 48


def report_contents(job: Job, target: str | None, wanted: Sequence[str] = ()) -> Contents:
    """Gather the page of a job's report, with all its series or with those that are wanted."""
    findings = report(job)
    times = time_names(job)
    panel = job.panel
    record = issued_record(findings, is_on_steps=bool(panel and panel.settings.is_on_steps))
    by_series = record.by_series if record else {}
    confidence_level = findings["confidence_level"]
    concerns = concerns_of_job(job, findings, times)
    concerns += concerns_of_scores(record, confidence_level)
    if wanted:
        concerns = [one for one in concerns if one.series is None or one.series in wanted]
    troubled = [one.series for one in concerns if one.series and one.series in findings["series"]]
    names = list(dict.fromkeys(wanted or [*troubled, *findings["series"]]))
    found = courses(job, names[:MAX_SERIES])
    keys = {series_name(job, key): key for key in _keys(job)}
    roles = job.model.roles
    views = [
        _view(job, keys.get(name), found.get(name), by_series.get(name))
        for name in names[:MAX_SERIES]
    ]
    level = LevelView(
        joined(roles.key_columns), names, partial(map, views.__getitem__), is_watched=True
    )
    return Contents(
        title=f"Forecasts of {target}" if target else "Forecasts",
        subtitle=_subtitle(findings, len(names)),
        confidence_level=confidence_level,
        times=times,
        header=[*roles.key_columns, times.counter if roles.time is None else roles.time],
        levels=[level],
        plan=_open_forecasts(findings, views, times),
        record=record,
        concerns=concerns,
        adjustments=findings["adjustments"],
        lists_past=True,
    )


def job_view(panel: Panel) -> Job:
    """Make a job to read a panel's report through, which leaves the panel as it is."""
    twin = copy.copy(panel)
    twin.keeper = copy.copy(panel.keeper)  # A job turns off its keeper's warnings.
    return Job(twin, Replay(Schedule()))


def time_names(job: Job) -> TimeNames:
    if not is_dated(job):
        return TimeNames(DAY, "step" if has_times(job) else "row", job.model.roles.time)
    assert job.panel
    memory = job.panel.memory
    steps = memory.histories.steps(np.flatnonzero(memory.histories.lengths > 1))
    return TimeNames(float(np.median(steps)) if len(steps) else memory.axis.seconds or DAY)


def on_wall_clock(axis: Axis, key: Hashable, times: Floats, columns: dict[str, Floats]) -> Dated:
    """Date a series' columns, whose times are on this axis."""
    rows = axis.rows_at([key], np.zeros(len(times), np.int64), times)
    return Dated(rows.times, columns, rows.offsets)


def seconds_of(times: np.ndarray) -> Floats:
    """Undo the form that a course gives its times: dates, or numbers of steps."""
    return times.astype(np.int64).astype(np.float64) if times.dtype.kind == "M" else times * DAY


def split_course(course: Course) -> tuple[Dated, Dated]:
    """Part a series' rounds into those up to its last label, and those that are to come."""
    walls = seconds_of(course.times)
    columns = dict(zip(("forecast", "lower", "upper"), course.forecasts.T, strict=False))
    quartiles = {f"q{q}": course.forecasts[:, 3 + KEPT_LEVELS.index(q)] for q in QUARTILES}
    n_past = np.flatnonzero(~np.isnan(course.labels)).max(initial=-1) + 1
    tried = Dated(walls, columns | {"label": course.labels})[:n_past]
    return tried, Dated(walls, columns | quartiles)[n_past:]


def _keys(job: Job) -> list[Hashable]:
    memory = job.model.memory
    return [*job.model.forecasts.keys, *(memory.living() if memory else ())]


def _view(job: Job, key: Hashable, course: Course | None, scores: Scores | None) -> SeriesView:
    cells = list(job.model.roles.parts_of(key))
    tried, ahead = split_course(course) if course else (NO_ROWS, NO_ROWS)
    tried = tried[-N_LATELY:]
    n_labels = max(len(tried), min(4 * len(ahead), N_LATELY), MIN_HISTORY)
    return SeriesView(cells, _history(job, key, n_labels), tried, ahead, scores=scores)


def _history(job: Job, key: Hashable, n_labels: int) -> Dated:
    """Take a series' latest labels, which include those that no forecast was made for."""
    if not (job.panel and has_times(job)):
        return NO_ROWS
    memory = job.panel.memory
    codes = memory.histories.codes(objects([key]))
    if codes.item() < 0:
        return NO_ROWS
    rows = memory.histories.table[
        memory.histories.starts(codes).item() : memory.histories.ends(codes).item()
    ][-n_labels:]
    return on_wall_clock(memory.axis, key, rows[:, TIME].copy(), {"label": rows[:, LABEL].copy()})


def _subtitle(findings: Findings, n_series: int) -> str:
    return (
        f"{counted(n_series, 'series')} · {counted(findings['n_labels'], 'forecast')} judged · "
        f"{findings['n_open']:,} open"
    )


def _open_forecasts(findings: Findings, views: list[SeriesView], times: TimeNames) -> PlanSummary:
    """Give each series' next forecast, the largest first. A report has no totals."""
    lines = []
    for position, view in enumerate(views):
        if len(view.ahead):
            numbers = (view.ahead.columns[name].item(0) for name in ("forecast", "lower", "upper"))
            lines.append(PlanLine(0, position, times.of(view.ahead.walls.item(0)), *numbers))
    if not lines:
        return PlanSummary("No forecast is open for a time after the latest actual value.")
    n_open = findings["n_open"]
    text = f"{counted(n_open, 'forecast')} {'is' if n_open == 1 else 'are'} waiting for the actual "
    text += "value." if n_open == 1 else "values."
    if any(one["n_open"] for one in findings["adjustments"]):
        text += " They are shown as the model made them, before any adjustments."
    lines.sort(key=lambda line: -abs(line.value))
    if len(views) == 1:
        return PlanSummary(text, lines[0])
    return PlanSummary(text, None, lines, "Next forecasts and intervals")
