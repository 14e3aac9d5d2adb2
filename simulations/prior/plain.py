"""Plain synthetic series: independent noise around one or two strong features.

The other series mix so much that none of them is ever sure. These teach the network to be sharp
when a series is clean.
"""

from enum import Enum, auto

import numpy as np
from draws import Draws

from streamcp._numerics.arrays import Floats


class Style(Enum):
    """Which series are drawn."""

    MIXED = auto()  # Any, of which some are plain.
    SUDDEN = auto()  # Plain ones with about one incident, however short they are.
    STEADY = auto()  # Slow sellers whose rate stands still, and list prices.
    LINEAR = auto()  # Plain ones that keep to a straight line, most of them with a season.


def plain_labels(draw: Draws, seasons: list[float], style: Style) -> Floats:
    is_steady = style is Style.STEADY
    means = np.ones(draw.n_steps) if is_steady else _means(draw, seasons, style)
    if draw.chance({Style.MIXED: 0.06, Style.STEADY: 0.8}.get(style, 0)):
        return draw.random.poisson(means / means.mean() * draw.size(0.05, 3)).astype(float)
    every = draw.n_steps if style is Style.SUDDEN else draw.size(60, 3000)
    means = means * _incidents(draw, every, is_coarse=seasons in ([12], [4]))
    if is_steady:
        return means * draw.size(0.1, 1000)
    kind = draw.random.random()
    if kind < 0.32:
        return means * np.exp(draw.size(0.002, 0.4) * draw.shocks())
    if kind < 0.71:
        labels = means + np.median(means) * draw.size(0.002, 0.15) * draw.shocks()
        return np.abs(labels) if draw.chance(0.7) else labels - draw.between(0, 1.5) * means.mean()
    if kind < 0.93:
        return draw.random.poisson(means / means.mean() * draw.size(2, 300)).astype(float)
    return means


def _means(draw: Draws, seasons: list[float], style: Style) -> Floats:
    """A course with a season, which multiplies it or is added to it."""
    is_linear = style is Style.LINEAR
    course = _line(draw) if is_linear else _course(draw)
    if not seasons or draw.chance(0.3 if is_linear or seasons == [12] else 0.5):
        return course
    season = _season(draw, seasons)
    if is_linear and draw.chance(0.5):
        return course + course.mean() * season
    return course * season


def _line(draw: Draws) -> Floats:
    ages = draw.steps / draw.n_steps
    return 1 + draw.size(0.1, 10) * (ages if draw.chance(0.75) else 1 - ages)


def _course(draw: Draws) -> Floats:
    """Flat, a line, steady growth or decay, or growth that levels off."""
    ages = draw.steps / draw.n_steps
    kind = draw.random.random()
    if kind < 0.48:
        return np.ones(draw.n_steps)
    if kind < 0.55:  # A launch.
        return draw.steps + draw.size(0.5, 5)
    if kind < 0.68:
        return _line(draw)
    if kind < 0.82:
        return np.exp(draw.sign(0.6) * draw.size(0.3, 6) * ages)
    rise = 1 / (1 + np.exp((draw.between(0.1, 0.8) - ages) / draw.size(0.03, 0.2)))
    return draw.size(0.001, 1) + (rise if draw.chance(0.8) else 1 - rise)


def _season(draw: Draws, seasons: list[float]) -> Floats:
    """A fixed profile, or a peak of a few steps in an otherwise flat cycle."""
    season = seasons[draw.random.integers(len(seasons))]
    length = round(season)
    if length > 400 or draw.chance(0.4 if length == 12 else 0.9):
        profile = np.exp(draw.size(0.05, 0.8) * draw.profile(length).clip(-4, 4))
    else:
        profile = np.ones(length)
        peak = draw.random.integers(length)
        height = draw.size(0.5, 25)
        for back in range(min(draw.random.choice([1, 2, 2, 2, 3]), length // 2)):
            profile[peak - back] += height * draw.between(0.1, 0.6) ** back
    return profile[((draw.steps + 0.75) % season).astype(int) % length]


def _incidents(draw: Draws, every: float, is_coarse: bool) -> Floats:
    """Shifts that last, lone spikes, and dips that pass. A whole month seldom spikes by chance."""
    logs = np.zeros(draw.n_steps)
    for step in np.flatnonzero(draw.events(every)).tolist():
        kind = draw.random.random()
        if kind < 0.25:
            logs[step:] += draw.sign(0.6) * draw.size(0.1, 1.2)
        elif kind < (0.55 if is_coarse else 0.8):
            logs[step] += draw.sign(0.75) * draw.size(0.15, 0.7 if is_coarse else 2.5)
        else:
            logs[step : step + round(draw.size(2, 8))] -= draw.size(0.3, 4)
    return np.exp(logs.clip(-8, 8))
