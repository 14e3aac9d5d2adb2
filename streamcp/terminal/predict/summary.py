"""The summary and the picture of a run of `predict`, from a fixed amount of memory."""

from __future__ import annotations

from collections import defaultdict, deque
from pathlib import Path
from typing import TYPE_CHECKING

from rich.table import Table
from rich.text import Text

from streamcp._text import printable
from streamcp.data.cells import Row
from streamcp.files.saved.state import State
from streamcp.files.sources.columns import Reading
from streamcp.online.conformal import ConformalRegressor
from streamcp.online.replay import Answer
from streamcp.terminal import figures
from streamcp.terminal.console import stderr, warn
from streamcp.terminal.trace import Trace
from streamcp.uncertainty.accounts import MAX_GROUPS, Account, Accounts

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


class Totals:
    """The sums over a run's answers. Labels count in the accounts once the model is calibrated."""

    def __init__(self, model: ConformalRegressor) -> None:
        self.accounts = Accounts([(model.group_by, MAX_GROUPS)])
        self.n_rows = self.n_labelled = self.n_alarms = 0
        self.width = self.error = 0.0
        self._model = model

    def add(self, row: Row, answer: Answer) -> None:
        """Count an answer, before the replay advances past it."""
        self.n_rows += 1
        self.n_alarms += answer.alarm
        if answer.label is None:
            return
        self.n_labelled += 1
        if self._model.is_calibrated:
            self.accounts.count(row, bool(answer.covered))
            self.width += answer.upper - answer.lower
            self.error += abs(answer.label - answer.forecast)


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
        self._coverage = self._coverage.then(totals.accounts.overall.coverage)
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
        if totals.n_labelled and not totals.accounts.overall.n_labels:
            warn("the model is not calibrated yet, so every interval was the whole range")
        if model.group_by and self._state.columns.kinds().get(str(model.group_by)) == "date":
            warn(f"{model.group_by!r} was read as dates: to group by it, name it with --text too")

    def draw(self, figure: Figure) -> None:
        figure.set_size_inches(9, 6)
        self._draw_intervals(figure.add_subplot(3, 1, (1, 2)))
        self._draw_coverage(figure.add_subplot(3, 1, 3))

    def _results(self) -> list[tuple[str, str]]:
        totals, model, accounts = self._totals, self._state.model, self._totals.accounts
        rows = f"{totals.n_rows:,}, of which {totals.n_labelled:,} had a label"
        if self._n_out_of_bounds:
            done = "clipped" if self._state.reading["out_of_bounds"] == "clip" else "skipped"
            rows += f"; {self._n_out_of_bounds:,} out of bounds were {done}"
        n = accounts.overall.n_labels
        if not n:
            return [("Rows", rows)]
        coverage = (
            f"{_share(accounts.overall)}, at a level of {figures.percent(model.confidence_level)}"
        )
        if n < totals.n_labelled:
            coverage += f", after {totals.n_labelled - n:,} labels of training and calibration"
        largest = sorted(
            accounts.groups.get(model.group_by, {}).items(), key=lambda item: -item[1].n_labels
        )
        by_group = [
            f"{_share(account)} where {model.group_by} is {_spelled(value)}"
            for value, account in largest[:N_LISTED]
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
        return (
            [("State", f"{path}, after {self._state.replay.n_rows:,} rows in all")] if path else []
        )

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


def _share(account: Account) -> str:
    return f"{account.coverage:.1%} ({account.n_covered:,} of {account.n_labels:,})"


def _spelled(value: object) -> str:
    return "missing" if value is None else f"{value:.15g}" if type(value) is float else f"{value}"


def _listed(first: list[str], n_in_all: int) -> str:
    return ", ".join(first) + (
        f" and {n_in_all - len(first):,} more" if n_in_all > len(first) else ""
    )
