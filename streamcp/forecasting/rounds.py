"""A forecast that is waiting for its label, and what becomes of it."""

import datetime as dt
from collections.abc import Hashable
from dataclasses import dataclass, field
from typing import Any, Self

from streamcp._fields import Fields, Written
from streamcp._numerics.arrays import Floats
from streamcp.data.cells import Row, row_of
from streamcp.data.keys import plain_key
from streamcp.forecasting.expert import Context
from streamcp.uncertainty.distributions import N_LEVELS


@dataclass(slots=True)
class PendingRound:
    """What was issued for a row. Read it, but do not change it.

    Attributes:
        forecast, lower, upper: in the user's units. A model without intervals gives its bounds.
        n_labels: how many labels the model had been given by then.
        context: the row.
        memo: what the model needs back with the label.
        group_counts: how many labels each of the row's groups had been given.
        knots: the quantiles at LEVELS, as one row, if a model for single rows has issued any.
    """

    forecast: float
    lower: float
    upper: float
    n_labels: int
    context: Context = field(repr=False, compare=False)
    memo: Any = field(repr=False, compare=False)
    group_counts: tuple[int, ...] = field(default=(), repr=False)
    knots: Floats | None = field(default=None, repr=False, compare=False)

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
            "knots": self.knots,
        }

    @classmethod
    def from_fields(cls, fields: Fields) -> Self:
        cells = fields.get("cells", dict)
        features = fields.array("features", None).tobytes()
        context = Context(
            row_of(cells) | fields.get("row", dict), cells, fields["id"], {}, features
        )
        forecast, lower, upper = (fields.get(n, float) for n in ("forecast", "lower", "upper"))
        n_labels = fields.count("n_labels")
        counts = tuple(fields.each("group_counts", int))
        knots = None if fields["knots"] is None else fields.array("knots", 1, N_LEVELS)
        return cls(forecast, lower, upper, n_labels, context, fields["memo"], counts, knots)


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


def _other_values(row: Row) -> dict[Hashable, Any]:
    """What `row_of` cannot tell from the cells: gaps, and times and integers as groups."""
    keys = {name: plain_key(value) for name, value in row.items() if type(value) is not float}
    return {name: key for name, key in keys.items() if isinstance(key, int | dt.date | None)}
