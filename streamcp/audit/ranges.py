"""The range of a signal in which its Sceptics won their money."""

import math
from typing import NamedTuple

import numpy as np

from streamcp.audit.books import Books
from streamcp.audit.noise import Noise
from streamcp.audit.roster import FIRST_CYCLE, FIRST_FEATURE, LAST_ERROR, RECENT_ERRORS, ROUND
from streamcp.audit.tallies import joined

# A second range, whose errors go the other way, is reported from this many standard errors on.
CLEAR = 3.0
# Picking the best of many ranges often adds this much to a squared score by chance alone.
CHANCE_GAIN = 8.0


class OffRange(NamedTuple):
    """Rows whose tickets paid too much or too little.

    Attributes:
        score: by how many standard errors.
        is_past: whether they end where the Sceptic was at its richest, and not at the present.
    """

    rows: np.void
    score: float
    paid_too_much: bool
    is_past: bool = False


def winning_ranges(books: Books, signal: int) -> list[OffRange]:
    """The range that was furthest off when the money was won, and one the other way if it is clear.

    Later rows are added as long as they bear it out. A fault that has ended is not averaged away.
    """
    noise = Noise.of(books)
    now = books.bins(signal)
    then = books.winning_bins(signal)
    found = []
    for side in (True, False):
        present = _furthest(now, signal, side, noise)
        past = _furthest(then, signal, side, noise)._replace(is_past=True) if len(then) else present
        has_ended = present.score < _less_chance(past.score)
        found.append((past.score, past if has_ended and past.score > 0 else present))
    (_, first), (_, second) = sorted(found, key=lambda pair: -pair[0])
    return [first, second] if second.score > CLEAR else [first]


def excess_over_bias(books: Books, signal: int, found: OffRange) -> float:
    """How far the range's errors are from the mean error of its period, in standard errors."""
    is_past = found.is_past and signal != ROUND
    rows = found.rows
    whole = joined(books.winning_bins(signal)) if is_past else books.whole
    bias = (whole["paid"] - whole["price"]) / whole["n"]
    excess = rows["paid"] - rows["price"] - bias * rows["n"]
    return abs(excess) / _spread(Noise.of(books), signal, rows["n"], rows["variance"])


def _furthest(bins: np.ndarray, signal: int, paid_too_much: bool, noise: Noise) -> OffRange:
    """The run of bins that is furthest off to one side. That of a cycle may wrap around."""
    n = len(bins)
    starts, stops = np.triu_indices(n + 1, 1)
    if _is_cycle(signal):
        wraps = np.triu_indices(n, 1)
        starts = np.append(starts, wraps[1])
        stops = np.append(stops, n + wraps[0] + 1)
        is_part = (stops - starts < n) | (starts == 0)
        bins = np.tile(bins, 2)
        starts = starts[is_part]
        stops = stops[is_part]

    def sums(values: np.ndarray) -> np.ndarray:
        running = np.append(0.0, values.cumsum())
        return running[stops] - running[starts]

    excess = bins["paid"] - bins["price"] if paid_too_much else bins["price"] - bins["owed"]
    scores = sums(excess) / _spread(noise, signal, sums(bins["n"]), sums(bins["variance"]))
    best = int(scores.argmax())
    everything = n - 1
    chosen = everything if scores[everything] > _less_chance(scores[best]) else best
    return OffRange(joined(bins[starts[chosen] : stops[chosen]]), scores[best], paid_too_much)


def _less_chance(score: float) -> float:
    return math.sqrt(max(score**2 - CHANCE_GAIN, 0))


def _spread(noise: Noise, signal: int, n_rows: np.ndarray, variance: np.ndarray) -> np.ndarray:
    are_rounds = signal in (ROUND, LAST_ERROR, RECENT_ERRORS) or _is_cycle(signal)
    return noise.of_sum(n_rows, variance, are_rounds=are_rounds)


def _is_cycle(signal: int) -> bool:
    return FIRST_CYCLE <= signal < FIRST_FEATURE
