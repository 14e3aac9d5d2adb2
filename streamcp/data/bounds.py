"""The range of the label in the user's units."""

import math
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any, TypeVar

import numpy as np
from numba.extending import register_jitable

from streamcp._arrays import Floats

Labels = TypeVar("Labels", float, Floats)


@dataclass(frozen=True)
class Bounds:
    """Converts labels between [low, high] and the paper's [-1, 1]. Ends map to ends exactly.

    >>> marks = Bounds(0, 20)
    >>> marks.to_unit(15), marks.from_unit(-1.0)
    (0.5, 0.0)
    """

    low: float
    high: float

    def __post_init__(self) -> None:
        low, high = float(self.low), float(self.high)
        if not 0 < high - low < math.inf:
            raise ValueError(f"bounds must be finite, the lower one first, not {low:g} {high:g}")
        object.__setattr__(self, "low", low)
        object.__setattr__(self, "high", high)

    def __iter__(self) -> Iterator[float]:
        return iter((self.low, self.high))

    @property
    def half_width(self) -> float:
        """How many of the user's units make one of the paper's."""
        return (self.high - self.low) / 2

    def to_unit(self, label: Labels) -> Labels:
        return to_unit(label, self.low, self.high)

    def from_unit(self, label: float) -> float:
        """The label in the user's units, cut to the bounds."""
        return from_unit(label, self.low, self.high)

    def clip(self, label: float) -> float:
        return self.low if label < self.low else self.high if label > self.high else label

    def check(self, label: Any, *, clip: bool = False) -> float:
        """The label as a float within the bounds. One outside is refused, or moved if `clip`."""
        if type(label) is float and self.low <= label <= self.high:
            return label
        try:
            number = math.nan if isinstance(label, str | bytes | np.ndarray) else float(label)
        except (TypeError, OverflowError):
            number = math.nan
        if self.low <= number <= self.high:
            return number
        if not math.isfinite(number):
            raise ValueError(f"the label must be a finite number, not {label!r}")
        if not clip:
            raise ValueError(f"the label {number:.15g} is outside the bounds {self}")
        return self.clip(number)

    def __str__(self) -> str:
        return f"{self.low:.15g} to {self.high:.15g}"


def to_unit(label: Labels, low: float, high: float) -> Labels:
    return (label - low) / (high - low) * 2 - 1


def from_unit(label: float, low: float, high: float) -> float:
    value = low + (label + 1) / 2 * (high - low)
    return high if label >= 1 or value > high else low if value < low else value


# Plain functions, which compiled ones may call too.
register_jitable(to_unit)
register_jitable(from_unit)
