"""`streamcp predict`: a stream in, intervals out."""

from __future__ import annotations

import io
import sys
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING

from streamcp.terminal.console import progress_bar, warn
from streamcp.terminal.options import NO_TABLE, File, Names, TableOptions, split_lists
from streamcp.terminal.outputs import Plot, check_output
from streamcp.terminal.predict.setup import DEFAULT_MODEL, ModelOptions, start
from streamcp.terminal.signals import stoppable

if TYPE_CHECKING:
    from streamcp.files.sources.table import Record, Table
    from streamcp.online.replay import Answer


def predict(
    file: File,
    /,
    *,
    state: Path | None = None,
    keep: Names = (),
    plot: Path | None = None,
    model: ModelOptions = DEFAULT_MODEL,
    table: TableOptions = NO_TABLE,
) -> int:
    """Read a stream of rows, and write an interval for each.

    Args:
        file: A table, or `-` for standard input. Each row is forecast, and then learned if it has
            a label. CSV goes to standard output, and a summary to standard error.
        state: A file to go on from if it exists, and to save to as rows are answered.
        keep: Input columns to copy to the output. Repeat the option, or separate names by commas.
        plot: Draw the intervals and the running coverage to this image. It needs the `plot` extra.
    """
    from streamcp.files.saved.state import Saver
    from streamcp.terminal.predict.summary import Report

    if state:
        check_output(state, file)
    image = Plot(plot, file, state) if plot else None
    with start(file, table, model, state) as (source, run), stoppable() as stop:
        report, saver = Report(run), Saver(run, state)
        write = _writer(source, keep)
        try:
            with _progress(file) as progress:
                for record in stop.until_signalled(source):
                    reading = run.columns.read(record, run.reading["out_of_bounds"] or "error")
                    answer = run.replay.answer(reading.row, reading.label)
                    write(record, answer)
                    # Only now does the state move on, so it always matches what was written.
                    report.add(reading, answer)
                    run.columns.accept(reading)
                    run.replay.advance(reading.row, answer)
                    saver.save_if_due()
                    progress(record.line)
        except (ValueError, OSError) as error:
            if state and report.last_line:
                saver.save()
                if not isinstance(error, BrokenPipeError):
                    warn(f"{state} has taken in the rows up to line {report.last_line}")
            raise
        saver.save()
    report.show(state)
    if image:
        report.draw(image.figure)
        image.save()
    return 128 + stop.number if stop.number else 0


def _writer(table: Table, keep: Names) -> Callable[[Record, Answer], None]:
    """Write the header, and return the function that writes a row."""
    from streamcp.files.results import ResultWriter
    from streamcp.online.replay import Answer

    kept = [table.find(name) for name in split_lists(keep, table.names.__contains__)]
    titles = [f"input {name}" if name.casefold() in Answer._fields else name for name in kept]
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(encoding="utf-8")
    writer = ResultWriter(sys.stdout, [*titles, *Answer._fields])
    return lambda record, answer: writer.write([*map(record.cells.get, kept), *answer])


@contextmanager
def _progress(file: Path) -> Iterator[Callable[[int], None]]:
    """A function of the line reached. There is no bar among rows that go to the screen."""
    from streamcp.files.sources.lines import is_stored

    if sys.stdout.isatty() or not sys.stderr.isatty():
        yield lambda line: None
        return
    n_lines = None
    if is_stored(file):
        with file.open("rb") as binary:
            blocks = iter(partial(binary.read, 1 << 20), b"")
            n_lines = sum(block.count(b"\n") for block in blocks) or None
    with progress_bar("Lines") as progress:
        yield lambda line: progress(line, n_lines)
