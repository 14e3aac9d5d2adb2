"""What a job knows of a row: whether its round is open, has its label in hand, or has closed."""

import math
from collections.abc import Hashable, Iterable, Sequence
from dataclasses import replace

import numpy as np

from streamcp._numerics.arrays import Floats, factorised
from streamcp._text import warn_caller
from streamcp.data.features import objects
from streamcp.data.keys import plain_key
from streamcp.data.roles import Roles
from streamcp.data.table import Table
from streamcp.data.times import DAY, as_datetime
from streamcp.forecasting.panel.memory import Memory
from streamcp.forecasting.panel.replay.duplicates import Member
from streamcp.forecasting.panel.replay.replies import Replies
from streamcp.forecasting.panel.scores.scorebook import digest
from streamcp.forecasting.panel.verbs import Verbs


class Recall:
    """It changes nothing in the model.

    Attributes:
        in_hand: the label of each open round whose delay has not passed, under its id.
    """

    def __init__(self, model: Verbs, waiting: Iterable[Table]) -> None:
        self._model = model
        self.in_hand: dict[Hashable, float] = {}
        for labels in waiting:
            self.take_in_hand(labels)

    def __call__(self, rows: Table, levels: Sequence[float]) -> Replies:
        """For rows with ids. One whose round is open, and has no label in hand, is "learned"."""
        assert rows.ids is not None
        forecasts = self._model.forecasts
        ids = rows.ids.tolist()
        replies = Replies.blank(rows.labels, len(levels))
        is_open = np.array([(id,) in forecasts for id in ids], np.bool_)
        if len(found := np.flatnonzero(is_open)):
            issued = forecasts.find([(ids[i],) for i in found.tolist()])
            replies.tell(found, issued, levels, forecasts.scorebook.level)
            replies.firsts[found] = [self.in_hand.get(ids[i], np.nan) for i in found.tolist()]
            replies.statuses[found] = "learned"
            replies.round_up(found[np.isnan(replies.firsts[found])], forecasts.scorebook.level)
        if len(rest := np.flatnonzero(~is_open)):
            self.tell_settled(replies, rest, [digest(ids[i]) for i in rest.tolist()], levels)
            if forecasts.scorebook.forgotten:
                limits = [
                    forecasts.scorebook.forgotten.get(c, -math.inf) for c in forecasts.codes(rows)
                ]
                replies.statuses[replies.are("unmatched") & (rows.times <= limits)] = "forgotten"
        if (is_known := ~np.isnan(replies.firsts)).any():
            differs = np.abs(replies.firsts - rows.labels) > 0
            replies.statuses[is_known] = np.where(differs, "changed", "repeated")[is_known].tolist()
        return replies

    def tell_settled(
        self, replies: Replies, where: np.ndarray, keys: list[int], levels: Sequence[float]
    ) -> None:
        book = self._model.forecasts.scorebook
        positions = book.positions(keys, self._model.record)
        if (is_found := positions >= 0).any():
            replies.recall(where[is_found], book.settled[positions[is_found]], levels)

    def member(self, id: Hashable) -> Member | None:
        forecasts = self._model.forecasts
        if (id,) in forecasts:
            rows = forecasts.find([(id,)]).rows
            assert rows is not None
            number = np.nan_to_num(self.numbers([id]).item(), nan=-1)
            return Member(rows.features.cells(0), self.in_hand.get(id), int(number))
        position = forecasts.scorebook.positions([digest(id)], self._model.record).item()
        return (
            None
            if position < 0
            else Member(None, forecasts.scorebook.settled["label"].item(position))
        )

    def numbers(self, ids: list[Hashable]) -> Floats:
        """How many rows had been forecast before each of these open rounds; NaN for a program's."""
        issued = self._model.forecasts.find([(id,) for id in ids])
        return issued.columns.get("number", np.full(len(ids), np.nan))

    def placed(self, rows: Table, replies: Replies) -> Table:
        """Labels with the series and the times of their rounds, where their table lacks those."""
        roles = self._model.roles
        lacks_series = roles.series is not None and rows.keys == [None]
        if not (lacks_series or (roles.time is not None and not rows.is_timed)):
            return rows
        keys, codes = factorised(
            objects([*self._model.forecasts.keys, None])[replies.codes].tolist()
        )
        return replace(Table.bare(keys, codes, replies.times.copy()), labels=rows.labels)

    def is_waiting(self, id: Hashable) -> bool:
        return (id,) in self._model.forecasts and id not in self.in_hand

    def take_in_hand(self, labels: Table) -> None:
        if labels.ids is not None:
            self.in_hand.update(zip(labels.ids.tolist(), labels.labels.tolist(), strict=True))

    def put_down(self, labels: Table) -> None:
        for id in () if labels.ids is None else labels.ids.tolist():
            self.in_hand.pop(id, None)


def with_known_keys(table: Table, memory: Memory) -> Table:
    """The table, admitted. An id of several columns may have the series in it, and follows it."""
    roles: Roles = memory.roles
    if roles.series is not None and table.keys == [None]:  # It has only ids and labels.
        return table
    rows = memory.admit(table)
    if rows.keys is table.keys or table.ids is None or roles.parts:
        return rows
    changes = zip(table.ids.tolist(), table.series.tolist(), rows.series.tolist(), strict=True)
    return replace(rows, ids=objects(_with_key(*change) for change in changes))


def check_times(rows: Table, replies: Replies) -> None:
    """An id that comes again with another time is most likely one that has started over."""
    assert rows.ids is not None
    for i in np.flatnonzero(np.abs(rows.times - replies.times) > 0).tolist():
        if _has_its_time(rows, i):
            continue
        advice = "If ids start over, name the time's column in the id too, or give no id"
        if replies.statuses[i] == "learned" and np.isnan(rows.labels[i]):
            warn_caller(
                f"an open round was replaced by a row with the same id and another time. {advice}"
            )
            continue
        then = as_datetime(replies.times.item(i))
        now = as_datetime(rows.times.item(i))
        raise ValueError(
            f"the id {rows.ids[i]!r:.60} was that of a row at {then}, and now comes at {now}. "
            + advice
        )


def _has_its_time(rows: Table, i: int) -> bool:
    assert rows.ids is not None
    time = rows.row(i, Roles(time="time"))["time"] if rows.is_dated else rows.times.item(i) / DAY
    return plain_key(time) in _flat(rows.ids[i])


def _flat(id: Hashable) -> list[Hashable]:
    return [part for each in id for part in _flat(each)] if isinstance(id, tuple) else [id]


def _with_key(id: Hashable, old: Hashable, new: Hashable) -> Hashable:
    if not isinstance(id, tuple) or old not in id:
        return id
    place = id.index(old)
    return (*id[:place], new, *id[place + 1 :])
