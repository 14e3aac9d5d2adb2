"""Gives each label to the round that was issued for it, and gives it only once."""

import math
from collections import deque
from collections.abc import Collection, Hashable, Sequence
from itertools import compress
from typing import Self

import numpy as np

from streamcp._fields import Fields, Written, record_fields
from streamcp.data.cells import Row
from streamcp.data.rows import objects
from streamcp.data.times import HOUR, Duration
from streamcp.forecasting.panel.clocks import OFFSET
from streamcp.job.entries import (
    KEPT_LEVELS,
    N_NUMBERS,
    RECORD,
    SIGNIFICANCES,
    Entry,
    Issued,
    Reply,
    Status,
    as_offsets,
    blank_records,
)
from streamcp.job.model import Model
from streamcp.job.recent_rows import REMEMBERED_ROW, RecentRows
from streamcp.job.scorebook import Scorebook
from streamcp.uncertainty.batch import PredictionBatch

REMEMBERED_IDS = 100_000
REMEMBERED_ROWS = 2000  # Without ids or series, they serve only the report.
# The ledger's columns in the model's table of open rounds. Each further quantile has one too.
RECORDS, DROPPED, QUANTILE = "ledger", "dropped cells", "quantile "


class Ledger:
    """Rows are `answer`ed, then `accept`ed once the replies are out. Labels are `learn`ed when due.

    It has no table of open rounds. What it knows of one is kept in the model's, so the two cannot
    disagree, whatever a program does with the model between two runs.

    Attributes:
        n_rows: how many rows were forecast. Without ids, a row's number is the id of its round.
        n_expired: open rounds that were given up, as too old or to make room.
    """

    model: Model

    def __init__(self, book: Scorebook, n_rows: int = 0, n_expired: int = 0) -> None:
        self.book, self.n_rows, self.n_expired = book, n_rows, n_expired
        self._alike: dict[int, deque[Hashable]] = {}  # Rounds without ids, by their row's key.
        self.recent_rows = RecentRows(np.zeros(0, REMEMBERED_ROW))

    @classmethod
    def new(cls, model: Model, has_ids: bool, n_remembered: int = REMEMBERED_IDS) -> Self:
        has_keys = has_ids or model.roles.series is not None
        book = Scorebook(
            model.roles.time is not None, n_remembered if has_keys else REMEMBERED_ROWS
        )
        model.batches.rounds.columns.pop(RECORDS, None)  # Those point into another ledger's book.
        return cls(book).kept_for(model)

    def kept_for(self, model: Model) -> Self:
        """Follow this model, and adopt the rounds that a program has opened in it under ids."""
        self.model, self.batches = model, model.batches
        self.rounds = rounds = self.batches.rounds
        rounds.warns = False  # A run's summary counts the rounds that it replaced.
        if rounds.columns.get(RECORDS, blank_records(0)).dtype != RECORD:
            raise ValueError("the ledger's records have the wrong type")
        rounds.write(RECORDS, slice(0), blank_records(0))
        ids, slots = rounds.ids(), rounds.all_slots()
        is_foreign = ~rounds.columns[RECORDS]["is_recorded"][slots]
        for id, slot in zip(compress(ids, is_foreign), slots[is_foreign].tolist(), strict=True):
            if pending := model.pending(id):
                record = blank_records(1)
                record["series"], record["time"] = self._place(pending.context.row)
                record["numbers"][0, :3] = pending.forecast, pending.lower, pending.upper
                record["number"] = self.n_rows
                rounds.columns[RECORDS][slot] = record[0]
        self._list(*self.open_records())
        if (panel := self.batches.panel) and self.book.is_timed:  # Labels may have been taken back.
            times, labels = panel.memory.latest(objects(self.book.positions))
            latest = zip(np.nan_to_num(times, nan=-math.inf).tolist(), labels.tolist(), strict=True)
            for page, (time, label) in zip(self.book.pages, latest, strict=True):
                if page.baseline.latest[0] > time + HOUR:
                    page.baseline.rewind(time, label)
                    page.forgotten = min(page.forgotten, time)
        return self

    def open_records(self) -> tuple[list[Hashable], np.ndarray]:
        """The ids and the records of the open rounds, oldest first."""
        slots = self.rounds.all_slots()
        records = self.rounds.columns[RECORDS][slots]
        is_ours = records["is_recorded"]
        return list(compress(self.rounds.ids(), is_ours)), records[is_ours]

    def is_open(self, id: Hashable) -> bool:
        return (id,) in self.rounds.slots

    def find(self, id: Hashable) -> Issued | None:
        """The round with this id, if it is open or is still remembered."""
        if (slot := self.rounds.slots.get((id,))) is None:
            record = self.book.find(id)
            return None if record is None else Issued(id, record, {})
        columns = self.rounds.columns
        further = {
            float(n.removeprefix(QUANTILE)): c.item(slot)
            for n, c in columns.items()
            if n.startswith(QUANTILE)
        }
        return Issued(id, columns[RECORDS][slot].copy(), further)

    def match(self, entry: Entry) -> Reply:
        """What is known of the row, without forecasting it."""
        issued = self._first_alike(entry) if entry.id is None else self.find(entry.id)
        if issued is None:
            return Reply(entry, "forgotten" if self._is_forgotten(entry) else "unmatched", None)
        if (label := issued.label) is None:
            return Reply(entry, "learned", issued)
        return Reply(entry, "repeated" if entry.label in (None, label) else "changed", issued)

    def answer(
        self,
        entries: Sequence[Entry],
        levels: Sequence[float] = (),
        early: Collection[Hashable] = (),
    ) -> list[Reply]:
        """Forecast together those that need it. The ids must differ. `early` ones do not count."""
        replies = [self.match(entry) for entry in entries]
        wanted = [
            i
            for i, (entry, status, _, _) in enumerate(replies)
            if status == "unmatched" or (status == "learned" and entry.label is None)
        ]
        if not wanted:
            return replies
        new = [entries[i] for i in wanted]
        ids = [self.n_rows + k if entry.id is None else entry.id for k, entry in enumerate(new)]
        statuses: list[Status] = ["replaced" if self.is_open(id) else "forecast" for id in ids]
        self._make_room(ids, statuses.count("forecast"))
        n_replaced = self.rounds.n_replaced + statuses.count("replaced")
        said = self.batches.issue([entry.row for entry in new], ids)
        self.rounds.n_replaced = n_replaced  # All count, even if no label has come in between.

        further = [level for level in levels if level not in KEPT_LEVELS]
        numbers = said.table(np.array([*KEPT_LEVELS, *further]))
        records, others = self._records(new, said, numbers[:, :N_NUMBERS]), numbers[:, N_NUMBERS:]
        slots = self.rounds.slots_of([(id,) for id in ids])
        if self.batches.panel:
            self.batches.discount(
                [id for id, entry in zip(ids, new, strict=True) if entry.id in early]
            )
            records["is_counted"] &= ~self.rounds.columns["issued"]["is_past"][slots]
        self.rounds.write(RECORDS, slots, records)
        for level, quantiles in zip(further, others.T, strict=True):
            self.rounds.write(f"{QUANTILE}{level!r}", slots, quantiles)
        if any(entry.dropped and entry.label is None for entry in new):
            self.rounds.write(DROPPED, slots, objects(entry.dropped_keys for entry in new))
        for k, (i, quantiles) in enumerate(zip(wanted, others.tolist(), strict=True)):
            issued = Issued(ids[k], records[k], dict(zip(further, quantiles, strict=True)))
            replies[i] = Reply(entries[i], statuses[k], issued)
        return replies

    def accept(self, reply: Reply) -> None:
        entry, status, issued, _ = reply
        if issued is None or status in ("repeated", "changed"):
            return
        if status == "learned":
            assert entry.label is not None
            self._unlist(issued.id)
            record = self.rounds.columns[RECORDS][self.rounds.slots[issued.id,]]
            p_value = issued.p_value(entry.label, self.model.confidence_level)
            record["label"], record["p_value"] = entry.label, np.nan if p_value is None else p_value
            return
        self.n_rows += 1
        self.book.page(issued.record["series"]).n_issued += 1
        if row_key := int(issued.record["row_key"]):
            self._alike.setdefault(row_key, deque()).append(issued.id)

    def withdraw(self, reply: Reply) -> None:
        """For a reply that could not be delivered."""
        if reply.status == "forecast" and reply.issued:
            self.rounds.drop_many([(reply.issued.id,)])

    def learn(self, ids: Sequence[Hashable]) -> list[Issued]:
        """Learn together the labels that these rounds have in hand. Returns those that rang."""
        ids = [id for id in ids if self.is_open(id)]
        records = self.rounds.columns[RECORDS][self.rounds.slots_of([(id,) for id in ids])]
        if not (has_label := ~np.isnan(records["label"])).all():  # A program has opened it anew.
            ids, records = list(compress(ids, has_label)), records[has_label]
        alarms = self.batches.settle(ids, records["label"].copy())
        self.book.enter(ids, records, alarms)
        return [Issued(ids[k], records[k], {}) for k in compress(range(len(ids)), alarms)]

    def overdue(self) -> tuple[list[Hashable], np.ndarray]:
        """The rounds that wait for a label although a later one has had its own."""
        ids, records = self.open_records()
        if self.book.is_timed:
            is_late = self._instants(records) < self.latest_time
        else:
            is_late = records["number"] < self.book.latest_number
        is_late &= np.isnan(records["label"])
        return list(compress(ids, is_late)), records[is_late]

    @property
    def latest_time(self) -> float:
        """The instant of the latest label."""
        walls = np.array([page.baseline.latest[0] for page in self.book.pages])
        return float((walls - self._offsets[:-1]).max(initial=-math.inf))

    @property
    def _offsets(self) -> np.ndarray:
        """How far each page's clock is ahead of UTC, with 0 if that is not known, and for -1."""
        panel, keys = self.batches.panel, list(self.book.positions)
        offsets = panel.memory.clocks.readings(keys)[:, OFFSET] if panel else np.zeros(len(keys))
        return np.append(np.nan_to_num(offsets), 0.0)

    def _instants(self, records: np.ndarray) -> np.ndarray:
        return records["time"] - self._offsets[records["series"]]

    def expire_older_than(self, patience: Duration) -> int:
        """Give up on the rounds that lie this long before the latest label, and count them."""
        ids, records = self.overdue()
        ids = list(compress(ids, patience.after(self._instants(records)) <= self.latest_time))
        self._expire(ids)
        return len(ids)

    def _expire(self, ids: Sequence[Hashable]) -> None:
        for id in ids:
            self._unlist(id)
        self.rounds.drop_many([(id,) for id in ids])
        self.n_expired += len(ids)

    def to_fields(self) -> Written:
        return {
            "book": self.book,
            "n_rows": self.n_rows,
            "n_expired": self.n_expired,
            "recent_rows": record_fields(self.recent_rows.rows),
        }

    @classmethod
    def from_fields(cls, fields: Fields) -> Self:
        """The model is the caller's to give, through `kept_for`."""
        ledger = cls(
            fields.get("book", Scorebook), fields.count("n_rows"), fields.count("n_expired")
        )
        ledger.recent_rows = RecentRows(fields.records("recent_rows", REMEMBERED_ROW))
        return ledger

    def _records(
        self, entries: list[Entry], said: PredictionBatch, numbers: np.ndarray
    ) -> np.ndarray:
        book, level, bounds = self.book, self.model.confidence_level, self.model.label_range
        records = blank_records(len(entries))
        records["numbers"], records["is_counted"] = numbers, self.model.is_calibrated
        for k, (entry, record) in enumerate(zip(entries, records, strict=True)):
            position, time = self._place(entry.row)
            baseline = book.page(position).baseline
            record["series"], record["time"], record["number"] = position, time, self.n_rows + k
            record["horizon"] = time - baseline.latest[0]
            record["baseline"] = baseline.predict(time, book.is_timed, level, bounds)
            if entry.label is not None:
                record["label"], record["p_value"] = entry.label, said[k].p_value(entry.label)
            elif entry.id is None:
                record["row_key"] = entry.row_key
        if any(entry.label is None for entry in entries):
            ends = np.stack([said.interval(round(1 - each, 12)) for each in SIGNIFICANCES], axis=1)
            is_waiting = np.isnan(records["label"])
            offsets = as_offsets(ends, numbers[:, :1, np.newaxis])
            records["intervals"][is_waiting] = offsets[is_waiting]
        return records

    def _place(self, row: Row) -> tuple[int, float]:
        """The position of the page of the row's series, and the row's time."""
        roles = self.model.roles
        position = self.book.position_of(roles.series_of(row))
        if self.book.is_timed:
            return position, roles.time_of(row)[0]
        return position, self.book.page(position).n_issued + 1.0

    def _first_alike(self, entry: Entry) -> Issued | None:
        """The oldest open round whose row had these features, and no dropped cell that differs."""
        if entry.label is None or not self._alike or not (ids := self._alike.get(entry.row_key)):
            return None
        now, then = dict(entry.dropped_keys), self.rounds.columns.get(DROPPED)
        for id in ids:
            dropped = () if then is None else then[self.rounds.slots[id,]] or ()
            if all(now.get(name, key) == key for name, key in dropped):
                return self.find(id)
        return None

    def _is_forgotten(self, entry: Entry) -> bool:
        roles = self.model.roles
        if not self.book.settled.is_full or roles.time not in entry.row:
            return False
        page = self.book.page(self.book.positions.get(roles.series_of(entry.row), -1))
        return roles.time_of(entry.row)[0] <= page.forgotten

    def _make_room(self, ids: Sequence[Hashable], n_new: int) -> None:
        """Give up on the oldest rounds that have no label in hand."""
        rounds, oldest = self.rounds, []
        if (excess := len(rounds) + n_new - rounds.capacity) <= 0:
            return
        kept, records = {(id,) for id in ids}, rounds.columns[RECORDS]
        for key, slot in rounds.slots.items():
            record = records[slot]
            if record["is_recorded"] and np.isnan(record["label"]) and key not in kept:
                oldest.append(key[0])  # type: ignore[index]
                if len(oldest) == excess:
                    self._expire(oldest)
                    return
        raise ValueError(
            f"more than {rounds.capacity:,} rounds would be open at once: "
            "shorten the period or the delay"
        )

    def _list(self, ids: list[Hashable], records: np.ndarray) -> None:
        self._alike = {}
        for k in np.flatnonzero(records["row_key"]).tolist():
            self._alike.setdefault(records["row_key"].item(k), deque()).append(ids[k])

    def _unlist(self, id: Hashable) -> None:
        record = self.rounds.columns[RECORDS][self.rounds.slots[id,]]
        if row_key := int(record["row_key"]):
            record["row_key"] = 0
            self._alike[row_key].remove(id)
            if not self._alike[row_key]:
                del self._alike[row_key]
