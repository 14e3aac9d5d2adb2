"""K29's memory as explicit weights: S(y) = Φ(x, y) · w, at the same cost in every round."""

from functools import cached_property
from typing import Any, Self

import numpy as np

from streamcp._fields import Fields, Written
from streamcp._numerics.arrays import Floats, Integers
from streamcp._numerics.compiling import compiled, inlined
from streamcp._numerics.least_squares import shift_weights
from streamcp.game.roots import defensive_root_in, evaluate
from streamcp.game.tickets import game_residual
from streamcp.kernels import Kernel
from streamcp.kernels.features import FeatureMap, apply_label, feature_map, map_features, map_object


class Weights:
    """w_n = w_{n-1} + r_n Φ(x_n, ŷ_n)."""

    MAX_TERMS = 300_000

    def __init__(self, kernel: Kernel, width: int) -> None:
        self.kernel = kernel
        self.width = width
        self.degree = kernel.degree
        self.values = np.zeros(len(self.phi.terms))

    @cached_property
    def phi(self) -> FeatureMap:
        return self._map_for(self.width)

    @cached_property
    def _tables(self) -> tuple[np.ndarray, Integers, Floats, Floats]:
        """The first arguments of the compiled functions: Φ's tables, and room for its value."""
        return self.phi.terms, self.phi.factors, self.phi.waves, np.zeros(len(self.phi.terms))

    def add(self, x: Floats, forecast: float, residual: float, weight: float = 1.0) -> None:
        add_round(*self._tables, self.values, x, forecast, weight * residual)

    def coefficients(self, x: Floats, out: Floats) -> None:
        """Write the coefficients of S in y. Only for kernels with a degree."""
        bet_on_object(*self._tables, self.values, x, out)

    def coefficient_rows(self, objects: Floats, out: Floats) -> None:
        bet_on_objects(*self._tables, self.values, objects, out)

    def stakes(self, x: Floats, labels: Floats) -> Floats:
        return stakes_at(*self._tables, self.values, x, labels)

    def play(self, objects: Floats, labels: Floats, level: float) -> tuple[Floats, Floats]:
        """Forecasts and stakes of K29 over these rounds. Only for kernels with a degree.

        `level` is that of the quantile, or NaN for the mean.
        """
        assert self.degree is not None
        forecasts, stakes = np.empty((2, len(labels)))
        polynomials = np.empty((3, self.degree + 1))
        play_rounds(
            *self._tables, self.values, polynomials, objects, labels, level, forecasts, stakes
        )
        return forecasts, stakes

    def widen(self, width: int) -> Integers:
        """Take the new coordinates to have been 0 so far. Returns where the old terms went."""
        wider = self._map_for(width)
        position = {monomial: t for t, monomial in enumerate(wider.monomials)}
        moved = np.array([position[monomial] for monomial in self.phi.monomials], np.int64)
        values = np.zeros(len(position))
        values[moved] = self.values
        self.width = width
        self.phi = wider
        self.values = values
        vars(self).pop("_tables", None)
        return moved

    def __getstate__(self) -> dict[str, object]:
        return {name: value for name, value in vars(self).items() if name != "_tables"}

    def __setstate__(self, state: dict[str, Any]) -> None:
        # A memory map gives arrays that are read-only, and ours are updated in place.
        for name, value in state.items():
            setattr(self, name, np.array(value) if isinstance(value, np.ndarray) else value)

    def to_fields(self) -> Written:
        return {"kernel": self.kernel, "width": self.width, "values": self.values}

    @classmethod
    def from_fields(cls, fields: Fields) -> Self:
        memory = cls(fields["kernel"], fields.count("width"))
        memory.values = fields.array("values", len(memory.values))
        return memory

    def _map_for(self, width: int) -> FeatureMap:
        dimension = self.kernel.dimension(width)
        if dimension > self.MAX_TERMS:
            raise ValueError(
                f"this Sceptic needs an explicit feature map of at most {self.MAX_TERMS:,} terms, "
                f"but {self.kernel!r} has {dimension:,} on {width} features"
            )
        return feature_map(self.kernel, width)


@inlined
def collect_powers(terms: np.ndarray, weights: Floats, features: Floats, out: Floats) -> None:
    """Write the coefficients of S in y, given the output of `map_object`."""
    for k in range(len(out)):
        out[k] = 0.0
    # Terms of one power mostly come in a row, and their sum is quicker in a register.
    power = 0
    total = 0.0
    for t in range(len(terms)):
        if terms[t]["power"] != power:
            out[power] = total
            power = terms[t]["power"]
            total = out[power]
        total += weights[t] * features[t]
    out[power] = total


@compiled
def bet_on_object(
    terms: np.ndarray,
    factors: Integers,
    waves: Floats,
    features: Floats,
    weights: Floats,
    x: Floats,
    out: Floats,
) -> None:
    map_object(terms, factors, waves, x, 0.0, features)
    collect_powers(terms, weights, features, out)


@compiled
def bet_on_objects(
    terms: np.ndarray,
    factors: Integers,
    waves: Floats,
    features: Floats,
    weights: Floats,
    X: Floats,
    out: Floats,
) -> None:
    for i in range(len(X)):
        bet_on_object(terms, factors, waves, features, weights, X[i], out[i])


@compiled
def stakes_at(
    terms: np.ndarray,
    factors: Integers,
    waves: Floats,
    features: Floats,
    weights: Floats,
    x: Floats,
    labels: Floats,
) -> Floats:
    stakes = np.zeros(len(labels))
    for i in range(len(labels)):
        map_features(terms, factors, waves, x, labels[i], features)
        for t in range(len(terms)):
            stakes[i] += weights[t] * features[t]
    return stakes


@compiled
def add_round(
    terms: np.ndarray,
    factors: Integers,
    waves: Floats,
    features: Floats,
    weights: Floats,
    x: Floats,
    forecast: float,
    residual: float,
) -> None:
    map_features(terms, factors, waves, x, forecast, features)
    shift_weights(weights, features, residual)


@compiled
def play_rounds(
    terms: np.ndarray,
    factors: Integers,
    waves: Floats,
    features: Floats,
    weights: Floats,
    polynomials: Floats,
    objects: Floats,
    labels: Floats,
    level: float,
    forecasts: Floats,
    stakes: Floats,
) -> None:
    """Algorithm 2 without events or allocation, equal to the stepped game to the last bit."""
    betting = polynomials[0]
    roots = polynomials[1]
    scratch = polynomials[2]
    for n in range(len(labels)):
        map_object(terms, factors, waves, objects[n], 0.0, features)
        collect_powers(terms, weights, features, betting)
        forecasts[n] = defensive_root_in(betting, roots, scratch)
        stakes[n] = evaluate(betting, forecasts[n])
        apply_label(terms, forecasts[n], features)
        shift_weights(weights, features, game_residual(forecasts[n], labels[n], level, stakes[n]))
