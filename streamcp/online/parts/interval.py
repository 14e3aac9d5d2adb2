"""The forecast, the spread and the level together: one compiled call each to predict and learn."""

from typing import NamedTuple

import numpy as np

from streamcp._arrays import Floats
from streamcp._compiled import direct
from streamcp.online.parts.forecast import SIGHT, Forecaster, learn_label, look
from streamcp.online.parts.level import debt_of, least_share, reach, settle
from streamcp.online.parts.spread import (
    MIN_ERROR,
    Spread,
    learn_error,
    spreads,
    usual_error,
    write_hints,
)
from streamcp.online.parts.window import Window, add_scores, ordered_scores

# What a round must keep until its label comes, beside Φ and the hints.
NOTE = np.dtype(
    [("sight", SIGHT), ("forecast", np.float64), ("usual", np.float64), ("spreads", np.float64, 2)]
)


class Widths(NamedTuple):
    """All that an interval depends on beyond the forecast."""

    spread: Spread
    window: Window
    accounts: Floats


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
    """The forecast (`given`, unless that is NaN) and the interval's reach below and above it."""
    note = notes[0]
    look(forecaster, x, phi, note["sight"])
    z = forecaster.row[: len(x)]
    forecast = note["forecast"] = note["sight"]["forecast"] if np.isnan(given) else given
    note["usual"] = usual_error(widths.spread)
    write_hints(widths.spread, z, note["sight"], forecast, hints)
    below, above = spreads(widths.spread, hints, note["usual"])
    note["spreads"][0], note["spreads"][1] = below, above
    return (
        forecast,
        reach(ordered_scores(widths.window, 0), below, share, debt_of(widths.accounts, group, 0)),
        reach(ordered_scores(widths.window, 1), above, share, debt_of(widths.accounts, group, 1)),
    )


@direct
def conclude(
    forecaster: Forecaster,
    widths: Widths,
    x: Floats,
    label: float,
    missed: tuple[bool, bool],
    group: int,
    share: float,
    phi: Floats,
    hints: Floats,
    notes: np.ndarray,
) -> None:
    """Teach every part the label of a round that `issue` began."""
    note = notes[0]
    residual = label - note["forecast"]
    learn_label(forecaster, x, phi, note["sight"], label, abs(residual))
    learn_error(widths.spread, hints, note["usual"], residual)
    below, above = note["spreads"][0], note["spreads"][1]
    if note["usual"] == MIN_ERROR:  # The round had no error to go by, so measure it by today's.
        below = above = usual_error(widths.spread)
    add_scores(widths.window, -residual / below, residual / above)
    for side in range(2):
        settle(widths.accounts, group, side, missed[side], share)


@direct
def p_value(widths: Widths, notes: np.ndarray, group: int, side: int, distance: float) -> float:
    """The significance level from which a label this far out on this side is not covered."""
    ordered, debt = ordered_scores(widths.window, side), debt_of(widths.accounts, group, side)
    return min(2 * least_share(ordered, notes[0]["spreads"][side], distance, debt), 1.0)
