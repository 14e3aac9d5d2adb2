"""The summary and the picture of a run of `predict`, from a fixed amount of memory."""

from __future__ import annotations

import math
from collections import defaultdict, deque
from pathlib import Path
from typing import TYPE_CHECKING

import numpy as np

from streamcp._text import printable
from streamcp.data.bounds import LabelRange
from streamcp.data.table import Table
from streamcp.files.saved.state import State
from streamcp.files.sources.reader import TableReader
from streamcp.forecasting.panel.replay.replies import Replies
from streamcp.forecasting.panel.replay.tally import RunTally
from streamcp.forecasting.panel.scores.report import series_name
from streamcp.terminal.console import print_facts, stderr, warn
from streamcp.terminal.job import summary
from streamcp.terminal.job.attention import N_LISTED, Attention, Facts, listed
from streamcp.terminal.trace import Trace

if TYPE_CHECKING:
    from matplotlib.axes import Axes
    from matplotlib.figure import Figure

N_DRAWN = 300
N_NAMES = 40

_KINDS = {
    "label": "Label",
    "time": "Time",
    "series": "Series",
    "key": "Id",
    "number": "Numbers",
    "text": "Categories",
    "id": "Ids, unused",
    "date": "Dates, unused",
    "dropped": "Dropped",
    "empty": "Empty",
}


class Summary:
    def __init__(self, state: State, reader: TableReader) -> None:
        self.tally = RunTally(state.job)
        self._job = state.job
        self._reader = reader
        # Each row's number, its series' code, its label, its forecast and its interval.
        self._latest: deque[tuple[float, ...]] = deque(maxlen=N_DRAWN)
        self._alarms: deque[int] = deque(maxlen=N_DRAWN)
        self._alarm_lines: list[str] = []
        self._n_alarms = 0
        self._coverage = Trace()

    def add(self, replies: Replies, rows: Table, lines: np.ndarray) -> None:
        first = self.tally.n_rows + 1
        self.tally.add(replies, rows, lambda i: f"line {lines[i]}")
        coverage = self.tally.accounts.overall.coverage
        columns = replies.codes, replies.labels, replies.numbers[:, :3], replies.alarms
        for i, (code, label, ends, alarm) in enumerate(
            zip(*(c.tolist() for c in columns), strict=True)
        ):
            self._coverage = self._coverage.then(coverage)
            if ends[0] == ends[0]:
                self._latest.append((first + i, code, label, *ends))
            if alarm:
                self._n_alarms += 1
                self._alarms.append(first + i)
                self._alarm_lines = [*self._alarm_lines, str(lines[i])][:N_LISTED]

    def show(self, attention: Attention, path: Path | None) -> None:
        job = self._job
        tally = self.tally
        reader = self._reader
        saved = [("State", f"{path}, after {job.n_rows:,} rows in all")] if path else []
        facts = *attention.facts(), *self._results(attention), *summary.rounds(tally)
        print_facts(stderr, [*facts, *self._columns(), *saved])
        summary.warn_of_labels(tally)
        has_history = job.model.memory is not None and len(job.model.memory.histories) > 0
        has_had_labels = has_history or job.model.rounds.n_closed or tally.n_labelled
        if not has_had_labels and reader.target not in reader.names:
            warn(f"no row has had the label's column, {reader.target!r}")
        if tally.n_learned and not (tally.accounts.overall.n_labels or job.panel):
            warn("the model is not calibrated yet, so every interval was the whole range")
        if (group := job.model.roles.group_by) and reader.kinds().get(str(group)) == "date":
            warn(f"{group!r} was read as dates: to group by it, name it with --text too")

    def draw(self, figure: Figure) -> None:
        figure.set_size_inches(9, 6)
        self._draw_intervals(figure.add_subplot(3, 1, (1, 2)))
        self._draw_coverage(figure.add_subplot(3, 1, 3))

    def _results(self, attention: Attention) -> Facts:
        tally = self.tally
        reader = self._reader
        rows = f"{tally.n_rows:,}, of which {tally.n_labelled:,} had a label"
        if reader.n_out_of_bounds:
            done = "clipped" if reader.out_of_bounds == "clip" else "skipped"
            rows += f"; {reader.n_out_of_bounds:,} out of bounds were {done}"
        if n := tally.statuses["learned"]:
            rows += f"; {n:,} were judged against the forecasts that had been issued for them"
        if not (scores := summary.scores(tally)):
            return [("Rows", rows)]
        alarms = f"{self._n_alarms:,}, at line {listed(self._alarm_lines, self._n_alarms)}"
        if self._job.panel or not self._n_alarms:
            alarms = attention.alarms()
        return [("Rows", rows), *scores, ("Alarms", alarms)]

    def _columns(self) -> Facts:
        names = defaultdict(list)
        for name, kind in self._reader.kinds().items():
            names[kind].append(name)
        names["label"][0] += f", from {LabelRange(*self._reader.bounds)}"
        return [
            (title, listed(names[kind][:N_NAMES], len(names[kind])))
            for kind, title in _KINDS.items()
            if names[kind]
        ]

    def _draw_intervals(self, axes: Axes) -> None:
        """Those of the last row's series."""
        latest = np.reshape(self._latest, (-1, 6))
        code = int(latest[-1, 1]) if len(latest) else -1
        rows, _, labels, forecasts, lowers, uppers = latest[latest[:, 1] == code].T
        axes.fill_between(rows, lowers, uppers, step="mid", alpha=0.3, lw=0, label="interval")
        axes.step(rows, forecasts, where="mid", lw=0.8, label="forecast")
        is_covered = (lowers <= labels) & (labels <= uppers)
        for is_shown, style, name in ((is_covered, "k.", "covered"), (~is_covered, "rx", "missed")):
            axes.plot(rows, np.where(is_shown, labels, math.nan), style, markersize=4, label=name)
        key = [*self._job.model.forecasts.keys, None][code]
        whose = "" if key is None else f" of {printable(series_name(self._job, key))}"
        axes.set_title(f"The last {len(rows)} rows{whose}", loc="left")
        axes.set_ylabel(printable(self._reader.target))
        axes.legend(ncols=4, loc="lower right", bbox_to_anchor=(1, 1), frameon=False, borderpad=0)

    def _draw_coverage(self, axes: Axes) -> None:
        level = self._job.model.forecasts.scorebook.level
        axes.plot(*self._coverage.points(start=1), label="coverage so far")
        axes.axhline(level, color="black", lw=0.8, ls="--", label="level")
        if self._alarms:
            place = axes.get_xaxis_transform()
            axes.vlines(self._alarms, 0, 1, "red", lw=0.8, transform=place, label="alarm")
        axes.set_xlabel("row")
        axes.set_ylabel("coverage")
        axes.legend(ncols=3, loc="lower right", bbox_to_anchor=(1, 1), frameon=False, borderpad=0)
