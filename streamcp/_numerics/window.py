"""A window of scores, kept in rising order, and where a new score ranks in it."""

from typing import Any

import numpy as np

from streamcp._numerics.arrays import Floats
from streamcp._numerics.compiling import inlined


@inlined
def rank(numerator: int, denominator: int, n_scores: int) -> int:
    """k = ⌈level · (m + 1)⌉, exactly, for a level that is given as a fraction."""
    return -(-numerator * (n_scores + 1) // denominator)


@inlined
def p_value(n_above: Any, n_tied: Any, n_scores: int, draw: Any) -> Any:
    """(#{α_i > α} + U (1 + #{α_i = α})) / (m + 1). The draw U = 1 gives the plain p-value."""
    return (n_above + draw * (1 + n_tied)) / (n_scores + 1)


@inlined
def count_below(ordered: Floats, score: float) -> int:
    """How many of the scores are less than this one.

    It searches by quarters. Bisection would compile to branches, half of them guessed wrong.
    """
    low = 0
    size = len(ordered)
    while size >= 4:
        quarter = size // 4
        n_below = 0
        for k in range(1, 4):
            n_below += ordered[np.uint64(low + k * quarter - 1)] < score
        low = low + n_below * quarter
        size = size - 3 * quarter
    for i in range(low, low + size):
        low += ordered[np.uint64(i)] < score
    return low


@inlined
def replace_score(ordered: Floats, old: float, new: float) -> None:
    """Drop one score and put another in its own place, moving only those between.

    A window that is not yet full ends in inf, which is then the score to drop.
    """
    gap = min(count_below(ordered, old), len(ordered) - 1)
    place = count_below(ordered, new)
    # Unsigned, so that the loops become memmoves.
    for i in range(gap, place - 1):
        ordered[np.uint64(i)] = ordered[np.uint64(i + 1)]
    for i in range(gap, place, -1):
        ordered[np.uint64(i)] = ordered[np.uint64(i - 1)]
    ordered[place - (place > gap)] = new


@inlined
def sort_few(values: Floats) -> Floats:
    """Sort in place by insertion, which is quick on a few values that are nearly in order."""
    for i in range(1, len(values)):
        value = values[i]
        j = i
        while j > 0 and values[j - 1] > value:
            values[j] = values[j - 1]
            j -= 1
        values[j] = value
    return values
