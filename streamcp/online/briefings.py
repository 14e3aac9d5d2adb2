"""What a person on duty needs to see of a model, as data frames."""

from typing import Any, NamedTuple

import numpy as np

from streamcp._numerics.arrays import factorised
from streamcp.forecasting.panel.panel import Panel
from streamcp.forecasting.panel.scores import briefing as findings
from streamcp.online.frame_style import FrameStyle
from streamcp.online.sheets import Sheet


class Briefing(NamedTuple):
    """Each frame has the series' columns and the time's, and the most pressing row first.

    Attributes:
        surprises: the ten labels that were least expected, with `label`, `forecast`, `lower`,
            `upper` and `p_value`.
        streaks: series whose labels have been above or below what was expected since that time,
            with `n_labels`, their mean `excess`, that as a `share`, and whether it `is_shift`.
        alarms: the labels at which an alarm rang.
        moves: of the latest forecasts, those that moved most from the one `before`, with the
            new `forecast`, and the move in `widths` of the interval.
    """

    surprises: Any
    streaks: Any
    alarms: Any
    moves: Any


def briefing_of(panel: Panel, since: int, style: FrameStyle) -> Briefing:
    """For the labels that followed the first `since`."""
    panel.record()
    roles = panel.roles
    style = FrameStyle(style.library, numbers=style.numbers)
    axis = panel.memory.axis.of_walls()
    frames = {}
    for name, found in findings.briefing(panel.forecasts, panel.keeper, since).items():
        keys, codes = factorised([one["series"] for one in found])
        columns = {c: np.array([one[c] for one in found]) for c in findings.COLUMNS[name][1:]}
        columns = {c: v.astype(np.float64) if v.dtype == object else v for c, v in columns.items()}
        times = columns.pop("time")
        sheet = Sheet.of(roles, keys, codes, times, np.full(len(times), np.nan), axis)
        frames[name] = style.frame(sheet.with_columns(columns))
    return Briefing(**frames)
