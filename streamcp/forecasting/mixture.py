"""The mixture: a weighted mean of the experts' quantiles, read at levels that track its misses.

The weights are ML-Poly's (Gaillard, Stoltz and van Erven 2014) on the gradient of the pinball loss.
They need no learning rate and no unit, and can find a blend that beats every expert. A late label
is judged under today's weights and levels, so that a batch of them cannot overshoot.
"""

import math
from typing import Self

import numpy as np

from streamcp._fields import Fields, Written
from streamcp._numerics.arrays import Floats
from streamcp._numerics.compiling import compiled, inlined
from streamcp._numerics.window import count_below
from streamcp.uncertainty.distributions import LEVELS, N_LEVELS

FORGETTING = 0.002
LEVEL_STEP = 0.002
# Late labels miss in runs, which a level would chase for long. So then it is drawn back, too.
LEVEL_LEAK = 0.5
# Past these delays, each label counts for less, so that a memory spans several of them.
WEIGHT_DELAY, LEVEL_DELAY = 3.0, 6.4
MAX_MOVE = 0.06  # The step of a level, summed over the labels of one delay.
MAX_REGRET = 10.0  # In widths of the first expert's distribution.
_WIDTHS = np.diff([0, *(LEVELS[1:] + LEVELS[:-1]) / 2, 1])


class Mixture:
    """Experts give their quantiles at LEVELS, or NaN to sit a row out. The first never does.

    Attributes:
        levels: where the mixture is read, for each of LEVELS.
    """

    def __init__(self, n_experts: int) -> None:
        self.levels = LEVELS.copy()
        self._regrets = np.zeros((2, n_experts))  # Their sums, and the sums of their squares.

    @property
    def weights(self) -> Floats:
        """Among the experts that have ever been judged."""
        is_awake = self._regrets[1] > 0
        is_awake[0] = True
        return _weights(self._regrets, is_awake)

    def quantiles(self, experts: Floats) -> Floats:
        return np.interp(np.sort(self.levels), LEVELS, _blend(self._regrets, experts))

    def update(
        self, experts: Floats, label: tuple[float, float, float], weight: float, delay: float
    ) -> None:
        """`label` comes between the least and the greatest value that would be rounded to it."""
        _update(self._regrets, self.levels, experts, *label, weight, delay)

    def to_fields(self) -> Written:
        return {"levels": self.levels, "regrets": self._regrets}

    @classmethod
    def from_fields(cls, fields: Fields) -> Self:
        mixture = cls(0)
        mixture.levels, mixture._regrets = (
            fields.array("levels", N_LEVELS),
            fields.array("regrets", 2, None),
        )
        return mixture


@compiled
def _weights(regrets: Floats, is_awake: np.ndarray) -> Floats:
    """As the positive regret over the squared regrets; if there is none, as 1 over those."""
    weights = np.zeros(len(is_awake))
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
    return weights


@compiled
def _blend(regrets: Floats, experts: Floats) -> Floats:
    if experts.shape != (regrets.shape[1], N_LEVELS) or len(experts) == 0:
        raise ValueError("the round is not this mixture's")
    is_awake, mixed = np.empty(len(experts), np.bool_), np.empty(N_LEVELS)
    for k in range(len(experts)):
        is_awake[k] = not math.isnan(experts[k, 0])
    weights = _weights(regrets, is_awake)
    for i in range(N_LEVELS):
        mixed[i] = experts[0, i]  # As offsets from the first, so that experts who agree stay exact.
        for k in range(1, len(experts)):
            mixed[i] += weights[k] * (experts[k, i] - experts[0, i]) if is_awake[k] else 0.0
        mixed[i] = max(mixed[i], mixed[max(i - 1, 0)])
    return mixed


@compiled
def _update(
    regrets: Floats,
    levels: Floats,
    experts: Floats,
    least: float,
    label: float,
    greatest: float,
    weight: float,
    delay: float,
) -> None:
    mixed, kept = _blend(regrets, experts), 1 - FORGETTING * WEIGHT_DELAY / max(delay, WEIGHT_DELAY)
    limit = MAX_REGRET * (experts[0, -1] - experts[0, 0]) or math.inf
    for k in range(len(experts)):
        regret = 0.0
        for i in range(N_LEVELS):
            regret += ((label < mixed[i]) - LEVELS[i]) * _WIDTHS[i] * (mixed[i] - experts[k, i])
        if not math.isnan(regret):
            regret = weight * min(max(regret, -limit), limit)
            regrets[0, k] = kept * regrets[0, k] + regret
            regrets[1, k] = kept * regrets[1, k] + regret * regret

    # A label that ties takes up a stretch of levels, and is below each of them in proportion.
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
