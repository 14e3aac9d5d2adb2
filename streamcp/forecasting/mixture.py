"""The mixture: a weighted mean of the experts' quantiles, read at levels that track its misses.

The weights are ML-Poly's (Gaillard, Stoltz and van Erven 2014) on the gradient of the pinball loss.
They need no learning rate and no unit, and can find a blend that beats every expert. A late label
is judged under today's weights and levels, so that a batch of them cannot overshoot.
"""

import math
from typing import Self

import numpy as np

from streamcp._fields import Fields, Written
from streamcp._numerics.arrays import Floats, Integers
from streamcp._numerics.compiling import compiled, inlined
from streamcp._numerics.window import count_below
from streamcp.uncertainty.distributions import LEVELS, N_LEVELS, quantile_at

FORGETTING = 0.002
LEVEL_STEP = 0.002
# Late labels miss in runs, which would push a level far off. So with a delay, each level is also
# drawn back towards its nominal value.
LEVEL_LEAK = 0.5
# Past these delays, each label counts for less, so that a memory spans several of them.
WEIGHT_DELAY, LEVEL_DELAY = 3.0, 6.4
MAX_MOVE = 0.06  # The step of a level, summed over the labels of one delay.
MAX_REGRET = 10.0  # In widths of the first expert's distribution.
SHARE_MEMORY = 100.0  # Over how many delays the buckets' shares of the labels are taken.
_WIDTHS = np.diff([0, *(LEVELS[1:] + LEVELS[:-1]) / 2, 1])


# The first horizons each have a bucket of their own, and later ones share ever wider buckets.
_LAST_HORIZONS = np.array([1, 2, 3, 6, 12, 24, 48, 96, 192]) + 0.5
N_BUCKETS = len(_LAST_HORIZONS) + 1


def horizon_buckets(horizons: Floats) -> Integers:
    """A horizon that is not known counts as the longest."""
    return _LAST_HORIZONS.searchsorted(horizons)


class Mixture:
    """Experts give their quantiles at LEVELS, or NaN to sit a row out. The first never does.

    Each bucket of horizons has weights and levels of its own.

    Attributes:
        levels: where each bucket's mixture is read, for each of LEVELS.
    """

    def __init__(self, n_experts: int, n_buckets: int = 1) -> None:
        self.levels = np.tile(LEVELS, (n_buckets, 1))
        self._regrets = np.zeros((n_buckets, 2, n_experts))  # The sums, and the sums of squares.
        self._shares = np.zeros(n_buckets)  # Of the recent labels, up to a common factor.

    @property
    def weights(self) -> Floats:
        """Among the experts that have ever been judged, averaged over the recent labels."""
        found = np.empty_like(self._regrets[:, 0])
        for regrets, weights in zip(self._regrets, found, strict=True):
            _write_weights(regrets, (regrets[1] > 0) | (np.arange(len(weights)) == 0), weights)
        return np.average(found, axis=0, weights=self._shares + 1e-300)

    def quantiles(self, experts: Floats, buckets: Integers) -> Floats:
        """From an array of (rows, experts, levels), one of (rows, levels)."""
        self._check(experts, buckets)
        return _quantiles(
            self._regrets, np.sort(self.levels), np.ascontiguousarray(experts), buckets
        )

    def update(
        self, experts: Floats, buckets: Integers, labels: Floats, weights: Floats, delay: float
    ) -> None:
        """Each label comes between the least and the greatest value that would be rounded to it."""
        self._check(experts, buckets)
        experts, labels, weights = map(np.ascontiguousarray, (experts, labels, weights))
        _update(self._regrets, self.levels, self._shares, experts, buckets, labels, weights, delay)

    def to_fields(self) -> Written:
        return {"levels": self.levels, "regrets": self._regrets, "shares": self._shares}

    @classmethod
    def from_fields(cls, fields: Fields) -> Self:
        mixture, shares = cls(0), fields.array("shares", None)
        mixture.levels, mixture._shares = fields.array("levels", len(shares), N_LEVELS), shares
        mixture._regrets = fields.array("regrets", len(shares), 2, None)
        return mixture

    def _check(self, experts: Floats, buckets: Integers) -> None:
        n_buckets, _, n_experts = self._regrets.shape
        fits = experts.shape == (len(buckets), n_experts, N_LEVELS) and n_experts > 0
        if not fits or buckets.max(initial=0) >= n_buckets:
            raise ValueError("the round is not this mixture's")


@inlined
def _write_weights(regrets: Floats, is_awake: np.ndarray, weights: Floats) -> None:
    """As the positive regret over the squared regrets; if there is none, as 1 over those."""
    for rule in range(3):
        total = 0.0
        for k in range(len(weights)):
            merit = max(regrets[0, k], 0.0) if rule == 0 else 1.0
            weights[k] = (
                (merit / (regrets[1, k] + 1e-300) if rule < 2 else 1.0) if is_awake[k] else 0.0
            )
            total += weights[k]
        if 0 < total < math.inf:
            break
    for k in range(len(weights)):
        weights[k] /= total


@compiled
def _blend(regrets: Floats, experts: Floats) -> Floats:
    is_awake, weights = np.empty(len(experts), np.bool_), np.empty(len(experts))
    for k in range(len(experts)):
        is_awake[k] = not math.isnan(experts[k, 0])
    _write_weights(regrets, is_awake, weights)
    mixed = np.empty(N_LEVELS)
    for i in range(N_LEVELS):
        mixed[i] = experts[0, i]  # As offsets from the first, so that experts who agree stay exact.
        for k in range(1, len(experts)):
            mixed[i] += weights[k] * (experts[k, i] - experts[0, i]) if is_awake[k] else 0.0
        mixed[i] = max(mixed[i], mixed[max(i - 1, 0)])
    return mixed


@compiled
def _quantiles(regrets: Floats, levels: Floats, experts: Floats, buckets: Integers) -> Floats:
    quantiles = np.empty((len(experts), N_LEVELS))
    for row in range(len(experts)):
        mixed = _blend(regrets[buckets[row]], experts[row])
        for i in range(N_LEVELS):
            level = min(max(levels[buckets[row], i], LEVELS[0]), LEVELS[-1])
            quantiles[row, i] = quantile_at(mixed, level)
    return quantiles


@compiled
def _update(
    regrets: Floats,
    levels: Floats,
    shares: Floats,
    experts: Floats,
    buckets: Integers,
    labels: Floats,
    weights: Floats,
    delay: float,
) -> None:
    kept = 1 - 1 / (SHARE_MEMORY * (delay + 1))
    for row in range(len(experts)):
        bucket, total = buckets[row], 1.0
        for b in range(len(shares)):
            shares[b] *= kept
            total += shares[b]
        shares[bucket] += 1
        own_delay = delay * shares[bucket] / total  # The labels in flight that are this bucket's.
        mixed = _blend(regrets[bucket], experts[row])
        _add_regrets(regrets[bucket], mixed, experts[row], labels[row, 1], weights[row], own_delay)
        _move_levels(levels[bucket], mixed, labels[row, 0], labels[row, 2], own_delay)


@inlined
def _add_regrets(
    regrets: Floats, mixed: Floats, experts: Floats, label: float, weight: float, delay: float
) -> None:
    kept = 1 - FORGETTING * WEIGHT_DELAY / max(delay, WEIGHT_DELAY)
    limit = MAX_REGRET * (experts[0, -1] - experts[0, 0]) or math.inf
    for k in range(len(experts)):
        regret = 0.0
        for i in range(N_LEVELS):
            regret += ((label < mixed[i]) - LEVELS[i]) * _WIDTHS[i] * (mixed[i] - experts[k, i])
        if not math.isnan(regret):
            regret = weight * min(max(regret, -limit), limit)
            regrets[0, k] = kept * regrets[0, k] + regret
            regrets[1, k] = kept * regrets[1, k] + regret * regret


@inlined
def _move_levels(
    levels: Floats, mixed: Floats, least: float, greatest: float, delay: float
) -> None:
    """A label that ties takes up a stretch of levels, and is below each of them in proportion."""
    margin = 1e-6 * (mixed[-1] - mixed[0]) + 1e-300
    step = min(
        LEVEL_STEP * math.sqrt(LEVEL_DELAY / max(delay, LEVEL_DELAY)), MAX_MOVE / (delay + 1)
    )
    start, stop = _level_of(mixed, least - margin), _level_of(mixed, greatest + margin)
    if mixed[0] < mixed[-1]:
        for i in range(N_LEVELS):
            below = min(max((levels[i] - start) / (stop - start + 1e-12), 0.0), 1.0)
            move = LEVELS[i] - below + LEVEL_LEAK * delay / (delay + 2) * (LEVELS[i] - levels[i])
            levels[i] = min(max(levels[i] + step * move, 1e-4), 1 - 1e-4)


@inlined
def _level_of(mixed: Floats, label: float) -> float:
    k = count_below(mixed, label)
    if not 0 < k < N_LEVELS:
        return 1.0 if k else 0.0
    return LEVELS[k - 1] + (label - mixed[k - 1]) / (mixed[k] - mixed[k - 1]) * (
        LEVELS[k] - LEVELS[k - 1]
    )
