"""One run of `learn`: labels are gathered, learned together, written, and only then saved."""

from itertools import groupby
from pathlib import Path
from typing import NamedTuple

import numpy as np

from streamcp.data.times import Duration
from streamcp.files.results import Value
from streamcp.files.saved.state import State, write_state
from streamcp.job.entries import Entry
from streamcp.job.totals import Totals
from streamcp.terminal.console import print_facts, stderr
from streamcp.terminal.job import summary
from streamcp.terminal.job.feed import open_feed
from streamcp.terminal.job.key_options import KeyOptions
from streamcp.terminal.job.options import DEFAULT_MODEL, OutputOptions
from streamcp.terminal.job.output import Output
from streamcp.terminal.job.unusual import write_summary
from streamcp.terminal.options import TableOptions
from streamcp.terminal.signals import Stop

MAX_GATHERED = 200_000


class _Label(NamedTuple):
    file: int
    place: str
    copied: list[Value]
    entry: Entry


class Run:
    def __init__(
        self,
        state: State,
        path: Path,
        options: OutputOptions,
        expire: str | None,
        stop: Stop,
        revise: bool,
    ) -> None:
        self._state, self._path, self._options, self._stop = state, path, options, stop
        self._patience = None if expire is None else Duration.of(expire)
        if self._patience and not state.ledger.book.is_timed:
            raise ValueError("--expire needs a state that was made with --time")
        state.intake.allow_revising(revise)
        self._revise = revise
        self._totals, self._n_empty = Totals(state.ledger), 0
        self._output: Output | None = None
        self._gathered: list[_Label] = []
        self._n_files = 0

    def read(
        self, file: Path, options: TableOptions, names: KeyOptions, *, is_one_of_several: bool
    ) -> None:
        prefix, self._n_files = f"{file}, " * is_one_of_several, self._n_files + 1
        try:
            with open_feed(
                file, options, names, DEFAULT_MODEL, self._state, labels_only=True
            ) as feed:
                if feed.state is not self._state:  # A program's model has just become a state.
                    self._state, self._totals = feed.state, Totals(feed.state.ledger)
                    feed.state.intake.allow_revising(self._revise)
                output = self._output or Output(self._options, feed, with_status=True)
                self._output, feed.reader.on_quiet = output, self._catch_up
                output.turn_to(feed.reader)
                for line, copied, entry in self._stop.until_signalled(feed.rows(output.copied)):
                    if entry.label is None:
                        self._n_empty += 1
                        continue
                    place = f"{prefix}line {line}"
                    self._gathered.append(_Label(self._n_files, place, copied, entry))
                    if len(self._gathered) == MAX_GATHERED:
                        self._catch_up()
        except ValueError as error:
            raise ValueError(f"{prefix}{error}") from None

    def finish(self) -> None:
        ledger = self._state.ledger
        if self._patience is not None:
            times = np.append(ledger.open_records()[1]["time"], ledger.latest_time)
            self._patience.check_unit(times[np.isfinite(times)], "--expire")
        has_changed = self._learn()
        if self._patience is not None:
            has_changed |= ledger.expire_older_than(self._patience) > 0
        self._totals.note_series()
        if has_changed:
            write_state(self._state, self._path)

    def show(self) -> None:
        totals = self._totals
        write_summary(self._options.summary, totals.unusual, totals.counts)
        labels = f"{totals.n_rows:,}, of which {totals.n_learned:,} were learned"
        labels += f"; {self._n_empty:,} more rows had none" * bool(self._n_empty)
        facts = [
            ("Labels", labels),
            *summary.scores(totals, by_group=self._state.model.group_by is None),
        ]
        facts += [("Alarms", summary.alarms(totals, self._state.form))] * bool(totals.n_learned)
        saved = f"{self._path}, after {self._state.model.n_labels:,} labels in all"
        print_facts(stderr, [*facts, *summary.rounds(totals), ("State", saved)])
        summary.warn_of_labels(totals)

    def _catch_up(self) -> None:
        with self._stop.deferred():
            if self._learn():
                write_state(self._state, self._path)

    def _learn(self) -> bool:
        """Whether any of the gathered labels was new."""
        gathered, self._gathered = self._gathered, []
        files = ([label.entry for label in own] for _, own in groupby(gathered, lambda x: x.file))
        replies = self._state.intake.take_labels(files)
        for (_, place, copied, _), reply in zip(gathered, replies, strict=True):
            assert self._output is not None
            self._output.write(self._output.line(copied, reply))
            self._totals.add(reply, place)
        return any(r.brings_label or r.status in ("revised", "set aside") for r in replies)
