"""How much the rows of one round have in common, which sets what a round of m rows is worth.

With a correlation ρ between any two of them, the variance of their sum is 1 + (m - 1) ρ times that
of independent rows. That factor is the design effect. Kelly's stake on each row is the one for a
lone row, divided by it. It only sizes the stakes and the error bars: validity does not rest on it.
"""

import numpy as np

from streamcp._numerics.arrays import records
from streamcp._numerics.compiling import inlined

# What one Sceptic's bets on the rows of a round come to. `exposure` is the most they could lose.
BETS = records("n", "gain", "squares", "exposure")
# Over the rounds of several rows: the products of two rows' gains, and the most that they could be.
DEPENDENCE = records("n", "products", "most")
FIRST_CORRELATION = 0.5  # It counts as much as one round.


@inlined
def design_effect(n_rows: float, correlation: float) -> float:
    return 1 + (n_rows - 1) * correlation


@inlined
def correlation_of(seen: np.void) -> float:
    found = min(max(seen["products"] / seen["most"], 0.0), 1.0) if seen["most"] > 0 else 0.0
    return (seen["n"] * found + FIRST_CORRELATION) / (seen["n"] + 1)


@inlined
def add_bet(bets: np.void, gain: float, exposure: float) -> None:
    bets["n"] += 1
    bets["gain"] += gain
    bets["squares"] += gain * gain
    bets["exposure"] += exposure


@inlined
def round_gain(bets: np.void, seen: np.void, risk: float) -> float:
    """The gain once all the stakes are cut alike, so that at most the share `risk` can be lost."""
    return bets["gain"] / max(
        design_effect(bets["n"], correlation_of(seen)), bets["exposure"] / risk
    )


@inlined
def learn_dependence(seen: np.void, bets: np.void) -> None:
    if bets["n"] > 1 and bets["squares"] > 0:
        seen["n"] += 1
        seen["products"] += bets["gain"] ** 2 - bets["squares"]
        seen["most"] += (bets["n"] - 1) * bets["squares"]
