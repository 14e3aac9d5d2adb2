"""A tournament as an image: capital curves, and calibration plots where labels have two values."""

from __future__ import annotations

from typing import TYPE_CHECKING

from streamcp._text import printable
from streamcp.experiments import Tournament
from streamcp.terminal.curves import line_style, scale_capital
from streamcp.terminal.reliability import draw_calibration

if TYPE_CHECKING:
    from matplotlib.figure import Figure

_N_MARKS = 4


def draw_capitals(result: Tournament, figure: Figure) -> None:
    """A panel for each Nature and Sceptic, in which each Predictor has its median and its range.

    A Nature with two-valued labels has a second row, of calibration plots.
    """
    from matplotlib.lines import Line2D

    natures, predictors, sceptics = (
        list(dict.fromkeys(names)) for names in zip(*result.by_pairing(), strict=True)
    )
    reliabilities = result.reliabilities()
    binary = {pairing.nature for pairing in reliabilities}
    rows = [(nature, kind) for nature in natures for kind in range(1 + (nature in binary))]
    figure.set_size_inches(
        max(4 * len(sceptics), 6), 2.7 * len(rows) + 0.8 + 0.2 * len(predictors) * len(binary)
    )
    grid = figure.subplots(len(rows), len(sceptics), squeeze=False)
    panels = {
        (nature, sceptic, kind): grid[i, j]
        for i, (nature, kind) in enumerate(rows)
        for j, sceptic in enumerate(sceptics)
    }
    styles = {name: line_style(n, len(predictors)) for n, name in enumerate(predictors)}

    for (nature, predictor, sceptic), spread in result.spreads().items():
        axes = panels[nature, sceptic, 0]
        style = styles[predictor]
        band = spread.rounds, spread.least, spread.greatest
        axes.fill_between(*band, color=style["color"], alpha=0.15, linewidth=0)
        # The marks are staggered, so that curves which coincide show theirs in turn.
        step = max(len(spread.rounds) // _N_MARKS, len(predictors))
        marks = step * (predictors.index(predictor) + 1) // len(predictors) - 1, step
        axes.plot(spread.rounds, spread.median, markevery=marks, **style)
    for (nature, predictor, sceptic), reliability in reliabilities.items():
        name = f"{printable(predictor)}: "
        draw_calibration(panels[nature, sceptic, 1], reliability, name, **styles[predictor])
    for (nature, sceptic, is_calibration), axes in panels.items():
        axes.set_title(printable(f"{nature}, Sceptic {sceptic}"), fontsize="medium")
        if is_calibration:
            axes.set_visible(axes.has_data())
        else:
            axes.set(xlabel="round", ylabel="Sceptic's capital")
            scale_capital(axes)
    figure.legend(
        [Line2D([], [], **style) for style in styles.values()],
        list(map(printable, styles)),
        title="Predictor: the median of the seeds, and their range",
        loc="outside upper center",
        ncols=4,
        handlelength=3,
    )
