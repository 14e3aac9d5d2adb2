"""One run of `predict`: rows go to the job, and the state never gets ahead of the output."""

import math
import sys
from collections.abc import Callable, Iterator
from contextlib import contextmanager, nullcontext
from itertools import pairwise
from pathlib import Path
from typing import NamedTuple

import numpy as np

from streamcp.data.table import Table
from streamcp.files.saved.state import Saver
from streamcp.forecasting.panel.replay.recent_rows import RepeatedRows
from streamcp.forecasting.panel.replay.replay import times_for
from streamcp.forecasting.panel.replay.replies import Replies
from streamcp.forecasting.panel.replay.schedule import warn_of_unused
from streamcp.terminal.console import cause_of, progress_bar, warn
from streamcp.terminal.job.opening import Opened, likeness_of, start
from streamcp.terminal.job.options import OutputOptions
from streamcp.terminal.job.output import Copied, Output
from streamcp.terminal.predict.summary import Summary
from streamcp.terminal.signals import Stop
from streamcp.terminal.watch.rows import RowFeed

Progress = Callable[[int, int | None], None]


class _Rows(NamedTuple):
    """Rows of the table, with what the output needs of them."""

    table: Table
    lines: np.ndarray
    copied: list[Copied]

    def part(self, first: int, stop: int) -> "_Rows":
        return _Rows(self.table[first:stop], self.lines[first:stop], self.copied[first:stop])


class PredictRun:
    def __init__(
        self, opened: Opened, options: OutputOptions, path: Path | None, stop: Stop, revise: bool
    ) -> None:
        self._state, self._reader, settings = opened
        self._path = path
        self._stop = stop
        is_timed = self._state.job.is_timed
        if self._reader.form.counts_rows:
            raise ValueError(
                "the state counts rows, so a row to forecast would count too: use `forecast`"
            )
        if revise and not is_timed:
            raise ValueError("only a state that was made with --time keeps labels to revise")
        # A file is checked whole, replayed in the order of time, and written in its own.
        reads = (self._reader.read() for _ in range(is_timed and self._reader.is_stored))
        self._file = next(stop.until_signalled(reads), None)
        start(self._state, settings, self._file.table if self._file else None)
        self._job = self._state.job
        self._job.may_revise = revise
        self._output = Output(options, self._reader)
        self.summary = Summary(self._state, self._reader)
        self._saver = Saver(self._state, path)
        self._start = -math.inf  # Of the present period.
        self._period: list[_Rows] = []
        self._last_line = 0  # Of those that were written.
        self._written = Replies.blank(np.zeros(0), 0)  # The latest that were.
        self._is_ahead = False  # Whether the state has rows that were not written.
        self._feed: RowFeed | None = None

    @property
    def n_rows(self) -> int:
        """How many rows the table has, if it has been read whole, and otherwise 0."""
        return len(self._file) if self._file else 0

    def go(self, feed: RowFeed | None = None) -> None:
        """Answer the rows. The feed is told of each reply, and holds the run up as it likes."""
        job = self._job
        self._feed = feed
        self._reader.on_quiet = self._catch_up
        try:
            with _progress() as progress:
                if not job.is_timed:
                    self._row_by_row(progress)
                else:
                    (self._sorted if self._reader.is_stored else self._as_they_come)(progress)
                    if not self._stop.number:
                        job.finish()
        except RepeatedRows as error:
            raise ValueError(f"{error}. {self._path} is as it was last saved") from None
        except (ValueError, OSError) as error:
            raise self._with_rescue(error) from None
        self.summary.tally.note_series()
        warn_of_unused(job.n_unused)
        if self._is_ahead:
            warn("the run stopped before the rows could be written in their order, so none is kept")
        else:
            self._saver.save(even_unchanged=True)
        if feed:
            feed.finish()
        if job.duplicates and job.duplicates.n_found:
            warn(
                f"{job.duplicates.n_found:,} rows have the series and the time of another, and "
                "take their labels in turn: tell them apart with --series or --id"
            )

    def _row_by_row(self, progress: Progress) -> None:
        job = self._job
        levels = self._output.levels
        if job.panel and job.panel.settings.is_on_steps:
            raise ValueError("the state's rows have no times, so only `forecast` can go on from it")
        for batch in self._stop.until_signalled(self._reader.batches()):
            rows = _Rows(job.admit(batch.table), batch.lines, self._output.copied(batch))
            for i in range(len(batch)):
                if self._stop.number:
                    return
                row = rows.part(i, i + 1)
                likeness = likeness_of(batch, i, self._state)
                job.take_row(row.table, likeness, levels, lambda replies: self._write(row, replies))  # noqa: B023
                self._saver.note_change(may_save=not job.recent_rows.opening.is_in_doubt)
                self._show(self._written)
                if i % 256 == 0:
                    progress(*self._reader.progress)
        if not self._stop.number:
            job.recent_rows.end_table()

    def _as_they_come(self, progress: Progress) -> None:
        """A period ends at the first row of another, or when the pipe goes quiet."""
        job = self._job
        schedule = job.replay.schedule
        latest = -math.inf  # The start of the latest period that brought new labels.
        for batch in self._stop.until_signalled(self._reader.batches()):
            rows = _Rows(job.admit(batch.table), batch.lines, self._output.copied(batch))
            starts = schedule.starts(times_for(rows.table, job.model, schedule))
            edges = [0, *(np.flatnonzero(np.diff(starts)) + 1).tolist(), len(starts)]
            for first, stop in pairwise(edges):
                if self._stop.number:
                    return
                part = rows.part(first, stop)
                period_start = starts.item(first)
                if period_start != self._start:
                    if not self._last_line and self._period:
                        schedule.check_units(np.array([self._start, period_start]))
                    self._end_period()
                    self._begin(period_start)
                if period_start != latest and (is_new := job.bring_new_labels(part.table)).any():
                    if period_start < latest:
                        raise ValueError(
                            f"line {part.lines[is_new.argmax()]} is earlier than rows that came "
                            "before it, so its forecast would know the future: sort the pipe by "
                            "time, or give a file"
                        )
                    latest = period_start
                self._period.append(part)
            progress(*self._reader.progress)
        if not self._stop.number:
            self._end_period()

    def _sorted(self, progress: Progress) -> None:
        if not self._file:
            return
        job = self._job
        batch = self._file
        rows = _Rows(job.admit(batch.table), batch.lines, self._output.copied(batch))
        schedule = job.replay.schedule
        periods = schedule.periods(times_for(rows.table, job.model, schedule))
        job.believe(rows.table)
        replies = Replies.blank(rows.table.labels, len(self._output.levels))
        is_done = np.zeros(len(batch) + 1, np.bool_)
        n_done = n_written = 0
        for period_start, positions in periods:
            if self._stop.number:
                break
            self._begin(period_start)
            self._is_ahead = True
            answered = job.take_period(period_start, rows.table[positions], self._output.levels)
            replies[positions] = answered
            is_done[positions] = True
            n_done += len(positions)
            if is_done[n_written]:
                stop = n_written + int(is_done[n_written : n_done + 1].argmin())
                self._write(rows.part(n_written, stop), replies[n_written:stop])
                n_written = stop
            progress(n_done, len(batch))
            self._is_ahead = n_written < n_done
            if not self._is_ahead:
                self._saver.note_change()
            self._show(answered)

    def _begin(self, period_start: float) -> None:
        self._start = period_start
        if self._job.duplicates:
            self._job.duplicates.forget()

    def _end_period(self) -> None:
        parts = self._period
        self._period = []
        if parts:
            table = Table.joined([part.table for part in parts])
            lines = np.concatenate([part.lines for part in parts])
            table.positions = None
            table.place = lambda position: f"line {lines[position]}"
            rows = _Rows(table, lines, [cells for part in parts for cells in part.copied])
            self._is_ahead = True
            self._write(rows, self._job.take_period(self._start, table, self._output.levels))
            self._is_ahead = False
            self._saver.note_change()
            self._show(self._written)

    def _catch_up(self) -> None:
        with self._stop.deferred():
            self._end_period()
            if self._last_line:
                self._saver.save()

    def _write(self, rows: _Rows, replies: Replies) -> None:
        self._output.write(rows.copied, replies)
        self.summary.add(replies, rows.table, rows.lines)
        self._last_line = rows.lines.item(-1)
        self._written = replies

    def _show(self, replies: Replies) -> None:
        if self._feed:
            self._feed.add(replies)

    def _with_rescue(self, error: Exception) -> Exception:
        """Save what was written, and say in the one message how far the state has got."""
        if not (self._path and self._last_line):
            return error
        outcome = f"{self._path} is as it was last saved, with no row that was not written"
        try:
            if not self._is_ahead:
                self._saver.save()
                outcome = f"{self._path} has taken in the rows up to line {self._last_line}"
        except OSError as failure:
            outcome = f"{outcome} ({failure.strerror})"
        return (
            error
            if isinstance(error, BrokenPipeError)
            else ValueError(f"{cause_of(error)}. {outcome}")
        )


@contextmanager
def _progress() -> Iterator[Progress]:
    """There is no bar among rows that go to the screen."""
    with (
        nullcontext(lambda *_: None) if sys.stdout.isatty() else progress_bar("Forecasting") as bar
    ):
        yield bar
