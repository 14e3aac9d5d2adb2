"""The panels that follow a figure over the rounds: capital, error, shares and coverage."""

import math
from collections.abc import Callable, Sequence
from dataclasses import replace
from functools import partial

import numpy as np
from rich.console import Group, RenderableType
from rich.panel import Panel
from rich.text import Text

from streamcp._numerics.arrays import Floats
from streamcp._text import printable
from streamcp.terminal.canvas import Curve, Mark, Rule, Span
from streamcp.terminal.chart import Chart
from streamcp.terminal.figures import amount, baseline_name, error_of, percent
from streamcp.terminal.play.view.scene import GameScene
from streamcp.terminal.trace import Trace
from streamcp.terminal.view.frames import Fitted, framed, note
from streamcp.terminal.view.palette import DOTTED, NATURE, PARTS, PREDICTOR, QUIET, SCEPTIC

MIN_ROUNDS = 20  # The axis of rounds is never shorter, so that the first ones do not fill it.


def by_round(
    n_rounds: int,
    curves: Sequence[Curve],
    *,
    y_range: Span | None = None,
    rules: Sequence[Rule] = (),
    marks: Sequence[Mark] = (),
    y_text: Callable[[float], str] = amount,
) -> Chart:
    return Chart(
        x_range=(0, max(n_rounds, MIN_ROUNDS)),
        y_range=y_range,
        curves=curves,
        rules=rules,
        marks=marks,
        x_text="{:.0f}".format,
        y_text=y_text,
    )


def share_text(share: float) -> str:
    return percent(round(share, 2))


def capital_panel(scene: GameScene) -> Panel:
    rounds, capitals = scene.traces.capital.points()
    # A capital that compounds would show only its last rounds on a linear scale.
    compounds = max(capitals) > 1e4 * min(capitals) > 0
    heights = np.log10(capitals) if compounds else np.array(capitals)
    chart = by_round(
        scene.tally.n_rounds,
        [Curve(rounds, heights, SCEPTIC)],
        rules=[Rule(heights[0], "╌")],
        y_text=lambda height: amount(10**height if compounds else height),
    )
    title = "Capital, log scale" if compounds else "Sceptic's capital"
    return framed(title, chart, _capital_now("now ", scene.tally.capital))


def capitals_panel(scene: GameScene) -> Panel:
    """A curve for each Sceptic of a sum, which ends in its number."""
    points = [trace.points() for trace in scene.traces.capitals]
    # One capital may compound while another is a debt, and asinh is a logarithm on both sides.
    compounds = max(max(map(abs, capitals)) for _, capitals in points) > 1e4
    curves = []
    marks = []
    legend = []
    for k, (name, (rounds, capitals)) in enumerate(zip(scene.setup.parts, points, strict=True)):
        colour = PARTS[k % len(PARTS)]
        heights = np.arcsinh(capitals) if compounds else np.array(capitals)
        curves.append(Curve(rounds, heights, colour))
        marks.append(Mark(rounds[-1], heights[-1], str(k + 1)[-1], colour, has_guide=False))
        legend.append(Text(f"{k + 1}: {printable(name)} {amount(capitals[-1])}", colour))
    chart = by_round(
        scene.tally.n_rounds,
        curves,
        marks=marks,
        y_text=lambda height: amount(math.sinh(height) if compounds else height),
    )
    title = "Each Sceptic's capital" + ", log scale" * compounds
    content = Fitted(partial(_under_legend, legend, chart))
    return framed(title, content, _capital_now("together ", scene.tally.capital))


def error_panel(scene: GameScene) -> Panel:
    """Predictor's recent error beside that of the running mean, or of the running quantile."""
    setup = scene.setup
    traces = scene.traces
    title = "Recent error" if setup.quantile is None else "Pinball loss"
    if not scene.tally.n_rounds:
        return framed(title, note("None until the first round has ended."))

    def errors(trace: Trace) -> tuple[list[int], Floats]:
        rounds, losses = trace.points(start=1)
        return rounds, error_of(np.array(losses), setup.quantile) * setup.bounds.half_width

    rounds, ours = errors(traces.loss)
    _, baselines = errors(traces.baseline_loss)
    # The first rounds' errors are guesses, and would leave no room to see the rest.
    settled = slice(len(rounds) // 20, None)
    top = max(ours[settled].max(), baselines[settled].max()) or 1.0
    curves = [
        Curve(rounds, np.minimum(baselines, top), "none", "dotted"),
        Curve(rounds, np.minimum(ours, top), PREDICTOR),
    ]
    chart = by_round(scene.tally.n_rounds, curves, y_range=(0, top), y_text=_rough)
    name = baseline_name(setup.quantile) if setup.quantile is None else "baseline"
    caption = f"{DOTTED} {name} {_rough(baselines[-1])}"
    return framed(f"{title} {_rough(ours[-1])}", chart, caption)


def above_panel(scene: GameScene) -> Panel:
    """The share of labels above the forecast, which a τ-quantile promises to keep at 1 - τ."""
    traces = scene.traces
    accuracy = scene.tally.accuracy
    promised = 1 - (scene.setup.quantile or 0.0)
    curves = [Curve(*traces.above.points(start=1), NATURE)]
    if accuracy.n_tied:
        curves.insert(0, Curve(*traces.at_or_above.points(start=1), QUIET, "dotted"))
    reach = 1.2 * max(min(promised, 1 - promised), abs(traces.above.last - promised))
    high = min(max(promised + reach, traces.at_or_above.last), 1.0)
    chart = by_round(
        scene.tally.n_rounds,
        curves,
        y_range=(max(promised - reach, 0.0), high),
        rules=[Rule(promised, "╌")],
        y_text=lambda share: percent(promised) if share == promised else share_text(share),
    )
    title = "Labels above" + f" {traces.above.last:.1%}" * (scene.tally.n_rounds > 0)
    ties = f"{DOTTED} with ties {traces.at_or_above.last:.1%}"
    return framed(title, chart, ties if accuracy.n_tied else f"╌ promised {percent(promised)}")


def coverage_chart(coverages: Trace, level: float, floor: Curve | None = None) -> Chart:
    lowest = min(*coverages.kept, coverages.last if coverages.length else 1.0, 2 * level - 1)
    return by_round(
        coverages.length,
        [*filter(None, [floor]), Curve(*coverages.points(start=1), NATURE)],
        y_range=(max(lowest, 0.0), 1),
        rules=[Rule(level, "╌")],
        y_text=lambda share: percent(level) if share == level else share_text(share),
    )


def _capital_now(lead: str, capital: float) -> Text:
    return Text.assemble(lead, (amount(capital), f"bold {SCEPTIC}"), ", a debt" * (capital < 0))


def _rough(value: float) -> str:
    return amount(float(f"{value:.2g}"))


def _under_legend(legend: list[Text], chart: Chart, width: int, height: int) -> RenderableType:
    lines = legend[:1]
    for entry in legend[1:]:
        if lines[-1].cell_len + 2 + entry.cell_len <= width:
            lines[-1] = Text.assemble(lines[-1], "  ", entry)
        else:
            lines.append(entry)
    return Group(*lines, replace(chart, size=(width, height - len(lines))))
