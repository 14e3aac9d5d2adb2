"""The difference of two forecasts' losses, and the range in which any label would have put it."""

from streamcp._numerics.compiling import inlined

LOSSES = ("squared", "absolute", "pinball")
SQUARED, ABSOLUTE, PINBALL = range(3)

Rule = tuple[int, float, float, float]  # The loss, the bounds, and the pinball loss's level.


@inlined
def difference(rule: Rule, first: float, second: float, label: float) -> float:
    """loss(first) - loss(second), in forms that do not cancel when the label is far from both."""
    loss, _, _, level = rule
    if loss == SQUARED:
        return (first - second) * ((first - label) + (second - label))
    between = min(max(label, min(first, second)), max(first, second))
    if loss == ABSOLUTE:
        return abs(first - between) - abs(second - between)
    return level * (second - first) + max(first - between, 0.0) - max(second - between, 0.0)


@inlined
def extremes(rule: Rule, first: float, second: float) -> tuple[float, float]:
    """The least and the greatest difference of the losses that any label could give.

    The difference is monotone in the label. Only the squared loss needs finite bounds.
    """
    at_low, at_high = (
        difference(rule, first, second, rule[1]),
        difference(rule, first, second, rule[2]),
    )
    return min(at_low, at_high), max(at_low, at_high)
