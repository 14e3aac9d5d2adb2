"""The mixture: a weighted mean of the experts' quantiles.

The weights are ML-Poly's (Gaillard, Stoltz and van Erven 2014) on the gradient of the pinball loss.
They need no learning rate and no unit, and can find a blend that beats every expert. A late label
is judged under today's weights, so that a batch of them cannot overshoot.
"""

import math
from typing import Self

import numpy as np

from streamcp._fields import Fields, Written
from streamcp._numerics.arrays import Floats, Integers
from streamcp._numerics.compiling import compiled, inlined
from streamcp.uncertainty.distributions import LEVELS, N_LEVELS, WIDTHS

FORGETTING = 0.0007
WEIGHT_DELAY = 3.0  # Past this delay, each label counts for less, so that a memory spans many.
MAX_REGRET = 10.0  # In widths of the first expert's distribution, which a wild label spares.
MAX_SCALED_REGRET = 2.0  # In a row's scale, if it has one.
MIN_LABELS = 20  # A bucket of horizons that has had fewer borrows the weights of a shorter one.
SHARE_MEMORY = 100.0  # Over how many delays the buckets' shares of the labels are taken.


# The first horizons each have a bucket of their own, and later ones share ever wider buckets.
_LAST_HORIZONS = np.array([1, 2, 3, 6, 12, 24, 48, 96, 192]) + 0.5
N_BUCKETS = len(_LAST_HORIZONS) + 1
_LOG_MIDDLES = np.log([1, 2, 3, 5, 9, 18, 36, 72, 144, 288])


def horizon_buckets(horizons: Floats) -> Integers:
    """A horizon that is not known counts as the longest."""
    return _LAST_HORIZONS.searchsorted(horizons)


def between_buckets(horizons: Floats) -> tuple[Integers, Floats]:
    """The last bucket whose middle each horizon has reached, and how far it is to the next."""
    logs = np.log(np.nan_to_num(horizons, nan=np.inf).clip(1))
    shares, buckets = np.modf(np.interp(logs, _LOG_MIDDLES, np.arange(N_BUCKETS)))
    return buckets.astype(np.int64), shares


class Mixture:
    """Experts give their quantiles at LEVELS, or NaN to sit a row out, though never all of them.

    Each bucket of horizons has weights of its own.
    """

    def __init__(self, n_experts: int, n_buckets: int = 1) -> None:
        self._regrets = np.zeros((n_buckets, 2, n_experts))  # The sums, and the sums of squares.
        self._shares = np.zeros(n_buckets)  # Of the recent labels, up to a common factor.
        self._counts = np.zeros(n_buckets)

    @property
    def weights(self) -> Floats:
        """Averaged over the recent labels."""
        return np.average(self.weights_by_bucket, axis=0, weights=self._shares + 1e-300)

    @property
    def weights_by_bucket(self) -> Floats:
        """Among the experts that have ever been judged, if any has."""
        found = np.empty_like(self._regrets[:, 0])
        for regrets, weights in zip(self._regrets[self.lenders], found, strict=True):
            _write_weights(regrets, (regrets[1] > 0) | ~regrets[1].any(), weights)
        return found

    @property
    def lenders(self) -> Integers:
        """For each bucket, the one whose weights it uses."""
        every_bucket = np.arange(len(self._counts))
        return np.maximum.accumulate(every_bucket * (self._counts >= MIN_LABELS))

    def is_untried(self, buckets: Integers) -> np.ndarray:
        """Whether neither each bucket nor the one before it has had enough labels."""
        is_tried = self._counts >= MIN_LABELS
        return ~(is_tried[buckets] | is_tried[np.maximum(buckets - 1, 0)])

    def at_horizons(self, experts: Floats, horizons: Floats, default: int) -> Floats:
        """`quantiles`, with weights that go evenly from one bucket's middle to the next one's.

        Where the experts have never been weighed, the one at the position `default` stands alone.
        """
        if experts.shape[1] == 1:
            return experts[:, 0].copy()
        buckets, shares = between_buckets(horizons)
        is_awake = ~np.isnan(experts[:, default, 0])
        blends = []
        for nearby in (buckets, buckets + (shares > 0)):
            is_alone = self.is_untried(nearby) & is_awake
            blend = self.quantiles(experts, nearby)
            blends.append(np.where(is_alone[:, np.newaxis], experts[:, default], blend))
        first, second = blends
        return np.maximum.accumulate(first + shares[:, np.newaxis] * (second - first), axis=1)

    def weights_at(self, horizons: Floats, default: int) -> Floats:
        """A row of weights for each horizon: how far each expert's quantiles move the blend."""
        n_experts = self._regrets.shape[2]
        alone = np.eye(n_experts)[:, :, np.newaxis].repeat(N_LEVELS, axis=2)
        experts = np.tile(alone, (len(horizons), 1, 1))
        weights = self.at_horizons(experts, horizons.repeat(n_experts), default)[:, 0]
        return weights.reshape(-1, n_experts)

    def quantiles(self, experts: Floats, buckets: Integers) -> Floats:
        """From an array of (rows, experts, levels), one of (rows, levels)."""
        self._check(experts, buckets)
        lenders = self.lenders[buckets] if len(self._counts) > 1 else buckets
        return _quantiles(self._regrets, np.ascontiguousarray(experts), lenders)

    def update(
        self,
        experts: Floats,
        buckets: Integers,
        labels: Floats,
        weights: Floats,
        delay: float,
        scales: Floats | None = None,
    ) -> None:
        """Each row's loss is measured in its scale. Without any, the first expert must be awake."""
        self._check(experts, buckets)
        rows = np.array([labels, weights, labels * np.nan if scales is None else scales])
        _update(
            self._regrets, self._shares, np.ascontiguousarray(experts), buckets, rows, float(delay)
        )
        self._counts += np.bincount(buckets, minlength=len(self._counts))

    def to_fields(self) -> Written:
        return {"regrets": self._regrets, "shares": self._shares, "counts": self._counts}

    @classmethod
    def from_fields(cls, fields: Fields) -> Self:
        mixture = cls(0)
        mixture._shares = fields.array("shares", None)
        mixture._counts = fields.array("counts", len(mixture._shares))
        mixture._regrets = fields.array("regrets", len(mixture._shares), 2, None)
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


@inlined
def _blend(regrets: Floats, experts: Floats, mixed: Floats) -> None:
    is_awake = np.empty(len(experts), np.bool_)
    weights = np.empty(len(experts))
    lead = 0
    for k in range(len(experts)):
        is_awake[k] = not math.isnan(experts[k, 0])
    _write_weights(regrets, is_awake, weights)
    for k in range(len(experts)):
        lead = k if weights[k] > weights[lead] else lead
    for i in range(N_LEVELS):
        mixed[i] = experts[lead, i]  # As offsets from one, so that experts who agree stay exact.
        for k in range(len(experts)):
            mixed[i] += weights[k] * (experts[k, i] - experts[lead, i]) if weights[k] else 0.0
        mixed[i] = max(mixed[i], mixed[max(i - 1, 0)])


@compiled
def _quantiles(regrets: Floats, experts: Floats, buckets: Integers) -> Floats:
    quantiles = np.empty((len(experts), N_LEVELS))
    for row in range(len(experts)):
        _blend(regrets[buckets[row]], experts[row], quantiles[row])
    return quantiles


@compiled
def _update(
    regrets: Floats,
    shares: Floats,
    experts: Floats,
    buckets: Integers,
    rows: Floats,
    delay: float,
) -> None:
    kept = 1 - 1 / (SHARE_MEMORY * (delay + 1))
    mixed = np.empty(N_LEVELS)
    for row in range(len(experts)):
        bucket = buckets[row]
        total = 1.0
        for b in range(len(shares)):
            shares[b] *= kept
            total += shares[b]
        shares[bucket] += 1
        own_delay = delay * shares[bucket] / total  # The labels in flight that are this bucket's.
        _blend(regrets[bucket], experts[row], mixed)
        _add_regrets(regrets[bucket], mixed, experts[row], rows[:, row], own_delay)


@inlined
def _add_regrets(
    regrets: Floats, mixed: Floats, experts: Floats, row: Floats, delay: float
) -> None:
    label = row[0]
    weight = row[1]
    scale = row[2]
    width = mixed[-1] - mixed[0]
    kept = 1 - FORGETTING * WEIGHT_DELAY / max(delay, WEIGHT_DELAY)
    limit = MAX_REGRET * (experts[0, -1] - experts[0, 0]) or math.inf
    if not math.isnan(scale):  # One that is small beside the forecast's width is not believed.
        scale = max(scale, width / 20, 1e-100)
        limit = MAX_SCALED_REGRET * scale
        weight = weight / scale
    for k in range(len(experts)):
        regret = 0.0
        for i in range(N_LEVELS):
            # A label that ties is below the quantile as soon as that moves up towards the expert's.
            is_below = label < mixed[i] or (label == mixed[i] and label < experts[k, i])
            regret += (is_below - LEVELS[i]) * WIDTHS[i] * (mixed[i] - experts[k, i])
        if not math.isnan(regret):
            regret = weight * min(max(regret, -limit), limit)
            regrets[0, k] = kept * regrets[0, k] + regret
            regrets[1, k] = kept * regrets[1, k] + regret * regret
