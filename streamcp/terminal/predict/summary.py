"""The summary and the picture of a run of `predict`, from a fixed amount of memory."""

from __future__ import annotations

import math
from collections import defaultdict, deque
from pathlib import Path
from typing import TYPE_CHECKING

from streamcp._text import printable
from streamcp.data.bounds import LabelRange
from streamcp.job.entries import Reply
from streamcp.job.totals import Totals
from streamcp.terminal.console import print_facts, stderr, warn
from streamcp.terminal.job import summary
from streamcp.terminal.job.feed import Feed
from streamcp.terminal.job.summary import Facts
from streamcp.terminal.job.unusual import N_LISTED, listed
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
    def __init__(self, feed: Feed) -> None:
        self.totals = Totals(feed.state.ledger)
        self._reader, self._state = feed.reader, feed.state
        self._latest: deque[Reply] = deque(maxlen=N_DRAWN)
        self._alarms: deque[int] = deque(maxlen=N_DRAWN)
        self._alarm_lines: list[str] = []
        self._n_alarms, self._coverage = 0, Trace()

    def add(self, reply: Reply, line: int) -> None:
        self.totals.add(reply, f"line {line}")
        self._latest.append(reply)
        self._coverage = self._coverage.then(self.totals.accounts.overall.coverage)
        if reply.alarm:
            self._n_alarms += 1
            self._alarms.append(self.totals.n_rows)
            self._alarm_lines = [*self._alarm_lines, str(line)][:N_LISTED]

    def show(self, path: Path | None) -> None:
        model, totals = self._state.model, self.totals
        saved = [("State", f"{path}, after {self._state.ledger.n_rows:,} rows in all")]
        print_facts(
            stderr,
            [*self._results(), *summary.rounds(totals), *self._columns(), *saved * bool(path)],
        )
        summary.warn_of_labels(totals)
        if (
            not (model.n_labels or totals.n_labelled)
            and self._reader.target not in self._reader.names
        ):
            warn(f"no row has had the label's column, {self._reader.target!r}")
        if totals.n_learned and not (totals.accounts.overall.n_labels or model.batches.panel):
            warn("the model is not calibrated yet, so every interval was the whole range")
        if model.group_by and self._reader.kinds().get(str(model.group_by)) == "date":
            warn(f"{model.group_by!r} was read as dates: to group by it, name it with --text too")

    def draw(self, figure: Figure) -> None:
        figure.set_size_inches(9, 6)
        self._draw_intervals(figure.add_subplot(3, 1, (1, 2)))
        self._draw_coverage(figure.add_subplot(3, 1, 3))

    def _results(self) -> Facts:
        totals, feed = self.totals, self._reader
        rows = f"{totals.n_rows:,}, of which {totals.n_labelled:,} had a label"
        if feed.n_out_of_bounds:
            done = "clipped" if feed.out_of_bounds == "clip" else "skipped"
            rows += f"; {feed.n_out_of_bounds:,} out of bounds were {done}"
        if n := totals.statuses["learned"]:
            rows += f"; {n:,} were judged against the forecasts that had been issued for them"
        if not (scores := summary.scores(totals)):
            return [("Rows", rows)]
        alarms = f"{self._n_alarms:,}, at line {listed(self._alarm_lines, self._n_alarms)}"
        if feed.form.time or feed.form.series or not self._n_alarms:
            alarms = summary.alarms(totals, feed.form)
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
        numbered = enumerate(self._latest, self.totals.n_rows + 1 - len(self._latest))
        shown = [(row, a.issued, a.entry.label) for row, a in numbered if a.issued]
        position = shown[-1][1].record["series"] if shown else -1
        series = self._state.ledger.book.page(position).series
        shown = [item for item in shown if item[1].record["series"] == position]
        rows = [row for row, _, _ in shown]
        forecasts, lowers, uppers = ([issued.ends[k] for _, issued, _ in shown] for k in range(3))
        axes.fill_between(rows, lowers, uppers, step="mid", alpha=0.3, lw=0, label="interval")
        axes.step(rows, forecasts, where="mid", lw=0.8, label="forecast")
        for covered, style, name in ((True, "k.", "covered"), (False, "rx", "missed")):
            labels = [
                y if y is not None and issued.covers(y) is covered else math.nan
                for _, issued, y in shown
            ]
            axes.plot(rows, labels, style, markersize=4, label=name)
        whose = "" if series is None else f" of {printable(series)}"
        axes.set_title(f"The last {len(shown)} rows{whose}", loc="left")
        axes.set_ylabel(printable(self._reader.target))
        axes.legend(ncols=4, loc="lower right", bbox_to_anchor=(1, 1), frameon=False, borderpad=0)

    def _draw_coverage(self, axes: Axes) -> None:
        level = self._state.model.confidence_level
        axes.plot(*self._coverage.points(start=1), label="coverage so far")
        axes.axhline(level, color="black", lw=0.8, ls="--", label="level")
        if self._alarms:
            place = axes.get_xaxis_transform()
            axes.vlines(self._alarms, 0, 1, "red", lw=0.8, transform=place, label="alarm")
        axes.set_xlabel("row")
        axes.set_ylabel("coverage")
        axes.legend(ncols=3, loc="lower right", bbox_to_anchor=(1, 1), frameon=False, borderpad=0)
