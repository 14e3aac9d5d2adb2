"""Tuning the prior on the user's own series, and choosing how far to trust the result.

Each of the prior's members leaves out other blocks of time. Those blocks, and later the new labels
before they are learned, choose how far its weights go from the prior's towards the tuned ones, and
a factor on the spread at the nearest horizon and at the farthest.
"""

from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, replace
from typing import Self

import numpy as np

from streamcp._fields import Fields, Written
from streamcp._numerics.arrays import Floats, Integers
from streamcp.forecasting.experts.network.examples import ExampleBatch
from streamcp.forecasting.experts.network.layers import losses, mean_quantiles, widened
from streamcp.forecasting.experts.network.leading import lead_with
from streamcp.forecasting.experts.network.prior import N_MEMBERS, prior_weights
from streamcp.forecasting.experts.network.training import descended, noisy_pass
from streamcp.uncertainty.distributions import LEVELS
from streamcp.uncertainty.knots import MEDIAN

N_FOLDS = 6
BATCH, RATE = 256, 7e-3
MAX_DROPOUT, DROPOUT_SIZE = 0.2, 25.0
STEPS_FOR_LEADS = 400
FULL_RATE_LABELS = 12_000
MAX_JUDGED = 2560
TRUSTS = np.array([0.0, 0.33, 0.67, 1.0], np.float32)
SPREADS = np.array([0.8, 0.9, 1.0, 1.1, 1.22, 1.36, 1.5], np.float32)
SPREAD_COST = 0.2  # A factor must gain more than the noise of a sample, since it moves the mean.
# For the square of the mean's bias, in units of the loss. It counts half at so much evidence.
BIAS_COST, BIAS_DOUBTED = 0.25, 100.0
END_POWER = 6  # The higher, the more each end of the horizons is judged by those near it alone.
TIE = 0.002  # Choices whose losses differ by about this share are averaged, which is steadier.
FIRST_TRUST = 0.55
# The future is less like the blocks that taught than the blocks between them are. So weights that
# were tuned at the full rate are taken to need a spread that is wider by this share.
ALLOWANCE = 0.08
DOUBTED = 10.0  # The choices count half once so many horizons of labels have judged them.
_MASSES = np.diff(np.r_[0, (LEVELS[1:] + LEVELS[:-1]) / 2, 1])  # The chance that each level has.


@dataclass(frozen=True)
class Lessons:
    """Examples with their labels.

    Attributes:
        depths: how far each one's horizon lies on the way from 1 to the farthest.
        rows: those to draw from, of which the ones that weigh more come several times.
        n_labels: how many labels the whole history has.
        nonzero_share: of the examples' labels. A wider spread is a caution only by this share.
            Above labels of 0 it raises the mean, so the rest judges it by the mean's bias.
    """

    examples: ExampleBatch
    labels: np.ndarray
    depths: Floats
    rows: Integers
    n_labels: int
    nonzero_share: float

    @property
    def pace(self) -> float:
        """The share of the full rate at which they teach."""
        return float(min(self.n_labels / FULL_RATE_LABELS, 1) ** 0.5)

    def where(self, is_wanted: np.ndarray) -> "Lessons":
        return replace(self, rows=self.rows[is_wanted[self.rows]])

    def taught(self, start: np.ndarray, n_steps: int, seed: int) -> np.ndarray:
        """Few labels are soon known by heart, so they get small steps, with many units left out."""
        random = np.random.default_rng(seed)
        dropout = min(MAX_DROPOUT, DROPOUT_SIZE / self.n_labels**0.5)

        def gradient_at(weights: np.ndarray) -> np.ndarray:
            chosen = self.rows[random.integers(len(self.rows), size=BATCH)]
            passed = noisy_pass(weights, self.examples[chosen], dropout, random)
            return passed.gradient(self.labels[chosen])

        n_steps = n_steps if len(self.rows) else 0
        return descended(start, gradient_at, n_steps, self.pace * RATE, random)


class Tuned:
    """A row of weights for each member, in the half precision in which they are saved."""

    def __init__(self, weights: np.ndarray, first_spread: float, spread_cost: float) -> None:
        self._weights = weights
        self._first_spread = first_spread
        self._spread_cost = spread_cost
        self._losses = np.zeros((2, len(TRUSTS), len(SPREADS)))  # Near, and far.
        self._evidence = 0.0
        self._chosen: tuple[np.ndarray, Floats] | None = None  # The weights, and the factors.

    @classmethod
    def of(
        cls,
        lessons: Lessons,
        blocks: Integers,
        may_judge: np.ndarray,
        n_leads: int,
        n_steps: int,
        evidence: float,
        random: np.random.Generator,
    ) -> Self:
        """An example that straddles the edge of a block neither teaches nor judges.

        Args:
            blocks: a row with the block of each example's first step, and one with its target's.
            n_leads: how many of the last inputs are those of past features.
            evidence: the number of labels that the examples stand for, over the horizon.
        """
        starts = widened(prior_weights(), lessons.examples.inputs.shape[1])
        is_out = [blocks % N_FOLDS == k * N_FOLDS // N_MEMBERS for k in range(N_MEMBERS)]
        parts = [lessons.where(~each.any(axis=0)) for each in is_out]
        for weights, part in zip(starts, parts, strict=True) if n_leads else ():
            fit = part.examples, part.labels, part.rows, blocks[1], n_leads, part.n_labels
            if lead_with(weights, *fit):  # The spread must then learn how far the lead reaches.
                n_steps = max(n_steps, STEPS_FOR_LEADS)
        caution = lessons.nonzero_share
        first_spread = 1 + caution * ALLOWANCE
        tuned = cls(_taught(parts, starts, n_steps, random), first_spread, caution * SPREAD_COST)
        for k, each in enumerate(is_out):
            judges = lessons.where(each.all(axis=0) & may_judge)
            tuned._judge(slice(k, k + 1), judges, evidence / N_FOLDS, random)
        return tuned

    @property
    def choices(self) -> tuple[float, Floats]:
        """How far to go from the prior, and the factors on the spread, near and far."""
        costs = self._losses * (1 + self._spread_cost * (SPREADS - self._first_spread) ** 2)
        by_trust = _shares(costs.min(axis=2).sum(axis=0))
        by_spread = _shares(by_trust @ costs)
        belief = self._evidence / (self._evidence + DOUBTED)
        trust = FIRST_TRUST + belief * (by_trust @ TRUSTS - FIRST_TRUST)
        spreads = self._first_spread + belief * (by_spread @ SPREADS - self._first_spread)
        return float(trust), spreads

    def quantiles(
        self, examples: ExampleBatch, depths: Floats, slopes: np.ndarray | None = None
    ) -> np.ndarray:
        """It fills any `slopes` as `mean_quantiles` does."""
        if self._chosen is None:
            trust, spreads = self.choices
            self._chosen = self._at(trust).astype(np.float64), spreads
        weights, (near, far) = self._chosen
        factors = near + depths[:, np.newaxis] * (far - near)
        return _spread(mean_quantiles(weights, examples, slopes), factors)

    def improve(
        self,
        lessons: Lessons,
        is_new: np.ndarray,
        n_steps: int,
        evidence: float,
        random: np.random.Generator,
    ) -> None:
        """The new examples, which stand for this evidence, first judge the weights as they are."""
        self._judge(slice(None), lessons.where(is_new), evidence, random)
        starts = self._weights.astype(np.float32)
        self._weights = _taught([lessons] * N_MEMBERS, starts, n_steps, random)
        self._chosen = None

    def to_fields(self) -> Written:
        return {
            "weights": self._weights,
            "first_spread": self._first_spread,
            "spread_cost": self._spread_cost,
            "losses": self._losses,
            "evidence": self._evidence,
        }

    @classmethod
    def from_fields(cls, fields: Fields) -> Self:
        weights = fields.array("weights", N_MEMBERS, None, dtype=np.float16)
        tuned = cls(weights, fields.get("first_spread", float), fields.get("spread_cost", float))
        tuned._losses = fields.array("losses", 2, len(TRUSTS), len(SPREADS))
        tuned._evidence = fields.get("evidence", float)
        return tuned

    def _at(self, trust: float) -> np.ndarray:
        weights = self._weights.astype(np.float32)
        weights *= trust
        weights[:, : prior_weights().shape[1]] += (1 - trust) * prior_weights()
        return weights

    def _judge(
        self, members: slice, lessons: Lessons, evidence: float, random: np.random.Generator
    ) -> None:
        rows = random.permutation(lessons.rows)[: min(MAX_JUDGED, 64 + int(256 * evidence))]
        if not len(rows):
            return
        examples = lessons.examples[rows]
        labels = lessons.labels[rows]
        emphases = np.array([1 - lessons.depths[rows], lessons.depths[rows]]) ** END_POWER / len(
            rows
        )
        floors = examples.floors
        bias_cost = BIAS_COST * (1 - lessons.nonzero_share) * evidence / (evidence + BIAS_DOUBTED)
        for k, trust in enumerate(TRUSTS.tolist()):
            quantiles = mean_quantiles(self._at(trust)[members], examples)
            spread = [_spread(quantiles, factor) for factor in SPREADS]
            found = np.array([losses(each, labels, floors) for each in spread])
            means = np.maximum(spread, floors[:, np.newaxis]) @ _MASSES
            biases = (means - np.maximum(labels, floors)).mean(axis=1)
            penalties = 1 + bias_cost * (biases / (found.mean(axis=1) + 1e-30)) ** 2
            self._losses[:, k] += evidence * penalties * (emphases @ found.T)
        self._evidence += float(evidence)


def _taught(
    lessons: list[Lessons],
    starts: np.ndarray,
    n_steps: int,
    random: np.random.Generator,
) -> np.ndarray:
    """Each member has a thread and a seed of its own, so the number of cores changes nothing."""
    seeds = random.integers(2**62, size=N_MEMBERS).tolist()
    with ThreadPoolExecutor(N_MEMBERS) as pool:
        tasks = [
            pool.submit(part.taught, start, n_steps, seed)
            for part, start, seed in zip(lessons, starts, seeds, strict=True)
        ]
    return np.array([task.result() for task in tasks], np.float16)


def _shares(costs: Floats) -> Floats:
    """Along the last axis, most for the least cost. Costs of 0 have no evidence, and are even."""
    least = costs.min(axis=-1, keepdims=True)
    shares = np.exp((1 - np.divide(costs, least, np.ones_like(costs), where=least > 0)) / TIE)
    return shares / shares.sum(axis=-1, keepdims=True)


def _spread(quantiles: np.ndarray, factor: Floats | float) -> np.ndarray:
    medians = quantiles[:, MEDIAN, np.newaxis]
    return medians + factor * (quantiles - medians)
