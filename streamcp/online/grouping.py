"""The groups of series that totals are asked for, and the series that those leave out."""

from collections.abc import Hashable, Sequence
from numbers import Real
from typing import Any, NamedTuple

import numpy as np

from streamcp._numerics.arrays import factorised
from streamcp._text import warn_caller
from streamcp.data.roles import Roles
from streamcp.data.times import Duration
from streamcp.forecasting.panel.memory import Memory
from streamcp.forecasting.panel.totals.ahead import Ahead, Over
from streamcp.forecasting.panel.totals.members import sums_among
from streamcp.online.arguments import series_roles, whole_number


class SeriesGroups(NamedTuple):
    """The roles of the series, and those of their totals, whose key has some of their columns."""

    of_series: Roles
    of_totals: Roles

    @classmethod
    def by(cls, columns: Any, roles: Roles) -> "SeriesGroups":
        """Group by one column or a list of them. With None, each series is a group of its own."""
        if columns is None:
            return cls(roles, roles)
        totals = series_roles(roles.time, list(columns) if isinstance(columns, tuple) else columns)
        for name in totals.key_columns:
            if name not in roles.key_columns:
                raise ValueError(
                    f"totals go by columns of the series' key, {list(roles.key_columns)}, and "
                    f"{name!r:.60} is not one. To add up by it, make it a part of series="
                )
        return cls(roles, totals)

    @property
    def joins_series(self) -> bool:
        return len(self.of_totals.key_columns) < len(self.of_series.key_columns)

    def keys(self, series: Sequence[Hashable]) -> list[Hashable]:
        """The key of the total that each of these series goes into."""
        if self.of_totals == self.of_series:
            return list(series)
        columns = self.of_series.key_columns
        rows = (dict(zip(columns, self.of_series.parts_of(key), strict=True)) for key in series)
        return list(map(self.of_totals.series_of, rows))

    def warn_of_absent(self, ahead: Ahead, memory: Memory) -> None:
        """Name the series that belong to these totals, but were not forecast."""
        present = [ahead.keys[code] for code in np.unique(ahead.codes).tolist()]
        groups = set(self.keys(present))
        others = list(set(memory.living()).difference(present))
        pairs = zip(others, self.keys(others), strict=True)
        if absent := sorted((key for key, group in pairs if group in groups), key=str):
            listed = ", ".join(f"{key!r:.60}" for key in absent[:5])
            warn_caller(
                f"the totals leave out {len(absent):,} series that were not forecast: {listed}"
            )

    def is_added(self, ahead: Ahead, memory: Memory) -> np.ndarray:
        """Whether to add each row: not if its series is the sum of the others, which it says."""
        codes = np.unique(ahead.codes).tolist()
        present = [ahead.keys[code] for code in codes]
        is_added = np.ones(len(ahead.keys), np.bool_)
        for k in sums_among(memory.histories, present, factorised(self.keys(present))[1]):
            warn_caller(
                f"the series {present[k]!r:.60} is the sum of the others, so totals leave it out"
            )
            is_added[codes[k]] = False
        return is_added[ahead.codes]


def as_over(over: Any, name: str = "over") -> Over:
    """A number of steps as a whole number, or a period of the calendar as a duration."""
    if over is None:
        return None
    if isinstance(over, Real) and not isinstance(over, np.timedelta64):
        return whole_number(over, name, least=1)
    return over if isinstance(over, Duration) else Duration.of(over)
