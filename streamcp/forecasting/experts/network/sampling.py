"""Which pairs of an origin and a later observation the network is tuned on."""

import numpy as np

from streamcp._numerics.arrays import Floats, Integers
from streamcp.data.times import DAY
from streamcp.forecasting.panel.histories import Histories
from streamcp.forecasting.panel.summaries import WALL

MAX_WALKED = 600_000  # In observations.
RECENCY = 1.4  # The age of a target is a uniform share of its series, to this power.


def some_series(histories: Histories, codes: Integers, random: np.random.Generator) -> Integers:
    """As many of these series as the filters can go through quickly."""
    codes = random.permutation(codes)
    lengths = histories.lengths[codes]
    return np.sort(codes[lengths.cumsum() - lengths < MAX_WALKED])


def sample_pairs(
    histories: Histories,
    codes: Integers,
    firsts: Integers,
    stops: Integers,
    n_wanted: int,
    reach: int,
    random: np.random.Generator,
) -> Integers:
    """Rows of the codes, the origins' places and the targets', in the order of the first two.

    Targets lie between each series' first and stop, and more of them late. A long series gives more
    than a short one, but not in proportion. Within a day, half of the origins have the time of day
    of the series' last observation, since forecasts tend to be made at one time of day.
    """
    lengths = stops - firsts
    if not lengths.any():
        return np.zeros((3, 0), np.int64)
    merits = np.sqrt(lengths)
    which = random.choice(
        len(codes), min(n_wanted, 2 * reach * lengths.sum()), p=merits / merits.sum()
    )
    codes = codes[which]
    targets = stops[which] - 1 - (lengths[which] * random.random(len(which)) ** RECENCY).astype(int)
    starts = histories.starts(codes)
    backs = 1 + (random.random(len(which)) * np.minimum(reach, targets - starts)).astype(int)
    day = np.maximum(np.round(DAY / histories.steps(codes)), 1).astype(int)
    aligned = (backs - 1) // day * day + (targets - histories.ends(codes)) % day + 1
    origins = targets - np.where(
        (random.random(len(which)) < 0.5) & (aligned <= reach), aligned, backs
    )
    # Irregular times may put two observations on one step, and the origin would hold the label.
    walls = histories.table[:, WALL]
    origin_steps, target_steps = (
        np.rint(histories.horizons(codes, walls[starts], walls[np.maximum(places, starts)]))
        for places in (origins, targets)
    )
    is_sound = (origins >= starts) & (target_steps > origin_steps)
    order = np.flatnonzero(is_sound)[np.lexsort((origins[is_sound], codes[is_sound]))]
    return np.array([codes, origins, targets])[:, order]


def weighed_rows(codes: Integers, scales: Floats) -> Integers:
    """Positions of examples, in which those of a series' stormy times come more often.

    Each example's loss is in its own scale, but users count the errors of a series in one unit.
    """
    logs = np.log(scales)
    means = np.bincount(codes, logs) / np.maximum(np.bincount(codes), 1)
    weights = np.exp((logs - means[codes]).clip(-2, 1.5) / 2)
    return weights.cumsum().searchsorted((np.arange(2 * len(codes)) + 0.5) * weights.mean() / 2)
