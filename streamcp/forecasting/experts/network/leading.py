"""A start for the weights of past features, which a few steps of descent would hardly find."""

import numpy as np

from streamcp._numerics.arrays import Integers
from streamcp.forecasting.experts.effects import ridge
from streamcp.forecasting.experts.network.examples import ExampleBatch
from streamcp.forecasting.experts.network.layers import SHIFT_SIZE, Layers, mean_quantiles
from streamcp.uncertainty.knots import MEDIAN

MAX_EXAMPLES, N_FOLDS = 20_000, 3
STRONG = 0.9  # The share of the squared errors that is left.


def lead_with(
    weights: np.ndarray,
    examples: ExampleBatch,
    labels: np.ndarray,
    rows: Integers,
    blocks: Integers,
    n_leads: int,
    n_labels: int,
) -> bool:
    """Set the direct weights of the last inputs, by a ridge regression of the median's errors.

    Returns whether they explain much of those.
    """
    rows = np.unique(rows)
    if not len(rows := rows[:: 1 + len(rows) // MAX_EXAMPLES]):
        return False
    chosen = examples[rows]
    errors = labels[rows] - mean_quantiles(weights[np.newaxis], chosen)[:, MEDIAN]
    table = np.column_stack([chosen.inputs[:, -n_leads:], errors.clip(-1, 1)]).astype(np.float64)
    folds = [table[blocks[rows] // 2 % N_FOLDS == fold] for fold in range(N_FOLDS)]
    sums = ridge.Sums(np.array([[fold.T @ fold] for fold in folds]), min(len(rows), n_labels))
    penalties, left = ridge.chosen(sums, np.arange(n_leads), ridge.DOUBTS, np.zeros(n_leads))
    if left < 1:
        coefficients = ridge.solved(sums.products.sum(axis=0), penalties)[0]
        Layers.of(weights).first[-n_leads:, -1] = coefficients / SHIFT_SIZE
    return left < STRONG
