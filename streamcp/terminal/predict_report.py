"""The summary and the picture of a run of `predict`, from a fixed amount of memory."""

from __future__ import annotations

from collections import defaultdict, deque
from pathlib import Path
from typing import TYPE_CHECKING

from rich.table import Table
from rich.text import Text

from streamcp._text import printable
from streamcp.files.columns import Reading
from streamcp.files.state import State
from streamcp.online.feed import Answer, Totals
from streamcp.online.parts.level import NO_GROUP
from streamcp.terminal import figures
from streamcp.terminal.console import stderr, warn
from streamcp.terminal.trace import Trace

if TYPE_CHECKING:
    from matplotlib.axes import Axes
    from matplotlib.figure import Figure

N_DRAWN = 300
N_LISTED = 12
N_NAMES = 40

_KINDS = {
    "label": "Label",
    "number": "Numbers",
    "text": "Categories",
    "id": "Ids, unused",
    "date": "Dates, unused",
    "dropped": "Dropped",
    "empty": "Empty",
}


class Report:
    def __init__(self, state: State) -> None:
        self.last_line = 0
        self._state = state
        self._totals = Totals(state.model)
        self._n_out_of_bounds = 0
        self._latest: deque[Answer] = deque(maxlen=N_DRAWN)
        self._alarms: deque[int] = deque(maxlen=N_DRAWN)
        self._alarm_lines: list[int] = []
        self._coverage = Trace()

    def add(self, reading: Reading, answer: Answer) -> None:
        totals = self._totals
        totals.add(reading.row, answer)
        self.last_line = reading.line
        self._n_out_of_bounds += reading.out_of_bounds
        self._latest.append(answer)
        self._coverage = self._coverage.then(totals.groups.coverage(NO_GROUP))
        if answer.alarm:
            self._alarms.append(totals.n_rows)
            self._alarm_lines = [*self._alarm_lines, reading.line][:N_LISTED]

    def show(self, path: Path | None) -> None:
        facts = Table.grid(padding=(0, 2))
        facts.add_column(style="bold", no_wrap=True)
        facts.add_column(overflow="fold")
        for name, value in [*self._results(), *self._columns(), *self._saved(path)]:
            facts.add_row(name, Text(printable(value)))
        stderr.print(facts)
        model, totals = self._state.model, self._totals
        if totals.n_labelled and not totals.groups.n_rows[NO_GROUP]:
            warn("the model is not calibrated yet, so every interval was the whole range")
        if model.group_by and self._state.columns.kinds().get(str(model.group_by)) == "date":
            warn(f"{model.group_by!r} was read as dates: to group by it, name it with --text too")

    def draw(self, figure: Figure) -> None:
        figure.set_size_inches(9, 6)
        self._draw_intervals(figure.add_subplot(3, 1, (1, 2)))
        self._draw_coverage(figure.add_subplot(3, 1, 3))

    def _results(self) -> list[tuple[str, str]]:
        totals, model, groups = self._totals, self._state.model, self._totals.groups
        rows = f"{totals.n_rows:,}, of which {totals.n_labelled:,} had a label"
        if self._n_out_of_bounds:
            done = "clipped" if self._state.reading["out_of_bounds"] == "clip" else "skipped"
            rows += f"; {self._n_out_of_bounds:,} out of bounds were {done}"
        n = groups.n_rows[NO_GROUP]
        if not n:
            return [("Rows", rows)]
        coverage = (
            f"{self._share(NO_GROUP)}, at a level of {figures.percent(model.confidence_level)}"
        )
        if n < totals.n_labelled:
            coverage += f", after {totals.n_labelled - n:,} labels of training and calibration"
        largest = sorted(groups.numbers.items(), key=lambda item: -groups.n_rows[item[1]])
        by_group = [
            f"{self._share(number)} where {model.group_by} is {_spelled(value)}"
            for value, number in largest[:N_LISTED]
        ]
        if len(largest) > N_LISTED:
            by_group.append(f"and {len(largest) - N_LISTED:,} smaller groups")
        alarms = f"{totals.n_alarms:,}" if totals.n_alarms else "none"
        if self._alarm_lines:
            lines = [str(line) for line in self._alarm_lines]
            alarms += f", at line {_listed(lines, totals.n_alarms)}"
        return [
            ("Rows", rows),
            ("Coverage", coverage),
            *(("", line) for line in by_group),
            ("Width", f"{figures.amount(totals.width / n)} on average"),
            ("Error", f"{figures.amount(totals.error / n)}, mean absolute"),
            ("Alarms", alarms),
        ]

    def _share(self, number: int) -> str:
        groups = self._totals.groups
        counts = f"{groups.n_covered[number]:,} of {groups.n_rows[number]:,}"
        return f"{groups.coverage(number):.1%} ({counts})"

    def _columns(self) -> list[tuple[str, str]]:
        names = defaultdict(list)
        for name, kind in self._state.columns.kinds().items():
            names[kind].append(name)
        names["label"][0] += f", from {self._state.columns.bounds}"
        return [
            (title, _listed(names[kind][:N_NAMES], len(names[kind])))
            for kind, title in _KINDS.items()
            if names[kind]
        ]

    def _saved(self, path: Path | None) -> list[tuple[str, str]]:
        return [("State", f"{path}, after {self._state.feed.n_rows:,} rows in all")] if path else []

    def _draw_intervals(self, axes: Axes) -> None:
        answers, end = list(self._latest), self._totals.n_rows + 1
        rows = range(end - len(answers), end)
        lowers, uppers = [a.lower for a in answers], [a.upper for a in answers]
        axes.fill_between(rows, lowers, uppers, step="mid", alpha=0.3, lw=0, label="interval")
        axes.step(rows, [a.forecast for a in answers], where="mid", lw=0.8, label="forecast")
        for covered, style, name in ((True, "k.", "covered"), (False, "rx", "missed")):
            points = {
                r: a.label for r, a in zip(rows, answers, strict=True) if a.covered is covered
            }
            axes.plot(list(points), list(points.values()), style, markersize=4, label=name)  # type: ignore[arg-type]
        axes.set_title(f"The last {len(answers)} rows", loc="left")
        axes.set_ylabel(printable(self._state.columns.target))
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


def _spelled(value: object) -> str:
    return "missing" if value is None else f"{value:.15g}" if type(value) is float else f"{value}"


def _listed(first: list[str], n_in_all: int) -> str:
    return ", ".join(first) + (
        f" and {n_in_all - len(first):,} more" if n_in_all > len(first) else ""
    )
