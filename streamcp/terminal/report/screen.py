"""The report in a terminal."""

from collections.abc import Iterable

import numpy as np
from rich import box
from rich.table import Table
from rich.text import Text

from streamcp._text import printable
from streamcp.forecasting.panel.scores.report import ALL_ROWS, N_LATELY, Course, Findings
from streamcp.terminal import figures
from streamcp.terminal.console import print_facts, stdout
from streamcp.terminal.series_charts import chart_width, print_chart

MAX_SERIES, MAX_ALARMS, MAX_REASONS = 20, 20, 20
_TITLES = {"coverage": "Coverage", "width": "Width", "pinball_loss": "Pinball", "error": "Error"}


def show(findings: Findings, courses: dict[str, Course], target: str, is_on_steps: bool) -> None:
    series = findings["series"]
    print_facts(stdout, _facts(findings, target))
    if findings["coverage"] is not None:
        is_young = findings["lately"]["n_labels"] == findings["n_labels"]
        _table("Labels", [("In all", findings), *[("Lately", findings["lately"])] * (not is_young)])
        if list(series) != [ALL_ROWS]:
            shown = list(series.items())[:MAX_SERIES]
            if not is_young:
                _table("Series lately", ((name, scores["lately"]) for name, scores in shown))
            _table("Series in all", shown)
        if len(series) > MAX_SERIES:
            stdout.print(f" and {len(series) - MAX_SERIES:,} better series: see --series or --json")
        _table("Horizon", ((str(scores["horizon"]), scores) for scores in findings["horizons"]))
        stdout.print(
            f"\nIn brackets: the seasonal naive. Lately: each series' last {N_LATELY} labels."
            + ("\nIn all, a label counts once for each origin." if is_on_steps else ""),
            style="dim",
        )
    _adjustments(findings["adjustments"])
    _alarms(series)
    for name, course in list(courses.items())[:1] if stdout.is_terminal else ():
        _chart(name, course)


def _facts(findings: Findings, target: str) -> list[tuple[str, str]]:
    level = figures.percent(findings["confidence_level"])
    notes = {"n_overdue": "overdue", "n_replaced": "replaced so far", "n_expired": "given up"}
    rounds = [f"{findings[key]:,} {note}" for key, note in notes.items() if findings.get(key)]
    weights = sorted(findings["expert_weights"].items(), key=lambda item: -item[1])
    facts = [
        ("Labels", f"{findings['n_labels']:,} of {target}, for intervals at a level of {level}"),
        ("Open rounds", "; ".join([f"{findings['n_open']:,}", *rounds])),
        ("Experts", ", ".join(f"{name} {weight:.0%}" for name, weight in weights)),
    ]
    if findings["n_unbounded"]:
        facts.append(
            ("Unbounded", f"{findings['n_unbounded']:,} intervals, which widths leave out")
        )
    groups = sorted((c, name) for name, c in findings.get("groups", {}).items() if c is not None)
    facts.append(("Groups", ", ".join(f"{name} {c:.1%}" for c, name in groups[:MAX_SERIES])))
    for name, scores in list(findings["series"].items())[:MAX_SERIES]:
        if stuck := scores.get("stuck"):
            since = f"{stuck['n_labels']:,} labels, since {_time(stuck['since'])}"
            facts.append(("Stuck", f"{_whose(name)}has been {stuck['label']:g} for {since}"))
        if scores.get("is_silent"):
            last = f" since {_time(scores['last_label'])}" if scores["last_label"] else ""
            overdue = f"{scores['n_overdue']:,} are overdue"
            facts.append(("Silent", f"{_whose(name)}has had no label{last}; {overdue}"))
    return [fact for fact in facts if fact[1]]


def _table(title: str, rows: Iterable[tuple[str, Findings]]) -> None:
    table = Table(box=box.SIMPLE_HEAD, show_edge=False, padding=(0, 0))
    table.add_column(title, overflow="fold", min_width=10)
    for name in ("n", *_TITLES.values()):
        table.add_column(name, justify="right", no_wrap=True)
    for name, scores in rows:
        cells = [
            Text.assemble(_figure(key, scores), (f" ({_rough(key, scores['naive'])})", "dim"))
            for key in _TITLES
        ]
        table.add_row(Text(printable(name)), f"{scores['n_labels']:,}", *cells)
    if table.row_count:
        stdout.print()
        stdout.print(table)


def _adjustments(reasons: list[Findings]) -> None:
    if not reasons:
        return
    table = Table(box=box.SIMPLE_HEAD, show_edge=False, padding=(0, 0))
    table.add_column("Adjustments", overflow="fold", min_width=10)
    for name in ("n", "Open", "Error", "Bias"):
        table.add_column(name, justify="right", no_wrap=True)
    table.add_column("Verdict")
    for scores in sorted(reasons, key=lambda scores: -scores["n_labels"])[:MAX_REASONS]:
        counts = f"{scores['n_labels']:,}", f"{scores['n_open']:,}"
        cells = [
            Text.assemble(
                _figure(key, scores), (f" ({_figure('unadjusted_' + key, scores)})", "dim")
            )
            for key in ("error", "bias")
        ]
        table.add_row(Text(printable(scores["reason"])), *counts, *cells, _verdict(scores))
    stdout.print()
    stdout.print(table)
    if len(reasons) > MAX_REASONS:
        stdout.print(f" and {len(reasons) - MAX_REASONS:,} more reasons: see --json")
    stdout.print(
        "\nThe error is the root mean squared one. In brackets: the same forecasts without that "
        "reason's adjustments. A bias above 0 says that they were too high. "
        "All other scores are of the model's own forecasts.",
        style="dim",
    )


def _verdict(scores: Findings) -> str:
    if scores["helped"] is None:
        return "no labels yet"
    if scores["error"] == scores["unadjusted_error"]:
        return "changed nothing"
    return "helped" if scores["helped"] else "hurt"


def _figure(key: str, scores: Findings) -> str:
    value = scores[key]
    return "-" if value is None else f"{value:.1%}" if key == "coverage" else figures.amount(value)


def _rough(key: str, scores: Findings) -> str:
    """To two digits, so that the table fits 80 columns."""
    value = scores[key]
    if value is None or key == "coverage":
        return "-" if value is None else f"{value:.0%}"
    return figures.amount(float(f"{value:.2g}"))


def _alarms(series: Findings) -> None:
    rung = {name: scores["alarms"] for name, scores in series.items() if scores["alarms"]}
    stdout.print("\nAlarms" if rung else "\nNo alarm has rung.", style="bold" if rung else None)
    latest_first = sorted(rung.items(), key=lambda item: max(item[1]), reverse=True)
    facts = [
        (name, ", ".join(map(_time, sorted(times, reverse=True)))) for name, times in latest_first
    ]
    if facts:
        print_facts(stdout, facts[:MAX_ALARMS])
    if len(facts) > MAX_ALARMS:
        stdout.print(f"and earlier ones in {len(facts) - MAX_ALARMS:,} more series: see --json")


def _chart(name: str, course: Course) -> None:
    times, forecasts, labels = (values[-2 * chart_width(stdout) :] for values in course)
    if min(np.isfinite(values).sum() for values in (*forecasts.T[1:3], labels)) >= 2:
        whose = "" if name == ALL_ROWS else f" of series {printable(name)}"
        ends = [(times, end, "blue", True) for end in forecasts.T[1:3]]
        title = f"The latest intervals (lines) and labels (dots){whose}"
        print_chart(stdout, title, [*ends, (times, labels, "yellow", False)])


def _whose(name: str) -> str:
    return "the label " if name == ALL_ROWS else f"series {name} "


def _time(moment: str | int) -> str:
    return f"step {moment:,}" if isinstance(moment, int) else moment[:16].replace("T", " ")
