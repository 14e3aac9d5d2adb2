"""The panels of the rounds of play: the moves, the bet, the capital and the weights."""

from collections.abc import Callable
from functools import partial
from typing import Any

import numpy as np
from rich.panel import Panel
from rich.progress_bar import ProgressBar
from rich.table import Column, Table
from rich.text import Text

from streamcp._text import printable
from streamcp.experiments import Calibrated, Setup
from streamcp.game import (
    Announcement,
    Event,
    ForecastMove,
    LabelMove,
    ObjectMove,
    Settlement,
    StakeMove,
)
from streamcp.game.betting import GRID
from streamcp.game.players import gain
from streamcp.terminal.figures import amount, label, named_label
from streamcp.terminal.play.view.chart import Chart, Curve, Mark, Rule
from streamcp.terminal.play.view.frames import framed, note, with_log
from streamcp.terminal.play.view.objects import features
from streamcp.terminal.play.view.palette import (
    FORECAST_MARK,
    LABEL_MARK,
    NATURE,
    PREDICTOR,
    QUIET,
    SCEPTIC,
    SNAPSHOT_MARK,
)
from streamcp.terminal.play.view.scene import Scene

# Each move of Protocol 1: who makes it, in which colour, and what is awaited.
_MOVES: dict[type[Event], tuple[str, str, str]] = {
    ObjectMove: ("Nature", NATURE, "to show an object"),
    Announcement: ("Sceptic", SCEPTIC, "to announce S(y)"),
    ForecastMove: ("Predictor", PREDICTOR, "to forecast"),
    StakeMove: ("Sceptic", SCEPTIC, "to stake"),
    LabelMove: ("Nature", NATURE, "to reveal the label"),
    Settlement: ("Capital", "none", "to be settled"),
}


def moves_panel(scene: Scene, height: int) -> Panel:
    setup, bounds = scene.setup, scene.setup.bounds
    order = [move for move in _MOVES if setup.announces or move is not Announcement]
    made = type(scene.event) if scene.event else None
    n_made = order.index(made) + 1 if made in order else 0

    lines = []
    for i, move in enumerate(order):
        player, colour, awaited = _MOVES[move]
        if i < n_made:
            deed = (_deed(move, scene), "bold" if move is made else "none")
            lines.append(Text.assemble(("✓ ", QUIET), (f"{player:11}", colour), deed))
        elif i == n_made:
            lines.append(Text.assemble("▶ ", (f"{player:11}", f"bold {colour}"), awaited))
        else:
            lines.append(Text(f"  {player:11}{awaited}", QUIET))
    ended = (event.round for event in scene.recent if isinstance(event, Settlement))
    rows = (
        (
            str(round.number),
            label(round.forecast, bounds),
            amount(round.stake, signed=True),
            label(round.label, bounds),
            amount(round.gain, signed=True),
        )
        for round in ended
    )
    content = with_log(lines, ("round", "forecast", "stake", "label", "gain"), rows, height)
    player, colour, _ = _MOVES[order[n_made % len(order)]]
    is_last = scene.tally.n_rounds >= setup.n_train
    turn = Text.assemble("next: ", ("settlement" if player == "Capital" else player, colour))
    return framed(f"Round {max(scene.round.number, 1)}", content, "" if is_last else turn)


def _deed(move: type[Event], scene: Scene) -> str:
    round, bounds = scene.round, scene.setup.bounds
    if move is ObjectMove:
        n = len(features(scene))
        return f"shows {n} feature{'s' * (n != 1)}"
    if move is Announcement:
        return "announces S(y)"
    if move is ForecastMove:
        return f"forecasts {label(round.forecast, bounds)}"
    if move is StakeMove:
        return f"stakes {amount(round.stake, signed=True)}"
    if move is LabelMove:
        return f"reveals {named_label(round.label, bounds, scene.setup.stages)}"
    change = "stays at" if amount(round.gain) == "0" else "up to" if round.gain > 0 else "down to"
    return f"{change} {amount(scene.tally.capital)}"


def bet_panel(scene: Scene) -> Panel:
    """S if Sceptic announces it, or else what its stake pays for each label."""
    round = scene.round
    if scene.setup.announces:
        moves = round.betting, round.forecast, round.label
        return curve_panel("Betting function S(y)", *moves, scene, is_of_label=False)
    pays = None if np.isnan(round.stake) else partial(gain, round.stake, round.forecast)
    return curve_panel("Sceptic's gain, by label", pays, round.forecast, round.label, scene)


def curve_panel(
    title: str,
    function: Callable[[Any], Any] | None,
    forecast: float,
    truth: float,
    scene: Scene,
    *,
    is_of_label: bool = True,
) -> Panel:
    """A curve, with the forecast and the true label marked once they are known.

    During play S is a function of the forecast alone, so the label then stands on the axis.
    """
    bounds, marks, legend = scene.setup.bounds, [], []
    is_snapshots = isinstance(scene.event, Calibrated)
    for name, y, mark, colour in (
        ("snapshot", forecast, SNAPSHOT_MARK, PREDICTOR)
        if is_snapshots
        else ("forecast", forecast, FORECAST_MARK, PREDICTOR),
        ("label", truth, LABEL_MARK, NATURE),
    ):
        if not np.isnan(y):
            is_on_curve = is_of_label or name != "label"
            marks.append(Mark(y, function(y) if function and is_on_curve else 0.0, mark, colour))
            legend.append(Text(f"{mark} {name} {label(y, bounds)}", colour))
    chart = Chart(
        x_range=(-1, 1),
        curve=Curve(GRID, function(GRID), SCEPTIC) if function else None,
        rules=[Rule(0.0)],
        marks=marks,
        x_text=partial(label, bounds=bounds),
    )
    return framed(title, chart, Text("  ").join(legend))


def capital_panel(scene: Scene) -> Panel:
    rounds, capitals = scene.capitals.points()
    # A capital that compounds would show only its last rounds on a linear scale.
    compounds = max(capitals) > 1e4 * min(capitals) > 0
    heights = np.log10(capitals) if compounds else np.array(capitals)
    chart = Chart(
        x_range=(0, max(scene.tally.n_rounds, 20)),
        curve=Curve(rounds, heights, SCEPTIC),
        rules=[Rule(heights[0], "╌")],
        x_text="{:.0f}".format,
        y_text=lambda height: amount(10**height if compounds else height),
    )
    now = Text.assemble("now ", (amount(scene.tally.capital), f"bold {SCEPTIC}"))
    if scene.tally.capital < 0:
        now.append(", a debt")
    return framed(f"Sceptic's capital, {'log scale' if compounds else 'by round'}", chart, now)


def weights_panel(scene: Scene, height: int) -> Panel:
    settlement = scene.settlement
    if settlement is None:
        return framed("Largest weights", note("None until the first round has ended."))
    weights, update = settlement.weights, settlement.update
    if weights is None or update is None:
        return framed("Largest weights", note("No Sceptic here keeps explicit weights."))

    names = _weight_names(scene.setup) if len(scene.setup.weights) == len(weights) else ()
    largest = np.argsort(-np.abs(weights), kind="stable")[: max(height, 0)]
    longest = float(np.abs(weights).max(initial=0)) or 1.0
    table = Table.grid(
        Column(ratio=3, no_wrap=True),
        Column(ratio=2),
        Column(justify="right", min_width=6, no_wrap=True),
        Column(justify="right", min_width=7, no_wrap=True),
        padding=(0, 1),
        expand=True,
    )
    for j in largest.tolist():
        colour = SCEPTIC if weights[j] > 0 else "bright_blue"
        change = "" if scene.is_frozen else _change(update[j])
        table.add_row(
            Text(printable(names[j]) if names else f"w{j + 1}"),
            ProgressBar(longest, abs(weights[j]), complete_style=colour, finished_style=colour),
            f"{weights[j]:+z.2f}" if 0.5 <= longest < 100 else amount(weights[j], signed=True),
            Text(change, "bold" if scene.event is settlement else QUIET),
        )
    when = "frozen after" if scene.is_frozen else "▲▼ change in"
    return framed("Largest weights", table, f"{when} round {settlement.number}")


def _weight_names(setup: Setup) -> tuple[str, ...]:
    """The weights' names, with the constant term spelled out.

    The feature map calls that term "1" and puts it first, but a column may be called "1" too.
    """
    names = setup.weights
    has_constant = names[:1] == ("1",) and names.count("1") > setup.features.count("1")
    return ("(constant)", *names[1:]) if has_constant else names


def _change(step: float) -> str:
    if abs(step) < 0.0005:
        return "·"
    size = f"{abs(step):.3f}" if abs(step) < 1 else amount(abs(step))
    return f"{'▲' if step > 0 else '▼'}{size}"
