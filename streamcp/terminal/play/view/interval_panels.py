"""The panels of a Predictor that issues intervals: the labels in them, the debts, the coverage."""

import math
from functools import partial

import numpy as np
from rich.panel import Panel
from rich.text import Text

from streamcp.game import IssuedInterval, Round
from streamcp.terminal.canvas import Band, Curve, Mark, Rule
from streamcp.terminal.chart import GUTTER, Chart
from streamcp.terminal.figures import label, percent
from streamcp.terminal.play.verdict import MAX_EXTRA_MISSES
from streamcp.terminal.play.view.course_panels import by_round, coverage_chart
from streamcp.terminal.play.view.scene import N_RECENT, GameScene
from streamcp.terminal.play.view.strips import label_mark, range_axis, set_strip
from streamcp.terminal.view.frames import Fitted, Line, Lines, bar, framed, note
from streamcp.terminal.view.palette import (
    CONFORMAL,
    DOTTED,
    FORECAST_MARK,
    LABEL_MARK,
    MISS,
    MISS_MARK,
    NATURE,
    PARTS,
    PREDICTOR,
    QUIET,
    SCEPTIC,
)
from streamcp.uncertainty.tails import BOUND_DEBT

_NAME_WIDTH = 9


def intervals_panel(scene: GameScene) -> Panel:
    """The latest intervals as a band, and each label in it or beside it."""
    issued = _issued(scene)
    title = "Each interval, and its label"
    if not issued:
        return framed(title, note("None until Predictor has moved."))
    legend = Text.assemble(
        ("░ interval  ", CONFORMAL), (f"{LABEL_MARK} label  ", NATURE), (f"{MISS_MARK} miss", MISS)
    )
    return framed(title, Fitted(partial(_intervals_chart, scene, issued)), legend)


def debts_panel(scene: GameScene) -> Panel:
    """Each side's debt, and the latest interval with the debts and without them."""
    issued = _issued(scene)
    title = "Debts, and how they move the ends"
    if not issued:
        return framed(title, note("None until Predictor has moved."))
    round, interval = issued[0]
    if interval.debts is None:
        return framed(title, note("This Predictor keeps no debts."))
    lines = Fitted(partial(_debt_lines, scene, round, interval))
    return framed(title, lines, f"at a debt of {BOUND_DEBT:g}, an end is the bound")


def debt_course_panel(scene: GameScene) -> Panel:
    curves = []
    marks = []
    for trace, character, colour in zip(scene.traces.debts, "▼▲", PARTS, strict=False):
        curves.append(Curve(*trace.points(start=1), colour))
        marks.append(Mark(trace.length, trace.last, character, colour, has_guide=False))
    rules = [Rule(0, "╌"), Rule(BOUND_DEBT, "╌")]
    chart = by_round(
        scene.tally.n_rounds, curves, rules=rules, marks=marks, y_text="{:z.0f}".format
    )
    legend = Text.assemble(("▲ above  ", PARTS[1]), ("▼ below", PARTS[0]))
    return framed("Debts, by round", chart, legend)


def interval_coverage_panel(scene: GameScene) -> Panel:
    """The share of labels covered, over the least that the debts allow on any sequence."""
    record = scene.tally.intervals
    level = scene.setup.confidence_level
    floor = None
    caption = f"╌ level {percent(level)}"
    if scene.tally.debts is not None:
        rounds = np.linspace(1, record.n_rounds, 200)
        floor = Curve(rounds, np.maximum(level - MAX_EXTRA_MISSES / rounds, 0), "none", "dotted")
        caption = f"{DOTTED} guaranteed {max(level - MAX_EXTRA_MISSES / record.n_rounds, 0):.0%}"
    title = "Coverage" + ("" if record.coverage is None else f" {record.coverage:.1%}")
    return framed(title, coverage_chart(scene.traces.coverage, level, floor), caption)


def _issued(scene: GameScene) -> list[tuple[Round, IssuedInterval]]:
    """The latest rounds that have an interval, newest first."""
    rounds = scene.ended_rounds if scene.ends_round else [scene.round, *scene.ended_rounds]
    return [(round, round.interval) for round in rounds if round.interval is not None]


def _intervals_chart(
    scene: GameScene, issued: list[tuple[Round, IssuedInterval]], width: int, height: int
) -> Chart:
    n_shown = min(max((width - GUTTER - 1) // 2, 1), N_RECENT)
    shown = issued[:n_shown][::-1]
    numbers = [round.number for round, _ in shown]
    lower, upper = np.transpose([interval[:2] for _, interval in shown])
    marks = [
        Mark(round.number, round.label, *label_mark(interval.covers(round.label)), has_guide=False)
        for round, interval in shown
    ]
    newest, _ = shown[-1]
    if math.isnan(newest.label):
        marks.append(Mark(newest.number, newest.forecast, FORECAST_MARK, PREDICTOR, False))
    first = numbers[0]
    return Chart(
        x_range=(first - 0.5, first + n_shown - 0.5),
        bands=[Band(numbers, lower, upper, f"{CONFORMAL} {QUIET}")],
        marks=marks,
        x_text=lambda x: f"{min(max(x, first), first + n_shown - 1):.0f}",
        y_text=partial(label, bounds=scene.setup.bounds),
    )


def _debt_lines(
    scene: GameScene, round: Round, interval: IssuedInterval, width: int, height: int
) -> Lines:
    bounds = scene.setup.bounds
    record = scene.tally.intervals
    debts = scene.tally.debts or (0.0, 0.0)
    plain = interval.without_debts or interval[:2]
    sides = []
    for side, name, n_misses in ((1, "above", record.n_above), (0, "below", record.n_below)):
        move = f"{label(plain[side], bounds)} → {label(interval[:2][side], bounds)}"
        sides.append((f"{name}{n_misses:5} {debts[side]:+z6.2f} ", debts[side], move))
    move_width = 1 + max(len(move) for _, _, move in sides)
    bar_width = max(width - move_width - max(len(lead) for lead, _, _ in sides), 0)
    lines: list[Line] = [[("    misses   debt" + "end".rjust(width - 17), QUIET)]]
    for lead, debt, move in sides:
        meter = bar(debt / BOUND_DEBT, bar_width, SCEPTIC)
        lines.append([(lead, "none"), *meter, (move.rjust(move_width), "bold")])

    marks = [(round.forecast, FORECAST_MARK, PREDICTOR)]
    if not math.isnan(round.label):
        marks.append((round.label, *label_mark(interval.covers(round.label))))
    room = width - _NAME_WIDTH
    strips = {
        "no debts": set_strip([plain], [], room),
        "issued": set_strip([interval[:2]], marks, room),
        "": range_axis(bounds, room),
    }
    lines += [[]] * (height > 6)
    lines += [[(name.ljust(_NAME_WIDTH), QUIET), *strip] for name, strip in strips.items()]
    return Lines(lines)
