"""A forecast as the price of a ticket, which is what lets one Sceptic audit every claim.

A forecast of a mean is the price of a ticket that pays the label. A τ-quantile prices at 1 - τ a
ticket that pays 1 if the label is above it. A tie pays a buyer 0 and costs a seller 1, so neither
gains on average from any q with P(y < q) ≤ τ ≤ P(y ≤ q). An interval does the same with a
ticket that pays if the label is outside it, so a quantile is an interval with no lower end.
"""

import math
from typing import NamedTuple

from streamcp._numerics.compiling import inlined
from streamcp.game.players import gain

# Without this floor, one miss of a forecast near a bound would outweigh all other rounds.
MIN_VARIANCE = 1e-3
IMPOSSIBLE = 1e-6  # A label to which the forecast leaves a smaller chance is called impossible.


class Ticket(NamedTuple):
    """A settled ticket. A positive stake buys it, and a negative one sells it.

    Attributes:
        price: what the forecast says that it is worth.
        paid, owed: what a buyer gets and what a seller pays. They differ only at a tie.
        fall, rise: the most that a buyer and a seller could have lost on it.
        variance: the largest that an honest price allows, for a ticket that pays 0 to 1.
        above: 1 if the label was above the forecast or the interval, and else 0.
    """

    price: float
    paid: float
    owed: float
    fall: float
    rise: float
    variance: float
    above: float


@inlined
def ticket_for(
    lower: float, forecast: float, label: float, low: float, high: float, level: float
) -> Ticket:
    """The ticket of a forecast, or of the interval up to it. `level` is NaN for a mean."""
    above = 1.0 * (label > forecast)
    if math.isnan(level):
        fall, rise = forecast - low, high - forecast
        variance = fall / (high - low) * (rise / (high - low))
        return Ticket(forecast, label, label, fall, rise, variance + MIN_VARIANCE, above)
    # No label lies beyond a bound, so a bet that one will is sure to lose, and is not placed.
    fall = 1 - level if forecast < high or lower > low else math.inf
    rise = level if forecast > max(lower, low) else math.inf
    paid, owed = 1.0 * (not lower <= label <= forecast), 1.0 * (not lower < label < forecast)
    return Ticket(1 - level, paid, owed, fall, rise, level * (1 - level) + MIN_VARIANCE, above)


@inlined
def affordable(ticket: Ticket, stake: float, risk: float) -> float:
    """The stake for each unit of capital, cut so that at most the share `risk` can be lost."""
    if stake * ticket.fall > risk:
        return risk / ticket.fall
    return -risk / ticket.rise if -stake * ticket.rise > risk else stake


@inlined
def exposure(ticket: Ticket, stake: float) -> float:
    """The most that the stake could have lost."""
    return stake * ticket.fall if stake > 0 else -stake * ticket.rise if stake < 0 else 0.0


@inlined
def surprise(ticket: Ticket) -> float:
    """1 or -1 if the label of a mean was impossibly high or low, by Markov's bound; else NaN."""
    excess = ticket.paid - ticket.price
    if ticket.fall < IMPOSSIBLE * excess:
        return 1.0
    return -1.0 if ticket.rise < -IMPOSSIBLE * excess else math.nan


@inlined
def error(ticket: Ticket, side: float) -> float:
    """The payout less the price, for a buyer if `side` is positive and a seller if negative."""
    if side == 0 and ticket.paid != ticket.owed:
        return 0.0
    return gain(1.0, ticket.price, ticket.paid if side > 0 else ticket.owed)
