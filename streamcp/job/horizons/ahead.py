"""Forecasts that were made together, for the next steps of many series."""

from collections.abc import Hashable
from dataclasses import dataclass
from typing import Any

from streamcp._numerics.arrays import Floats, Integers
from streamcp.uncertainty.knots import KnotPredictions


@dataclass(frozen=True)
class Ahead:
    """A series' horizons lie side by side.

    Attributes:
        keys: those of the series. `codes` says which of them each row has.
        offsets: how far each row's clock is ahead of UTC, or NaN.
    """

    keys: list[Hashable]
    codes: Integers
    times: Floats
    offsets: Floats
    origins: Floats
    horizons: Integers
    predictions: KnotPredictions

    def __len__(self) -> int:
        return len(self.codes)

    def __getitem__(self, which: Any) -> "Ahead":
        arrays = self.codes, self.times, self.offsets, self.origins, self.horizons
        return Ahead(self.keys, *(own[which] for own in arrays), self.predictions.part(which))  # type: ignore[call-arg]
