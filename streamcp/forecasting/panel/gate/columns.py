"""Columns that have gone, or have another name."""

import re
from collections import Counter
from collections.abc import Collection, Hashable, Iterable
from typing import Self

import numpy as np

from streamcp._fields import Fields, Written
from streamcp.data.cells import source_of
from streamcp.data.features import Features
from streamcp.data.roles import PATIENCE, nearest_name


def require(needed: Iterable[Hashable], names: Collection[Hashable], what: str, role: str) -> None:
    for name in (needed := list(needed)):
        if name not in names:
            nearest = nearest_name(name, [other for other in names if other not in needed])
            hint = "" if nearest is None else f": is it {nearest!r}?"
            raise ValueError(f"{what} lacks the {role} {name!r}{hint}")


class KnownColumns:
    """The features that have had a value in every row that was learned."""

    def __init__(self) -> None:
        self._filled: list[Hashable] = []
        self._n_rows = 0

    @property
    def needed(self) -> list[Hashable]:
        """A few rows do not yet show that a feature is always there."""
        return self._filled if self._n_rows >= PATIENCE else []

    def learn(self, rows: Features) -> None:
        if self._filled or not self._n_rows:
            counts: Counter[Hashable] = Counter()
            for key, n in Counter(rows.keys[~np.isnan(rows.values)].tolist()).items():
                counts[source_of(key)] += n
            names = self._filled or sorted(counts, key=repr)
            self._filled = [name for name in names if counts[name] >= len(rows)]
        self._n_rows += len(rows)

    def to_fields(self) -> Written:
        return {"filled": self._filled, "n_rows": self._n_rows}

    @classmethod
    def from_fields(cls, fields: Fields) -> Self:
        columns = cls()
        columns._filled, columns._n_rows = fields.get("filled", list), fields.count("n_rows")
        return columns


def renamed(known: Collection[Hashable], names: Collection[Hashable]) -> list[Hashable]:
    """Those of the known names that are gone, while a new one differs only in case or spacing."""
    if not (gone := [name for name in known if name not in names]):
        return gone
    new = set(map(_bare, set(names).difference(known)))
    return [name for name in gone if _bare(name) in new]


def _bare(name: Hashable) -> str:
    return re.sub(r"[\s_]", "", str(name).casefold())
