"""The forecasts as lines of output, with no more digits than mean something."""

import numpy as np

from streamcp._numerics.arrays import Floats
from streamcp.data.features import objects
from streamcp.files.results import JsonLinesWriter, ResultWriter
from streamcp.forecasting.panel.calendar.axis import Axis
from streamcp.forecasting.panel.scores.validation import ScoredColumns
from streamcp.online.outlook import Outlook
from streamcp.terminal.whole_lines import WholeLines

DIGITS = 3  # Of the interval's width or, if that is greater, of the forecast.
_EXACT = "horizon", "label", "baseline"


def write_table(
    outlook: Outlook, columns: ScoredColumns, stated: dict[str, float], as_json: bool
) -> None:
    """The series and the time come first. `columns` starts as `Outlook.placed_columns` does.

    `stated` has further columns, each with the one value that it has in every row.
    """
    codes, times, offsets, origins, *_ = columns.values()
    keys = zip(*map(outlook.key_parts, outlook.keys), strict=True)
    offsets = np.nan_to_num(offsets, nan=outlook.axis.offset or 0.0)
    placing = [objects(parts)[codes] for parts in keys]
    placing += [_spelled(walls, offsets, outlook.axis) for walls in (times, origins)]
    with np.errstate(all="ignore"):
        sizes = np.abs([columns["upper"] - columns["lower"], columns["forecast"]])
        size = np.nan_to_num(np.fmin.reduce(np.where(sizes > 0, sizes, np.nan)), nan=1, posinf=1)
    decimals = np.maximum(DIGITS - 1 - np.floor(np.log10(size)), 0)
    names = list(columns)[4:]
    numbers = [
        columns[name] if name in _EXACT else _rounded(columns[name], decimals) for name in names
    ]
    same = [np.full(len(codes), value) for value in stated.values()]
    writer = JsonLinesWriter if as_json else ResultWriter
    writer(WholeLines(), [*outlook.placing, *names, *stated]).write_columns(
        [*placing, *numbers, *same], bare_integers=True
    )


def _spelled(walls: Floats, offsets: Floats, axis: Axis) -> np.ndarray:
    moments, codes = np.unique(walls + 1j * offsets, return_inverse=True)
    return objects(map(axis.value, moments.real.tolist(), moments.imag.tolist()))[codes]


def _rounded(values: Floats, decimals: Floats) -> Floats:
    """Each to its own number of decimals. Past 22, a power of ten is no longer an exact float."""
    scales = 10.0 ** np.minimum(decimals, 22)
    with np.errstate(over="ignore"):
        rounded = np.rint(values * scales) / scales + 0.0  # The sum turns -0.0 into 0.0.
    return np.where((decimals <= 22) & np.isfinite(rounded), rounded, values)
