"""`streamcp audit`: recorded forecasts in, a verdict out."""

from __future__ import annotations

import math
from contextlib import ExitStack
from dataclasses import replace
from pathlib import Path
from typing import Literal

from streamcp.terminal.console import print_json, progress_bar, stdout
from streamcp.terminal.options import NO_TABLE, File, Flag, Names, TableOptions, Whole
from streamcp.terminal.outputs import Plot


def audit(
    file: File,
    /,
    *,
    forecast: str | None = None,
    quantile: float | None = None,
    features: Names = (),
    all_features: Flag = False,
    against: str | None = None,
    loss: Literal["squared", "absolute", "pinball"] | None = None,
    lag: Whole = 0,
    level: float = 0.95,
    json: Flag = False,
    plot: Path | None = None,
    table: TableOptions = NO_TABLE,
) -> None:
    """Test recorded forecasts for honesty, and compare them with others.

    Args:
        file: A table in the order of its forecasts, or `-` for standard input. The label's column
            is `label` unless --target says otherwise, as in the output of `predict`.
        forecast: The forecasts' column. By default `forecast`, or one such as `q0.9`.
        quantile: The level, if they are quantiles and not means or probabilities. The label then
            needs no bounds.
        features: Columns that were known when each forecast was made, for the Sceptics to use.
            Repeat the option, or separate names by commas.
        all_features: Use every other column. Any that was measured with the label or after it
            would convict honest forecasts, so --drop those.
        against: A rival's column, to compare the forecasts with.
        loss: For the comparison. By default squared, or pinball for a quantile.
        lag: How many further rows were forecast, at most, before a row's label was known.
        level: The confidence of the verdict and of the comparison.
        json: Write the result as JSON.
        plot: Draw the capital and the calibration to this image. It needs the `plot` extra.
    """
    from streamcp.audit import Auditor, Comparator
    from streamcp.terminal.audit import document, figure, screen
    from streamcp.terminal.audit.course import AuditCourse
    from streamcp.terminal.audit.reading import USUAL_TARGET, Reader, choose_roles

    if loss and against is None:
        raise ValueError("--loss is for a comparison: name the rival's column with --against")
    if features and all_features:
        raise ValueError("give either --features or --all-features")
    image = Plot(plot, file) if plot else None
    if quantile is not None and table.bounds is None and not table.stages:
        table = replace(table, bounds=(-math.inf, math.inf))

    with ExitStack() as stack:
        try:
            source, columns = stack.enter_context(
                replace(table, target=table.target or USUAL_TARGET).open(file)
            )
        except ValueError as error:
            if table.target is None and repr(USUAL_TARGET) in str(error):
                raise ValueError(f"name the label's column with --target, as {error}") from None
            raise
        progress = stack.enter_context(progress_bar("Lines"))
        bounds = table.bounds or (0, len(table.stage_names) - 1)
        auditor = Auditor(bounds, quantile=quantile, lag=lag, confidence_level=level)
        roles = choose_roles(source, table, forecast, quantile, against, features, all_features)
        comparator = None
        if against is not None:
            loss = loss or ("squared" if quantile is None else "pinball")
            of_loss = quantile if loss == "pinball" else None
            comparator = Comparator(bounds, loss, level, quantile=of_loss, lag=lag)
        reader = Reader(columns, roles, auditor.bounds, table.out_of_bounds or "error")
        course = AuditCourse(roles, auditor, comparator)
        for block in reader.blocks(source):
            course.add(block)
            progress(reader.line, None)
    reader.conclude(course.verdict.n_labelled)

    if json:
        print_json(document.of(course))
    else:
        stdout.print(screen.of(course))
    if image:
        figure.draw(image.figure, course)
        image.save()
