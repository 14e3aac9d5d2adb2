"""A tournament's results as a table, as CSV, as JSON and as capital curves."""

from __future__ import annotations

from itertools import cycle, groupby
from pathlib import Path
from typing import TYPE_CHECKING, Any

from rich import box
from rich.table import Table
from rich.text import Text

from streamcp._text import printable
from streamcp.experiments import Standing, Tournament
from streamcp.files.results import ResultWriter
from streamcp.terminal.console import stdout
from streamcp.terminal.figures import amount

if TYPE_CHECKING:
    from matplotlib.figure import Figure

_LEGEND = (
    "Means ± standard deviations over the seeds. Loss is the mean squared error, with labels "
    "scaled to [-1, 1]. Capital is Sceptic's at the end, from 1."
)


def print_standings(result: Tournament) -> None:
    table = Table(box=box.SIMPLE_HEAD, show_edge=False, pad_edge=False, collapse_padding=True)
    for name in ("Nature", "Predictor", "Sceptic"):
        table.add_column(name, overflow="fold")
    for name in ("Games", "Loss", "", "Capital", ""):
        table.add_column(name, justify="right" if name else "left", no_wrap=True)
    for _, rows in groupby(result.standings(), lambda row: row.nature):
        for row in rows:
            table.add_row(
                *map(printable, (row.nature, row.predictor, row.sceptic)),
                Text(str(row.n_games), "red" if row.error else "none"),
                "failed" if row.loss is None else f"{row.loss:.4f}",
                Text("" if row.loss_sd is None else f"± {row.loss_sd:.4f}", "dim"),
                "" if row.capital is None else amount(row.capital),
                Text("" if row.capital_sd is None else f"± {amount(row.capital_sd)}", "dim"),
            )
        table.add_section()
    stdout.print(table, "", Text(_LEGEND, "dim"), sep="\n")


def write_csv(result: Tournament, path: Path) -> None:
    with path.open("w", encoding="utf-8", newline="") as file:
        writer = ResultWriter(file, Standing._fields)
        for row in result.standings():
            writer.write(row)


def as_document(result: Tournament) -> dict[str, Any]:
    figures = ("seed", "n_rounds", "loss", "capital", "error")
    return {
        "standings": [row._asdict() for row in result.standings()],
        "games": [
            game.pairing._asdict() | {name: getattr(game, name) for name in figures}
            for game in result.outcomes
        ],
    }


def draw_capitals(result: Tournament, figure: Figure) -> None:
    """A panel for each Nature and Sceptic, a colour for each Predictor, a line for each game."""
    from matplotlib import color_sequences
    from matplotlib.lines import Line2D

    natures, predictors, sceptics = (
        list(dict.fromkeys(names)) for names in zip(*result.by_pairing(), strict=True)
    )
    colours = dict(zip(predictors, cycle(color_sequences["tab10"])))
    figure.set_size_inches(max(3.6 * len(sceptics), 6), 2.4 * len(natures) + 1)
    panels = figure.subplots(len(natures), len(sceptics), squeeze=False)
    for (nature, predictor, sceptic), games in result.by_pairing().items():
        axes = panels[natures.index(nature), sceptics.index(sceptic)]
        axes.set_title(printable(f"{nature}, Sceptic {sceptic}"), fontsize="medium")
        for game in games:
            if game.curve:
                rounds, capitals = zip(*game.curve, strict=True)
                axes.plot(rounds, capitals, color=colours[predictor], linewidth=1, alpha=0.7)
    for axes in panels.flat:
        # A capital that compounds would flatten every other curve on a linear scale.
        least, greatest = axes.dataLim.intervaly
        if max(-least, greatest) > 50:
            axes.set_yscale("log" if least > 0 else "symlog")
            axes.autoscale()
        axes.axhline(1, color="grey", linewidth=0.6, linestyle="--")
    figure.supxlabel("round")
    figure.supylabel("Sceptic's capital")
    figure.legend(
        [Line2D([], [], color=colour) for colour in colours.values()],
        list(map(printable, colours)),
        title="Predictor",
        loc="outside upper center",
        ncols=4,
    )
