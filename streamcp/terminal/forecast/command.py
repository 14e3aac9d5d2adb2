"""`streamcp forecast`: a history in, its next steps out."""

from pathlib import Path
from typing import Annotated

from cyclopts import Parameter

from streamcp.terminal.forecast.options import NO_SERIES, SeriesOptions
from streamcp.terminal.job.options import OutputOptions, Seconds
from streamcp.terminal.options import NO_TABLE, Count, File, Flag, Names, TableOptions
from streamcp.terminal.outputs import Plot


def forecast(
    file: File,
    /,
    *,
    future: Path | None = None,
    quantiles: Names = (),
    json: Annotated[Flag, Parameter(alias="--jsonl")] = False,
    plot: Path | None = None,
    validate: Count | None = None,
    every: Count | None = None,
    state: Path | None = None,
    wait: Seconds = 60,
    series: SeriesOptions = NO_SERIES,
    table: TableOptions = NO_TABLE,
) -> None:
    """Forecast the next steps of each series in a table. It needs no --bounds.

    Args:
        file: A table, or `-` for standard input. With a state, it has the new rows, or all rows.
            The forecasts go to standard output, and a summary to standard error.
        future: A table with the features of the next steps, if there are features.
        quantiles: The levels of further columns, as in `0.1,0.9`.
        json: Write JSON lines instead of CSV.
        plot: Draw each series' history and fan to this image. It needs the `plot` extra.
        validate: Forecast from this many past origins instead, and score that beside the seasonal
            naive forecast.
        every: With --validate, how many steps lie between two origins; 1 by default.
        state: A file to go on from if it exists, and to save to. `report` then shows how the
            forecasts have fared.
        wait: How many seconds to wait for another run that is using the state.
    """
    from streamcp.files.saved.state import read_horizon_state
    from streamcp.online.cross_validation import validated
    from streamcp.online.outlook import Outlook
    from streamcp.terminal.forecast import pictures, summary
    from streamcp.terminal.forecast.output import write_table
    from streamcp.terminal.forecast.tables import read_future, read_history
    from streamcp.terminal.job.holding import hold

    if validate and (state or future):
        raise ValueError(
            "--validate starts afresh on one table, so it takes no --state or --future"
        )
    if every and not validate:
        raise ValueError("--every goes with --validate. The step of the times is --step")
    levels = OutputOptions(quantiles=quantiles).levels
    image = Plot(plot, file, future, state) if plot else None
    with hold(read_horizon_state, state, wait, file, future) as saved:
        now, history = read_history(file, table, series, saved)
        model, job = now.model, now.model.job
        if state and not now.layout.time:
            raise ValueError("--state needs --time, to know which rows it has learned")
        if validate:
            outlook, columns = validated(
                model, history, model.style, validate, every or 1, levels, None
            )
        else:
            ahead = read_future(future, table, now, job.names or list(history.names))
            n_settled = job.panel.accounts.overall.n_labels
            job.learn(history)
            outlook = Outlook(job.issue(model.horizon, ahead), job, model.roles, model.style)
            columns = outlook.placed_columns(levels)
        write_table(outlook, columns, json)
        if state:
            now.write(state)
    if validate:
        summary.show_scores(outlook, columns, model)
    else:
        summary.show(outlook, now, len(history), n_settled, state)
        pictures.show(outlook)
    if image:
        pictures.draw(
            image.figure,
            outlook,
            "" if now.layout.is_wide or not now.columns else now.columns.target,
        )
        image.save()
