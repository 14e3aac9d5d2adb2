"""The panels of all series together: the coverage, the alarms, and the series that need a look."""

from functools import partial

import numpy as np
from rich.cells import set_cell_size
from rich.panel import Panel

from streamcp.terminal.canvas import Curve, Rule
from streamcp.terminal.chart import Chart
from streamcp.terminal.figures import percent
from streamcp.terminal.view.frames import Fitted, Line, Lines, bar, cut, framed, note
from streamcp.terminal.view.palette import CONFORMAL, MISS, NATURE, QUIET
from streamcp.terminal.watch.scene import HORIZON_BINS, ReplayScene
from streamcp.terminal.watch.standings import standings_of

_NONE_JUDGED = "No forecast has met its label yet."


def horizons_panel(scene: ReplayScene) -> Panel:
    title = "Coverage by horizon"
    if not scene.by_horizon.size:
        return framed(title, note(_NONE_JUDGED))
    caption = f"all {scene.n_covered / scene.n_judged:.1%}  │ level {percent(scene.subject.level)}"
    return framed(title, Fitted(partial(_horizon_lines, scene)), caption)


def coverage_panel(scene: ReplayScene) -> Panel:
    """The share of all forecasts so far that held their labels, as the labels have come."""
    title = "Coverage so far"
    trace = scene.coverages
    level = scene.subject.level
    if not trace.length:
        return framed(title, note(_NONE_JUDGED))
    xs, ys = trace.points(start=1)
    # The first labels swing it widely, and would leave no room to see the rest.
    lowest = max(min(*ys[len(ys) // 20 :], 2 * level - 1), 0.0)
    chart = Chart(
        x_range=(0, max(trace.length, 10)),
        y_range=(lowest, 1),
        curves=[Curve(xs, np.maximum(ys, lowest), NATURE)],
        rules=[Rule(level, "╌")],
        x_text=lambda x: "",
        y_text=lambda share: percent(level) if share == level else f"{share:.0%}",
    )
    return framed(title, chart, f"{trace.last:.1%} of {scene.n_judged:,}")


def alarms_panel(scene: ReplayScene) -> Panel:
    if not scene.alarms:
        return framed("Alarms", note("None so far. One rings when a series' errors have grown."))
    lines: list[Line] = []
    for alarm in scene.alarms:
        name = scene.subject.names[alarm.code] if scene.n_series > 1 else ""
        lines.append([(f"{scene.subject.clock.text(alarm.time)}  ", MISS), (name, "none")])
    return framed("Alarms", Lines(lines), f"{scene.n_alarms:,} in all")


def series_panel(scene: ReplayScene, code: int) -> Panel:
    lines = Fitted(partial(_series_lines, scene, code))
    return framed(f"{scene.n_series:,} series, troubled first", lines, "recent labels missed")


def _horizon_lines(scene: ReplayScene, width: int, height: int) -> Lines:
    """Neighbouring horizons share a line if there are more than fit."""
    bins = np.flatnonzero(scene.by_horizon[0])
    counts, hits = scene.by_horizon[:, bins]
    groups = np.arange(len(bins))
    if len(bins) > height:
        groups = (counts.cumsum() - counts / 2) * height // counts.sum()
    firsts = np.unique(groups, return_index=True)[1]
    lasts = np.append(firsts[1:], len(bins)) - 1
    ends = np.append(HORIZON_BINS[1:] - 1, HORIZON_BINS[-1])
    spans = zip(HORIZON_BINS[bins[firsts]].tolist(), ends[bins[lasts]].tolist(), strict=True)
    names = [f"{first}" if first == last else f"{first}-{last}" for first, last in spans]
    counts = np.add.reduceat(counts, firsts)
    shares = np.add.reduceat(hits, firsts) / counts
    name_width = max(map(len, names))
    count_width = len(f"{counts.max():,}")
    room = max(width - name_width - count_width - len("  100% of "), 2)
    level = scene.subject.level
    n_left = min(round(level * (room - 1)), room - 2)
    lines: list[Line] = []
    for name, share, count in zip(names, shares.tolist(), counts.tolist(), strict=True):
        left = bar(share / level, n_left, NATURE)
        right = bar((share - level) / (1 - level), room - 1 - n_left, NATURE)
        figures = f" {share:4.0%} of {count:{count_width},}"
        lead = f"{name:>{name_width}} "
        lines.append([(lead, QUIET), *left, ("│", "none"), *right, (figures, "none")])
    return Lines(lines)


def _series_lines(scene: ReplayScene, chosen: int, width: int, height: int) -> Lines:
    """The list scrolls, so that the chosen series is always in it."""
    standings = standings_of(scene)
    rank = int((standings.order == chosen).argmax())
    first = max(rank + 1 - height, 0)
    lines: list[Line] = []
    for code in standings.order[first : first + height].tolist():
        misses = f" {standings.n_missed[code]:2} of {standings.n_labels[code]:3}"
        alarm = " alarm" if standings.has_alarm[code] else ""
        room = max(width - len(misses + alarm) - 2, 1)
        name = set_cell_size(cut(scene.subject.names[code], room), room)
        lead = (f"▶ {name}", f"bold {CONFORMAL}") if code == chosen else (f"  {name}", "none")
        lines.append([lead, (alarm, MISS), (misses, "none")])
    return Lines(lines)
