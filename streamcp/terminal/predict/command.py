"""`streamcp predict`: a stream in, intervals and quantiles out."""

from pathlib import Path

from streamcp.terminal.job.key_options import NO_KEYS, KeyOptions
from streamcp.terminal.job.options import (
    DEFAULT_MODEL,
    DEFAULT_ROWS,
    PLAIN_OUTPUT,
    ModelOptions,
    OutputOptions,
    RowOptions,
    Seconds,
)
from streamcp.terminal.options import NO_TABLE, File, Flag, TableOptions
from streamcp.terminal.outputs import Plot, check_output
from streamcp.terminal.signals import stoppable
from streamcp.terminal.watch import open_watch


def predict(
    file: File,
    /,
    *,
    state: Path | None = None,
    revise: Flag = False,
    wait: Seconds = 60,
    plot: Path | None = None,
    watch: Flag = False,
    output: OutputOptions = PLAIN_OUTPUT,
    keys: KeyOptions = NO_KEYS,
    model: ModelOptions = DEFAULT_MODEL,
    rows: RowOptions = DEFAULT_ROWS,
    table: TableOptions = NO_TABLE,
) -> int:
    """Forecast each row of a table, and learn the labels that it has.

    Args:
        file: A table, or `-` for standard input. With a state, it needs no label column. The
            forecasts go to standard output, and a summary to standard error.
        state: A file to go on from if it exists, and to save to as rows are answered.
        revise: Let a label replace another that was learned for its series and time.
        wait: How many seconds to wait for another run that is using the state.
        plot: Draw the intervals and the running coverage to this image. It needs the `plot` extra.
        watch: Step through the run in the live view. The results stay the same.
    """
    from streamcp.terminal.job.attention import Attention
    from streamcp.terminal.job.holding import hold_state
    from streamcp.terminal.job.opening import open_for_job
    from streamcp.terminal.predict.run import PredictRun
    from streamcp.terminal.watch.rows import RowFeed

    if output.summary:
        check_output(output.summary, file, state, is_replaced=True)
    image = Plot(plot, file, state) if plot else None
    closed = None
    with open_watch(watch, file) as audience:
        with (
            hold_state(state, wait, file) as saved,
            open_for_job(file, "rows", saved, table, keys, model, rows) as opened,
            stoppable() as stop,
        ):
            run = PredictRun(opened, output, state, stop, revise)
            feed = None
            if audience:
                audience.heed(stop)
                feed = RowFeed(opened.state.job, audience, file, opened.reader.target, run.n_rows)
            try:
                run.go(feed)
            except BrokenPipeError as error:
                closed = error
        if image:  # It comes before the summary, whose pipe may be closed too.
            run.summary.draw(image.figure)
            image.save()
        if closed:
            raise closed
        attention = Attention(run.summary.tally)
        attention.write(output.summary, {})
        run.summary.show(attention, state)
    return stop.status
