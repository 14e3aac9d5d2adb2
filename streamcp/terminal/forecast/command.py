"""`streamcp forecast`: a history in, its next steps out."""

from pathlib import Path
from typing import Annotated

from cyclopts import Parameter

from streamcp.terminal.job.key_options import NO_KEYS, KeyOptions
from streamcp.terminal.job.options import (
    DEFAULT_MODEL,
    DEFAULT_STEPS,
    ModelOptions,
    OutputOptions,
    Seconds,
    StepOptions,
)
from streamcp.terminal.options import NO_TABLE, Count, File, Flag, Names, TableOptions
from streamcp.terminal.outputs import Plot, check_output
from streamcp.terminal.watch import open_watch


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
    every: str | None = None,
    watch: Flag = False,
    state: Path | None = None,
    revise: Flag = False,
    summary: Path | None = None,
    wait: Seconds = 60,
    keys: KeyOptions = NO_KEYS,
    steps: StepOptions = DEFAULT_STEPS,
    model: ModelOptions = DEFAULT_MODEL,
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
        every: With --validate, how far apart forecasts are made, as a number of steps or a duration
            such as 1w; 1 by default.
        watch: With --validate, step through it in the live view. The results stay the same.
        state: A file to go on from if it exists, and to save to. `report` then shows how the
            forecasts have fared.
        revise: Let a label replace another that was learned for its series and time.
        summary: Write this run's counts, and what needs attention, to this file as JSON.
        wait: How many seconds to wait for another run that is using the state.
    """
    from streamcp.files.saved.state import write_state
    from streamcp.forecasting.panel.scores.validation import Validation
    from streamcp.online.cross_validation import as_spacing, validated
    from streamcp.online.frame_style import FrameStyle
    from streamcp.terminal.forecast import pictures
    from streamcp.terminal.forecast.output import write_table
    from streamcp.terminal.forecast.run import ForecastRun
    from streamcp.terminal.forecast.summary import show, show_scores
    from streamcp.terminal.job.attention import Attention
    from streamcp.terminal.job.holding import hold_state
    from streamcp.terminal.job.opening import open_for_job
    from streamcp.terminal.job.settings import spacing
    from streamcp.terminal.watch.windows import watched_windows

    if validate and (state or future or what_if or total_over or total_by):
        raise ValueError(
            "--validate starts afresh on one table, so it takes no --state or --future, no "
            "--what-if and no total"
        )
    if every and not validate:
        raise ValueError("--every goes with --validate. The step of the times is --step")
    if watch and not validate:
        raise ValueError("--watch steps through past origins, so it needs --validate")
    if future and what_if:
        raise ValueError("--what-if takes the place of --future: give one of them")
    levels, future = OutputOptions(quantiles=quantiles).levels, future or what_if
    image = Plot(plot, file, future, state) if plot else None
    if summary:
        check_output(summary, file, future, state, is_replaced=True)
    with open_watch(watch, file) as audience, hold_state(state, wait, file, future) as saved:
        is_of_rows = saved and not (saved.job.panel and saved.job.panel.settings.is_on_steps)
        with open_for_job(
            file, "rows" if is_of_rows else "history", saved, table, keys, model, steps
        ) as opened:
            run = ForecastRun(opened, is_new=saved is None)
        form = run.state.form
        if state and not form.time:
            raise ValueError("--state needs --time, to know which rows it has learned")
        if validate:
            n_steps = spacing(every, "every") or 1
            apart = as_spacing(n_steps if isinstance(n_steps, int) else every)
            validation = Validation(run.panel.settings, run.history, validate, apart)
            with watched_windows(validation, audience, file, form.target) as on_window:
                outlook, columns = validated(validation, FrameStyle(), levels, None, on_window)
            n_forecasts = 0
        else:
            by = run.total_columns(total_by, total_over)
            ahead = run.read_future(future, table)
            run.learn(revise)
            outlook = run.forecast(ahead, opens=not what_if)
            n_forecasts = len(outlook)
            outlook = (
                outlook if total_over is None and by is None else outlook.total(total_over, by)
            )
            columns = outlook.placed_columns(levels)
        attention = Attention(run.tally)
        if image:  # It comes first, so that a closed pipe does not lose it.
            pictures.draw(
                image.figure, outlook, attention.troubled, "" if form.is_wide else form.target or ""
            )
            image.save()
        stated = {"confidence_level": run.panel.settings.level} if validate else {}
        write_table(outlook, columns, stated, json)
        if state and not what_if:
            write_state(run.state, state)
    attention.write(summary, {"n_forecasts": n_forecasts})
    if validate:
        pictures.show_last_window(outlook, columns)
        show_scores(outlook, columns, validation)
    else:
        show(outlook, run, attention, n_forecasts, None if what_if else state)
        pictures.show(outlook, attention.troubled)
