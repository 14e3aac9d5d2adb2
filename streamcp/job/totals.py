"""What became of the rows of one run."""

from collections import Counter, defaultdict
from collections.abc import Hashable
from typing import Any

import numpy as np

from streamcp.data.rows import objects
from streamcp.forecasting.panel.gate.unusual import Unusual
from streamcp.job.entries import RECORD, Reply, Status
from streamcp.job.ledger import Ledger
from streamcp.job.scorebook import MAX_UNRECORDED
from streamcp.job.scores import scores_of, terms_of, total
from streamcp.uncertainty.accounts import MAX_GROUPS, Accounts

N_EXAMPLES = 5


class Totals:
    """Sums over replies, in a fixed amount of memory. Only a label that is learned is scored.

    Attributes:
        accounts: the coverage of this run's labels, overall and by group and series.
        examples: the first replies of each status, each with its place in the table.
    """

    def __init__(self, ledger: Ledger) -> None:
        self.ledger, roles = ledger, ledger.model.roles
        self.accounts = Accounts(
            (feature, MAX_GROUPS) for feature in (roles.group_by, roles.series)
        )
        self.n_rows = self.n_labelled = self.n_learned = 0
        self.statuses: Counter[Status] = Counter()
        self.examples: dict[Status, list[tuple[str, Reply]]] = defaultdict(list)
        self._tally, self._unscored = total([]), list[tuple[Any, float]]()
        self._n_expired_before = ledger.n_expired
        self._alarms_before = {page.series: set(page.alarms) for page in ledger.book.pages}
        self._n_pages, self._seen = len(ledger.book.pages), set[Hashable]()
        self.unusual = Unusual()
        if panel := ledger.batches.panel:
            panel.memory.gate.unusual = self.unusual

    def add(self, reply: Reply, place: str) -> None:
        entry, status, issued, _ = reply
        self.n_rows += 1
        if issued:
            self._seen.add(int(issued.record["series"]))
        self.n_labelled += entry.label is not None
        self.n_learned += reply.brings_label
        self.statuses[status] += 1
        if len(self.examples[status]) < N_EXAMPLES:
            self.examples[status].append((place, reply))
        if (
            issued
            and reply.brings_label
            and entry.label is not None
            and issued.record["is_counted"]
        ):
            series = self.ledger.book.page(issued.record["series"]).series
            self.accounts.count(
                {**entry.row, self.ledger.model.roles.series: series}, issued.covers(entry.label)
            )
            self._unscored.append((issued.record, entry.label))
            if len(self._unscored) >= MAX_UNRECORDED:
                self._score()

    def note_series(self) -> None:
        """Call it once, when the run has taken its rows."""
        pages, panel = self.ledger.book.pages, self.ledger.batches.panel
        if panel and panel.roles.series is not None and self.n_rows:
            old = pages[: self._n_pages]
            is_living = ~panel.histories.is_empty(
                panel.histories.codes(objects(page.series for page in old))
            )
            silent = [p.series for k, p in enumerate(old) if is_living[k] and k not in self._seen]
            self.unusual.note_series([page.series for page in pages[self._n_pages :]], silent)

    @property
    def counts(self) -> dict[str, Any]:
        return {
            "n_rows": self.n_rows,
            "n_learned": self.n_learned,
            "statuses": dict(self.statuses),
            "n_expired": self.n_expired,
        }

    @property
    def scores(self) -> dict[str, Any]:
        """As in the report."""
        self._score()
        return scores_of(self._tally)

    @property
    def n_expired(self) -> int:
        return self.ledger.n_expired - self._n_expired_before

    @property
    def n_waiting(self) -> int:
        """Open rounds whose labels are not in hand."""
        return int(np.isnan(self.ledger.open_records()[1]["label"]).sum())

    def overdue(self) -> Counter[Hashable]:
        """How many rounds of each series are."""
        book, (_, records) = self.ledger.book, self.ledger.overdue()
        return Counter(book.page(position).series for position in records["series"].tolist())

    def alarms(self) -> list[tuple[float, Hashable]]:
        """The time and the series of those that rang in this run, the latest first."""
        pages, before = self.ledger.book.pages, self._alarms_before
        new = [
            (at, page.series)
            for page in pages
            for at in set(page.alarms) - before.get(page.series, set())
        ]
        return sorted(new, key=lambda alarm: (alarm[0], str(alarm[1])), reverse=True)

    def _score(self) -> None:
        records = np.array([record for record, _ in self._unscored], RECORD)
        records["label"], self._unscored = [label for _, label in self._unscored], []
        self._tally += terms_of(records).sum(axis=0)
