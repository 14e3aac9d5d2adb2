"""Trains the network's prior on synthetic series alone, and writes it into the package.

python simulations/prior [--seed N] [--output FILE]
"""

from pathlib import Path

import cyclopts
import numpy as np
from corpus import part_of_corpus
from joblib import Parallel, delayed
from muon import descended
from threadpoolctl import threadpool_limits

from streamcp.forecasting.experts.network import prior
from streamcp.forecasting.experts.network.examples import ExampleBatch
from streamcp.forecasting.experts.network.layers import losses, mean_quantiles, random_weights
from streamcp.forecasting.experts.network.training import noisy_pass
from streamcp.uncertainty.distributions import LEVELS

BATCH, RATE, DECAY, DROPOUT = 1024, 4e-3, 0.13, 0.015
LEAST_WIDTH, EMPHASIS = 0.1, 0.8
_LOW, _HIGH = LEVELS.searchsorted([0.2, 0.8])


def main(seed: int = 0, output: Path = prior.PATH, parts: int = 130, steps: int = 24_000) -> None:
    """It takes about six minutes on two cores, and 14 GB of memory.

    Args:
        parts: of the corpus, each with 50,000 examples and 100 MB.
        steps: of gradient descent, for each member.
    """
    seeds = np.random.SeedSequence(seed).spawn(parts + 1)
    (unseen, unseen_labels), *corpus = Parallel(-1)(map(delayed(part_of_corpus), seeds))
    with threadpool_limits(1):
        members = (delayed(_trained)(corpus, steps, seed + 1 + k) for k in range(prior.N_MEMBERS))
        weights = np.array(Parallel(-1, prefer="threads")(members))
    prior.write(weights, output)
    loss = losses(mean_quantiles(weights, unseen), unseen_labels, unseen.floors).mean()
    print(f"Wrote {weights.size:,} weights to {output}. The loss on unseen examples is {loss:.5f}.")


def _trained(corpus: list[tuple[ExampleBatch, np.ndarray]], n_steps: int, seed: int) -> np.ndarray:
    random = np.random.default_rng(seed)

    def gradient_at(weights: np.ndarray) -> np.ndarray:
        examples, labels = corpus[random.integers(len(corpus))]
        start = random.integers(len(labels) - BATCH)
        batch = slice(start, start + BATCH)
        passed = noisy_pass(weights, examples[batch], DROPOUT, random)
        return passed.gradient(labels[batch], _emphases(passed.quantiles))

    return descended(random_weights(random), gradient_at, n_steps, RATE, DECAY)


def _emphases(quantiles: np.ndarray) -> np.ndarray:
    """Greater for a narrow forecast, whose errors would be too small to matter otherwise.

    After a spike or a dip, an example's scale is far greater than the noise. The emphasis does not
    depend on the label, so the best quantiles are still the true ones.
    """
    emphases = (LEAST_WIDTH + quantiles[:, _HIGH] - quantiles[:, _LOW]) ** -EMPHASIS
    return emphases / emphases.mean()


if __name__ == "__main__":
    cyclopts.run(main)
