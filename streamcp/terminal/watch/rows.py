"""The feed of `predict`: each period's forecasts, and each label once the job has learned it.

A reply has its row's label from the start. The feed keeps that back for as long as the job does.
"""

import math
from collections import Counter, deque
from pathlib import Path

import numpy as np

from streamcp._numerics.arrays import Floats, Integers
from streamcp.data.features import objects
from streamcp.data.times import DAY
from streamcp.forecasting.panel.issued import KEPT_LEVELS
from streamcp.forecasting.panel.replay.job import Job
from streamcp.forecasting.panel.replay.replies import Replies
from streamcp.forecasting.panel.scores.report import is_dated
from streamcp.terminal.watch.events import (
    INNER_LEVELS,
    Arrival,
    Audience,
    Background,
    Issue,
    Roster,
    WatchedJob,
    blank_points,
    unlabelled,
)
from streamcp.terminal.watch.past import have_rung, history_points
from streamcp.terminal.watch.wording import JobClock, title_of

_COLUMNS = {
    "forecast": 0,
    "lower": 1,
    "upper": 2,
    "inner_lower": 3 + KEPT_LEVELS.index(INNER_LEVELS[0]),
    "inner_upper": 3 + KEPT_LEVELS.index(INNER_LEVELS[1]),
}


class RowFeed:
    """It starts the view, with the history that a state has.

    Args:
        n_rows: how many rows the table has, or 0 if that is not known.
    """

    def __init__(self, job: Job, audience: Audience, file: Path, target: str, n_rows: int) -> None:
        self._job = job
        self._audience = audience
        self._roster = Roster(job.model.roles.series is not None)
        self._n_done = 0
        # The start of each period whose labels the job holds back, its points, and their codes in
        # the table of forecasts.
        self._held: deque[tuple[float, np.ndarray, Integers]] = deque()
        # For rows without times: how many each series has had, and the last whose label has come.
        self._n_rows: Counter[int] = Counter()
        self._origins: dict[int, float] = {}
        clock = JobClock("step" if job.is_timed else "row", lambda: is_dated(job))
        level = job.model.forecasts.scorebook.level
        title = title_of(file, target)
        audience.begin(WatchedJob(title, self._roster.names, level, "Rows", n_rows, clock))
        if job.panel and job.panel.memory.living():
            histories = job.panel.memory.histories
            audience.show(
                Background(history_points(histories, self._roster, is_timed=job.is_timed))
            )

    def add(self, replies: Replies) -> None:
        """Show a period or a row that the job has just answered."""
        if not self._audience.is_present:
            return
        self._n_done += len(replies)
        is_issued = replies.are("forecast", "replaced")
        is_shown = is_issued | replies.bring_labels
        has_label = replies.bring_labels[is_shown]
        is_issued = is_issued[is_shown]
        shown = replies if is_shown.all() else replies[is_shown]
        points = self._points_of(shown)
        if self._job.is_timed:  # A period starts with the labels that are due, and any late ones.
            self._let_come()
            self._arrive(points[~is_issued], shown.codes[~is_issued])
            has_label &= is_issued
        if is_issued.any():
            self._audience.show(Issue(unlabelled(points[is_issued]), self._n_done))
        if has_label.any():
            waiting = self._job.replay.waiting
            start = waiting[-1].start if waiting else -math.inf
            self._held.append((start, points[has_label], shown.codes[has_label]))
        if not self._job.is_timed:
            self._let_come(has_rung=replies.alarms.item())

    def finish(self) -> None:
        """Show the labels that the job learned after its last row."""
        if self._audience.is_present:
            self._let_come()

    def _let_come(self, has_rung: bool = False) -> None:
        """Show the labels that the job no longer holds back.

        Args:
            has_rung: whether the job told of an alarm at the first of them.
        """
        waiting = self._job.replay.waiting
        first_held = waiting[0].start if waiting else math.inf
        while self._held and self._held[0][0] < first_held:
            _, points, codes = self._held.popleft()
            points["alarm"][0] = has_rung
            has_rung = False
            self._arrive(points, codes)

    def _arrive(self, points: np.ndarray, codes: Integers) -> None:
        if not len(points):
            return
        if self._job.is_timed:
            points["alarm"] = have_rung(self._job.model.forecasts, codes, points["time"])
        else:
            self._origins[points["code"].item()] = points["time"].item()
        self._audience.show(Arrival(points, points))

    def _points_of(self, replies: Replies) -> np.ndarray:
        known = self._job.model.forecasts.keys
        keys = [known[code] if code >= 0 else None for code in replies.codes.tolist()]
        codes = self._roster.codes(keys)
        if self._job.is_timed:
            points = blank_points(codes, replies.times)
            points["turn"] = _turns(codes, replies.times)
            points["horizon"] = self._horizons(objects(keys), replies.spans)
        else:
            self._n_rows.update(codes.tolist())
            numbers = np.array([self._n_rows[code] for code in codes.tolist()])
            origins = np.array([self._origins.get(code, 0.0) for code in codes.tolist()])
            points = blank_points(codes, DAY * numbers)
            points["horizon"] = numbers - origins / DAY
        points["label"] = replies.labels
        points["is_counted"] = replies.is_counted
        for name, column in _COLUMNS.items():
            points[name] = replies.numbers[:, column]
        return points

    def _horizons(self, keys: np.ndarray, spans: Floats) -> Floats:
        """In each series' own steps. It is NaN for a series that had no label to start from."""
        assert self._job.panel
        histories = self._job.panel.memory.histories
        steps = histories.steps(histories.codes(keys))
        with np.errstate(all="ignore"):
            return np.where(spans > 0, np.fmax(np.rint(spans / steps), 1), np.nan)


def _turns(codes: Integers, times: Floats) -> list[int]:
    """For each row, how many before it have its series and its time."""
    counts: Counter[tuple[int, float]] = Counter()
    turns = []
    for place in zip(codes.tolist(), times.tolist(), strict=True):
        turns.append(counts[place])
        counts[place] += 1
    return turns
