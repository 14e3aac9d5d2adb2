"""How much a standardised column tells about the label, taken on its own."""

import math

import numpy as np

from streamcp._numerics.arrays import records
from streamcp._numerics.compiling import inlined

N_BINS = 24
BIN_SPAN = 2.5  # The bins cover this many deviations each way; the outer ones take the rest.
PRIOR_ROWS = 5  # A bin's effect is shrunk as if it also held this many rows with the mean label.

# These are sums over the rows, of the column z, the label y and their products. `between_bins` sums
# (a bin's total of y)² / its count, and `n_bins` counts the bins that are not empty.
PROFILE = records(
    *("n_rows", "z", "zz", "zy", "y", "yy", "between_bins", "n_bins"),
    bin_count=(np.float64, N_BINS),
    bin_y=(np.float64, N_BINS),
)


@inlined
def add_to_profile(profile: np.void, z: float, y: float) -> None:
    profile["n_rows"] += 1
    profile["z"] += z
    profile["zz"] += z * z
    profile["zy"] += z * y
    profile["y"] += y
    profile["yy"] += y * y
    b = _bin(z)
    count = profile["bin_count"][b]
    total = profile["bin_y"][b]
    profile["bin_count"][b] = count + 1
    profile["bin_y"][b] = total + y
    profile["n_bins"] += count == 0
    profile["between_bins"] += (total + y) * (total + y) / (count + 1)
    profile["between_bins"] -= total * total / max(count, 1.0)


@inlined
def correlation(profile: np.void) -> float:
    """The greater of |Pearson's r| and the correlation ratio over the bins, less its bias."""
    n = profile["n_rows"]
    mean = profile["y"] / profile["n_rows"]
    z_squares = profile["zz"] - profile["z"] * profile["z"] / n
    y_squares = profile["yy"] - profile["y"] * mean
    if z_squares <= 1e-9 or y_squares <= 1e-13 * profile["yy"]:  # No more than rounding.
        return 0.0
    products = profile["zy"] - profile["z"] * mean
    linear = products * products / (z_squares * y_squares)
    binned = (profile["between_bins"] - profile["y"] * mean) / y_squares
    return math.sqrt(min(max(linear, binned - (profile["n_bins"] - 1) / n), 1.0))


@inlined
def binned_effect(profile: np.void, z: float) -> float:
    """How far the labels in this value's bin have lain from the mean.

    It carries shapes that are too sharp for a smooth kernel, such as the effect of the hour.
    """
    b = _bin(z)
    count = profile["bin_count"][b]
    excess = profile["bin_y"][b] - count * profile["y"] / max(profile["n_rows"], 1.0)
    return excess / (count + PRIOR_ROWS)


@inlined
def _bin(z: float) -> int:
    position = (z + BIN_SPAN) * (N_BINS / (2 * BIN_SPAN))
    return N_BINS - 1 if position >= N_BINS else int(position) if position > 0 else 0
