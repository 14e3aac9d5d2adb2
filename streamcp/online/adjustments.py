"""A planner's adjustments as a program gives them, and how they have fared, as a frame."""

from collections.abc import Mapping
from typing import Any

import narwhals as nw
import numpy as np

from streamcp.data.roles import Roles
from streamcp.forecasting.panel.adjustments.lines import Adjustment, read_adjustments
from streamcp.forecasting.panel.forecasts import Forecasts
from streamcp.forecasting.panel.scores.adjustments import ADJUSTMENT_MEASURES, is_adjusted
from streamcp.online.frame_style import FrameStyle
from streamcp.online.frames import read_frame, read_rows


def adjustments_in(table: Any, roles: Roles) -> list[Adjustment]:
    """Read a frame, or a list of dict rows."""
    if isinstance(table, list | tuple) and all(isinstance(row, Mapping) for row in table):
        rows = list(table)
    else:
        frame = read_frame(table, roles.time)
        if set(getattr(nw.maybe_get_index(frame), "names", ())) & set(roles.key_columns):
            raise ValueError("the adjustments have the series in their index: make it a column")
        rows = read_rows(frame)
    places = (f"row {i} of the adjustments" for i in range(len(rows)))
    return read_adjustments(zip(places, rows, strict=True), roles)


def scores_by_reason(forecasts: Forecasts, style: FrameStyle) -> Any:
    found = forecasts.scorebook.by_reason.scores(forecasts.look(is_adjusted))
    columns: dict[str, Any] = {"reason": [scores["reason"] for scores in found]}
    for name in ("n_labels", "n_open"):
        columns[name] = np.array([scores[name] for scores in found], np.int64)
    for name in ADJUSTMENT_MEASURES:
        columns[name] = np.array([scores[name] for scores in found], np.float64)
    columns["helped"] = [scores["helped"] for scores in found]
    return nw.from_dict(columns, backend=style.backend).to_native()
