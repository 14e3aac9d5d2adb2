"""What `learn` tells of a table."""

from dataclasses import dataclass, field
from typing import Self

import numpy as np

from streamcp._numerics.arrays import Integers
from streamcp.forecasting.panel.issued import Issued


@dataclass
class Judged:
    """What became of a table's labels. Every position is that of a row of the table.

    Attributes:
        issued: the last forecast for each of the rows at `positions`.
        was_open: whether that was waiting, and not made on the spot.
        rang: whether its series' alarm rang at it.
        others: the positions of the rows that were "set aside", "revised", "changed" or "new".
    """

    issued: Issued
    positions: Integers
    was_open: np.ndarray
    rang: np.ndarray
    others: dict[str, Integers] = field(default_factory=dict)

    @classmethod
    def none(cls) -> Self:
        return cls(Issued.joined([]), np.zeros(0, np.int64), *np.zeros((2, 0), np.bool_))
