"""Plain synthetic series: independent noise around one or two strong features.

The other series mix so much that none of them is ever sure. These teach the network to be sharp
when a series is clean.
"""

import numpy as np
from draws import Draws

from streamcp._numerics.arrays import Floats


def plain_labels(draw: Draws, seasons: list[float]) -> Floats:
    means = _course(draw) * _season(draw, seasons)
    kind = draw.random.random()
    if kind > 0.82:  # Slow sellers, in which a small change could hardly be seen.
        means = means ** draw.chance(0.25)
        return draw.random.poisson(means / means.mean() * draw.size(0.05, 3)).astype(float)
    if draw.chance(0.8):
        means = means * _incidents(draw, is_coarse=seasons in ([12], [4]))
    if kind < 0.26:
        return means * np.exp(draw.size(0.002, 0.4) * draw.shocks())
    if kind < 0.58:
        labels = means + np.median(means) * draw.size(0.002, 0.15) * draw.shocks()
        return np.abs(labels) if draw.chance(0.7) else labels - draw.between(0, 1.5) * means.mean()
    if kind < 0.76:
        return draw.random.poisson(means / means.mean() * draw.size(2, 300)).astype(float)
    return means


def _course(draw: Draws) -> Floats:
    """Flat, a line, steady growth or decay, or growth that levels off."""
    ages = draw.steps / draw.n_steps
    kind = draw.random.random()
    if kind < 0.48:
        return np.ones(draw.n_steps)
    if kind < 0.55:  # A launch.
        return draw.steps + draw.size(0.5, 5)
    if kind < 0.68:
        return 1 + draw.size(0.1, 10) * (ages if draw.chance(0.75) else 1 - ages)
    if kind < 0.82:
        return np.exp(draw.sign(0.6) * draw.size(0.3, 6) * ages)
    rise = 1 / (1 + np.exp((draw.between(0.1, 0.8) - ages) / draw.size(0.03, 0.2)))
    return draw.size(0.001, 1) + (rise if draw.chance(0.8) else 1 - rise)


def _season(draw: Draws, seasons: list[float]) -> Floats | float:
    """A fixed profile, or a peak of a few steps in an otherwise flat cycle."""
    if not seasons or draw.chance(0.3 if seasons == [12] else 0.5):
        return 1.0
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


def _incidents(draw: Draws, is_coarse: bool) -> Floats:
    """Shifts that last, lone spikes, and dips that pass. A whole month seldom spikes by chance."""
    logs = np.zeros(draw.n_steps)
    if draw.chance(0.55):
        for step in draw.random.integers(draw.n_steps, size=draw.random.integers(1, 3)).tolist():
            logs[step:] += draw.sign() * draw.size(0.1, 1.2)
    if draw.chance(0.5):
        steps = draw.random.integers(draw.n_steps, size=draw.random.integers(1, 4))
        logs[steps] += draw.sign(0.7) * draw.size(0.15, 0.7 if is_coarse else 2.5)
    if draw.chance(0.35):
        start = draw.random.integers(draw.n_steps)
        logs[start : start + round(draw.size(2, 8))] -= draw.size(0.3, 4)
    return np.exp(logs)
