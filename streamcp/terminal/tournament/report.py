"""A tournament's results as a table with calibration plots, as CSV and as JSON."""

from collections import defaultdict
from itertools import groupby
from pathlib import Path
from typing import Any

from rich import box
from rich.table import Column, Table
from rich.text import Text

from streamcp._text import printable
from streamcp.experiments import Standing, Tournament
from streamcp.files.results import ResultWriter
from streamcp.terminal.console import stdout
from streamcp.terminal.figures import DEBT, amount, claim, scaling
from streamcp.terminal.reliability import LEGEND, calibration_chart, curve_document

_PLOT_WIDTH = 24


def print_standings(result: Tournament) -> None:
    standings = result.standings()
    has_brier = any(row.brier is not None for row in standings)
    has_growth = any(row.log_growth is not None for row in standings)
    has_regret = len({row.predictor for row in standings}) > 1
    has_coverage = any(row.coverage is not None for row in standings)
    figures = [name for name in _cells(standings[0]) if has_regret or name != "Regret"]
    table = _table(standings, ["Nature", "Predictor", "Sceptic"], figures)
    if _fits(table):
        stdout.print(table, "", sep="\n")
    else:
        # A Nature named after a file can take a third of the line, so each gets a table of its own.
        for nature, rows in groupby(standings, lambda row: row.nature):
            title = Text(f"Nature {printable(nature)}", "bold")
            stdout.print(title, _table(list(rows), ["Predictor", "Sceptic"], figures), "", sep="\n")

    loss = "the mean squared error"
    miscalibration = "the labels' mean is from the forecasts'"
    if result.quantile:
        loss = f"the pinball loss of the {claim(result.quantile)}"
        miscalibration = "the share of labels above is from its promise"
    notes = [
        f"Loss is {loss}, with labels scaled to [-1, 1]: the mean ± the standard deviation over "
        "the seeds."
    ]
    if has_regret:
        notes.append("Regret is the loss beyond that of each seed's best Predictor.")
    notes.append(f"Calib. is the calibration error: how far {miscalibration}, in ten bins.")
    if has_coverage:
        notes.append("Covered is the share of labels in Predictor's own intervals.")
    notes.append("Capital is the median of Sceptic's at the end, from 1.")
    if has_growth:
        notes.append("Growth is the mean of ln(capital) a round, if Sceptic never risked debt.")
    if has_brier:
        notes.append("Brier is the squared error of the probabilities, for two-valued labels.")
    if any((row.median_capital or 0) < 0 for row in standings):
        notes.append(DEBT)
    for shrink in {game.shrink for game in result.outcomes} - {None}:
        notes.append(f"Features are {scaling(bool(shrink))}.")
    stdout.print(Text(" ".join(notes), "dim"))


def print_calibration(result: Tournament) -> None:
    """A plot for each pairing with two-valued labels. Sceptics who change nothing share one."""
    sceptics = defaultdict(list)
    for (nature, predictor, sceptic), reliability in result.reliabilities().items():
        sceptics[nature, predictor, reliability].append(sceptic)
    if not sceptics:
        return
    across = max((stdout.width + 2) // (_PLOT_WIDTH + 2), 1)
    size = _PLOT_WIDTH, 12 if len(sceptics) <= across else 7
    titles = [
        Text(f"\n{printable(nature)}\n" + printable(f"{predictor} vs {', '.join(names)}"))
        for (nature, predictor, _), names in sceptics.items()
    ]
    plots = [calibration_chart(reliability, size) for *_, reliability in sceptics]
    columns = (Column(width=_PLOT_WIDTH, overflow="fold") for _ in plots[:across])
    grid = Table.grid(*columns, padding=(0, 2))
    for start in range(0, len(plots), across):
        grid.add_row(*titles[start : start + across])
        grid.add_row(*plots[start : start + across])
    title = Text("\nCalibration: how often the higher label came, by forecast probability", "bold")
    stdout.print(title, grid, Text(LEGEND, "dim"), sep="\n")


def write_csv(result: Tournament, path: Path) -> None:
    rows = [row._asdict() for row in result.standings()]
    with path.open("w", encoding="utf-8", newline="") as file:
        writer = ResultWriter(file, rows[0])
        for row in rows:
            writer.write(row.values())


def as_document(result: Tournament) -> dict[str, Any]:
    return {
        "quantile": result.quantile,
        "standings": [row._asdict() for row in result.standings()],
        "games": [game.as_row() for game in result.outcomes],
        "calibration_curves": [
            pairing._asdict() | {"curve": curve_document(reliability)}
            for pairing, reliability in result.reliabilities().items()
        ],
    }


def _table(standings: list[Standing], roles: list[str], figures: list[str]) -> Table:
    """The figures stand two spaces apart, or one if the window is too narrow for that."""
    figures = [name for name in figures if any(_cells(row)[name] for row in standings)]
    for gap in (" ", ""):
        table = Table(box=box.SIMPLE_HEAD, show_edge=False, padding=0)
        for name in roles:
            table.add_column(name, overflow="fold")
        for name in figures:
            table.add_column(name and gap + name, justify="right" if name else "left", no_wrap=True)
        for _, rows in groupby(standings, lambda row: row.nature):
            for row in rows:
                players = (printable(getattr(row, role.lower())) for role in roles)
                cells = _cells(row)
                table.add_row(*players, *(Text.assemble(gap, cells[name]) for name in figures))
            table.add_section()
        if _fits(table):
            break
    return table


def _fits(table: Table) -> bool:
    options = stdout.options.update_width(10_000)
    return stdout.measure(table, options=options).maximum <= stdout.width


def _cells(row: Standing) -> dict[str, Text | str]:
    """The figures of a standing, by the heading of their column."""
    return {
        "Games": Text(str(row.n_games), "red" if row.error else "none"),
        "Loss": "failed" if row.loss is None else f"{row.loss:.4f}",
        "": Text("" if row.loss_sd is None else f"± {row.loss_sd:.4f}", "dim"),
        "Regret": "" if row.regret is None else f"{row.regret:.4f}",
        "Calib.": "" if row.calibration_error is None else f"{row.calibration_error:.3f}",
        "Brier": "" if row.brier is None else f"{row.brier:.4f}",
        "Covered": "" if row.coverage is None else f"{row.coverage:.1%}",
        "Capital": "" if row.median_capital is None else amount(row.median_capital),
        "Growth": "" if row.log_growth is None else f"{row.log_growth:z.4f}",
    }
