"""`streamcp forecast`: a history in, its next steps out."""

from pathlib import Path
from typing import Annotated

from cyclopts import Parameter

from streamcp.terminal.forecast.options import NO_SERIES, SeriesOptions
from streamcp.terminal.job.options import OutputOptions, Seconds
from streamcp.terminal.options import NO_TABLE, Count, File, Flag, Names, TableOptions
from streamcp.terminal.outputs import Plot, check_output


def forecast(
    file: File,
    /,
    *,
    future: Path | None = None,
    what_if: Path | None = None,
    total_over: Count | None = None,
    total_by: Names = (),
    quantiles: Names = (),
    json: Annotated[Flag, Parameter(alias="--jsonl")] = False,
    plot: Path | None = None,
    validate: Count | None = None,
    every: Count | None = None,
    state: Path | None = None,
    revise: Flag = False,
    summary: Path | None = None,
    wait: Seconds = 60,
    series: SeriesOptions = NO_SERIES,
    table: TableOptions = NO_TABLE,
) -> None:
    """Forecast the next steps of each series in a table. It needs no --bounds.

    Args:
        file: A table, `-` for standard input, or an example: `river.datasets:AirlinePassengers`.
            With a state, it has the new rows, or all rows. The forecasts go to standard output, and
            a summary to standard error.
        future: A table with the features of the next steps, if there are features.
        what_if: Such a table, for a forecast that is not issued. The state stays as it is.
        total_over: Write the sums of so many next steps, in place of the steps.
        total_by: Write the sums of the series that agree in these columns, or of `all`.
        quantiles: The levels of further columns, as in `0.1,0.9`.
        json: Write JSON lines instead of CSV.
        plot: Draw each series' history and fan to this image. It needs the `plot` extra.
        validate: Forecast from this many past origins instead, and score that beside the seasonal
            naive forecast.
        every: With --validate, how many steps lie between two origins; 1 by default.
        state: A file to go on from if it exists, and to save to. `report` then shows how the
            forecasts have fared.
        revise: Let a label replace another that was learned for its series and time.
        summary: Write this run's counts, and what was unusual in it, to this file as JSON.
        wait: How many seconds to wait for another run that is using the state.
    """
    from streamcp.files.saved.state import read_horizon_state
    from streamcp.online.cross_validation import validated
    from streamcp.terminal.forecast import pictures
    from streamcp.terminal.forecast.output import write_table
    from streamcp.terminal.forecast.run import Run, total_columns
    from streamcp.terminal.forecast.summary import show, show_scores
    from streamcp.terminal.forecast.tables import read_future, read_history
    from streamcp.terminal.job.holding import hold
    from streamcp.terminal.job.unusual import write_summary

    if validate and (state or future or what_if or total_over or total_by):
        raise ValueError(
            "--validate starts afresh on one table, so it takes no --state or --future, no "
            "--what-if and no total"
        )
    if every and not validate:
        raise ValueError("--every goes with --validate. The step of the times is --step")
    if future and what_if:
        raise ValueError("--what-if takes the place of --future: give one of them")
    levels, future = OutputOptions(quantiles=quantiles).levels, future or what_if
    image = Plot(plot, file, future, state) if plot else None
    if summary:
        check_output(summary, file, future, state, is_replaced=True)
    with hold(read_horizon_state, state, wait, file, future) as saved:
        now, history = read_history(file, table, series, saved)
        run, model = Run(now.model), now.model
        if state and not now.form.time:
            raise ValueError("--state needs --time, to know which rows it has learned")
        if validate:
            outlook, columns = validated(
                model, history, model.style, validate, every or 1, levels, None
            )
        else:
            by = total_columns(total_by, total_over, model)
            ahead = read_future(future, table, now, history)
            run.learn(history, revise)
            outlook = run.forecast(ahead, total_over, by, opens=not what_if)
            columns = outlook.placed_columns(levels)
        if image:  # It comes first, so that a closed pipe does not lose it.
            target = "" if now.form.is_wide else now.form.target or ""
            pictures.draw(image.figure, outlook, target)
            image.save()
        stated = {"confidence_level": model.confidence_level} if validate else {}
        write_table(outlook, columns, stated, json)
        if state and not what_if:
            now.write(state)
    write_summary(summary, run.unusual, run.counts)
    if validate:
        pictures.show_last_window(outlook, columns)
        show_scores(outlook, columns, model)
    else:
        show(outlook, run, None if what_if else state)
        pictures.show(outlook)
