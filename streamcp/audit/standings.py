"""Which Sceptics got rich."""

import math
from collections.abc import Hashable, Iterable, Sequence
from typing import NamedTuple

import numpy as np

from streamcp.audit import cycles, roster
from streamcp.audit.books import Books
from streamcp.audit.capital import capital_from
from streamcp.audit.roster import FIRST_CYCLE, FIRST_FEATURE, MIX, RosterEntry
from streamcp.data.cells import Category


class ScepticStanding(NamedTuple):
    """A Sceptic's capital, now and at its greatest, as multiples of what it began with."""

    sceptic: str
    feature: Hashable
    capital: float
    peak: float


class Ranked(NamedTuple):
    """`log_peak` is of the Sceptic's part in the capital of its claim."""

    sceptic: RosterEntry
    seat: np.void
    standing: ScepticStanding
    log_peak: float


def ranking(
    books: Books, seats: np.ndarray, columns: Sequence[Hashable], is_dated: bool
) -> list[Ranked]:
    """The best Sceptic of each name and signal, from the one that added most to the capital."""
    sceptics = list(roster.roster(columns))
    now, peaks = (
        np.logaddexp.reduce(logs) - math.log(len(books.sizes))
        for logs in (books.log_capitals, books.log_peaks)
    )
    parts = peaks + seats["log_share"]
    best = dict[tuple[str, int], Ranked]()
    for s in np.argsort(-parts, kind="stable"):
        name = sceptics[s].name
        signal = sceptics[s].signal
        feature = None
        if (name, signal) in best or (
            MIX <= signal < FIRST_FEATURE and not books.bins(signal).size
        ):
            continue
        if signal >= FIRST_FEATURE:
            feature = signal_name(columns, signal)
        elif signal >= FIRST_CYCLE:
            name = "calendar" if is_dated else name
            feature = (cycles.NAMES if is_dated else cycles.LENGTHS)[signal - FIRST_CYCLE]
        capitals = capital_from(np.array([now[s], peaks[s]])).tolist()
        standing = ScepticStanding(name, feature, *capitals)
        best[sceptics[s].name, signal] = Ranked(sceptics[s], seats[s], standing, parts[s])
    return list(best.values())


def standings(rankings: Iterable[list[Ranked]]) -> tuple[ScepticStanding, ...]:
    """The best of each name and feature, over all claims."""
    best: dict[tuple[str, Hashable], ScepticStanding] = {}
    for ranked in sorted(
        (each for ranking in rankings for each in ranking), key=lambda r: -r.log_peak
    ):
        best.setdefault(ranked.standing[:2], ranked.standing)
    return tuple(best.values())


def signal_name(columns: Sequence[Hashable], signal: int) -> Hashable:
    key = columns[signal - FIRST_FEATURE] if signal >= FIRST_FEATURE else "the forecast"
    return str(key) if isinstance(key, Category) else key
