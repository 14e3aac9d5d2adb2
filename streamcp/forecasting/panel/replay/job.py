"""The job: it forecasts a table's rows period by period, and learns each label only once."""

import math
from collections.abc import Callable, Hashable, Iterable, Sequence
from dataclasses import replace
from itertools import islice
from typing import Any, Self

import numpy as np

from streamcp._fields import Fields, Written, record_fields
from streamcp.data.features import objects
from streamcp.data.table import Table
from streamcp.data.times import Duration
from streamcp.forecasting.panel.issued import KEPT_LEVELS, Issued
from streamcp.forecasting.panel.panel import Panel
from streamcp.forecasting.panel.replay import stepped
from streamcp.forecasting.panel.replay.duplicates import Duplicates
from streamcp.forecasting.panel.replay.likeness import AlikeRows, Likeness
from streamcp.forecasting.panel.replay.recall import Recall, check_times, with_known_keys
from streamcp.forecasting.panel.replay.recent_rows import REMEMBERED_ROW, RecentRows
from streamcp.forecasting.panel.replay.replay import Period, Replay
from streamcp.forecasting.panel.replay.replies import Replies
from streamcp.forecasting.panel.replay.schedule import Schedule, n_unused
from streamcp.forecasting.panel.verbs import Verbs

N_REMEMBERED = 100_000  # Labels that have ids or series.


class Job:
    """A row's forecast is known by its id or, where it has none, by the row's number.

    Attributes:
        n_rows: how many rows have been forecast.
        latest_number: the greatest number among the rows whose labels have been learned.
        n_unused: the labels of the latest period that has any, if rows without labels follow them.
        duplicates: tells apart rows of one id, if the ids are only the series and the time.
    """

    def __init__(self, model: Verbs, replay: Replay) -> None:
        self.model = model
        self.replay = replay
        self.recall = Recall(model, (period.labels for period in replay.waiting))
        self.alike = AlikeRows()
        self.recent_rows = RecentRows(np.zeros(0, REMEMBERED_ROW))
        self.duplicates: Duplicates | None = None
        self.n_rows = self.n_unused = 0
        self.latest_number = -1
        self.may_revise = False
        self._rung: set[int] = set()  # The series whose alarms no reply has told of.
        # For each series, the time of the latest label that was learned outside the schedule.
        self._known: dict[Hashable, float] = {}
        if isinstance(model, Panel):
            model.keeper.warns = False  # A run's summary counts the rounds that it replaced.
            if self.is_timed and any(replay.schedule.delay):
                keys = model.memory.living()
                self._known = dict(zip(keys, model.memory.latest(keys).tolist(), strict=True))

    @classmethod
    def new(cls, model: Verbs, schedule: Schedule, *, has_ids: bool) -> Self:
        book = model.forecasts.scorebook
        book.knows_ids = True
        if has_ids or model.roles.series is not None:
            book.capacity = max(book.capacity, N_REMEMBERED)
        return cls(model, Replay(schedule))

    @property
    def is_timed(self) -> bool:
        return self.model.roles.time is not None

    @property
    def panel(self) -> Panel | None:
        return self.model if isinstance(self.model, Panel) else None

    def admit(self, table: Table) -> Table:
        """The table with its series, in its ids too, and its times as the model knows them."""
        return with_known_keys(table, self.panel.memory) if self.panel else table

    def believe(self, rows: Table) -> None:
        """Show the gate the times of all a file's labels, to tell a gap from a mistake by."""
        if self.panel and len(times := rows.times[~np.isnan(rows.labels)]):
            believed = self.panel.memory.gate.times
            believed.learn(times, believed.is_far(times))

    def bring_new_labels(self, rows: Table) -> np.ndarray:
        """Which of these admitted rows have a label, a time that is believed, and no round."""
        assert self.panel
        is_new = ~np.isnan(rows.labels)
        if is_new.any():
            is_new &= self.recall(rows, ()).are("unmatched") & ~self.panel.memory.gate.is_far(rows)
        return is_new

    def take_period(self, start: float, rows: Table, levels: Sequence[float]) -> Replies:
        """Forecast a period's admitted rows together, once any labels for earlier ones are learned.

        A reply's alarm says that its series' alarm has rung since its previous forecast.
        """
        panel = self.panel
        assert panel
        replies = Replies.blank(rows.labels, len(levels))
        is_far = self._set_aside(rows, ~np.isnan(rows.labels))
        replies.statuses[is_far] = "set aside"
        if not len(kept := np.flatnonzero(~is_far)):
            return replies
        rows = rows.where(~is_far)
        self.replay.advance(start, self._learn_due)
        if panel.settings.is_on_steps:
            replies[kept] = stepped.forecast_period(panel, self.recall, rows, levels)
            self.n_rows += len(rows)
            self.replay.hold(rows.where(~np.isnan(rows.labels)).unnamed())
            return replies
        rows = self.duplicates.tell_apart(rows) if self.duplicates else rows
        for turn, part in enumerate(_without_repeats(rows)):
            taken = rows if len(part) == len(rows) else rows[part]
            replies[kept[part]] = self._answer(taken, levels, is_again=turn > 0)
        if self._rung:
            for i in np.flatnonzero(replies.are("forecast")).tolist():
                replies.alarms[i] = (code := replies.codes.item(i)) in self._rung
                self._rung.discard(code)
        return replies

    def take_row(
        self,
        row: Table,
        likeness: Likeness | None,
        levels: Sequence[float],
        deliver: Callable[[Replies], None],
    ) -> None:
        """For a model without a time. Nothing is learned from a reply that was not delivered.

        The reply's alarm is for the label that is learned with this row.
        """
        label = row.labels.item()
        if likeness is not None:
            self.recent_rows.admit(likeness, label)
            found = self.alike.find(likeness, self.recall.is_waiting) if label == label else None
            row = replace(row, ids=objects([self.n_rows if found is None else found]))
        assert row.ids is not None
        id = row.ids[0]
        is_new = likeness is not None and id == self.n_rows
        replies = Replies.blank(row.labels, len(levels)) if is_new else self.recall(row, levels)
        status = replies.statuses[0]
        if status in ("repeated", "changed"):
            deliver(replies)
            return
        if status == "unmatched" or label != label:
            self._forecast(row, slice(None), replies, levels)
        try:
            replies.alarms[0] = self._would_ring(id, label)
            deliver(replies)
        except BaseException:
            if replies.statuses[0] == "forecast":
                self.model.drop([id])
                self.n_rows -= 1
            raise
        if likeness is not None and label != label:
            self.alike.add(likeness, id)
        if label == label:
            self._hold(row)
        self.replay.advance(self.replay.now + 1, self._learn_due)

    def take_labels(
        self,
        files: Iterable[tuple[Table, list[Likeness] | None]],
        levels: Sequence[float],
        place: Callable[[int], str],
    ) -> Replies:
        """Learn labels, in the order of their rows' times and issue. Every row must have one.

        One with no open round enters the history, if its series and time are known.

        Args:
            files: each one's rows, and what they are known by if they have no ids.
            place: gives the name of a row from its position among all.
        """
        tables = [self._named(self.admit(table), likenesses) for table, likenesses in files]
        rows = replace(Table.joined(tables), positions=None, place=place)
        if self.panel and self.panel.settings.is_on_steps:
            return stepped.learn(self.panel, self.recall, rows, levels, self.may_revise)
        replies = Replies.blank(rows.labels, len(levels))
        for part in _without_repeats(rows):
            found = self.recall(rows[part], levels)
            placed = self.recall.placed(rows[part], found)
            if self.is_timed:
                check_times(rows[part], found)
                is_new = found.are("learned", "unmatched") & ~np.isnan(placed.times)
                found.statuses[self._set_aside(placed, is_new)] = "set aside"
            self._learn_now(rows[part], found)
            if self.panel and self.is_timed:
                self.panel.observe(placed[found.are("unmatched") & ~np.isnan(placed.times)])
                self._revise(placed, found)
            replies[part] = found
        return replies

    def finish(self) -> None:
        """Learn the labels that still wait for their delay."""
        self.replay.finish(self._learn_due)

    def overdue(self, issued: Issued) -> np.ndarray:
        """Which of these open forecasts wait for a label although a later one has had its own."""
        if not (self.is_timed or issued.rows is None):
            numbers = issued.columns.get("number", np.full(len(issued), np.nan))
            is_late = numbers < self.latest_number
        else:
            is_late = issued.records["time"] < self.latest_time
        if self.recall.in_hand and issued.rows is not None and issued.rows.ids is not None:
            is_late &= [id not in self.recall.in_hand for id in issued.rows.ids.tolist()]
        return is_late

    @property
    def latest_time(self) -> float:
        """That of the latest label, on the panel's axis."""
        assert self.panel
        histories = self.panel.memory.histories
        return float(np.fmax.reduce(histories.lasts(np.arange(len(histories))), initial=-np.inf))

    def expire_older_than(self, patience: Duration) -> int:
        """Give up on the rounds that lie this long before the latest label, and count them."""
        latest = self.latest_time
        return self.model.forecasts.give_up(
            lambda issued: self.overdue(issued) & (patience.after(issued.records["time"]) <= latest)
        )

    def written(self) -> Written:
        """All but the model."""
        every, delay = self.replay.schedule
        self.alike.keep_only(self.recall.is_waiting)
        return {
            "every": every and tuple(every),
            "delay": tuple(delay),
            "waiting": list(self.replay.waiting),
            "now": self.replay.now,
            "n_rows": self.n_rows,
            "latest_number": self.latest_number,
            "alike": self.alike,
            "recent_rows": record_fields(self.recent_rows.rows),
        }

    @classmethod
    def read(cls, fields: Fields, model: Verbs) -> Self:
        every = fields["every"] and Duration(*fields["every"])
        schedule = Schedule(every, Duration(*fields["delay"]))
        job = cls(model, Replay(schedule, fields.each("waiting", Period), fields.get("now", float)))
        job.n_rows = fields.count("n_rows")
        job.latest_number = fields.get("latest_number", int)
        job.alike = fields.get("alike", AlikeRows)
        job.recent_rows = RecentRows(fields.records("recent_rows", REMEMBERED_ROW))
        return job

    def _answer(self, rows: Table, levels: Sequence[float], *, is_again: bool) -> Replies:
        """For timed rows whose ids differ. A label for a round of this period is held back."""
        replies = self.recall(rows, levels)
        check_times(rows, replies)
        is_late = replies.bring_labels
        if is_again:
            self._hold(rows[is_late])
        elif is_late.any():
            self._known.update(zip(rows.series[is_late], rows.times[is_late].tolist(), strict=True))
            self._learn_now(rows, replies)
        is_wanted = replies.are("unmatched", "learned") & ~is_late
        if is_wanted.any():
            self._forecast(rows.where(is_wanted), is_wanted, replies, levels)
            self._hold(rows[is_wanted & ~np.isnan(rows.labels)])
        self._revise(rows, replies)
        return replies

    def _forecast(self, rows: Table, where: Any, replies: Replies, levels: Sequence[float]) -> None:
        """Open a round for each of the rows, and write it into the replies at these places."""
        model = self.model
        assert rows.ids is not None
        ids = rows.ids.tolist()
        is_open = [(id,) in model.forecasts for id in ids]
        self._make_room(ids, is_open.count(False))
        n_replaced = model.rounds.n_replaced + is_open.count(True)
        issued = model.issue(rows)
        issued.columns["number"] = np.arange(self.n_rows, self.n_rows + len(rows), dtype=np.float64)
        assert issued.predictions is not None
        for level in levels:
            if level not in KEPT_LEVELS:
                issued.columns[f"quantile {level!r}"] = issued.predictions.quantile(level)
        if self.is_timed and (is_labelled := ~np.isnan(rows.labels)).any():
            self.n_unused = n_unused(rows.times, is_labelled)
            known = np.array([self._known.get(key, np.nan) for key in rows.keys])[rows.codes]
            is_early = is_labelled & self.replay.schedule.is_early(known, rows.times)
            issued.records["is_counted"] &= ~is_early
        model.open(issued, rows)
        model.rounds.n_replaced = n_replaced  # All count, even if no label has come in between.
        self.n_rows += len(rows)
        replies.tell(where, issued, levels, model.forecasts.scorebook.level)
        replies.statuses[where] = ["replaced" if was else "forecast" for was in is_open]

    def _make_room(self, ids: list[Hashable], n_new: int) -> None:
        """Give up on the oldest rounds that have no label in hand."""
        forecasts = self.model.forecasts
        if (excess := len(self.model.rounds) + n_new - forecasts.capacity) <= 0:
            return
        kept = {*ids, *self.recall.in_hand}
        named = (name[0] for name in forecasts.oldest_first() if len(name) == 1)
        oldest = list(islice((id for id in named if id not in kept), excess))
        if len(oldest) < excess:
            raise ValueError(
                f"more than {forecasts.capacity:,} rounds would be open at once: "
                "shorten the period or the delay"
            )
        self.model.drop(oldest)
        forecasts.n_expired += excess

    def _hold(self, rows: Table) -> None:
        labels = Table.bare([None], np.zeros(len(rows), np.int64), np.full(len(rows), np.nan))
        labels.labels = rows.labels
        labels.ids = rows.ids
        self.recall.take_in_hand(labels)
        self.replay.hold(labels)

    def _learn_due(self, labels: Table) -> None:
        if self.panel and self.panel.settings.is_on_steps:
            self.model.learn(labels, revise=self.may_revise)
            return
        assert labels.ids is not None
        self.recall.put_down(labels)
        is_open = np.array([(id,) in self.model.forecasts for id in labels.ids.tolist()])
        if is_open.any():  # A program may have closed the others.
            self._rung.update(self._learn(labels.where(is_open))[1].tolist())

    def _learn_now(self, rows: Table, replies: Replies) -> None:
        """Learn the labels of open rounds, and mark the replies at which an alarm rang."""
        assert rows.ids is not None
        if len(found := np.flatnonzero(replies.bring_labels)):
            numbers = self.recall.numbers(rows.ids[found].tolist())
            found = found[np.lexsort((numbers, np.nan_to_num(replies.times[found])))]
            replies.alarms[found[self._learn(rows[found])[0]]] = True

    def _learn(self, labels: Table) -> tuple[np.ndarray, np.ndarray]:
        """For open rounds. Returns the positions at which an alarm rang, and their codes."""
        assert labels.ids is not None
        if not self.is_timed:
            numbers = self.recall.numbers(labels.ids.tolist())
            self.latest_number = int(np.fmax.reduce(numbers, initial=self.latest_number))
        judged = self.model.learn(labels)
        return judged.positions[judged.rang], judged.issued.records["code"][judged.rang]

    def _named(self, table: Table, likenesses: list[Likeness] | None) -> Table:
        """A file of labels, with the id of each one's round."""
        if likenesses is None or (self.panel and self.panel.settings.is_on_steps):
            if self.duplicates:
                self.duplicates.forget()
            return self.duplicates.find(table) if self.duplicates else table
        ids: dict[Hashable, None] = {}
        for likeness, label in zip(likenesses, table.labels.tolist(), strict=True):
            id = self.alike.find(likeness, lambda id: id not in ids and self.recall.is_waiting(id))
            if id is not None:
                self.recent_rows.admit(likeness, label)
            ids[("no round", len(ids)) if id is None else id] = None
        self.recent_rows.end_table()
        return replace(table, ids=objects(ids))

    def _set_aside(self, rows: Table, is_asked: np.ndarray) -> np.ndarray:
        """Which of the rows that are asked about have a time that the gate does not believe."""
        assert self.panel
        is_far = is_asked.copy()
        if len(asked := rows.where(is_asked)):
            is_far[is_asked] = self.panel.memory.gate.is_far(asked)
            self.panel.memory.gate.believe(asked, is_far[is_asked])
        return is_far

    def _revise(self, rows: Table, replies: Replies) -> None:
        """Act on other labels for closed rounds, which keep the labels that they were judged by."""
        panel = self.panel
        assert panel
        is_known = (
            replies.are("changed", "repeated", "forgotten")
            if self.may_revise
            else replies.are("changed")
        )
        if not len(known := np.flatnonzero(is_known & ~np.isnan(rows.labels + rows.times))):
            return
        rows = rows[known]
        histories = panel.memory.histories
        times = panel.memory.axis.times_of(rows)
        is_held = histories.labels_at(panel.memory.codes(rows), times, rows.labels) == rows.labels
        replies.statuses[known[is_held & replies.are("changed")[known]]] = "repeated"
        if self.may_revise:
            replies.statuses[known[panel.revise(rows, replies.firsts[known])]] = "revised"

    def _would_ring(self, id: Hashable, label: float) -> bool:
        """At the label that comes with the present row: its own, or one that was held back."""
        replay = self.replay
        if replay.schedule != Schedule.in_rows(1, 0):
            due = replay.due_by(replay.now + 1)
            if due is None or due.ids is None or (due.ids[0],) not in self.model.forecasts:
                return False
            id = due.ids[0]
            label = due.labels.item(0)
        return not math.isnan(label) and self.model.would_ring(id, label)


def _without_repeats(rows: Table) -> list[np.ndarray]:
    """The positions of each id's first row, then of the second rows, and so on."""
    assert rows.ids is not None
    ids = rows.ids.tolist()
    if len(set(ids)) == len(ids):
        return [np.arange(len(ids))]
    counts: dict[Hashable, int] = {}
    turns = np.empty(len(ids), np.int64)
    for i, id in enumerate(ids):
        turns[i] = counts[id] = counts.get(id, -1) + 1
    return [np.flatnonzero(turns == turn) for turn in range(turns.max() + 1)]
