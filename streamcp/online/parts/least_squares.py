"""A recursive least-squares fit that can gain terms, and slowly forgets."""

from typing import NamedTuple

import numpy as np

from streamcp._arrays import Floats, padded
from streamcp._compiled import compiled
from streamcp.game.newton import newton_gain

# Forgetting at the rate ρ adds about ρ · terms / 2 to the squared error of a calm stream.
MAX_FORGETTING = 0.0005
MAX_EXCESS_ERROR = 0.015


class LeastSquares(NamedTuple):
    """Several fits on the same features: a row of `weights` each, and one inverse matrix."""

    weights: Floats
    triangle: Floats
    diagonal: Floats
    ridge: float


def new_least_squares(n_fits: int, n_terms: int, ridge: float) -> LeastSquares:
    empty = LeastSquares(np.zeros((n_fits, 0)), np.zeros((0, 0)), np.zeros(0), ridge)
    return with_terms(empty, n_terms)


def with_terms(fit: LeastSquares, n_terms: int) -> LeastSquares:
    """The fit with further terms at the end, taken to have been 0 so far."""
    if n_terms == len(fit.diagonal):
        return fit
    return LeastSquares(
        padded(fit.weights, len(fit.weights), n_terms),
        padded(fit.triangle, n_terms, n_terms),
        np.append(fit.diagonal, np.full(n_terms - len(fit.diagonal), 1 / fit.ridge)),
        fit.ridge,
    )


@compiled
def take_in(fit: LeastSquares, features: Floats) -> Floats:
    """Add the features to the matrix, and return how the weights should move for a unit error.

    Uncertainty grows back a little with every row, but never past the prior's: a term that stays
    0 for a million rows does no harm when it wakes.
    """
    gain = newton_gain(fit.triangle, fit.diagonal, features)
    growth = 1 + min(MAX_FORGETTING, 2 * MAX_EXCESS_ERROR / len(features))
    prior = 1 / fit.ridge
    for j in range(len(features)):
        fit.diagonal[j] = min(fit.diagonal[j] * growth, prior)
    return gain
