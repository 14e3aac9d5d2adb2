"""The past errors of a panel, gathered for its copula."""

import math

import numpy as np
from scipy.special import ndtri

from streamcp._numerics.arrays import Floats, Integers
from streamcp.data.features import objects
from streamcp.data.times import DAY
from streamcp.forecasting.panel.calendar.axis import Axis
from streamcp.forecasting.panel.panel import Panel
from streamcp.forecasting.panel.rehearsal import MIN_ORIGINS, paths_from
from streamcp.forecasting.panel.summaries import TIME
from streamcp.forecasting.panel.totals.ahead import Ahead
from streamcp.uncertainty.copula import Copula
from streamcp.uncertainty.volatility import volatilities_of

LEAST_ORIGINS, ENOUGH_ORIGINS, MOST_ORIGINS, MAX_CELLS = 16, 48, 256, 4_000_000
HORIZONS_BACK = 6
# An origin leaves a series this share of its labels. From a younger one the network does not know
# the seasons and the trend as it does now, and its errors go together more than today's.
LEAST_PAST = 2 / 3
BLOCK = 1 << 16


def fit_copula(panel: Panel, ahead: Ahead) -> tuple[Copula, Integers]:
    """The copula of these forecasts' series, and each row's place among those."""
    distinct, firsts, which = np.unique(ahead.codes, return_index=True, return_inverse=True)
    codes = panel.memory.histories.codes(objects(ahead.keys)[distinct])
    ends = ahead.origins[firsts]
    ends = ends if ahead.end_together else np.full(len(ends), ends.max())
    scores, is_sure = _scores(panel, ahead.axis, codes, ends, int(ahead.horizons.max()))
    return Copula(scores, is_sure, volatilities_of(ahead.knot_predictions.knots, which)), which


def _scores(
    panel: Panel, axis: Axis, codes: Integers, ends: Floats, reach: int
) -> tuple[np.ndarray, np.ndarray]:
    """Those of these series' labels up to these times, which are taken to be simultaneous.

    The panel has ranks for what it has issued. The ranks of the network's errors from earlier
    origins stand in for the others. It also returns which scores are of the first kind.
    """
    histories = panel.memory.histories
    lasts = axis.positions(ends)
    backs = _steps_back(panel, codes, lasts, reach)
    ranks = np.empty((len(backs), len(codes), reach), np.float32)
    errors = np.full_like(ranks, np.nan)
    step = axis.step
    assert step is not None
    margin = DAY / 2 if step.months else step.seconds / 3  # A month's last day ends its step.
    starts = histories.starts(codes)
    lengths = histories.stops(codes, np.nextafter(ends, np.inf)) - starts
    earliest = starts + np.maximum(LEAST_PAST * lengths - 1, 1).astype(np.int64)
    for k, back in enumerate(backs.tolist()):
        ranks[k] = panel.ranks.at(codes, lasts - back, reach)
        places = histories.stops(codes, step.after(ends, -back, 31) + margin) - 1
        is_lacking = np.isnan(ranks[k, :, :back]).any(axis=1) & (places >= earliest)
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
    return ndtri(ranks.clip(1e-3, 1 - 1e-3)), is_sure


def _steps_back(panel: Panel, codes: Integers, lasts: Floats, reach: int) -> Integers:
    """To the origins that have ranks and, if those are few, to others."""
    last_of = np.full(len(panel.memory.histories) + 1, np.nan)
    last_of[codes] = lasts
    (whose, origins) = panel.ranks.origins
    backs = np.unique(last_of[whose] - origins)
    backs = backs[backs >= 1][:MOST_ORIGINS]
    if len(backs) < MIN_ORIGINS:
        longest = math.ceil((1 - LEAST_PAST) * panel.memory.histories.lengths.max())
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
