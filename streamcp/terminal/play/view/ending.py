"""The panels that sum a game up: the verdict, and the calibration of two-valued labels."""

from rich.panel import Panel
from rich.text import Text

from streamcp.experiments.verdict import GameVerdict
from streamcp.terminal.play.verdict import headline, meaning
from streamcp.terminal.play.view.frames import framed
from streamcp.terminal.play.view.palette import PREDICTOR, SCEPTIC
from streamcp.terminal.play.view.scene import Scene
from streamcp.terminal.reliability import CalibrationPlot


def verdict_panel(scene: Scene, verdict: GameVerdict) -> Panel:
    colour = SCEPTIC if verdict.winner == "sceptic" else PREDICTOR
    words = Text.assemble(
        (headline(scene.setup, verdict), f"bold {colour}"),
        "\n",
        "\n".join(meaning(scene.setup, verdict)),
    )
    n = scene.tally.n_rounds
    return framed(f"Verdict after {n:,} round{'s' * (n > 1)}", words)


def reliability_panel(scene: Scene) -> Panel:
    reliability = scene.tally.reliability
    caption = f"Brier score {reliability.brier:.3f}"
    return framed("Frequency, by probability", CalibrationPlot(reliability), caption)
