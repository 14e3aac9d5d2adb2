"""The filters of a season: each phase's means across cycles, and a smooth profile of harmonics.

A phase is measured against the mean of the cycle that is centred on it, which is known half a cycle
later. Until then it is measured against the latest mean, carried on by its slope, and counts less.
Each season explains what the shorter ones leave.
"""

import math

import numpy as np

from streamcp._numerics.arrays import Floats
from streamcp._numerics.compiling import inlined
from streamcp.forecasting.experts.network.filters.cycles import cycle_before
from streamcp.forecasting.experts.network.filters.layout import (
    FIRST_CYCLE,
    FROM_CYCLES,
    N_HARMONICS,
    N_TRACK_LEVELS,
    PROFILE_GAINS,
    TRACKS_A_SEASON,
)
from streamcp.forecasting.experts.network.filters.levels import median_of_three

UNCENTRED_WEIGHT = 0.4
HARMONIC_MEMORY = 12  # In cycles.
PHASE_GAIN = 0.2


@inlined
def update_season(
    j: int,
    now: int,
    season: float,
    first_day: float,
    error: float,
    is_zero: bool,
    steps: np.ndarray,
    phases: np.ndarray,
    profiles: np.ndarray,
    harmonics: Floats,
    tracks: np.ndarray,
    track_levels: Floats,
) -> None:
    """Take in a step, which may be a gap. The tracks start when the first cycle is complete."""
    length = int(season + 0.5)
    first = 1 + j * TRACKS_A_SEASON
    phase = phases[j, now]
    phase.before = cycle_before(now, season, first_day)
    phase.shift = tracks[max(first - 4, 0)].shift
    phase.factor = tracks[max(first - 2, 0)].factor
    phase.rest = tracks[max(first - 2, 0)].shift
    total = steps[now].total - (steps[now - length].total if now >= length else 0.0)
    count = steps[now].count - (steps[now - length].count if now >= length else 0.0)
    phase.mean = total / count if count else phases[j, now - 1].mean
    _update_phase(j, now, error, is_zero, phases)
    _update_medians(j, now, steps, phases)
    if now < length - 1:
        tracks[first + 3].factor = 1.0
        return
    is_first = now == length - 1
    gain = 2 / min(now + 1, HARMONIC_MEMORY * length)
    for past in range(0 if is_first else now, now + 1):
        excess = steps[past].label - phase.mean * phases[j, past].factor - phases[j, past].rest
        if not math.isnan(excess):
            excess -= 0.0 if is_first else tracks[first + 4].shift - phase.rest
            _smooth_shift(j, past, season, harmonics, gain * excess)
    # The first cycle is measured again when the second has shown the slope.
    ripe = now - length // 2
    for past in range(0 if is_first or now == 2 * length - 1 else ripe, ripe + 1):
        _update_profile(j, past, now, length, steps, phases, profiles)
    for k in range(first, first + TRACKS_A_SEASON if is_first else first):
        tracks[k].age = 1.0
        for g in range(N_TRACK_LEVELS):
            track_levels[k * N_TRACK_LEVELS + g] = phase.mean


@inlined
def _update_profile(
    j: int,
    step: int,
    now: int,
    length: int,
    steps: np.ndarray,
    phases: np.ndarray,
    profiles: np.ndarray,
) -> None:
    """Add the label of a step to the profiles that its phase had a cycle before."""
    before = phases[j, step].before
    label = steps[step].label
    centred = step + length // 2
    end = min(max(centred, length - 1), now)
    span = min(length, now - length + 1)
    mean = phases[j, end].mean
    if end != centred and span >= length // 2:
        first = end - span if centred > end else end
        mean += (phases[j, first + span].mean - phases[j, first].mean) * (centred - end) / length
    shorter = phases[j, step]
    for k in range(len(PROFILE_GAINS)):
        profile = profiles[j, step, k]
        if before >= 0:
            profiles[j, step, k] = profiles[j, before, k]
        else:
            profile.weight = profile.label = profile.expected = profile.excess = 0.0
        if math.isnan(label):
            continue
        weight = 1.0 if end == centred else UNCENTRED_WEIGHT
        excess = label - mean - shorter.shift
        surprise = abs(excess - profile.excess)
        if k and profile.weight > 1.2 and surprise > 3 * phases[j, before].error:
            weight *= max(3 * phases[j, before].error / surprise, 0.1)
        profile.weight = profile.weight * (1 - PROFILE_GAINS[k]) + weight
        gain = weight / profile.weight
        profile.label += gain * (label - profile.label)
        profile.expected += gain * (mean * shorter.factor - profile.expected)
        profile.excess += gain * (excess - profile.excess)


@inlined
def _smooth_shift(j: int, step: int, season: float, harmonics: Floats, move: float) -> float:
    """The harmonics' sum at a step. They then move that sum by about so much each."""
    angle = 2 * math.pi * step / season
    first_cosine = math.cos(angle)
    first_sine = math.sin(angle)
    cosine = 1.0
    sine = 0.0
    shift = 0.0
    for k in range(min(N_HARMONICS, max(int(season) // 6, 1))):
        place = 2 * (j * N_HARMONICS + k)
        turned = cosine * first_cosine - sine * first_sine
        sine = sine * first_cosine + cosine * first_sine
        cosine = turned
        shift += harmonics[place] * cosine + harmonics[place + 1] * sine
        harmonics[place] += move * cosine
        harmonics[place + 1] += move * sine
    return shift


@inlined
def aim_tracks(
    j: int,
    target: int,
    source: int,
    origin: int,
    season: float,
    is_positive: bool,
    steps: np.ndarray,
    phases: np.ndarray,
    profiles: np.ndarray,
    harmonics: Floats,
    tracks: np.ndarray,
    candidates: Floats,
) -> None:
    """Set a season's tracks for a target, whose phase was last seen at `source`.

    The candidates that come straight from the profiles are written too.
    """
    length = int(season + 0.5)
    if source > origin - length // 2:
        _update_profile(j, source, origin, length, steps, phases, profiles)
    first = 1 + j * TRACKS_A_SEASON
    added = tracks[max(first - 4, 0)]
    multiplied = tracks[max(first - 2, 0)]
    place = FIRST_CYCLE + j * FROM_CYCLES
    for k in range(len(PROFILE_GAINS)):
        profile = profiles[j, source, k]
        tracks[first + k].factor = 1.0
        tracks[first + k].shift = added.shift + profile.excess
        track = tracks[first + 2 + k]
        track.factor = 1.0
        track.shift = added.shift + profile.excess
        if is_positive:
            margin = 0.01 * phases[j, origin].mean + 0.01 * profile.expected
            ratio = (profile.label + margin) / (profile.expected + margin) if margin > 0 else 1.0
            track.factor = multiplied.factor * min(max(ratio, 0.0), 100.0)
            track.shift = 0.0
        candidates[place + k] = profile.label if profile.weight else math.nan
    tracks[first + 4].factor = multiplied.factor
    tracks[first + 4].shift = multiplied.shift + _smooth_shift(j, target, season, harmonics, 0.0)
    candidates[place + 2] = phases[j, origin].mean * track.factor + track.shift
    candidates[place + 3] = steps[source].value
    candidates[place + 4] = phases[j, source].median
    candidates[place + 5] = phases[j, source].median + phases[j, origin].usual_offset


@inlined
def _update_phase(j: int, step: int, error: float, is_zero: bool, phases: np.ndarray) -> None:
    """Keep the running error and the share of zeros of a step's phase. An error of NaN is a gap."""
    phase = phases[j, step]
    before = phase.before
    phase.count = phases[j, before].count if before >= 0 else 0.0
    phase.error = phases[j, before].error if before >= 0 else 0.0
    phase.zeros = phases[j, before].zeros if before >= 0 else 0.0
    if not math.isnan(error):
        phase.count += 1
        gain = max(PHASE_GAIN, 1 / phase.count)
        phase.error += gain * (error - phase.error)
        phase.zeros += gain * (is_zero - phase.zeros)


@inlined
def _update_medians(j: int, step: int, steps: np.ndarray, phases: np.ndarray) -> None:
    """They are untouched by one odd cycle, such as a year with a dip, which moves every mean."""
    phase = phases[j, step]
    value = steps[step].value
    before = phase.before
    usual = phases[j, before].median if before >= 0 else math.nan
    phase.median = usual if math.isnan(value) else value
    phase.offset = phases[j, step - 1].usual_offset if step else 0.0
    if not math.isnan(value - usual):
        phase.offset = value - usual
        earliest = phases[j, before].before
        second = steps[before].value
        third = steps[earliest].value if earliest >= 0 else math.nan
        has_three = not math.isnan(second + third)
        phase.median = median_of_three(value, second, third) if has_three else (value + usual) / 2
    phase.usual_offset = median_of_three(
        phase.offset, phases[j, max(step - 1, 0)].offset, phases[j, max(step - 2, 0)].offset
    )
