"""One run of `audit`: the table is read, and each of its horizons is audited."""

import math
from collections import defaultdict
from collections.abc import Callable, Hashable, Iterable, Iterator
from contextlib import ExitStack
from dataclasses import replace
from itertools import chain
from pathlib import Path
from typing import NamedTuple

import numpy as np

from streamcp.audit import Auditor, Comparator
from streamcp.audit.horizons import Lead, horizons_and_lags, joint_p_value, level_of_each
from streamcp.audit.inputs import read_lag
from streamcp.audit.wording import count, p_text
from streamcp.data.times import DAY
from streamcp.files.sources.formats import open_table
from streamcp.files.sources.text_table import TextTable
from streamcp.files.sources.unnamed_dates import refuse_newest_first
from streamcp.terminal.audit.course import AuditCourse, pinball_levels
from streamcp.terminal.audit.dates import DateWatch, possible_times
from streamcp.terminal.audit.forecasters import ForecasterWatch
from streamcp.terminal.audit.interval_level import IntervalLevel
from streamcp.terminal.audit.options import ClaimOptions, TimingOptions
from streamcp.terminal.audit.ordering import Docket, side_by_side
from streamcp.terminal.audit.reading import AuditedRow, Reader, without_infinite_ends
from streamcp.terminal.audit.records import records_of
from streamcp.terminal.audit.roles import (
    LABELS,
    AuditedColumns,
    choose_roles,
    id_columns,
    is_from_job,
    named,
    placing_columns,
    respell_our_columns,
)
from streamcp.terminal.audit.spool import open_spool
from streamcp.terminal.console import progress_bar
from streamcp.terminal.options import TableOptions

MAX_HORIZONS = 1000
_WITHOUT_ORIGINS = (
    "The table does not say how far ahead its rows were forecast, so each {}'s labels are taken to "
    "be known before the next one's forecasts. If they were not, as after --delay, give --lag, or "
    "write the table with --origins."
)


class Hearing(NamedTuple):
    """The audits of a table: one for each horizon, or else one whose horizon is None.

    Attributes:
        assumptions: what the table did not say, in sentences.
    """

    roles: AuditedColumns
    courses: list[AuditCourse]
    confidence_level: float
    assumptions: list[str]

    @property
    def p_value(self) -> float:
        return joint_p_value([course.auditor.p_value for course in self.courses])

    @property
    def has_failed(self) -> bool:
        return any(course.failed_at for course in self.courses)

    @property
    def worst(self) -> AuditCourse:
        """The horizon with the least p-value."""
        return min(self.courses, key=lambda c: (not c.verdict.n_labelled, c.auditor.p_value))

    @property
    def n_labelled(self) -> int:
        return sum(course.verdict.n_labelled for course in self.courses)

    @property
    def diagnosis(self) -> str:
        if len(self.courses) == 1:
            return self.worst.verdict.diagnosis
        headline, *details = self.worst.verdict.diagnosis.splitlines()
        extent = f"{count(self.n_labelled, 'row')} at {len(self.courses):,} horizons"
        if not self.has_failed:
            caveat = headline.partition("). ")[2]
            return (
                f"No evidence against the forecasts in {extent} ({p_text(self.p_value)}). {caveat}"
            )
        n_failed = sum(bool(course.failed_at) for course in self.courses)
        headline = f"The forecasts fail the audit ({p_text(self.p_value)}, {extent})."
        which = (
            f"They fail at {count(n_failed, 'horizon')}, and worst at {horizon_name(self.worst)}."
        )
        return "\n".join([headline, which, *details])


def horizon_name(course: AuditCourse) -> str:
    return f"{course.horizon:g}" if isinstance(course.horizon, float) else str(course.horizon)


def hear(
    file: Path,
    options: TableOptions,
    claims: ClaimOptions,
    when: TimingOptions,
    loss: str | None,
    level: float,
) -> Hearing:
    lag = read_lag(when.lag or 0)
    has_bounds = bool(options.bounds or options.stages)
    options = options if has_bounds else replace(options, bounds=(-math.inf, math.inf))
    with ExitStack() as stack:
        table = _open(stack, file, options)
        respell_our_columns(table)
        progress = stack.enter_context(progress_bar("Lines"))
        blocks = iter(table)
        if (block := next(blocks, None)) is None:
            raise ValueError("the table has no rows")
        first = next(records_of(block[:1]))
        roles = choose_roles(table, first, options, claims, when)
        if not roles.timing.time:
            options.require_no_time_format()
        if roles.is_mean and not has_bounds:
            raise ValueError(
                "give the label's range with --bounds LO HI, or its --stages. Only a --quantile "
                "or an --interval needs none"
            )
        table.sample = without_infinite_ends(table.sample, roles)
        columns = options.columns(table)
        undated = [] if roles.timing.time else possible_times(first, roles.unused, roles.features)
        if is_from_job(table):  # It has forecast the rows as they stood, whatever their dates.
            refuse_newest_first(table.sample, undated)
            undated = []
        dates = DateWatch(undated, lag)
        unnamed = roles.unused + roles.features * claims.all_features
        forecasters = ForecasterWatch(unnamed, placing_columns(table))
        intervals = IntervalLevel()
        reader = Reader(table, columns, roles, options.out_of_bounds or "error", when.date_order)
        lacks_level = roles.has_interval and claims.interval is None
        watchers = [forecasters.see, dates.see, *[intervals.see] * lacks_level]
        rows = _with_progress(reader, reader.rows(chain([block], blocks), watchers), progress)

        rounds: Iterable[list[AuditedRow]] = ([row] for row in rows)
        horizons = dict[Lead, Hashable]()
        lags = dict[Hashable, int]({None: 0})
        assumptions = list[str]()
        if roles.timing.time or lacks_level:
            docket = Docket(stack.enter_context(open_spool()), rows)
            rounds = docket.rounds()
            if roles.level_column:
                roles = roles._replace(levels=_levels(roles, docket.levels))
                rounds = (side_by_side(rows, roles.levels) for rows in rounds)
            if docket.leads and (roles.timing.origin or roles.timing.horizon):
                horizons, lags = horizons_and_lags(docket.leads)
            elif docket.leads and is_from_job(table) and when.lag is None:
                lags[None] = _times_in_a_day([lead.time for lead in docket.leads]) - 1
                assumptions.append(_WITHOUT_ORIGINS.format("day" if lags[None] else "time"))
        if not roles.timing.time and len(id := id_columns(table)) > 1:
            assumptions.append(
                f"The rows are taken to be in the order of their forecasts. If {id[-1]!r} has "
                "their times, name it with --time."
            )
        forecasters.conclude()
        interval, doubt = intervals.conclude() if lacks_level else (claims.interval, None)
        if len(lags) > MAX_HORIZONS:
            raise ValueError(
                f"there are over {MAX_HORIZONS:,} horizons: --drop their column and the origins', "
                "and give the greatest --lag"
            )
        terms = tuple(columns.bounds), interval, loss, level_of_each(level, len(lags))
        courses = {h: _course(roles, h, its_lag + lag, *terms) for h, its_lag in lags.items()}
        _play(rounds, horizons, courses)

    hearing = Hearing(roles, list(courses.values()), level, [*assumptions, *filter(None, [doubt])])
    reader.conclude(hearing.n_labelled, sum(course.n_rows for course in hearing.courses))
    return hearing


def _open(stack: ExitStack, file: Path, options: TableOptions) -> TextTable:
    if options.target is not None:
        return stack.enter_context(open_table(file, options.layout()))
    table = stack.enter_context(open_table(file, replace(options, target=LABELS[0]).layout(LABELS)))
    try:
        table.target = named(table.names, LABELS) or table.expect(LABELS[0])
    except ValueError as error:
        raise ValueError(f"name the label's column with --target, as {error}") from None
    return table


def _with_progress(
    reader: Reader, rows: Iterable[AuditedRow], progress: Callable[[int, None], None]
) -> Iterator[AuditedRow]:
    for n, row in enumerate(rows):
        if n % 1024 == 0:
            progress(reader.line, None)
        yield row


def _times_in_a_day(times: list[float]) -> int:
    """A job with several may well forecast a day at once, which a lag of a day allows for."""
    distinct = np.unique(times)
    return max(round(DAY / np.median(np.diff(distinct))), 1) if len(distinct) > 1 else 1


def _levels(roles: AuditedColumns, found: set[float]) -> tuple[float, ...]:
    """Those of a long table that are to be audited."""
    for level in roles.levels or ([] if found else [None]):
        if level not in found:
            raise ValueError(f"{roles.level_column!r} has no level{f' {level:g}' if level else ''}")
    return roles.levels or tuple(sorted(found))


def _course(
    roles: AuditedColumns,
    horizon: Hashable,
    lag: int,
    bounds: tuple[float, ...],
    interval: float | None,
    loss: str | None,
    level: float,
) -> AuditCourse:
    quantile = roles.levels[0] if len(roles.levels) == 1 else roles.levels or None
    auditor = Auditor(bounds, quantile=quantile, interval=interval, lag=lag, confidence_level=level)
    if not roles.rivals:
        return AuditCourse(horizon, auditor, None)
    loss = loss or ("squared" if roles.is_mean else "pinball")
    levels = pinball_levels(auditor)
    if loss != "pinball" and len(levels) > 1:
        raise ValueError("several quantiles or an interval are compared by --loss pinball")
    of_loss = levels or None if loss == "pinball" else None
    return AuditCourse(horizon, auditor, Comparator(bounds, loss, level, quantile=of_loss, lag=lag))


def _play(
    rounds: Iterable[list[AuditedRow]],
    horizons: dict[Lead, Hashable],
    courses: dict[Hashable, AuditCourse],
) -> None:
    for rows in rounds:
        by_horizon = defaultdict(list)
        for row in rows:
            by_horizon[horizons.get(row.lead) if row.lead else None].append(row)
        for horizon, its_rows in by_horizon.items():
            courses[horizon].add(its_rows)
    for course in courses.values():
        course.catch_up()
