"""A kernel from a user's own function."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np

from streamcp._numerics.arrays import Floats
from streamcp.kernels.kernel import Kernel, On, Pairs, check_on


@dataclass(frozen=True)
class Custom(Kernel):
    """`function(z, z')`, where z is a pair (x, y); or x alone, or y alone, as `on` says.

    The function must be symmetric, positive semi-definite and continuous in y, which
    `streamcp.experiments.check_kernel` probes. It is called for every past round. On x alone it
    keeps the betting function a polynomial, which is far cheaper than a search over y.

    >>> cauchy = Custom(lambda x, other: 1 / (1 + ((x - other) ** 2).sum()), on="x")
    >>> cauchy(([1, 2], 0.3), ([1, 2], -1))
    1.0
    """

    function: Callable[[Any, Any], float]
    on: On = "xy"

    def __post_init__(self) -> None:
        check_on(self.on)
        if not callable(self.function):
            raise ValueError(f"a custom kernel needs a function, not {self.function!r}")

    def gram(self, new: Pairs, past: Pairs) -> Floats:
        others = self._arguments(past)
        values = [[self.function(z, other) for other in others] for z in self._arguments(new)]
        return np.array(values, dtype=np.float64).reshape(len(new.y), len(past.y))

    def _arguments(self, points: Pairs) -> list[Any]:
        if self.on == "xy":
            return list(zip(points.x, points.y.tolist(), strict=True))
        return list(points.x) if self.on == "x" else points.y.tolist()

    @property
    def degree(self) -> int | None:
        return 0 if self.on == "x" else None

    def __str__(self) -> str:
        z = "z" if self.on == "xy" else self.on
        return f"{getattr(self.function, '__name__', 'k')}({z}, {z}')"
