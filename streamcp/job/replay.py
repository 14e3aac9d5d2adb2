"""History, replayed as it would have happened: each label is held back until it would have come."""

from collections import deque
from collections.abc import Callable, Hashable, Iterable, Iterator
from dataclasses import dataclass
from typing import Any

import numpy as np

from streamcp._fields import SavedAsArguments
from streamcp._numerics.arrays import Floats, Integers
from streamcp.job.model import Batches
from streamcp.job.schedule import Schedule
from streamcp.uncertainty.batch import PredictionBatch


@dataclass
class Period(SavedAsArguments):
    """The rounds of one period whose labels are not yet due.

    Attributes:
        arrival: when they are. It is None until a later period has begun.
    """

    start: float
    arrival: float | None
    ids: list[Hashable]

    saved_arguments = ("start", "arrival", "ids")


class Replay:
    """The clock of a replay. Call `advance` as a period starts, forecast its rows, then `hold`.

    Args:
        learn: teaches the model the labels of the rounds with these ids, together.
    """

    def __init__(
        self,
        schedule: Schedule,
        learn: Callable[[list[Hashable]], object],
        waiting: Iterable[Period] = (),
        now: float = 0.0,
    ) -> None:
        self.schedule, self.waiting, self.now, self._learn = schedule, deque(waiting), now, learn

    def advance(self, now: float) -> None:
        """Learn the labels that have come by this time."""
        self.now = now
        for period in reversed(self.waiting):
            if period.arrival is not None:
                break
            if period.start < now:
                period.arrival = float(self.schedule.arrivals(period.start, now))
        while self.due_by(now):
            self._learn(self.waiting.popleft().ids)

    def due_by(self, time: float) -> list[Hashable]:
        """The rounds whose labels come next, if that is by this time."""
        first = self.waiting[0] if self.waiting else None
        return first.ids if first and first.arrival is not None and first.arrival <= time else []

    def hold(self, ids: list[Hashable]) -> None:
        """Hold back the labels of rounds that were opened in the present period."""
        if ids:
            self.waiting.append(Period(self.now, None, ids))

    def finish(self) -> None:
        """Learn the labels that still wait."""
        while self.waiting:
            self._learn(self.waiting.popleft().ids)


def replay_history(
    batches: Batches,
    rows: Any,
    labels: Floats,
    is_early: np.ndarray,
    periods: list[tuple[float, Integers]],
    schedule: Schedule,
) -> Iterator[tuple[Integers, PredictionBatch]]:
    """Each period's positions and predictions. A row whose label is NaN is only forecast.

    One that `is_early` for the labels that the model has learned counts in no score.
    """

    def learn(ids: list[Any]) -> None:
        batches.settle(ids, labels[[position for _, position in ids]])

    replay, is_missing = Replay(schedule, learn), np.isnan(labels)
    for start, positions in periods:
        replay.advance(start)
        yield positions, batches.issue(rows[positions], _ids(positions))
        if early := _ids(positions[is_early[positions]]):
            batches.discount(early)
        replay.hold(_ids(positions[~is_missing[positions]]))
        if unlabelled := _ids(positions[is_missing[positions]]):
            batches.rounds.drop_many([(id,) for id in unlabelled])
    replay.finish()


def _ids(positions: Integers) -> list[Hashable]:
    return [("backtest", position) for position in positions.tolist()]
