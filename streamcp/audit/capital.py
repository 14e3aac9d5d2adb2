"""The capital of the Sceptics together, over interleaved games, and the p-value that it gives.

With labels `lag` rounds late there are lag + 1 games, so each bet is settled before the next of its
game is placed. The capital is their average. That is no martingale by itself, since the latest
labels may tell how the open bets will end. But its expectation once those are settled is one, and
no bet risks more than half, so it is at least half of the average. Hence the factor 2 with a lag.
"""

import math

import numpy as np

from streamcp._numerics.arrays import Floats
from streamcp._numerics.compiling import inlined

PROMPT_RISK, LATE_RISK = 0.9, 0.5
MAX_LOG = math.log(1e300)


@inlined
def risk_for(lag: int) -> float:
    """The largest share of a Sceptic's capital that one bet may lose."""
    return LATE_RISK if lag else PROMPT_RISK


def capital_from(log_capital: Floats | float) -> Floats:
    return np.exp(np.minimum(log_capital, MAX_LOG))


def margin_for(lag: int) -> float:
    """The largest factor by which the capital could fall if every open bet were lost."""
    return 1 / (1 - LATE_RISK) if lag else 1.0


def p_value_from(log_peak: Floats | float, lag: int) -> Floats:
    """The p-value that Ville's inequality gives for the greatest capital so far."""
    return np.minimum(margin_for(lag) / capital_from(log_peak), 1.0)


@inlined
def pooled(seats: np.ndarray, log_capitals: Floats) -> float:
    """The logarithm of one game's capital, given how each Sceptic has multiplied its share."""
    top = 0.0
    for s in range(len(seats)):
        top = max(top, log_capitals[s])
    total = 0.0
    cash = 1.0
    for s in range(len(seats)):
        total += seats[s]["share"] * math.exp(log_capitals[s] - top)
        cash -= seats[s]["share"]
    return top + math.log(total + cash * math.exp(-top))


def average_of(log_capitals: list[Floats]) -> Floats:
    """The logarithm of the capital of several claims' Sceptics, who start with equal shares."""
    if len(log_capitals) == 1:
        return log_capitals[0]
    top = np.max(log_capitals, axis=0)
    return top + np.log(sum(np.exp(each - top) for each in log_capitals) / len(log_capitals))


def new_games(n_games: int) -> Floats:
    """A binary tree whose leaves are the games, and whose nodes hold logarithms of their sums."""
    games = np.zeros(2 * n_games)
    for node in range(n_games - 1, 0, -1):
        games[node] = np.logaddexp(games[2 * node], games[2 * node + 1])
    return games


@inlined
def average_with(games: Floats, game: int, log_capital: float) -> float:
    """Set one game's capital, and return the logarithm of the average, in O(log lag) steps."""
    node = len(games) // 2 + game
    games[node] = log_capital
    while node > 1:
        node //= 2
        games[node] = np.logaddexp(games[2 * node], games[2 * node + 1])
    return games[1] - math.log(len(games) // 2)
