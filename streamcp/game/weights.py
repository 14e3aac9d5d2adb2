"""K29's memory as explicit weights: S(y) = Φ(x, y) · w, at the same cost in every round."""

from functools import cached_property

import numpy as np

from streamcp._arrays import Floats, Integers
from streamcp._compiled import compiled
from streamcp.game.roots import defensive_root_in, evaluate
from streamcp.kernels import Kernel
from streamcp.kernels.features import FeatureMap, apply_label, feature_map, map_features, map_object


class Weights:
    """w_n = w_{n-1} + (y_n - ŷ_n) Φ(x_n, ŷ_n)."""

    MAX_TERMS = 300_000

    def __init__(self, kernel: Kernel, width: int) -> None:
        self.kernel, self.width = kernel, width
        self.degree = kernel.degree
        self.values = np.zeros(len(self.phi.terms))

    @cached_property
    def phi(self) -> FeatureMap:
        return self._map_for(self.width)

    def add(self, x: Floats, forecast: float, residual: float) -> None:
        phi = self.phi
        add_round(phi.terms, phi.factors, phi.waves, self.values, x, forecast, residual)

    def coefficients(self, x: Floats, out: Floats) -> None:
        """Write the coefficients of S in y. Only for kernels with a degree."""
        phi = self.phi
        bet_on_object(phi.terms, phi.factors, phi.waves, self.values, x, out)

    def coefficient_rows(self, objects: Floats, out: Floats) -> None:
        phi = self.phi
        bet_on_objects(phi.terms, phi.factors, phi.waves, self.values, objects, out)

    def stakes(self, x: Floats, labels: Floats) -> Floats:
        phi = self.phi
        return stakes_at(phi.terms, phi.factors, phi.waves, self.values, x, labels)

    def play(self, objects: Floats, labels: Floats) -> tuple[Floats, Floats]:
        """Forecasts and stakes of K29 over these rounds. Only for kernels with a degree."""
        assert self.degree is not None
        phi = self.phi
        return play_rounds(
            phi.terms, phi.factors, phi.waves, self.values, self.degree, objects, labels
        )

    def widen(self, width: int) -> Integers:
        """Take the new coordinates to have been 0 so far. Returns where the old terms went."""
        wider = self._map_for(width)
        position = {monomial: t for t, monomial in enumerate(wider.monomials)}
        moved = np.array([position[monomial] for monomial in self.phi.monomials], np.int64)
        values = np.zeros(len(position))
        values[moved] = self.values
        self.width, self.phi, self.values = width, wider, values
        return moved

    def _map_for(self, width: int) -> FeatureMap:
        dimension = self.kernel.dimension(width)
        if dimension > self.MAX_TERMS:
            raise ValueError(
                f"this Sceptic needs an explicit feature map of at most {self.MAX_TERMS:,} terms, "
                f"but {self.kernel!r} has {dimension:,} on {width} features"
            )
        return feature_map(self.kernel, width)


@compiled
def collect_powers(terms: np.ndarray, weights: Floats, features: Floats, out: Floats) -> None:
    """Write the coefficients of S in y, given the output of `map_object`."""
    for k in range(len(out)):
        out[k] = 0.0
    for t in range(len(terms)):
        out[terms[t]["power"]] += weights[t] * features[t]


@compiled
def shift_weights(weights: Floats, features: Floats, residual: float) -> None:
    """w += r Φ."""
    for t in range(len(weights)):
        weights[t] += residual * features[t]


@compiled
def bet_on_object(
    terms: np.ndarray, factors: Integers, waves: Floats, weights: Floats, x: Floats, out: Floats
) -> None:
    features = np.empty(len(terms))
    map_object(terms, factors, waves, x, 0.0, features)
    collect_powers(terms, weights, features, out)


@compiled
def bet_on_objects(
    terms: np.ndarray, factors: Integers, waves: Floats, weights: Floats, X: Floats, out: Floats
) -> None:
    for i in range(len(X)):
        bet_on_object(terms, factors, waves, weights, X[i], out[i])


@compiled
def stakes_at(
    terms: np.ndarray, factors: Integers, waves: Floats, weights: Floats, x: Floats, labels: Floats
) -> Floats:
    features, stakes = np.empty(len(terms)), np.zeros(len(labels))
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
    weights: Floats,
    x: Floats,
    forecast: float,
    residual: float,
) -> None:
    features = np.empty(len(terms))
    map_features(terms, factors, waves, x, forecast, features)
    shift_weights(weights, features, residual)


@compiled
def play_rounds(
    terms: np.ndarray,
    factors: Integers,
    waves: Floats,
    weights: Floats,
    degree: int,
    objects: Floats,
    labels: Floats,
) -> tuple[Floats, Floats]:
    """Algorithm 2 without events or allocation, equal to the stepped game to the last bit."""
    forecasts, stakes = np.empty(len(labels)), np.empty(len(labels))
    features, betting = np.empty(len(terms)), np.empty(degree + 1)
    roots, scratch = np.empty(degree + 1), np.empty(degree + 1)
    for n in range(len(labels)):
        map_object(terms, factors, waves, objects[n], 0.0, features)
        collect_powers(terms, weights, features, betting)
        forecasts[n] = defensive_root_in(betting, roots, scratch)
        stakes[n] = evaluate(betting, forecasts[n])
        apply_label(terms, forecasts[n], features)
        shift_weights(weights, features, labels[n] - forecasts[n])
    return forecasts, stakes
