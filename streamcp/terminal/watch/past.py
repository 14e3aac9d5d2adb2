"""The labels and the alarms that a panel has, as points for the view."""

import numpy as np

from streamcp._numerics.arrays import Floats, Integers
from streamcp.data.times import DAY
from streamcp.forecasting.panel.forecasts import Forecasts
from streamcp.forecasting.panel.histories import Histories, ranges
from streamcp.forecasting.panel.summaries import LABEL, WALL
from streamcp.terminal.watch.events import Roster, blank_points
from streamcp.terminal.watch.ledger import n_kept


def history_points(
    histories: Histories, roster: Roster, after: Floats | None = None, *, is_timed: bool = True
) -> np.ndarray:
    """Each series' latest labels. Without times, they are numbered so that the last is row 0.

    Args:
        after: for each of the histories' codes, the time up to which its labels are left out.
    """
    codes = np.arange(len(histories))
    ends = histories.ends(codes)
    starts = np.maximum(histories.starts(codes), ends - n_kept(len(codes)) // max(len(codes), 1))
    if after is not None:
        starts = np.maximum(starts, histories.stops(codes, np.nextafter(after, np.inf)))
    lengths = ends - starts
    places = ranges(starts, lengths)
    times = histories.table[places, WALL] if is_timed else DAY * (places + 1 - ends.repeat(lengths))
    points = blank_points(roster.codes(histories.series).repeat(lengths), times)
    points["label"] = histories.table[places, LABEL]
    return points[np.argsort(times, kind="stable")]


def have_rung(forecasts: Forecasts, codes: Integers, walls: Floats) -> np.ndarray:
    """Whether an alarm rang at each of these labels. The codes are the table of forecasts' own."""
    alarms = forecasts.scorebook.alarms
    pairs = zip(codes.tolist(), walls.tolist(), strict=True)
    return np.array([wall in alarms.get(code, ()) for code, wall in pairs], np.bool_)
