"""How the audit's Sceptics choose their stakes, and learn from a label.

Most are Newton Sceptics on the logarithm of their capital: each stakes θ · Φ for a unit of capital,
with the θ that would have made it richest so far, to second order. That is Kelly's rule.
"""

import math

import numpy as np

from streamcp._numerics.arrays import Floats, Integers
from streamcp._numerics.compiling import compiled, inlined
from streamcp._numerics.least_squares import dot
from streamcp.audit.roster import DOUBTS, LEARNS, REFUTES, WAITS, Maps
from streamcp.game.newton import newton_step
from streamcp.game.tickets import Ticket, affordable, error
from streamcp.kernels.features import map_features

HORIZON = 300
DOUBT, LEAST_CHANCE = 0.002, 1e-5
# One who REFUTES spends 1 / (2 n + FIRST_DOUBTS) of its capital in round n, so after n rounds it
# still has about 7 / √n of it. It takes no chance for less than NO_CHANCE.
FIRST_DOUBTS, NO_CHANCE = 100, 1e-15


@compiled
def look(seats: np.ndarray, maps: Maps, signals: Floats, features: Floats) -> Integers:
    """Write the Φ of each Sceptic who plays this row, and return their places.

    A signal that is NaN counts as 0, and its own Sceptics sit out.
    """
    known = signals.copy()
    playing = np.empty(len(seats), np.int64)
    n_playing = 0
    for j in range(len(known)):
        known[j] = 0.0 if math.isnan(known[j]) else known[j]
    for s, seat in enumerate(seats):
        if _is_playing(seat, signals):
            terms, factors, waves = maps[seat["kernel"]]
            x = known[seat["x"] : seat["x"] + waves.shape[1] - 2]
            map_features(terms, factors, waves, x, known[seat["y"]], _own(seat, features))
            playing[n_playing] = s
            n_playing = n_playing + 1
    return playing[:n_playing]


@inlined
def _is_playing(seat: np.void, signals: Floats) -> bool:
    signal = signals[seat["signal"]]
    return not math.isnan(signal) and (math.isnan(seat["phase"]) or signal == seat["phase"])


@inlined
def edge_of(seat: np.void, memory: Floats, features: Floats) -> float:
    """The stake that a Sceptic who learns would like, in units of one over the usual error."""
    return dot(memory[seat["memory"] :], _own(seat, features))


@inlined
def stake_of(
    seat: np.void, edge: float, ticket: Ticket, usual_error: float, risk: float, number: float
) -> float:
    """The stake on a lone row of the round with this number, for each unit of capital in play."""
    if seat["style"] == DOUBTS:
        return affordable(ticket, _doubting_stake(ticket, DOUBT, LEAST_CHANCE), risk)
    if seat["style"] == REFUTES:
        return _doubting_stake(ticket, 1 / (2 * number + FIRST_DOUBTS), NO_CHANCE)
    wanted = seat["edge"] if seat["style"] == WAITS else edge
    return affordable(ticket, wanted / usual_error, risk)


@inlined
def in_play(seat: np.void, log_capital: float, n_rows: float) -> float:
    """The share of its capital that it bets with.

    One who WAITS puts a little more of its first unit into play with each row, so it is a mixture
    over starting times, and a long honest stretch does not ruin it. One who REFUTES has made its
    point with one win, and keeps its winnings out of play.
    """
    if seat["style"] == REFUTES:
        return math.exp(-max(log_capital, 0.0))
    if seat["style"] != WAITS:
        return 1.0
    return max(1 - math.exp(-log_capital) / math.sqrt(1 + n_rows / HORIZON), 0.0)


@inlined
def learn(
    seat: np.void,
    memory: Floats,
    features: Floats,
    ticket: Ticket,
    usual_error: float,
    edge: float,
    stake: float,
) -> None:
    """Add a row's log growth, log(1 + s r), to the Sceptic's fit. It overwrites Φ.

    The growth is taken as the parabola in the stake s that has its slopes at 0 and at the present
    stake.

    After a heavy loss, the curvature at that stake alone would be so high as to hold it there.
    """
    if seat["style"] != LEARNS:
        return
    root_growth = math.sqrt(1 + stake * error(ticket, edge))
    slope = error(ticket, edge) / usual_error / root_growth
    phi = _own(seat, features)
    for t in range(len(phi)):
        phi[t] *= slope
    start = seat["memory"]
    n = len(phi)
    inverse = memory[start + n : start + n + n * n].reshape(n, n)
    newton_step(inverse, memory[start : start + n], phi, root_growth, 1.0)


@inlined
def _doubting_stake(ticket: Ticket, doubt: float, least_chance: float) -> float:
    """Kelly's stake if a share `doubt` of labels were at the far bound: large only near a bound."""
    width = ticket.fall + ticket.rise
    if width == math.inf:
        return 0.0
    least = max(least_chance * width, 1e-300)
    return doubt / max(ticket.fall, least) - doubt / max(ticket.rise, least)


@inlined
def _own(seat: np.void, features: Floats) -> Floats:
    return features[seat["term"] : seat["term"] + seat["n_terms"]]
