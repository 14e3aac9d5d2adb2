"""How unexpected a label is, under the forecast that was issued for it."""

import numpy as np

from streamcp._numerics.arrays import Floats
from streamcp.forecasting.panel.issued import Issued, unpack
from streamcp.uncertainty.distributions import LEVELS, N_LEVELS

# A label that came after its forecast has its p-value rounded up to one of these, or to 1 - level.
SIGNIFICANCES = 0.001, 0.005, 0.01, 0.02, 0.05, 0.1, 0.2, 0.3, 0.5, 0.7, 1.0
TAIL_POWER = 10


def p_values(issued: Issued, labels: Floats, level: float) -> Floats:
    """Twice the chance that each forecast gave to a label as far out on that side.

    It is over 1 - level just when the interval holds the label. One that was told already stands.
    """
    told = issued.columns.get("p-value", np.full(len(labels), np.nan))
    if not (np.isnan(told) & ~np.isnan(labels)).any():
        return told
    records = issued.records
    knots = unpack(records["knots"])
    half = np.where(records["is_whole"], 0.5, 0.0)
    below = _share_up_to(knots, labels + half)
    above = _share_up_to(-knots[:, ::-1], half - labels)
    found = np.minimum(2 * np.minimum(below, above), 1)
    if "intervals" in issued.columns:
        found = _by_intervals(issued, labels, found)
    significance = round(1 - level, 12)
    is_covered = (records["lower"] <= labels) & (labels <= records["upper"])
    found = np.where(is_covered, np.fmax(found, significance + 1e-6), np.fmin(found, significance))
    return np.where(np.isnan(told) & ~np.isnan(labels), found, told)


def rounded_up(p_values: Floats, level: float) -> Floats:
    steps = np.array(sorted({*SIGNIFICANCES, round(1 - level, 12)}))
    rounded = steps[steps.searchsorted(p_values).clip(max=len(steps) - 1)]
    return np.where(np.isnan(p_values), np.nan, rounded)


def _by_intervals(issued: Issued, labels: Floats, otherwise: Floats) -> Floats:
    """A forecast of format 3 has an interval for each significance, as offsets from its point."""
    lower, upper = issued.columns["intervals"].T
    with np.errstate(over="ignore"):
        offsets = (labels - issued.numbers()[:, 0]).astype(np.float32)
    is_outside = (offsets < lower) | (offsets > upper)
    found = np.where(is_outside.T, SIGNIFICANCES[:-1], 1.0).min(axis=1)
    return np.where(np.isnan(lower[0]), otherwise, found)


def _share_up_to(knots: Floats, values: Floats) -> Floats:
    """The chance of at most each value. Its tail falls as a power, to keep far labels in order."""
    rows = np.arange(len(values))
    n_below = (knots <= values[:, np.newaxis]).sum(axis=1)
    k = n_below.clip(1, N_LEVELS - 1)
    low = knots[rows, k - 1]
    high = knots[rows, k]
    with np.errstate(all="ignore"):
        inner = LEVELS[k - 1] + (values - low) / (high - low) * (LEVELS[k] - LEVELS[k - 1])
        width = np.maximum(knots[:, -1] - knots[:, 0], 1e-9 * np.abs(values))
        outer = LEVELS[0] * (1 + (low - values) / width) ** -TAIL_POWER
    return np.where(n_below == 0, outer, np.where(n_below == N_LEVELS, 1.0, inner))
