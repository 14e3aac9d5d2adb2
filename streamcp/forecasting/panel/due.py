"""Forecasts that have no names, and wait for the observation of their series and time."""

from collections.abc import Iterator
from typing import Any, Self

import numpy as np

from streamcp._fields import Fields, Written, record_fields
from streamcp._numerics.arrays import Floats, Integers

MAX_MERGED = 1 << 16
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


class DueForecasts:
    """Records with an `address`, in blocks, so that millions of them are never copied at once."""

    def __init__(self, form: np.dtype[Any]) -> None:
        self._form, self.blocks = form, list[np.ndarray]()

    def __len__(self) -> int:
        return sum(map(len, self.blocks))

    def add(self, records: np.ndarray) -> None:
        if self.blocks and len(self.blocks[-1]) + len(records) <= MAX_MERGED:
            records = np.concatenate([self.blocks.pop(), records])
        self.blocks.append(records)

    def take(self, choose: Any) -> Iterator[np.ndarray]:
        """Remove and give the records for which a function of their block is true, oldest first."""
        for k, block in enumerate(self.blocks):
            if (is_chosen := choose(block)).any():
                self.blocks[k] = block.compress(~is_chosen)
                yield block.compress(is_chosen)
        blocks, self.blocks = self.blocks, []
        for block in filter(len, blocks):
            self.add(block)

    def drop(self, choose: Any) -> int:
        return sum(map(len, self.take(choose)))

    def written(self) -> list[Written]:
        return [record_fields(block) for block in self.blocks]

    def read(self, blocks: list[Written]) -> Self:
        self.blocks = [Fields({"block": block}).records("block", self._form) for block in blocks]
        return self
