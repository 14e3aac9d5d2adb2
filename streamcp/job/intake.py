"""The ways in which a table's rows enter a job: by periods, one by one, or as labels alone."""

from collections import Counter
from collections.abc import Callable, Hashable, Iterable, Sequence
from functools import lru_cache
from itertools import compress

import numpy as np

from streamcp._numerics.arrays import Floats
from streamcp.job import admission
from streamcp.job.duplicates import Duplicates
from streamcp.job.entries import Entry, Reply
from streamcp.job.home_clock import HomeClock
from streamcp.job.ledger import Ledger
from streamcp.job.repairs import revised
from streamcp.job.replay import Period, Replay
from streamcp.job.schedule import Schedule, n_unused


class Intake:
    """Has the ledger answer each row, and the replay decide when its label is learned.

    Attributes:
        n_unused: the labels of the latest period that has any, if rows without labels follow them.
    """

    def __init__(
        self, ledger: Ledger, schedule: Schedule, waiting: Iterable[Period] = (), now: float = 0.0
    ) -> None:
        self.ledger, self.replay = ledger, Replay(schedule, self._learn_due, waiting, now)
        self._rung: set[int] = set()  # The series whose alarms no reply has told of.
        self._start_at = lru_cache(4096)(lambda time: float(schedule.starts(time)))
        self._may_revise, self.n_unused = False, 0
        # For each series, the time of the latest label that was learned outside the schedule.
        self._known = {
            key: ledger.book.pages[k].baseline.latest[0] for key, k in ledger.book.positions.items()
        }
        if panel := ledger.batches.panel:
            self._home = HomeClock(schedule, panel.memory.own_offset)

    def allow_revising(self, is_allowed: bool) -> None:
        """Let another label for a closed round replace the first in the history."""
        if is_allowed and not self.ledger.book.is_timed:
            raise ValueError("only a state that was made with --time keeps labels to revise")
        self._may_revise = is_allowed

    def believe(self, times: Floats) -> None:
        """Show the gate all the times of a file's labels, to tell a gap from a mistake by."""
        if (panel := self.ledger.batches.panel) and len(times):
            believed = panel.memory.gate.times
            believed.learn(times, believed.is_far(times))

    def is_far(self, entry: Entry) -> bool:
        panel, (time, _) = self.ledger.batches.panel, self.ledger.model.roles.time_of(entry.row)
        return panel is not None and panel.memory.gate.times.is_far(np.array([time])).item()

    def start_of(self, entry: Entry) -> float:
        """That of the period that the row is in. Give rows in the order of their instants."""
        roles = self.ledger.model.roles
        return self._start_at(
            self._home.read(roles.series_of(entry.row), *roles.time_of(entry.row))
        )

    def take_period(
        self,
        start: float,
        entries: Sequence[Entry],
        levels: Sequence[float],
        duplicates: Duplicates | None,
    ) -> list[Reply]:
        """Forecast a period's rows together. A label for an earlier round is learned at once.

        A reply's `alarm` says that its series' alarm has rung since its previous forecast.
        """
        entries = self._admitted(entries)
        is_far = self._set_aside([Reply(entry, "unmatched", None) for entry in entries])
        kept = iter(self._take_period(start, list(compress(entries, ~is_far)), levels, duplicates))
        return [
            Reply(entry, "set aside", None) if far else next(kept)
            for entry, far in zip(entries, is_far.tolist(), strict=True)
        ]

    def take_row(
        self, entry: Entry, levels: Sequence[float], deliver: Callable[[Reply], None]
    ) -> None:
        """For a model without a time. Nothing is learned from a reply that was not delivered.

        The reply's `alarm` is for the label that is learned with this row.
        """
        self.ledger.recent_rows.admit(entry)
        (reply,), replay = self.ledger.answer(self._admitted([entry]), levels), self.replay
        if reply.issued is None or reply.status in ("repeated", "changed"):
            deliver(reply)
            return
        try:
            deliver(reply._replace(alarm=self._would_ring(reply.issued.id, entry.label)))
        except BaseException:
            self.ledger.withdraw(reply)
            raise
        self.ledger.accept(reply)
        replay.hold([reply.issued.id] * reply.brings_label)
        replay.advance(replay.now + 1)

    def take_labels(self, files: Iterable[Iterable[Entry]]) -> list[Reply]:
        """Learn the labels that find an open round, in the order of their rows' times and issue."""
        ledger, replies = self.ledger, list[Reply]()
        tables = [self._admitted(list(entries)) for entries in files]
        is_far = iter(self._set_aside_labels([entry for entries in tables for entry in entries]))
        for entries in tables:
            duplicates, counts = Duplicates(ledger), Counter(entry.id for entry in entries)
            for entry in entries:
                if next(is_far):
                    replies.append(Reply(entry, "set aside", None))
                    continue
                replies.append(
                    self._checked(ledger.match(duplicates.find(entry, counts[entry.id])))
                )
                if replies[-1].brings_label:
                    ledger.recent_rows.admit(entry)
                ledger.accept(replies[-1])
            ledger.recent_rows.end_table()

        def turn(reply: Reply) -> tuple[float, int]:
            assert reply.issued is not None
            return reply.issued.record["time"] * ledger.book.is_timed, reply.issued.record["number"]

        in_order = sorted((r for r in replies if r.brings_label), key=turn)
        return self._revised(self._learn_now(replies, in_order))

    def _set_aside_labels(self, entries: list[Entry]) -> np.ndarray:
        """Only those that find an open round would be learned."""
        matches = map(self.ledger.match, entries if self.ledger.book.is_timed else ())
        found = {i: reply for i, reply in enumerate(matches) if reply.brings_label}
        is_far = np.zeros(len(entries), np.bool_)
        is_far[list(found)] = self._set_aside(list(found.values()))
        return is_far

    def _take_period(
        self,
        start: float,
        entries: list[Entry],
        levels: Sequence[float],
        duplicates: Duplicates | None,
    ) -> list[Reply]:
        if not entries:
            return []
        ledger, roles = self.ledger, self.ledger.model.roles
        self.replay.advance(start)
        entries = [duplicates.tell_apart(entry) for entry in entries] if duplicates else entries
        first = {entry.id: i for i, entry in reversed(list(enumerate(entries)))}
        firsts = sorted(first.values())
        matches = {i: self._checked(ledger.match(entries[i])) for i in firsts}

        late = {i: reply for i, reply in matches.items() if reply.brings_label}
        for reply in late.values():
            ledger.accept(reply)
            self._known[roles.series_of(reply.entry.row)] = roles.time_of(reply.entry.row)[0]
        replies = dict(
            zip(late, self._learn_now(list(late.values()), list(late.values())), strict=True)
        )
        new = [
            r.entry
            for r in matches.values()
            if r.status == "unmatched" or (r.status == "learned" and not r.brings_label)
        ]
        early = self._early(new)

        # A row that comes again within the period is taken on its own, after the others.
        again = ([i] for i, entry in enumerate(entries) if first[entry.id] != i)
        for batch in ([i for i in firsts if i not in late], *again):
            if batch and batch[0] not in matches:
                self._checked(ledger.match(entries[batch[0]]))
            answers = ledger.answer([entries[i] for i in batch], levels, early)
            for i, reply in zip(batch, answers, strict=True):
                ledger.accept(reply)
                replies[i] = self._with_alarm(reply)
        self.replay.hold(
            [r.entry.id for i, r in sorted(replies.items()) if r.brings_label and i not in late]
        )
        return self._revised([replies[i] for i in range(len(entries))])

    def _early(self, new: list[Entry]) -> set[Hashable]:
        """Of a period's rows that are to be forecast, those that the model knows too much of."""
        roles, is_labelled = self.ledger.model.roles, np.array([e.label is not None for e in new])
        if not is_labelled.any():
            return set()
        times = np.array([roles.time_of(entry.row)[0] for entry in new])
        known = np.array([self._known.get(roles.series_of(entry.row), np.nan) for entry in new])
        known[np.isinf(known)], self.n_unused = np.nan, n_unused(times, is_labelled)
        is_early = is_labelled & self.replay.schedule.is_early(known, times)
        return {entry.id for entry in compress(new, is_early)}

    def _admitted(self, entries: Sequence[Entry]) -> list[Entry]:
        panel = self.ledger.batches.panel
        return admission.admitted(entries, panel) if panel else list(entries)

    def _checked(self, reply: Reply) -> Reply:
        if (panel := self.ledger.batches.panel) and self.ledger.book.is_timed:
            admission.check_id(reply, panel)
        return reply

    def _set_aside(self, replies: list[Reply]) -> np.ndarray:
        """Which bring a label whose time the gate does not believe."""
        ledger, is_far = (
            self.ledger,
            np.array([r.entry.label is not None for r in replies], np.bool_),
        )
        if not ((panel := ledger.batches.panel) and ledger.book.is_timed):
            return np.zeros(len(replies), np.bool_)
        rows = admission.rows_of(list(compress(replies, is_far)), ledger, panel)
        is_far[is_far] = panel.set_aside(rows, panel.is_far(rows))
        return is_far

    def _revised(self, replies: list[Reply]) -> list[Reply]:
        if (panel := self.ledger.batches.panel) and self.ledger.book.is_timed:
            return revised(replies, self.ledger, panel, self._may_revise)
        return replies

    def _learn_now(self, replies: list[Reply], in_order: list[Reply]) -> list[Reply]:
        """Learn the labels of `in_order`, and mark the replies at which an alarm rang."""
        ids = [reply.issued.id for reply in in_order if reply.issued]
        rang = {issued.id for issued in self.ledger.learn(ids)} if ids else set()
        return [
            r._replace(alarm=True) if r.issued and r.brings_label and r.issued.id in rang else r
            for r in replies
        ]

    def _learn_due(self, ids: list[Hashable]) -> None:
        self._rung.update(int(issued.record["series"]) for issued in self.ledger.learn(ids))

    def _with_alarm(self, reply: Reply) -> Reply:
        if not (self._rung and reply.status == "forecast" and reply.issued):
            return reply
        alarm = (series := int(reply.issued.record["series"])) in self._rung
        self._rung.discard(series)
        return reply._replace(alarm=alarm)

    def _would_ring(self, id: Hashable, label: float | None) -> bool:
        """At the label that comes with the present row: its own, or one that was held back."""
        ledger, replay = self.ledger, self.replay
        if any(replay.schedule.delay):
            due = [ledger.find(id) for id in replay.due_by(replay.now + 1) if ledger.is_open(id)]
            id, label = (due[0].id, due[0].label) if due and due[0] else (None, None)
        return label is not None and ledger.model.judge({}, label, id=id).alarm
