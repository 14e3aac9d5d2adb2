"""Rows without ids, which are known by their features, their dates and their dropped cells."""

from collections.abc import Callable, Hashable
from dataclasses import dataclass, field
from typing import Any, NamedTuple

from streamcp._fields import SavedAsArguments
from streamcp.forecasting.panel.scores.scorebook import digest


class Likeness(NamedTuple):
    """What a row of a table is known by.

    Attributes:
        dropped: the name and the value of each dropped cell that is filled in.
    """

    row: dict[Any, Any]
    dates: tuple[Hashable, ...] = ()
    dropped: tuple[tuple[str, Hashable], ...] = ()

    @property
    def key(self) -> int:
        return digest((sorted(self.row.items()), self.dates))

    @property
    def dropped_keys(self) -> tuple[tuple[str, int], ...]:
        return tuple((name, digest(value)) for name, value in self.dropped)


@dataclass
class AlikeRows(SavedAsArguments):
    """For each key, the rows that wait for a label, oldest first, as their ids and dropped keys."""

    waiting: dict[int, list[tuple[Hashable, tuple[tuple[str, int], ...]]]] = field(
        default_factory=dict
    )

    saved_arguments = ("waiting",)

    def add(self, likeness: Likeness, id: Hashable) -> None:
        self.waiting.setdefault(likeness.key, []).append((id, likeness.dropped_keys))

    def find(self, likeness: Likeness, is_waiting: Callable[[Hashable], bool]) -> Hashable:
        """The id of the oldest with these features, and no dropped cell that differs; or None."""
        if not self.waiting or not (rows := self.waiting.get(likeness.key)):
            return None
        now = dict(likeness.dropped_keys)
        for id, dropped in rows:
            if is_waiting(id) and all(now.get(name, key) == key for name, key in dropped):
                return id
        return None

    def keep_only(self, is_waiting: Callable[[Hashable], bool]) -> None:
        kept = {
            key: [row for row in rows if is_waiting(row[0])] for key, rows in self.waiting.items()
        }
        self.waiting = {key: rows for key, rows in kept.items() if rows}
