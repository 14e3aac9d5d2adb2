"""The record of hits and misses: overall, and for each value of a feature.

A Sceptic bets on a miss on each side of every interval, at the promised odds. Its capital is the
side's debt: misses less their promised share. A row answers for the sum of its accounts, and
`tails` moves its ends out until that Sceptic cannot gain.

Labels that are in flight together tell the same news many times, so each moves the debts by less.
The guarantee therefore rests on a plain count. Once an account's misses pass γ n by MAX_EXCESS +
EXCESS_PER_DELAY · its longest delay, its rows get the whole range, where no label can miss.
"""

import math
from collections.abc import Hashable, Iterable, Mapping
from dataclasses import dataclass
from typing import Self

import numpy as np

from streamcp._fields import Fields, SavedAsArguments, Written
from streamcp._numerics.arrays import Floats, Integers, factorised
from streamcp._text import warn_caller
from streamcp.data.cells import Row
from streamcp.data.keys import plain_key

MAX_GROUPS = 1000
HORIZON = ("streamcp", "horizon")  # It groups rows as a feature does, under a name that none has.
MAX_CREDIT = 4.0  # Labels that sit on a bound never miss, and would build up credit for ever.
MAX_EXCESS, EXCESS_PER_DELAY = 37.0, 2.4
HARMLESS_DELAY = 5.0
# The usual delay settles where one label in five is later, and a straggler hardly moves it.
DELAY_RISE, DELAY_FALL = 1.0, 0.25

Keys = Mapping[Hashable, list[Hashable]]  # For each grouping feature, its value in each row.


@dataclass(slots=True)
class Account(SavedAsArguments):
    """How many labels there were and how many were covered, and the debt of each side.

    A label's delay is how many others came to this account while its round was open.
    """

    n_labels: int = 0
    n_covered: int = 0
    below: float = 0.0
    above: float = 0.0
    usual_delay: float = 0.0
    longest_delay: int = 0
    is_overdrawn: bool = False

    saved_arguments = (
        *("n_labels", "n_covered", "below", "above"),
        *("usual_delay", "longest_delay", "is_overdrawn"),
    )

    @property
    def coverage(self) -> float:
        return self.n_covered / self.n_labels if self.n_labels else math.nan

    def count(self, covered: bool) -> None:
        self.n_labels += 1
        self.n_covered += covered

    def settle(self, too_low: bool, too_high: bool, rate: float, n_then: int) -> None:
        """Book a label whose round opened after `n_then` others. A side may miss at this rate.

        A set of classes has no sides, so its miss is both too low and too high, by half each.
        """
        step = 1.0
        if n_then < self.n_labels or self.usual_delay > 0.0:
            # This runs for every label, so it does without the slow calls of `min` and `max`.
            delay = self.n_labels - n_then if n_then < self.n_labels else 0
            usual = self.usual_delay
            gap = delay - usual
            usual += DELAY_RISE if gap > DELAY_RISE else gap if gap > -DELAY_FALL else -DELAY_FALL
            if delay > self.longest_delay:
                self.longest_delay = delay
            if usual > HARMLESS_DELAY:
                step = HARMLESS_DELAY / usual
                if n_then < self.longest_delay:
                    self._discount(step)
            self.usual_delay = usual
        below = self.below - step * rate
        above = self.above - step * rate
        self.n_labels += 1
        if too_low and too_high:
            below += step / 2
            above += step / 2
        elif too_low:
            below += step
        elif too_high:
            above += step
        else:
            self.n_covered += 1
        least = -MAX_CREDIT
        self.below = below if below > least else least
        self.above = above if above > least else least
        if too_low or too_high or self.is_overdrawn:
            excess = self.n_labels * (1 - 2 * rate) - self.n_covered
            self.is_overdrawn = excess >= MAX_EXCESS + EXCESS_PER_DELAY * self.longest_delay

    def _discount(self, step: float) -> None:
        """Count the earlier labels by this step too, while the delay is still being found out.

        The first labels to come are those with the shortest delays. Debts that they ran up in
        large steps would take years to pay off in the small ones that follow.
        """
        share = step * max(self.usual_delay / HARMLESS_DELAY, 1.0)
        self.below *= share
        self.above *= share


class Accounts:
    """An account for all rows, and one for each value of each grouping feature.

    Rows that lack the feature form the group None. Past a feature's cap, a row with a new value
    counts only towards the whole.

    Attributes:
        groups: for each feature, the account of each of its values.
    """

    def __init__(self, caps: Iterable[tuple[Hashable, int]] = ()) -> None:
        self.overall = Account()
        self._caps = {feature: cap for feature, cap in caps if feature is not None}
        self.groups: dict[Hashable, dict[Hashable, Account]] = {name: {} for name in self._caps}
        self._full: set[Hashable] = set()  # The features whose caps have been warned of.

    def standing(self, row: Row) -> tuple[float, float, tuple[int, ...]]:
        """The debts that a row answers for, and how many labels each of its groups has had."""
        overall = self.overall
        if not (self.groups or overall.is_overdrawn):
            return overall.below, overall.above, ()
        counts: tuple[int, ...] = ()
        below = overall.below
        above = overall.above
        is_overdrawn = overall.is_overdrawn
        for feature in self.groups:
            account = self.groups[feature].get(plain_key(row.get(feature))) or Account()
            below = below + account.below
            above = above + account.above
            is_overdrawn = is_overdrawn or account.is_overdrawn
            counts = (*counts, account.n_labels)
        return (math.inf, math.inf, counts) if is_overdrawn else (below, above, counts)

    def standing_many(self, keys: Keys, n_rows: int) -> tuple[Floats, Integers]:
        """`standing` for a batch. The counts start with that of all labels.

        A horizon's debts are a part of those of all rows, so the two are averaged and not added.
        """
        found = [_standing([self.overall])[np.zeros(n_rows, np.int64)]]
        for feature, accounts in self.groups.items():
            distinct, codes = factorised(keys[feature])
            found.append(_standing([accounts.get(key) or Account() for key in distinct])[codes])
        table = np.stack(found, axis=1)
        debts = table[..., :2].sum(axis=1)
        if HORIZON in self.groups:
            of_horizons = table[:, 1 + list(self.groups).index(HORIZON)]
            debts -= (of_horizons[:, :2] + table[:, 0, :2]) / 2
        debts[table[..., 2].any(axis=1)] = math.inf
        return debts, table[..., 3].astype(np.int64)

    def settle_many(
        self, keys: Keys, too_low: np.ndarray, too_high: np.ndarray, rate: float, counts: Integers
    ) -> None:
        """Book labels in their order. The counts are those that `standing_many` gave."""
        misses = (too_low.tolist(), too_high.tolist())
        (n_labels, *group_counts) = counts.T.tolist()
        for low, high, n_then in zip(*misses, n_labels, strict=True):
            self.overall.settle(low, high, rate, n_then)
        for (feature, accounts), feature_counts in zip(
            self.groups.items(), group_counts, strict=True
        ):
            for key, low, high, n_then in zip(keys[feature], *misses, feature_counts, strict=True):
                (accounts.get(key) or self._opened(feature, key)).settle(low, high, rate, n_then)

    def of_groups(self, row: Row) -> list[Account]:
        """The row's account for each feature."""
        found = []
        for feature, accounts in self.groups.items():
            key = plain_key(row.get(feature))
            found.append(accounts.get(key) or self._opened(feature, key))
            if key not in accounts:
                self.warn_of_cap(feature, [key])
        return found

    def warn_of_cap(self, feature: Hashable, keys: Iterable[Hashable]) -> None:
        """Once, if any of these values of the feature has found no room for an account."""
        accounts = self.groups[feature]
        if feature not in self._full and (lost := [key for key in keys if key not in accounts]):
            self._full.add(feature)
            warn_caller(
                f"the feature {feature!r} has more than {len(accounts):,} values. Rows with "
                f"further ones, such as {lost[0]!r:.40}, are covered only as a part of all rows"
            )

    def count(self, row: Row, covered: bool) -> None:
        for account in (self.overall, *self.of_groups(row)):
            account.count(covered)

    def coverage_by(self, feature: Hashable) -> dict[Hashable, float]:
        return {value: account.coverage for value, account in self.groups.get(feature, {}).items()}

    def to_fields(self) -> Written:
        return {
            "overall": self.overall,
            "groupings": [
                {"feature": feature, "cap": self._caps[feature], "accounts": list(accounts.items())}
                for feature, accounts in self.groups.items()
            ],
        }

    @classmethod
    def from_fields(cls, fields: Fields) -> Self:
        groupings = [Fields(grouping) for grouping in fields.each("groupings", dict)]
        accounts = cls((grouping["feature"], grouping.count("cap")) for grouping in groupings)
        accounts.overall = fields.get("overall", Account)
        accounts.groups = {
            grouping["feature"]: dict(grouping["accounts"]) for grouping in groupings
        }
        return accounts

    def _opened(self, feature: Hashable, key: Hashable) -> Account:
        """An account for a new value, which is kept unless the feature has reached its cap."""
        account = Account()
        if len(self.groups[feature]) < self._caps[feature]:
            self.groups[feature][key] = account
        return account


def _standing(accounts: list[Account]) -> Floats:
    table = [(each.below, each.above, each.is_overdrawn, each.n_labels) for each in accounts]
    return np.array(table, np.float64).reshape(-1, 4)
