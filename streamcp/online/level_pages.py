"""One level of a plan as its page shows it: each series with its history, parts and record."""

from __future__ import annotations

from collections.abc import Hashable, Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import TYPE_CHECKING, NamedTuple

import numpy as np

from streamcp._numerics.arrays import Floats
from streamcp.forecasting.panel.reasons.parts import parts_of
from streamcp.forecasting.panel.reasons.wording import in_words
from streamcp.forecasting.panel.replay.job import Job
from streamcp.forecasting.panel.scores.report import Course, courses
from streamcp.page.contents import NO_ROWS, Dated, LevelView, Scores, SeriesView, TrackRecord
from streamcp.page.records import PastTrial
from streamcp.page.states import QUARTILES, on_wall_clock, seconds_of, split_course
from streamcp.page.wording import name_of_series

if TYPE_CHECKING:
    from streamcp.online.outlook import Outlook

N_TRIED = 60  # Of a series' past forecasts, the latest so many are drawn.
_UNSHOWN = "origin", "horizon", "mean"


class Hindsight(NamedTuple):
    """What has been judged: a trial's forecasts if there is one, and else those of the job."""

    job: Job
    record: TrackRecord | None
    trial: PastTrial | None


class _Forecasts:
    """The columns and the parts of an outlook, which are worked out once for all its series."""

    def __init__(self, outlook: Outlook, plan: Floats, quantiles: Sequence[float]) -> None:
        self.outlook = outlook
        columns = outlook.columns(list(dict.fromkeys([*QUARTILES, *quantiles])))
        self._columns = {"plan": plan} | {n: c for n, c in columns.items() if n not in _UNSHOWN}

    @cached_property
    def parts(self) -> dict[Hashable, Floats]:
        return self.outlook.parts()

    def of(self, code: int, *, are_parts: bool = False) -> Dated:
        ahead = self.outlook.ahead
        (rows,) = (ahead.codes == code).nonzero()
        columns = self.parts if are_parts else self._columns
        found = {str(name): values[rows] for name, values in columns.items()}
        return on_wall_clock(ahead.axis, ahead.keys[code], ahead.times[rows], found)

    @cached_property
    def _parts_of_means(self) -> dict[Hashable, Floats]:
        return parts_of(self.outlook.ahead, self.outlook.basis, are_of_means=True)

    def reason(self, code: int) -> str:
        (rows,) = (self.outlook.ahead.codes == code).nonzero()
        parts = {name: values[rows] for name, values in self._parts_of_means.items()}
        return in_words(self.outlook.ahead[rows], parts)


@dataclass
class PageLevel:
    """The series of one level, the largest first.

    Attributes:
        issued: the forecasts that the level was taken from, if it adds none of them up. A plan
            leaves out those that its totals cannot take, such as of a series that has ended.
        is_past: whether the forecasts are those of a trial, whose labels have come.
    """

    name: str
    outlook: Outlook
    plan: Floats
    quantiles: Sequence[float]
    hindsight: Hindsight
    issued: Outlook | None = None
    is_past: bool = False

    def __post_init__(self) -> None:
        outlook = self.outlook
        sizes = np.bincount(outlook.ahead.codes, np.abs(self.plan), len(outlook.keys))
        codes = np.unique((outlook if self.issued is None else self.issued).ahead.codes)
        self.codes: list[int] = codes[np.argsort(-sizes[codes], kind="stable")].tolist()
        keys = (outlook.roles.parts_of(outlook.keys[code]) for code in self.codes)
        self.names = list(map(name_of_series, keys))

    def as_view(self, key_columns: Sequence[Hashable], *, is_named: bool) -> LevelView:
        """Make it a level of a page, whose table has these columns and perhaps the level's name."""

        roles = self.outlook.roles
        columns = roles.key_columns

        def views(positions: list[int]) -> Iterator[SeriesView]:
            issued = self._issued_courses([self.names[position] for position in positions])
            for position in positions:
                parts = roles.parts_of(self.outlook.keys[self.codes[position]])
                named = dict(zip(columns, parts, strict=True))
                cells = [*[self.name] * is_named, *map(named.get, key_columns)]
                yield self._series(position, cells, issued.get(self.names[position]))

        is_of_all = not columns and bool(self.hindsight.job.model.roles.key_columns)
        return LevelView(
            self.name,
            ["All series together"] if is_of_all else self.names,
            views,
            is_total=self.outlook.is_total,
            is_watched=columns == self.hindsight.job.model.roles.key_columns,
        )

    def rows(self, position: int, *, are_parts: bool = False) -> Dated:
        """Give a series' forecasts, or their parts."""
        code = self.codes[position]
        found = [source.of(code, are_parts=are_parts) for source in self._sources]
        return found[0] if len(found) == 1 else found[0].filled_from(found[1])

    @cached_property
    def _sources(self) -> list[_Forecasts]:
        sources = [_Forecasts(self.outlook, self.plan, self.quantiles)]
        if (issued := self.issued) is not None and not (
            np.array_equal(issued.ahead.codes, self.outlook.ahead.codes)
            and np.array_equal(issued.ahead.times, self.outlook.ahead.times)
        ):
            sources.append(_Forecasts(issued, np.full(len(issued), np.nan), self.quantiles))
        return sources

    def _series(self, position: int, cells: list[object], course: Course | None) -> SeriesView:
        code = self.codes[position]
        source = self._sources[-1]
        outlook = source.outlook
        times, labels, _, _ = outlook.course(code)
        key = outlook.keys[code]
        history = on_wall_clock(outlook.axis, key, seconds_of(times), {"label": labels})
        tried, scores = self._judged(self.names[position], history, course)
        if self.is_past:
            return SeriesView(cells, history, tried, scores=scores)
        parts = self.rows(position, are_parts=True).columns
        ahead = self.rows(position)
        return SeriesView(cells, history, tried, ahead, parts, source.reason(code), scores)

    def _issued_courses(self, names: list[str]) -> dict[str, Course]:
        """Look up what the job has issued for these series, if that is of the same quantity."""
        job, record, trial = self.hindsight
        is_same = self.outlook.roles.key_columns == job.model.roles.key_columns
        if trial or not record or not is_same or self.outlook.ahead.over is not None:
            return {}
        return courses(job, names)

    def _judged(
        self, name: str, history: Dated, course: Course | None
    ) -> tuple[Dated, Scores | None]:
        """Give a series' past forecasts and their scores."""
        _, record, trial = self.hindsight
        if record and course:
            tried = split_course(course)[0]
            return tried[np.isin(tried.walls, history.walls)][-N_TRIED:], record.by_series.get(name)
        if record and trial and trial.key_columns == self.outlook.roles.key_columns:
            tried = trial.last_window(name)
            if self.is_past or not len(tried) or _has_same_labels(tried, history):
                return tried, record.by_series.get(name)
        return NO_ROWS, None


def _has_same_labels(tried: Dated, history: Dated) -> bool:
    """Say whether a trial is of this quantity. One of sums over some steps has other labels."""
    _, in_tried, in_history = np.intersect1d(tried.walls, history.walls, return_indices=True)
    labels = tried.columns["label"][in_tried]
    return len(labels) > 0 and np.allclose(labels, history.columns["label"][in_history])
