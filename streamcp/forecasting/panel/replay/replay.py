"""History, replayed as it would have happened: each label is held back until it would have come."""

from collections import deque
from collections.abc import Callable, Hashable, Iterable, Iterator
from dataclasses import dataclass, replace

import numpy as np

from streamcp._fields import SavedAsArguments
from streamcp._numerics.arrays import Floats, Integers
from streamcp.data.table import Table
from streamcp.forecasting.panel.replay.schedule import Schedule, n_unused, warn_of_unused
from streamcp.forecasting.panel.verbs import Verbs
from streamcp.uncertainty.batch import PredictionBatch


@dataclass
class Period(SavedAsArguments):
    """The labels of one period that are not yet due.

    Attributes:
        arrival: when they are. It is None until a later period has begun.
    """

    start: float
    arrival: float | None
    labels: Table

    saved_arguments = ("start", "arrival", "labels")


class Replay:
    """The clock of a replay. Call `advance` as a period starts, forecast its rows, then `hold`."""

    def __init__(
        self, schedule: Schedule, waiting: Iterable[Period] = (), now: float = 0.0
    ) -> None:
        self.schedule = schedule
        self.waiting = deque(waiting)
        self.now = now

    def advance(self, now: float, learn: Callable[[Table], object]) -> None:
        """Learn the labels that have come by this time."""
        self.now = now
        for period in reversed(self.waiting):
            if period.arrival is not None:
                break
            if period.start < now:
                period.arrival = float(self.schedule.arrivals(period.start, now))
        while self.due_by(now):
            learn(self.waiting.popleft().labels)

    def due_by(self, time: float) -> Table | None:
        """The labels that come next, if that is by this time."""
        first = self.waiting[0] if self.waiting else None
        return (
            first.labels if first and first.arrival is not None and first.arrival <= time else None
        )

    def hold(self, labels: Table) -> None:
        """Hold back the labels of rows that were forecast in the present period."""
        if len(labels):
            self.waiting.append(Period(float(self.schedule.starts(self.now)), None, labels))

    def finish(self, learn: Callable[[Table], object]) -> None:
        """Learn the labels that still wait."""
        while self.waiting:
            learn(self.waiting.popleft().labels)


def backtest_ids(n_rows: int) -> list[Hashable]:
    return [("backtest", position) for position in range(n_rows)]


def times_for(rows: Table, model: Verbs, schedule: Schedule) -> Floats:
    """The rows' times on the clock by which periods are cut, or else their numbers."""
    if model.memory is None or not rows.is_timed:
        return np.arange(len(rows), dtype=np.float64)
    axis = model.memory.axis
    if schedule.follows_the_clock:
        return axis.home_times(rows)
    return replace(axis, is_on_steps=False).times_of(rows)


def replay_history(
    model: Verbs, rows: Table, periods: list[tuple[float, Integers]], schedule: Schedule
) -> Iterator[tuple[Integers, PredictionBatch]]:
    """Each period's positions and predictions, for admitted rows with ids.

    A row with no label is only forecast. One that is forecast from labels which the delay should
    have held back counts in no score.
    """
    assert rows.ids is not None
    is_early = np.zeros(len(rows), np.bool_)
    if model.memory is not None and rows.is_timed:
        labelled = np.flatnonzero(~np.isnan(rows.labels))
        is_far = model.memory.gate.is_far(rows[labelled])
        model.memory.gate.believe(rows[labelled], is_far)
        rows.labels = rows.labels.copy()
        rows.labels[labelled[is_far]] = np.nan
        is_labelled = ~np.isnan(rows.labels)
        known = model.memory.latest(rows.keys)[rows.codes]
        is_early = is_labelled & schedule.is_early(known, rows.times)
        for positions in [each for _, each in periods if is_labelled[each].any()][-1:]:
            warn_of_unused(n_unused(rows.times[positions], is_labelled[positions]))
    replay = Replay(schedule)
    for start, positions in periods:
        replay.advance(start, model.learn)
        period = rows[positions]
        issued = model.issue(period)
        issued.records["is_counted"] &= ~is_early[positions]
        model.open(issued, period)
        assert issued.predictions is not None
        yield positions, issued.predictions
        is_missing = np.isnan(period.labels)
        replay.hold(period.where(~is_missing))
        if is_missing.any():
            model.drop(rows.ids[positions[is_missing]].tolist())
    replay.finish(model.learn)
