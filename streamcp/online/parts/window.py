"""The latest scores of each side, kept in order."""

from typing import NamedTuple

import numpy as np

from streamcp._arrays import Floats, Integers
from streamcp._compiled import compiled, lean


class Window(NamedTuple):
    """For the sides below and above: the scores as a ring, and the same in rising order."""

    ring: Floats
    ordered: Floats
    n_added: Integers


def new_window(capacity: int) -> Window:
    return Window(np.zeros((2, capacity)), np.zeros((2, capacity)), np.zeros(1, np.int64))


@compiled
def ordered_scores(window: Window, side: int) -> Floats:
    return window.ordered[side, : min(window.n_added[0], window.ring.shape[1])]


@lean
def add_scores(window: Window, below: float, above: float) -> None:
    """Take in a score for each side. Once the window is full, each replaces the oldest."""
    n, capacity = window.n_added[0], window.ring.shape[1]
    window.n_added[0] += 1
    for side in range(2):
        ordered, score = ordered_scores(window, side), above if side else below
        gap = n if n < capacity else count_below(ordered, window.ring[side, n % capacity])
        ordered[gap] = np.inf if n < capacity else ordered[gap]
        _replace(ordered, gap, score)
        window.ring[side, n % capacity] = score


@lean
def count_below(ordered: Floats, score: float) -> int:
    """How many of the scores are less than this one, by bisection."""
    low, size = 0, len(ordered)
    while size > 0:
        half = size // 2
        low += (size - half) * (ordered[low + half] < score)
        size = half
    return low


@lean
def _replace(ordered: Floats, gap: int, score: float) -> None:
    """Drop the score at `gap` and put the new one in its place, moving only those between."""
    place = count_below(ordered, score)
    if place > gap:
        moved = ordered[gap:place]
        for i in range(len(moved) - 1):
            moved[i] = moved[i + 1]
        moved[-1] = score
    else:
        moved = ordered[place : gap + 1]
        for i in range(len(moved) - 1, 0, -1):
            moved[np.uint64(i)] = moved[np.uint64(i - 1)]  # Unsigned, so the loop is a memmove.
        moved[0] = score
