"""The past errors of a panel, gathered for its copula."""

import numpy as np
from scipy.special import ndtri

from streamcp._numerics.arrays import Floats, Integers
from streamcp.forecasting.panel.calendar.axis import Axis
from streamcp.forecasting.panel.panel import Panel
from streamcp.forecasting.panel.rehearsal import MIN_ORIGINS, paths_from
from streamcp.forecasting.panel.summaries import TIME
from streamcp.uncertainty.copula import Copula

LEAST_ORIGINS, ENOUGH_ORIGINS, MOST_ORIGINS, MAX_CELLS = 16, 48, 256, 4_000_000
HORIZONS_BACK, LEAST_PAST = 6, 8  # Origins go back so many horizons, but leave so many labels.
BLOCK = 1 << 16


def fit_copula(panel: Panel, axis: Axis, codes: Integers, ends: Floats, reach: int) -> Copula:
    """For these series, from their labels up to these times, which are taken to be simultaneous.

    The panel has ranks for what it has issued. The ranks of the network's errors from earlier
    origins stand in for the others.
    """
    histories, lasts = panel.memory.histories, axis.positions(ends)
    backs = _steps_back(panel, codes, lasts, reach)
    ranks = np.empty((len(backs), len(codes), reach), np.float32)
    errors, step = np.full_like(ranks, np.nan), axis.step
    assert step is not None
    for k, back in enumerate(backs.tolist()):
        ranks[k] = panel.ranks.at(codes, lasts - back, reach)
        places = histories.stops(codes, step.after(ends, -back, 31) + step.seconds / 3) - 1
        is_lacking = np.isnan(ranks[k, :, :back]).any(axis=1) & (places > histories.starts(codes))
        is_lacking[is_lacking] = (
            axis.positions(histories.table[places[is_lacking], TIME]) == (lasts - back)[is_lacking]
        )
        lacking = np.flatnonzero(is_lacking)
        for part in np.array_split(lacking, 1 + len(lacking) * reach // BLOCK):
            errors[k, part] = _past_errors(panel, codes[part], places[part], reach)
        ranks[k, :, back:] = errors[k, :, back:] = np.nan

    is_sure = ~np.isnan(ranks)
    others = np.random.default_rng(0).permutation(np.flatnonzero(~is_sure & ~np.isnan(errors)))
    order = others[errors.ravel()[others].argsort(kind="stable")]
    ranks.ravel()[order] = (np.arange(len(order)) + 0.5) / max(len(order), 1)
    return Copula(ndtri(ranks.clip(1e-3, 1 - 1e-3)), is_sure)


def _steps_back(panel: Panel, codes: Integers, lasts: Floats, reach: int) -> Integers:
    """To the origins that have ranks and, if those are few, to others."""
    last_of = np.full(len(panel.memory.histories) + 1, np.nan)
    last_of[codes], (whose, origins) = lasts, panel.ranks.origins
    backs = np.unique(last_of[whose] - origins)
    backs = backs[backs >= 1][:MOST_ORIGINS]
    if len(backs) < MIN_ORIGINS:
        longest = panel.memory.histories.lengths.max() - LEAST_PAST
        farthest = max(min(max(HORIZONS_BACK * reach, ENOUGH_ORIGINS), longest), 1)
        backs = np.union1d(backs, np.linspace(1, farthest, ENOUGH_ORIGINS).round())
    n_origins = min(max(MAX_CELLS // (len(codes) * reach), LEAST_ORIGINS), len(backs))
    return backs[np.linspace(0, len(backs) - 1, n_origins).round().astype(int)].astype(np.int64)


def _past_errors(panel: Panel, codes: Integers, origins: Integers, reach: int) -> Floats:
    """The network's from these places, in its spreads, with NaN for no label."""
    errors = np.full((len(codes), reach), np.nan)
    which, places, horizons = paths_from(panel.memory.histories, codes, origins, reach)
    if len(which):
        network = panel.mixer.stack.network
        found = network.past_errors(panel.memory, codes[which], origins[which], places)
        errors[which, horizons - 1] = found
    return errors
