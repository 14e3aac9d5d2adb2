"""The job's two verbs for a panel on steps, where a row is known by its series and its time."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from streamcp._numerics.arrays import Floats, Integers
from streamcp.data.table import Table
from streamcp.forecasting.panel.addresses import address, positions_in
from streamcp.forecasting.panel.calendar.steps import on_steps
from streamcp.forecasting.panel.forecasts import addresses_of
from streamcp.forecasting.panel.panel import Panel
from streamcp.forecasting.panel.replay.recall import Recall
from streamcp.forecasting.panel.replay.replies import Replies
from streamcp.forecasting.panel.totals.ahead import stepped_axis


def forecast_period(panel: Panel, recall: Recall, table: Table, levels: Sequence[float]) -> Replies:
    """Forecast the rows that lie after their series' last labels. The others are repeats."""
    memory = panel.memory
    axis = stepped_axis(panel)
    rows = _on_steps(panel, table)
    times = axis.times_of(rows)
    if panel.transactions is not None:
        _refuse_transactions(rows, times, axis.times_of(table)[rows.sources])
    lasts = memory.histories.lasts(memory.codes(rows))
    is_ahead = ~(times <= lasts)
    replies = Replies.blank(rows.labels, len(levels))
    replies.statuses[:] = np.where(is_ahead, "forecast", "repeated").tolist()
    _tell_settled(panel, recall, rows, replies, np.flatnonzero(~is_ahead), levels)
    if is_ahead.any():
        ahead = np.flatnonzero(is_ahead)
        _, firsts, which = np.unique(
            address(rows.codes, times)[ahead], return_index=True, return_inverse=True
        )
        starts = axis.after(times[rows.is_first][rows.is_first.cumsum() - 1], -1)
        issued = panel.forecast(rows[ahead[firsts]], starts=starts[ahead[firsts]])
        replies.tell(ahead, issued[which], levels, panel.settings.level)
    return replies[rows.sources.argsort()]


def learn(
    panel: Panel, recall: Recall, table: Table, levels: Sequence[float], revise: bool
) -> Replies:
    """Each label is shown beside its step's last forecast, and a transaction as its step's sum."""
    judged = panel.learn(table, revise=revise)
    replies = Replies.blank(table.labels, len(levels))
    replies.statuses[:] = "repeated"
    for status, positions in judged.others.items():
        replies.statuses[positions[positions >= 0]] = "unmatched" if status == "new" else status
    kept = np.flatnonzero(~replies.are("set aside"))
    if not len(kept) or panel.memory.axis.step is None:
        return replies
    if not table.is_timed:
        return replies
    rows = _on_steps(panel, table[kept])
    kept = kept[rows.sources]
    found = replies[kept]
    addresses = _tell_settled(panel, recall, rows, found, np.arange(len(rows)), levels)
    ours = addresses_of(judged.issued.records)
    order = ours.argsort()
    places = positions_in(ours[order], addresses)
    if len(new := np.flatnonzero(places >= 0)):
        found.labels[new] = found.firsts[new]
        found.tell(new, judged.issued[order[places[new]]], levels, panel.settings.level)
        found.round_up(new, panel.settings.level)
        found.statuses[new] = "learned"
        found.is_counted[new[1:][places[new[1:]] == places[new[:-1]]]] = (
            False  # A step counts once.
        )
        found.alarms[new] = judged.rang[order[places[new]]]
    replies[kept] = found
    return replies


def _refuse_transactions(rows: Table, steps: Floats, moments: Floats) -> None:
    """A single sale is no label for the forecast of its step's sum."""
    is_part = moments != steps
    is_part[1:] |= ~rows.is_first[1:] & (steps[1:] == steps[:-1])
    if (is_part := is_part & ~np.isnan(rows.labels)).any():
        raise ValueError(
            f"{rows.name(is_part.argmax())} has only a part of its step's sum: give such rows to "
            "`learn` or `forecast`"
        )


def _on_steps(panel: Panel, table: Table) -> Table:
    """In the order of series and time. Its `sources` are positions in this table."""
    memory = panel.memory
    axis = memory.axis.for_table(table)
    table = replace(table, positions=None, place=table.name)
    if panel.transactions is not None:
        table = axis.moved(table, panel.transactions.periods(axis.times_of(table), axis))
    return on_steps(table, axis, memory.histories)


def _tell_settled(
    panel: Panel,
    recall: Recall,
    rows: Table,
    replies: Replies,
    where: Integers,
    levels: Sequence[float],
) -> Integers:
    """Returns the addresses of those rows."""
    addresses = address(panel.forecasts.codes(rows), panel.memory.axis.times_of(rows))[where]
    recall.tell_settled(replies, where, addresses.tolist(), levels)
    return addresses
