"""Batches for a model that plays one row at a time."""

from __future__ import annotations

from collections.abc import Hashable
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np

from streamcp._numerics.arrays import Floats
from streamcp.data.cells import Row
from streamcp.data.rows import objects
from streamcp.forecasting import Context, Outcome, PendingRound
from streamcp.forecasting.open_rounds import OpenRounds
from streamcp.online.frames import read_rows
from streamcp.uncertainty.batch import PredictionBatch, PredictionList

if TYPE_CHECKING:
    from streamcp.online.batches import BatchRegressor


class Labelled(NamedTuple):
    """A row with its label, as `close_round` takes them."""

    x: Row
    y: float
    id: Hashable = None
    w: float = 1.0


class Matched(NamedTuple):
    """A checked label, with its open round if it has one."""

    found: PendingRound | None
    context: Context
    label: float


class RowBatches:
    """It turns a frame into dict rows, and plays the model's public round for each."""

    def __init__(self, model: BatchRegressor, rounds: OpenRounds) -> None:
        self.model, self.rounds = model, rounds

    def read(self, frame: Any) -> Any:
        """The rows in the form that the other methods take, which positions can index."""
        return objects(read_rows(frame))

    def times(self, rows: Any) -> Floats:
        """Check the rows, and give their times or, for a model without a time, their numbers."""
        self.model.check_rows(rows)
        if (roles := self.model.roles).time is None:
            return np.arange(len(rows), dtype=np.float64)
        return np.array([roles.time_of(row)[0] for row in rows])

    def issue(self, rows: Any, ids: list[Hashable]) -> PredictionBatch:
        return PredictionList(self.model.predict_rows(rows, ids))

    def issue_intervals(self, rows: Any, ids: list[Hashable]) -> Floats:
        """`issue`, with only each row's forecast and ends, which may cost much less."""
        issued = self.model.open_rounds(rows, ids)
        return np.reshape([(p.forecast, p.lower, p.upper) for p in issued], (-1, 3))

    def learn(self, frame: Any, labels: Floats, ids: list[Hashable], weights: Floats) -> None:
        """Learn labels whose rounds may or may not be open. The frame may be None."""
        rows: list[Row] = [{}] * len(labels) if frame is None else read_rows(frame)
        self.model.close_rounds(list(map(Labelled, rows, labels.tolist(), ids, weights.tolist())))

    def settle(self, ids: list[Hashable], labels: Floats) -> list[bool]:
        pairs = zip(ids, labels.tolist(), strict=True)
        return [self.model.close_round({}, label, id=id).alarm for id, label in pairs]

    def close(self, batch: list[Matched]) -> list[Outcome]:
        return [self.model.close_round(c.row, y, id=c.id, w=c.weight) for _, c, y in batch]
