"""A forecaster's rows as river gives them: one label at a time, and dicts for the next steps."""

import math
from collections.abc import Hashable, Sequence

import numpy as np
from river.conf import Interval

from streamcp.data.cells import Row, is_missing
from streamcp.data.roles import nearest_name
from streamcp.data.table import Table
from streamcp.forecasting.panel.panel import Panel
from streamcp.forecasting.panel.summaries import LABEL
from streamcp.forecasting.panel.totals.ahead import forecast_later


def learn_row(panel: Panel, y: float, x: Row | None, revise: bool) -> None:
    label = math.nan if is_missing(y) else panel.settings.bounds.check(y)
    table = Table.of_rows([x or {}], panel.roles)
    table.labels[0] = label
    panel.learn(table, revise=revise, adds=not revise)


def forecast_steps(
    panel: Panel, horizon: int, xs: Sequence[Row | None] | None, with_interval: bool
) -> list[float] | list[Interval]:
    """Before the step is known, the forecast is the series' last label, and nothing is issued."""
    if xs is not None and len(xs) != horizon:
        raise ValueError(f"xs has {len(xs)} rows, but the horizon is {horizon}")
    memory = panel.memory
    histories = memory.histories
    table = future_of(panel, xs) if xs else _blank_rows(horizon)
    if len(table.keys) > 1 or (table.keys[0] is None and len(histories) > 1):
        raise ValueError("forecast is for one series: name it in xs, or use forecast_distribution")
    if table.keys[0] is None and len(histories):
        table.keys = histories.series
    if memory.axis.step is None or not histories.lengths.any():
        bounds = panel.settings.bounds
        if with_interval:
            return [Interval(*bounds)] * horizon
        codes = memory.codes(memory.admit(table))[:1]
        if histories.is_empty(codes).item():
            return [bounds.first_guess] * horizon
        return [histories.table[histories.ends(codes) - 1].item(LABEL)] * horizon
    predictions = forecast_later(panel, table).predictions
    if with_interval:
        return [Interval(*ends) for ends in predictions.interval().tolist()]
    return predictions.quantile(0.5).tolist()


def future_of(panel: Panel, xs: Sequence[Row | None]) -> Table:
    """Either all rows have their time, or none has, and they are the next steps."""
    roles = panel.roles
    rows = [x or {} for x in xs]
    names = {name for row in rows for name in row}
    strange = names.difference(panel.memory.names, roles.key_columns)
    has_times = roles.time in names or (
        roles.time is not None
        and (nearest_name(roles.time, strange) or any(_is_moment(rows, n) for n in strange))
    )
    table = Table.of_rows(rows, roles if has_times else roles._replace(time=None))
    if roles.parts and names.isdisjoint(roles.parts):
        table.keys = [None]
    # A row may leave out a feature that it does not know.
    table.features.names = (*table.features.names, *panel.memory.names) if names else ()
    return table


def _blank_rows(n_rows: int) -> Table:
    return Table.bare([None], np.zeros(n_rows, np.int64), np.full(n_rows, np.nan))


def _is_moment(rows: list[Row], name: Hashable) -> bool:
    return any(hasattr(row.get(name), "isoformat") for row in rows)
