"""The features of rows that have a time or a series, from the past of every series."""

from collections.abc import Hashable, Sequence
from itertools import islice, pairwise

import numpy as np

from streamcp._numerics.arrays import Floats
from streamcp.data.cells import Category
from streamcp.data.times import DAY
from streamcp.forecasting.experts.linear.importance import PAST_LABELS, source_of
from streamcp.forecasting.features import calendar
from streamcp.forecasting.features.lags import LAST, N_ANCHORS, anchor_means
from streamcp.forecasting.features.layout import Layout, Use
from streamcp.forecasting.features.surroundings import N_SURROUNDINGS, surroundings
from streamcp.forecasting.series import ERROR, LABEL, N_LEADING, TIME, Series, Units
from streamcp.forecasting.stacks.stack import MAX_TREE_COLUMNS

MAX_SERIES = 10_000
MAX_NUMBERS = 16  # Only this many numeric columns get their surroundings and changes.
N_SERIES_FLAGS = 16
MAX_HORIZON = 1e4
LEAST, GREATEST = -3.0, 4.0  # The farthest that a label counts, in a series' units.

BOOSTERS = Use.BOOSTER_WITHOUT_LAGS | Use.BOOSTER
FORESTS = Use.LABEL_FOREST | Use.ERROR_FOREST


class Timeline:
    """Keeps every series, and describes a batch of rows by what is known of theirs.

    Without a clock, a series' rows are taken to follow each other as their labels come.
    """

    def __init__(self, layout: Layout, has_clock: bool, series_name: Hashable) -> None:
        self.series: dict[Hashable, Series] = {}
        self._numbers: dict[Hashable, int] = {}
        self._layout, self._has_clock, add = layout, has_clock, layout.add
        n_flags = 0 if series_name is None else N_SERIES_FLAGS
        self._flags = add([series_name] * n_flags, Use.LINEAR | BOOSTERS | FORESTS)
        # Within its first year, the day of the year only tells how old a row is.
        self._phases = np.append(
            add(calendar.PHASES[:2], BOOSTERS | FORESTS), add(calendar.PHASES[2:], Use.ERROR_FOREST)
        )
        self._waves = np.append(
            add(calendar.WAVES[:6], Use.LINEAR), add(calendar.WAVES[6:], Use.NONE)
        )
        self._horizon = add(["horizon"], Use.BOOSTER | Use.ERROR_FOREST)
        self._lags = add([PAST_LABELS] * 2 * N_ANCHORS, Use.LINEAR | Use.BOOSTER)
        self.own: list[int] = []  # The position of each column of the encoder.
        self._numeric: list[int] = []  # Which of those columns have further features,
        self._derived = np.zeros((0, N_SURROUNDINGS + N_ANCHORS), np.int64)  # and where.

    def widen(self, columns: list[Hashable]) -> None:
        add = self._layout.add
        for j, column in enumerate(columns[len(self.own) :], len(self.own)):
            trees = BOOSTERS | FORESTS if j < MAX_TREE_COLUMNS else Use.NONE
            self.own.append(add([source_of(column)], Use.LINEAR | trees).item())
            if trees and not isinstance(column, Category) and len(self._numeric) < MAX_NUMBERS:
                around = add([column] * N_SURROUNDINGS, Use.LINEAR | BOOSTERS)
                changes = add([column] * N_ANCHORS, Use.LINEAR | Use.BOOSTER)
                self._numeric.append(j)
                self._derived = np.vstack([self._derived, np.append(around, changes)])

    def describe(self, X: Floats, keys: Sequence[Hashable], moments: Floats) -> Floats:
        """The features of a batch of encoded rows, with NaN for those that are not known."""
        features, numbers = np.full((len(X), len(self._layout)), np.nan), X[:, self._numeric]
        features[:, self.own] = X
        if len(self._flags):
            flags = [self._numbers.get(key, -1) for key in keys]
            is_flagged = np.mod(flags, N_SERIES_FLAGS)[:, None] == np.arange(N_SERIES_FLAGS)
            features[:, self._flags] = is_flagged & np.greater_equal(flags, 0)[:, None]

        codes = {key: code for code, key in enumerate(dict.fromkeys(keys))}
        coded = np.array([codes[key] for key in keys])
        order = np.lexsort((moments, coded))
        if self._has_clock:
            features[:, self._phases] = phases = calendar.phases(moments)
            features[:, self._waves] = calendar.waves(phases)
            around = surroundings(numbers[order], coded[order], moments[order])
            features[order[:, None, None], self._derived[:, :N_SURROUNDINGS]] = around
        starts = coded[order].searchsorted(np.arange(len(codes) + 1)).tolist()
        for key, (start, stop) in zip(codes, pairwise(starts), strict=True):
            if key in self.series:
                rows = order[start:stop]
                self._write_lags(self.series[key], numbers[rows], moments[rows], features, rows)
        return features

    def next_moment(self, key: Hashable) -> float:
        """For a row that has no time."""
        return self.series[key].past.item(-1, TIME) + DAY if key in self.series else 0.0

    def add(self, key: Hashable, moment: float, label: float, error: float, x: Floats) -> None:
        """Take in a labelled row, with the error of the forecast without lags. Not past the cap."""
        if key not in self.series:
            if len(self.series) >= MAX_SERIES:
                return
            self._numbers[key], self.series[key] = len(self.series), Series()
        self.series[key].add(np.concatenate([(moment, label, error), x[self._numeric]]))

    def other_units(self) -> Floats:
        """The low ends and the spans of some series, each sorted, for a new one to borrow."""
        latest = islice(reversed(self.series.values()), 200)
        return np.sort([series.units for series in latest] or [Units()], axis=0).T

    def _write_lags(
        self, series: Series, numbers: Floats, moments: Floats, features: Floats, rows: np.ndarray
    ) -> None:
        seasons, units = series.seasons, series.units
        means = anchor_means(series.past, moments, *seasons)
        horizon = np.minimum((moments - means[:, LAST, TIME]) / seasons.step, MAX_HORIZON)
        features[rows, self._horizon] = horizon
        lags = np.concatenate([units.to(means[..., LABEL]), means[..., ERROR] / units.span], axis=1)
        features[rows[:, None], self._lags] = lags.clip(LEAST, GREATEST)
        width = min(means.shape[2] - N_LEADING, numbers.shape[1])
        changes = numbers[:, :width, None] - means[..., N_LEADING:][..., :width].swapaxes(1, 2)
        features[rows[:, None, None], self._derived[:width, N_SURROUNDINGS:]] = changes

    def restore(self, series: dict[Hashable, Series]) -> None:
        self.series, self._numbers = series, {key: number for number, key in enumerate(series)}
