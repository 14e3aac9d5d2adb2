"""Rehearsal: forecasts from past origins, by which further experts learn and are first weighed.

They were never issued, and count in no coverage.
"""

import copy
import math
from dataclasses import replace
from itertools import pairwise

import numpy as np

from streamcp._numerics.arrays import Floats, Integers
from streamcp.data.table import Table
from streamcp.forecasting.panel.addresses import address, positions_in
from streamcp.forecasting.panel.histories import Histories, ranges
from streamcp.forecasting.panel.memory import Memory
from streamcp.forecasting.panel.mixer import Mixer
from streamcp.forecasting.panel.queries import Queries, queries_for
from streamcp.forecasting.panel.summaries import TIME

BLOCK = 8192  # Rows are forecast this many at a time, which bounds the memory.
N_STAGES = 32
N_NEEDED = 400  # The origins of a whole history from which an expert that costs much is weighed.
N_EXAMPLES, MIN_EXAMPLES = 60_000, 2000  # For a whole history, and for a later batch.
MAX_CANDIDATES = 1_000_000
OLDEST_SHARE = 0.3  # How often a series' first observation is chosen, beside its latest.
N_WEIGHED, MIN_ORIGINS = 36_000, 24  # At most so many forecasts weigh, from at least so many times.
WEIGHED_SHARE, LEAST_TAUGHT_SHARE = 0.3, 0.25


def rehearse(
    mixer: Mixer,
    memory: Memory,
    rows: Table,
    places: Integers,
    was_forecast: np.ndarray,
    random: np.random.Generator,
) -> None:
    """Teach the further experts rows that have just been observed, at these places.

    All experts are weighed on the latest stretch before they see it.
    """
    histories = memory.histories
    step = memory.axis.step
    reach = mixer.stack.network.reach
    assert step is not None
    all_codes = memory.codes(rows)
    all_times = memory.axis.times_of(rows)
    chosen, horizons = choose_examples(histories, all_codes, places, reach, random)
    times = all_times[chosen]
    earlier = step.after(times, -horizons, 31) + step.seconds / 3
    origins = histories.origins(all_codes[chosen], earlier)
    order = np.flatnonzero(origins < times)
    if not len(order := order[times[order].argsort(kind="stable")]):
        return
    queries = _as_then(memory, rows[chosen[order]], origins[order])
    times = times[order]

    known = histories.origins(np.arange(len(histories)), np.full(len(histories), all_times.min()))
    taught_until = np.fmax.reduce(known, initial=-np.inf)
    cut = first_weighed(times, 1.5 * reach * step.seconds, taught_until)
    n_early = int(times.searchsorted(cut, "right"))
    _teach_examples(mixer, queries[:n_early])
    # Labels that come a few steps at a time leave no later origin for the longer horizons.
    stretch = reach * step.seconds
    after = cut - 1.1 * stretch if times[-1] - cut < stretch else cut
    is_due = (all_times > cut) & (places >= 0) & ~was_forecast
    if is_due.any():
        network = mixer.stack.network
        mixer.stack.network = copy.deepcopy(network)
        try:
            mixer.stack.network.learn(memory, until=cut)
            _weigh_paths(mixer, memory, rows, is_due, after, random)
        finally:
            mixer.stack.network = network
    _teach_examples(mixer, queries[n_early:])


def choose_examples(
    histories: Histories, codes: Integers, places: Integers, reach: int, random: np.random.Generator
) -> tuple[Integers, Integers]:
    """Positions among new observations, and a horizon for each. One may come with several.

    Each series gives about as many, and more of them recent. That makes a long history cheap.
    """
    chosen = np.flatnonzero(places >= 0)
    lengths = histories.lengths
    n_wanted = max(N_EXAMPLES * len(chosen) / max(lengths.sum(), 1), MIN_EXAMPLES)
    if len(chosen) > MAX_CANDIDATES:
        chosen = chosen[np.unique(random.integers(len(chosen), size=MAX_CANDIDATES))]
    ages = places[chosen] - histories.starts(codes[chosen])
    lengths = lengths[codes[chosen]]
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
    codes = codes.repeat(counts)
    places = ranges(firsts, counts)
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
    which = np.arange(len(codes)).repeat(counts)
    places = ranges(origins + 1, counts)
    times = histories.table[:, TIME]
    steps = np.round(histories.horizons(codes[which], times[origins[which]], times[places]))
    is_near = (steps >= 1) & (steps <= reach)
    return which[is_near], places[is_near], steps[is_near].astype(np.int64)


def _as_then(memory: Memory, rows: Table, origins: Floats) -> Queries:
    return replace(queries_for(rows, memory, origins), is_issued=False)


def _teach_examples(mixer: Mixer, queries: Queries) -> None:
    for expert in mixer.outside.values() if len(queries) else ():
        if hasattr(expert, "learn"):
            expert.learn(queries, None, queries.rows.labels)


def _weigh_paths(
    mixer: Mixer,
    memory: Memory,
    rows: Table,
    is_due: np.ndarray,
    after: float,
    random: np.random.Generator,
) -> None:
    """Weigh the experts on whole paths of those rows, from origins after this time."""
    histories = memory.histories
    reach = mixer.stack.network.reach
    row_codes = memory.codes(rows)
    codes, origins = choose_origins(histories, np.unique(row_codes[is_due]), after, reach, random)
    which, places, _ = paths_from(histories, codes, origins, reach)
    times = histories.table[:, TIME]
    addresses = address(row_codes, memory.axis.times_of(rows))
    chosen = positions_in(addresses, address(codes[which], times[places]))
    if not (is_kept := (chosen >= 0) & is_due[chosen]).any():
        return
    which = which[is_kept]
    queries = _as_then(memory, rows[chosen[is_kept]], times[origins[which]])

    # An expert that costs much is asked only from the first origins, in step with the news.
    n_needed = N_NEEDED * (len(rows) / histories.lengths.sum()) + random.random() - 1
    n_first = int(which.searchsorted(which[0] + n_needed, "right"))
    asked = [
        mixer.ask(replace(queries[start:stop], is_needed=start < n_first))
        for start, stop in pairwise(sorted({n_first, len(which), *range(0, len(which), BLOCK)}))
    ]
    experts = np.concatenate([answer[0] for answer in asked])
    scales = np.concatenate([answer[1] for answer in asked])
    needed, others = np.split(np.arange(len(which)), [n_first])
    order = np.append(random.permutation(others), random.permutation(needed))
    delay = max(len(which), reach**2)
    # Further experts are calibrated as they are weighed, so those go a few at a time.
    for part in np.array_split(order, N_STAGES):
        labels = queries.rows.labels[part]
        weights = np.ones(len(part))
        mixer.weigh(experts[part], queries.horizons[part], scales[part], labels, weights, delay)
