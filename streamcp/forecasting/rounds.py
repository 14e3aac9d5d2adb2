"""Forecasts that are waiting for their labels, and what becomes of them."""

import datetime as dt
from collections import OrderedDict
from collections.abc import Hashable, Iterator
from dataclasses import dataclass, field
from typing import Any, Self

from streamcp._fields import Fields, Written
from streamcp.data.cells import Cells, Row, row_of
from streamcp.data.keys import plain_key
from streamcp.forecasting.expert import Context


@dataclass(slots=True)
class PendingRound:
    """What was issued for a row. Read it, but do not change it.

    Attributes:
        forecast, lower, upper: in the user's units. A model without intervals gives its bounds.
        n_labels: how many labels the model had been given by then.
        context: the row.
        memo: what the model needs back with the label.
        group_counts: how many labels each of the row's groups had been given.
    """

    forecast: float
    lower: float
    upper: float
    n_labels: int
    context: Context = field(repr=False)
    memo: Any = field(repr=False)
    group_counts: tuple[int, ...] = field(default=(), repr=False)

    def to_fields(self) -> Written:
        context = self.context
        return {
            "forecast": self.forecast,
            "lower": self.lower,
            "upper": self.upper,
            "n_labels": self.n_labels,
            "id": context.id,
            "cells": context.cells,
            "row": _other_values(context.row),
            "features": context.features,
            "memo": self.memo,
            "group_counts": list(self.group_counts),
        }

    @classmethod
    def from_fields(cls, fields: Fields) -> Self:
        cells, features = fields.get("cells", dict), fields.array("features", None).tobytes()
        context = Context(
            row_of(cells) | fields.get("row", dict), cells, fields["id"], {}, features
        )
        forecast, lower, upper = (fields.get(n, float) for n in ("forecast", "lower", "upper"))
        n_labels, counts = fields.count("n_labels"), tuple(fields.each("group_counts", int))
        return cls(forecast, lower, upper, n_labels, context, fields["memo"], counts)


@dataclass(slots=True)
class Outcome:
    """A label, judged against what was issued for it.

    Attributes:
        issued: the round that it ended.
        was_open: False if it found no open round, and its row was forecast on the spot.
        alarm: whether the alarm rang at it.
    """

    issued: PendingRound
    label: float
    was_open: bool
    alarm: bool

    @property
    def covered(self) -> bool:
        return self.issued.lower <= self.label <= self.issued.upper


class OpenRounds:
    """A bounded table, keyed by an id or else by the row's content. A repeated key replaces.

    Attributes:
        lone: a round that opened while no other was open, until the next does. Mostly its label
            comes first, so it never pays for a key.
        table: the open rounds, oldest first, unless there is a lone one.
        n_closed: how many labels have come.
        n_unmatched: labels that found no open round.
        n_evicted: rounds that were pushed out, oldest first, because the table was full.
        n_replaced: rounds that were forecast again after other labels had come.
    """

    def __init__(self, capacity: int) -> None:
        self.capacity = capacity
        self.n_closed = self.n_unmatched = self.n_evicted = self.n_replaced = 0
        self.table: OrderedDict[Hashable, PendingRound] = OrderedDict()
        self.lone: PendingRound | None = None

    def __len__(self) -> int:
        return len(self.table) + (self.lone is not None)

    def __iter__(self) -> Iterator[PendingRound]:
        return iter(self.table.values() if self.lone is None else [self.lone])

    def open(self, pending: PendingRound) -> bool:
        """Returns whether it has replaced a round that was opened with fewer labels known."""
        if self.lone is None and not self.table:
            self.lone = pending
            return False
        if self.lone is not None:
            self.table[_key_of(self.lone)], self.lone = self.lone, None
        key = _key_of(pending)
        replaced = self.table.pop(key, pending).n_labels != pending.n_labels
        self.n_replaced += replaced
        self.table[key] = pending
        if len(self.table) > self.capacity:
            self.table.popitem(last=False)
            self.n_evicted += 1
        return replaced

    def find_alike(self, id: Hashable, row: Row) -> PendingRound | None:
        """The quick way: the lone round, if it was opened with just this id and this row."""
        lone = self.lone
        if lone is None:
            return None
        try:
            return lone if id == lone.context.id and row == lone.context.row else None
        except (TypeError, ValueError):  # Some values cannot say whether they are equal.
            return None

    def find(self, id: Hashable, cells: Cells) -> PendingRound | None:
        if self.lone is None:
            return self.table.get(_key(id, cells)) if self.table else None
        context = self.lone.context
        return (
            self.lone if id == context.id and (id is not None or cells == context.cells) else None
        )

    def close(self, found: PendingRound | None) -> None:
        """Strike off what `find` gave, once nothing can go wrong with its label."""
        self.n_closed += 1
        if found is None:
            self.n_unmatched += 1
        elif found is self.lone:
            self.lone = None
        else:
            self.drop(found)

    def drop(self, found: PendingRound) -> None:
        if found is self.lone:
            self.lone = None
        else:
            del self.table[_key_of(found)]

    def count_unmatched(self, n_labels: int) -> None:
        """Take note of labels that were learned in bulk, with no round open for them."""
        self.n_closed += n_labels
        self.n_unmatched += n_labels

    def to_fields(self) -> Written:
        return {
            "capacity": self.capacity,
            "n_closed": self.n_closed,
            "n_unmatched": self.n_unmatched,
            "n_evicted": self.n_evicted,
            "n_replaced": self.n_replaced,
            "rounds": list(self),
        }

    @classmethod
    def from_fields(cls, fields: Fields) -> Self:
        rounds = cls(fields.count("capacity"))
        for pending in fields.each("rounds", PendingRound):
            rounds.open(pending)
        rounds.n_unmatched, rounds.n_evicted = (
            fields.count("n_unmatched"),
            fields.count("n_evicted"),
        )
        rounds.n_closed, rounds.n_replaced = fields.count("n_closed"), fields.count("n_replaced")
        return rounds


def _key_of(pending: PendingRound) -> Hashable:
    return _key(pending.context.id, pending.context.cells)


def _key(id: Hashable, cells: Cells) -> Hashable:
    return frozenset(cells.items()) if id is None else (id,)


def _other_values(row: Row) -> dict[Hashable, Any]:
    """What `row_of` cannot tell from the cells: gaps, and times and integers as groups."""
    keys = {name: plain_key(value) for name, value in row.items() if type(value) is not float}
    return {name: key for name, key in keys.items() if isinstance(key, int | dt.date | None)}
