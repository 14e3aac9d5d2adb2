"""Forecasts that are made together, for the next steps of many series."""

from collections.abc import Hashable, Sequence
from contextlib import nullcontext
from dataclasses import dataclass, replace
from functools import partial
from typing import Any

import numpy as np

from streamcp._numerics.arrays import Floats, Integers
from streamcp._text import warn_caller
from streamcp.data.features import objects
from streamcp.data.keys import plain_key
from streamcp.data.table import Table
from streamcp.data.times import DAY, Duration
from streamcp.forecasting.panel.adjustments.lines import Adjustment
from streamcp.forecasting.panel.adjustments.overlay import Overlay
from streamcp.forecasting.panel.calendar.axis import Axis
from streamcp.forecasting.panel.calendar.future import next_rows, placed_future
from streamcp.forecasting.panel.calendar.steps import axis_of_history
from streamcp.forecasting.panel.panel import Panel
from streamcp.forecasting.panel.reasons.workings import Workings
from streamcp.uncertainty.adjusted import AdjustedPredictions
from streamcp.uncertainty.knots import KnotPredictions

Over = int | Duration | None  # What a total spans: so many steps, a calendar period, or one step.


@dataclass(frozen=True)
class Ahead:
    """A series' horizons lie side by side.

    Attributes:
        keys: those of the series. `codes` says which of them each row has.
        offsets: how far each row's clock is ahead of UTC, or NaN.
        is_shown: False for a row that was not issued, and serves only in totals.
        workings: how the forecasts were made. Totals have none of their own.
        unadjusted: the model's own medians, if a planner has adjusted the predictions.
        reach: the horizon that was asked for, which such rows may pass.
        over: what each row spans. Its time and its horizon are those of its last step.
        end_together: whether the series have no times, and so are taken to end together.
    """

    axis: Axis
    keys: list[Hashable]
    codes: Integers
    times: Floats
    offsets: Floats
    origins: Floats
    horizons: Integers
    is_shown: np.ndarray
    predictions: KnotPredictions | AdjustedPredictions
    workings: Workings | None = None
    unadjusted: Floats | None = None
    reach: int = 0
    over: Over = None
    end_together: bool = False

    def __len__(self) -> int:
        return len(self.codes)

    def __getitem__(self, which: Any) -> "Ahead":
        names = ["codes", "times", "offsets", "origins", "horizons", "is_shown"]
        names += [name for name in ("workings", "unadjusted") if getattr(self, name) is not None]
        arrays = {name: getattr(self, name)[which] for name in names}
        return replace(self, predictions=self.predictions.part(which), **arrays)

    @property
    def origin_steps(self) -> Integers:
        """Each row's origin, counted in steps."""
        if self.end_together:
            return np.zeros(len(self), np.int64)
        return self.axis.positions(self.origins).astype(np.int64)

    @property
    def knot_predictions(self) -> KnotPredictions:
        """The predictions, or those that the adjustments lie over."""
        predictions = self.predictions
        return predictions if isinstance(predictions, KnotPredictions) else predictions.unadjusted


def forecast_ahead(
    panel: Panel,
    horizon: int,
    future: Table | None,
    adjustments: Sequence[Adjustment] = (),
    *,
    opens: bool,
) -> Ahead:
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
    overlay = None
    if adjustments:
        overlay = Overlay.of(adjustments, rows, found.is_closed, axis, memory)
    forecast = partial(forecast_rows, panel, axis, origins=found.origins, explains=True)
    ahead = forecast(rows.where(is_shown), overlay=overlay and overlay[is_shown], opens=opens)
    if not is_shown.all():
        pieces = [(is_shown, ahead)]
        is_late = np.isin(rows.codes, rows.codes[found.is_extra]) & ~found.is_closed
        if is_late.any():
            pieces.insert(0, (is_late, forecast(rows[is_late], opens=False)))
        ahead = replace(spread_over(rows, found.origins, pieces), is_shown=is_shown, reach=horizon)
    if overlay:
        predictions = AdjustedPredictions(ahead.knot_predictions, overlay.changes())
        ahead = replace(ahead, predictions=predictions, unadjusted=ahead.predictions.quantile(0.5))
    turns = np.append(memory.turns, np.arange(len(memory.turns), len(ahead.keys)))[ahead.codes]
    return ahead if (turns[1:] >= turns[:-1]).all() else ahead[turns.argsort(kind="stable")]


def forecast_later(panel: Panel, future: Table) -> Ahead:
    """Just these rows, in their order, however far ahead they lie."""
    axis = stepped_axis(panel)
    future = replace(future, positions=None, place=future.name)
    rows, origins = placed_future(future, panel.memory, axis)
    if (is_past := axis.times_of(rows) <= origins[rows.codes]).any():
        raise ValueError(f"{rows.name(is_past.argmax())} is not after its series' last label")
    ahead = forecast_rows(panel, axis, rows, origins, opens=True)
    return ahead if (np.diff(rows.sources) > 0).all() else ahead[rows.sources.argsort()]


def forecast_rows(
    panel: Panel,
    axis: Axis,
    rows: Table,
    origins: Floats,
    overlay: Overlay | None = None,
    *,
    opens: bool,
    explains: bool = False,
) -> Ahead:
    """The model's own forecasts, for rows that are on the axis, from each key's origin.

    Args:
        overlay: the adjustments, which wait for the labels beside the forecasts that it opens.
        explains: whether to keep the workings.
    """
    if not panel.settings.is_on_steps:  # There, a forecast is known by its series and its time.
        rows = replace(rows, features=panel.memory.profiles.completed(rows, with_constants=True))
        rows.ids = objects(_id(rows.row(i, panel.roles), panel) for i in range(len(rows)))
    network = panel.mixer.stack.network
    with network.showing_workings() if explains else nullcontext() as blocks:
        issued = panel.issue(rows, origins[rows.codes], is_issued=opens)
    predictions = issued.predictions
    assert isinstance(predictions, KnotPredictions)
    if opens:
        issued.columns |= overlay.on_record(predictions.mean) if overlay else {}
        panel.open(issued, rows if issued.rows is None else issued.rows)
    ahead = _ahead(axis, rows, issued.records["origin"].copy(), predictions)
    workings = Workings.joined(blocks) if blocks else None
    return replace(ahead, workings=workings, end_together=bool(panel.memory.n_rows))


def spread_over(rows: Table, origins: Floats, pieces: list[tuple[Any, Ahead]]) -> Ahead:
    """Put forecasts at their places among more rows. The other rows are forecast as exactly 0.

    Args:
        origins: each key's.
        pieces: forecasts, each with its places. A later piece replaces an earlier one.
    """
    last = pieces[-1][1]
    knots = np.zeros((len(rows), last.knot_predictions.knots.shape[1]))
    debts = np.zeros((len(rows), 2))
    is_whole = np.ones(len(rows), np.bool_)
    workings = last.workings and Workings.blank(last.workings.names, len(rows))
    for places, ahead in pieces:
        if workings and ahead.workings:
            workings[places] = ahead.workings
        piece = ahead.knot_predictions
        knots[places] = piece.knots
        debts[places] = piece.debts
        is_whole[places] = False if piece.is_whole is None else piece.is_whole
    predictions = replace(last.knot_predictions, knots=knots, debts=debts, is_whole=is_whole)
    ahead = _ahead(last.axis, rows, origins[rows.codes], predictions)
    return replace(ahead, workings=workings, end_together=last.end_together)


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


def _ahead(axis: Axis, rows: Table, origins: Floats, predictions: KnotPredictions) -> Ahead:
    """With each row's origin."""
    times = axis.times_of(rows)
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
