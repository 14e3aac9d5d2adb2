"""The difference of two forecasts' losses, and the range in which any label would have put it."""

import math

from streamcp._numerics.arrays import Floats
from streamcp._numerics.compiling import inlined

LOSSES = ("squared", "absolute", "pinball", "log")
SQUARED, ABSOLUTE, PINBALL, LOG = range(4)
# The log loss of a chance of 0 that comes true is infinite, so no chance counts as less than this.
LEAST_CHANCE = 1e-15

Rule = tuple[int, float, float, Floats]  # The loss, the bounds, and the pinball loss's levels.


@inlined
def difference(rule: Rule, firsts: Floats, seconds: Floats, label: float) -> float:
    """loss(first) - loss(second) for one row. Of several quantiles, it is the mean."""
    total = 0.0
    for k in range(len(firsts)):
        total += _difference(rule, rule[3][k], firsts[k], seconds[k], label)
    return total / len(firsts)


@inlined
def extremes(rule: Rule, firsts: Floats, seconds: Floats) -> tuple[float, float]:
    """The least and the greatest difference of the losses that any label could give.

    The difference is linear in the label, or else linear between the forecasts and flat beyond
    them. So only the squared and the log loss need finite bounds.
    """
    (_, low, high, _) = rule
    least = math.inf
    most = -math.inf
    n = len(firsts)
    for k in range(2 * n):
        label = (low, high)[k] if n == 1 else firsts[k] if k < n else seconds[k - n]
        delta = difference(rule, firsts, seconds, label)
        least = min(least, delta)
        most = max(most, delta)
    return least, most


@inlined
def usual_range(rule: Rule) -> float:
    """The range of the differences of one row: the widest, or for the log loss a common one."""
    loss, low, high, _ = rule
    if loss == LOG:
        return 2.0
    return (high - low) * (2 * (high - low) if loss == SQUARED else 2 if loss == ABSOLUTE else 1)


@inlined
def _difference(rule: Rule, level: float, first: float, second: float, label: float) -> float:
    """In forms that do not cancel when the label is far from both forecasts."""
    loss, low, high, _ = rule
    if loss == SQUARED:
        return (first - second) * ((first - label) + (second - label))
    if loss == LOG:
        least = LEAST_CHANCE * (high - low)
        yes = math.log(max(second - low, least) / max(first - low, least))
        no = math.log(max(high - second, least) / max(high - first, least))
        return ((label - low) * yes + (high - label) * no) / (high - low)
    between = min(max(label, min(first, second)), max(first, second))
    if loss == ABSOLUTE:
        return abs(first - between) - abs(second - between)
    return level * (second - first) + max(first - between, 0.0) - max(second - between, 0.0)
