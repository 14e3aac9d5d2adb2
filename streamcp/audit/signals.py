"""What the Sceptics see of a row before its label: as the diagnosis names it, and standardised."""

import math

import numpy as np

from streamcp._numerics.arrays import Floats
from streamcp._numerics.compiling import inlined
from streamcp.audit import cycles
from streamcp.audit.roster import (
    FIRST_CYCLE,
    FIRST_FEATURE,
    FORECAST,
    LAST_ERROR,
    MIX,
    PAIRS,
    RECENT_ERRORS,
    ROUND,
    SURPRISE,
)
from streamcp.data.scaler import SCALER, standardise, track


@inlined
def observe(
    now: np.void,
    is_category: np.ndarray,
    is_mean: bool,
    is_dated: bool,
    forecast: float,
    time: float,
    x: Floats,
    values: Floats,
) -> None:
    """Write the row's signals. Of an interval, the forecast that is given is its width."""
    values[FORECAST] = forecast if math.isfinite(forecast) else math.nan
    values[ROUND] = now["n_rounds"]
    values[SURPRISE] = 0.0 if is_mean else math.nan
    values[LAST_ERROR], values[RECENT_ERRORS] = now["last_error"], now["recent_errors"]
    values[MIX] = values[PAIRS] = 0.0 if len(x) else math.nan
    for c, phase in enumerate(cycles.phases(time, is_dated)):
        values[FIRST_CYCLE + c] = math.nan if now["ignores_cycles"] else phase
    for j in range(len(x)):
        values[FIRST_FEATURE + j] = math.nan if is_category[j] and x[j] != 1 else x[j]


@inlined
def track_all(flat_scalers: Floats, is_category: np.ndarray, values: Floats) -> None:
    scalers = flat_scalers.view(SCALER)
    for j in range(len(values)):
        if _is_measured(j, is_category):
            track(scalers[j], values[j])


@inlined
def standardise_all(
    flat_scalers: Floats, is_category: np.ndarray, values: Floats, signals: Floats
) -> None:
    scalers = flat_scalers.view(SCALER)
    for j in range(len(values)):
        signals[j] = values[j]
        if FIRST_CYCLE <= j < FIRST_FEATURE:
            signals[j] = cycles.standardised(values[j], cycles.LENGTHS[j - FIRST_CYCLE])
        elif _is_measured(j, is_category) and not math.isnan(values[j]):
            signals[j] = standardise(scalers[j], values[j])


@inlined
def _is_measured(signal: int, is_category: np.ndarray) -> bool:
    return signal < MIX or (signal >= FIRST_FEATURE and not is_category[signal - FIRST_FEATURE])
