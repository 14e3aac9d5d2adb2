"""The level: which quantile of the scores an end must reach, given the misses so far.

A Sceptic bets on a miss on each side of every interval, at the promised odds. Its capital is the
side's debt: misses less their promised share. There is one account for all rows and one for each
group, and a row answers for the sum of its two. As the debt grows, the end moves out, and at
BOUND_DEBT it is the bound, where no miss is possible. So no account ever exceeds
BOUND_DEBT (1 + delay / HALVING_DELAY) + MAX_CREDIT + 1 + delay, whatever the labels.
"""

import math
from typing import NamedTuple

import numpy as np

from streamcp._arrays import Floats
from streamcp._compiled import lean
from streamcp.online.parts.window import count_below

# In misses. Each one of debt takes a tenth off the share of scores that an end may leave out.
LAST_SCORE_DEBT = 10.0
BOUND_DEBT = 14.0
MAX_CREDIT = 4.0  # Labels that sit on a bound never miss, and would build up credit for ever.
HALVING_DELAY, MAX_PATIENCE = 20.0, 10.0

MARGIN = 1e-12  # A label that ties with an end is not lost to rounding.
NO_GROUP = 0


class Accounts(NamedTuple):
    """`debts` has the sides below and above, in row NO_GROUP for all rows and then for each group.

    `max_delay` is the most labels that have come while a round was open.
    """

    debts: Floats
    max_delay: Floats


def new_accounts(n_groups: int) -> Accounts:
    return Accounts(np.zeros((1 + n_groups, 2)), np.zeros(1))


@lean
def debt_of(accounts: Accounts, group: int, side: int) -> float:
    """What a row answers for. Late labels miss in runs, so each of their misses counts for less."""
    debt = accounts.debts[NO_GROUP, side] + (group != NO_GROUP) * accounts.debts[group, side]
    return debt / min(1 + accounts.max_delay[0] / HALVING_DELAY, MAX_PATIENCE)


@lean
def settle(
    accounts: Accounts, group: int, missed: tuple[bool, bool], share: float, delay: float
) -> None:
    """Book one round. `share` is the promised chance of a miss on a side, γ / 2."""
    debts = accounts.debts
    accounts.max_delay[0] = max(accounts.max_delay[0], delay)
    for side in range(2):
        debts[NO_GROUP, side] = max(debts[NO_GROUP, side] + missed[side] - share, -MAX_CREDIT)
        if group != NO_GROUP:
            debts[group, side] = max(debts[group, side] + missed[side] - share, -MAX_CREDIT)


@lean
def reach(ordered: Floats, spread: float, share: float, debt: float) -> float:
    """How far from the forecast an end lies; inf if the scores are too few for this share."""
    m = len(ordered)
    if _n_left_out(share, m) == 0 or debt >= BOUND_DEBT:
        return np.inf
    k = m + 1 - min(max(_n_left_out(share * (1 - debt / LAST_SCORE_DEBT), m), 1), m)
    distance = spread * max(ordered[k - 1], 0.0) + MARGIN
    if debt > LAST_SCORE_DEBT:
        # By stages from the last score to the whole range, which may be a thousand times as far.
        progress = (debt - LAST_SCORE_DEBT) / (BOUND_DEBT - LAST_SCORE_DEBT)
        distance = max(distance, spread)
        distance *= max(2 / distance, 1.0) ** progress**3
    return distance


@lean
def least_share(ordered: Floats, spread: float, distance: float, debt: float) -> float:
    """The inverse of `reach`: the share from which a label this far out is no longer covered."""
    m = len(ordered)
    if distance <= MARGIN or m == 0:
        return np.inf
    if debt >= LAST_SCORE_DEBT:
        return np.inf if distance <= reach(ordered, spread, 1.0, debt) else 1 / (m + 1)
    n_as_strange = m - count_below(ordered, (distance - MARGIN) / spread)
    if n_as_strange == 0:
        return 1 / (m + 1)
    return (1 + n_as_strange) / (m + 1) / (1 - debt / LAST_SCORE_DEBT)


@lean
def _n_left_out(share: float, n_scores: int) -> int:
    """⌊share · (m + 1)⌋. The debt makes the share a float, so a whole product needs some slack."""
    return math.floor(share * (n_scores + 1) + 1e-9)
