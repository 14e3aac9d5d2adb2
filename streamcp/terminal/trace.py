"""A series of any length, kept at a size that a screen can show."""

from __future__ import annotations

from typing import NamedTuple

MAX_POINTS = 512


class Trace(NamedTuple):
    """Every `stride`-th value of a series, and its last. When it fills up, the stride doubles."""

    kept: tuple[float, ...] = ()
    stride: int = 1
    length: int = 0
    last: float = 0.0

    def then(self, value: float) -> Trace:
        kept = self.kept
        stride = self.stride
        if self.length % stride == 0:
            kept = (*kept, value)
        if len(kept) > MAX_POINTS:
            kept = kept[::2]
            stride = 2 * stride
        return Trace(kept, stride, self.length + 1, value)

    def points(self, start: int = 0) -> tuple[list[int], list[float]]:
        """The positions, counted from `start`, and the values."""
        if not self.length:
            return [], []
        end = start + self.length
        return [*range(start, end, self.stride), end - 1], [*self.kept, self.last]
