"""The examples that the prior learns from."""

from typing import NamedTuple

import numpy as np
from plain import Style
from simulator import simulate
from spans import spans

from streamcp.data.steps import BUSINESS_DAY, MONTH
from streamcp.data.times import DAY, HOUR, WEEK
from streamcp.forecasting.experts.network.examples import ExampleBatch, dithered, examples_of


class Kind(NamedTuple):
    """Series of one step, with their lengths, their longest horizon and their share of examples."""

    step: float
    shortest: int
    longest: int
    horizon: int
    share: float
    style: Style = Style.MIXED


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
    Kind(HOUR, 100, 600, 48, 0.003, Style.SUDDEN),
    Kind(DAY, 30, 400, 14, 0.025, Style.SUDDEN),
    Kind(WEEK, 30, 200, 13, 0.005, Style.SUDDEN),
    Kind(MONTH, 20, 130, 14, 0.045, Style.SUDDEN),
    Kind(DAY, 40, 1500, 28, 0.04, Style.STEADY),
    Kind(WEEK, 30, 300, 13, 0.004, Style.STEADY),
    Kind(MONTH, 20, 130, 12, 0.003, Style.STEADY),
    Kind(DAY, 60, 900, 60, 0.012, Style.LINEAR),
    Kind(DAY, 900, 2500, 120, 0.012, Style.LINEAR),
    Kind(WEEK, 60, 400, 52, 0.012, Style.LINEAR),
    Kind(MONTH, 30, 200, 24, 0.008, Style.LINEAR),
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
            each = simulate(random, kind.step, n_steps, kind.style)
            if len(each.values) < 2:
                continue
            starts, ends = spans(random, each, kind.horizon, kind.style is Style.SUDDEN)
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
