"""The range of the label in the user's units."""

import math
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any, TypeVar

import numpy as np

from streamcp._fields import SavedAsArguments
from streamcp._numerics.arrays import Floats

Labels = TypeVar("Labels", float, Floats)


@dataclass(frozen=True)
class LabelRange(SavedAsArguments):
    """The least and the greatest label possible. Either may be infinite; a label never is."""

    low: float
    high: float

    saved_arguments = ("low", "high")

    def __post_init__(self) -> None:
        object.__setattr__(self, "low", as_typed(self.low))
        object.__setattr__(self, "high", as_typed(self.high))
        self._check_ends()

    def __iter__(self) -> Iterator[float]:
        return iter((self.low, self.high))

    @property
    def is_finite(self) -> bool:
        return self.high - self.low < math.inf

    @property
    def first_guess(self) -> float:
        """A forecast for when nothing is known: the middle, or else the label nearest to 0."""
        return self.low + (self.high - self.low) / 2 if self.is_finite else self.clip(0.0)

    def clip(self, label: float) -> float:
        return self.low if label < self.low else self.high if label > self.high else label

    def check(self, label: Any, clip: bool = False) -> float:
        """The label as a float within the bounds. One outside is refused, or moved if `clip`."""
        if type(label) is float and self.low < label < self.high:
            return label
        try:
            number = math.nan if isinstance(label, str | bytes | np.ndarray) else as_typed(label)
        except (TypeError, OverflowError):
            number = math.nan
        if not math.isfinite(number):
            raise ValueError(f"the label must be a finite number, not {label!r}")
        if not (clip or self.low <= number <= self.high or self.low <= float(label) <= self.high):
            raise ValueError(f"the label {number:.15g} is outside the bounds {self}")
        return self.clip(number)

    def _check_ends(self) -> None:
        if not self.low < self.high:
            raise ValueError(f"bounds have the lower one first, not {self.low:g} {self.high:g}")

    def __str__(self) -> str:
        return f"{self.low:.15g} to {self.high:.15g}"


@dataclass(frozen=True)
class Bounds(LabelRange):
    """Converts labels between [low, high] and the paper's [-1, 1]. Ends map to ends exactly.

    >>> marks = Bounds(0, 20)
    >>> marks.to_unit(15), marks.from_unit(-1.0)
    (0.5, 0.0)
    """

    @property
    def half_width(self) -> float:
        """How many of the user's units make one of the paper's."""
        return (self.high - self.low) / 2

    def to_unit(self, label: Labels) -> Labels:
        return (label - self.low) / (self.high - self.low) * 2 - 1

    def from_unit(self, label: float) -> float:
        """The label in the user's units, cut to the bounds."""
        if label >= 1:
            return self.high
        return self.clip(self.low + (label + 1) / 2 * (self.high - self.low))

    def _check_ends(self) -> None:
        if self.low < self.high and self.is_finite:
            return
        reason = (
            ": the paper's game needs them, since a Sceptic with no root is answered with a bound. "
            "Only the adaptive model takes labels without one"
        )
        raise ValueError(
            f"bounds must be finite, the lower one first, not {self.low:g} {self.high:g}"
            + reason * (self.low < self.high)
        )


def as_typed(number: Any) -> float:
    """The number as a float. A narrower float is the decimal that it shows: 0.3, not 0.30000001."""
    return float(str(number) if isinstance(number, np.float32 | np.float16) else number)
