"""Running standardisation of vectors with gaps, wild cells, and units that change."""

import math

import numpy as np

from streamcp._numerics.arrays import Floats, records
from streamcp._numerics.compiling import compiled, inlined

MAX_DEVIATIONS = 4.0
MAX_MAGNITUDE = 1e140  # Sums of squares stay finite.

WILD_DEVIATIONS = 8.0
MIN_VALUES = 16  # Fewer say too little of a column to call a value wild.
WILD_RUN, MAX_BLOCK = 12, 256  # The length of a wild block, and the greatest of an ordinary one.
# The moments are stale when their variance is this many times that of the latest values. At the
# first ratio that must last for a quarter of all values, and at the second for two full blocks.
STALE_RATIO, PLAINLY_STALE_RATIO = 16.0, 1e4
MIN_ROUGHNESS = 0.1  # Von Neumann's ratio: 2 for noise, and near 0 for a trend or a season.

# A block is the latest values, all wild or all ordinary, and `block_steps` sums their squared
# differences. The last `n_calm` values have stayed close to `calm_mean`. No jump is accepted until
# `count` has reached `patience`.
SCALER = records(
    *("count", "mean", "squares", "latest", "patience", "n_calm", "calm_mean", "block_is_wild"),
    *("block_count", "block_mean", "block_squares", "block_steps", "block_changes"),
)


@inlined
def welford(count: float, mean: float, squares: float, value: float) -> tuple[float, float, float]:
    """The count, the mean and the sum of squared deviations, with one more value."""
    step = value - mean
    mean += step / (count + 1)
    return count + 1, mean, squares + step * (value - mean)


@inlined
def standardise(column: np.void, value: float) -> float:
    """(value - mean) / deviation, cut at ±MAX_DEVIATIONS; 0 for NaN, or until the column varies."""
    if math.isnan(value) or not column["squares"] > 0:
        return 0.0
    z = (value - column["mean"]) / math.sqrt(column["squares"] / column["count"])
    return min(max(z, -MAX_DEVIATIONS), MAX_DEVIATIONS)


@inlined
def track(column: np.void, value: float) -> None:
    """Take in a value of a stream. A wild one counts as only just wild.

    The moments start afresh from the latest block of values when those are all wild, or have long
    been noise on a far smaller scale. Then the unit has changed, or a wild cell has got in.
    """
    if math.isnan(value):
        return
    value = min(max(value, -MAX_MAGNITUDE), MAX_MAGNITUDE)
    count = column["count"]
    mean = column["mean"]
    squares = column["squares"]
    is_wild = count >= MIN_VALUES and (value - mean) ** 2 * count > WILD_DEVIATIONS**2 * squares > 0
    limit = WILD_DEVIATIONS * math.sqrt(squares / count) if is_wild else 0.0
    _add(column, mean + math.copysign(limit, value - mean) if is_wild else value)

    if is_wild != column["block_is_wild"]:
        _clear_block(column)
        column["block_is_wild"] = is_wild
    _add_to_block(column, value)
    if column["block_count"] >= (WILD_RUN if is_wild else min(max(count / 2, 16.0), MAX_BLOCK)):
        if _has_jumped(column) if is_wild else _is_stale(column):
            column["count"], column["mean"] = column["block_count"], column["block_mean"]
            column["squares"] = column["block_squares"]
            column["n_calm"] = 0.0
        _clear_block(column)


@compiled
def standardise_by_first(objects: Floats, n_first: int) -> Floats:
    """Every row of a table, by the plain means and deviations of its first rows."""
    columns = np.zeros(objects.shape[1], SCALER)
    scaled = np.empty_like(objects)
    for j in range(len(columns)):
        for value in objects[:n_first, j]:
            if not math.isnan(value):
                _add(columns[j], min(max(value, -MAX_MAGNITUDE), MAX_MAGNITUDE))
        for i in range(len(objects)):
            scaled[i, j] = standardise(columns[j], objects[i, j])
    return scaled


@inlined
def _add(column: np.void, value: float) -> None:
    column["count"], column["mean"], column["squares"] = welford(
        column["count"], column["mean"], column["squares"], value
    )


@inlined
def _add_to_block(column: np.void, value: float) -> None:
    if column["block_count"]:
        column["block_steps"] += (value - column["latest"]) ** 2
        column["block_changes"] += value != column["latest"]
    column["latest"] = value
    column["block_count"], column["block_mean"], column["block_squares"] = welford(
        column["block_count"], column["block_mean"], column["block_squares"], value
    )


@inlined
def _clear_block(column: np.void) -> None:
    column["block_count"] = column["block_mean"] = column["block_squares"] = 0.0
    column["block_steps"] = column["block_changes"] = 0.0


@inlined
def _varies(column: np.void) -> bool:
    return 8 * column["block_changes"] >= column["block_count"]


@inlined
def _has_jumped(column: np.void) -> bool:
    """A column that keeps jumping is just a wide one, so each jump must take longer to come."""
    has_jumped = _varies(column) and column["count"] >= column["patience"]
    if has_jumped:
        column["patience"] = 2 * column["count"]
    return has_jumped


@inlined
def _is_stale(column: np.void) -> bool:
    n = column["block_count"]
    squares = column["block_squares"]
    if not column["n_calm"]:
        column["calm_mean"] = column["block_mean"]
    spread = squares / n + (column["block_mean"] - column["calm_mean"]) ** 2
    variance = column["squares"] / column["count"]
    is_noise = column["block_steps"] > MIN_ROUGHNESS * squares
    is_calm = _varies(column) and is_noise and variance > STALE_RATIO * spread
    column["n_calm"] = column["n_calm"] + n if is_calm else 0.0
    is_plain = variance > PLAINLY_STALE_RATIO * spread and column["n_calm"] >= 2 * MAX_BLOCK
    return is_plain or 4 * column["n_calm"] >= column["count"]
