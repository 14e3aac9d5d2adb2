import math
from types import SimpleNamespace

import numpy as np
import pytest

from streamcp.data.bounds import LabelRange
from streamcp.data.steps import seasons_of
from streamcp.data.times import DAY, HOUR, WEEK, YEAR
from streamcp.forecasting.features.lags import lag_means
from streamcp.forecasting.features.windows import window_features, window_offsets
from streamcp.forecasting.panel.histories import Histories
from streamcp.forecasting.panel.summaries import TIME
from streamcp.forecasting.panel.units import Units

FIRST = np.zeros(1, np.int64)


def series_of(hours, batch=7):
    """Each label is its hour."""
    histories, hours = Histories(LabelRange(-math.inf, math.inf)), np.fromiter(hours, float)
    for part in np.array_split(hours, len(hours) // batch):
        histories.add(
            histories.register(["a"] * len(part)), part * HOUR, part, np.empty((len(part), 0))
        )
    return histories


def lags(histories, hour):
    times = np.array([hour * HOUR])
    queries = SimpleNamespace(
        histories=histories,
        walls=times,
        origin_walls=lambda *_: origins,
        codes=FIRST,
        units=Units(histories.bounds, np.zeros(1), np.full(1, 1000.0)),
        origins=(origins := histories.origins(FIRST, times)),
        horizons=histories.horizons(FIRST, origins, times),
        steps=histories.steps(FIRST),
        stretches=lambda: (histories.starts(FIRST), histories.stops(FIRST, times)),
    )
    return lag_means(queries, [])[0, 0].tolist()


def test_lags_are_the_latest_known_rows_at_the_same_point_of_each_season():
    series = series_of(range(1000))
    assert lags(series, 1005) == pytest.approx([999, 987.5, 915.5, 981, 909, 837, 585])
    assert lags(series, 1053) == pytest.approx([999, 987.5, 915.5, 981, 909, 885, 633])


def test_they_step_over_a_gap_and_never_see_a_later_row():
    series = series_of(hour for hour in range(1000) if hour != 981)
    assert lags(series, 1005)[3:5] == pytest.approx([957, 885])
    assert lags(series, 500) == lags(series_of(range(500)), 500)
    assert np.isnan(lags(series, 0)).all()


def test_a_series_keeps_its_rows_in_order_however_they_come():
    hours = np.arange(4000).reshape(-1, 50)
    series = series_of(np.random.default_rng(0).permuted(hours, axis=1).ravel())
    (start,), (stop,) = series.starts(FIRST), series.stops(FIRST, np.array([np.inf]))
    assert (series.table[start:stop, TIME] / HOUR).tolist() == list(range(4000))


@pytest.mark.parametrize(
    ("step", "seasons"),
    [
        (60, (HOUR, DAY)),
        (1800, (DAY, WEEK)),
        (DAY, (DAY, WEEK)),
        (WEEK, (WEEK, YEAR)),
        (31 * DAY, (31 * DAY, YEAR)),
    ],
)
def test_seasons_follow_the_step(step, seasons):
    assert seasons_of(step) == seasons


def test_window_features_stay_within_a_series_and_skip_gaps():
    X = np.array([[1.0], [2], [6], [11], [np.nan]])
    offsets = window_offsets(X, np.array([0, 0, 0, 1, 1]), np.array([0.0, 1, 2, 0, 1]))
    found = window_features(X, offsets)[:, 0]
    assert found[0].tolist() == [3, -2, 0, 1, -5, 6]
    assert found[2] == pytest.approx([3, 3, -4, 0, 0, np.nan], nan_ok=True)
    assert found[4, 0] == 11
