"""The examples that the prior learns from."""

from typing import NamedTuple

import numpy as np
from simulator import simulate

from streamcp.data.steps import BUSINESS_DAY, MONTH
from streamcp.data.times import DAY, HOUR, WEEK
from streamcp.forecasting.experts.network.examples import ExampleBatch, dithered, examples_of
from streamcp.forecasting.experts.network.filters.walk import Series


class Kind(NamedTuple):
    """Series of one step, with their lengths, their longest horizon and their share of examples."""

    step: float
    shortest: int
    longest: int
    horizon: int
    share: float


KINDS = [
    Kind(60, 300, 4000, 120, 0.01),
    Kind(300, 1000, 9000, 400, 0.02),
    Kind(900, 400, 6000, 200, 0.02),
    Kind(HOUR, 100, 3000, 200, 0.14),
    Kind(HOUR, 9000, 20_000, 400, 0.04),
    Kind(DAY, 20, 500, 90, 0.13),
    Kind(DAY, 400, 3000, 120, 0.1),
    Kind(BUSINESS_DAY, 50, 1500, 40, 0.02),
    Kind(WEEK, 30, 400, 52, 0.13),
    Kind(WEEK, 400, 3000, 52, 0.02),
    Kind(MONTH, 14, 40, 18, 0.07),
    Kind(MONTH, 30, 500, 24, 0.16),
    Kind(3 * MONTH, 12, 120, 10, 0.07),
    Kind(12 * MONTH, 10, 70, 8, 0.07),
]
N_EXAMPLES = 50_000  # In one part of the corpus.


def part_of_corpus(seed: np.random.SeedSequence) -> tuple[ExampleBatch, np.ndarray]:
    """Examples of every kind in random order, and their labels."""
    random = np.random.default_rng(seed)
    series, origins, targets, labels, zeros = [], [], [], [], []
    for kind in KINDS:
        n_left = kind.share * N_EXAMPLES
        while n_left > 0:
            n_steps = int(kind.shortest * (kind.longest / kind.shortest) ** random.random())
            each = simulate(random, kind.step, n_steps)
            if len(each.values) < 2:
                continue
            starts, ends = _spans(random, each, kind.horizon)
            if len(starts):
                series.append(each)
                origins.append(starts)
                targets.append(ends)
                labels.append(
                    dithered((each.values - each.zeros)[ends], each.unit, random) + each.zeros[ends]
                )
                zeros.append(each.zeros[ends])
                n_left -= len(starts)
    counts = np.array([len(starts) for starts in origins])
    examples = examples_of(series, counts, *map(np.concatenate, (origins, targets, zeros)))
    order = random.permutation(len(examples))[:N_EXAMPLES]
    return examples[order], examples.measure(np.concatenate(labels))[order]


def _spans(
    random: np.random.Generator, series: Series, horizon: int
) -> tuple[np.ndarray, np.ndarray]:
    """Origins, more of them late in the series, and targets, more of them near.

    Some origins lie at the very start or just after an unusual change, and some targets a season
    after one, since those are rare and hard.
    """
    values = series.values
    n = len(values)
    n_wanted = 8 + int(n**0.5 + n / 200)
    horizons = 1 + (min(horizon, n // 2) * random.random(n_wanted) ** 2).astype(int)
    origins = ((n - horizons) * random.random(n_wanted) ** 0.6).astype(int)
    n_young = random.binomial(n_wanted, 0.5 / n_wanted)
    if n_young and n > 12:
        origins[-n_young:] = 6 * random.random(n_young) ** 1.5
    changes = np.nan_to_num(np.abs(np.diff(values)))
    usual = changes.cumsum() / np.arange(1, n)
    jumps = 2 + np.flatnonzero(changes[1:] > 6 * usual[:-1])
    if len(jumps):
        n_rare = n_wanted // 3
        chosen = random.choice(jumps, n_rare)
        rare = chosen + (10 * random.random(n_rare) ** 2).astype(int)
        if seasons := [round(season) for season in series.seasons if season]:
            later = chosen + random.choice(seasons) - horizons[:n_rare]
            rare = np.where(random.random(n_rare) < 0.4, later, rare)
        is_inside = (rare >= chosen) & (rare + horizons[:n_rare] < n)
        origins[:n_rare] = np.where(is_inside, rare, origins[:n_rare])
    is_known = ~np.isnan(values[origins] + values[origins + horizons])
    order = np.flatnonzero(is_known)[origins[is_known].argsort()]
    return origins[order], (origins + horizons)[order]
