"""What an example looks up in the past: order statistics, analogues and errors at its horizon."""

import math

import numpy as np

from streamcp._numerics.arrays import Floats
from streamcp._numerics.compiling import inlined
from streamcp.forecasting.experts.network.filters.layout import (
    ANALOGUE,
    FIRST_HORIZON_ERROR,
    FIRST_MEDIAN_ERROR,
    FIRST_PHASE_ERROR,
    FIRST_PHASE_VALUE,
    FIRST_RECALLED,
    FIRST_RECENT,
    FIRST_SEASON_TRAIT,
    FIRST_SIZE,
    MOVED_ANALOGUE,
    PHASE_VALUES,
    RECALLED,
    RECENT_MEDIAN,
    SEASON_TRAITS,
)
from streamcp.forecasting.experts.network.filters.levels import median_of_three

N_CYCLES, N_RECENT, N_ANALOGUES, N_COMPARED, N_BACKTESTS = 7, 21, 35, 6, 16


@inlined
def recall_phase(
    j: int,
    target: int,
    source: int,
    origin: int,
    season: float,
    steps: np.ndarray,
    phases: np.ndarray,
    scratch: Floats,
    example: Floats,
) -> None:
    """Write what the target's phase has had. It was last seen at the step `source`."""
    length = int(season + 0.5)
    values = FIRST_PHASE_VALUE + j * PHASE_VALUES
    place = FIRST_RECALLED + j * RECALLED
    n_cycles = (target - source) / season
    step = source
    n = 0
    for k in range(N_CYCLES):
        if step >= 0:
            n = _inserted(scratch, n, steps[step].value)
            if k == 1:
                example[values] = steps[step].value
            step = phases[j, step].before
    if n:
        example[place] = _median(scratch, n)
        example[values + 1] = scratch[0]
        example[values + 2] = scratch[n - 1]
    example[values + 3] = steps[max(source - 1, 0)].value
    example[values + 4] = steps[min(source + 1, origin)].value
    phase = phases[j, source]
    example[FIRST_PHASE_ERROR + j] = phase.error
    traits = FIRST_SEASON_TRAIT + j * SEASON_TRAITS
    example[traits] = 1.0
    example[traits + 1] = math.log(season) / 3
    example[traits + 2] = 2 / math.sqrt(phase.count + 1)
    example[traits + 3] = phase.zeros
    example[traits + 4] = (origin - source) / season
    span = min(length, origin - length + 1)
    if span > 0:
        example[FIRST_MEDIAN_ERROR + j] = median_of_three(
            abs(phases[j, origin].offset),
            abs(phases[j, origin - 1].offset),
            abs(phases[j, origin - 2].offset),
        )
        now = phases[j, origin].mean
        then = phases[j, origin - span].mean
        since_first = (now - phases[j, length - 1].mean) * length / (origin - length + 1)
        example[place + 2] = steps[source].value + since_first * n_cycles
        example[place + 1] = steps[source].value + (now - then) * n_cycles * length / span
        if now > 0 and then > 0:
            growth = math.log(now / then) * n_cycles * length / span
            example[place + 1] = steps[source].value * math.exp(min(growth, 3.0))


@inlined
def recall_recent(
    origin: int, factor: float, shift: float, steps: np.ndarray, scratch: Floats, example: Floats
) -> None:
    """Write the latest values, and the quantiles of the latest adjusted ones with their seasons."""
    n = 0
    for k in range(N_RECENT):
        step = steps[max(origin - k, 0)]
        if k <= origin:
            n = _inserted(scratch, n, step.adjusted * factor + shift)
        if k < 4:
            example[FIRST_RECENT + k] = step.adjusted * factor + shift if k else step.value
    if n:
        example[RECENT_MEDIAN] = _median(scratch, n)
        example[FIRST_RECENT + 4] = scratch[0]
        example[FIRST_RECENT + 5] = scratch[n // 5]
        example[FIRST_RECENT + 6] = scratch[n - 1 - n // 5]
        example[FIRST_RECENT + 7] = scratch[n - 1]


@inlined
def weigh_analogues(origin: int, length: int, steps: np.ndarray, analogues: Floats) -> None:
    """Weigh the origins that lie whole cycles back by how like this one's their last labels are.

    Each gets its weight, and how far this origin's labels lie above its own.
    """
    least = math.inf
    stride = max(length // 20, 1)
    for k in range(N_ANALOGUES):
        distance = 0.0
        offset = 0.0
        weights = 0.0
        for i in range(N_COMPARED):
            step = origin - stride * i * (i + 1) // 2
            if step >= (k + 1) * length:
                difference = steps[step].label - steps[step - (k + 1) * length].label
                if not math.isnan(difference):
                    distance += abs(difference) / (i + 1)
                    offset += difference / (i + 1)
                    weights += 1 / (i + 1)
        analogues[k, 0] = distance / weights * (1 + 0.015 * k) if weights else math.inf
        analogues[k, 1] = offset / weights if weights else 0.0
        least = min(least, analogues[k, 0])
    for k in range(N_ANALOGUES):
        likeness = (least + 1e-300) / (analogues[k, 0] + 1e-300)
        analogues[k, 0] = likeness * likeness * likeness


@inlined
def recall_analogues(
    target: int, origin: int, length: int, steps: np.ndarray, analogues: Floats, example: Floats
) -> None:
    """Write the weighted mean of what followed those origins, and how far they disagree."""
    weights = 0.0
    mean = 0.0
    offset = 0.0
    squares = 0.0
    for k in range(N_ANALOGUES):
        step = target - (k + 1) * length
        weight = analogues[k, 0]
        if 0 <= step <= origin and weight > 0 and not math.isnan(steps[step].label):
            difference = steps[step].label - mean
            weights += weight
            mean += difference * weight / weights
            squares += weight * difference * (steps[step].label - mean)
            offset += weight * analogues[k, 1]
    if weights:
        example[ANALOGUE] = mean
        example[MOVED_ANALOGUE] = mean + offset / weights
        example[FIRST_SIZE] = math.sqrt(max(squares, 0.0) / weights)


@inlined
def recall_errors(horizon: int, origin: int, steps: np.ndarray, example: Floats) -> None:
    """Write the errors that a fast level, a slow one and a line have lately had at this horizon.

    The last is the error of a blend of the two levels, which shows how the series reverts.
    """
    back = min(horizon, max(origin // 2, 1))
    stride = max(min(back // 2 + 1, (origin - back) // N_BACKTESTS), 1)
    n = 0
    fast = slow = line = blend = 0.0
    for k in range(N_BACKTESTS):
        step = origin - k * stride
        if step >= back and not math.isnan(steps[step].adjusted):
            label = steps[step].adjusted
            then = steps[step - back]
            fast += abs(label - then.fast)
            slow += abs(label - then.slow)
            line += abs(label - then.fast - then.slope * back)
            blend += abs(label - (then.fast + then.slow) / 2)
            n += 1
    if n:
        example[FIRST_HORIZON_ERROR] = fast / n
        example[FIRST_HORIZON_ERROR + 1] = slow / n
        example[FIRST_HORIZON_ERROR + 2] = line / n
        example[FIRST_HORIZON_ERROR + 3] = blend / n


@inlined
def _inserted(ordered: Floats, n: int, value: float) -> int:
    """Put a value, unless it is NaN, among n that are in rising order. Returns their number."""
    if math.isnan(value):
        return n
    place = n
    while place > 0 and ordered[place - 1] > value:
        ordered[place] = ordered[place - 1]
        place -= 1
    ordered[place] = value
    return n + 1


@inlined
def _median(ordered: Floats, n: int) -> float:
    return (ordered[(n - 1) // 2] + ordered[n // 2]) / 2
