"""All that the regression is told of a batch of queries, as one matrix of features."""

from collections.abc import Hashable

import numpy as np

from streamcp._numerics.arrays import Floats
from streamcp.data.cells import Category, source_of
from streamcp.data.roles import Roles
from streamcp.forecasting.experts.linear.importance import PAST_LABELS
from streamcp.forecasting.features import calendar
from streamcp.forecasting.features.lags import N_LAGS, lag_means
from streamcp.forecasting.features.layout import MAX_TREE_COLUMNS, Layout, Use
from streamcp.forecasting.features.windows import N_WINDOWS, window_features, window_offsets
from streamcp.forecasting.panel.queries import Queries

MAX_NUMBERS = 16  # Only this many numeric columns get window features and changes.
N_SERIES_FLAGS = 16
MAX_HORIZON = 1e4
LEAST, GREATEST = -3.0, 4.0  # The farthest that a label counts, in a series' units.

BOOSTERS = Use.BOOSTER_WITHOUT_LAGS | Use.BOOSTER
FORESTS = Use.LABEL_FOREST | Use.ERROR_FOREST


class Description:
    """Adds its features to a layout: the series, the calendar, the horizon, the lags and the row.

    Attributes:
        numeric: which of the row's columns have window features, and changes since each lag.
    """

    def __init__(self, layout: Layout, roles: Roles) -> None:
        self._layout = layout
        self._has_clock = roles.time is not None
        add = layout.add
        n_flags = 0 if roles.series is None else N_SERIES_FLAGS
        self._flags = add([roles.series] * n_flags, Use.LINEAR | BOOSTERS | FORESTS)
        # Within its first year, the day of the year only tells how old a row is.
        self._phases = np.append(
            add(calendar.PHASES[:2], BOOSTERS | FORESTS), add(calendar.PHASES[2:], Use.ERROR_FOREST)
        )
        self._fourier = add(calendar.FOURIER_TERMS, Use.LINEAR)
        add([None] * 2, Use.NONE)  # Unused, but saved trees know later features by their places.
        self._horizon = add(["horizon"], Use.BOOSTER | Use.ERROR_FOREST).item()
        self._lags = add([PAST_LABELS] * 2 * N_LAGS, Use.LINEAR | Use.BOOSTER).reshape(2, N_LAGS)
        self._forecasts = roles.forecasts
        self.numeric: list[int] = []
        self._own: list[int] = []
        self._windows = np.zeros((0, N_WINDOWS), np.int64)
        self._changes = np.zeros((0, N_LAGS), np.int64)

    @property
    def n_windows(self) -> int:
        return self._windows.size if self._has_clock else 0

    def widen(self, columns: list[Hashable]) -> None:
        add = self._layout.add
        for j, column in enumerate(columns[len(self._own) :], len(self._own)):
            trees = BOOSTERS | FORESTS if j < MAX_TREE_COLUMNS else Use.NONE
            self._own.append(add([source_of(column)], Use.LINEAR | trees).item())
            has_room = trees and len(self.numeric) < MAX_NUMBERS
            if has_room and not isinstance(column, Category):
                self.numeric.append(j)
                windows = add([column] * N_WINDOWS, Use.LINEAR | BOOSTERS)
                changes = add([column] * N_LAGS, Use.LINEAR | Use.BOOSTER)
                self._windows = np.vstack([self._windows, windows])
                self._changes = np.vstack([self._changes, changes])

    def windows(self, queries: Queries, X: Floats) -> np.ndarray:
        """What the other rows of the batch say of each. A forecast must keep it for its label."""
        if not self.n_windows:
            return np.empty((len(X), 0), np.float32)
        found = window_offsets(X[:, self.numeric], queries.series, queries.times)
        return found.reshape(len(X), self.n_windows)

    def of(self, queries: Queries, X: Floats, windows: np.ndarray) -> Floats:
        """The features, with NaN for those that are not known. X holds the encoded rows."""
        features = np.full((len(X), len(self._layout)), np.nan)
        numbers = X[:, self.numeric]
        features[:, self._own] = X
        if len(self._flags):
            flags = np.where(queries.codes < 0, -1, queries.codes % N_SERIES_FLAGS)
            features[:, self._flags] = flags[:, np.newaxis] == np.arange(N_SERIES_FLAGS)
        if self._has_clock:
            features[:, self._phases] = phases = calendar.phases(queries.walls)
            features[:, self._fourier] = calendar.fourier_terms(phases)
        if self.n_windows:
            offsets = windows.reshape(len(X), *self._windows.shape)
            features[:, self._windows] = window_features(numbers, offsets)

        features[:, self._horizon] = np.minimum(queries.horizons, MAX_HORIZON)
        names = [queries.columns[j] for j in self.numeric]
        slots = [slot for slot in queries.memory.kept.places(names) if slot is not None]
        means = lag_means(queries, slots)
        units = queries.units
        for k, name in enumerate(names, 2):
            if name in self._forecasts:
                means[:, k] = units.measure(means[:, k])
        means[:, 0] -= units.low[:, np.newaxis]
        lags = means[:, :2] / units.span[:, np.newaxis, np.newaxis]
        features[:, self._lags] = lags.clip(LEAST, GREATEST)
        features[:, self._changes] = numbers[..., np.newaxis] - means[:, 2:]
        return features
