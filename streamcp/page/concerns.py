"""What needs attention, in sentences for a reader who does not run the job."""

from collections.abc import Iterator
from typing import Any

import numpy as np

from streamcp.data.times import DAY
from streamcp.forecasting.panel.replay.job import Job
from streamcp.forecasting.panel.scores.briefing import MOVED, SURPRISING, Records, briefing
from streamcp.forecasting.panel.scores.report import (
    N_LATELY,
    Findings,
    has_times,
    is_dated,
    series_name,
)
from streamcp.page.contents import Concern, Scores, TrackRecord
from streamcp.page.records import error_ratio
from streamcp.page.wording import TimeNames, amount, counted, decimals_for, share

N_RECENT_TIMES = 3
# A series' scores are a concern once so many of its forecasts have been judged, if its error is so
# many times the naive forecast's, or its intervals have missed so many times as often as planned.
MIN_JUDGED, WORSE, MISSING = 24, 1.25, 3

_UNUSUAL = {
    "set_aside": ("Set aside", "dated far from all others, and not learned"),
    "wild": ("Wild values", "wildly far from the others"),
}


def concerns_of_job(job: Job, findings: Findings, times: TimeNames) -> list[Concern]:
    """List what has happened to a job's series of late, the most pressing kind first."""
    keeper = job.panel.keeper if job.panel else None
    found = briefing(job.model.forecasts, keeper, _n_before_recent(job))
    for records in found.values():
        for one in records:
            one["series"] = series_name(job, one["series"])
            one["time"] = times.of(one["time"])
    return [*_stopped(findings, times), *_briefed(found), *_unusual(findings["unusual"])]


def concerns_of_scores(record: TrackRecord | None, confidence_level: float) -> list[Concern]:
    """List the series that have been forecast badly, the worst of each kind first."""
    if record is None:
        return []
    by_series = record.by_series.items()
    judged = {name: one for name, one in by_series if one["n_labels"] >= MIN_JUDGED}
    concerns: list[Concern] = []
    for name, one in sorted(judged.items(), key=lambda item: item[1]["coverage"]):
        concerns += _often_missed(name, one, confidence_level)
    if not concerns and record.overall["n_labels"] >= MIN_JUDGED:
        concerns += _often_missed(None, record.overall, confidence_level)
    for name, one in sorted(judged.items(), key=lambda item: -(error_ratio(item[1]) or 0)):
        if (error_ratio(one) or 0) >= WORSE:
            text = (
                f"Its forecasts were off by {amount(one['error'])} on average, and the naive "
                f"ones by {amount(one['naive']['error'])}."
            )
            concerns.append(Concern("Behind naive", name, text))
    return concerns


def _often_missed(name: str | None, scores: Scores, confidence_level: float) -> Iterator[Concern]:
    """Of one series, or of all together."""
    if 1 - scores["coverage"] >= MISSING * (1 - confidence_level):
        text = (
            f"Only {share(scores['coverage'])} of {'all' if name is None else 'its'} "
            f"{scores['n_labels']:,} intervals held the actual value, where the aim is "
            f"{share(confidence_level)}."
        )
        yield Concern("Often missed", name, text)


def _n_before_recent(job: Job) -> int:
    """Count the labels before those of the latest few times, or of the latest day."""
    book = job.model.forecasts.scorebook
    times = book.settled["time"]
    if not (len(times) and has_times(job)):
        return max(book.n_settled - N_LATELY, 0)
    start = np.unique(times)[-N_RECENT_TIMES:][0]
    if is_dated(job):
        start = min(start, times.max() - DAY)
    return book.n_settled - len(times) + int((times >= start).argmax())


def _stopped(findings: Findings, times: TimeNames) -> Iterator[Concern]:
    for name, one in findings["series"].items():
        if one["is_silent"]:
            last = one["last_label"]
            since = "" if last is None else f" since {times.of_finding(last)}"
            yield Concern("Silent", name, f"No actual value has come{since}, while others have.")
        if stuck := one["stuck"]:
            text = (
                f"The last {stuck['n_labels']:,} actual values, since "
                f"{times.of_finding(stuck['since'])}, have all been {amount(stuck['label'])}."
            )
            yield Concern("Stuck", name, text)


def _briefed(found: dict[str, Records]) -> Iterator[Concern]:
    rung = set()
    for one in found["alarms"]:
        if one["series"] not in rung:
            rung.add(one["series"])
            text = f"Its errors have changed, by the alarm of {one['time']}."
            yield Concern("Alarm", one["series"], text)
    surprised = set()
    for one in found["surprises"]:
        if one["p_value"] <= SURPRISING and one["series"] not in surprised:
            surprised.add(one["series"])
            yield Concern("Surprise", one["series"], _surprise(one))
    for one in found["streaks"]:
        kind = "Forecast low" if one["excess"] > 0 else "Forecast high"
        yield Concern(kind, one["series"], _streak(one))
    for one in found["moves"]:
        if abs(one["widths"]) >= MOVED:
            text = (
                f"The forecast for {one['time']} went from {amount(one['before'])} to "
                f"{amount(one['forecast'])}."
            )
            yield Concern("Moved", one["series"], text)


def _surprise(one: dict[str, Any]) -> str:
    decimals = decimals_for(*(np.array([one[name]]) for name in ("forecast", "lower", "upper")))
    label, forecast, lower, upper = (
        amount(one[name], decimals) for name in ("label", "forecast", "lower", "upper")
    )
    return f"The value for {one['time']} was {label}, against {forecast} ({lower} to {upper})."


def _streak(one: dict[str, Any]) -> str:
    size = amount(abs(one["excess"])) if one["share"] is None else share(abs(one["share"]))
    side = "above" if one["excess"] > 0 else "below"
    expected = "those before them" if one["is_shift"] else "their forecasts"
    return (
        f"Since {one['time']}, {one['n_labels']:,} actual values have been {size} {side} "
        f"{expected}."
    )


def _unusual(unusual: dict[str, Any]) -> Iterator[Concern]:
    for kind, (title, what) in _UNUSUAL.items():
        if n := unusual[kind]["n"]:
            examples = "; ".join(unusual[kind]["examples"][:3])
            verb = "was" if n == 1 else "were"
            yield Concern(title, None, f"{counted(n, 'row')} {verb} {what}: {examples}.")
