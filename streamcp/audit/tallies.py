"""What was promised and what came, in a fixed number of bins along one signal."""

import numpy as np

from streamcp._numerics.arrays import Floats, records
from streamcp._numerics.compiling import compiled, inlined
from streamcp.game.tickets import Ticket, error

N_BINS, N_CENTROIDS = 48, 256
SUMS = ("n", "forecast", "price", "paid", "owed", "variance", "squares", "above")

# Bins are in rising order, with the empty ones last. There is one spare bin, which holds a new
# value until two neighbours have merged. `start` and `end` are the times of a bin's rows.
BIN = records("low", "high", *SUMS, "start", "end")
_SIZE = BIN.itemsize // 8


@inlined
def write_bin(row: np.void, forecast: float, time: float, ticket: Ticket) -> None:
    """One row as a bin, but for its value."""
    row["n"] = 1.0
    row["forecast"] = forecast
    row["start"] = time
    row["end"] = time
    row["price"] = ticket.price
    row["paid"] = ticket.paid
    row["owed"] = ticket.owed
    row["variance"] = ticket.variance
    row["above"] = ticket.above
    row["squares"] = error(ticket, 0.0) ** 2


@compiled
def tally(flat_bins: Floats, value: float, row: np.void) -> None:
    """Count a row among disjoint ranges, so that a finding can say just which rows it means."""
    bins = flat_bins.view(BIN)
    row["low"] = value
    row["high"] = value
    place = 0
    stop = len(bins) - 1
    while place < stop:
        middle = (place + stop) // 2
        if bins[middle]["n"] and bins[middle]["high"] < value:
            place = middle + 1
        else:
            stop = middle
    if bins[place]["n"] and value >= bins[place]["low"]:
        _absorb(bins[place], row)
    else:
        _insert(flat_bins, place, row)


@compiled
def sketch(flat_bins: Floats, row: np.void, n_rows: float) -> None:
    """Count a row in the centroid that is nearest to its forecast, unless that one is full.

    Ranges cannot be split, so their sizes are as uneven as the gaps between the first values.
    Centroids may overlap, and none but a tie holds more than twice its share of the rows.
    """
    bins = flat_bins.view(BIN)
    value = row["forecast"]
    row["low"] = row["high"] = value
    place = 0
    stop = len(bins) - 1
    while place < stop:
        middle = (place + stop) // 2
        if bins[middle]["n"] and _centre(bins[middle]) < value:
            place = middle + 1
        else:
            stop = middle
    gap = _centre(bins[place]) - value if bins[place]["n"] else np.inf
    nearest = bins[place - 1 if place and value - _centre(bins[place - 1]) < gap else place]
    is_tie = nearest["low"] == nearest["high"] == value
    if nearest["n"] and (is_tie or nearest["n"] + 1 <= 2 * n_rows / N_CENTROIDS):
        _absorb(nearest, row)
    else:
        _insert(flat_bins, place, row)


def filled(bins: np.ndarray) -> np.ndarray:
    return bins[bins["n"] > 0]


def joined(bins: np.ndarray) -> np.void:
    """Neighbouring bins as one."""
    ends = (bins["low"][0], bins["high"][-1]) if len(bins) else (0, 0)
    times = bins["start"].min(initial=np.inf), bins["end"].max(initial=-np.inf)
    sums = (bins[name].sum() for name in SUMS)
    return np.array((*ends, *sums, *times), BIN)[()]  # type: ignore[return-value]


@inlined
def _centre(centroid: np.void) -> float:
    return min(max(centroid["forecast"] / centroid["n"], centroid["low"]), centroid["high"])


@compiled
def _insert(flat_bins: Floats, place: int, row: np.void) -> None:
    """Start a bin. If that was the spare one, the two lightest neighbours merge."""
    bins = flat_bins.view(BIN)
    for k in range(len(flat_bins) - 1, (place + 1) * _SIZE - 1, -1):
        flat_bins[k] = flat_bins[k - _SIZE]
    bins[place] = row
    if not bins[-1]["n"]:
        return
    left = 0
    for b in range(1, len(bins) - 1):
        if bins[b]["n"] + bins[b + 1]["n"] < bins[left]["n"] + bins[left + 1]["n"]:
            left = b
    _absorb(bins[left], bins[left + 1])
    for k in range((left + 1) * _SIZE, len(flat_bins)):
        flat_bins[k] = flat_bins[k + _SIZE] if k + _SIZE < len(flat_bins) else 0.0


@inlined
def _absorb(kept: np.void, gone: np.void) -> None:
    kept["low"], kept["high"] = min(kept["low"], gone["low"]), max(kept["high"], gone["high"])
    kept["start"], kept["end"] = min(kept["start"], gone["start"]), max(kept["end"], gone["end"])
    kept["n"] += gone["n"]
    kept["forecast"] += gone["forecast"]
    kept["price"] += gone["price"]
    kept["paid"] += gone["paid"]
    kept["owed"] += gone["owed"]
    kept["variance"] += gone["variance"]
    kept["squares"] += gone["squares"]
    kept["above"] += gone["above"]
