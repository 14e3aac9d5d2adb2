"""The ways in which a table's rows enter a job: by periods, one by one, or as labels alone."""

from collections.abc import Callable, Hashable, Iterable, Sequence
from functools import lru_cache

from streamcp.job.duplicates import Duplicates
from streamcp.job.entries import Entry, Reply
from streamcp.job.ledger import Ledger
from streamcp.job.replay import Period, Replay
from streamcp.job.schedule import Schedule


class Intake:
    """Has the ledger answer each row, and the replay decide when its label is learned."""

    def __init__(
        self, ledger: Ledger, schedule: Schedule, waiting: Iterable[Period] = (), now: float = 0.0
    ) -> None:
        self.ledger, self.replay = ledger, Replay(schedule, self._learn_due, waiting, now)
        self._rung: set[int] = set()  # The series whose alarms no reply has told of.
        self._start_at = lru_cache(4096)(lambda time: float(schedule.starts(time)))

    def start_of(self, entry: Entry) -> float:
        """That of the period that the row is in."""
        return self._start_at(self.ledger.model.roles.time_of(entry.row)[0])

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
        ledger = self.ledger
        self.replay.advance(start)
        entries = [duplicates.tell_apart(entry) for entry in entries] if duplicates else entries
        first = {entry.id: i for i, entry in reversed(list(enumerate(entries)))}
        firsts = sorted(first.values())

        known = (i for i in firsts if ledger.is_open(entries[i].id))
        late = {i: reply for i in known if (reply := ledger.match(entries[i])).brings_label}
        for reply in late.values():
            ledger.accept(reply)
        replies = dict(
            zip(late, self._learn_now(list(late.values()), list(late.values())), strict=True)
        )

        # A row that comes again within the period is taken on its own, after the others.
        again = ([i] for i, entry in enumerate(entries) if first[entry.id] != i)
        for batch in ([i for i in firsts if i not in late], *again):
            for i, reply in zip(
                batch, ledger.answer([entries[i] for i in batch], levels), strict=True
            ):
                ledger.accept(reply)
                replies[i] = self._with_alarm(reply)
        self.replay.hold(
            [r.entry.id for i, r in sorted(replies.items()) if r.brings_label and i not in late]
        )
        return [replies[i] for i in range(len(entries))]

    def take_row(
        self, entry: Entry, levels: Sequence[float], deliver: Callable[[Reply], None]
    ) -> None:
        """For a model without a time. Nothing is learned from a reply that was not delivered.

        The reply's `alarm` is for the label that is learned with this row.
        """
        (reply,), replay = self.ledger.answer([entry], levels), self.replay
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
        for entries in files:
            duplicates = Duplicates(ledger)
            for entry in entries:
                replies.append(ledger.match(duplicates.find(entry)))
                ledger.accept(replies[-1])

        def turn(reply: Reply) -> tuple[float, int]:
            assert reply.issued is not None
            return reply.issued.record["time"] * ledger.book.is_timed, reply.issued.record["number"]

        return self._learn_now(replies, sorted((r for r in replies if r.brings_label), key=turn))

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
