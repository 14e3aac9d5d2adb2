"""How labels find the open forecasts that were issued for them."""

from collections.abc import Hashable, Iterator
from dataclasses import replace

import numpy as np

from streamcp._numerics.arrays import Floats, Integers
from streamcp.data.table import Table
from streamcp.forecasting.panel.addresses import address, positions_in
from streamcp.forecasting.panel.forecasts import Forecasts, addresses_of, names_of
from streamcp.forecasting.panel.issued import Issued
from streamcp.forecasting.panel.memory import Memory


def by_name(table: Table, forecasts: Forecasts, memory: Memory) -> tuple[Table, list[Hashable]]:
    """The rows to learn, and the name of each one's open forecast, or None if it has none.

    A row that finds a forecast is learned as that was made. One with no id and with other features
    than any open forecast takes the oldest such forecast of its series and time.
    """
    ids = [None] * len(table) if table.ids is None else table.ids.tolist()
    names: list[Hashable] = [(id,) if (id,) in forecasts else None for id in ids]
    if len(rest := np.flatnonzero([name is None for name in names])):
        admitted = memory.admit(table if len(rest) == len(table) else table[rest].compacted())
        if len(forecasts):
            for i, name in zip(
                rest.tolist(), _by_content(admitted, forecasts, memory), strict=True
            ):
                names[i] = name
    taken = set()
    for i, name in enumerate(names):  # A forecast is judged only once.
        names[i] = None if name in taken else name
        taken.add(name)
    has_forecast = np.array([name is not None for name in names], np.bool_)
    if not has_forecast.any():
        return admitted, names
    rows = forecasts.find([name for name in names if name is not None]).rows
    assert rows is not None
    if not has_forecast.all():
        others = memory.admit(table[~has_forecast].compacted())
        order = np.append(np.flatnonzero(has_forecast), np.flatnonzero(~has_forecast)).argsort()
        rows = Table.joined([rows, others])[order]
    contexts = rows.rows if table.rows is None else table.rows
    learned = {"labels": table.labels, "weights": table.weights, "rows": contexts}
    return replace(rows, positions=None, place=table.name, **learned), names  # type: ignore[arg-type]


def by_address(
    rows: Table, times: Floats, forecasts: Forecasts
) -> Iterator[tuple[Issued, Integers]]:
    """Strike off the forecasts of these rows' series and times, a lot at a time, oldest first.

    Each lot comes with the position of each forecast's row.
    """
    if not len(forecasts):
        return
    addresses = address(forecasts.codes(rows), times)
    order = addresses.argsort(kind="stable")
    ordered = addresses[order]
    for issued in forecasts.take(
        lambda open: positions_in(ordered, addresses_of(open.records)) >= 0
    ):
        yield issued, order[positions_in(ordered, addresses_of(issued.records))]


def _by_content(rows: Table, forecasts: Forecasts, memory: Memory) -> list[Hashable]:
    names = [name if name in forecasts else None for name in names_of(rows)]
    ids = [None] * len(rows) if rows.ids is None else rows.ids.tolist()
    lost = np.flatnonzero(
        [name is None and id is None for name, id in zip(names, ids, strict=True)]
    )
    if not (len(lost) and rows.is_timed):
        return names
    addresses = address(forecasts.codes(rows), memory.axis.times_of(rows))[lost]
    waiting: dict[int, list[Hashable]] = {}
    taken = set(names)
    for issued in forecasts.look(lambda open: np.isin(addresses_of(open.records), addresses)):
        assert issued.rows is not None
        for key, name in zip(
            addresses_of(issued.records).tolist(), names_of(issued.rows), strict=True
        ):
            if len(name) > 1 and name not in taken:  # type: ignore[arg-type]
                waiting.setdefault(key, []).append(name)
    for i, key in zip(lost.tolist(), addresses.tolist(), strict=True):
        if waiting.get(key):
            names[i] = waiting[key].pop(0)
    return names
