"""Kernels that are powers of an inner product, among them those of the paper's section 3.4."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from functools import reduce
from numbers import Integral
from typing import ClassVar

import numpy as np

from streamcp._numerics.arrays import Floats
from streamcp.kernels.expansion import LABEL, Atom, Expansion, multiply
from streamcp.kernels.kernel import Kernel, On, Pairs, Sum, check_on
from streamcp.kernels.pairwise import inner_products

MAX_POWER = 20
_INNER_PRODUCT = {"x": "x·x'", "y": "y y'", "xy": "x·x' + y y'"}


@dataclass(frozen=True, repr=False)
class Polynomial(Kernel):
    """(z·z' + offset)^power, where z is x, y or both, as `on` says.

    >>> print(Polynomial(2, on="x") * Polynomial(1, on="y"))
    (x·x' + 1)^2 × (y y' + 1)
    """

    power: int
    on: On = "xy"
    offset: float = 1.0

    saved_arguments: ClassVar[Sequence[str]] = ("power", "on", "offset")

    def __post_init__(self) -> None:
        check_on(self.on)
        if not isinstance(self.power, Integral) or not 0 <= int(self.power) <= MAX_POWER:
            raise ValueError(f"a degree is a whole number from 0 to {MAX_POWER}, not {self.power}")
        if not 0 <= self.offset < math.inf:
            raise ValueError(f"an offset must be finite and not negative, not {self.offset}")

    def gram(self, new: Pairs, past: Pairs) -> Floats:
        products = inner_products(new.part(self.on), past.part(self.on))
        return _powers(products + self.offset, self.power)[-1]

    @property
    def degree(self) -> int:
        return self.power if "y" in self.on else 0

    def in_powers(self, objects: Floats, past: Pairs) -> Floats:
        if "x" in self.on:
            shifts = inner_products(objects, past.x) + self.offset
        else:
            shifts = np.full((len(objects), len(past.y)), float(self.offset))
        return self._binomial(shifts, past.y)

    def diagonal(self, x: Floats) -> Floats:
        shift = self.offset + (x @ x if "x" in self.on else 0.0)
        coefficients = np.zeros(2 * self.degree + 1)
        coefficients[::2] = self._binomial(np.array([shift]), np.ones(1))[:, 0]
        return coefficients

    def _binomial(self, shifts: Floats, slopes: Floats) -> Floats:
        """The coefficients of (shift + slope · y)^power, or of shift^power if y plays no part."""
        n = self.power
        of_shifts = _powers(shifts, n)
        of_slopes = _powers(slopes, self.degree)
        return np.array([math.comb(n, k) * of_shifts[n - k] * s for k, s in enumerate(of_slopes)])

    def dimension(self, width: int) -> float:
        n_summands = width * ("x" in self.on) + ("y" in self.on) + (self.offset > 0)
        return math.comb(max(n_summands, 1) + self.power - 1, self.power)

    def expansion(self, width: int) -> Expansion:
        base: Expansion = {(): self.offset} if self.offset else {}
        if "y" in self.on:
            base[LABEL,] = 1.0
        if "x" in self.on:
            base |= {(Atom("x", j),): 1.0 for j in range(width)}
        return reduce(multiply, [base] * self.power, {(): 1.0})

    def __repr__(self) -> str:
        offset = "" if self.offset == 1 else f", offset={self.offset}"
        return f"Polynomial({self.power}, on={self.on!r}{offset})"

    def __str__(self) -> str:
        base = _INNER_PRODUCT[self.on] + (f" + {self.offset:g}" if self.offset else "")
        return f"({base})" + ("" if self.power == 1 else f"^{self.power}")


class Linear(Polynomial):
    """x·x' + y y', our reading of the paper's "trivial kernel"; or one of its terms, by `on`."""

    saved_arguments = ("on",)

    def __init__(self, on: On = "xy") -> None:
        super().__init__(1, on, 0.0)

    def __repr__(self) -> str:
        return "Linear()" if self.on == "xy" else f"Linear(on={self.on!r})"

    def __str__(self) -> str:
        return _INNER_PRODUCT[self.on]


class Poly(Sum):
    """The paper's (x·x' + 1)^d + (y y' + 1)^e, on the features exactly as given.

    Being a sum, it lets x shift the betting function but not change its shape.

    >>> Poly(2, 1)(([1, 2], 0.5), ([3, -1], 1.0))
    5.5
    """

    left: Polynomial
    right: Polynomial

    saved_arguments = ("d", "e")

    def __init__(self, d: int, e: int) -> None:
        super().__init__(Polynomial(d, on="x"), Polynomial(e, on="y"))

    @property
    def d(self) -> int:
        return self.left.power

    @property
    def e(self) -> int:
        return self.right.power

    def __deepcopy__(self, memo: object) -> "Poly":
        return self  # It never changes, and copying it would be most of the cost of a new Sceptic.

    def __repr__(self) -> str:
        return f"Poly({self.d}, {self.e})"


def _powers(base: Floats, highest: int) -> list[Floats]:
    """1, base, ..., base^highest. Multiplying is many times faster than numpy's `**`."""
    powers = [np.ones_like(base)]
    for _ in range(highest):
        powers.append(powers[-1] * base)
    return powers
