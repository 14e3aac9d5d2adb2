"""What a page shows, as plain values. Users' text in them is not yet escaped."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass, field, replace
from typing import Any, NamedTuple

import numpy as np

from streamcp._numerics.arrays import Floats
from streamcp.page.wording import TimeNames

Scores = dict[str, Any]  # `n_labels`, `coverage`, `error`, and the baseline's under `naive`.


@dataclass(frozen=True)
class Dated:
    """Columns of numbers, with a row for each of some times on a series' wall clock."""

    walls: Floats
    columns: dict[str, Floats]
    offsets: Floats | None = None

    def __len__(self) -> int:
        return len(self.walls)

    def __getitem__(self, which: Any) -> "Dated":
        columns = {name: values[which] for name, values in self.columns.items()}
        offsets = None if self.offsets is None else self.offsets[which]
        return replace(self, walls=self.walls[which], columns=columns, offsets=offsets)

    def filled_from(self, other: "Dated") -> "Dated":
        """Add the rows of another, with the same columns, for the times that this one lacks."""
        other = other[~np.isin(other.walls, self.walls)]
        columns = {
            name: np.append(self.columns[name], other.columns[name]) for name in self.columns
        }
        offsets = None
        if self.offsets is not None and other.offsets is not None:
            offsets = np.append(self.offsets, other.offsets)
        both = Dated(np.append(self.walls, other.walls), columns, offsets)
        return both[both.walls.argsort(kind="stable")]


NO_ROWS = Dated(np.zeros(0), {})


@dataclass(frozen=True)
class SeriesView:
    """One series, or one total.

    Attributes:
        cells: what starts each of its lines in the table that can be downloaded.
        history: its `label`s.
        tried: past forecasts, with `forecast`, `lower`, `upper` and the `label` that came.
        ahead: the forecasts to come, with `forecast`, `lower`, `upper` and any other columns.
        parts: what each of those is made of, under the parts' names.
        reason: the same in a sentence.
        scores: its track record, if it has one.
    """

    cells: list[object]
    history: Dated = NO_ROWS
    tried: Dated = NO_ROWS
    ahead: Dated = NO_ROWS
    parts: dict[str, Floats] = field(default_factory=dict)
    reason: str = ""
    scores: Scores | None = None


@dataclass(frozen=True)
class LevelView:
    """The series of one level, the most important first.

    Attributes:
        views: gives the series at some positions in `names`, one by one, since not all may fit.
        is_total: whether they are sums, whose intervals are not guaranteed.
        is_watched: whether they are the series that the concerns name.
    """

    name: str
    names: list[str]
    views: Callable[[list[int]], Iterator[SeriesView]]
    is_total: bool = False
    is_watched: bool = False


class PlanLine(NamedTuple):
    """A number of the plan with its interval, for the series at a position of a level."""

    level: int
    position: int
    when: str
    value: float
    lower: float
    upper: float


@dataclass(frozen=True)
class PlanSummary:
    """What heads a page.

    Attributes:
        headline: the one number for all series, if there is one.
        lines: the numbers of the series below that, the largest first, after their `caption`.
    """

    text: str
    headline: PlanLine | None = None
    lines: list[PlanLine] = field(default_factory=list)
    caption: str = ""


@dataclass(frozen=True)
class TrackRecord:
    """How forecasts have fared beside the seasonal naive one.

    Attributes:
        basis: a sentence that says which forecasts were judged.
        by_series: under the series' names.
        tables: further scores, each table under the title of its first column.
    """

    basis: str
    overall: Scores
    by_series: dict[str, Scores]
    tables: dict[str, dict[str, Scores]]


class Concern(NamedTuple):
    """Something that needs attention, in the series of this name if it is about one."""

    kind: str
    series: str | None
    text: str


@dataclass(frozen=True)
class Contents:
    """A whole page.

    Attributes:
        header: the names of the columns that the series' cells fill, and then the time's.
        record: None if no forecast has been judged.
        adjustments: how they have fared, by reason, as a report has it.
        lists_past: whether the table to download has the past forecasts too.
    """

    title: str
    subtitle: str
    confidence_level: float
    times: TimeNames
    header: list[object]
    levels: list[LevelView]
    plan: PlanSummary
    record: TrackRecord | None
    concerns: list[Concern]
    adjustments: list[dict[str, Any]]
    lists_past: bool = False
