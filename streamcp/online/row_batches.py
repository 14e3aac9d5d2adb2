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
    from streamcp.data.long_table import LongTable
    from streamcp.forecasting.panel.engine import Panel
    from streamcp.job.schedule import Schedule
    from streamcp.online.batches import BatchRegressor

_NO_HISTORY = "only a model with a time or a series keeps a history to take labels back from"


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

    @property
    def panel(self) -> Panel | None:
        return None

    def read(self, frame: Any) -> Any:
        """The rows in the form that the other methods take, which positions can index."""
        return objects(read_rows(frame))

    def times(self, rows: Any, schedule: Schedule) -> Floats:
        """Check the rows, and give their times on the schedule's clock, or else their numbers."""
        self.model.check_rows(rows)
        return np.arange(len(rows), dtype=np.float64)

    def screen(self, rows: Any, labels: Floats, schedule: Schedule) -> tuple[Floats, np.ndarray]:
        """For a replay: the labels that are believed, and the rows that are known too well."""
        return labels, np.zeros(len(labels), np.bool_)

    def discount(self, ids: list[Hashable]) -> None:
        """Let these open rounds count in no score. Only rows with a time can need it."""

    def revise(self, frame: Any, labels: Floats) -> np.ndarray:
        """Replace the labels of those rows that have been learned, and say which they are."""
        raise ValueError("to revise labels, the model needs time=, and the frame their times")

    def known_series(self) -> list[Hashable]:
        raise ValueError(_NO_HISTORY)

    def forget(self, table: LongTable) -> int:
        """Take back the labels and the open rounds of these rows, or of their whole series."""
        raise ValueError(_NO_HISTORY)

    def forget_between(self, keys: list[Hashable], spans: Floats | None) -> int:
        """The same for stretches of time on the series' own clocks, or for all time."""
        raise ValueError(_NO_HISTORY)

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
