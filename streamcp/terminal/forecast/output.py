"""The forecasts as lines of output, with no more digits than mean something."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from streamcp._numerics.arrays import Floats
from streamcp.data.features import objects
from streamcp.files.results import JsonLinesWriter, ResultWriter
from streamcp.forecasting.panel.calendar.axis import Axis
from streamcp.forecasting.panel.reasons.workings import LEVEL
from streamcp.forecasting.panel.scores.validation import ScoredColumns
from streamcp.online.outlook import Outlook, PlanLevel
from streamcp.online.sheets import Sheet
from streamcp.terminal.whole_lines import WholeLines

DIGITS = 3  # Of the interval's width or, if that is greater, of the forecast.
SUM_DIGITS, MAX_PLAN_DECIMALS = 12, 12
_EXACT = "origin", "horizon", "plan", "label", "baseline", "confidence_level"


def outlook_sheet(outlook: Outlook, quantiles: Sequence[float], explain: bool) -> Sheet:
    parts = outlook.parts() if explain else None
    return rounded_sheet(outlook.placed, outlook.columns(quantiles), parts)


def plan_sheet(levels: list[PlanLevel], quantiles: Sequence[float], explain: bool) -> Sheet:
    sheets = []
    for _, outlook, plan, placed in levels:
        columns = {"plan": plan} | outlook.columns(quantiles)
        sheets.append(rounded_sheet(placed, columns, outlook.parts() if explain else None))
    return Sheet.stacked(sheets)


def plan_decimals(outlook: Outlook) -> int:
    """As many as the forecast that has the most. A plan is rounded before it is added up."""
    decimals = _decimals(outlook.forecast, *outlook.interval().T)
    return int(min(decimals.max(), MAX_PLAN_DECIMALS))


def rounded_sheet(
    placed: Sheet, columns: ScoredColumns, parts: dict[Any, Floats] | None = None
) -> Sheet:
    """Round the columns of forecasts, and their parts so that they still add up."""
    decimals = _decimals(columns["forecast"], columns["lower"], columns["upper"])
    columns = {
        name: column if name in _EXACT else _rounded(column, decimals)
        for name, column in columns.items()
    }
    sheet = placed.with_forecasts(columns)
    if parts is None:
        return sheet
    others = {name: _rounded(part, decimals) for name, part in parts.items() if name != LEVEL}
    level = _rounded(columns["forecast"] - sum(others.values()), decimals)
    return sheet.with_columns({LEVEL: level} | others)


def without_last_bits(sums: Floats) -> Floats:
    """Round off what adding floats has left, so that 0.1 and 0.2 make 0.3."""
    return _rounded(sums, np.maximum(SUM_DIGITS - np.log10(np.abs(sums) + 1e-300) // 1, 0))


def write_sheet(sheet: Sheet, as_json: bool) -> None:
    offsets = np.nan_to_num(sheet.offsets, nan=sheet.axis.offset or 0.0)
    keys = [objects(parts)[sheet.codes] for parts in sheet.keys.values()]
    columns = [
        _spelled(column, offsets, sheet.axis) if name in sheet.time_names else column
        for name, column in sheet.columns.items()
    ]
    writer = JsonLinesWriter if as_json else ResultWriter
    writer(WholeLines(), map(str, sheet.names)).write_columns([*keys, *columns], bare_integers=True)


def _spelled(walls: Floats, offsets: Floats, axis: Axis) -> np.ndarray:
    moments, codes = np.unique(walls + 1j * offsets, return_inverse=True)
    return objects(map(axis.value, moments.real.tolist(), moments.imag.tolist()))[codes]


def _decimals(forecasts: Floats, lower: Floats, upper: Floats) -> Floats:
    with np.errstate(all="ignore"):
        sizes = np.abs([upper - lower, forecasts])
        size = np.nan_to_num(np.fmin.reduce(np.where(sizes > 0, sizes, np.nan)), nan=1, posinf=1)
    return np.maximum(DIGITS - 1 - np.floor(np.log10(size)), 0)


def _rounded(values: Floats, decimals: Floats) -> Floats:
    """Each to its own number of decimals. Past 22, a power of ten is no longer an exact float."""
    scales = 10.0 ** np.minimum(decimals, 22)
    with np.errstate(over="ignore"):
        rounded = np.rint(values * scales) / scales + 0.0  # The sum turns -0.0 into 0.0.
    return np.where((decimals <= 22) & np.isfinite(rounded), rounded, values)
