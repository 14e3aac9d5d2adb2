"""The open rounds of a model that has neither a time nor a series."""

from collections import OrderedDict
from collections.abc import Hashable, Iterator
from typing import Self

from streamcp._fields import Fields, Written
from streamcp._text import warn_caller
from streamcp.data.cells import Row
from streamcp.forecasting.expert import Context
from streamcp.forecasting.rounds import PendingRound

_COUNTS = "n_closed", "n_unmatched", "n_evicted", "n_replaced", "n_skipped"


class OpenRounds:
    """A bounded table, in which a round is known by its id or else by its row's content.

    A round that is opened under a key that is taken replaces the earlier one.

    Attributes:
        lone: a round that opened while no other was open, until the next does. Mostly its label
            comes first, so it never pays for a key.
        waiting: each other round under its key, oldest first. An id's key is `(id,)`.
        n_closed: how many labels have come.
        n_unmatched: labels that found no open round.
        n_evicted: rounds that were pushed out, oldest first, because the table was full.
        n_replaced: rounds that were forecast again after other labels had come, or by a job.
        n_skipped: rows that came to be learned without a label.
        n_held: the size of the last batch. So many rounds stay open, even past the capacity.
        warns: whether to warn when the first round is replaced.
    """

    def __init__(self, capacity: int) -> None:
        self.capacity = capacity
        self.n_held = 0
        self.warns = True
        self.n_closed = self.n_unmatched = self.n_evicted = self.n_replaced = self.n_skipped = 0
        self.lone: PendingRound | None = None
        self.waiting: OrderedDict[Hashable, PendingRound] = OrderedDict()

    def __len__(self) -> int:
        return len(self.waiting) + (self.lone is not None)

    def __iter__(self) -> Iterator[PendingRound]:
        return iter(self.waiting.values() if self.lone is None else [self.lone])

    def open(self, pending: PendingRound) -> None:
        if self.lone is None and not self.waiting:
            self.lone = pending
            return
        if (lone := self.lone) is not None:
            self.lone = None
            self._put(lone)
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
        return self.waiting.get(self.key_of(context)) if self.waiting else None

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
            del self.waiting[self.key_of(found.context)]

    def count_unmatched(self, n_labels: int) -> None:
        """Take note of labels that were learned in bulk, with no round open for them."""
        self.n_closed += n_labels
        self.n_unmatched += n_labels

    def key_of(self, context: Context) -> Hashable:
        return frozenset(context.cells.items()) if context.id is None else (context.id,)

    def to_fields(self) -> Written:
        counts = {name: getattr(self, name) for name in ("capacity", *_COUNTS)}
        return counts | {"rounds": list(self)}

    @classmethod
    def from_fields(cls, fields: Fields) -> Self:
        table = cls(fields.count("capacity"))
        rounds = fields.each("rounds", PendingRound)
        table.n_held = len(rounds)
        for pending in rounds:
            OpenRounds.open(table, pending)
        for name in _COUNTS:
            setattr(table, name, fields.count(name))
        return table

    def _put(self, pending: PendingRound) -> None:
        key = self.key_of(pending.context)
        replaced = self.waiting.pop(key, None)
        self.waiting[key] = pending
        self._evict(max(self.capacity, self.n_held))
        if replaced is None or replaced.n_labels == self.n_closed:
            return
        self.n_replaced += 1
        if self.n_replaced == 1 and self.warns:
            warn_caller(
                "a row whose round was open was forecast again after other labels had come. Its "
                "label will be judged against the new forecast, so `coverage` may no longer "
                "describe the intervals that you used. `n_replaced` counts such rounds"
            )

    def _evict(self, n_kept: int) -> None:
        while len(self.waiting) > n_kept:
            self.waiting.popitem(last=False)
            self.n_evicted += 1
