"""The forecast, the spread and the level together: one compiled call each to predict and learn."""

import math
from typing import NamedTuple

import numpy as np

from streamcp._arrays import Floats
from streamcp._compiled import direct, lean
from streamcp.data.bounds import from_unit, to_unit
from streamcp.online.parts.forecast import SIGHT, Forecaster, learn_label, look
from streamcp.online.parts.level import Accounts, debt_of, least_share, reach, settle
from streamcp.online.parts.spread import (
    MIN_ERROR,
    Spread,
    learn_error,
    spreads,
    usual_error,
    write_hints,
)
from streamcp.online.parts.window import Window, add_scores, ordered_scores

# The alarm's resolution in root mean square errors and, for nearly perfect forecasts, label scales.
RESOLUTION, MIN_RESOLUTION = 0.6, 0.03

# What a round must keep until its label comes, beside Φ and the hints.
NOTE = np.dtype(
    [("sight", SIGHT), ("forecast", np.float64), ("usual", np.float64), ("spreads", np.float64, 2)]
)


class Widths(NamedTuple):
    """All that an interval depends on beyond the forecast. `low` and `high` are the bounds."""

    spread: Spread
    window: Window
    accounts: Accounts
    low: float
    high: float


@direct
def issue(
    forecaster: Forecaster,
    widths: Widths,
    x: Floats,
    given: float,
    group: int,
    share: float,
    phi: Floats,
    hints: Floats,
    notes: np.ndarray,
) -> tuple[float, float, float]:
    """The forecast, which is `given` unless that is NaN, and the two ends, in the user's units."""
    note, low, high = notes[0], widths.low, widths.high
    look(forecaster, x, phi, note["sight"])
    unit = note["forecast"] = (
        note["sight"]["forecast"] if np.isnan(given) else to_unit(given, low, high)
    )
    note["usual"] = usual_error(widths.spread)
    write_hints(widths.spread, forecaster.row[: len(x)], note["sight"], unit, hints)
    note["spreads"][0], note["spreads"][1] = spreads(widths.spread, hints, note["usual"])

    forecast = from_unit(unit, low, high) if np.isnan(given) else given
    lower = from_unit(unit - _reach(widths, note, group, 0, share), low, high)
    upper = from_unit(unit + _reach(widths, note, group, 1, share), low, high)
    return forecast, min(lower, forecast), max(upper, forecast)


@direct
def conclude(
    forecaster: Forecaster,
    widths: Widths,
    x: Floats,
    y: float,
    missed: tuple[bool, bool],
    group: int,
    share: float,
    phi: Floats,
    hints: Floats,
    notes: np.ndarray,
) -> float:
    """Teach every part the label of a round that `issue` began.

    Returns the alarm's resolution: as the model learns, its errors shift by less than this.
    """
    note, sight, labels = notes[0], notes[0]["sight"], forecaster.labels[0]
    label = to_unit(y, widths.low, widths.high)
    residual = label - note["forecast"]
    if sight["n_labels"] == 0:  # A blind guess tells nothing of the errors to come.
        residual = label - labels["mean"] if labels["count"] else 0.0
    settle(widths.accounts, group, missed, share, labels["count"] - sight["n_labels"])
    learn_label(forecaster, x, phi, sight, label, abs(residual))
    learn_error(widths.spread, hints, note["usual"], residual)

    below, above = note["spreads"][0], note["spreads"][1]
    if note["usual"] == MIN_ERROR:  # The round had no error to go by, so measure it by today's.
        below = above = usual_error(widths.spread)
    add_scores(widths.window, -residual / below, residual / above)
    error = math.sqrt(widths.spread.errors[0]["square"])
    resolution = max(RESOLUTION * error, MIN_RESOLUTION * sight["scale"])
    return resolution * (widths.high - widths.low) / 2


@direct
def p_value(widths: Widths, notes: np.ndarray, group: int, side: int, distance: float) -> float:
    """The significance level from which a label this far out on this side is not covered."""
    ordered, debt = ordered_scores(widths.window, side), debt_of(widths.accounts, group, side)
    return min(2 * least_share(ordered, notes[0]["spreads"][side], distance, debt), 1.0)


@lean
def _reach(widths: Widths, note: np.void, group: int, side: int, share: float) -> float:
    debt = debt_of(widths.accounts, group, side)
    return reach(ordered_scores(widths.window, side), note["spreads"][side], share, debt)
