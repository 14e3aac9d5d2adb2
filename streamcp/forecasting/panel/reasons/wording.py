"""The parts of forecasts in plain words."""

from collections.abc import Hashable

import numpy as np

from streamcp._numerics.arrays import Floats
from streamcp.forecasting.panel.reasons.workings import (
    ADJUSTMENT,
    HOLIDAYS,
    LEVEL,
    OBSERVED,
    SEASON,
    TREND,
)
from streamcp.forecasting.panel.totals.ahead import Ahead

MAX_NAMED = 5
LEAST_SHARE = 0.005  # Of the largest forecast. A part that is never larger goes unnamed.
_SUBJECTS: dict[Hashable, str] = {
    TREND: "the trend",
    SEASON: "the season",
    HOLIDAYS: "the holiday calendar",
    ADJUSTMENT: "your adjustment",
    OBSERVED: "what has been observed",
}


def in_words(ahead: Ahead, parts: dict[Hashable, Floats]) -> str:
    """Say what the level is, and how far the largest other parts move the sum of all series."""
    if not len(ahead):
        return "There are no forecasts."
    times = np.unique(ahead.horizons + ahead.origin_steps, return_inverse=True)[1]
    # A time for which some series have no forecast would seem to have a lower level.
    is_full = np.bincount(times) == np.bincount(times).max()
    sums = {name: np.bincount(times, part)[is_full] for name, part in parts.items()}
    least = LEAST_SHARE * np.abs(sum(sums.values())).max()
    level = _figure(sums.pop(LEVEL).mean())
    sizes = {name: np.abs(part).max() for name, part in sums.items()}
    named = sorted((name for name in sizes if sizes[name] > least), key=lambda name: -sizes[name])
    moves = [f"{_SUBJECTS.get(name, name)} {_move(sums[name], least)}" for name in named]
    n_series = len(np.unique(ahead.codes[is_full[times]]))
    whose = f"All {n_series:,} series together have" if n_series > 1 else "The forecast has"
    unit = " a step" if ahead.over is None else " on average" * bool(is_full.sum() > 1)
    text = f"{whose} a level of {level}{unit}"
    if not moves:
        return f"{text}, and little else moves it."
    text += f". On top of that, {'; '.join(moves[:MAX_NAMED])}."
    if any(name not in _SUBJECTS for name in named[:MAX_NAMED]):
        text += " A feature's part is what went with it in the past, and need not be its cause."
    return text


def _move(values: np.ndarray, least: float) -> str:
    """What a part does, of which a move that is under the least counts as none."""
    low = values.min()
    high = values.max()
    if low < -least and high > least:
        return f"moves it by {_figure(low)} to +{_figure(high)}"
    size = max(high, -low)
    verb = "adds" if high > least else "takes away"
    return f"{verb} {'as much as ' * bool(high - low > 0.05 * size)}{_figure(size)}"


def _figure(value: float) -> str:
    """To three digits."""
    rounded = float(f"{value:.3g}")
    return f"{rounded:,.0f}" if 1000 <= abs(rounded) < 1e15 else f"{rounded:z.3g}"
