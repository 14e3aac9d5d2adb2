"""What an expert of the panel is shown, and what it must do."""

from collections.abc import Hashable
from dataclasses import dataclass, field, replace
from typing import Any, Protocol

import numpy as np

from streamcp._numerics.arrays import Floats, Integers
from streamcp.data.roles import Roles
from streamcp.data.table import Table
from streamcp.forecasting.experts.effects.shifts import Foreseen
from streamcp.forecasting.panel.histories import Histories
from streamcp.forecasting.panel.memory import Memory
from streamcp.forecasting.panel.summaries import LABEL, TIME, WALL
from streamcp.forecasting.panel.units import Units

_BY_ROW = (
    *("rows", "times", "walls", "origins", "horizons", "features", "weights"),
    *("codes", "units", "numbers"),
)


@dataclass(slots=True)
class Queries:
    """A batch of rows to forecast, with an entry for each in every array. Do not change it.

    Attributes:
        times: in seconds, on a clock that never changes. Without a time, a series' rows are a day
            apart.
        walls: the same on each series' own wall clock, which is the one for the calendar.
        origins: the latest earlier time at which the row's series had a label, or NaN.
        horizons: how many steps each row lies past its origin.
        features: the rows as vectors, with NaN for a missing number. Later ones may be wider.
        columns: what each column of `features` holds: a feature's name, or one of its categories.
        weights: how much each label counts, once it has come. It may be 0.
        is_issued: False for a forecast that is only made to weigh or teach the experts.
        is_needed: False if an expert that costs much may sit the batch out, at no loss.
    """

    rows: Table
    times: Floats
    walls: Floats
    origins: Floats
    horizons: Floats
    features: Floats
    columns: list[Hashable]
    weights: Floats
    # The rest serves our own experts.
    memory: Memory
    codes: Integers
    units: Units
    numbers: Floats  # The features as an observation keeps them.
    roles: Roles
    is_untimed: bool
    is_issued: bool = True
    is_needed: bool = True
    _effects: Foreseen | None = field(default=None, init=False)

    def __len__(self) -> int:
        return len(self.times)

    def __getitem__(self, which: Any) -> "Queries":
        return replace(self, **{name: getattr(self, name)[which] for name in _BY_ROW})

    @property
    def histories(self) -> Histories:
        return self.memory.histories

    @property
    def effects(self) -> Foreseen:
        """Those of the known features and the holidays on each row."""
        if self._effects is None:
            _, stops = self.stretches()
            self._effects = self.memory.effects.foreseen(
                self.histories, self.codes, stops, self.walls, self.numbers, self.paths
            )
        return self._effects

    @property
    def paths(self) -> Integers:
        """Equal for rows that follow each other from one origin. Without a time, none do."""
        return np.arange(len(self)) if self.is_untimed else self.stretches()[1]

    @property
    def series(self) -> np.ndarray:
        """The key of each row's series."""
        return self.rows.series

    @property
    def steps(self) -> Floats:
        """The usual gap between the times of each row's series, in seconds; NaN for a new one."""
        return self.histories.steps(self.codes)

    def feature(self, name: Hashable) -> Floats:
        """Each row's value of a numeric feature, or NaN where it has none."""
        return self.rows.features.numbers(name)

    def pasts(self) -> list[tuple[Floats, Floats]]:
        """For each row, the times and the labels of its series up to its origin, oldest first.

        They are views, which the next label may shift. Copy any that you keep.
        """
        table = self.histories.table.view()
        (starts, stops) = self.stretches()
        table.flags.writeable = False
        return [(table[a:b, TIME], table[a:b, LABEL]) for a, b in zip(starts, stops, strict=True)]

    def stretches(self) -> tuple[Integers, Integers]:
        """Where those observations start and stop in the table of the histories."""
        after_origins = np.nextafter(self.origins, np.inf)
        return self.histories.starts(self.codes), self.histories.stops(self.codes, after_origins)

    def origin_walls(self, starts: Integers, stops: Integers) -> Floats:
        """The origins of these stretches, on the wall clock."""
        walls = self.origins.copy()
        has_past = stops > starts
        walls[has_past] = self.histories.table[stops[has_past] - 1, WALL]
        return walls

    def with_holidays(self, forecasts: Floats) -> Floats:
        """From forecasts for ordinary days, with a row for each query."""
        return (
            self.effects.holidays.applied(forecasts) if self.memory.effects.sources else forecasts
        )

    def without_holidays(self, labels: Floats) -> Floats:
        return self.effects.holidays.removed(labels) if self.memory.effects.sources else labels


class PanelExpert(Protocol):
    """Forecasts whole batches of rows that have a time or a series.

    If it has a method `learn(queries, memos, labels)`, that is told the labels: late, in any
    batches, and some of them never. The queries then have the origins that they had when they were
    forecast, and `memos` has the rows that came with those forecasts, or is None.
    """

    def forecast(self, queries: Queries, /) -> Floats | tuple[Floats, np.ndarray]:
        """A number for each query, or a row of quantiles at `LEVELS`, with NaN to sit it out.

        It may also return an array of memos, with a row for each query, and the same number of axes
        in every call. Rows that are narrower than others come back padded with NaN, None or 0.
        It must leave the expert as it was. The panel calibrates whatever it gives, and weighs it
        by its loss.
        """


def queries_for(
    rows: Table, memory: Memory, origins: Floats | None = None, units: Units | None = None
) -> Queries:
    """For rows that have been admitted: as they are now, or from these origins and in these units.

    A series with no labels keeps the origin that it is given.
    """
    codes = memory.codes(rows)
    times = memory.axis.times_of(rows)
    if origins is None:
        origins = memory.origins(times, codes)
    times, walls, horizons = memory.timing(times, rows.times, codes, origins)
    if memory.past:
        rows = replace(rows, features=rows.features.without(memory.past))
    completed = memory.profiles.completed(rows, with_constants=memory.axis.is_on_steps)
    known = rows if completed is rows.features else replace(rows, features=completed)
    features = memory.encoder.encode_many(completed)
    columns = memory.encoder.columns
    return Queries(
        known,
        times,
        walls,
        origins,
        horizons,
        features,
        columns,
        np.ones(len(rows)) if rows.weights is None else rows.weights,
        memory,
        codes,
        units or memory.units(codes, known),
        memory.kept.numbers(features, columns),
        memory.roles,
        not rows.is_timed,
    )
