"""The levels of each track, and the blend of the tracks by which a series loses its seasons."""

import math
from typing import Any

import numpy as np

from streamcp._numerics.arrays import Floats
from streamcp._numerics.compiling import inlined
from streamcp.forecasting.experts.network.filters import layout as at


@inlined
def update_tracks(label: float, candidates: Floats, levels: Floats, tracks: np.ndarray) -> None:
    """A step whose factor is near 0, as in an off season, says little of the level."""
    for k in range(at.N_TRACKS):
        track = tracks[k]
        if k and not track.age:
            break
        track.age += 1
        for g in range(at.N_TRACK_LEVELS):
            place = k * at.N_TRACK_LEVELS + g
            gain = max(at.TRACK_GAINS[g], 1 / (track.age + 2 * (k > 0)))
            divisor = max(gain * track.factor + 1 - gain, 0.2)
            levels[place] += gain * (label - candidates[place]) / divisor


@inlined
def blend_tracks(
    n_tracks: int,
    levels: Floats,
    tracks: np.ndarray,
    errors: Floats,
    counts: Floats,
    state: Any,
    candidates: Floats,
) -> None:
    """Write the tracks' candidates, and blend their factors and shifts by their errors."""
    least = math.inf
    for k in range(n_tracks):
        track = tracks[k]
        place = k * at.N_TRACK_LEVELS
        for g in range(at.N_TRACK_LEVELS):
            candidates[place + g] = levels[place + g] * track.factor + track.shift
        error = errors[place + 1] + min(errors[place], errors[place + 2]) + 1e-300
        track.weight = error * (1 + 2 / counts[place]) if counts[place] > 1 else 1e300
        least = min(least, track.weight)
    total = state.factor = state.shift = 0.0
    for k in range(n_tracks):
        weight = (least / tracks[k].weight) ** 8 * (1 if k else 2)
        total += weight
        state.factor += weight * tracks[k].factor
        state.shift += weight * tracks[k].shift
    state.factor /= total
    state.shift /= total
