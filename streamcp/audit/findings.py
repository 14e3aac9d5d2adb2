"""From the Sceptics that got rich to the rows in which the forecasts were wrong.

The p-value is the test. Findings only describe: each is the most striking of many ranges, so its
size tends to be a little too large.
"""

import math
from collections.abc import Hashable, Iterator, Sequence
from dataclasses import dataclass
from typing import Any, Literal, NamedTuple

import numpy as np

from streamcp.audit import cycles, roster
from streamcp.audit.books import Books
from streamcp.audit.claims import Claim
from streamcp.audit.clock import Clock
from streamcp.audit.ranges import OffRange, excess_over_bias, winning_ranges
from streamcp.audit.roster import FIRST_CYCLE, FIRST_FEATURE, MIX, PAIRS, ROUND, SURPRISE
from streamcp.audit.standings import Ranked, signal_name
from streamcp.data.cells import Category

MAX_SCEPTICS, MAX_NAMED = 3, 4
# A later Sceptic is reported if its range is this many standard errors from the overall bias.
NEWS = 4.5
# An interval is called shifted if it misses this many times as often on one side as on the other,
# and no more than it may on that other side.
LOPSIDED = 3

Direction = Literal["too low", "too high", "too narrow", "too wide"]


@dataclass(frozen=True)
class Finding:
    """Rows in which the forecasts were wrong.

    Attributes:
        sceptic: the name of the Sceptic that won there.
        features: those that it looked at; for a mix, the ones that weigh most; or the cycle.
        low, high: the range of the forecast, of the interval's width, of the feature, of the cycle,
            or of the rounds counted from 1. For a category both are its text. For past errors, a
            mix or a pair, they are signs.
        n_rounds: the number of those rows, which is that of their rounds if there are no times.
        direction: only an interval can be too narrow or too wide.
        promised, observed: the mean forecast and the mean label. For a quantile, the share of
            labels that should and that did lie beyond it, on the side where there were too many.
            For an interval, the share that it should and did hold.
        quantile, interval: the level of the one that was wrong.
        start, end: the times of the first and the last row, or else the numbers of their rounds,
            if the finding is about a part of the record.
        is_impossible: whether the forecasts had left the labels under one chance in a million.
    """

    sceptic: str
    features: tuple[Hashable, ...]
    low: float | str
    high: float | str
    n_rounds: int
    direction: Direction
    promised: float
    observed: float
    quantile: float | None = None
    interval: float | None = None
    start: float | str | None = None
    end: float | str | None = None
    is_impossible: bool = False

    @property
    def size(self) -> float:
        return abs(self.observed - self.promised)


class Evidence(NamedTuple):
    """One claim, with all that its findings are drawn from."""

    claim: Claim
    books: Books
    ranking: list[Ranked]
    columns: Sequence[Hashable]
    clock: Clock

    def findings(self, threshold: float) -> Iterator[Finding]:
        """Those of the richest Sceptic, then of others who got rich on more than a bias."""
        seen: set[int] = set()
        rich = [each.sceptic for each in self.ranking if each.log_peak >= math.log(threshold)]
        for ranked in self.ranking:
            name = ranked.sceptic.name
            signal = ranked.sceptic.signal
            if not len(self.books.bins(signal)) or signal in seen or len(seen) == MAX_SCEPTICS:
                continue
            # These Sceptics also profit from faults that the others describe more plainly, so they
            # are reported only when they come first.
            if seen and (name in ("bias", "mix", "pair") or ranked.sceptic not in rich):
                continue
            if name == "mix" and len(self._features(ranked)) < 2 and len(rich) > 1:
                continue
            ranges = winning_ranges(self.books, signal)
            news = (excess_over_bias(self.books, signal, each) > NEWS for each in ranges)
            if not seen or signal == SURPRISE or any(news):
                seen.add(signal)
                yield from (self._finding(ranked, each) for each in ranges)

    @property
    def on_the_time(self) -> Ranked:
        """The richest of the Sceptics who look at nothing but the time."""
        return next(each for each in self.ranking if each.sceptic.signal == ROUND)

    def bias(self, threshold: float) -> Finding | None:
        """That Sceptic's finding, if those of its kind would have convicted by themselves."""
        share = sum(sceptic.share for sceptic in roster.STANDING if sceptic.signal == ROUND)
        if self.on_the_time.log_peak < math.log(share * threshold):
            return None
        return self._finding(self.on_the_time, winning_ranges(self.books, ROUND)[0])

    def _finding(self, ranked: Ranked, found: OffRange) -> Finding:
        signal = ranked.sceptic.signal
        rows = found.rows
        claim = self.claim
        direction, promised, observed = _outcome(found, claim)
        features = self._features(ranked)
        ends: tuple[Any, Any] = float(rows["low"]), float(rows["high"])
        if signal == SURPRISE:
            ends = promised, promised
        elif ranked.standing.sceptic == "calendar":
            low, high = (cycles.phase_name(signal - FIRST_CYCLE, end) for end in ends)
            ends = low, high
        elif features and isinstance(category := features[0], Category):
            features = (category.feature,)
            ends = (category.text, category.text)
        is_all = rows["n"] == self.books.whole["n"]
        is_part = signal == SURPRISE or (not is_all and (found.is_past or signal == ROUND))
        return Finding(
            *(ranked.standing.sceptic, features, *ends, int(rows["n"])),
            *(direction, promised, observed),
            quantile=claim.level if claim.kind == "quantile" else None,
            interval=claim.level if claim.kind == "interval" else None,
            start=self.clock.named(rows["start"]) if is_part else None,
            end=self.clock.named(rows["end"]) if is_part else None,
            is_impossible=signal == SURPRISE,
        )

    def _features(self, ranked: Ranked) -> tuple[Hashable, ...]:
        (sceptic, seat, standing, _) = ranked
        columns = self.columns
        if sceptic.signal >= FIRST_FEATURE:
            return (columns[sceptic.signal - FIRST_FEATURE],)
        if sceptic.signal >= FIRST_CYCLE:
            return (standing.feature,)
        if sceptic.signal == PAIRS:
            return tuple(signal_name(columns, int(signal)) for signal in (seat["y"], seat["x"]))
        if sceptic.signal != MIX:
            return ()
        weights = np.abs(self.books.memory[seat["memory"] :][: seat["n_terms"]])
        monomials = roster.phi(sceptic.kernel).monomials
        heavy = [t for t in np.argsort(-weights) if weights[t] > weights.max() / 2]
        used = (columns[atom.number] for t in heavy for atom in monomials[t] if atom.kind == "x")
        names = dict.fromkeys(key.feature if isinstance(key, Category) else key for key in used)
        return tuple(names)[:MAX_NAMED]


def _outcome(found: OffRange, claim: Claim) -> tuple[Direction, float, float]:
    """The direction, what was promised and what was observed."""
    rows = found.rows
    is_low = found.paid_too_much
    price, payout, above = (
        float(rows[name] / rows["n"]) for name in ("price", "paid" if is_low else "owed", "above")
    )
    if claim.kind == "mean" or (claim.kind == "quantile" and is_low):
        return "too low" if is_low else "too high", price, payout
    direction: Direction = "too high" if claim.kind == "quantile" else "too wide"
    if is_low:
        rarer, commoner = sorted([above, payout - above])
        is_shifted = rarer <= price / 2 and commoner > LOPSIDED * rarer
        direction = "too narrow" if not is_shifted else "too low" if above > rarer else "too high"
    return direction, 1 - price, 1 - payout
