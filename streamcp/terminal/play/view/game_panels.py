"""The panels of the rounds of play: the moves, the bet and the weights."""

from collections.abc import Callable
from functools import partial
from typing import Any

import numpy as np
from rich.cells import set_cell_size
from rich.panel import Panel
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
from streamcp.game.players import gain_at
from streamcp.terminal.canvas import Curve, Mark, Rule
from streamcp.terminal.chart import Chart
from streamcp.terminal.figures import amount, label, named_label
from streamcp.terminal.play.view.objects import features
from streamcp.terminal.play.view.scene import GameScene
from streamcp.terminal.view.frames import Fitted, Line, Lines, bar, cut, framed, note, with_log
from streamcp.terminal.view.palette import (
    FORECAST_MARK,
    LABEL_MARK,
    NATURE,
    PREDICTOR,
    QUIET,
    SCEPTIC,
    SNAPSHOT_MARK,
)

# Each move of Protocol 1: who makes it, in which colour, and what is awaited.
_MOVES: dict[type[Event], tuple[str, str, str]] = {
    ObjectMove: ("Nature", NATURE, "to show an object"),
    Announcement: ("Sceptic", SCEPTIC, "to announce S(y)"),
    ForecastMove: ("Predictor", PREDICTOR, "to forecast"),
    StakeMove: ("Sceptic", SCEPTIC, "to stake"),
    LabelMove: ("Nature", NATURE, "to reveal the label"),
    Settlement: ("Capital", "default", "to be settled"),
}


def moves_panel(scene: GameScene) -> Panel:
    setup = scene.setup
    bounds = scene.setup.bounds
    order = [move for move in _MOVES if setup.announces or move is not Announcement]
    made = type(scene.event) if scene.event else None
    n_made = order.index(made) + 1 if made in order else 0

    lines: list[Line] = []
    for i, move in enumerate(order):
        player, colour, awaited = _MOVES[move]
        if i < n_made:
            deed = (_deed(move, scene), "bold" if move is made else "none")
            lines.append([("✓ ", QUIET), (f"{player:11}", colour), deed])
        elif i == n_made:
            lines.append([("▶ ", "none"), (f"{player:11}", f"bold {colour}"), (awaited, "none")])
        else:
            lines.append([(f"  {player:11}{awaited}", QUIET)])
    rows = (
        (
            str(round.number),
            label(round.forecast, bounds),
            amount(round.stake, signed=True),
            label(round.label, bounds),
            amount(round.gain, signed=True),
        )
        for round in scene.ended_rounds
    )
    content = with_log(lines, ("round", "forecast", "stake", "label", "gain"), rows)
    player, colour, _ = _MOVES[order[n_made % len(order)]]
    is_last = scene.tally.n_rounds >= setup.n_train
    turn = Text.assemble("next: ", ("settlement" if player == "Capital" else player, colour))
    return framed(f"Round {max(scene.round.number, 1)}", content, "" if is_last else turn)


def _deed(move: type[Event], scene: GameScene) -> str:
    round = scene.round
    bounds = scene.setup.bounds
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


def bet_panel(scene: GameScene) -> Panel:
    """S if Sceptic announces it, or else what its stake pays for each label."""
    round = scene.round
    if scene.setup.announces:
        moves = round.betting, round.forecast, round.label
        title = "Sum of the bets, S(y)" if scene.setup.parts else "Betting function S(y)"
        return curve_panel(title, *moves, scene, is_of_label=False)
    pays = None if np.isnan(round.stake) else np.vectorize(partial(gain_at, round))
    return curve_panel("Sceptic's gain, by label", pays, round.forecast, round.label, scene)


def curve_panel(
    title: str,
    function: Callable[[Any], Any] | None,
    forecast: float,
    truth: float,
    scene: GameScene,
    *,
    is_of_label: bool = True,
) -> Panel:
    """A curve, with the forecast and the true label marked once they are known.

    During play S is a function of the forecast alone, so the label then stands on the axis.
    """
    bounds = scene.setup.bounds
    marks = []
    legend = []
    is_snapshots = isinstance(scene.event, Calibrated)
    for name, y, mark, colour in (
        ("snapshot", forecast, SNAPSHOT_MARK, PREDICTOR)
        if is_snapshots
        else ("forecast", forecast, FORECAST_MARK, PREDICTOR),
        ("label", truth, LABEL_MARK, NATURE),
    ):
        if not np.isnan(y):
            is_on_curve = is_of_label or name != "label"
            marks.append(
                Mark(y, float(function(y)) if function and is_on_curve else 0.0, mark, colour)
            )
            legend.append(Text(f"{mark} {name} {label(y, bounds)}", colour))
    chart = Chart(
        x_range=(-1, 1),
        curves=[Curve(GRID, function(GRID), SCEPTIC)] if function else [],
        rules=[Rule(0.0)],
        marks=marks,
        x_text=partial(label, bounds=bounds),
    )
    return framed(title, chart, Text("  ").join(legend))


def weights_panel(scene: GameScene) -> Panel:
    title = "The model's weights" if scene.setup.has_intervals else "Largest weights"
    settlement = scene.settlement
    if settlement is None:
        return framed(title, note("None until the first round has ended."))
    if settlement.weights is None:
        return framed(title, note("No Sceptic here keeps explicit weights."))
    when = "frozen after" if scene.is_frozen else "▲▼ in"
    table = Fitted(partial(_weights_table, scene, settlement))
    return framed(title, table, f"{when} round {settlement.number}")


def _weights_table(scene: GameScene, settlement: Settlement, width: int, height: int) -> Lines:
    weights = settlement.weights
    update = settlement.update
    assert weights is not None
    assert update is not None
    names = _weight_names(scene.setup) if len(scene.setup.weights) == len(weights) else ()
    longest = float(np.abs(weights).max(initial=0)) or 1.0
    largest = np.argsort(-np.abs(weights), kind="stable")[:height].tolist()
    is_plain = 0.5 <= longest < 100
    sizes = [
        f"{weights[j]:+z.2f}" if is_plain else amount(weights[j], signed=True) for j in largest
    ]
    changes = ["" if scene.is_frozen else _change(update[j]) for j in largest]
    size_width = 1 + max(map(len, sizes), default=0)
    change_width = 0 if scene.is_frozen else 1 + max([6, *map(len, changes)])
    room = max(width - size_width - change_width, 1)
    bar_width = room * 2 // 5 if room >= 20 else 0
    name_width = room - bar_width
    change_style = "bold" if scene.event is settlement else QUIET
    lines = []
    for j, size, change in zip(largest, sizes, changes, strict=True):
        name = cut(printable(names[j]) if names else f"w{j + 1}", name_width - (bar_width > 0))
        colour = SCEPTIC if weights[j] > 0 else "bright_blue"
        lines.append(
            [
                (set_cell_size(name, name_width), "none"),
                *bar(abs(weights[j]) / longest, bar_width, colour),
                (size.rjust(size_width), "none"),
                (change.rjust(change_width), change_style),
            ]
        )
    return Lines(lines)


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
