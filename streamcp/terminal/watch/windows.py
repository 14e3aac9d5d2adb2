"""The feed of a validation: each origin's fan, and then the labels up to the next origin.

The order is that of time. Where windows overlap, a label comes only after the last forecast for
it, and is then judged against them all.
"""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path

import numpy as np

from streamcp._numerics.arrays import Floats
from streamcp.forecasting.panel.scores.validation import Validation
from streamcp.online.outlook import Outlook
from streamcp.terminal.watch.events import (
    INNER_LEVELS,
    POINT,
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


class WindowFeed:
    """Its codes are those of the panel's histories."""

    def __init__(self, validation: Validation, audience: Audience, title: str) -> None:
        self._panel = panel = validation.panel
        self._audience = audience
        self._roster = Roster(panel.roles.series is not None)
        self._n_windows = 0
        # The forecasts whose labels are still to come, under their step's position on the axis.
        self._open: dict[float, list[tuple[np.ndarray, Floats]]] = {}
        self._shown_until = np.zeros(0)  # For each series, the time of its last label on show.
        clock = JobClock("step", lambda: bool(panel.memory.axis.is_dated))
        names = self._roster.names
        level = panel.settings.level
        total = validation.n_windows
        audience.begin(
            WatchedJob(title, names, level, "Origins", total, clock, validation.overlaps)
        )

    def add(self, outlook: Outlook, labels: Floats) -> None:
        """Show the labels that the panel learned before this outlook, and then the outlook."""
        if not self._audience.is_present:
            return
        histories = self._panel.memory.histories
        lasts = histories.lasts(self._roster.codes(histories.series))
        n_new = len(lasts) - len(self._shown_until)
        self._shown_until = np.append(self._shown_until, np.full(n_new, -np.inf))
        self._let_come(outlook.axis.positions(lasts[~np.isnan(lasts)]).max(initial=-np.inf))
        if len(unseen := history_points(histories, self._roster, self._shown_until)):
            self._audience.show(Background(unseen))
        self._shown_until = np.fmax(self._shown_until, lasts)

        points = _points_of(outlook, labels)
        times = outlook.ahead.times
        positions = outlook.axis.positions(times)
        order = positions.argsort(kind="stable")
        steps, firsts = np.unique(positions[order], return_index=True)
        for step, rows in zip(steps.tolist(), np.split(order, firsts[1:]), strict=False):
            self._open.setdefault(step, []).append((points[rows], times[rows]))
        self._n_windows += 1
        self._audience.show(Issue(unlabelled(points), self._n_windows))

    def finish(self) -> None:
        if self._audience.is_present:
            self._let_come(np.inf)

    def _let_come(self, last_step: float) -> None:
        panel = self._panel
        for step in sorted(step for step in self._open if step <= last_step):
            newest_first = self._open.pop(step)[::-1]
            judged = np.concatenate([points for points, _ in newest_first], dtype=POINT)
            times = np.concatenate([times for _, times in newest_first])
            codes, latest = np.unique(judged["code"], return_index=True)
            points = judged[latest]
            rows = panel.memory.axis.rows_at(panel.memory.histories.series, codes, times[latest])
            points["alarm"] = have_rung(panel.forecasts, panel.forecasts.codes(rows), rows.times)
            self._shown_until[codes] = times[latest]
            self._audience.show(Arrival(points, judged))


@contextmanager
def watched_windows(
    validation: Validation, audience: Audience | None, file: Path, target: str | None
) -> Iterator[Callable[[Outlook, Floats], None] | None]:
    """The function to call with each window, if anybody watches. The last labels follow."""
    if audience is None:
        yield None
        return
    feed = WindowFeed(validation, audience, title_of(file, target))
    yield feed.add
    feed.finish()


def _points_of(outlook: Outlook, labels: Floats) -> np.ndarray:
    ahead = outlook.ahead
    points = blank_points(
        ahead.codes, ahead.axis.rows_at(ahead.keys, ahead.codes, ahead.times).times
    )
    points["horizon"] = ahead.horizons
    points["label"] = labels
    points["is_counted"] = True
    points["forecast"] = outlook.forecast
    points["lower"], points["upper"] = outlook.interval().T
    points["inner_lower"], points["inner_upper"] = map(outlook.quantile, INNER_LEVELS)
    return points
