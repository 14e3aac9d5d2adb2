"""The alarm's Sceptic, who bets that p-values are too small."""

import math
from typing import Protocol

import numpy as np

from streamcp._numerics.arrays import Floats, flat, records
from streamcp._numerics.compiling import compiled, inlined, pasted, vectorised
from streamcp._numerics.views import view
from streamcp._numerics.window import p_value

# A bet with the power κ multiplies its stake by κ p^(κ - 1).
N_POWERS = 4
POWERS = (0.1, 0.25, 0.5, 0.75)
HORIZON = 1000  # After n bets, 1 / √(1 + n / HORIZON) of the first capital is still held back.
WINDOW = 1000
MIN_P_VALUE = 1e-12
N_DRAWS = 64
QUIET, RANG, OUT_OF_DRAWS = range(3)

# `n_bets` counts from the last ring, and `scores` is a ring of the latest. The first `n_draws` of
# the uniform `draws` are unused. All is in one record, so that a bet is one compiled call, which
# no other thread can see half done.
BETS = records(
    *("capital", "has_rung", "threshold"),
    n_bets=np.int64,
    n_alarms=np.int64,
    n_draws=np.int64,
    stakes=(np.float64, N_POWERS),
    draws=(np.float64, N_DRAWS),
    scores=(np.float64, WINDOW),
)
_SIZE = BETS.itemsize // 8


class Alarm(Protocol):
    """Whoever holds the state, so that a model can place a bet from within its own update."""

    bets: Floats

    def draw_more(self) -> bool: ...


def new_bets() -> Floats:
    bets = np.zeros(1, BETS)
    bets["capital"] = 1.0
    return flat(bets)


@inlined
def record_of(state: Floats) -> np.void:
    if len(state) != _SIZE:
        raise ValueError("the state is not an alarm's")
    return view(state, 0, 1, BETS)[0]


@inlined
def has_draws(bets: np.void) -> bool:
    return 0 < bets["n_draws"] <= N_DRAWS


@compiled
def bet_on_p_value(state: Floats, p: float) -> int:
    return _bet(record_of(state), p)


@compiled
def bet_on_score(state: Floats, score: float, resolution: float) -> int:
    """Bet on the score's smoothed p-value among the latest ones, unless the draws have run out."""
    bets = record_of(state)
    return place_bet_on_score(bets, score, resolution) if has_draws(bets) else OUT_OF_DRAWS


@pasted
def place_bet_on_score(bets: np.void, score: float, resolution: float) -> int:
    """`bet_on_score` for a compiled caller, which has made sure that there is a draw."""
    bets["n_draws"] -= 1
    n = bets["n_bets"]
    draw = bets["draws"][bets["n_draws"]]
    past = bets["scores"][:n]
    sharpness = 1 / max(8 * resolution, 1e-300)
    p = p_value(_n_above(past, score, sharpness, draw), 0, len(past), draw)
    bets["scores"][n % WINDOW] = score
    return _bet(bets, p)


@inlined
def _bet(bets: np.void, p: float) -> int:
    """Put this row's share into play and settle every bet. Start afresh if the alarm rings."""
    n = bets["n_bets"]
    stakes = bets["stakes"]
    threshold = bets["threshold"]
    held_back = 1 / math.sqrt(1 + (n + 1) / HORIZON)
    fresh = (1 / math.sqrt(1 + n / HORIZON) - held_back) / N_POWERS
    log_p = math.log(max(p, MIN_P_VALUE))
    capital = held_back
    for k in range(N_POWERS):
        stakes[k] = (stakes[k] + fresh) * POWERS[k] * math.exp((POWERS[k] - 1) * log_p)
        capital += stakes[k]
    bets["capital"] = capital
    bets["n_bets"] = n + 1
    bets["has_rung"] = capital >= threshold
    if capital < threshold:
        return QUIET
    bets["n_alarms"] = bets["n_alarms"] + 1
    bets["n_bets"] = 0
    for k in range(N_POWERS):
        stakes[k] = 0.0
    return RANG


@vectorised
def _n_above(scores: Floats, score: float, sharpness: float, draw: float) -> float:
    """How many of the scores, each with fresh noise, are expected to beat the new one.

    The noise exceeds t with the chance (1 - t · sharpness)⁸, which is nearly exponential: a
    small shift of a score then scales its rank, and cannot bring it to 0.
    """
    own_noise = math.sqrt(math.sqrt(math.sqrt(draw)))
    count = 0.0
    for i in range(len(scores)):
        root = (scores[i] - score) * sharpness + own_noise
        count += max(min(root, 1.0), 0.0) ** 8
    return count
