"""Features that an argument names, such as the group's, and what to say when rows lack them."""

import difflib
from collections.abc import Collection, Hashable, Iterable
from typing import Any, NamedTuple

from streamcp._text import warn_caller
from streamcp.data.cells import Row
from streamcp.data.keys import plain_key
from streamcp.data.times import read_time

PATIENCE = 20  # Rows may well lack a feature now and then, the first ones too.


class Roles(NamedTuple):
    """The names of the features that mean something to a model, with None for one it lacks.

    Attributes:
        forecasts: the features that hold somebody else's forecasts.
        parts: the features that make a series' key together, if it has several. `series` is then
            only a name for them all.
        past: the features that are known only with the label.
    """

    time: Hashable = None
    series: Hashable = None
    group_by: Hashable = None
    forecasts: tuple[Hashable, ...] = ()
    parts: tuple[Hashable, ...] = ()
    past: tuple[Hashable, ...] = ()

    @property
    def key_columns(self) -> tuple[Hashable, ...]:
        return self.parts or (self.series,) * (self.series is not None)

    @property
    def time_column(self) -> Hashable:
        """The name of the time in a table of results, which has one even if the model has none."""
        return "step" if self.time is None else self.time

    @property
    def by_feature(self) -> dict[Hashable, str]:
        """Each named feature, with the argument that names it."""
        named: dict[Hashable, str] = dict.fromkeys(self.forecasts, "forecasts")
        named |= {self.group_by: "group_by"} | dict.fromkeys(self.key_columns, "series")
        named[self.time] = "time"
        return {feature: role for feature, role in named.items() if feature is not None}

    def series_of(self, row: Row) -> Hashable:
        if self.parts:
            return plain_key(tuple(map(row.get, self.parts)))
        return None if self.series is None else plain_key(row.get(self.series))

    def parts_of(self, key: Any) -> tuple[Any, ...]:
        """The value that a series has in each of its columns."""
        return key if self.parts else (key,) * len(self.key_columns)

    def group_of(self, row: Row) -> Hashable:
        return None if self.group_by is None else plain_key(row.get(self.group_by))

    def time_of(self, row: Row) -> tuple[float, float]:
        """What `read_time` makes of the row's time. A row that has none is refused."""
        if self.time not in row:
            raise ValueError(lacking("time", self.time, row))
        try:
            return read_time(row[self.time])
        except ValueError as error:
            raise ValueError(f"the feature {self.time!r}: {error}") from None


class UnseenFeatures:
    """Warns once of each named feature that no row has had: at once if a name is like it."""

    def __init__(self, roles: Roles) -> None:
        self.roles = {name: role for name, role in roles.by_feature.items() if role != "time"}
        self._n_rows = 0

    def keep_only(self, features: Iterable[Hashable]) -> None:
        self.roles = {feature: self.roles[feature] for feature in features}

    def check(self, names: Collection[Hashable], n_rows: int = 1) -> None:
        """Take note of rows that have features of these names."""
        if not self.roles:
            return
        self._n_rows += n_rows
        for feature in list(self.roles):
            if feature in names:
                del self.roles[feature]
            elif nearest_name(feature, names) is not None or self._n_rows >= PATIENCE:
                warn_caller(lacking(self.roles.pop(feature), feature, names))


def lacking(role: str, feature: Hashable, names: Iterable[Hashable]) -> str:
    """The message for a row without the feature."""
    nearest = nearest_name(feature, names)
    listed = ", ".join(f"{name!r:.40}" for name in list(names)[:20]) or "none"
    hint = f"its features are {listed}" if nearest is None else f"did you mean {nearest!r}?"
    return f"{role} names the feature {feature!r}, which the row lacks: {hint}"


def free_name(name: Hashable, taken: Collection[Hashable]) -> Hashable:
    """The name of a column, with as many underscores at its end as it needs to be a new one."""
    while name in taken:
        name = f"{name}_"
    return name


def nearest_name(feature: Hashable, names: Iterable[Hashable], cutoff: float = 0.75) -> Hashable:
    spellings = {str(name).casefold(): name for name in names}
    close = difflib.get_close_matches(str(feature).casefold(), spellings, n=1, cutoff=cutoff)
    return spellings[close[0]] if close else None
