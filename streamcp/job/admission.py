"""A job's entries, brought through its model's gate."""

import datetime as dt
from collections.abc import Hashable, Sequence

import numpy as np

from streamcp._text import warn_caller
from streamcp.data.keys import plain_key
from streamcp.data.rows import Rows, objects
from streamcp.data.times import as_datetime
from streamcp.forecasting.panel.engine import Panel
from streamcp.job.entries import Entry, Reply
from streamcp.job.ledger import Ledger


def admitted(entries: Sequence[Entry], panel: Panel) -> list[Entry]:
    """With their series as the panel knows them, and their times on those series' clocks."""
    roles, found = panel.roles, list(entries)
    placed = [i for i, entry in enumerate(entries) if entry.row.keys() >= {*roles.key_columns}]
    given = objects(roles.series_of(entries[i].row) for i in placed)
    times = [_time(entries[i], panel) for i in placed]
    rows = panel.admit(Rows.bare(given, *np.reshape(times, (-1, 2)).T))
    walls = panel.memory.times_of(rows)[1]
    for k in np.flatnonzero(rows.series != given).tolist() if not roles.parts else ():
        entry = found[placed[k]]
        id = _with_key(entry.id, given[k], rows.series[k])
        found[placed[k]] = entry._replace(row={**entry.row, roles.series: rows.series[k]}, id=id)
    for k in np.flatnonzero(np.abs(walls - rows.times) > 0).tolist():
        zone = dt.timezone(dt.timedelta(0, walls[k] - rows.times[k] + rows.offsets[k]))
        entry, time = found[placed[k]], as_datetime(walls.item(k)).replace(tzinfo=zone)
        found[placed[k]] = entry._replace(row={**entry.row, roles.time: time})
    return found


def rows_of(replies: Sequence[Reply], ledger: Ledger, panel: Panel) -> Rows:
    """The series and the time of each, from its round if the entry does not have them."""
    series, times = [], []
    for entry, _, issued, _ in replies:
        if issued and not entry.row.keys() >= {panel.roles.time, *panel.roles.key_columns}:
            series.append(ledger.book.page(issued.record["series"]).series)
            times.append((issued.record["time"], np.nan))
        else:
            series.append(panel.roles.series_of(entry.row))
            times.append(_time(entry, panel))
    return Rows.bare(objects(series), *np.reshape(times, (-1, 2)).T)


def check_id(reply: Reply, panel: Panel) -> None:
    """An id that comes again with another time is most likely one that has started over."""
    entry, status, issued, _ = reply
    if issued is None or not abs(_time(entry, panel)[0] - issued.record["time"]) > 0:
        return
    if plain_key(entry.row[panel.roles.time]) in _flat(entry.id):
        return
    then, now = (as_datetime(float(t)) for t in (issued.record["time"], _time(entry, panel)[0]))
    fault = f"the id {entry.id!r:.60} was that of a row at {then}, and now comes at {now}"
    advice = "If ids start over, name the time's column in the id too, or give no id"
    if status == "learned" and entry.label is None:
        warn_caller(
            f"an open round was replaced by a row with the same id and another time. {advice}"
        )
    else:
        raise ValueError(f"{fault}. {advice}")


def _time(entry: Entry, panel: Panel) -> tuple[float, float]:
    return panel.roles.time_of(entry.row) if panel.roles.time in entry.row else (np.nan, np.nan)


def _flat(id: Hashable) -> list[Hashable]:
    return [part for own in id for part in _flat(own)] if isinstance(id, tuple) else [id]


def _with_key(id: Hashable, old: Hashable, new: Hashable) -> Hashable:
    """An id of several columns may have the series in it."""
    if not isinstance(id, tuple) or old not in id:
        return id
    return (*id[: (k := id.index(old))], new, *id[k + 1 :])
