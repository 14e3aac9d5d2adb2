"""Forecasts that are made together, for the next steps of many series."""

from collections.abc import Hashable
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from streamcp._numerics.arrays import Floats, Integers
from streamcp._text import warn_caller
from streamcp.data.features import objects
from streamcp.data.keys import plain_key
from streamcp.data.table import Table
from streamcp.data.times import DAY
from streamcp.forecasting.panel.calendar.axis import Axis
from streamcp.forecasting.panel.calendar.future import next_rows, placed_future
from streamcp.forecasting.panel.calendar.steps import axis_of_history
from streamcp.forecasting.panel.panel import Panel
from streamcp.uncertainty.knots import KnotPredictions


@dataclass(frozen=True)
class Ahead:
    """A series' horizons lie side by side.

    Attributes:
        keys: those of the series. `codes` says which of them each row has.
        offsets: how far each row's clock is ahead of UTC, or NaN.
        is_shown: False for a row that was not issued, and serves only in totals.
        reach: the horizon that was asked for, which such rows may pass.
    """

    axis: Axis
    keys: list[Hashable]
    codes: Integers
    times: Floats
    offsets: Floats
    origins: Floats
    horizons: Integers
    is_shown: np.ndarray
    predictions: KnotPredictions
    reach: int = 0

    def __len__(self) -> int:
        return len(self.codes)

    def __getitem__(self, which: Any) -> "Ahead":
        names = "codes", "times", "offsets", "origins", "horizons", "is_shown"
        arrays = {name: getattr(self, name)[which] for name in names}
        return replace(self, predictions=self.predictions.part(which), **arrays)


def forecast_ahead(panel: Panel, horizon: int, future: Table | None, *, opens: bool) -> Ahead:
    """The next steps of every series or, given rows for them, of the series that have any."""
    memory = panel.memory
    axis = stepped_axis(panel)
    living = np.flatnonzero(memory.histories.lengths)
    panel.check_size(len(living) * horizon if future is None else 0)
    found = next_rows(memory, axis, horizon, future)
    rows = found.rows
    if opens and future is not None and len(left_out := np.setdiff1d(living, rows.codes)):
        warn_caller(
            f"the future has no rows for {len(left_out):,} of the series, such as "
            f"{rows.keys[left_out[0]]!r:.60}, so those are not forecast"
        )
    is_shown = ~(found.is_closed | found.is_extra)
    ahead = forecast_rows(panel, axis, rows.where(is_shown), found.origins, opens=opens)
    if not is_shown.all():
        shown = ahead.predictions
        knots = np.zeros((len(rows), shown.knots.shape[1]))
        debts = np.zeros((len(rows), 2))
        is_whole = np.ones(len(rows), np.bool_)
        is_late = np.isin(rows.codes, rows.codes[found.is_extra]) & ~found.is_closed
        parts = [(is_shown, shown)]
        if is_late.any():
            late = forecast_rows(panel, axis, rows[is_late], found.origins, opens=False)
            parts.insert(0, (is_late, late.predictions))
        for is_its, part in parts:
            knots[is_its], debts[is_its] = part.knots, part.debts
            is_whole[is_its] = False if part.is_whole is None else part.is_whole
        predictions = replace(shown, knots=knots, debts=debts, is_whole=is_whole)
        ahead = replace(
            _ahead(axis, rows, found.origins, predictions), is_shown=is_shown, reach=horizon
        )
    turns = np.append(memory.turns, np.arange(len(memory.turns), len(ahead.keys)))[ahead.codes]
    return ahead if (turns[1:] >= turns[:-1]).all() else ahead[turns.argsort(kind="stable")]


def forecast_later(panel: Panel, future: Table) -> Ahead:
    """Just these rows, in the order of series and time, however far ahead they lie."""
    axis = stepped_axis(panel)
    rows, origins = placed_future(future, panel.memory, axis)
    if (is_past := axis.times_of(rows) <= origins[rows.codes]).any():
        raise ValueError(f"{rows.name(is_past.argmax())} is not after its series' last label")
    return forecast_rows(panel, axis, rows, origins, opens=True)


def forecast_rows(panel: Panel, axis: Axis, rows: Table, origins: Floats, *, opens: bool) -> Ahead:
    """For rows that are on the axis, and each key's origin."""
    if not panel.settings.is_on_steps:  # There, a forecast is known by its series and its time.
        rows = replace(rows, features=panel.memory.profiles.completed(rows, with_constants=True))
        rows.ids = objects(_id(rows.row(i, panel.roles), panel) for i in range(len(rows)))
    issued = panel.forecast(rows, opens=opens, starts=origins[rows.codes])
    assert isinstance(issued.predictions, KnotPredictions)
    return _ahead(axis, rows, issued.records["origin"], issued.predictions, is_by_row=True)


def stepped_axis(panel: Panel) -> Axis:
    """The panel's own, with the step that its history shows if it keeps to none."""
    memory = panel.memory
    if not memory.histories.lengths.any():
        raise ValueError("there is nothing to forecast from: no label has been learned yet")
    if not (panel.settings.is_on_steps or panel.roles.time is not None):
        raise ValueError("the model has no time, so it has no next steps to forecast")
    axis = (
        memory.axis if memory.axis.is_on_steps else axis_of_history(memory.axis, memory.histories)
    )
    if axis.step is None:
        raise ValueError("no series has two times, so the step is not known: give it")
    return axis


def _ahead(
    axis: Axis, rows: Table, origins: Floats, predictions: KnotPredictions, is_by_row: bool = False
) -> Ahead:
    times = axis.times_of(rows)
    origins = origins.copy() if is_by_row else origins[rows.codes]
    step = axis.step
    assert step is not None
    horizons = np.rint(step.positions(times) - step.positions(origins)).astype(np.int64)
    is_shown = np.ones(len(rows), np.bool_)
    placed = rows.codes, times, rows.offsets, origins, horizons
    return Ahead(axis, rows.keys, *placed, is_shown, predictions)


def _id(row: dict[Hashable, Any], panel: Panel) -> Hashable:
    """That which a table of the job gives a row by default."""
    roles = panel.roles
    time = row[roles.time] if panel.memory.axis.is_dated else round(roles.time_of(row)[0] / DAY)
    parts = plain_key((*map(row.get, roles.key_columns), time))
    return parts if roles.key_columns else plain_key(time)
