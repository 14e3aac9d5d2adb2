"""A series' seasons: those of the calendar, and any cycle that its labels show beside them.

The search folds what the known seasons leave at every length, after an autoregression has taken
out its memory. A length counts if its phases differ far more than noise would let them.
"""

import numpy as np

from streamcp._numerics.arrays import Floats
from streamcp.data.steps import BUSINESS_DAY
from streamcp.data.times import DAY, HOUR, WEEK, YEAR
from streamcp.forecasting.experts.network.filters.cycles import DAYS_A_MONTH, DAYS_A_YEAR
from streamcp.forecasting.experts.network.filters.layout import N_SEASONS

MAX_SEARCHED, MAX_FOUND = 2000, 500  # In steps.
MIN_CYCLES = 2.5
CYCLES_TO_CHANGE = 4  # From so many cycles on, a known season is seen to change.
MIN_SCORE = 4.5  # A normal score.
MIN_SHARE = 0.15  # Of the variance.


def calendar_seasons(step: float) -> list[float]:
    """Their lengths in steps, the shortest first. Below a day, a year is 52 whole weeks."""
    if step == BUSINESS_DAY:
        return [5.0, YEAR / step]
    if step == DAY:
        return [7.0, DAYS_A_YEAR]
    cycles = [HOUR, DAY, WEEK] if step < 300 else [DAY, WEEK, 52 * WEEK if step < DAY else YEAR]
    return [round(cycle / step, 4) for cycle in cycles if cycle / step >= 1.99]


def seasons_in(values: Floats, known: list[float], days: Floats | None) -> Floats:
    """For each row of values, N_SEASONS lengths in rising order, with zeros last for none.

    Args:
        known: the calendar's seasons. A season that is found takes the place of a third.
        days: for series of days, the day of the month of each value, counted from 0.
    """
    steps = np.arange(values.shape[1])
    is_known = ~np.isnan(values)
    left = _tamed(values)
    folded = [round(season) for season in known if 2 * season <= len(steps)]
    for length in folded:
        left = _less_phases(left, is_known, steps % length)
    left = _whitened(left, is_known)
    for length in [1, *folded]:
        left = _less_phases(left, is_known, steps % length)
    for length in folded:
        if len(steps) >= CYCLES_TO_CHANGE * length:
            left, is_known = _less_change(left, is_known, length)

    seasons = np.tile([*known, *[np.inf] * N_SEASONS][:N_SEASONS], (len(values), 1))
    rows = np.arange(len(values))
    for slot in range(min(len(known), N_SEASONS - 1), N_SEASONS):
        counts = is_known[rows].sum(axis=1) - max(folded, default=0)
        lengths, scores = _best_lengths(left, counts)
        phases = steps % lengths[:, np.newaxis]
        if days is not None:
            shares = 1 - _squares(_less_phases(left, is_known[rows], days[rows])) / _squares(left)
            is_monthly = _scores(shares, 31, counts) > scores
            scores = np.maximum(scores, _scores(shares, 31, counts))
            lengths = np.where(is_monthly, DAYS_A_MONTH, lengths)
        is_found = (scores > MIN_SCORE) & ~np.isin(lengths, folded)
        rows = rows[is_found]
        if not len(rows):
            break
        seasons[rows, slot] = lengths[is_found]
        left = _less_phases(left[is_found], is_known[rows], phases[is_found])
        left[_squares(left) < 1e-12] = 0
    seasons.sort(axis=1)
    return np.where(seasons < np.inf, seasons, 0.0)


def _tamed(values: Floats) -> Floats:
    """In units of each row's span, with the far ones cut back, and with 0 for a gap."""
    ordered = np.sort(values)
    counts = np.count_nonzero(values == values, axis=1, keepdims=True)
    low = np.take_along_axis(ordered, counts // 50, axis=1)
    high = np.take_along_axis(ordered, counts - 1 - counts // 50, axis=1)
    tamed = (values.clip(low, high) - low) / (high - low + 1e-300)
    return np.nan_to_num(tamed - np.nanmean(tamed, axis=1, keepdims=True))


def _whitened(values: Floats, is_known: np.ndarray) -> Floats:
    """Less the share of each value that the one before it explains."""
    pairs = is_known[:, 1:] & is_known[:, :-1]
    memory = (values[:, 1:] * values[:, :-1]).sum(axis=1) / _squares(values[:, :-1] * pairs)
    whitened = np.zeros_like(values)
    whitened[:, 1:] = (values[:, 1:] - memory.clip(0, 1)[:, np.newaxis] * values[:, :-1]) * pairs
    return whitened


def _less_change(values: Floats, is_known: np.ndarray, length: int) -> tuple[Floats, np.ndarray]:
    """Less the share that the value a season before explains, and where that value is known.

    A season that grows or drifts would otherwise pass for further ones of nearly its length.
    """
    is_paired = np.zeros_like(is_known)
    is_paired[:, length:] = is_known[:, length:] & is_known[:, :-length]
    phases = np.arange(values.shape[1]) % length
    now = _less_phases(values * is_paired, is_paired, phases)
    before = _less_phases(np.roll(values, length, axis=1) * is_paired, is_paired, phases)
    memory = (now * before).sum(axis=1) / _squares(before)
    return now - np.maximum(memory, 0)[:, np.newaxis] * before, is_paired


def _less_phases(values: Floats, is_known: np.ndarray, phases: np.ndarray) -> Floats:
    cells = (
        phases.astype(np.int64) + (int(phases.max()) + 1) * np.arange(len(values))[:, np.newaxis]
    )
    sums, counts = (np.bincount(cells.ravel(), each.ravel()) for each in (values, is_known))
    return (values - (sums / np.maximum(counts, 1))[cells]) * is_known


def _best_lengths(values: Floats, counts: np.ndarray) -> tuple[np.ndarray, Floats]:
    """What a length's phases explain follows from the autocorrelations at its multiples."""
    n_steps = values.shape[1]
    lengths = np.arange(2, max(min(int(n_steps / MIN_CYCLES), MAX_FOUND), 2) + 1)
    size = 1 << (2 * n_steps - 1).bit_length()
    likeness = np.fft.irfft(np.abs(np.fft.rfft(values, size)) ** 2)[:, 1:n_steps]
    is_multiple = np.arange(1, n_steps)[:, np.newaxis] % lengths == 0
    sums = 1 + 2 * (likeness @ is_multiple) / _squares(values)[:, np.newaxis]
    counts = np.maximum(counts, 1)[:, np.newaxis]
    scores = _scores(sums * lengths / counts, lengths, counts)
    # A multiple of a length explains as much, and by chance a little more.
    best = lengths[scores.argmax(axis=1), np.newaxis]
    explained = (sums - 1) * lengths
    most = np.take_along_axis(explained, best - 2, axis=1)
    is_enough = (best % lengths == 0) & (explained >= np.minimum(most, 0.97 * most))
    return lengths[is_enough.argmax(axis=1)], scores.max(axis=1)


def _scores(shares: Floats, n_phases: np.ndarray | int, counts: np.ndarray) -> Floats:
    """Fisher's F as a normal score, by Paulson's formula; 0 where the phases explain too little."""
    shares = shares.clip(0, 0.99)
    between = n_phases - 1
    within = np.maximum(counts - n_phases, 1)
    roots = np.cbrt(shares / (1 - shares) * within / between)
    first = 2 / (9 * between)
    second = 2 / (9 * within)
    scores = ((1 - second) * roots - (1 - first)) / np.sqrt(second * roots**2 + first)
    is_enough = (shares - n_phases / np.maximum(counts, 1) > MIN_SHARE) & (
        counts >= MIN_CYCLES * n_phases
    )
    return np.where(is_enough, scores, 0.0)


def _squares(values: Floats) -> Floats:
    return (values**2).sum(axis=1) + 1e-20
