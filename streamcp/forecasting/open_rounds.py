"""The one table of a model's open rounds."""

from collections import OrderedDict
from collections.abc import Hashable, Iterator, Sequence
from itertools import repeat
from typing import Any, Self

import numpy as np

from streamcp._fields import Fields, Written, column_field
from streamcp._numerics.arrays import Integers, blank_of, widened
from streamcp._text import warn_caller
from streamcp.data.cells import Row
from streamcp.forecasting.expert import Context
from streamcp.forecasting.rounds import PendingRound

Columns = dict[str, np.ndarray]

_COUNTS = "n_closed", "n_unmatched", "n_evicted", "n_replaced", "n_skipped"


class OpenRounds:
    """A bounded table, in which a round is known by its id or else by its row's content.

    A round that is opened under a key that is taken replaces the earlier one. Each round has a
    slot, which is its place in every column. Whoever has something to keep with a round, as a job's
    ledger has, writes a column of its own. It is blank in a new round, and is saved with the table.

    Attributes:
        lone: a round that opened while no other was open, until the next does. Mostly its label
            comes first, so it never pays for a key or a slot.
        slots: that of each other round under its key, oldest first. An id's key is `(id,)`.
        n_closed: how many labels have come.
        n_unmatched: labels that found no open round.
        n_evicted: rounds that were pushed out, oldest first, because the table was full.
        n_replaced: rounds that were forecast again after other labels had come, or by a job.
        n_skipped: rows that came to be learned without a label.
        warns: whether to warn when the first round is replaced.
    """

    def __init__(self, capacity: int) -> None:
        self.capacity, self.warns = capacity, True
        self.n_closed = self.n_unmatched = self.n_evicted = self.n_replaced = self.n_skipped = 0
        self.lone: PendingRound | None = None
        self.slots: OrderedDict[Hashable, int] = OrderedDict()
        self.columns: Columns = {}
        self._free: list[int] = []
        self._n_slots = 0

    def __len__(self) -> int:
        return len(self.slots) + (self.lone is not None)

    def __iter__(self) -> Iterator[PendingRound]:
        if self.lone is not None:
            return iter([self.lone])
        return map(self.round_at, self.slots.values(), map(_id_in, self.slots))

    def open(self, pending: PendingRound) -> None:
        if self.lone is None and not self.slots:
            self.lone = pending
        else:
            self._shelve_lone()
            self._put(pending)

    def find_alike(self, id: Hashable, row: Row) -> PendingRound | None:
        """The quick way: the lone round, if it was opened with just this id and this row."""
        lone = self.lone
        if lone is None:
            return None
        try:
            return lone if id == lone.context.id and row == lone.context.row else None
        except (TypeError, ValueError):  # Some values cannot say whether they are equal.
            return None

    def find(self, context: Context) -> PendingRound | None:
        if self.lone is not None:
            return self.lone if self.key_of(context) == self.key_of(self.lone.context) else None
        slot = self.slots.get(self.key_of(context)) if self.slots else None
        return None if slot is None else self.round_at(slot, context.id)

    @property
    def is_lost(self) -> bool:
        """Whether so many labels are missing their rounds that no coverage can be told."""
        return False

    def close(self, found: PendingRound | None, context: Context | None = None) -> None:
        """Strike off what `find` gave for the context, once nothing can go wrong with its label."""
        self.n_closed += 1
        if found is None:
            self.n_unmatched += 1
        elif found is self.lone:
            self.lone = None
        else:
            self.drop(found)

    def close_lone(self) -> None:
        """`close` for what `find_alike` gave."""
        self.n_closed += 1
        self.lone = None

    def drop(self, found: PendingRound) -> None:
        if found is self.lone:
            self.lone = None
        else:
            self._clear(slot := self.slots.pop(self.key_of(found.context)))
            self._free.append(slot)

    def count_unmatched(self, n_labels: int) -> None:
        """Take note of labels that were learned in bulk, with no round open for them."""
        self.n_closed += n_labels
        self.n_unmatched += n_labels

    def ids(self) -> list[Hashable]:
        """That of each round, oldest first, with None for one that goes by its content."""
        return [self.lone.context.id] if self.lone else list(map(_id_in, self.slots))

    def all_slots(self) -> Integers:
        """In the order of `ids`."""
        self._shelve_lone()
        return np.fromiter(self.slots.values(), np.int64)

    def slots_of(self, keys: Sequence[Hashable]) -> Integers:
        """With -1 for a key that has no open round."""
        self._shelve_lone()
        return np.fromiter(map(self.slots.get, keys, repeat(-1)), np.int64)

    def put_many(self, keys: Sequence[Hashable], columns: Columns) -> None:
        """Open a round for each key, with a row of each column."""
        self._shelve_lone()
        if len(set(keys)) < len(keys):  # Of rows that are the same, the last replaces the others.
            last = sorted({key: i for i, key in enumerate(keys)}.values())
            keys, columns = [keys[i] for i in last], {n: c[last] for n, c in columns.items()}
        n_replaced = self.n_replaced
        for key in filter(self.slots.__contains__, keys):
            self._replace(key)
        self._reserve(len(keys))
        slots = [self._free.pop() for _ in keys]
        self.slots.update(zip(keys, slots, strict=True))
        where = np.array(slots, np.int64)
        for name, values in columns.items():
            self.write(name, where, values)
        self._after_opening(n_replaced)

    def drop_many(self, keys: Sequence[Hashable]) -> None:
        self._shelve_lone()
        slots = list(map(self.slots.pop, keys))
        self._clear(np.array(slots, np.int64))
        self._free += slots

    def close_many(self, keys: Sequence[Hashable], n_labels: int) -> None:
        """Strike off these rounds. The rest of so many labels found none."""
        self.drop_many(keys)
        self.n_closed += len(keys)
        self.count_unmatched(n_labels - len(keys))

    def write(self, name: str, slots: Any, values: np.ndarray) -> None:
        write_column(self.columns, name, self._n_slots, slots, values)

    def key_of(self, context: Context) -> Hashable:
        return frozenset(context.cells.items()) if context.id is None else (context.id,)

    def round_at(self, slot: int, id: Hashable) -> PendingRound:
        return self.columns["round"][slot]

    def n_labels_at(self, slot: int) -> int:
        return self.round_at(slot, None).n_labels

    def to_fields(self) -> Written:
        written = self._table_fields()
        del written["ids"]  # Each round has its own.
        return written | {"rounds": list(self)}

    @classmethod
    def from_fields(cls, fields: Fields) -> Self:
        table, rounds = cls(fields.count("capacity")), fields.each("rounds", PendingRound)
        for pending in rounds:
            OpenRounds.open(table, pending)  # They all had room when they were saved.
        for name, values in table._read_columns(fields, len(rounds)).items():
            table.write(name, table.all_slots(), values)
        table._read_counts(fields)
        return table

    def _table_fields(self) -> Written:
        slots = self.all_slots()
        columns = {
            name: column_field(self.columns[name][slots])
            for name in sorted(self.columns if len(slots) else ())
            if name != "round"
        }
        counts = {name: getattr(self, name) for name in ("capacity", *_COUNTS)}
        return counts | {"ids": self.ids(), "columns": columns}

    @staticmethod
    def _read_columns(fields: Fields, n_rounds: int) -> Columns:
        columns = Fields(fields.get("columns", dict))
        return {name: columns.column(name, n_rounds) for name in fields["columns"]}

    def _read_counts(self, fields: Fields) -> None:
        for name in _COUNTS:
            setattr(self, name, fields.count(name))

    def _shelve_lone(self) -> None:
        if (lone := self.lone) is not None:
            self.lone = None
            self._put(lone)

    def _put(self, pending: PendingRound) -> None:
        key, n_replaced = self.key_of(pending.context), self.n_replaced
        if key in self.slots:
            self._replace(key)
        if not self._free:
            self._reserve(1)
        slot = self.slots[key] = self._free.pop()
        self._keep(slot, pending)
        self._after_opening(n_replaced)

    def _keep(self, slot: int, pending: PendingRound) -> None:
        if "round" not in self.columns:
            self.columns["round"] = np.full(self._n_slots, None, object)
        self.columns["round"][slot] = pending

    def _replace(self, key: Hashable) -> None:
        self.n_replaced += self.n_labels_at(slot := self.slots.pop(key)) != self.n_closed
        self._clear(slot)
        self._free.append(slot)

    def _evict(self, n_kept: int) -> None:
        while len(self.slots) > n_kept:
            self._clear(slot := self.slots.popitem(last=False)[1])
            self._free.append(slot)
            self.n_evicted += 1

    def _after_opening(self, n_replaced_before: int) -> None:
        self._evict(self.capacity)
        if self.n_replaced and not n_replaced_before and self.warns:
            warn_caller(
                "a row whose round was open was forecast again after other labels had come. Its "
                "label will be judged against the new forecast, so `coverage` may no longer "
                "describe the intervals that you used. `n_replaced` counts such rounds"
            )

    def _reserve(self, n_rounds: int) -> None:
        if n_rounds > len(self._free):
            size = self._n_slots + max(n_rounds - len(self._free), self._n_slots // 4)
            self.columns = {n: widened(c, (size, *c.shape[1:])) for n, c in self.columns.items()}
            self._free[:0], self._n_slots = range(size - 1, self._n_slots - 1, -1), size

    def _clear(self, slots: Any) -> None:
        for column in self.columns.values():
            column[slots] = blank_of(column)


def write_column(columns: Columns, name: str, length: int, where: Any, values: np.ndarray) -> None:
    """The column is made if it is new, and is widened, in type or with blanks, to hold them."""
    column = columns.get(name, values[:0])
    if column.dtype != values.dtype:
        kinds = {column.dtype.kind, values.dtype.kind}
        is_alike = len(kinds) == 1 or kinds <= set("biuf")  # numpy would turn numbers into text.
        dtype = np.promote_types(column.dtype, values.dtype) if is_alike else np.dtype(object)
        column = columns[name] = column.astype(dtype, copy=False)
    if name not in columns or column.shape[1:] != values.shape[1:]:
        shape = tuple(map(max, column.shape[1:], values.shape[1:]))
        if name not in columns or column.shape[1:] != shape:
            column = columns[name] = widened(column, (length, *shape))
        values = widened(values, (len(values), *shape))
    column[where] = values


def _id_in(key: Any) -> Hashable:
    return key[0] if type(key) is tuple and len(key) == 1 else None
