"""A forecast as the price of a ticket, so that one Sceptic can bet against every claim.

A forecast of a mean is the price of a ticket that pays the label. A τ-quantile prices at 1 - τ a
ticket that pays 1 if the label is above it. A tie pays a buyer 0 and costs a seller 1, so neither
gains on average from any q with P(y < q) ≤ τ ≤ P(y ≤ q). An interval does the same with a
ticket that pays if the label is outside it, so a quantile is an interval with no lower end.

The engine and the audit both settle their bets here.
"""

import math
from typing import NamedTuple

from streamcp._numerics.compiling import inlined

# Without this floor, one miss of a forecast near a bound would outweigh all other rounds.
MIN_VARIANCE = 1e-3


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
def payouts(
    lower: float, forecast: float, label: float, level: float
) -> tuple[float, float, float]:
    """A ticket's price, what its buyer gets and what its seller pays. `level` is NaN for a mean."""
    if math.isnan(level):
        return forecast, label, label
    return 1 - level, 1.0 * (not lower <= label <= forecast), 1.0 * (not lower < label < forecast)


@inlined
def profit(price: float, paid: float, owed: float, side: float) -> float:
    """The payout less the price, for a buyer if `side` is positive and a seller if negative."""
    if side == 0 and paid != owed:
        return 0.0
    return (paid if side > 0 else owed) - price


@inlined
def game_residual(forecast: float, label: float, level: float, stake: float) -> float:
    """What each unit of this stake gains in a round of the game."""
    price, paid, owed = payouts(-math.inf, forecast, label, level)
    return profit(price, paid, owed, stake)


@inlined
def ticket_for(
    lower: float, forecast: float, label: float, low: float, high: float, level: float
) -> Ticket:
    """The ticket of a forecast, or of the interval up to it, with what it risks."""
    price, paid, owed = payouts(lower, forecast, label, level)
    above = 1.0 * (label > forecast)
    if math.isnan(level):
        fall = forecast - low
        rise = high - forecast
        variance = fall / (high - low) * (rise / (high - low))
        return Ticket(price, paid, owed, fall, rise, variance + MIN_VARIANCE, above)
    # No label lies beyond a bound, so a bet that one will is sure to lose, and is not placed.
    fall = 1 - level if forecast < high or lower > low else math.inf
    rise = level if forecast > max(lower, low) else math.inf
    return Ticket(price, paid, owed, fall, rise, level * (1 - level) + MIN_VARIANCE, above)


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
def error(ticket: Ticket, side: float) -> float:
    """The `profit` on a settled ticket."""
    return profit(ticket.price, ticket.paid, ticket.owed, side)
