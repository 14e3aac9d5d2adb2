"""Forecasts that are waiting for their labels."""

from collections import OrderedDict
from collections.abc import Hashable
from typing import Generic, TypeVar

from streamcp.data.cells import Cells
from streamcp.online.arguments import whole_number

Issued = TypeVar("Issued")


class OpenRounds(Generic[Issued]):
    """A bounded table, keyed by an id or else by the row's content. A repeated key replaces.

    Attributes:
        n_unmatched: labels that found no open round.
        n_evicted: rounds that were pushed out, oldest first, because the table was full.
    """

    def __init__(self, capacity: int) -> None:
        self.capacity = whole_number(capacity, "max_open_rounds", least=1)
        self.n_unmatched = self.n_evicted = 0
        self._table: OrderedDict[Hashable, Issued] = OrderedDict()
        # Mostly the label comes next. So a lone round waits here, and never pays for a key.
        self._lone: tuple[Hashable, Cells, Issued] | None = None

    def __len__(self) -> int:
        return len(self._table) + (self._lone is not None)

    def open(self, id: Hashable, cells: Cells, issued: Issued) -> None:
        if id is not None:
            hash(id)
        if self._lone is None and not self._table:
            self._lone = id, cells, issued
            return
        self._file_lone()
        key = _key(id, cells)
        self._table[key] = issued
        self._table.move_to_end(key)
        if len(self._table) > self.capacity:
            self._table.popitem(last=False)
            self.n_evicted += 1

    def find(self, id: Hashable, cells: Cells) -> Issued | None:
        lone = self._lone
        if lone is not None and id == lone[0] and (id is not None or cells == lone[1]):
            return lone[2]
        return self._table.get(_key(id, cells)) if self._table or id is not None else None

    def close(self, id: Hashable, cells: Cells, found: Issued | None) -> None:
        """Strike off what `find` gave, once nothing can go wrong with its label."""
        if found is None:
            self.n_unmatched += 1
        elif self._lone is not None:
            self._lone = None
        else:
            del self._table[_key(id, cells)]

    def contents(self) -> list[Cells]:
        """The rows of the rounds that have no id."""
        self._file_lone()
        return [dict(key) for key in self._table if isinstance(key, frozenset)]

    def _file_lone(self) -> None:
        if self._lone is not None:
            id, cells, issued = self._lone
            self._table[_key(id, cells)], self._lone = issued, None


def _key(id: Hashable, cells: Cells) -> Hashable:
    return frozenset(cells.items()) if id is None else (id,)
