"""What became of the rows of one run of a job."""

from collections import Counter, defaultdict
from collections.abc import Callable, Hashable
from typing import Any

import numpy as np

from streamcp.data.table import Table
from streamcp.forecasting.panel.gate.unusual import N_EXAMPLES, Unusual
from streamcp.forecasting.panel.replay.job import Job
from streamcp.forecasting.panel.replay.replies import Replies, Status
from streamcp.forecasting.panel.scores.briefing import Records, briefing
from streamcp.forecasting.panel.scores.measures import measure, scores_of, terms, total
from streamcp.uncertainty.accounts import MAX_GROUPS, Accounts

MAX_UNSCORED = 256  # Replies are measured so many batches at a time.


class RunTally:
    """Sums over replies, in a fixed amount of memory. Only a label that is learned is scored.

    Attributes:
        accounts: the coverage of this run's labels, overall and by group and series.
        examples: for each status, its first rows, as their names, their labels and the first ones.
    """

    def __init__(self, job: Job) -> None:
        self.job = job
        model = job.model
        self.accounts = Accounts(
            (name, MAX_GROUPS) for name in (model.roles.group_by, model.roles.series)
        )
        self.n_rows = self.n_labelled = self.n_learned = 0
        self.statuses: Counter[Status] = Counter()
        self.examples: dict[Status, list[tuple[str, float, float]]] = defaultdict(list)
        self.unusual = Unusual()
        self._tally = total([])
        self._unscored: list[tuple[np.ndarray, np.ndarray]] = []
        self._seen: set[Hashable] = set()
        self._n_expired_before = model.forecasts.n_expired
        self._n_settled_before = model.forecasts.scorebook.n_settled
        self._n_judged_before = model.accounts.overall.n_labels
        self._known = set(job.panel.known() if job.panel else ())
        self._living = model.memory.living() if model.memory else []
        if model.memory:
            model.memory.gate.unusual = self.unusual

    def add(self, replies: Replies, rows: Table, name: Callable[[int], str]) -> None:
        """`name` gives the place of each of these rows in its file."""
        roles = self.job.model.roles
        keys = self.job.model.forecasts.keys
        groups = [None] * len(rows) if rows.groups is None else rows.groups.tolist()
        columns = (
            replies.statuses,
            replies.labels,
            replies.codes,
            replies.is_counted,
            replies.are_covered,
        )
        scored = []
        for i, (status, label, code, is_counted, is_covered) in enumerate(
            zip(*(c.tolist() for c in columns), strict=True)
        ):
            self.statuses[status] += 1
            if len(self.examples[status]) < N_EXAMPLES:
                self.examples[status].append((name(i), label, replies.firsts.item(i)))
            series = keys[code] if code >= 0 else rows.keys[rows.codes[i]]
            self._seen.add(series)
            self.n_labelled += label == label
            if label == label and status in ("forecast", "learned"):
                self.n_learned += 1
                if is_counted:
                    self.accounts.count(
                        {roles.group_by: groups[i], roles.series: series}, is_covered
                    )
                    scored.append(i)
        self.n_rows += len(replies)
        if scored:
            self._unscored.append((replies.numbers[scored], replies.labels[scored]))
        if len(self._unscored) >= MAX_UNSCORED:
            self._score()

    def add_history(self, rows: Table) -> None:
        """For a table that is learned with no reply to each row."""
        self.n_rows += len(rows)
        self._seen.update(
            rows.keys[code] for code in np.flatnonzero(np.bincount(rows.codes)).tolist()
        )

    def note_series(self) -> None:
        """Call it once, when the run has taken its rows."""
        panel = self.job.panel
        if panel and panel.roles.series is not None and self.n_rows:
            new = [key for key in panel.known() if key not in self._known]
            self.unusual.note_series(new, [key for key in self._living if key not in self._seen])

    def briefing(self) -> dict[str, Records]:
        model = self.job.model
        panel = self.job.panel
        model.record()
        return briefing(model.forecasts, panel.keeper if panel else None, self._n_settled_before)

    @property
    def counts(self) -> dict[str, Any]:
        return {
            "n_rows": self.n_rows,
            "n_learned": self.n_learned,
            "n_settled": self.n_settled,
            "statuses": dict(self.statuses),
            "n_expired": self.n_expired,
        }

    @property
    def scores(self) -> dict[str, Any]:
        """As in the report."""
        self._score()
        return scores_of(self._tally)

    @property
    def n_settled(self) -> int:
        """Forecasts that have been judged."""
        return self.job.model.accounts.overall.n_labels - self._n_judged_before

    @property
    def n_expired(self) -> int:
        return self.job.model.forecasts.n_expired - self._n_expired_before

    @property
    def n_waiting(self) -> int:
        """Open rounds whose labels are not in hand."""
        return len(self.job.model.forecasts) - len(self.job.recall.in_hand)

    def _score(self) -> None:
        if self._unscored:
            ours = measure(*map(np.concatenate, zip(*self._unscored, strict=True)))
            self._tally += terms(ours, np.full_like(ours, np.nan)).sum(axis=0)
            self._unscored = []
