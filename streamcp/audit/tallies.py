"""What was promised and what came, along one signal, in a fixed number of ranges of its values."""

import numpy as np

from streamcp._numerics.arrays import records
from streamcp._numerics.compiling import compiled, inlined
from streamcp.audit.tickets import Ticket, error

N_BINS = 48
SUMS = ("n", "forecast", "price", "paid", "owed", "variance", "squares")

# Bins are disjoint and in rising order, with the empty ones last. There is one spare bin, which
# holds a new value until two neighbours have merged.
BIN = records("low", "high", *SUMS)


@compiled
def tally(bins: np.ndarray, value: float, forecast: float, ticket: Ticket) -> None:
    """Count a round. A value in no bin starts one, and the two lightest neighbours then merge."""
    place, last = 0, len(bins) - 1
    while place < last and bins[place]["n"] and bins[place]["high"] < value:
        place += 1
    if not bins[place]["n"] or value < bins[place]["low"]:
        for b in range(last, place, -1):
            bins[b] = bins[b - 1]
        _reset(bins[place], value)
    found = bins[place]
    found["n"] += 1
    found["forecast"] += forecast
    found["price"] += ticket.price
    found["paid"] += ticket.paid
    found["owed"] += ticket.owed
    found["variance"] += ticket.variance
    found["squares"] += error(ticket, 0.0) ** 2
    if bins[last]["n"]:
        _merge_lightest(bins)


def filled(bins: np.ndarray) -> np.ndarray:
    return bins[bins["n"] > 0]


def joined(bins: np.ndarray) -> np.void:
    """Neighbouring bins as one."""
    sums = (bins[name].sum() for name in SUMS)
    return np.array((bins["low"][0], bins["high"][-1], *sums), BIN)[()]  # type: ignore[return-value]


@inlined
def _merge_lightest(bins: np.ndarray) -> None:
    left = 0
    for b in range(1, len(bins) - 1):
        if bins[b]["n"] + bins[b + 1]["n"] < bins[left]["n"] + bins[left + 1]["n"]:
            left = b
    kept, gone = bins[left], bins[left + 1]
    kept["high"] = gone["high"]
    kept["n"] += gone["n"]
    kept["forecast"] += gone["forecast"]
    kept["price"] += gone["price"]
    kept["paid"] += gone["paid"]
    kept["owed"] += gone["owed"]
    kept["variance"] += gone["variance"]
    kept["squares"] += gone["squares"]
    for b in range(left + 1, len(bins) - 1):
        bins[b] = bins[b + 1]
    _reset(bins[-1], 0.0)


@inlined
def _reset(empty: np.void, value: float) -> None:
    empty["low"] = empty["high"] = value
    empty["n"] = empty["forecast"] = empty["price"] = 0.0
    empty["paid"] = empty["owed"] = empty["variance"] = empty["squares"] = 0.0
