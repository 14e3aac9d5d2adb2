"""`streamcp audit`: recorded forecasts in, a verdict out."""

from __future__ import annotations

from pathlib import Path
from typing import Literal

from streamcp.terminal.audit.options import USUAL_CLAIMS, USUAL_TIMING, ClaimOptions, TimingOptions
from streamcp.terminal.console import print_json, stdout, warn
from streamcp.terminal.options import NO_TABLE, File, Flag, TableOptions
from streamcp.terminal.outputs import Plot


def audit(
    file: File,
    /,
    *,
    claims: ClaimOptions = USUAL_CLAIMS,
    timing: TimingOptions = USUAL_TIMING,
    loss: Literal["squared", "log", "absolute", "pinball"] | None = None,
    level: float = 0.95,
    json: Flag = False,
    plot: Path | None = None,
    table: TableOptions = NO_TABLE,
) -> None:
    """Test recorded forecasts for honesty, and compare them with others.

    Args:
        file: A table, or `-` for standard input. Without times, it must be in the order of its
            forecasts. The label's column is `label` unless --target says otherwise.
        loss: For the comparison. By default squared, or pinball for quantiles and intervals.
        level: The confidence of the verdict and of the comparison.
        json: Write the result as JSON.
        plot: Draw the capital and the calibration to this image. It needs the `plot` extra.
    """
    from streamcp.terminal.audit import document, figure, screen
    from streamcp.terminal.audit.hearing import hear

    if loss and not claims.against:
        raise ValueError("--loss is for a comparison: name the rival's column with --against")
    if table.features and claims.all_features:
        raise ValueError("give either --features or --all-features")
    table.require_no_count()
    image = Plot(plot, file) if plot else None
    hearing = hear(file, table, claims, timing, loss, level)

    if image:  # It comes first, so that a closed pipe does not lose it.
        figure.draw(image.figure, hearing)
        image.save()
    if json:
        print_json(document.of(hearing))
        for assumption in hearing.assumptions if hearing.has_failed else ():
            warn(assumption)
    else:
        stdout.print(screen.of(hearing))
