"""What a person on duty needs to see: surprises, streaks, alarms, and forecasts that have moved.

Each is a list of plain records, the most pressing first. A time is on its series' wall clock.
"""

from collections.abc import Hashable
from typing import Any

import numpy as np

from streamcp.forecasting.panel.addresses import positions_in
from streamcp.forecasting.panel.forecasts import Forecasts, addresses_of
from streamcp.forecasting.panel.issued import Issued
from streamcp.forecasting.panel.scores.keeper import ScoreKeeper

N_LISTED = 10
SURPRISING = 0.005  # A label is shown from this p-value down.
MOVED = 0.5  # A forecast is, if it moved by this share of its interval's width.
COLUMNS = {
    "surprises": ("series", "time", "label", "forecast", "lower", "upper", "p_value"),
    "streaks": ("series", "time", "n_labels", "excess", "share", "is_shift"),
    "alarms": ("series", "time"),
    "moves": ("series", "time", "before", "forecast", "widths"),
}

Records = list[dict[str, Any]]


def briefing(forecasts: Forecasts, keeper: ScoreKeeper | None, since: int) -> dict[str, Records]:
    """For the labels that followed the first `since`, and the forecasts that were issued last.

    The scores must have been recorded.
    """
    book = forecasts.scorebook
    settled = book.settled[max(len(book.settled) - (book.n_settled - since), 0) :]
    rows = {
        "surprises": _surprises(settled[settled["is_counted"]]),
        "streaks": _streaks(keeper, settled) if keeper else [],
        "alarms": _alarms(forecasts, settled),
        "moves": _moves(forecasts, *keeper.latest) if keeper and keeper.latest else [],
    }
    keys: list[Hashable] = [*forecasts.keys, None]
    return {
        name: [dict(zip(COLUMNS[name], (keys[code], *rest), strict=True)) for code, *rest in found]
        for name, found in rows.items()
    }


def _surprises(settled: np.ndarray) -> list[tuple[Any, ...]]:
    """The labels that were least expected, beside what was issued for them."""
    errors = np.abs(settled["label"] - settled["numbers"][:, 0])
    order = np.lexsort((-errors, settled["p_value"]))[:N_LISTED]
    return [
        (
            int(one["series"]),
            *one[["time", "label"]].item(),
            *one["numbers"][:3].tolist(),
            float(one["p_value"]),
        )
        for one in settled[order]
    ]


def _streaks(keeper: ScoreKeeper, settled: np.ndarray) -> list[tuple[Any, ...]]:
    """The series whose labels have been above, or below, what was expected for a while.

    Each has its first time, the mean excess of its labels, and that as a share of the expected.
    """
    found = []
    for code in np.unique(settled["series"]).tolist():
        if (streak := keeper.streaks.by_code.get(code)) and streak.is_notable:
            share = streak.excess / abs(streak.expected) if streak.expected else None
            excess = streak.excess / streak.n_labels
            found.append((code, streak.since, int(streak.n_labels), excess, share, streak.is_shift))
    return sorted(found, key=lambda row: (not row[5], -abs(row[4] or 1.0)))[:N_LISTED]


def _alarms(forecasts: Forecasts, settled: np.ndarray) -> list[tuple[Any, ...]]:
    found = []
    for code, times in forecasts.scorebook.alarms.items():
        is_new = np.isin(times, settled["time"][settled["series"] == code])
        found += [(code, time) for time in np.array(times)[is_new].tolist()]
    return sorted(found, key=lambda alarm: -alarm[1])


def _moves(forecasts: Forecasts, latest: Issued, replaced: Issued) -> list[tuple[Any, ...]]:
    """For each series, the forecast that moved most, in widths of the interval that it had."""
    addresses = addresses_of(latest.records)
    order = addresses.argsort()
    before = np.full((len(latest), 4), np.nan)  # The origin, the forecast and the ends.

    def is_earlier(issued: Issued) -> np.ndarray:
        found = positions_in(addresses[order], addresses_of(issued.records))
        return (found >= 0) & (issued.records["origin"] < latest.records["origin"][order[found]])

    earlier = list(forecasts.look(is_earlier))
    # A run that is repeated replaces its own forecasts, and should tell of the same moves.
    for issued in [replaced, *earlier] if latest.rows is None else [*earlier, replaced]:
        found = positions_in(addresses[order], addresses_of(issued.records))
        numbers = np.column_stack([issued.records["origin"], issued.numbers()[:, :3]])
        before[order[found[found >= 0]]] = numbers[found >= 0]
    known = np.flatnonzero(~np.isnan(before[:, 1]))
    now = latest[known]
    points = now.numbers()[:, 0]
    with np.errstate(all="ignore"):
        widths = np.fmax(
            before[known, 3] - before[known, 2], now.records["upper"] - now.records["lower"]
        )
        moves = np.nan_to_num((points - before[known, 1]) / widths, posinf=0, neginf=0)
    ranked = np.argsort(-np.abs(moves), kind="stable")[: np.count_nonzero(moves)]
    ranked = ranked[np.sort(np.unique(now.records["code"][ranked], return_index=True)[1])][
        :N_LISTED
    ]
    times = now.records["time"] if now.rows is None else now.rows.times
    columns = now.records["code"], times, before[known, 1], points, moves
    return list(zip(*(column[ranked].tolist() for column in columns), strict=True))
