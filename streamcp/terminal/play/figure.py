"""A game as an image: Sceptic's capital, and the calibration plot if the labels have two values."""

from __future__ import annotations

from typing import TYPE_CHECKING

from streamcp._text import printable
from streamcp.terminal.curves import line_style, scale_capital
from streamcp.terminal.play.verdict import headline
from streamcp.terminal.play.view.scene import GameScene
from streamcp.terminal.reliability import draw_calibration

if TYPE_CHECKING:
    from matplotlib.figure import Figure


def draw(figure: Figure, scene: GameScene) -> None:
    setup = scene.setup
    tally = scene.tally
    figure.set_size_inches(9, 4.2)
    capital, *others = figure.subplots(1, 1 + tally.reliability.is_binary, squeeze=False).flat
    capital.plot(*scene.traces.capital.points(), label="together")
    for name, trace in zip(setup.parts, scene.traces.capitals, strict=True):
        capital.plot(*trace.points(), label=printable(name), linewidth=0.9)
    if setup.parts:
        capital.legend(frameon=False)
    capital.set(xlabel="round", ylabel="Sceptic's capital")
    capital.set_title(headline(setup, tally.verdict) if tally.verdict else "")
    scale_capital(capital, setup.capital)
    for axes in others:
        draw_calibration(axes, tally.reliability, **line_style(0, 1))
        axes.set_title("Calibration during play")
    players = f"Nature {setup.nature}, Predictor {setup.predictor}, Sceptic {setup.sceptic}"
    figure.suptitle(printable(players))
