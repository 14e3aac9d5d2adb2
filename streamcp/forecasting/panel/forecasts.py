"""The one table of what a model has issued: the open forecasts, and the scores of the rest."""

import math
from collections.abc import Callable, Hashable, Iterator, Sequence
from dataclasses import dataclass
from itertools import groupby, islice
from typing import Any, Self

import numpy as np

from streamcp._fields import Fields, Written
from streamcp._numerics.arrays import Integers
from streamcp.data.features import objects
from streamcp.data.table import Table
from streamcp.forecasting.panel.addresses import address, positions_in
from streamcp.forecasting.panel.issued import Issued
from streamcp.forecasting.panel.scores.scorebook import Scorebook

SMALL_BLOCK, MAX_SMALL_BLOCKS = 2048, 64  # So many blocks of fewer forecasts are joined.
MIN_OPEN_SHARE = 0.9  # A block that has fewer forecasts left is copied without the others.
COUNTS = "n_closed", "n_unmatched", "n_skipped", "n_replaced", "n_evicted", "n_expired"


@dataclass(slots=True, eq=False)
class _Block:
    issued: Issued
    names: np.ndarray | None
    is_open: np.ndarray
    n_open: int


class Forecasts:
    """A forecast that has its row with it is known by a name, which is its id or else its row's
    content. Any other is known by its series and its time.

    Open forecasts lie in blocks, oldest first, so that millions of them are never copied at once.

    Attributes:
        keys: those of the series, by their codes. Past the cap, a series has the code -1.
        n_closed: how many labels have come.
        n_unmatched: labels that found no open forecast.
        n_skipped: rows that came to be learned without a label.
        n_replaced: forecasts that were made again after other labels had come, or by a job.
        n_evicted: forecasts that were pushed out, oldest first, because the table was full.
        n_expired: forecasts that were given up.
    """

    def __init__(self, capacity: int, max_series: int, scorebook: Scorebook) -> None:
        self.capacity = capacity
        self.max_series = max_series
        self.scorebook = scorebook
        self.keys: list[Hashable] = []
        self.n_closed = self.n_unmatched = self.n_skipped = 0
        self.n_replaced = self.n_evicted = self.n_expired = 0
        self._codes: dict[Hashable, int] = {}
        self._blocks: list[_Block] = []
        self._places: dict[Hashable, tuple[_Block, int]] = {}
        self._n_open = 0

    def __len__(self) -> int:
        return self._n_open

    def __contains__(self, name: Hashable) -> bool:
        return name in self._places

    def oldest_first(self) -> Iterator[Any]:
        """The names of the open forecasts. That of an id is `(id,)`."""
        return iter(self._places)

    def codes(self, table: Table, *, registers: bool = False) -> Integers:
        """That of each row's series."""
        known = self._codes
        if registers and not known.keys() >= {*table.keys}:
            for k in np.flatnonzero(np.bincount(table.codes)).tolist():
                if (key := table.keys[k]) not in known and len(known) < self.max_series:
                    known[key] = len(known)
                    self.keys.append(key)
        return np.array([known.get(key, -1) for key in table.keys], np.int64)[table.codes]

    def open(self, issued: Issued) -> Issued:
        """Returns the forecasts that these replace: those of their names, or of their origins."""
        issued = Issued(issued.records, issued.rows, issued.columns)
        if issued.rows is None:
            replaced = Issued.joined(list(self.take(_from_the_origins_of(issued.records))))
            self._append(issued, None)
        else:
            names = names_of(issued.rows)
            if len(set(names)) < len(names):  # Of rows that are the same, the last is kept.
                last = sorted({name: i for i, name in enumerate(names)}.values())
                issued = issued[np.array(last)]
                names = [names[i] for i in last]
            replaced = self.find(again := [name for name in names if name in self._places])
            self.drop(again)
            self._append(issued, objects(names))
            if (excess := len(self) - max(self.capacity, len(issued))) > 0:
                self.drop(list(islice(self._places, excess)))
                self.n_evicted += excess
        self._join_small_blocks()
        return replaced

    def find(self, names: Sequence[Hashable]) -> Issued:
        """The open forecasts of these names, in their order."""
        places = [self._places[name] for name in names]
        runs = groupby(places, lambda place: place[0])
        parts = [(block, [row for _, row in run]) for block, run in runs]
        if len(parts) <= 1:
            return Issued.joined([_rows_of(block, rows) for block, rows in parts])
        by_block: dict[_Block, list[int]] = {}
        for i, (block, _) in enumerate(places):
            by_block.setdefault(block, []).append(i)
        found = [_rows_of(block, [places[i][1] for i in its]) for block, its in by_block.items()]
        return Issued.joined(found)[np.concatenate(list(by_block.values())).argsort()]

    def drop(self, names: Sequence[Hashable]) -> None:
        changed = set()
        for name in names:
            block, row = self._places.pop(name)
            block.is_open[row] = False
            block.n_open -= 1
            changed.add(block)
        self._n_open -= len(names)
        self._tidy(changed)

    def look(self, choose: Callable[[Issued], np.ndarray]) -> Iterator[Issued]:
        """The open forecasts for which a function of their block is true, oldest first."""
        for block in self._blocks:
            if len(rows := np.flatnonzero(choose(block.issued) & block.is_open)):
                yield block.issued[rows]

    def take(self, choose: Callable[[Issued], np.ndarray]) -> Iterator[Issued]:
        """The same, but they are struck off."""
        waiting = self._blocks[::-1]
        while waiting:
            block = waiting.pop()  # So a block is freed as soon as its copy has replaced it.
            if len(rows := np.flatnonzero(choose(block.issued) & block.is_open)):
                taken = block.issued[rows]
                for name in () if block.names is None else block.names[rows].tolist():
                    del self._places[name]
                block.is_open[rows] = False
                block.n_open -= len(rows)
                self._n_open -= len(rows)
                self._tidy({block})
                yield taken

    def give_up(self, choose: Callable[[Issued], np.ndarray]) -> int:
        n_expired = sum(map(len, self.take(choose)))
        self.n_expired += n_expired
        return n_expired

    def column(self, name: str) -> np.ndarray:
        """A field of the record of each open forecast."""
        parts = [block.issued.records[name][block.is_open] for block in self._blocks]
        return np.concatenate(parts) if parts else Issued.joined([]).records[name]

    def blocks(self) -> list[Issued]:
        """They include forecasts that have been struck off."""
        return [block.issued for block in self._blocks]

    def to_fields(self) -> Written:
        if self._places:
            blocks = [self.find(list(self._places))]
        else:
            blocks = [block.issued.where(block.is_open) for block in self._blocks]
        names = "capacity", "max_series", "scorebook", "keys", *COUNTS
        return {name: getattr(self, name) for name in names} | {"blocks": blocks}

    @classmethod
    def from_fields(cls, fields: Fields) -> Self:
        sizes = fields.count("capacity"), fields.count("max_series")
        table = cls(*sizes, fields.get("scorebook", Scorebook))
        table.keys = fields.get("keys", list)
        table._codes = {key: code for code, key in enumerate(table.keys)}
        for name in COUNTS:
            setattr(table, name, fields.count(name))
        for issued in fields.each("blocks", Issued):
            codes = issued.records["code"]
            if not ((codes >= -1) & (codes < len(table.keys))).all():
                raise ValueError("an open forecast has no series")
            table._append(issued, None if issued.rows is None else objects(names_of(issued.rows)))
        return table

    def _append(self, issued: Issued, names: np.ndarray | None) -> None:
        if len(issued):
            self._blocks.append(self._new_block(issued, names))
            self._n_open += len(issued)

    def _new_block(self, issued: Issued, names: np.ndarray | None) -> _Block:
        block = _Block(issued, names, np.ones(len(issued), np.bool_), len(issued))
        if names is not None:
            self._places.update((name, (block, row)) for row, name in enumerate(names.tolist()))
        return block

    def _joined(self, blocks: list[_Block]) -> _Block:
        issued = Issued.joined([block.issued.where(block.is_open) for block in blocks])
        names = [block.names[block.is_open] for block in blocks if block.names is not None]
        return self._new_block(issued, np.concatenate(names) if names else None)

    def _tidy(self, changed: set[_Block]) -> None:
        for block in changed:
            if not block.n_open:
                self._blocks.remove(block)
            elif block.n_open + SMALL_BLOCK / 16 < MIN_OPEN_SHARE * len(block.issued):
                self._blocks[self._blocks.index(block)] = self._joined([block])

    def _join_small_blocks(self) -> None:
        """Forecasts without names are searched for in every block, so theirs are joined at once."""
        n_small = 0
        while n_small < len(self._blocks) and self._blocks[-1 - n_small].n_open < SMALL_BLOCK:
            n_small += 1
        if n_small >= (MAX_SMALL_BLOCKS if self._places else 2):
            self._blocks[-n_small:] = [self._joined(self._blocks[-n_small:])]


def names_of(rows: Table) -> list[Hashable]:
    """What each row's forecast is known by: `(id,)`, or else its series, instant and cells."""
    ids = [None] * len(rows) if rows.ids is None else rows.ids.tolist()
    return [_content(rows, i) if id is None else (id,) for i, id in enumerate(ids)]


def addresses_of(records: np.ndarray) -> Integers:
    return address(records["code"].astype(np.int64), records["time"])


def _content(rows: Table, i: int) -> Hashable:
    offset = rows.offsets.item(i)
    instant = rows.times.item(i) - (0 if math.isnan(offset) else offset)
    cells = frozenset(rows.features.cells(i).items())
    return rows.keys[rows.codes[i]], None if math.isnan(instant) else instant, cells


def _rows_of(block: _Block, rows: list[int]) -> Issued:
    is_whole_block = len(rows) == len(block.issued) and rows == sorted(set(rows))
    return block.issued if is_whole_block else block.issued[np.array(rows)]


def _from_the_origins_of(records: np.ndarray) -> Callable[[Issued], np.ndarray]:
    """Picks the forecasts that have the series, the time and the origin of one of these."""
    addresses = addresses_of(records)
    order = addresses.argsort()
    origins = np.append(records["origin"][order], np.nan)
    earliest = records["origin"].min(initial=np.inf)

    def is_same(issued: Issued) -> np.ndarray:
        if not (is_late := issued.records["origin"] >= earliest).any():
            return is_late
        found = positions_in(addresses[order], addresses_of(issued.records))
        return origins[found] == issued.records["origin"]

    return is_same
