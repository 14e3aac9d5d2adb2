"""What an expert is shown, and what it must do."""

from collections.abc import Hashable, Mapping
from dataclasses import dataclass
from typing import Any, Protocol

import numpy as np

from streamcp._numerics.arrays import Floats
from streamcp.data.cells import Cells, Row

Forecast = float | Mapping[float, float] | None


@dataclass(slots=True)
class Context:
    """A row, as experts see it. They must not change it.

    Attributes:
        row: as the user gave it.
        cells: its numbers, and a 1 for each of its categories.
        id: the round's, if it has one.
        keywords: further arguments of the call.
        packed: the bytes of `features`.
        weight: how much the label counts, once it has come. It may be 0.
        is_familiar: whether all its cells are known to have columns already.
    """

    row: Row
    cells: Cells
    id: Hashable
    keywords: dict[str, Any]
    packed: bytes = b""
    weight: float = 1.0
    is_familiar: bool = False

    @property
    def features(self) -> Floats:
        """The row as a vector, with NaN for a missing number. Later rows may be wider."""
        return np.frombuffer(self.packed)


class Expert(Protocol):
    """Forecasts rows, and is told their labels: late, in any order, and some of them never."""

    def predict(self, context: Context, /) -> tuple[Forecast, Any]:
        """A forecast, quantiles by their levels, or None to sit the row out; and any memo.

        It must leave the expert as it was. The mixture calibrates whatever it gives.
        """

    def update(self, context: Context, memo: Any, label: float, /) -> object:
        """Learn the label of the row for which `predict` gave this memo."""
