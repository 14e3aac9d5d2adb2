"""The Sceptics that bet through a kernel and announce their betting function."""

import copy
import math
from collections.abc import Sequence
from functools import partial
from typing import Self

import numpy as np

from streamcp._fields import Fields, Written
from streamcp._numerics.arrays import Floats, padded
from streamcp.game.betting import Bets, BettingFunction, CurveBet, PolynomialBet
from streamcp.game.history import History
from streamcp.game.newton import NewtonWeights
from streamcp.game.players import Round
from streamcp.game.referee import read_level
from streamcp.game.sums import Summable
from streamcp.game.weights import Weights
from streamcp.kernels import Kernel, Poly
from streamcp.kernels.kernel import Pairs

MAX_AUTOMATIC_TERMS = 10_000


def chosen_kernel(kernel: Kernel | None, default: Kernel) -> Kernel:
    if kernel is not None and not isinstance(kernel, Kernel):
        raise TypeError(f"expected a kernel, not {kernel!r}: wrap a function in Custom")
    return default if kernel is None else kernel


class KernelSceptic(Summable):
    """K29: S_n(y) = Σ_{j<n} K((x_j, ŷ_j), (x_n, y)) r_j, where r_j is round j's residual.

    It bets that the errors made in similar rounds will be made again. Objects may grow wider
    from round to round; a missing coordinate counts as 0.

    Args:
        kernel: K; by default the paper's best, Poly(1, 3).
        explicit: whether to keep weights or the history. Both give the same S. By default it
            keeps weights if Φ has at most 10,000 terms on the first object.

    Reference: Nouretdinov and Lebedev (2013), Algorithm 2.
    """

    def __init__(self, kernel: Kernel | None = None, *, explicit: bool | None = None) -> None:
        self.kernel = chosen_kernel(kernel, Poly(1, 3))
        self.explicit = explicit
        self._memory: Weights | History | None = None

    def announce(self, round: Round) -> BettingFunction:
        memory, x = self._fit(round.x)
        if memory.degree is None:
            # An announcement must outlast the round's update, which changes the memory in place.
            frozen = copy.deepcopy(memory) if isinstance(memory, Weights) else copy.copy(memory)
            return CurveBet(partial(self._stakes, frozen, x, round.quantile))
        coefficients = np.zeros(memory.degree + 1)
        memory.coefficients(x, coefficients)
        return PolynomialBet(self._correct(x, coefficients, round.quantile))

    def announce_many(self, objects: Floats, quantile: float | None = None) -> Bets:
        """What `announce` would give for each object, in one pass where S is a polynomial."""
        memory, objects = self._fit(objects)
        if memory.degree is None:
            return Bets([self.announce(Round(0, x, quantile=quantile)) for x in objects])
        coefficients = np.zeros((len(objects), memory.degree + 1))
        memory.coefficient_rows(objects, coefficients)
        return Bets(self._correct(objects, coefficients, quantile))

    def observe(self, round: Round, weight: float = 1.0) -> None:
        """Learn from an ended round, which counts `weight` times."""
        memory, x = self._fit(round.x)
        memory.add(x, round.forecast, round.residual, weight)
        self._memory = memory

    def play_many(
        self, objects: Floats, labels: Floats, *, quantile: float | None = None
    ) -> tuple[Floats, Floats]:
        """The forecasts and stakes of a game with the defensive Predictor, without its events.

        The examples must be legal. Plain K29 with explicit weights runs as one compiled loop.
        """
        quantile = read_level(quantile, "quantile")
        memory, objects = self._fit(objects)
        if type(self) is KernelSceptic and type(memory) is Weights and memory.degree is not None:
            self._memory = memory
            return memory.play(objects, labels, quantile or math.nan)
        forecasts = np.empty(len(labels))
        stakes = np.empty(len(labels))
        for n, (x, label) in enumerate(zip(objects, labels.tolist(), strict=True)):
            round = Round(n + 1, x, quantile=quantile)
            betting = self.announce(round)
            forecasts[n] = forecast = betting.answer()
            stakes[n] = stake = betting(forecast)
            self.observe(round._replace(forecast=forecast, stake=stake, label=label))
        return forecasts, stakes

    @property
    def weights(self) -> Floats | None:
        """The vector with S(y) = Φ(x, y) · weights; None before any round, or with a history."""
        return self._memory.values if isinstance(self._memory, Weights) else None

    def weight_names(self, columns: Sequence[str]) -> list[str]:
        """The names of the weights, given those of the coordinates of x; none with a history."""
        memory = self._memory or self._new_memory(len(columns))
        return memory.phi.names(columns) if isinstance(memory, Weights) else []

    def to_fields(self) -> Written:
        return {"kernel": self.kernel, "explicit": self.explicit, "memory": self._memory}

    @classmethod
    def from_fields(cls, fields: Fields) -> Self:
        sceptic = cls(fields["kernel"], explicit=fields["explicit"])
        is_history = isinstance(fields["memory"], History)
        sceptic._memory = fields["memory"] if is_history else fields.optional("memory", Weights)
        return sceptic

    def _fit(self, x: Floats) -> tuple[Weights | History, Floats]:
        """A memory and objects of one width. The Sceptic's own memory is left as it is."""
        width = x.shape[-1]
        memory = self._memory or self._new_memory(width)
        if width > memory.width:
            memory = copy.copy(memory)
            memory.widen(width)
        return memory, x if width == memory.width else padded(x, *x.shape[:-1], memory.width)

    def _new_memory(self, width: int) -> Weights | History:
        small = self.kernel.dimension(width) <= MAX_AUTOMATIC_TERMS
        explicit = small if self.explicit is None else self.explicit
        return (Weights if explicit else History)(self.kernel, width)

    def _stakes(
        self, memory: Weights | History, x: Floats, quantile: float | None, labels: Floats
    ) -> Floats:
        return memory.stakes(x, labels)

    def _correct(self, objects: Floats, coefficients: Floats, quantile: float | None) -> Floats:
        """The coefficients of S from those of K29's sum, for one object or a matrix of them."""
        return coefficients

    def __repr__(self) -> str:
        return f"{type(self).__name__}({self.kernel!r})"


class StarSceptic(KernelSceptic):
    """K29*: K29's S_n(y) minus K((x_n, y), (x_n, y)) y.

    The extra term draws early forecasts towards 0 and tightens the bound on the weights to
    |w_N|² ≤ Σ K(z_n, z_n)(1 - ŷ_n²). For a τ-quantile the term is + K((x_n, y), (x_n, y))(τ - 1/2),
    and the bound is Σ K(z_n, z_n) τ (1 - τ).
    """

    def _stakes(
        self, memory: Weights | History, x: Floats, quantile: float | None, labels: Floats
    ) -> Floats:
        points = (Pairs(np.array([x]), np.array([y])) for y in labels)
        diagonal = np.array([self.kernel.gram(z, z)[0, 0] for z in points])
        power, factor = _middle_residual(quantile)
        return memory.stakes(x, labels) + diagonal * factor * labels**power

    def _correct(self, objects: Floats, coefficients: Floats, quantile: float | None) -> Floats:
        *rows, n = coefficients.shape
        corrected = padded(coefficients, *rows, 2 * n)
        power, factor = _middle_residual(quantile)
        for x, row in zip(np.array(objects, ndmin=2), np.atleast_2d(corrected), strict=True):
            row[power : power + 2 * n - 1] += factor * self.kernel.diagonal(x)
        return corrected


def _middle_residual(quantile: float | None) -> tuple[int, float]:
    """The middle of the residuals that a forecast y allows, as a power of y and its factor."""
    return (1, -1.0) if quantile is None else (0, quantile - 0.5)


class NewtonSceptic(KernelSceptic):
    """S_n(y) = Φ(x_n, y)ᵀ (ridge · I + Σ_{j<n} Φ_j Φ_jᵀ)⁻¹ Σ_{j<n} r_j Φ_j.

    It bets its least-squares estimate of the coming error, so it learns in far fewer rounds than
    K29. It needs a kernel whose Φ has at most 2,500 terms, and a round costs their square.
    """

    def __init__(self, kernel: Kernel | None = None, *, ridge: float = 1.0) -> None:
        super().__init__(kernel, explicit=True)
        if not 0 < ridge < math.inf:
            raise ValueError(f"the ridge must be positive and finite, not {ridge}")
        if self.kernel.dimension(1) == math.inf:
            raise ValueError(
                f"the Newton Sceptic needs a small explicit feature map, and {self.kernel!r} has "
                "none: Fourier gives one for a Gaussian kernel"
            )
        self.ridge = ridge

    def to_fields(self) -> Written:
        return {"kernel": self.kernel, "ridge": self.ridge, "memory": self._memory}

    @classmethod
    def from_fields(cls, fields: Fields) -> Self:
        sceptic = cls(fields["kernel"], ridge=fields["ridge"])
        sceptic._memory = fields.optional("memory", NewtonWeights)
        return sceptic

    def _new_memory(self, width: int) -> Weights:
        return NewtonWeights(self.kernel, width, self.ridge)

    def __repr__(self) -> str:
        return f"NewtonSceptic({self.kernel!r}, ridge={self.ridge})"
