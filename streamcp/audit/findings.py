"""From the Sceptics that got rich to the rounds in which the forecasts were wrong.

The p-value is the test. Findings only describe: each is the most striking of many ranges, so its
size tends to be a little too large.
"""

import math
from collections.abc import Hashable, Iterator, Sequence
from dataclasses import dataclass
from typing import Literal, NamedTuple

import numpy as np

from streamcp.audit import roster
from streamcp.audit.books import Books
from streamcp.audit.capital import capital_from
from streamcp.audit.roster import FIRST_FEATURE, MIX, PAIRS, RosterEntry
from streamcp.audit.tallies import filled, joined
from streamcp.data.cells import Category

MAX_SCEPTICS, MAX_NAMED = 3, 4
# Both are in standard errors. A second range, whose errors go the other way, is reported from CLEAR
# on. A later Sceptic is reported if its range differs from the overall bias by NEWS.
CLEAR, NEWS = 3.0, 4.5
# Picking the best of many ranges often adds this much to a squared score by chance alone.
CHANCE_GAIN = 8.0


@dataclass(frozen=True)
class Finding:
    """Rounds in which the forecasts were too low or too high.

    Attributes:
        sceptic: the name of the Sceptic that won there.
        features: those that it looked at; for a mix, the ones that weigh most.
        low, high: the range of the forecast, of the feature, or of the rounds counted from 1. For
            a category both are its text. For past errors, a mix or a pair, they are signs.
        promised, observed: the mean forecast and the mean label. For a quantile, the share of
            labels that should and that did lie beyond it, on the side where there were too many.
    """

    sceptic: str
    features: tuple[Hashable, ...]
    low: float | str
    high: float | str
    n_rounds: int
    direction: Literal["too low", "too high"]
    promised: float
    observed: float

    @property
    def size(self) -> float:
        return abs(self.observed - self.promised)


class ScepticStanding(NamedTuple):
    """A Sceptic's capital, now and at its greatest, as multiples of what it began with."""

    sceptic: str
    feature: Hashable
    capital: float
    peak: float


class Ranked(NamedTuple):
    sceptic: RosterEntry
    seat: np.void
    standing: ScepticStanding


def ranking(books: Books, columns: Sequence[Hashable]) -> list[Ranked]:
    """The best Sceptic of each name and feature, from the one that added most to the capital."""
    sceptics = list(roster.roster(columns))
    seats, n_games = roster.seats(sceptics), len(books.queue)
    now, peaks = (
        np.logaddexp.reduce(logs) - math.log(n_games)
        for logs in (books.log_capitals, books.log_peaks)
    )
    best: dict[tuple[str, int], Ranked] = {}
    for s in np.argsort(-peaks - np.log(seats["share"]), kind="stable"):
        name, signal = sceptics[s].name, sceptics[s].signal
        if columns or signal not in (MIX, PAIRS):
            feature = _name(columns, signal) if signal >= FIRST_FEATURE else None
            standing = ScepticStanding(
                name, feature, *capital_from(np.array([now[s], peaks[s]])).tolist()
            )
            best.setdefault((name, signal), Ranked(sceptics[s], seats[s], standing))
    return list(best.values())


def findings(
    books: Books, columns: Sequence[Hashable], is_quantile: bool, threshold: float
) -> Iterator[Finding]:
    """The findings of the richest Sceptic, then of others who got rich on more than a bias."""
    seen: set[int] = set()
    whole = joined(filled(books.bins(roster.ROUND)))
    ranked = ranking(books, columns)
    rich = [each.sceptic for each in ranked if each.standing.peak * each.sceptic.share >= threshold]
    for sceptic, seat, _ in ranked:
        bins = filled(books.bins(sceptic.signal))
        if not len(bins) or sceptic.signal in seen or len(seen) == MAX_SCEPTICS:
            continue
        # These three Sceptics also profit from faults that the others describe more plainly, so
        # they are reported only when they come first.
        if seen and (sceptic.name in ("bias", "mix", "pair") or sceptic not in rich):
            continue
        features = _features(sceptic, seat, books, columns)
        if sceptic.name == "mix" and len(features) < 2 and len(rich) > 1:
            continue
        ranges = _worst_ranges(np.array([whole]) if sceptic.name == "bias" else bins, whole)
        if seen and not any(_excess_over(whole, rounds) > NEWS for rounds, _ in ranges):
            continue
        seen.add(roster.FORECAST - 1 if sceptic.name == "bias" else sceptic.signal)
        for rounds, is_low in ranges:
            yield _finding(sceptic.name, features, rounds, is_low, is_quantile)


def _worst_ranges(bins: np.ndarray, whole: np.void) -> list[tuple[np.void, bool]]:
    """The run of bins that is furthest off, and the furthest the other way if that is clear."""
    starts, stops = np.triu_indices(len(bins) + 1, 1)

    def sums(values: np.ndarray) -> np.ndarray:
        running = np.append(0.0, values.cumsum())
        return running[stops] - running[starts]

    noise = _unit_noise(whole) * np.sqrt(sums(bins["variance"]))
    sides = []
    for is_low in (True, False):
        excess = bins["paid"] - bins["price"] if is_low else bins["price"] - bins["owed"]
        best, everything = int(np.argmax(scores := sums(excess) / noise)), len(bins) - 1
        if scores[everything] > math.sqrt(max(scores[best] ** 2 - CHANCE_GAIN, 0)):
            best = everything
        sides.append((scores[best], joined(bins[starts[best] : stops[best]]), is_low))
    first, second = sorted(sides, key=lambda side: -side[0])
    return [side[1:] for side in (first, second) if side is first or side[0] > CLEAR]


def _excess_over(whole: np.void, rounds: np.void) -> float:
    """How far these rounds' errors are from the mean error of all, in standard errors."""
    bias = (whole["paid"] - whole["price"]) / whole["n"]
    excess = rounds["paid"] - rounds["price"] - bias * rounds["n"]
    return abs(excess) / (_unit_noise(whole) * math.sqrt(rounds["variance"]))


def _unit_noise(whole: np.void) -> float:
    """The standard deviation of the errors, relative to the one that their tickets imply."""
    return max(math.sqrt(whole["squares"] / whole["variance"]), 1e-300)


def _features(
    sceptic: RosterEntry, seat: np.void, books: Books, columns: Sequence[Hashable]
) -> tuple[Hashable, ...]:
    if sceptic.signal >= FIRST_FEATURE:
        return (columns[sceptic.signal - FIRST_FEATURE],)
    if sceptic.signal == PAIRS:
        return tuple(_name(columns, int(signal)) for signal in (seat["y"], seat["x"]))
    if sceptic.signal != MIX:
        return ()
    weights = np.abs(books.memory[seat["memory"] :][: seat["n_terms"]])
    monomials = roster.phi(sceptic.kernel).monomials
    heavy = [t for t in np.argsort(-weights) if weights[t] > weights.max() / 2]
    used = (columns[atom.number] for t in heavy for atom in monomials[t] if atom.kind == "x")
    names = dict.fromkeys(key.feature if isinstance(key, Category) else key for key in used)
    return tuple(names)[:MAX_NAMED]


def _name(columns: Sequence[Hashable], signal: int) -> Hashable:
    key = columns[signal - FIRST_FEATURE] if signal >= FIRST_FEATURE else "the forecast"
    return str(key) if isinstance(key, Category) else key


def _finding(
    name: str, features: tuple[Hashable, ...], rounds: np.void, is_low: bool, is_quantile: bool
) -> Finding:
    low, high, n = float(rounds["low"]), float(rounds["high"]), int(rounds["n"])
    promised, observed = float(rounds["price"] / n), float(rounds["paid" if is_low else "owed"] / n)
    if is_quantile and not is_low:
        promised, observed = 1 - promised, 1 - observed
    outcome = (n, "too low" if is_low else "too high", promised, observed)
    match features:
        case (Category(feature, text),):
            return Finding(name, (feature,), text, text, *outcome)  # type: ignore[arg-type]
    return Finding(name, features, low, high, *outcome)  # type: ignore[arg-type]
