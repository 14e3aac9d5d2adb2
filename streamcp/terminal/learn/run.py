"""One run of `learn`: labels are gathered, learned together, written, and only then saved."""

from pathlib import Path
from typing import NamedTuple

import numpy as np

from streamcp.data.table import Table
from streamcp.data.times import Duration
from streamcp.files.saved.state import State, write_state
from streamcp.files.sources.batch import Batch
from streamcp.forecasting.panel.replay.likeness import Likeness
from streamcp.forecasting.panel.replay.tally import RunTally
from streamcp.terminal.console import print_facts, stderr
from streamcp.terminal.job import summary
from streamcp.terminal.job.attention import Attention
from streamcp.terminal.job.key_options import KeyOptions
from streamcp.terminal.job.opening import likeness_of, open_for_job, start
from streamcp.terminal.job.options import OutputOptions
from streamcp.terminal.job.output import Copied, Output
from streamcp.terminal.options import TableOptions
from streamcp.terminal.signals import Stop

MAX_GATHERED = 200_000  # From a pipe.


class _Labels(NamedTuple):
    """The rows of a batch that have labels, with what the job and the output need of them."""

    file: int
    table: Table
    likenesses: list[Likeness]
    places: list[str]
    copied: list[Copied]


class LearnRun:
    def __init__(
        self,
        state: State,
        path: Path,
        options: OutputOptions,
        expire: str | None,
        stop: Stop,
        revise: bool,
    ) -> None:
        self._state = state
        self._path = path
        self._options = options
        self._stop = stop
        self._revise = revise
        self._patience = None if expire is None else Duration.of(expire)
        if self._patience and not state.job.is_timed:
            raise ValueError("--expire needs a state that was made with --time")
        if revise and not state.job.is_timed:
            raise ValueError("only a state that was made with --time keeps labels to revise")
        self._output: Output | None = None
        self._gathered: list[_Labels] = []
        self._n_files = self._n_empty = 0

    def read(
        self, file: Path, options: TableOptions, keys: KeyOptions, *, is_one_of_several: bool
    ) -> None:
        prefix = f"{file}, " if is_one_of_several else ""
        self._n_files += 1
        try:
            with open_for_job(file, "labels", self._state, options, keys) as (state, reader, _):
                if self._output is None:
                    start(state, {})
                    state.job.may_revise = self._revise
                    self._tally = RunTally(state.job)
                    self._output = Output(self._options, reader, with_status=True)
                self._output.turn_to(reader)
                reader.on_quiet = self._catch_up
                for batch in self._stop.until_signalled(reader.batches()):
                    self._gather(batch, prefix, self._output.copied(batch))
                    n_gathered = sum(len(labels.places) for labels in self._gathered)
                    if n_gathered >= MAX_GATHERED and not reader.is_stored:
                        self._catch_up()
        except ValueError as error:
            raise ValueError(f"{prefix}{error}") from None

    def finish(self) -> None:
        job = self._state.job
        if self._patience is not None:
            times = np.append(job.model.forecasts.column("time"), job.latest_time)
            self._patience.check_unit(times[np.isfinite(times)], "--expire")
        has_changed = self._learn()
        if self._patience is not None:
            has_changed |= job.expire_older_than(self._patience) > 0
        self._tally.note_series()
        if has_changed:
            write_state(self._state, self._path)

    def show(self) -> None:
        tally = self._tally
        model = self._state.job.model
        attention = Attention(tally)
        attention.write(self._options.summary, {})
        labels = f"{tally.n_rows:,}, of which {tally.n_learned:,} were learned"
        if self._state.job.is_timed and (n_unmatched := tally.statuses["unmatched"]):
            labels += f"; {n_unmatched:,} more entered only the history"
        if self._n_empty:
            labels += f"; {self._n_empty:,} more rows had none"
        facts = [*attention.facts(), ("Labels", labels)]
        facts += summary.scores(tally, by_group=model.roles.group_by is None)
        facts += [("Alarms", attention.alarms())] if tally.n_learned else []
        saved = f"{self._path}, after {model.rounds.n_closed:,} labels in all"
        print_facts(stderr, [*facts, *summary.rounds(tally), ("State", saved)])
        summary.warn_of_labels(tally)

    def _gather(self, batch: Batch, prefix: str, copied: list[Copied]) -> None:
        kept = np.flatnonzero(~np.isnan(batch.table.labels)).tolist()
        self._n_empty += len(batch) - len(kept)
        if kept:
            likenesses = [found for i in kept if (found := likeness_of(batch, i, self._state))]
            places = [f"{prefix}line {line}" for line in batch.lines[kept].tolist()]
            rows = batch.table[np.array(kept)]
            self._gathered.append(
                _Labels(self._n_files, rows, likenesses, places, [copied[i] for i in kept])
            )

    def _catch_up(self) -> None:
        with self._stop.deferred():
            if self._learn():
                write_state(self._state, self._path)

    def _learn(self) -> bool:
        """Whether any of the gathered labels was new."""
        gathered = self._gathered
        self._gathered = []
        if not gathered:
            return False
        assert self._output is not None
        places = [place for labels in gathered for place in labels.places]
        files = []
        for number in dict.fromkeys(labels.file for labels in gathered):
            parts = [labels for labels in gathered if labels.file == number]
            likenesses = [likeness for labels in parts for likeness in labels.likenesses]
            files.append((Table.joined([labels.table for labels in parts]), likenesses or None))
        job = self._state.job
        replies = job.take_labels(files, self._output.levels, places.__getitem__)
        self._output.write([cells for labels in gathered for cells in labels.copied], replies)
        self._tally.add(replies, Table.joined([table for table, _ in files]), places.__getitem__)
        is_kept = job.panel is not None and (job.is_timed or job.panel.settings.is_on_steps)
        return bool(
            replies.are("learned", "revised", "set aside").any()
            or (is_kept and replies.are("unmatched").any())
        )
