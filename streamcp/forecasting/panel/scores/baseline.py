"""The seasonal naive forecast, which repeats the label of a season before. It is the yardstick."""

from dataclasses import dataclass
from functools import cache

import numpy as np

from streamcp._numerics.arrays import Floats, Integers
from streamcp.data.bounds import LabelRange
from streamcp.data.steps import BUSINESS_DAY, MONTH
from streamcp.data.times import DAY, WEEK, YEAR
from streamcp.forecasting.panel.histories import Histories, ranges
from streamcp.forecasting.panel.issued import KEPT_LEVELS
from streamcp.forecasting.panel.summaries import LABEL, TIME
from streamcp.uncertainty.recalibration import normal_scores

N_CHANGES = 128  # Its spread comes from so many of the latest changes over a season.
N_TRIED = 3  # Where a label is missing, it looks so many seasons back.
BLOCK = 1 << 21  # Observations.


@dataclass(frozen=True)
class Baseline:
    """It reads the histories only up to each origin.

    Attributes:
        season: its length in seconds; 0 for none; None for that which the calendar has at each
            series' step.
    """

    histories: Histories
    season: float | None

    def points(self, codes: Integers, times: Floats, origins: Floats) -> Floats:
        """A series that has no label a season before gives its last one, or NaN."""
        histories = self.histories
        stops = histories.stops(codes, np.nextafter(origins, np.inf))
        found = np.full(len(codes), np.nan)
        has_past = (stops > histories.starts(codes)) & ~np.isnan(origins)
        found[has_past] = histories.table[stops[has_past] - 1, LABEL]
        seasons, n_seasons = self._seasons_back(codes, times, origins)
        wanted = np.flatnonzero(has_past & (seasons > histories.steps(codes)))
        for extra in range(N_TRIED):
            earlier = (times - (n_seasons + extra) * seasons)[wanted]
            places = self._places_near(codes[wanted], earlier)
            is_there = (places >= 0) & (places < stops[wanted])
            found[wanted[is_there]] = histories.table[places[is_there], LABEL]
            wanted = wanted[~is_there]
        return found

    def scales(
        self, codes: Integers, origins: Floats, n_seasons: int = 1, n_changes: int | None = None
    ) -> Floats:
        """The mean absolute change over so many seasons, or over steps while there is none."""
        found = np.full(len(codes), np.nan)
        known = np.flatnonzero((codes >= 0) & ~np.isnan(origins))
        series, which = np.unique(codes[known], return_inverse=True)
        stops = self.histories.stops(codes[known], np.nextafter(origins[known], np.inf))
        starts = self.histories.starts(codes[known])
        starts = starts if n_changes is None else np.maximum(starts, stops - n_changes)
        firsts = self.histories.ends(series)
        lasts = self.histories.starts(series)
        np.minimum.at(firsts, which, starts)
        np.maximum.at(lasts, which, stops)
        blocks = (lasts - firsts).cumsum() // BLOCK
        for block in np.unique(blocks).tolist():
            part = np.flatnonzero(blocks == block)
            lengths = (lasts - firsts)[part]
            places = ranges(firsts[part], lengths)
            rows = np.flatnonzero(blocks[which] == block)
            offsets = (lengths.cumsum() - lasts[part])[which[rows] - part[0]]
            windows = starts[rows] + offsets, stops[rows] + offsets
            each = series[part].repeat(lengths)
            means = _means(self._changes(each, places, n_seasons), *windows)
            if np.isnan(means).any():
                stepwise = Baseline(self.histories, 0.0)._changes(each, places, n_seasons)
                means = np.where(np.isnan(means), _means(stepwise, *windows), means)
            found[known[rows]] = means
        return found

    def numbers(self, codes: Integers, times: Floats, origins: Floats, level: float) -> Floats:
        """Its point, interval and KEPT_LEVELS, by a normal law as wide as its errors have been.

        Those grow with the number of seasons as they did from one season to two.
        """
        once, twice = (self.scales(codes, origins, n, N_CHANGES) for n in (1, 2))
        with np.errstate(all="ignore"):
            growth = np.nan_to_num(np.log2(twice / once)).clip(0, 1)
            errors = once * self._seasons_back(codes, times, origins)[1] ** growth
        return normal_numbers(
            self.points(codes, times, origins), errors, level, self.histories.bounds
        )

    def _seasons(self, codes: Integers) -> Floats:
        steps = self.histories.steps(codes)
        if self.season is not None:
            return np.maximum(self.season, steps)
        is_daily = (np.abs(steps - DAY) < 0.1 * DAY) | (steps == BUSINESS_DAY)
        kinds = steps < 0.9 * DAY, is_daily, steps == WEEK, (steps >= MONTH) & (steps < YEAR)
        return np.select(kinds, [DAY, WEEK, 52 * WEEK, YEAR], steps)

    def _seasons_back(
        self, codes: Integers, times: Floats, origins: Floats
    ) -> tuple[Floats, Floats]:
        seasons = self._seasons(codes)
        spans = times - origins - self.histories.steps(codes) / 3
        return seasons, np.maximum(np.ceil(spans / seasons), 1)

    def _places_near(self, codes: Integers, times: Floats) -> Integers:
        """The place of each series' observation within a third of a step of the time, or -1."""
        histories = self.histories
        margins = histories.steps(codes) / 3
        places = histories.stops(codes, times + margins) - 1
        is_there = places >= histories.starts(codes)
        is_there[is_there] = histories.table[places[is_there], TIME] > (times - margins)[is_there]
        return np.where(is_there, places, -1)

    def _changes(self, codes: Integers, places: Integers, n_seasons: int) -> Floats:
        table = self.histories.table
        if self.season == 0:
            before = np.where(
                places - n_seasons >= self.histories.starts(codes), places - n_seasons, -1
            )
        else:
            before = self._places_near(
                codes, table[places, TIME] - n_seasons * self._seasons(codes)
            )
        return np.where(before >= 0, np.abs(table[places, LABEL] - table[before, LABEL]), np.nan)


def normal_numbers(points: Floats, errors: Floats, level: float, bounds: LabelRange) -> Floats:
    """The numbers of normal laws with these medians and these mean absolute errors."""
    numbers = points[:, np.newaxis] + errors[:, np.newaxis] * _offsets(level)
    numbers[:, 0] = points
    return numbers.clip(*bounds)


@cache
def _offsets(level: float) -> Floats:
    """Those of the numbers from the median, in mean absolute errors."""
    return np.sqrt(np.pi / 2) * normal_scores([0.5, (1 - level) / 2, (1 + level) / 2, *KEPT_LEVELS])


def _means(values: Floats, starts: Integers, stops: Integers) -> Floats:
    """Of those between each start and stop that are not NaN."""
    is_known = ~np.isnan(values)
    counts = np.append(0, is_known.cumsum())
    # Sums of single stretches, since a running sum would lose a small series beside a great one.
    order = starts.argsort(kind="stable")
    edges = np.column_stack([starts, stops])[order].ravel()
    sums = np.empty(len(starts))
    sums[order] = np.add.reduceat(np.append(np.where(is_known, values, 0), 0), edges)[::2]
    with np.errstate(all="ignore"):
        return np.where(
            counts[stops] > counts[starts], sums / (counts[stops] - counts[starts]), np.nan
        )
