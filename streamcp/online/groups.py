"""Running coverage, overall and for each value of one feature."""

from collections.abc import Hashable
from typing import Any

import numpy as np

from streamcp.data.cells import Row, is_missing
from streamcp.online.parts.level import NO_GROUP

MAX_GROUPS = 1000


class Groups:
    """Numbers the groups from 1 as their labels arrive, and counts their rows and hits.

    Rows that lack the feature form the group None. Past MAX_GROUPS, a row of a new group counts
    only towards the whole, under the number NO_GROUP.
    """

    def __init__(self, feature: Hashable) -> None:
        self.feature = feature
        self.numbers: dict[Hashable, int] = {}
        self.n_rows, self.n_covered = [0], [0]

    def value_in(self, row: Row) -> Hashable:
        value: Any = row.get(self.feature)
        return (
            None if is_missing(value) else value.item() if isinstance(value, np.generic) else value
        )

    def number_of(self, row: Row) -> int:
        return NO_GROUP if self.feature is None else self.numbers.get(self.value_in(row), NO_GROUP)

    def count(self, row: Row, covered: bool) -> int:
        """Count a labelled row, and return its group's number."""
        self.n_rows[NO_GROUP] += 1
        self.n_covered[NO_GROUP] += covered
        if self.feature is None:
            return NO_GROUP
        value = self.value_in(row)
        if value not in self.numbers:
            if len(self.numbers) == MAX_GROUPS:
                return NO_GROUP
            self.numbers[value] = len(self.n_rows)
            self.n_rows.append(0)
            self.n_covered.append(0)
        number = self.numbers[value]
        self.n_rows[number] += 1
        self.n_covered[number] += covered
        return number

    def coverage(self, number: int) -> float:
        return self.n_covered[number] / self.n_rows[number] if self.n_rows[number] else np.nan
