"""What every kernel can do, and the algebra that combines kernels."""

from __future__ import annotations

import math
from abc import ABC, abstractmethod
from dataclasses import dataclass
from typing import Literal, NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from streamcp._fields import SavedAsArguments
from streamcp._numerics.arrays import Floats, as_objects, finite
from streamcp.kernels import expansion
from streamcp.kernels.expansion import Expansion

On = Literal["x", "y", "xy"]


class Pairs(NamedTuple):
    """Points z = (x, y): a matrix of objects, and a label for each."""

    x: Floats
    y: Floats

    def part(self, on: On) -> Floats:
        """The coordinates that a kernel on x, on y or on both looks at."""
        if on == "x":
            return self.x
        return self.y.reshape(-1, 1) if on == "y" else np.column_stack(self)


class Kernel(SavedAsArguments, ABC):
    """A Mercer kernel K((x, y), (x', y')). For a function of your own, see `Custom`."""

    def __call__(self, z: tuple[ArrayLike, float], other: tuple[ArrayLike, float]) -> float:
        """K(z, z') for two pairs of an object and a label."""
        first = Pairs(as_objects(z[0]), finite([z[1]], "labels"))
        second = Pairs(as_objects(other[0], first.x.shape[1]), finite([other[1]], "labels"))
        return float(self.gram(first, second)[0, 0])

    @abstractmethod
    def gram(self, new: Pairs, past: Pairs) -> Floats:
        """K(new_i, past_j), with shape (new, past)."""

    @property
    def degree(self) -> int | None:
        """The degree in y, or None if the kernel is no polynomial in y."""
        return None

    def in_powers(self, objects: Floats, past: Pairs) -> Floats:
        """The coefficient of y^k in K((x_i, y), past_j), with shape (degree + 1, objects, past).

        Only for kernels with a degree. This version serves those of degree 0.
        """
        return self.gram(Pairs(objects, np.zeros(len(objects))), past)[np.newaxis]

    def diagonal(self, x: Floats) -> Floats:
        """The coefficients of K((x, y), (x, y)) in y. Only for kernels with a degree."""
        point = Pairs(x[np.newaxis], np.zeros(1))
        return self.gram(point, point)[0]

    def dimension(self, width: int) -> float:
        """At most how many terms Φ has on objects of `width` features; may be infinite."""
        return math.inf

    def expansion(self, width: int) -> Expansion:
        """The kernel as a finite sum of products. Only where the dimension is finite."""
        raise ValueError(f"{self!r} has no finite feature map")

    def __add__(self, other: Kernel | float) -> Kernel:
        return Sum(self, other if isinstance(other, Kernel) else Constant(other))

    def __radd__(self, other: float) -> Kernel:
        return Sum(Constant(other), self)

    def __mul__(self, other: Kernel | float) -> Kernel:
        return Product(self, other) if isinstance(other, Kernel) else other * self

    def __rmul__(self, weight: float) -> Kernel:
        return Product(Constant(weight), self)


@dataclass(frozen=True, repr=False)
class Constant(Kernel):
    """K = c. A weight is a product with this."""

    value: float

    saved_arguments = ("value",)

    def __post_init__(self) -> None:
        if not 0 < self.value < math.inf:
            raise ValueError(f"a kernel's weight must be positive and finite, not {self.value}")

    def gram(self, new: Pairs, past: Pairs) -> Floats:
        return np.full((len(new.y), len(past.y)), float(self.value))

    @property
    def degree(self) -> int:
        return 0

    def dimension(self, width: int) -> float:
        return 1

    def expansion(self, width: int) -> Expansion:
        return {(): self.value}

    def __repr__(self) -> str:
        return f"{self.value:.15g}"


@dataclass(frozen=True, repr=False)
class Sum(Kernel):
    """K + K': the two feature maps side by side."""

    left: Kernel
    right: Kernel

    saved_arguments = ("left", "right")

    def gram(self, new: Pairs, past: Pairs) -> Floats:
        return self.left.gram(new, past) + self.right.gram(new, past)

    @property
    def degree(self) -> int | None:
        left = self.left.degree
        right = self.right.degree
        return None if left is None or right is None else max(left, right)

    def in_powers(self, objects: Floats, past: Pairs) -> Floats:
        return _add(self.left.in_powers(objects, past), self.right.in_powers(objects, past))

    def diagonal(self, x: Floats) -> Floats:
        return _add(self.left.diagonal(x), self.right.diagonal(x))

    def dimension(self, width: int) -> float:
        return self.left.dimension(width) + self.right.dimension(width)

    def expansion(self, width: int) -> Expansion:
        return expansion.add(self.left.expansion(width), self.right.expansion(width))

    def __repr__(self) -> str:
        return f"{self.left!r} + {self.right!r}"

    def __str__(self) -> str:
        return f"{self.left} + {self.right}"


@dataclass(frozen=True, repr=False)
class Product(Kernel):
    """K K': every product of a feature of one with a feature of the other."""

    left: Kernel
    right: Kernel

    saved_arguments = ("left", "right")

    def gram(self, new: Pairs, past: Pairs) -> Floats:
        return self.left.gram(new, past) * self.right.gram(new, past)

    @property
    def degree(self) -> int | None:
        left = self.left.degree
        right = self.right.degree
        return None if left is None or right is None else left + right

    def in_powers(self, objects: Floats, past: Pairs) -> Floats:
        return _multiply(self.left.in_powers(objects, past), self.right.in_powers(objects, past))

    def diagonal(self, x: Floats) -> Floats:
        return _multiply(self.left.diagonal(x), self.right.diagonal(x))

    def dimension(self, width: int) -> float:
        sizes = self.left.dimension(width), self.right.dimension(width)
        return math.inf if math.inf in sizes else math.prod(sizes)

    def expansion(self, width: int) -> Expansion:
        return expansion.multiply(self.left.expansion(width), self.right.expansion(width))

    def __repr__(self) -> str:
        return f"{_as_factor(repr(self.left))} * {_as_factor(repr(self.right))}"

    def __str__(self) -> str:
        return f"{_as_factor(str(self.left))} × {_as_factor(str(self.right))}"


def check_on(on: str) -> None:
    if on not in ("x", "y", "xy"):
        raise ValueError(f"a kernel is on 'x', 'y' or 'xy', not {on!r}")


def _add(left: Floats, right: Floats) -> Floats:
    """The sum of polynomials whose coefficients run along the first axis."""
    short, long = sorted((left, right), key=len)
    total = long.copy()
    total[: len(short)] += short
    return total


def _multiply(left: Floats, right: Floats) -> Floats:
    """The product of polynomials whose coefficients run along the first axis."""
    product = np.zeros((len(left) + len(right) - 1, *left.shape[1:]))
    for power, coefficient in enumerate(left):
        product[power : power + len(right)] += coefficient * right
    return product


def _as_factor(formula: str) -> str:
    """The formula, in brackets if it is a sum."""
    first_terms = (formula[:end] for end in range(len(formula)) if formula.startswith(" + ", end))
    is_sum = any(term.count("(") == term.count(")") for term in first_terms)
    return f"({formula})" if is_sum else formula
