"""A validation as a page takes it, from the frame of `cross_validate` or from its columns."""

from collections.abc import Hashable, Sequence
from typing import Any

import numpy as np

from streamcp._numerics.arrays import factorised
from streamcp.data.roles import Roles
from streamcp.forecasting.panel.calendar.axis import Axis
from streamcp.online.arguments import series_roles
from streamcp.online.cross_validation import Validated
from streamcp.online.frame_tables import read_placed
from streamcp.online.frames import read_frame
from streamcp.page.records import TRIED, PastTrial
from streamcp.page.wording import name_of_series

_SCORED = "horizon", "baseline", "scale", *TRIED


def read_trial(table: Any, roles: Roles, axis: Axis) -> PastTrial:
    """Read the validation of a model with these roles. One of totals lacks some key columns."""
    frame = read_frame(table, roles.time)
    # Where one of the user's columns has such a name, ours has an underscore after it.
    ours = {name: f"{name}_" if f"{name}_" in frame.columns else name for name in _SCORED}
    for name in ours.values():
        if name not in frame.columns:
            raise ValueError(f"validation lacks the column {name!r}: is it from cross_validate?")
    frame = frame.filter(~frame[ours["label"]].is_null())
    if not len(frame):
        raise ValueError("validation has no forecast with a label")
    key_columns = [name for name in roles.key_columns if name in frame.columns]
    is_total = len(key_columns) < len(roles.key_columns)
    roles = series_roles(roles.time, key_columns)
    rows = axis.on_own_clocks(read_placed(frame, roles, frame.columns))
    columns = {name: np.asarray(frame[ours[name]].to_numpy(), np.float64) for name in _SCORED}
    names = [name_of_series(roles.parts_of(key)) for key in rows.keys]
    walls = None if roles.time is None else rows.times
    return PastTrial(roles.key_columns, names, rows.codes, walls, columns, is_total)


def trial_of(found: Validated, foreknown: Sequence[Hashable]) -> PastTrial:
    placed = found.placed
    keys = list(zip(*placed.keys.values(), strict=True)) or [()]
    names, codes = factorised(list(map(name_of_series, keys)))
    series = [key[0] if len(key) == 1 else key or None for key in keys]
    walls = placed.axis.rows_at(series, placed.codes, placed.columns[placed.time_names[0]]).times
    codes = codes[placed.codes]
    return PastTrial(
        tuple(placed.keys), names, codes, walls, found.columns, found.last.is_total, foreknown
    )
