"""Which forecasts to make from past origins, so that the experts learn before any is issued."""

import numpy as np

from streamcp._numerics.arrays import Floats, Integers
from streamcp.forecasting.panel.histories import Histories

N_EXAMPLES, MIN_EXAMPLES = 60_000, 2000  # For a whole history, and for a later batch.
MAX_CANDIDATES = 1_000_000
OLDEST_SHARE = 0.3  # How often a series' first observation is chosen, beside its latest.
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
