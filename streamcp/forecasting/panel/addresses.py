"""A series and a time as one number, by which forecasts without ids find their labels."""

import numpy as np

from streamcp._numerics.arrays import Floats, Integers

_TIME_BITS = 42  # Enough for the seconds of 60,000 years on either side of 1970.


def address(codes: Integers, times: Floats) -> Integers:
    """One number for a series and a time, which sorts by both."""
    return (codes << _TIME_BITS) + (np.round(times).astype(np.int64) + (1 << _TIME_BITS - 1))


def code_and_time(addresses: Integers) -> tuple[Integers, Floats]:
    times = (addresses & (1 << _TIME_BITS) - 1) - (1 << _TIME_BITS - 1)
    return addresses >> _TIME_BITS, times.astype(np.float64)


def positions_in(ordered: Integers, addresses: Integers) -> Integers:
    """Where each address is among some that are in rising order, or -1."""
    if not len(ordered):
        return np.full(len(addresses), -1)
    found = np.minimum(ordered.searchsorted(addresses), len(ordered) - 1)
    return np.where(ordered[found] == addresses, found, -1)
