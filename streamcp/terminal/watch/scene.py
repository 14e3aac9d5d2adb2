"""All that is on show after one of a job's events."""

from __future__ import annotations

from typing import NamedTuple

import numpy as np

from streamcp._numerics.arrays import Integers
from streamcp.terminal.trace import Trace
from streamcp.terminal.watch.events import Arrival, Event, Issue, WatchedJob, are_missed
from streamcp.terminal.watch.ledger import Ledger

N_ALARMS = 40
# The first horizon of each bin. They are exact up to 48 steps, and then grow by a tenth each.
HORIZON_BINS = np.unique(np.append(np.arange(1, 49), 49 * 1.1 ** np.arange(100)).astype(np.int64))


class RungAlarm(NamedTuple):
    code: int
    time: float


class Move(NamedTuple):
    """What an event was, without its points, which may be many.

    Attributes:
        n_series, first, last: how many series it concerned, and its earliest and latest times.
    """

    kind: type | None = None
    n_points: int = 0
    n_series: int = 0
    first: float = 0.0
    last: float = 0.0
    n_missed: int = 0
    n_alarms: int = 0


class ReplayScene(NamedTuple):
    """A job after so many moves.

    Attributes:
        forecasts, labels: the ledgers, of which only the points up to `n_moves` may be shown.
        n_done: how many rows or origins the job has taken.
        n_judged, n_covered: the forecasts that have met their labels, and those that held them.
        by_horizon: the same two counts, for each of the first HORIZON_BINS.
        alarms: the latest, newest first.
    """

    subject: WatchedJob
    forecasts: Ledger
    labels: Ledger
    move: Move = Move()
    n_moves: int = 0
    n_series: int = 0
    n_done: int = 0
    n_judged: int = 0
    n_covered: int = 0
    by_horizon: Integers = np.zeros((2, 0), np.int64)
    coverages: Trace = Trace()
    alarms: tuple[RungAlarm, ...] = ()
    n_alarms: int = 0

    @classmethod
    def opening(cls, subject: WatchedJob) -> ReplayScene:
        return cls(subject, Ledger(), Ledger())

    @property
    def ends_round(self) -> bool:
        return self.move.kind is Issue

    @property
    def is_landmark(self) -> bool:
        return self.move.n_alarms > 0

    def after(self, event: Event) -> ReplayScene:
        points = event.points
        codes = set(points["code"].tolist())
        times = points["time"].tolist() or [0.0]
        scene = self._replace(
            move=Move(type(event), len(points), len(codes), min(times), max(times)),
            n_moves=self.n_moves + 1,
            n_series=max(self.n_series, max(codes, default=-1) + 1),
        )
        ledger = self.forecasts if isinstance(event, Issue) else self.labels
        ledger.add(points, scene.n_moves, scene.n_series)
        if isinstance(event, Issue):
            return scene._replace(n_done=event.n_done)
        if isinstance(event, Arrival):
            return scene._with_alarms(points)._with_scores(event.judged)
        return scene

    def _with_alarms(self, points: np.ndarray) -> ReplayScene:
        rang = points[points["alarm"]]
        move = self.move._replace(n_missed=int(are_missed(points).sum()), n_alarms=len(rang))
        if not len(rang):
            return self._replace(move=move)
        new = map(RungAlarm, rang["code"].tolist(), rang["time"].tolist())
        alarms = (*new, *self.alarms)[:N_ALARMS]
        return self._replace(move=move, alarms=alarms, n_alarms=self.n_alarms + len(rang))

    def _with_scores(self, judged: np.ndarray) -> ReplayScene:
        is_counted = judged["is_counted"]
        if not is_counted.any():
            return self
        is_covered = ~are_missed(judged)[is_counted]
        horizons = judged["horizon"][is_counted]
        has_horizon = horizons >= 1
        bins = HORIZON_BINS.searchsorted(horizons[has_horizon], side="right") - 1
        n_old_bins = self.by_horizon.shape[1]
        counts = np.bincount(bins, minlength=n_old_bins)
        hits = np.bincount(bins[is_covered[has_horizon]], minlength=len(counts))
        by_horizon = np.array([counts, hits])
        by_horizon[:, :n_old_bins] += self.by_horizon
        n_judged = self.n_judged + len(is_covered)
        n_covered = self.n_covered + int(is_covered.sum())
        return self._replace(
            n_judged=n_judged,
            n_covered=n_covered,
            by_horizon=by_horizon,
            coverages=self.coverages.then(n_covered / n_judged),
        )
