"""A forecast as the price of a ticket, which is what lets one Sceptic audit means and quantiles.

A forecast of a mean is the price of a ticket that pays the label. A τ-quantile prices at 1 - τ a
ticket that pays 1 if the label is above it. A tie pays a buyer 0 and costs a seller 1, so neither
gains on average from any q with P(y < q) ≤ τ ≤ P(y ≤ q).
"""

import math
from typing import NamedTuple

from streamcp._numerics.compiling import inlined
from streamcp.game.players import gain

# Without this floor, one miss of a forecast near a bound would outweigh all other rounds.
MIN_VARIANCE = 1e-3


class Ticket(NamedTuple):
    """A settled ticket. A positive stake buys it, and a negative one sells it.

    Attributes:
        price: what the forecast says that it is worth.
        paid, owed: what a buyer gets and what a seller pays. They differ only at a tie.
        fall, rise: the most that a buyer and a seller could have lost on it.
        variance: the largest that an honest price allows, for a ticket that pays 0 to 1.
    """

    price: float
    paid: float
    owed: float
    fall: float
    rise: float
    variance: float


@inlined
def ticket_for(forecast: float, label: float, low: float, high: float, level: float) -> Ticket:
    """The ticket of a forecast and its label. `level` is the quantile's, or NaN for a mean."""
    if math.isnan(level):
        fall, rise = forecast - low, high - forecast
        variance = fall / (high - low) * (rise / (high - low))
        return Ticket(forecast, label, label, fall, rise, variance + MIN_VARIANCE)
    # No label lies beyond a bound, so a bet that one will is sure to lose, and is not placed.
    fall = 1 - level if forecast < high else math.inf
    rise = level if forecast > low else math.inf
    paid, owed = 1.0 * (label > forecast), 1.0 * (label >= forecast)
    return Ticket(1 - level, paid, owed, fall, rise, level * (1 - level) + MIN_VARIANCE)


@inlined
def affordable(ticket: Ticket, stake: float, risk: float) -> float:
    """The stake for each unit of capital, cut so that at most the share `risk` can be lost."""
    if stake * ticket.fall > risk:
        return risk / ticket.fall
    return -risk / ticket.rise if -stake * ticket.rise > risk else stake


@inlined
def error(ticket: Ticket, side: float) -> float:
    """The payout less the price, for a buyer if `side` is positive and a seller if negative."""
    if side == 0 and ticket.paid != ticket.owed:
        return 0.0
    return gain(1.0, ticket.price, ticket.paid if side > 0 else ticket.owed)
