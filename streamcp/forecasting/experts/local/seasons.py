"""Seasonal indices, shrunk towards none by how much of them is noise."""

import numpy as np

from streamcp._numerics.arrays import Floats, Integers
from streamcp._numerics.compiling import inlined

SLOW, QUICK = 0.88, 0.5  # How much a cycle weighs, beside the next one.
MAX_ROUGHENING = 1.2
MIN_SMOOTHED = 50  # In a longer season, neighbouring phases lend each other strength.


@inlined
def take_out_season(x: Floats, phases: Integers, m: int, n: int, indices: Floats) -> float:
    """Subtract a season of m steps from the first n values, and return its strength, from 0 to 1.

    The values past those, which stand for the future, lose the season too. `indices` gets the
    quicker version of the season, less the slow one, added at each place.
    """
    if m < 2 or n < m + max(m // 2, 3):
        return 0.0
    swings = _detrended(x, m, n)
    sums = np.zeros((7, m + 2))
    slow = quick = 1.0
    slow_decay, quick_decay = SLOW ** (1 / m), QUICK ** (1 / m)
    for t in range(n - 1, -1, -1):
        p, swing = phases[t], swings[t]
        sums[0, p] += slow * swing
        sums[1, p] += slow
        sums[2, p] += slow * slow
        sums[3, p] += slow * swing * swing
        sums[4, p] += quick * swing
        sums[5, p] += quick
        slow, quick = slow * slow_decay, quick * quick_decay + 1e-100

    # A phase's mean is as uncertain as its values are scattered, over how many of them count.
    means, smooth, scatter, freedom, uncertainty = sums[0], sums[6], 0.0, 1e-300, 0.0
    for p in range(m + 2):
        weight = sums[1, p]
        if weight:
            means[p] /= weight
            scatter += sums[3, p] - weight * means[p] ** 2
            freedom += weight - sums[2, p] / weight
            uncertainty += sums[2, p] / weight**2 / m
    noise, reach = max(scatter, 0.0) / freedom * uncertainty, m // 24 if m >= MIN_SMOOTHED else 0
    smooth_size = rough_size = 1e-300
    for p in range(m + 2):
        for q in range(p - reach, p + reach + 1):
            smooth[p] += means[q % m if reach else q] / (2 * reach + 1)
        smooth_size += smooth[p] ** 2 / m
        rough_size += (means[p] - smooth[p]) ** 2 / m
    strength = max(1 - noise / (2 * reach + 1) / smooth_size, 0.0)
    rough_strength = max(1 - noise / rough_size, 0.0)
    for p in range(m + 2):
        smooth[p] = strength * smooth[p] + rough_strength * (means[p] - smooth[p])

    # A trend that bends can pass for a season. Taking that out would make the series rougher.
    before = after = 0.0
    for t in range(2, n):
        bend = x[t] - 2 * x[t - 1] + x[t - 2]
        before += bend**2
        after += (bend - smooth[phases[t]] + 2 * smooth[phases[t - 1]] - smooth[phases[t - 2]]) ** 2
    if not after <= MAX_ROUGHENING * before:
        return 0.0
    for t in range(len(x)):
        p = phases[t]
        x[t] -= smooth[p]
        indices[t] += sums[4, p] / sums[5, p] - means[p] if sums[5, p] else 0.0
    return strength


@inlined
def _detrended(x: Floats, m: int, n: int) -> Floats:
    """Less a centred moving average, which goes on at either end with its mean slope."""
    swings, half, total = np.empty(n), m // 2, 0.0
    for t in range(2 * half + 1):
        total += x[t]
    for t in range(half, n - half):
        swings[t] = (total - (0.0 if m % 2 else (x[t - half] + x[t + half]) / 2)) / m
        total += x[min(t + half + 1, n - 1)] - x[t - half]
    first, last = swings[half], swings[n - half - 1]
    slope = (last - first) / max(n - 2 * half - 1, m)
    for t in range(half):
        swings[t], swings[n - 1 - t] = first - slope * (half - t), last + slope * (half - t)
    for t in range(n):
        swings[t] = x[t] - swings[t]
    return swings
