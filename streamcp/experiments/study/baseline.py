"""The paper's baseline: linear regression on features chosen by a t-test, leave-one-out."""

import numpy as np
from numpy.typing import NDArray

from streamcp._numerics.arrays import Floats

N_SELECTED = 10
_ROUNDING = 1e-9  # A sum of squares below this share of its size is that of a constant feature.


def leave_one_out(
    objects: Floats, is_first: NDArray[np.bool_], n_selected: int = N_SELECTED
) -> NDArray[np.bool_]:
    """For each example, whether a model made without it answers the first class.

    The model is least squares of ±1, with an intercept, on the features with the largest pooled
    two-sample |t|. Both the choice and the fit leave the example out, by taking its share from sums
    over all examples: a fold costs O(d + n_selected³), whatever their number.
    """
    n = len(objects)
    X = objects - objects.mean(axis=0)
    signs = np.where(is_first, 1.0, -1.0)
    y = signs - signs.mean()
    gram = X.T @ X
    moments = X.T @ y
    floor = _ROUNDING * np.square(objects).sum(axis=0)
    # Without one example the others' mean moves, so it takes more than its own product with it.
    share = n / (n - 1)
    answers = np.empty(n, np.bool_)
    for i, x in enumerate(X):
        squares = gram.diagonal() - share * x * x
        products = moments - share * x * y[i]
        varying = np.flatnonzero(squares > floor)
        # |t| rises with the squared correlation between the feature and the class.
        strength = products[varying] ** 2 / squares[varying]
        best = varying[np.argsort(-strength, kind="stable")[:n_selected]]
        scatter = gram[np.ix_(best, best)] - share * np.outer(x[best], x[best])
        slopes = np.linalg.lstsq(scatter, products[best], rcond=_ROUNDING)[0]
        answers[i] = (signs.sum() - signs[i]) / (n - 1) + share * x[best] @ slopes > 0
    return answers
