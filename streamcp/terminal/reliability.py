"""The calibration plot of two-valued labels: how often the higher came, by its probability."""

from __future__ import annotations

from typing import TYPE_CHECKING

from streamcp.terminal.canvas import Curve, Mark
from streamcp.terminal.chart import Chart
from streamcp.terminal.figures import percent

if TYPE_CHECKING:
    from matplotlib.axes import Axes

    from streamcp.experiments.reliability import Bin, Reliability

FEW_ROUNDS = 10
LEGEND = f"Calibrated forecasts lie on the dotted diagonal. ○ has under {FEW_ROUNDS} rounds."


def calibration_chart(reliability: Reliability, size: tuple[int, int] | None = None) -> Chart:
    """A mark for each tenth of the probabilities. By default it fills the space it is given."""
    marks = []
    for each in sorted(reliability.curve):  # Where two meet, the larger shows.
        character = "○" if each.n_rounds < FEW_ROUNDS else "●"
        marks.append(Mark(each.probability, each.frequency, character, "cyan", has_guide=False))
    return Chart(
        x_range=(0, 1),
        y_range=(0, 1),
        curves=[Curve([0, 1], [0, 1], "dim", "dotted")],
        marks=marks,
        x_text=percent,
        y_text=percent,
        size=size,
    )


def draw_calibration(axes: Axes, reliability: Reliability, name: str = "", **style: object) -> None:
    """One curve, with larger marks for more rounds. The line leaves out those of few rounds."""
    curve = reliability.curve
    sure = [each for each in curve if each.n_rounds >= FEW_ROUNDS]
    if not axes.lines:
        axes.plot([0, 1], [0, 1], color="grey", linewidth=0.6, linestyle=":", zorder=0)
        axes.set(xlim=(-0.05, 1.05), ylim=(-0.05, 1.05))
        axes.set(xlabel="forecast probability", ylabel="observed frequency")
    caption = f"{name}Brier score {reliability.brier:.3f}"
    (line,) = axes.plot(*_points(sure), label=caption, markersize=0, **style)  # type: ignore[arg-type]
    sizes = [12 + 250 * each.n_rounds / reliability.n_rounds for each in curve]
    mark = line.get_marker()
    colour = line.get_color()
    axes.scatter(*_points(curve), sizes, marker=mark, fc="none", ec=colour, zorder=3)
    axes.legend(loc="upper center", bbox_to_anchor=(0.5, -0.2), fontsize="small", frameon=False)


def _points(curve: list[Bin]) -> tuple[list[float], list[float]]:
    return [each.probability for each in curve], [each.frequency for each in curve]


def curve_document(reliability: Reliability) -> list[dict[str, float]] | None:
    """The plot's marks as JSON's values."""
    names = ("probability", "frequency", "n_rounds")
    marks = [{name: getattr(each, name) for name in names} for each in reliability.curve]
    return marks if reliability.is_binary else None
