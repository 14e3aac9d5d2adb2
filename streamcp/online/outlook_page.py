"""The contents of an outlook's page: its plan at each level, its record, and its concerns."""

from __future__ import annotations

import warnings
from collections.abc import Hashable, Sequence
from contextlib import suppress
from typing import TYPE_CHECKING, Any

from streamcp.data.times import DAY, Duration
from streamcp.forecasting.panel.replay.job import Job
from streamcp.forecasting.panel.scores.report import report
from streamcp.forecasting.panel.totals.ahead import Over
from streamcp.forecasting.panel.totals.members import NoTotalError
from streamcp.online.grouping import SeriesGroups, as_over
from streamcp.online.level_pages import Hindsight, PageLevel
from streamcp.page.concerns import concerns_of_job, concerns_of_scores
from streamcp.page.contents import Concern, Contents, PlanLine, PlanSummary
from streamcp.page.records import PastTrial, issued_record, trial_record
from streamcp.page.wording import TimeNames, counted, span_name
from streamcp.page.writing import N_PLAN_LINES

if TYPE_CHECKING:
    from streamcp.online.outlook import Outlook

Columns = tuple[Hashable, ...]


def outlook_contents(
    outlook: Outlook,
    job: Job,
    title: str,
    levels: Sequence[Any] | None = None,
    over: Any = None,
    quantiles: Sequence[float] = (),
    trial: PastTrial | None = None,
) -> Contents:
    """Gather the page of a plan. Its record is the trial's if there is one, and else the job's.

    Args:
        levels: as `Outlook.plan` takes them; by default, each start of the key's columns.
    """
    if not len(outlook):
        raise ValueError("there are no forecasts to put on a page")
    wanted = _wanted_levels(outlook, levels)
    over = as_over(over)
    times = _time_names(outlook)
    findings = report(job)
    is_on_steps = bool(job.panel and job.panel.settings.is_on_steps)
    record = trial_record(trial) if trial else issued_record(findings, is_on_steps=is_on_steps)
    hindsight = Hindsight(job, record, trial)
    # What the totals leave out concerns the reader of the page, who would never see a warning.
    with warnings.catch_warnings(record=True) as caught:
        warnings.simplefilter("always", UserWarning)
        try:
            shown = _levels(outlook, wanted, over, quantiles, hindsight)
        except NoTotalError as error:
            wanted = [outlook.roles.key_columns]
            shown = _levels(outlook, wanted, over, quantiles, hindsight)
            warnings.warn(f"the page has no totals of several series: {error}", stacklevel=1)
        plan = _summary(outlook, wanted, shown, times)
    doubts = dict.fromkeys(str(one.message) for one in caught if one.category is UserWarning)
    confidence_level = findings["confidence_level"]
    concerns = [Concern("Totals", None, f"{text[:1].upper()}{text[1:]}.") for text in doubts]
    concerns += concerns_of_job(job, findings, times)
    concerns += concerns_of_scores(record, confidence_level)
    placed = outlook.placed
    if len(shown) > 1:
        placed = placed.as_level("", outlook.roles)
    key_columns = outlook.roles.key_columns
    return Contents(
        title=title,
        subtitle=_subtitle(shown, times),
        confidence_level=confidence_level,
        times=times,
        header=list(placed.names),
        levels=[level.as_view(key_columns, is_named=len(shown) > 1) for level in shown],
        plan=plan,
        record=record,
        concerns=concerns,
        adjustments=findings["adjustments"],
    )


def trial_contents(last: Outlook, job: Job, title: str, trial: PastTrial, cause: str) -> Contents:
    """Gather the page of a validation alone, from its last outlook. `cause` says why."""
    record = trial_record(trial)
    level = PageLevel("", last, last.mean, (), Hindsight(job, record, trial), is_past=True)
    times = _time_names(last)
    confidence_level = job.model.forecasts.scorebook.level
    return Contents(
        title=title,
        subtitle=f"A trial on the past · {counted(len(level.codes), 'series')}",
        confidence_level=confidence_level,
        times=times,
        header=list(last.placed.names),
        levels=[level.as_view(last.roles.key_columns, is_named=False)],
        plan=PlanSummary(
            f"This page has no plan, since {cause}. Its charts show the trial's last forecasts "
            "beside what came."
        ),
        record=record,
        concerns=concerns_of_scores(record, confidence_level),
        adjustments=[],
        lists_past=True,
    )


def _time_names(outlook: Outlook) -> TimeNames:
    counter = None if outlook.axis.is_dated else "step"
    return TimeNames(outlook.axis.seconds or DAY, counter, outlook.roles.time)


def _wanted_levels(outlook: Outlook, levels: Sequence[Any] | None) -> list[Columns]:
    """List each level's columns once, with the coarsest first."""
    columns = outlook.roles.key_columns
    if levels is None:
        is_alone = (outlook.ahead.codes == outlook.ahead.codes[0]).all()
        return [columns] if is_alone else [columns[:n] for n in range(len(columns) + 1)]
    if not isinstance(levels, list | tuple) or not levels or None in levels:
        raise ValueError(
            'levels is a list of lists of columns, such as [[], ["store"], ["store", "item"]]'
        )
    named = (SeriesGroups.by(level, outlook.roles).of_totals.key_columns for level in levels)
    in_order = (tuple(name for name in columns if name in level) for level in named)
    return sorted(dict.fromkeys(in_order), key=len)


def _levels(
    outlook: Outlook,
    wanted: list[Columns],
    over: Over,
    quantiles: Sequence[float],
    hindsight: Hindsight,
) -> list[PageLevel]:
    """Forecast each level. Series that are not to be added up need not share their times."""
    columns = outlook.roles.key_columns
    if wanted == [columns]:
        alone = outlook if over is None else outlook.total(over)
        return [PageLevel(", ".join(map(str, columns)), alone, alone.mean, quantiles, hindsight)]
    levels = outlook.plan_levels(list(map(list, wanted)), over=over)
    return [
        PageLevel(
            level.name,
            level.outlook,
            level.plan,
            quantiles,
            hindsight,
            issued=outlook if over is None and its_columns == columns else None,
        )
        for level, its_columns in zip(levels, wanted, strict=True)
    ]


def _summary(
    outlook: Outlook, wanted: list[Columns], shown: list[PageLevel], times: TimeNames
) -> PlanSummary:
    """Sum up the first two levels over the whole horizon, or else give their first forecasts."""
    ahead = shown[0].outlook.ahead
    has_headline = len(shown[0].codes) == 1
    wanted = wanted[: 1 + has_headline]
    sums = shown[: len(wanted)]
    if ahead.over is None and (n_steps := int(ahead.horizons.max())) > 1:
        with suppress(NoTotalError):
            sums = _levels(outlook, wanted, n_steps, (), shown[0].hindsight)
    lines = [_lines(k, shown[k], level, times) for k, level in enumerate(sums)]
    headline = lines.pop(0)[0] if has_headline else None
    text = "The plan is the expected value."
    if not headline:
        text = "These are the expected values, with their intervals."
    if outlook.is_adjusted:
        text += " Adjustments are included."
    if not lines:
        return PlanSummary(text, headline)
    level = shown[len(sums) - 1]
    largest = "The largest by" if len(level.codes) > N_PLAN_LINES else "By"
    return PlanSummary(text, headline, lines[0], f"{largest} {level.name}")


def _lines(k: int, shown: PageLevel, sums: PageLevel, times: TimeNames) -> list[PlanLine]:
    """Give the first row of each of the largest series in `sums`, at its place in `shown`."""
    over = sums.outlook.ahead.over
    lines = []
    for position, name in enumerate(sums.names[:N_PLAN_LINES]):
        rows = sums.rows(position)
        when = times.of(rows.walls.item(0))
        if over is not None:
            when = f"the {span_name(over, times)} to {when}"
        numbers = (rows.columns[column].item(0) for column in ("plan", "lower", "upper"))
        lines.append(PlanLine(k, shown.names.index(name), when, *numbers))
    return lines


def _subtitle(shown: list[PageLevel], times: TimeNames) -> str:
    ahead = shown[0].outlook.ahead
    ends = (ahead.times.argmin(), ahead.times.argmax())
    walls = ahead.axis.rows_at(ahead.keys, ahead.codes[list(ends)], ahead.times[list(ends)]).times
    facts = [" to ".join(dict.fromkeys(map(times.of, walls.tolist())))]
    if (n_series := len(shown[-1].codes)) > 1:
        facts.append(f"{n_series:,} series")
    if ahead.over is not None:
        each = "each calendar " if isinstance(ahead.over, Duration) else ""
        facts.append(f"sums over {each}{span_name(ahead.over, times)}, dated by their last step")
    return " · ".join(facts)
