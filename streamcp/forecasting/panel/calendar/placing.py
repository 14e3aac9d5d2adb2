"""From a table to the steps that it brings, for a panel whose series keep to one step."""

from dataclasses import dataclass, replace

import numpy as np

from streamcp.data.features import objects
from streamcp.data.scaler import MAX_MAGNITUDE
from streamcp.data.table import Table
from streamcp.data.times import DAY
from streamcp.forecasting.panel.calendar import steps
from streamcp.forecasting.panel.calendar.axis import Axis
from streamcp.forecasting.panel.calendar.transactions import Transactions
from streamcp.forecasting.panel.gate.columns import require
from streamcp.forecasting.panel.memory import Memory
from streamcp.forecasting.panel.settings import PanelSettings


@dataclass(frozen=True)
class Placed:
    """All that learning the table is to change, found before anything does.

    Attributes:
        given: the table as it was admitted. `is_far` marks its rows whose times are not believed.
        steps: a row for each series and step, in that order.
        transactions: with the table's rows, if steps are sums of those.
        changed: transactions that bring another label for a moment, and are passed over.
    """

    given: Table
    is_far: np.ndarray
    axis: Axis
    steps: Table
    transactions: Transactions | None = None
    changed: Table | None = None


def placed(
    table: Table,
    memory: Memory,
    settings: PanelSettings,
    transactions: Transactions | None,
    revise: bool,
    adds: bool = False,
) -> Placed:
    """The whole table is checked, so that a bad one changes nothing."""
    histories = memory.histories
    _check(table, memory, settings)
    table = memory.admit(table)
    is_far = memory.gate.is_far(table)
    if not table.is_timed:
        if revise:
            raise ValueError("only rows that have a time can revise a label")
        steps.refuse_learned(table, histories)
        axis = replace(memory.axis, seconds=DAY, is_dated=False)
        return Placed(table, is_far, axis, steps.numbered(table, memory.n_rows))

    axis = memory.axis.for_table(table)
    if not len(near := table.where(~is_far)):
        return Placed(table, is_far, memory.axis, near)
    if settings.step is None:
        axis = steps.axis_for(near, axis, histories, is_summed=transactions is not None)
    if transactions is not None:
        is_anew = axis.seconds != memory.axis.seconds
        after, sums, changed = transactions.with_table(
            near, axis, revise=revise, adds=adds, is_anew=is_anew
        )
        return Placed(table, is_far, axis, sums, after, changed)
    rows = steps.one_row_each(steps.on_steps(near, axis, histories), axis)
    if settings.absent is None and not len(histories):
        steps.refuse_lack_of_zeros(rows, axis)
    return Placed(table, is_far, axis, rows)


def _check(table: Table, memory: Memory, settings: PanelSettings) -> None:
    histories = memory.histories
    if len(histories) + len(table.keys) > settings.max_series:
        n_new = (histories.codes(objects(table.keys)) < 0).sum()
        if len(histories) + n_new > settings.max_series:
            raise ValueError(
                f"a model takes up to {settings.max_series:,} series: split them among several"
            )
    if (is_huge := np.abs(table.labels) > MAX_MAGNITUDE).any():
        i = is_huge.argmax()
        raise ValueError(
            f"{table.name(i)}: the label {table.labels[i]:g} is over the limit of "
            f"{MAX_MAGNITUDE:g}: give the labels in a larger unit"
        )
    if not len(histories):
        require(memory.past, table.features.names, "the table", "past feature")
    for name in memory.past:
        if (table.features.has(name) & np.isnan(table.features.numbers(name))).any():
            raise ValueError(f"the past feature {name!r} has text, but must be a number")
