"""Which forecasts to make from past origins, so that the experts learn before any is issued."""

import math

import numpy as np

from streamcp._numerics.arrays import Floats, Integers
from streamcp.forecasting.panel.histories import Histories, ranges
from streamcp.forecasting.panel.summaries import TIME

N_EXAMPLES, MIN_EXAMPLES = 60_000, 2000  # For a whole history, and for a later batch.
MAX_CANDIDATES = 1_000_000
OLDEST_SHARE = 0.3  # How often a series' first observation is chosen, beside its latest.
N_WEIGHED, MIN_ORIGINS = 36_000, 24  # At most so many forecasts weigh, from at least so many times.
WEIGHED_SHARE, LEAST_TAUGHT_SHARE = 0.3, 0.25


def choose_examples(
    histories: Histories, codes: Integers, places: Integers, reach: int, random: np.random.Generator
) -> tuple[Integers, Integers]:
    """Positions among new observations, and a horizon for each. One may come with several.

    Each series gives about as many, and more of them recent. That makes a long history cheap.
    """
    chosen, lengths = np.flatnonzero(places >= 0), histories.lengths
    n_wanted = max(N_EXAMPLES * len(chosen) / max(lengths.sum(), 1), MIN_EXAMPLES)
    if len(chosen) > MAX_CANDIDATES:
        chosen = chosen[np.unique(random.integers(len(chosen), size=MAX_CANDIDATES))]
    ages, lengths = places[chosen] - histories.starts(codes[chosen]), lengths[codes[chosen]]
    merits = (ages > 0) * (OLDEST_SHARE + (1 - OLDEST_SHARE) * ages / lengths) / lengths
    most = ages.clip(0, reach)
    expected = np.minimum(merits * n_wanted / (merits.sum() or 1.0), most)
    counts = np.diff(np.floor(expected.cumsum() + random.random()), prepend=0).astype(np.int64)
    # The horizons of one observation are spread evenly, from a random start.
    which = np.repeat(np.arange(len(chosen)), counts)
    turns = np.arange(len(which)) - (counts.cumsum() - counts)[which]
    shares = (turns + random.random(len(chosen))[which]) / counts[which]
    return chosen[which], 1 + (shares * most[which]).astype(np.int64)


def first_weighed(times: Floats, stretch: float, taught_until: float) -> float:
    """The time up to which the experts learn, before they are weighed on what follows.

    What follows should be at least this stretch long, to hold forecasts of every horizon.
    """
    early, late = np.quantile(times, [LEAST_TAUGHT_SHARE, 1 - WEIGHED_SHARE], method="lower")
    cut = min(late, times.max() - stretch)
    return float(max(cut, taught_until if taught_until > -np.inf else early))


def choose_origins(
    histories: Histories, codes: Integers, after: float, reach: int, random: np.random.Generator
) -> tuple[Integers, Integers]:
    """The codes and the places of some of these series' observations from this time on, shuffled.

    Several series share each time, so that their errors show how they move together.
    """
    firsts = histories.stops(codes, np.full(len(codes), after))
    counts = np.maximum(histories.ends(codes) - 1 - firsts, 0)
    codes, places = codes.repeat(counts), ranges(firsts, counts)
    times, which = np.unique(histories.table[places, TIME], return_inverse=True)
    n_wanted = max(N_WEIGHED // reach, MIN_ORIGINS)
    n_times = max(MIN_ORIGINS, math.ceil(len(times) * n_wanted / max(len(places), 1)))
    chosen = np.flatnonzero(random.permutation(len(times))[which] < n_times)
    chosen = random.permutation(chosen)[:n_wanted]
    return codes[chosen], places[chosen]


def paths_from(
    histories: Histories, codes: Integers, origins: Integers, reach: int
) -> tuple[Integers, Integers, Integers]:
    """The observations within reach of origins: the origin of each, its place and its horizon."""
    counts = np.minimum(histories.ends(codes) - 1 - origins, reach)
    which, places = np.arange(len(codes)).repeat(counts), ranges(origins + 1, counts)
    times = histories.table[:, TIME]
    steps = np.round(histories.horizons(codes[which], times[origins[which]], times[places]))
    is_near = (steps >= 1) & (steps <= reach)
    return which[is_near], places[is_near], steps[is_near].astype(np.int64)
