"""A table with a row for each series and time, checked and held in columns."""

from collections.abc import Callable, Hashable
from dataclasses import dataclass, replace
from typing import Any, Self

import numpy as np

from streamcp._numerics.arrays import Floats, Integers
from streamcp.data.rows import Rows


@dataclass(frozen=True)
class LongTable:
    """Index it by a mask or by positions.

    Attributes:
        keys: those of its series. `codes` says which of them each row has.
        times: in seconds on the wall clock, in which the whole number n stands for n days. None
            says that each series' rows are its consecutive steps.
        offsets: how far each row's clock is ahead of UTC, or NaN; None if no row has a zone.
        labels: with NaN for one that is missing.
        features: the rows' cells, or None if `names`, the features' columns, is empty.
        lines: what `place` needs to name each row in a message; None for its position.
        zone: the name of the times' zone, if it is known.
    """

    keys: list[Hashable]
    codes: Integers
    times: Floats | None
    labels: Floats
    offsets: Floats | None = None
    is_dated: bool = True
    names: tuple[Hashable, ...] = ()
    features: Rows | None = None
    lines: Integers | None = None
    place: Callable[[int], str] = "row {}".format
    zone: str | None = None

    def __len__(self) -> int:
        return len(self.codes)

    def __getitem__(self, which: Any) -> Self:
        names = "codes", "times", "labels", "offsets", "features", "lines"
        table = replace(self, lines=np.arange(len(self))) if self.lines is None else self
        columns = {name: getattr(table, name) for name in names}
        parts: dict[str, Any] = {n: c if c is None else c[which] for n, c in columns.items()}
        return replace(self, **parts)

    def name(self, i: Any) -> str:
        """The row at this position, as the user knows it."""
        return self.place(int(i if self.lines is None else self.lines[i]))

    def in_order(self) -> Self:
        """By series, and within each by time."""
        rises = np.diff(self.codes)
        is_back = False if self.times is None else (rises == 0) & (np.diff(self.times) < 0)
        if not np.any((rises < 0) | is_back):
            return self
        return self[np.lexsort((self.codes,) if self.times is None else (self.times, self.codes))]

    @property
    def is_first(self) -> np.ndarray:
        """Whether each row starts a series, in a table that is `in_order`."""
        return np.diff(self.codes, prepend=-1) != 0
