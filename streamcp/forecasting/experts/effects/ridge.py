"""Ridge regression from sums of products, with a penalty for each group of terms.

The penalties maximise the evidence (MacKay 1992), so a large effect is hardly shrunk and a group
that explains nothing vanishes. Neighbouring rows and series share their errors, which makes the
evidence overconfident. So the noise is multiplied by a doubt, which cross-validation chooses.
"""

from typing import NamedTuple

import numpy as np

from streamcp._numerics.arrays import Floats, Integers

DOUBTS = 2.0, 8.0, 30.0, 120.0, 500.0, 2000.0
OWN_DOUBTS = 2.0, 8.0, 40.0
ROWS_A_DOUBT = 15
TOLERANCE = 0.03  # The greatest doubt is taken whose error is within this share of the least.
PENALTIES = 1e-4, 1e10


class Sums(NamedTuple):
    """Of the terms and, last, the response, for each fold of time and each series.

    Attributes:
        products: their shape is (folds, series, terms + 1, terms + 1).
        n_rows: in all, less those that taking out the level and the season used up.
    """

    products: Floats
    n_rows: float

    def less(self, coefficients: Floats) -> "Sums":
        """With what these coefficients leave of the response."""
        change = np.eye(len(coefficients) + 1)
        change[:-1, -1] = -coefficients
        products = self.products.copy()
        products[..., -1] = products @ change[:, -1]
        products[..., -1, :] = change[:, -1] @ products
        return Sums(products, self.n_rows)


def solved(products: Floats, penalties: Floats) -> Floats:
    """The coefficients of each series."""
    used = np.flatnonzero(penalties < PENALTIES[1])
    matrices = products[:, used[:, np.newaxis], used] + np.diag(penalties[used])
    coefficients = np.zeros((len(products), len(penalties)))
    coefficients[:, used] = np.linalg.solve(matrices, products[:, used, -1:])[..., 0]
    return coefficients


def chosen(
    sums: Sums, groups: Integers, doubts: tuple[float, ...], least_doubts: Floats
) -> tuple[Floats, float]:
    """The penalties, and the share of the response that they leave in cross-validation.

    Args:
        least_doubts: one for each group.
    """
    total = sums.products.sum(axis=0)
    doubts = doubts[:1] + tuple(d for d in doubts[1:] if d * ROWS_A_DOUBT < sums.n_rows)
    choices = np.maximum.outer(doubts, least_doubts)
    errors = np.zeros(len(doubts))
    for fold in sums.products:
        n_rows = sums.n_rows * (1 - 1 / len(sums.products))
        penalties = np.ones(len(groups))
        for k, doubt in enumerate(choices):
            penalties = _evident(total - fold, n_rows, groups, doubt, penalties, 2 if k else 3)
            errors[k] += _error(fold, solved(total - fold, penalties))
    gain = max(total[:, -1, -1].sum() - errors.min(), 0)
    tolerance = TOLERANCE * min(gain, abs(errors.min()))
    doubt = choices[np.flatnonzero(errors <= errors.min() + tolerance)[-1]]
    penalties = _evident(total, sums.n_rows, groups, doubt, np.ones(len(groups)), 5)
    return penalties, errors.min() / (total[:, -1, -1].sum() + 1e-300)


def _evident(
    products: Floats, n_rows: float, groups: Integers, doubt: Floats, start: Floats, n_rounds: int
) -> Floats:
    penalties = start.copy()
    for _ in range(n_rounds):
        used = np.flatnonzero(penalties < PENALTIES[1])
        inverses = np.linalg.inv(products[:, used[:, np.newaxis], used] + np.diag(penalties[used]))
        coefficients = np.zeros((len(products), len(groups)))
        coefficients[:, used] = (inverses @ products[:, used, -1:])[..., 0]
        # How far the data, and not the penalty, settle each coefficient.
        settled = np.zeros(len(groups))
        settled[used] = (1 - penalties[used] * np.einsum("sii->si", inverses)).sum(axis=0)
        noise = max(_error(products, coefficients), 0) / max(n_rows - settled.sum(), n_rows / 4)
        counts = np.bincount(groups, settled)
        squares = np.bincount(groups, (coefficients**2).sum(axis=0))
        found = doubt * noise * counts / (squares + 1e-200)
        penalties = np.where(counts > 1e-2, found, np.inf)[groups].clip(*PENALTIES)
    return penalties


def _error(products: Floats, coefficients: Floats) -> float:
    weights = np.column_stack([-coefficients, np.ones(len(coefficients))])
    return float(((products @ weights[..., np.newaxis])[..., 0] * weights).sum())
