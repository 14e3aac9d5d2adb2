"""From the forecasts that were issued, and their workings, to their parts.

The effects are taken out as they were put in. What is left, less the filters' seasons, is a course
over the horizons. A smooth curve through that course gives the level, where it starts at the
origin, and the trend, as it goes on from there. The rest is the season's.
"""

from collections.abc import Hashable
from functools import partial
from typing import NamedTuple

import numpy as np

from streamcp._numerics.arrays import Floats, Integers
from streamcp.forecasting.experts.effects.shifts import Shifts
from streamcp.forecasting.panel.reasons.workings import SEASON, TREND, Workings

CLEAR = 3.0  # In standard errors of a correlation.
MOST_KEPT = 1.5  # A forecast can have more of a growing season than the filters' means do.
SLOW_WEIGHT = 0.2  # Beside the weight of the ripples, in finding the share that is kept.
N_CUTS = 6  # How often the peaks are cut back, so that they do not tilt the curve.
CYCLES_TO_BEND = 3  # Over fewer cycles of a season, a bend could as well be a part of that.


class Smoothed(NamedTuple):
    """Each has an entry for each row.

    Attributes:
        levels, curve: the smooth curve's value at the origin, and at the row.
        ripples: what is left beside the curve and the heights of the phases.
    """

    levels: Floats
    curve: Floats
    ripples: Floats


def split(
    points: Floats, workings: Workings, codes: Integers, horizons: Integers
) -> dict[Hashable, Floats]:
    """The trend, the season and each effect, in the label's units. The level is what they leave."""
    (rows,) = (~np.isnan(workings.seasons)).nonzero()
    workings = workings[rows]
    plain, effects = _without_effects(points[rows], workings)
    series = np.unique(codes[rows], return_inverse=True)[1]
    smoothed = partial(_smoothed, series=series, horizons=horizons[rows], cycles=workings.cycles)
    ripples = smoothed(plain).ripples
    believed = smoothed(workings.seasons)
    doubted = smoothed(workings.doubted)
    kept = _share_kept(ripples, believed.ripples, believed.curve, series)
    added = _share_followed(ripples - kept * believed.ripples, doubted.ripples, series)
    course = plain - kept * workings.seasons - added * workings.doubted
    for _ in range(N_CUTS):
        levels, smooth, ripples = smoothed(course)
        course = course - _excess(ripples, series)
    smooth = np.where(workings.cycles > 0, smooth, plain)
    found = np.zeros((2 + len(workings.names), len(points)))
    found[:, rows] = [smooth - levels, plain - smooth, *effects.T]
    return dict(zip([TREND, SEASON, *workings.names], found, strict=True))


def _without_effects(points: Floats, workings: Workings) -> tuple[Floats, Floats]:
    """What the forecasts would be at the usual features on an ordinary day, and each effect.

    Factors share what they add together in proportion to their logarithms, so that their order
    does not matter.
    """
    totals = workings.effects.sum(axis=1)
    plain = Shifts(totals, workings.offsets).removed(points)
    with np.errstate(all="ignore"):
        sizes = (plain + workings.offsets) * np.where(totals == 0, 1, np.expm1(totals) / totals)
    sizes[np.isnan(workings.offsets)] = 1
    return plain, workings.effects * sizes[:, np.newaxis]


def _share_kept(ripples: Floats, seasonal: Floats, slow: Floats, series: Integers) -> Floats:
    """How much of a believed season each series' forecast has.

    The season's ripples show that, as when the network repeats only half of a peak. Its slow part
    cannot be told from the level and the trend, and speaks for a share of 1.
    """
    assumed = SLOW_WEIGHT * np.bincount(series, slow**2) + 1e-300
    found = np.bincount(series, ripples * seasonal) + assumed
    return (found / (np.bincount(series, seasonal**2) + assumed)).clip(0, MOST_KEPT)[series]


def _share_followed(ripples: Floats, seasonal: Floats, series: Integers) -> Floats:
    """How much of a doubted season each series' forecast has, if its ripples clearly show that."""
    products = np.bincount(series, ripples * seasonal)
    sizes = np.sqrt([np.bincount(series, values**2) for values in (ripples, seasonal)])
    with np.errstate(all="ignore"):
        correlations = np.minimum(products / sizes[0] / sizes[1], 0.9999)
        evidence = np.arctanh(correlations) * np.sqrt(np.bincount(series) - 4)
        shares = np.where(evidence > CLEAR, products / sizes[1] / sizes[1], 0)
    return shares.clip(0, 1)[series]


def _excess(ripples: Floats, series: Integers) -> Floats:
    """By how much each ripple is larger than the mean one of its series."""
    usual = (np.bincount(series, np.abs(ripples)) / np.bincount(series))[series]
    return ripples - ripples.clip(-usual, usual)


def _smoothed(course: Floats, series: Integers, horizons: Integers, cycles: Floats) -> Smoothed:
    """Fit a line or a parabola to each series.

    Where the shortest season comes round twice, each of its phases has a height of its own. What
    the filters missed of that season then cannot tilt the curve.
    """
    n_rows = np.bincount(series)[series]
    lengths = np.maximum(np.rint(cycles), 1).astype(np.int64)
    n_phases = np.where(n_rows >= 2 * lengths, lengths, 1)
    cells = series * n_phases.max(initial=1) + horizons % n_phases
    phases = np.unique(cells, return_inverse=True)[1]
    sizes = np.bincount(phases)[phases]

    def sums(values: Floats) -> np.ndarray:
        return np.bincount(series, values)[series]

    def centred(values: Floats) -> Floats:
        return values - np.bincount(phases, values)[phases] / sizes

    def share_of(values: Floats, shape: Floats) -> Floats:
        shape = centred(shape)
        squares = sums(shape**2)
        return sums(centred(values) * shape) / np.where(squares > 1e-6, squares, np.inf)

    line = horizons.astype(np.float64)
    # With no share of the line in it, the bend can be fitted alone.
    bend = line**2 - share_of(line**2, line) * line
    may_bend = n_rows >= CYCLES_TO_BEND * np.maximum(lengths, 4)
    curve = share_of(course, line) * line + may_bend * share_of(course, bend) * bend
    levels = sums((course - curve) / sizes) / sums(1 / sizes)
    return Smoothed(levels, levels + curve, centred(course - curve))
