"""How much each standardised column tells about the label, taken on its own."""

import math

import numpy as np

from streamcp._arrays import Floats
from streamcp._compiled import lean

N_BINS = 24
BIN_SPAN = 2.5  # The bins cover this many deviations each way; the outer ones take the rest.
PRIOR_ROWS = 5
MIN_WEIGHT = 0.02

_SUMS = ("count", "z", "zz", "zy", "y", "yy", "between_bins", "n_bins")
PROFILE = np.dtype(
    [(name, np.float64) for name in _SUMS]
    + [("bin_count", np.float64, N_BINS), ("bin_y", np.float64, N_BINS)]
)


@lean
def update_profiles(profiles: np.ndarray, z: Floats, label: float, weights: Floats) -> None:
    """Take in a row, and write the columns' new weights, as a vector of length 1."""
    squares = 0.0
    for j in range(len(z)):
        profile = profiles[j]
        _add_to_profile(profile, z[j], label)
        weights[j] = _correlation(profile) + MIN_WEIGHT + 1 / math.sqrt(profile["count"])
        squares += weights[j] * weights[j]
    for j in range(len(z)):
        weights[j] /= math.sqrt(squares)


@lean
def marginal_effect(profiles: np.ndarray, weights: Floats, z: Floats) -> float:
    """How far the labels in this row's bins have lain from the mean, averaged over the columns.

    It carries shapes that are too sharp for a smooth kernel, such as the effect of the hour.
    """
    effect = 0.0
    for j in range(len(z)):
        profile, b = profiles[j], _bin(z[j])
        count = profile["bin_count"][b]
        excess = profile["bin_y"][b] - count * profile["y"] / max(profile["count"], 1.0)
        effect += weights[j] * weights[j] * excess / (count + PRIOR_ROWS)
    return effect


@lean
def _bin(z: float) -> int:
    return min(max(int((z + BIN_SPAN) * (N_BINS / (2 * BIN_SPAN))), 0), N_BINS - 1)


@lean
def _add_to_profile(profile: np.void, z: float, y: float) -> None:
    profile["count"] += 1
    profile["z"] += z
    profile["zz"] += z * z
    profile["zy"] += z * y
    profile["y"] += y
    profile["yy"] += y * y
    b = _bin(z)
    count, total = profile["bin_count"][b], profile["bin_y"][b]
    profile["bin_count"][b], profile["bin_y"][b] = count + 1, total + y
    profile["n_bins"] += count == 0
    profile["between_bins"] += (total + y) * (total + y) / (count + 1)
    profile["between_bins"] -= total * total / max(count, 1.0)


@lean
def _correlation(profile: np.void) -> float:
    """The greater of |Pearson's r| and the correlation ratio over the bins, less its bias."""
    n, mean = profile["count"], profile["y"] / profile["count"]
    z_squares = profile["zz"] - profile["z"] * profile["z"] / n
    y_squares = profile["yy"] - profile["y"] * mean
    if z_squares <= 1e-9 or y_squares <= 1e-13 * profile["yy"]:  # No more than rounding.
        return 0.0
    products = profile["zy"] - profile["z"] * mean
    linear = products * products / (z_squares * y_squares)
    binned = (profile["between_bins"] - profile["y"] * mean) / y_squares
    return math.sqrt(min(max(linear, binned - (profile["n_bins"] - 1) / n), 1.0))
