"""The guarantee on quantiles: a Sceptic bets at each of LEVELS, and Predictor answers them all.

The Sceptic at the level τ holds the debt Σ (τ - 1{y ≤ q}). Predictor reads a forecast not at the
normal score of τ, but at that score plus a rate times the debt. Where those places would cross, it
takes their isotonic projection. Levels that are pooled get the same quantile, and so the same news,
which drives them apart again. That is why no debt can run away: docs/guarantees.md has the proof.

The idea is that of Ding, Gibbs and Tibshirani (2025), Calibrated Multi-Level Quantile Forecasting.
"""

import math
from typing import Self

import numpy as np

from streamcp._fields import Fields, Written
from streamcp._numerics.arrays import Floats, Integers
from streamcp._numerics.compiling import compiled, inlined
from streamcp.data.bounds import LabelRange
from streamcp.uncertainty.distributions import LEVELS, N_LEVELS
from streamcp.uncertainty.recalibration import COMMON_SCORES

RATE = 0.006  # In normal scores for each unit of debt, while labels are prompt and debts small.
# Labels that are in flight together tell the same news many times, so a delay lowers the rate.
HARMLESS_DELAY, MAX_MOVE = 3.0, 0.1
ALARMING_MOVE = 0.35  # The rate has doubled once the greatest debt moves its level by this much.
DOUBLING = 0.5  # Past the outer levels, the forecast's slope doubles with each such step.
FAR = 4.0  # Past this score, a tie counts wholly against the quantile.
MAX_QUANTILE = 1e300


class QuantileAccounts:
    """A debt for each level, in each bucket of horizons."""

    def __init__(self, n_buckets: int = 1) -> None:
        self.debts = np.zeros((n_buckets, N_LEVELS))
        self._counts = np.zeros(n_buckets)
        self._places = np.tile(COMMON_SCORES, (n_buckets, 1))

    def defended(self, knots: Floats, buckets: Integers, bounds: LabelRange) -> Floats:
        """The quantiles to issue, for each row of a forecast's quantiles."""
        return _read(knots, buckets, self._places, *bounds)

    def settle(self, issued: Floats, buckets: Integers, labels: Floats, delay: float) -> None:
        """Each label comes between the least and the greatest value that would be rounded to it."""
        _settle(self.debts, self._counts, self._places, issued, buckets, labels, float(delay))

    def to_fields(self) -> Written:
        return {"debts": self.debts, "counts": self._counts, "places": self._places}

    @classmethod
    def from_fields(cls, fields: Fields) -> Self:
        accounts = cls()
        accounts._counts = fields.array("counts", None)
        accounts.debts = fields.array("debts", len(accounts._counts), N_LEVELS)
        accounts._places = fields.array("places", *accounts.debts.shape)
        return accounts


@compiled
def _read(knots: Floats, buckets: Integers, places: Floats, low: float, high: float) -> Floats:
    if knots.shape != (len(buckets), N_LEVELS):
        raise ValueError("expected a quantile for each of the levels")
    issued = np.empty(knots.shape)
    low = max(low, -MAX_QUANTILE)
    high = min(high, MAX_QUANTILE)
    for i in range(len(knots)):
        row = knots[i]
        k = 0
        bucket = _checked(buckets[i], len(places))
        slope = max((row[-1] - row[0]) / (2 * COMMON_SCORES[-1]), 1e-9 * abs(row[0]), 1e-100)
        for j in range(N_LEVELS):
            place = places[bucket, j]
            while k < N_LEVELS - 2 and COMMON_SCORES[k + 1] <= place:
                k += 1
            beyond = abs(place) - COMMON_SCORES[-1]
            if beyond >= 0:
                reach = slope * (2 ** (beyond / DOUBLING) - 1) * DOUBLING / math.log(2)
                value = row[-1] + reach if place > 0 else row[0] - reach
            else:
                share = (place - COMMON_SCORES[k]) / (COMMON_SCORES[k + 1] - COMMON_SCORES[k])
                value = min(row[k] + share * (row[k + 1] - row[k]), row[k + 1])
            issued[i, j] = min(max(value, low), high)
    return issued


@compiled
def _settle(
    debts: Floats,
    counts: Floats,
    places: Floats,
    issued: Floats,
    buckets: Integers,
    labels: Floats,
    delay: float,
) -> None:
    if issued.shape != (len(buckets), N_LEVELS) or labels.shape != (len(buckets), 3):
        raise ValueError("expected a quantile for each of the levels, and a label for each row")
    for i in range(len(issued)):
        bucket = _checked(buckets[i], len(places))
        n_below = 0
        n_tied = 0
        for j in range(N_LEVELS):
            n_below += issued[i, j] < labels[i, 0]
            n_tied += labels[i, 0] <= issued[i, j] <= labels[i, 2]
        for j in range(N_LEVELS):
            is_tied = n_below <= j < n_below + n_tied
            hit = _share(places[bucket], n_below, n_tied, j) if is_tied else 1.0 * (j >= n_below)
            debts[bucket, j] += LEVELS[j] - hit
        counts[bucket] += 1
    n_labels = 0.0
    for count in counts:
        n_labels += count
    for bucket in range(len(debts)):
        own_delay = max(delay * counts[bucket] / max(n_labels, 1.0), 1.0)
        rate = min(
            RATE * math.sqrt(HARMLESS_DELAY / max(delay, HARMLESS_DELAY)), MAX_MOVE / own_delay
        )
        greatest = 0.0
        for debt in debts[bucket]:
            greatest = max(greatest, abs(debt))
        _project(debts[bucket], rate * (1 + rate * greatest / ALARMING_MOVE), places[bucket])


@inlined
def _share(places: Floats, first: int, n_tied: int, j: int) -> float:
    """A label that ties takes up a stretch of levels, and is below each of them in proportion."""
    if abs(places[j]) > FAR:
        return 1.0 * (places[j] > 0)
    end = first + n_tied
    start = _level((places[first - 1] + places[first]) / 2) if first else 0.0
    stop = _level((places[end - 1] + places[end]) / 2) if end < N_LEVELS else 1.0
    return min(max((_level(places[j]) - start + 1e-12) / (stop - start + 2e-12), 0.0), 1.0)


@inlined
def _level(score: float) -> float:
    return (1 + math.erf(score / math.sqrt(2))) / 2


@inlined
def _project(debts: Floats, rate: float, places: Floats) -> None:
    """Pool adjacent violators: each new place is averaged with those before it that lie higher."""
    for j in range(N_LEVELS):
        start = j
        total = COMMON_SCORES[j] + rate * debts[j]
        while start and places[start - 1] * (j + 1 - start) > total:
            start -= 1
            total += places[start]
        for k in range(start, j + 1):
            places[k] = total / (j + 1 - start)


@inlined
def _checked(bucket: int, n_buckets: int) -> int:
    if not 0 <= bucket < n_buckets:
        raise ValueError("the round is not this model's")
    return bucket
