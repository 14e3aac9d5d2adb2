"""Betting functions: Sceptic's stake S(y) as a function of Predictor's forecast y in [-1, 1]."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Sequence
from functools import cached_property, partial
from itertools import pairwise, zip_longest
from typing import Any, overload

import numpy as np
from numpy.typing import ArrayLike

from streamcp._numerics.arrays import Floats
from streamcp.game.roots import (
    choose_root,
    defensive_root,
    defensive_roots,
    evaluate,
    evaluate_rows,
    find_roots,
)

GRID = np.arange(-100, 101) / 100


class BettingFunction(ABC):
    """S(y) on [-1, 1]. Call it on a label or on an array of labels."""

    __slots__ = ()

    @overload
    def __call__(self, y: float) -> float: ...
    @overload
    def __call__(self, y: Floats | Sequence[float]) -> Floats: ...
    def __call__(self, y: Any) -> float | Floats:
        if type(y) is float:
            return self._at(y)
        if np.ndim(y) == 0:
            return self._at(float(y))
        labels = np.array(y, dtype=np.float64)
        return self._at_each(labels.ravel()).reshape(labels.shape)

    @abstractmethod
    def answer(self) -> float:
        """The defensive forecast.

        It is the downward crossing nearest to 0, else the root nearest to 0, else the sign of S.
        """

    @abstractmethod
    def solve(self, stake: float = 0.0) -> list[float]:
        """The labels at which S(y) = stake, in rising order."""

    def _at(self, y: float) -> float:
        return float(self._at_each(np.array([y]))[0])

    @abstractmethod
    def _at_each(self, labels: Floats) -> Floats: ...


class PolynomialBet(BettingFunction):
    """S(y) = Σ coefficients[k] y^k, whose roots are found to rounding error.

    >>> bet = PolynomialBet([0, 1, 0, -4])
    >>> bet.solve(), bet.answer()
    ([-0.5, 0.0, 0.5], -0.5)
    """

    __slots__ = ("_coefficients",)

    def __init__(self, coefficients: ArrayLike) -> None:
        self._coefficients = np.array(coefficients, np.float64)
        if self._coefficients.ndim != 1 or not self._coefficients.size:
            raise ValueError("a polynomial needs a list of at least one coefficient")

    @property
    def coefficients(self) -> tuple[float, ...]:
        return tuple(self._coefficients.tolist())

    def answer(self) -> float:
        return defensive_root(self._coefficients)

    def solve(self, stake: float = 0.0) -> list[float]:
        shifted = self._coefficients.copy()
        shifted[0] -= stake
        roots = np.empty_like(shifted)
        count = find_roots(shifted, roots, np.empty_like(shifted))
        return [float(root) for root in roots[:count]]

    def _at(self, y: float) -> float:
        return evaluate(self._coefficients, y)

    def _at_each(self, labels: Floats) -> Floats:
        return evaluate_rows(self._coefficients[np.newaxis], labels[np.newaxis]).ravel()

    def __eq__(self, other: object) -> bool:
        return isinstance(other, PolynomialBet) and self.coefficients == other.coefficients

    def __hash__(self) -> int:
        return hash(self.coefficients)

    def __repr__(self) -> str:
        return f"PolynomialBet({list(self.coefficients)})"


class CurveBet(BettingFunction):
    """Any other S, given as a function on arrays of labels.

    Roots are bracketed on a grid of step 0.01 and then refined, so two that lie within one step
    can be missed. A jump across zero counts as a root.
    """

    def __init__(self, function: Callable[[Floats], Floats]) -> None:
        self._function = function

    def answer(self) -> float:
        return self._answer

    @cached_property
    def _answer(self) -> float:
        roots = self.solve()
        middles = [(left + right) / 2 for left, right in pairwise([-1, *roots, 1])]
        return choose_root(np.array(roots, np.float64), self(middles), len(roots))

    @cached_property
    def _on_grid(self) -> Floats:
        return self(GRID)

    def solve(self, stake: float = 0.0) -> list[float]:
        from scipy.optimize import brentq  # Slow to import, and polynomials do without it.

        signs = np.sign(self._on_grid - stake)
        crossings = [
            brentq(lambda y: self(y) - stake, GRID[i], GRID[i + 1], xtol=1e-15, disp=False)
            for i in np.flatnonzero(signs[:-1] * signs[1:] < 0)
        ]
        return sorted([*GRID[signs == 0].tolist(), *crossings])

    def _at_each(self, labels: Floats) -> Floats:
        return self._function(labels)


def sum_of_bets(bets: Sequence[BettingFunction]) -> BettingFunction:
    """Add betting functions. A sum of polynomials is a polynomial, so its roots stay exact."""
    polynomials = [bet.coefficients for bet in bets if isinstance(bet, PolynomialBet)]
    if len(polynomials) < len(bets):
        return CurveBet(partial(_total_stakes, bets))
    return PolynomialBet([sum(terms) for terms in zip_longest(*polynomials, fillvalue=0.0)])


def _total_stakes(bets: Sequence[BettingFunction], labels: Floats) -> Floats:
    return np.sum([bet(labels) for bet in bets], axis=0)


class Bets:
    """The betting functions of many objects: labels and forecasts have a row for each object."""

    def __init__(self, functions: Floats | list[BettingFunction]) -> None:
        """From a matrix with a polynomial's coefficients in each row, or from the functions."""
        self._functions = functions

    def __call__(self, labels: Floats) -> Floats:
        if isinstance(self._functions, list):
            stakes = [bet(row) for bet, row in zip(self._functions, labels, strict=True)]
            return np.reshape(stakes, labels.shape)
        return evaluate_rows(self._functions, np.array(labels, np.float64, order="C"))

    def answer(self) -> Floats:
        if isinstance(self._functions, list):
            return np.reshape([bet.answer() for bet in self._functions], (-1, 1))
        return defensive_roots(self._functions)[:, np.newaxis]
