"""The linear expert's columns, and the slots that the most relevant of them hold.

Every column has weights. Only one in a slot has a row of the least-squares matrix, and a say in the
Fourier features and the neighbours. So the cost of a wide row is linear in its width.
"""

import math

import numpy as np

from streamcp._numerics.arrays import Floats, records
from streamcp._numerics.compiling import compiled, inlined
from streamcp._numerics.least_squares import reset_term
from streamcp.data.scaler import SCALER
from streamcp.forecasting.features.fourier import N_FOURIER
from streamcp.forecasting.features.neighbours import N_ROWS
from streamcp.forecasting.features.relevance import PROFILE, correlation

# A column gives Φ two terms: its value now, and in the last row. While it has no slot, `variances`
# stand in for its entries of the matrix.
COLUMN = records(
    *("relevance", "last", "has_slot"),
    weights=(np.float64, 2),
    variances=(np.float64, 2),
    scaler=SCALER,
    profile=PROFILE,
)
SLOT = records(column=np.int64, frequencies=(np.float64, N_FOURIER), values=(np.int8, N_ROWS))


@compiled
def promote(
    columns: np.ndarray, slots: np.ndarray, inverse: Floats, first_term: int, per_slot: int
) -> bool:
    """Give the weakest slot to the best column without one, if that is surely more relevant.

    Returns whether it did. It is compiled apart from the round, since few streams are wide enough.
    """
    best = 0
    best_bound = 0.0
    for j in range(len(columns)):
        bound = 0.0 if columns[j]["has_slot"] else _bound(columns[j], -1.0)
        if bound > best_bound:
            best = j
            best_bound = bound
    weakest = 0
    weakest_bound = np.inf
    for s in range(len(slots)):
        bound = _bound(columns[slots[s]["column"]], 1.0)
        if bound < weakest_bound:
            weakest = s
            weakest_bound = bound
    if best_bound > weakest_bound:
        slot = slots[weakest]
        old = columns[slot["column"]]
        new = columns[best]
        old["has_slot"] = 0.0
        new["has_slot"] = 1.0
        slot["column"] = best
        for k in range(per_slot):
            term = first_term + per_slot * weakest + k
            old["variances"][k] = inverse[term, term]
            reset_term(inverse, term, new["variances"][k])
        for i in range(N_ROWS):
            slot["values"][i] = 0
    return best_bound > weakest_bound


@inlined
def _bound(column: np.void, side: float) -> float:
    """The column's correlation with the label, a standard error up or down."""
    return correlation(column["profile"]) + side / math.sqrt(column["profile"]["n_rows"])
