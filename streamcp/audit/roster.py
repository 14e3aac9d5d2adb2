"""Which Sceptics sit at an audit, what each looks at, and its share of the first unit of capital.

They look at signals: a few that every audit has, and then a column for each numeric feature and
each category. Saved audits rely on the order and the sizes here.
"""

import math
from collections.abc import Hashable, Iterator, Sequence
from functools import cache
from typing import NamedTuple

import numpy as np

from streamcp._numerics.arrays import Floats, Integers, records
from streamcp.audit import cycles
from streamcp.data.cells import Category
from streamcp.kernels import Fourier, Linear, Polynomial
from streamcp.kernels.features import FeatureMap, feature_map

# The signals MIX and PAIRS hold the edge that the richest Sceptic of that kind saw in a round. They
# are kept so that the diagnosis can say where that Sceptic won. For the same reason SURPRISE holds
# the numbers of the rounds in which the impossible happened, negated if the label was too low.
FORECAST, ROUND, LAST_ERROR, RECENT_ERRORS, MIX, PAIRS, SURPRISE, FIRST_CYCLE = range(8)
FIRST_FEATURE = FIRST_CYCLE + len(cycles.LENGTHS)
LEARNS, WAITS, DOUBTS, REFUTES = range(4)
MAX_FEATURES, N_MIXED, N_PAIRED = 200, 24, 8

# Each kernel comes with the number of signals that it takes as x. It takes one more signal as y,
# and all of them are standardised.
KERNELS = {
    "constant": (Polynomial(0), 1),
    "line": (Linear(on="x"), 1),
    "curve": (Fourier(0.6, on="x", n_features=12), 1),
    "slope": (Polynomial(1, on="y"), 1),
    "bend": (Fourier(1.0, on="y", n_features=12, seed=1), 1),
    "wiggle": (Fourier(0.35, on="y", n_features=24, seed=2), 1),
    "ripple": (Fourier(0.12, on="y", n_features=40, seed=3), 1),
    "mix": (Polynomial(1), N_MIXED),
    "product": (Linear(on="x") * Linear(on="y"), 1),
}

# A Sceptic's Φ starts at `term` among all their features. Its weights, and then the matrix of its
# least squares, start at `memory`.
SEAT = records(
    *("share", "log_share", "edge", "phase"),
    **dict.fromkeys(("style", "kernel", "signal", "x", "y"), np.int64),
    **dict.fromkeys(("term", "n_terms", "memory"), np.int64),
)

Maps = tuple[tuple[np.ndarray, Integers, Floats], ...]


class RosterEntry(NamedTuple):
    """One of the Sceptics that sit at an audit.

    Attributes:
        signal: it plays while this is known, and its winnings are explained along it.
        inputs: where its kernel's x starts, and its y. By default, its signal and the forecast.
        edge: the error, in usual errors, that one who WAITS bets on without learning.
        phase: it plays only while its signal has this value, if it is given.
    """

    name: str
    share: float
    signal: int
    kernel: str = "constant"
    style: int = LEARNS
    edge: float = 0.0
    ridge: float = 20.0
    inputs: tuple[int, int] | None = None
    phase: float = math.nan


def _on_cycle(cycle: int, share: float) -> Iterator[RosterEntry]:
    """One Sceptic for a fault that swells and ebbs, and one for each phase alone."""
    signal = FIRST_CYCLE + cycle
    length = cycles.LENGTHS[cycle]
    yield RosterEntry("cycle", share / 2, signal, "curve")
    for phase in range(length):
        place = cycles.standardised(phase, length)
        yield RosterEntry("cycle", share / 2 / length, signal, ridge=8.0, phase=place)


STANDING = (
    RosterEntry("bias", 0.12, ROUND, ridge=8.0),
    RosterEntry("slope", 0.08, FORECAST, "slope"),
    RosterEntry("curve", 0.05, FORECAST, "bend"),
    RosterEntry("curve", 0.07, FORECAST, "wiggle"),
    RosterEntry("curve", 0.03, FORECAST, "ripple"),
    RosterEntry("certainty", 0.02, FORECAST, style=DOUBTS),
    RosterEntry("last error", 0.04, LAST_ERROR, "line"),
    RosterEntry("recent errors", 0.04, RECENT_ERRORS, "line"),
    *(
        RosterEntry("period", 0.02, ROUND, style=WAITS, edge=side * edge)
        for edge in (0.12, 0.3, 0.7)
        for side in (1, -1)
    ),
    RosterEntry("mix", 0.04, MIX, "mix", ridge=100.0, inputs=(FIRST_FEATURE, FORECAST)),
    RosterEntry("certainty", 0.003, SURPRISE, style=REFUTES),
    *(entry for cycle in range(len(cycles.LENGTHS)) for entry in _on_cycle(cycle, 0.004)),
)
PAIRS_SHARE, N_PAIRS = 0.04, math.comb(N_PAIRED + 1, 2)
# MAX_FEATURES features take up 0.3302 of this, so all the shares together stay under 1.
FEATURES_SHARE = 0.35


def roster(columns: Sequence[Hashable]) -> Iterator[RosterEntry]:
    """The Sceptics for these columns.

    A new column only adds Sceptics at the end. Until then their shares are held as cash.
    """
    yield from STANDING
    for j, column in enumerate(columns):
        share = FEATURES_SHARE * (12 / (j + 12) - 12 / (j + 13))
        signal = FIRST_FEATURE + j
        if isinstance(column, Category):
            yield RosterEntry("feature", share, signal, "line", ridge=8.0)
        else:
            yield RosterEntry("feature", share / 2, signal, "line")
            yield RosterEntry("feature", share / 2, signal, "curve")
        for other in (FORECAST, *range(FIRST_FEATURE, signal)) if j < N_PAIRED else ():
            yield RosterEntry(
                "pair", PAIRS_SHARE / N_PAIRS, PAIRS, "product", inputs=(signal, other)
            )


def seats(sceptics: Sequence[RosterEntry]) -> np.ndarray:
    """The Sceptics as compiled code reads them."""
    table = np.zeros(len(sceptics), SEAT)
    term = 0
    memory = 0
    for s, sceptic in enumerate(sceptics):
        n = len(phi(sceptic.kernel).terms)
        kernel = list(KERNELS).index(sceptic.kernel)
        x, y = sceptic.inputs or (sceptic.signal, FORECAST)
        places = kernel, sceptic.signal, x, y, term, n, memory
        shares = sceptic.share, math.log(sceptic.share)
        table[s] = *shares, sceptic.edge, sceptic.phase, sceptic.style, *places
        term = term + n
        memory = memory + n + n * n
    return table


def phi(kernel: str) -> FeatureMap:
    return feature_map(*KERNELS[kernel])


@cache
def maps() -> Maps:
    return tuple((each.terms, each.factors, each.waves) for each in map(phi, KERNELS))
