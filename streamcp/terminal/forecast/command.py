"""`streamcp forecast`: a history in, its next steps out."""

from pathlib import Path
from typing import Annotated

from cyclopts import Parameter

from streamcp.terminal.forecast.options import NO_PLAN, PlanOptions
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
from streamcp.terminal.page_file import check_page
from streamcp.terminal.watch import open_watch


def forecast(
    file: File,
    /,
    *,
    future: Path | None = None,
    what_if: Path | None = None,
    quantiles: Names = (),
    json: Annotated[Flag, Parameter(alias="--jsonl")] = False,
    plot: Path | None = None,
    html: Path | None = None,
    validate: Count | None = None,
    every: str | None = None,
    watch: Flag = False,
    state: Path | None = None,
    revise: Flag = False,
    summary: Path | None = None,
    wait: Seconds = 60,
    plans: PlanOptions = NO_PLAN,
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
        quantiles: The levels of further columns, as in `0.1,0.9`.
        json: Write JSON lines instead of CSV.
        plot: Draw each series' history and fan to this image. It needs the `plot` extra.
        html: Write one page to send around, with the plan, its record and what needs attention. It
            needs the `plot` extra.
        validate: Forecast from this many past origins instead, and score that beside the seasonal
            naive forecast. With --total-over or --total-by, the totals are scored.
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
    from streamcp.page.writing import write_page
    from streamcp.terminal.forecast.output import write_sheet
    from streamcp.terminal.forecast.results import ForecastResults, ValidationResults
    from streamcp.terminal.forecast.run import ForecastRun
    from streamcp.terminal.job.attention import Attention
    from streamcp.terminal.job.holding import hold_state
    from streamcp.terminal.job.opening import open_for_job

    if validate and (state or future or what_if or plans.adjust or plans.explain or plans.plan):
        raise ValueError(
            "--validate starts afresh on one table, so it takes no --state or --future, and no "
            "--what-if, --adjust, --explain or --plan"
        )
    if every and not validate:
        raise ValueError("--every goes with --validate. The step of the times is --step")
    if watch and not validate:
        raise ValueError("--watch steps through past origins, so it needs --validate")
    if future and what_if:
        raise ValueError("--what-if takes the place of --future: give one of them")
    levels = OutputOptions(quantiles=quantiles).levels
    future = future or what_if
    inputs = file, future, plans.adjust, *filter(Path.is_file, map(Path, model.holidays))
    image = Plot(plot, *inputs, state) if plot else None
    if summary:
        check_output(summary, *inputs, state, is_replaced=True)
    if html:
        check_page(html, *inputs, state, plot, summary)
    with open_watch(watch, file) as audience, hold_state(state, wait, *inputs) as saved:
        is_of_rows = saved and not (saved.job.panel and saved.job.panel.settings.is_on_steps)
        with open_for_job(
            file, "rows" if is_of_rows else "history", saved, table, keys, model, steps
        ) as opened:
            run = ForecastRun(opened, is_new=saved is None)
        form = run.state.form
        if state and not form.time:
            raise ValueError("--state needs --time, to know which rows it has learned")
        saved_to = None if what_if else state
        results: ForecastResults | ValidationResults
        if validate:
            results = ValidationResults(run, plans, validate, every, levels, audience, file)
        else:
            run.check(plans)
            ahead = run.read_future(future, table)
            adjustments = run.read_adjustments(plans.adjust, table)
            run.learn(revise)
            outlook = run.forecast(ahead, adjustments, opens=not what_if)
            results = ForecastResults(run, plans, outlook, levels, saved_to)
        attention = Attention(run.tally)
        if image:  # It comes first, so that a closed pipe does not lose it.
            results.draw(image.figure, attention, "" if form.is_wide else form.target or "")
            image.save()
        if html:
            write_page(results.page(plans, levels, bool(what_if)), html)
        write_sheet(results.sheet, json)
        if saved_to:
            write_state(run.state, saved_to)
    attention.write(summary, {"n_forecasts": results.n_forecasts})
    results.show(attention)
