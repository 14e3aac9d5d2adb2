"""One run of `predict`: rows go to the replay, and the state never gets ahead of the output."""

import math
import sys
from collections.abc import Callable, Iterator
from contextlib import contextmanager, nullcontext
from functools import partial
from itertools import groupby
from operator import itemgetter
from pathlib import Path
from typing import NamedTuple

import numpy as np

from streamcp.files.results import Value
from streamcp.files.saved.state import Saver
from streamcp.files.spool import open_spool
from streamcp.job.duplicates import Duplicates
from streamcp.job.entries import Entry, Reply
from streamcp.job.recent_rows import RepeatedRows
from streamcp.job.schedule import warn_of_unused
from streamcp.terminal.console import cause_of, progress_bar, warn
from streamcp.terminal.job.feed import Feed
from streamcp.terminal.job.output import Output
from streamcp.terminal.predict.summary import Summary
from streamcp.terminal.signals import Stop

N_TELLING_TIMES = 1000  # So many times are enough to show how far apart the rows are.

Progress = Callable[[int, int | None], None]


class _Row(NamedTuple):
    line: int
    copied: list[Value]
    entry: Entry


class Run:
    def __init__(
        self, feed: Feed, output: Output, path: Path | None, stop: Stop, revise: bool
    ) -> None:
        feed.state.intake.allow_revising(revise)
        self.summary = Summary(feed)
        self._feed, self._output, self._path, self._stop = feed, output, path, stop
        self._intake, self._saver = feed.state.intake, Saver(feed.state, path)
        self._duplicates = None if feed.state.form.id else Duplicates(feed.state.ledger)
        self._start, self._period = -math.inf, list[_Row]()
        self._last_line = 0  # Of those that were written.
        self._is_ahead = False  # Whether the state has rows that were not written.

    def go(self) -> None:
        intake, source = self._intake, self._feed.reader
        source.on_quiet = self._catch_up
        try:
            with _progress() as progress:
                if not intake.ledger.book.is_timed:
                    self._row_by_row(progress)
                else:
                    (self._sorted if source.is_stored else self._as_they_come)(progress)
                    if not self._stop.number:
                        intake.replay.finish()
        except RepeatedRows as error:
            raise ValueError(f"{error}. {self._path} is as it was last saved") from None
        except (ValueError, OSError) as error:
            raise self._with_rescue(error) from None
        self.summary.totals.note_series()
        warn_of_unused(intake.n_unused)
        if self._is_ahead:
            warn("the run stopped before the rows could be written in their order, so none is kept")
        else:
            self._saver.save(even_unchanged=True)
        if self._duplicates and self._duplicates.n_found:
            warn(
                f"{self._duplicates.n_found:,} rows have the series and the time of another, and "
                "take their labels in turn: tell them apart with --series or --id"
            )

    def _row_by_row(self, progress: Progress) -> None:
        recent_rows = self._intake.ledger.recent_rows
        for row in self._rows():
            self._intake.take_row(row.entry, self._output.levels, partial(self._write, row))
            self._saver.note_change(may_save=not recent_rows.opening.is_in_doubt)
            if self.summary.totals.n_rows % 64 == 1:
                progress(*self._feed.reader.progress)
        if not self._stop.number:
            recent_rows.end_table()

    def _as_they_come(self, progress: Progress) -> None:
        """A period ends at the first row of another, or when the pipe goes quiet."""
        latest = -math.inf  # The start of the latest period that brought new labels.
        for row in self._rows():
            if (start := self._intake.start_of(row.entry)) != self._start:
                if not self._last_line and self._period:
                    self._intake.replay.schedule.check_units(np.array([self._start, start]))
                self._end_period()
                self._begin(start)
            if (
                row.entry.label is not None
                and self._intake.ledger.match(row.entry).status == "unmatched"
                and start != latest
                and not self._intake.is_far(row.entry)
            ):
                if start < latest:
                    raise ValueError(
                        f"line {row.line} is earlier than rows that came before it, so its "
                        "forecast would know the future: sort the pipe by time, or give a file"
                    )
                latest = start
            self._period.append(row)
            progress(row.line, None)
        if not self._stop.number:
            self._end_period()

    def _sorted(self, progress: Progress) -> None:
        """A file is checked whole, replayed in the order of time, and written in its own."""
        with open_spool() as rows, open_spool() as early:
            time_of, telling, labelled = (
                self._feed.state.model.roles.time_of,
                set[float](),
                set[float](),
            )
            for position, row in enumerate(self._rows()):
                wall, offset = time_of(row.entry.row)
                rows.add(
                    position,
                    (row.line, row.copied, *row.entry),
                    wall if math.isnan(offset) else wall - offset,
                )
                if len(telling) < N_TELLING_TIMES:
                    telling.add(wall)
                if row.entry.label is not None:
                    labelled.add(wall)
                progress(0, position + 1)
            self._intake.replay.schedule.check_units(np.array([*telling]))
            self._intake.believe(np.array([*labelled]))
            n_written, self._is_ahead = 0, self._stop.number is not None and rows.n_items > 0
            # Plain tuples pickle far faster.
            ranked = (
                (i, _Row(line, copied, Entry(*rest)))
                for _, i, (line, copied, *rest) in rows.by_rank()
            )
            for start, group in groupby(ranked, lambda item: self._intake.start_of(item[1].entry)):
                if self._stop.number:
                    break
                positions, period = zip(*sorted(group, key=itemgetter(0)), strict=True)
                self._begin(start)
                for position, row, reply in zip(positions, period, self._take(period), strict=True):
                    if position > n_written:
                        early.add(position, (row, reply))
                        continue
                    ready = row, reply
                    while ready:
                        self._write(*ready)
                        n_written += 1
                        ready = early.pop(n_written)
                progress(n_written + early.n_items, rows.n_items)
                self._is_ahead = early.n_items > 0
                if not self._is_ahead:
                    self._saver.note_change()

    def _rows(self) -> Iterator[_Row]:
        return map(_Row._make, self._stop.until_signalled(self._feed.rows(self._output.copied)))

    def _begin(self, start: float) -> None:
        self._start = start
        if self._duplicates:
            self._duplicates.forget()

    def _take(self, rows: tuple[_Row, ...]) -> list[Reply]:
        entries, self._is_ahead = [row.entry for row in rows], True
        return self._intake.take_period(self._start, entries, self._output.levels, self._duplicates)

    def _end_period(self) -> None:
        rows, self._period = tuple(self._period), []
        if rows:
            for row, reply in zip(rows, self._take(rows), strict=True):
                self._write(row, reply)
            self._is_ahead = False
            self._saver.note_change()

    def _catch_up(self) -> None:
        with self._stop.deferred():
            self._end_period()
            if self._last_line:
                self._saver.save()

    def _write(self, row: _Row, reply: Reply) -> None:
        self._output.write(self._output.line(row.copied, reply))
        self.summary.add(reply, row.line)
        self._last_line = row.line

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
