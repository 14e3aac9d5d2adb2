"""The forecasts as lines of output, with no more digits than mean something."""

from functools import cache
from typing import Any

import numpy as np

from streamcp.files.results import JsonLinesWriter, ResultWriter
from streamcp.job.horizons.validation import Columns
from streamcp.online.outlook import Outlook
from streamcp.terminal.whole_lines import WholeLines

DIGITS = 3  # Of the interval's width or, if that is greater, of the forecast.
_EXACT = "horizon", "label", "baseline"


def write_table(
    outlook: Outlook, columns: Columns, stated: dict[str, float], as_json: bool
) -> None:
    """The series and the time come first. `columns` starts as `Outlook.placed_columns` does.

    `stated` has further columns, each with the one value that it has in every row.
    """
    codes, times, offsets, origins, *_ = columns.values()
    keys, spell = [outlook.key_parts(key) for key in outlook.keys], cache(outlook.timetable.value)
    offsets = np.nan_to_num(offsets, nan=outlook.timetable.offset or 0.0).tolist()
    texts = [map(spell, own.tolist(), offsets) for own in (times, origins)]
    with np.errstate(all="ignore"):
        sizes = np.abs([columns["upper"] - columns["lower"], columns["forecast"]])
        size = np.nan_to_num(np.fmin.reduce(np.where(sizes > 0, sizes, np.nan)), nan=1, posinf=1)
    decimals = np.maximum(DIGITS - 1 - np.floor(np.log10(size)), 0).astype(int).tolist()
    names = list(columns)[4:]
    writer = (JsonLinesWriter if as_json else ResultWriter)(
        WholeLines(), [*outlook.placing, *names, *stated]
    )
    rows = zip(*(columns[name].tolist() for name in names), strict=True)
    placed = zip(codes.tolist(), *texts, decimals, rows, strict=True)
    for code, time, origin, places, numbers in placed:
        pairs = zip(names, numbers, strict=True)
        shown = [
            _short(number if name in _EXACT else round(number, places)) for name, number in pairs
        ]
        writer.write([*keys[code], time, origin, *shown, *stated.values()])


def _short(number: float) -> Any:
    return (
        None
        if number != number
        else int(number)
        if abs(number) < 1e15 and number % 1 == 0
        else number
    )
