"""`streamcp tournament`: every Nature against every Predictor against every Sceptic."""

from __future__ import annotations

from pathlib import Path
from typing import TYPE_CHECKING, Annotated

from cyclopts import Parameter

from streamcp.terminal.console import complain, print_json, progress_bar
from streamcp.terminal.options import (
    NO_TABLE,
    SERIAL,
    Count,
    File,
    Flag,
    Names,
    ParallelOptions,
    Seed,
    TableOptions,
    split_lists,
)
from streamcp.terminal.outputs import Plot, check_output
from streamcp.terminal.players import NATURE_GROUP, PREDICTOR_GROUP, SCEPTIC_GROUP, Level

if TYPE_CHECKING:
    from streamcp.data import Examples


def tournament(
    file: File | None = None,
    /,
    *,
    nature: Annotated[Names, Parameter(group=NATURE_GROUP)] = (),
    predictor: Annotated[Names, Parameter(group=PREDICTOR_GROUP)] = (),
    sceptic: Annotated[Names, Parameter(group=SCEPTIC_GROUP)] = (),
    quantile: Level | None = None,
    kernel: str = "Poly(1, 3)",
    n_rounds: Count = 500,
    n_seeds: Count = 5,
    seed: Seed = 0,
    keep_order: Flag = False,
    shrink: Annotated[bool, Parameter(negative="--no-shrink")] = True,
    csv: Path | None = None,
    plot: Path | None = None,
    json: Flag = False,
    table: TableOptions = NO_TABLE,
    parallel: ParallelOptions = SERIAL,
) -> int:
    """Play Natures against Predictors against Sceptics, over several seeds.

    Args:
        file: A table to play as a Nature, or `-` for standard input.
        nature: Names from above or `module:Class`, with commas between. By default FILE, or else
            linear, abrupt and adversary.
        predictor: Names from above or `module:Class`. By default defensive, mean and last, with
            quantile in the place of mean if there is a `--quantile`.
        sceptic: Names from above or `module:Class`. By default kernel and kelly. Names add up, as
            in `kernel+kelly`.
        quantile: Forecast this quantile of the label, such as 0.9, instead of its mean.
        kernel: For the players that use one, such as `Linear` or `Gaussian(2)`, or `module:name`.
        n_rounds: The length of a game, unless Nature runs out first.
        n_seeds: How many games each pairing plays.
        seed: The first seed.
        keep_order: Play a table in its own order, instead of shuffled by the seed.
        shrink: Divide a table's standardised features by the root of their number.
        csv: Write the standings to this file.
        plot: Draw the capital curves, and the calibration of two-valued labels, to this image. It
            needs the `plot` extra.
        json: Print the standings and every game as JSON.
    """
    from streamcp import experiments
    from streamcp.experiments.catalog import make_kernel
    from streamcp.terminal.tournament import figure, report

    if csv:
        check_output(csv, file)
    image = Plot(plot, file, csv) if plot else None
    natures = _natures(file, table, split_lists(nature))
    with progress_bar("Playing") as progress:
        result = experiments.tournament(
            natures,
            split_lists(predictor) or ["defensive", "quantile" if quantile else "mean", "last"],
            split_lists(sceptic) or ["kernel", "kelly"],
            n_rounds=n_rounds,
            n_seeds=n_seeds,
            seed=seed,
            kernel=make_kernel(kernel),
            quantile=quantile,
            keep_order=keep_order,
            shrink=shrink,
            jobs=parallel.jobs,
            scheduler=parallel.scheduler,
            progress=progress,
        )

    # The files come first, so that a closed pipe does not lose them.
    if csv:
        report.write_csv(result, csv)
    if image:
        figure.draw_capitals(result, image.figure)
        image.save()
    if json:
        print_json(report.as_document(result))
    else:
        report.print_standings(result)
        if not image:
            report.print_calibration(result)
    failures = [row for row in result.standings() if row.error]
    for row in failures:
        complain(
            f"Nature {row.nature}, Predictor {row.predictor}, Sceptic {row.sceptic}, {row.error}"
        )
    return 1 if failures else 0


def _natures(file: Path | None, table: TableOptions, names: list[str]) -> dict[str, str | Examples]:
    if file is None:
        table.require_unused()
        return {name: name for name in names or ["linear", "abrupt", "adversary"]}
    if file.name in names:
        raise ValueError(f"the table and another Nature are both called {file.name}: rename it")
    return {file.name: table.read(file), **{name: name for name in names}}
