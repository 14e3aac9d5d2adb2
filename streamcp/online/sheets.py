"""Results in columns, before they become a data frame or lines of text."""

from collections.abc import Hashable, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any, Self

import numpy as np

from streamcp._numerics.arrays import Floats, Integers, factorised
from streamcp.data.roles import Roles, free_name
from streamcp.forecasting.panel.calendar.axis import Axis


@dataclass(frozen=True)
class Sheet:
    """Rows that each have a series and a time. The user's own columns keep their names.

    Attributes:
        keys: the columns that say whose row it is, each with a value for every code.
        codes: each row's.
        offsets: how far each row's clock is ahead of UTC, or NaN.
        columns: the others in their order, each with a value for every row. The time is the first.
        time_names: those of them that hold times on the axis.
    """

    keys: dict[Hashable, list[Any]]
    codes: Integers
    offsets: Floats
    columns: dict[Hashable, np.ndarray]
    time_names: tuple[Hashable, ...]
    axis: Axis

    @classmethod
    def of(
        cls,
        roles: Roles,
        keys: Sequence[Hashable],
        codes: Integers,
        times: Floats,
        offsets: Floats,
        axis: Axis,
    ) -> Self:
        """With only the series' columns and the time's."""
        parts = list(map(roles.parts_of, keys))
        named = {name: [key[k] for key in parts] for k, name in enumerate(roles.key_columns)}
        time = free_name(roles.time_column, named)
        return cls(named, codes, offsets, {time: times}, (time,), axis)

    @classmethod
    def stacked(cls, sheets: Sequence[Self]) -> Self:
        """One below the other. They have the same columns."""
        first = sheets[0]
        rows = [list(zip(*sheet.keys.values(), strict=True)) or [()] for sheet in sheets]
        distinct, codes = factorised([key for each in rows for key in each])
        starts = np.cumsum([0, *map(len, rows)])
        return replace(
            first,
            keys={name: [key[k] for key in distinct] for k, name in enumerate(first.keys)},
            codes=np.concatenate(
                [codes[start + sheet.codes] for start, sheet in zip(starts, sheets, strict=False)]
            ),
            offsets=np.concatenate([sheet.offsets for sheet in sheets]),
            columns={
                name: np.concatenate([sheet.columns[name] for sheet in sheets])
                for name in first.columns
            },
        )

    def __len__(self) -> int:
        return len(self.codes)

    @property
    def names(self) -> list[Hashable]:
        return [*self.keys, *self.columns]

    def with_columns(self, columns: Mapping[Any, np.ndarray]) -> Self:
        """Add columns at the end. A name that is taken gets an underscore."""
        found = dict(self.columns)
        for name, values in columns.items():
            found[free_name(name, [*self.keys, *found])] = values
        return replace(self, columns=found)

    def with_forecasts(self, columns: Mapping[Any, np.ndarray]) -> Self:
        """The same for the columns of forecasts, of which `origin` holds times."""
        time_names = (*self.time_names, free_name("origin", self.names))
        return replace(self.with_columns(columns), time_names=time_names)

    def as_level(self, level: str, roles: Roles) -> Self:
        """As a level of a plan: with its name first, and blanks in the columns that it adds up.

        Args:
            roles: those of the series that the plan adds up.
        """
        n_keys = max(map(len, self.keys.values()), default=1)
        keys = {name: self.keys.get(name, [None] * n_keys) for name in roles.key_columns}
        name = free_name("level", [*keys, *self.columns])
        return replace(self, keys={name: [level] * n_keys} | keys)
