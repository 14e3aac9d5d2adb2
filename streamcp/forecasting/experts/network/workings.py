"""What the network's forecasts were made from, as it is kept for their explanation.

A feature acts in two ways: through the regression of effects, and as an input of the tuned network.
The first is known exactly. The second is the median's slope in the feature's inputs, times how far
those lie from what they are at its usual value.
"""

import numpy as np

from streamcp._numerics.arrays import Floats, Integers
from streamcp.forecasting.experts.effects.shifts import Shifts
from streamcp.forecasting.experts.effects.usual import lone_rows
from streamcp.forecasting.experts.network.examples import ExampleBatch
from streamcp.forecasting.experts.network.further import Further
from streamcp.forecasting.panel.queries import Queries
from streamcp.forecasting.panel.reasons.workings import Workings, effect_columns

MAX_LEANING = 1.0  # As a logarithm. A slope says little of a factor that is greater.


def new_workings(queries: Queries) -> Workings:
    """Those of series without a label, whose forecasts have no season and no effects."""
    workings = Workings.blank(effect_columns(queries.memory)[0], len(queries))
    workings.seasons[:] = 0
    return workings


def workings_of(
    queries: Queries, rows: Integers, examples: ExampleBatch, leanings: Floats, cycles: Floats
) -> Workings:
    """Those of some rows of the queries, from their examples.

    Args:
        leanings: what each kept feature adds as an input of the network, as effects are measured.
    """
    memory = queries.memory
    names, matrix = effect_columns(memory)
    foreseen = queries.effects[rows]
    offsets = foreseen.shifts.offsets
    future = queries.walls[rows], queries.numbers[rows], queries.paths[rows]
    stops = queries.stretches()[1][rows]
    by_slot = memory.effects.by_slot(memory.histories, queries.codes[rows], stops, *future)
    # The filters see the labels without any effect, and the parts start from the usual values.
    to_usual = foreseen.shifts.effects - foreseen.holidays.effects - by_slot.sum(axis=1)
    seasons, doubted = Shifts(to_usual, offsets).scaled(examples.frames.T[2:])
    if memory.effects.follow_the_clock:  # The filters' seasons then make up for theirs.
        heights = Shifts(to_usual, offsets).applied(examples.frames[:, 0])
        series = np.unique(queries.codes[rows], return_inverse=True)[1]
        seasons = heights - (np.bincount(series, heights) / np.bincount(series))[series]
        doubted[:] = 0
    effects = np.column_stack([by_slot + leanings, foreseen.holidays.effects]) @ matrix
    return Workings(names, effects, offsets, seasons, doubted, cycles)


def leanings_of(
    queries: Queries,
    rows: Integers,
    examples: ExampleBatch,
    further: Further,
    medians: Floats,
    slopes: np.ndarray,
) -> Floats:
    """What each kept feature adds to these rows' medians as an input of the network.

    Args:
        medians: the network's, before the effects are put back.
        slopes: those of the measured medians, in the last inputs, which are the features'.
    """
    effects = queries.memory.effects
    codes, firsts, which = np.unique(queries.codes[rows], return_index=True, return_inverse=True)
    usual = lone_rows(codes, effects.usual(codes, queries.numbers[rows[firsts]]))
    inputs = examples.inputs[:, -slopes.shape[1] :] - further.of_usual(usual)[which]
    is_of_slot = further.slots[:, np.newaxis] == np.arange(queries.numbers.shape[1])
    measured = (slopes * inputs) @ is_of_slot.astype(np.float32)
    centres, scales = examples.frames.T[:2]
    stretches = np.hypot(scales, medians - centres)  # The slope of the way back from asinh.
    offsets = queries.effects.shifts.offsets[rows]
    is_factor = ~np.isnan(offsets)
    stretches[is_factor] /= np.maximum(medians + offsets, offsets)[is_factor]
    leanings = measured * stretches[:, np.newaxis]
    leanings[is_factor] = leanings[is_factor].clip(-MAX_LEANING, MAX_LEANING)
    return leanings
